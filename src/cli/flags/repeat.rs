//! `--once` and `--again`

use clap::Args;

use crate::domain::purchase::holdings::Ended;
use crate::workflow::purchase::buyer::Again;

#[derive(Args)]
pub struct Repeat {
    /// Do not buy the booking after a cancel or its end. This is the default
    #[arg(long, conflicts_with = "again")]
    once: bool,
    /// Buy it once more, although it was cancelled or has ended
    #[arg(long)]
    pub again: bool,
}

impl Repeat {
    /// `saved` is what a plan's own `--again` covers.
    pub fn resolve(&self, saved: &[Ended]) -> Again {
        match self {
            Self { again: true, .. } => Again::Now,
            Self { once: true, .. } => Again::Despite(Vec::new()),
            Self { .. } => Again::Despite(saved.into()),
        }
    }
}
