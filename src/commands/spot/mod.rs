//! `spot`

mod questions;
mod row;

use std::collections::BTreeSet;

use clap::Args;

use self::questions::Wanted;
use self::row::Row;
use super::Examples;
use super::flags::values::choice;
use super::output::{Output, Rows};
use crate::api::{self, Call};
use crate::context::Context;
use crate::domain::choice::SpotPrefer;
use crate::domain::money::Usd;
use crate::domain::names::MachineType;
use crate::domain::problems::{counted, listed};
use crate::domain::spot::{Placement, Shard};
use crate::error::{Error, Exit, Result};
use crate::ui::wrap;
use crate::workflow::spot::{Comparison, compare};

const EXAMPLES: &str = "\
Examples:
  gcap spot --gpu=h100 --gpu-count=32 --regions=us,europe-west4
  gcap spot --machine-types=n2-standard-2,n2-standard-4 --vcpus=200 \\
    --regions=us --per-zone --prefer=cheapest --min-obtainability=0.7
  gcap spot --machine-types=g2-standard-8,g2-standard-12 --size=100 \\
    --limit=1 --format='value(region)'

Scores are Google's estimate of the moment, and reserve nothing. PREEMPTED is
the share of the VMs stopped in the last 30 days that Google stopped; it is not
a risk per hour.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Spot {
    /// Leave out lower scores, and exit 3 if none is left
    #[arg(long, value_name = "SCORE", value_parser = score)]
    min_obtainability: Option<f64>,
    /// What comes first
    #[arg(long, value_name = "ORDER", value_parser = choice::<SpotPrefer>(), default_value = "odds")]
    prefer: SpotPrefer,
    /// Leave out price and preemption, and the round of calls that they take
    #[arg(long, conflicts_with = "prefer")]
    no_history: bool,
    #[command(flatten)]
    wanted: Wanted,
    #[command(flatten)]
    rows: Rows,
}

impl Spot {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, row::TABLE, row::KEYS, &self.rows)?.fitted();
        let questions = self.wanted.questions(context)?;
        let project = &questions.project;
        if context.settings.dry_run {
            let calls =
                questions.all.iter().map(|(region, asked)| Call::capacity(project, region, asked));
            return output.dry_run(&calls.collect::<Vec<_>>());
        }
        let least = self.min_obtainability.unwrap_or_default();
        let is_good = |placement: &Placement| placement.obtainability >= least;
        let has_history = !self.no_history && !self.wanted.attaches_gpus();
        let comparison = context.online(async |job| {
            compare(job, project, &questions.all, |one| has_history && is_good(one)).await
        })?;
        let Comparison { placements, failures, unoffered, history_error } = comparison;
        let unoffered = listed(unoffered);
        let (mut good, poor): (Vec<_>, Vec<_>) = placements.into_iter().partition(is_good);
        if good.is_empty() && !failures.is_empty() {
            let regions = BTreeSet::from_iter(questions.all.iter().map(|(region, _)| region));
            let regions = counted(regions.len(), "region");
            let message =
                format!("{} of {regions} failed, so there may be capacity", failures.len());
            return Err(Error::failed(message).causes(failures));
        }
        good.sort_by(|a, b| a.rank(b, self.prefer));
        output.rows(good.iter().map(Row::new))?;

        self.note_gaps(&good, history_error, context);
        for (region, error) in &failures {
            context.ui.warn(format!("{region} failed: {error}"));
        }
        let is_offered = !good.is_empty() || !poor.is_empty();
        if is_offered && !unoffered.is_empty() {
            wrap("not offered in ", &unoffered).iter().for_each(|line| context.ui.note(line));
        }
        for (machine_type, count) in &questions.gpu_machines {
            note_other_ways(machine_type, *count, context);
        }
        if !good.is_empty() {
            return Ok(());
        }
        let message = match poor.iter().min_by(|a, b| a.rank(b, SpotPrefer::Odds)) {
            Some(Placement { region, obtainability, .. }) => {
                format!("no score reaches {least}; the best is {obtainability}, in {region}")
            }
            None => format!("this hardware is not offered as Spot in {unoffered}"),
        };
        Err(Error::new(Exit::NoCapacity, message))
    }

    fn note_gaps(&self, placements: &[Placement], error: Option<api::Error>, context: &Context) {
        let lacks_history =
            |one: &&Placement| one.hourly_cost().is_none() || one.preemption_rate().is_none();
        let gaps = placements.iter().filter(lacks_history).count();
        if gaps > 0 && !self.no_history {
            let why = match error {
                Some(error) => error.to_string(),
                None if self.wanted.attaches_gpus() => "history leaves out attached GPUs".into(),
                None => "Google has no history of the hardware there".into(),
            };
            let rows = counted(gaps, "row");
            let order =
                if self.prefer == SpotPrefer::Cheapest { "; no price ranks last" } else { "" };
            context.ui.note(format!("price or preemption is unknown for {rows}{order}: {why}"));
        }
        if placements.iter().flat_map(|one| &one.shards).any(Shard::is_in_ai_zone) {
            context.ui.note("An AI zone must be turned on for the project before it can be used.");
        }
    }
}

/// What the same VMs cost in the two other ways to buy them.
fn note_other_ways(machine_type: &MachineType, count: u32, context: &Context) {
    let catalog = context.catalog();
    let Some(offering) = catalog.offering(&catalog.machines(machine_type.clone(), count, None))
    else {
        return;
    };
    let hourly = |price: Option<Usd>| match price.and_then(|price| price.times(count)) {
        Some(cost) => format!("${:.2}/h", cost.to_cents()),
        None => "unknown".into(),
    };
    let (calendar, flex_start) = (hourly(offering.hourly_price), hourly(offering.flex_start_price));
    let own = catalog.price_of(offering).filter(|_| offering.has_own_price);
    let own = own.map(|price| format!(" (at {})", price.source)).unwrap_or_default();
    context.ui.note(format!(
        "{count}x {machine_type} at list prices: calendar {calendar}{own}, flex-start {flex_start}"
    ));
}

fn score(text: &str) -> std::result::Result<f64, &'static str> {
    let score = text.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score));
    score.ok_or("write a score from 0 to 1, such as 0.7")
}
