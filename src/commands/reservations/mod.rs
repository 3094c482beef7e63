//! `future-reservations`: requests for capacity, one call at a time.

mod cancel;
mod create;
mod delete;
mod describe;
mod list;
mod update;
mod wait;

use clap::Subcommand;

use super::Examples;
use crate::context::Context;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap future-reservations list
  gcap beta compute future-reservations describe pretrain --zone=us-central1-b";

#[derive(Subcommand)]
#[command(defer = true, examples = EXAMPLES)]
pub enum Reservations {
    /// Request capacity for a window; in calendar mode, this buys it
    Create(Box<create::Create>),
    /// List the requests in every zone
    List(list::ListRequests),
    /// Show one request
    Describe(describe::Describe),
    /// Change a request that is not in calendar mode
    Update(Box<update::Update>),
    /// Cancel a request
    Cancel(cancel::Cancel),
    /// Delete a request that is cancelled or over
    Delete(delete::Delete),
    /// Wait until a request reaches a state
    Wait(wait::Wait),
}

impl Reservations {
    pub fn run(self, context: &Context) -> Result {
        match self {
            Self::Create(command) => command.run(context),
            Self::List(command) => command.run(context),
            Self::Describe(command) => command.run(context),
            Self::Update(command) => command.run(context),
            Self::Cancel(command) => command.run(context),
            Self::Delete(command) => command.run(context),
            Self::Wait(command) => command.run(context),
        }
    }
}
