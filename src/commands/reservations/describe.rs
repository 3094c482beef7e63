//! `future-reservations describe`

use clap::Args;

use crate::api::{Call, Collection};
use crate::cli::flags::target::Target;
use crate::cli::output::Output;
use crate::commands::Examples;
use crate::context::Context;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap future-reservations describe pretrain --zone=us-central1-b
  gcap future-reservations describe zones/us-east5-a/futureReservations/eval \\
    --format='value(status.procurementStatus)'";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Describe {
    #[command(flatten)]
    target: Target,
}

impl Describe {
    pub fn run(self, context: &Context) -> Result {
        let call = Call::get(Collection::Requests, &self.target.id(context)?);
        let output = Output::new(context, "yaml")?;
        if context.settings.dry_run {
            return output.dry_run(&[call]);
        }
        output.one(context.online(async |job| job.send(&call).await)??.0)
    }
}
