//! `spot`

use clap::Args;
use serde_json::{Value, json};

use super::Examples;
use super::flags::hardware::SpotAttachmentFlags;
use super::flags::places::Places;
use super::flags::values::{List, choice, count};
use super::output::{Output, Rows};
use crate::api::Call;
use crate::context::Context;
use crate::domain::choice::Shape;
use crate::domain::limits;
use crate::domain::names::{MachineType, Project, Region};
use crate::domain::problems::{Field, counted, listed};
use crate::domain::spot::{Placement, Question};
use crate::error::{Error, Exit, Result};
use crate::workflow::spot::{Comparison, compare};

const EXAMPLES: &str = "\
Examples:
  gcap spot --machine-types=g2-standard-8,g2-standard-12 --size=100 --regions=us,europe-west4
  gcap spot --machine-types=a3-highgpu-8g --size=4 --regions=us --min-obtainability=0.7 \\
    --limit=1 --format='value(region)'

Scores are Google's estimate of the moment, and reserve nothing.";

const TABLE: &str = "table(region, obtainability.format('{0:.2f}'):label=SCORE, \
    obtainabilityLevel:label=CHANCE, \
    format('{0:>4}s {1}', estimatedUptimeSeconds, uptimeLevel):label=UPTIME, \
    shards.map().format('{0}x {1} in {2}', instanceCount, machineType, zone)\
    .list(separator='\\n'):label=VMS)";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Spot {
    /// The machine types, of which any will do; they are asked about five at a time
    #[arg(long, visible_alias = "machine-type", value_name = "TYPE,...")]
    machine_types: List,
    /// How many VMs
    #[arg(long, value_name = "N", value_parser = count)]
    size: u32,
    /// How they may be spread over a region's zones
    #[arg(long, value_name = "SHAPE", value_parser = choice::<Shape>(), default_value = "ANY")]
    target_distribution_shape: Shape,
    /// Leave out lower scores, and exit 3 if none is left
    #[arg(long, value_name = "SCORE", value_parser = score)]
    min_obtainability: Option<f64>,
    #[command(flatten)]
    attachments: SpotAttachmentFlags,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    rows: Rows,
}

impl Spot {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, &self.rows)?.fitted();
        let (project, questions) = self.questions(context)?;
        if context.settings.dry_run {
            let calls = questions
                .iter()
                .map(|(region, question)| Call::capacity(&project, region, question));
            return output.dry_run(&calls.collect::<Vec<_>>());
        }
        let Comparison { placements, failures } =
            context.online(async |job| compare(job, &project, &questions).await)?;

        let mut asked: Vec<_> = questions.iter().map(|(region, _)| region).collect();
        asked.dedup();
        let least = self.min_obtainability.unwrap_or_default();
        let good =
            &placements[..placements.partition_point(|placement| placement.obtainability >= least)];
        let regions = counted(asked.len(), "region");
        if good.is_empty() && !failures.is_empty() {
            let message =
                format!("{} of {regions} failed, so there may be capacity", failures.len());
            return Err(Error::failed(message).causes(failures));
        }
        output.list(good.iter().map(row))?;
        match (good, placements.first()) {
            ([], None) => {
                return Err(Error::new(Exit::NoCapacity, format!("no Spot capacity in {regions}")));
            }
            ([], Some(Placement { region, obtainability, .. })) => {
                let message =
                    format!("no score reaches {least}; the best is {obtainability}, in {region}");
                return Err(Error::new(Exit::NoCapacity, message));
            }
            _ => {}
        }
        asked.retain(|region| {
            !failures.contains_key(region) && placements.iter().all(|one| one.region != **region)
        });
        if !asked.is_empty() {
            context.ui.note(format!("no capacity: {}", listed(asked)));
        }
        failures
            .iter()
            .for_each(|(region, error)| context.ui.warn(format!("{region} failed: {error}")));
        Ok(())
    }

    /// One question for each region and each five machine types.
    fn questions(&self, context: &Context) -> Result<(Project, Vec<(Region, Question)>)> {
        let flag = (Field::MachineType, "--machine-types");
        let (project, mut scope, batches) = context.check_with_flag(flag, |problems| {
            let types: Vec<MachineType> =
                problems.parse_all(Field::MachineType, &self.machine_types);
            let batches: Vec<_> = types
                .chunks(limits::MOST_SPOT_MACHINE_TYPES)
                .map(|types| self.question(types))
                .collect();
            batches.iter().for_each(|question| question.check(problems));
            let scope = self.places.scope(problems);
            Some((context.settings.project(problems)?, scope, batches))
        })?;
        scope.visible = self.places.visible(context, &project)?;
        let regions = scope.regions(context.catalog().all_zones());
        context.check(|problems| {
            let rule = "no known region begins so; name one in full, or add --all-regions";
            scope
                .unused_prefixes(&regions)
                .for_each(|prefix| problems.refuse(Field::Regions.with(prefix), rule));
            if regions.is_empty() {
                problems.refuse("--regions", "there is no region to ask");
            }
            Some(())
        })?;
        let mut questions = Vec::new();
        for region in regions {
            let zones: Vec<_> =
                scope.zones.iter().filter(|zone| zone.region() == region).cloned().collect();
            questions.extend(
                batches.iter().map(|batch| {
                    (region.clone(), Question { zones: zones.clone(), ..batch.clone() })
                }),
            );
        }
        Ok((project, questions))
    }

    fn question(&self, types: &[MachineType]) -> Question {
        Question {
            shape: self.target_distribution_shape,
            accelerators: self.attachments.accelerator.clone(),
            local_ssds: self.attachments.local_ssd_count,
            ..Question::new(types.into(), self.size)
        }
    }
}

fn row(placement: &Placement) -> Value {
    let shards = placement.shards.iter().map(|shard| {
        json!({"zone": shard.zone, "machineType": shard.machine_type, "instanceCount": shard.count})
    });
    json!({
        "region": placement.region,
        "obtainability": placement.obtainability,
        "obtainabilityLevel": placement.obtainability_level(),
        "estimatedUptimeSeconds": placement.uptime.map(|uptime| uptime.num_seconds()),
        "uptimeLevel": placement.uptime_level(),
        "shards": Value::from_iter(shards),
    })
}

fn score(text: &str) -> std::result::Result<f64, &'static str> {
    let score = text.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score));
    score.ok_or("write a score from 0 to 1, such as 0.7")
}
