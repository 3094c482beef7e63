//! `advice calendar-mode`

use chrono::TimeDelta;
use clap::{ArgGroup, Args};

use crate::api::{Advice, Call};
use crate::cli::flags::hardware::{Tpus, local_ssd};
use crate::cli::flags::values::{Pairs, count, duration_range, time_range, word};
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::catalog::hardware::{Hardware, LocalSsd};
use crate::domain::compute::advice::Question;
use crate::domain::values::problems::Field;
use crate::domain::values::time::{Range, When};
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap advice calendar-mode --tpu-version=V6E --chip-count=64 \\
    --region=us-east5 --duration-range=min=7d,max=7d \\
    --start-time-range=from=+1d,to=+60d
  gcap advice calendar-mode --machine-type=a3-megagpu-8g --vm-count=8 \\
    --region=us-central1 --duration-range=min=7d,max=14d \\
    --start-time-range=from=+4d,to=+30d --format=json

`gcap find` asks every region at once.";

#[derive(Args)]
#[command(examples = EXAMPLES, group = ArgGroup::new("hardware").required(true))]
pub struct CalendarMode {
    #[command(flatten)]
    tpus: Tpus,
    /// A GPU or H4D machine type
    #[arg(long, value_name = "TYPE", group = "hardware", requires = "vm_count")]
    machine_type: Option<String>,
    /// How many VMs
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "tpu_version")]
    vm_count: Option<u32>,
    /// A local SSD for each VM; may be repeated
    #[arg(long, value_name = "interface=NVME|SCSI,size=GB", value_parser = local_ssd)]
    #[arg(conflicts_with = "tpu_version")]
    local_ssd: Vec<LocalSsd>,
    /// The region to ask
    #[arg(long)]
    region: Option<String>,
    /// When the window may start. A time is 2027-03-01T09:00:00Z, a local date, or +10d
    #[arg(long, value_name = "from=TIME,to=TIME", value_parser = time_range)]
    start_time_range: Option<Range<When>>,
    /// When it may end
    #[arg(long, value_name = "from=TIME,to=TIME", value_parser = time_range)]
    end_time_range: Option<Range<When>>,
    /// How long it may last, in seconds or units
    #[arg(long, value_name = "min=DURATION,max=DURATION", value_parser = duration_range)]
    duration_range: Option<Range<TimeDelta>>,
    /// Zones to leave out. ALLOW restricts nothing: to pin a zone, DENY the others
    #[arg(long, value_name = "ZONE=ALLOW|DENY,...")]
    location_policy: Option<Pairs>,
}

impl CalendarMode {
    pub fn call(self, context: &Context) -> Result<Call<Advice>> {
        let now = context.now();
        context.check(|problems| {
            let project = context.project(problems);
            let region = context.settings.required(
                Field::Region,
                self.region.as_deref(),
                "compute/region",
                problems,
            );
            let policy = self.location_policy.unwrap_or_default().0.into_iter().filter_map(
                |(zone, preference)| {
                    let preference = word(&preference)
                        .map_err(|why| problems.refuse("--location-policy", why))
                        .ok();
                    problems.parse("--location-policy", &zone).zip(preference)
                },
            );
            let policy = policy.collect();
            let hardware = self.tpus.hardware(context.catalog(), problems).or_else(|| {
                let machine_type =
                    problems.parse("--machine-type", self.machine_type.as_deref()?)?;
                Some(Hardware::Vm { machine_type, count: self.vm_count? })
            })?;
            let question = Question {
                hardware,
                local_ssds: self.local_ssd,
                start: self.start_time_range.unwrap_or_default().at(now),
                end: self.end_time_range.unwrap_or_default().at(now),
                length: self.duration_range.unwrap_or_default(),
                policy,
            };
            question.check(region.as_ref(), context.catalog(), now, problems);
            Some(Call::calendar_mode(&project?, &region?, &question))
        })
    }
}
