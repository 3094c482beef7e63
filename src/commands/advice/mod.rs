//! `advice`: one question to one region, and its answer as it came.

mod calendar_mode;
mod capacity;
mod extension;
mod history;

use clap::Subcommand;

use super::Examples;
use crate::api::{self, Call};
use crate::cli::output::Output;
use crate::context::Context;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap advice capacity-history --provisioning-model=SPOT \\
    --machine-type=n2-standard-4 --types=PRICE --region=us-central1";

#[derive(Subcommand)]
#[command(defer = true, examples = EXAMPLES)]
pub enum Advice {
    /// Ask for the best calendar-mode window in a region
    CalendarMode(calendar_mode::CalendarMode),
    /// Ask how far a calendar request could be extended
    CalendarModeExtension(extension::Extension),
    /// Ask how likely a region is to have Spot or Flex-start VMs
    Capacity(capacity::Capacity),
    /// Show past Spot prices and preemption rates
    CapacityHistory(history::CapacityHistory),
}

impl Advice {
    pub fn run(self, context: &Context) -> Result {
        // gcloud prints this one answer as a list of one.
        let as_list = matches!(self, Self::CalendarMode(_));
        let call: Call<api::Advice> = match self {
            Self::CalendarMode(command) => command.call(context),
            Self::CalendarModeExtension(command) => command.call(context),
            Self::Capacity(command) => command.call(context),
            Self::CapacityHistory(command) => command.call(context),
        }?;
        let output = Output::new(context, "yaml")?;
        if context.settings.dry_run {
            return output.dry_run(&[call]);
        }
        let api::Advice(answer) = context.online(async |job| job.send(&call).await)??;
        if as_list { output.list([answer]).map(drop) } else { output.one(answer) }
    }
}
