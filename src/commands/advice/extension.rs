//! `advice calendar-mode-extension`

use clap::Args;

use crate::api::{Advice, Call};
use crate::cli::flags::target::Target;
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::values::time::When;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap advice calendar-mode-extension pretrain --zone=us-central1-b \\
    --end-time=+90d

This is advice only: no call is known that books an extension.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Extension {
    #[command(flatten)]
    target: Target,
    /// The latest end that you want
    #[arg(long, value_name = "TIME")]
    end_time: When,
}

impl Extension {
    pub fn call(self, context: &Context) -> Result<Call<Advice>> {
        Ok(Call::extension(&self.target.id(context)?, self.end_time.at(context.now())))
    }
}
