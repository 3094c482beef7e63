//! `advice capacity-history`

use clap::Args;

use crate::api::{Advice, Call};
use crate::cli::flags::values::{List, choice, word};
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::values::choice::SpotOnly;
use crate::domain::values::names::Zone;
use crate::domain::values::problems::Field;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap advice capacity-history --provisioning-model=SPOT \\
    --machine-type=n2-standard-4 --types=PREEMPTION,PRICE --zone=us-central1-a";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct CapacityHistory {
    /// How the VMs are obtained
    #[arg(long = "provisioning-model", value_name = "MODEL", value_parser = choice::<SpotOnly>())]
    _model: SpotOnly,
    /// The machine type
    #[arg(long, value_name = "TYPE")]
    machine_type: String,
    /// Which histories: PREEMPTION, PRICE or both
    #[arg(long, value_name = "TYPE,...")]
    types: List,
    /// The region to ask about
    #[arg(long, conflicts_with = "zone")]
    region: Option<String>,
    /// One zone instead
    #[arg(long)]
    zone: Option<String>,
}

impl CapacityHistory {
    pub fn call(self, context: &Context) -> Result<Call<Advice>> {
        context.check(|problems| {
            let project = context.project(problems);
            let machine_type = problems.parse("--machine-type", &self.machine_type);
            let kinds = self
                .types
                .iter()
                .filter_map(|kind| word(kind).map_err(|why| problems.refuse("--types", why)).ok());
            let kinds: Vec<_> = kinds.collect();
            let (region, zone) = match &self.zone {
                Some(zone) => problems
                    .parse::<Zone>("--zone", zone)
                    .map(|zone| (zone.region(), Some(zone)))?,
                None => (
                    context.settings.required(
                        Field::Region,
                        self.region.as_deref(),
                        "compute/region",
                        problems,
                    )?,
                    None,
                ),
            };
            Some(Call::capacity_history(
                &project?,
                (&region, zone.as_ref()),
                &machine_type?,
                &kinds,
            ))
        })
    }
}
