//! `spot`

mod command;
mod fleets;
mod questions;
mod row;

use clap::Args;

use self::questions::{Questions, Wanted};
use self::row::Row;
use super::Examples;
use super::flags::values::choice;
use super::output::{Output, Rows};
use crate::api::{self, Call};
use crate::context::Context;
use crate::domain::choice::SpotPrefer;
use crate::domain::money::Usd;
use crate::domain::problems::{counted, listed};
use crate::domain::spot::{Placement, Shard};
use crate::error::{Error, Exit, Result};
use crate::ui::wrap;
use crate::workflow::spot::{Comparison, compare};

const EXAMPLES: &str = "\
Examples:
  gcap spot --gpu=l4 --gpu-count=4 --regions=eu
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
        let output = Output::of_rows::<Row>(context, &row::layouts(), &self.rows, None)?;
        let questions = self.wanted.questions(context)?;
        let project = &questions.project;
        if context.settings.dry_run {
            let calls =
                questions.all.iter().map(|(region, asked)| Call::capacity(project, region, asked));
            return output.dry_run(&calls.collect::<Vec<_>>());
        }
        let least = self.min_obtainability.unwrap_or_default();
        let is_good = |placement: &Placement| placement.obtainability >= least;
        let wants_history = |placement: &Placement| !self.no_history && is_good(placement);
        let mut comparison = context
            .online(async |job| compare(job, project, &questions.all, wants_history).await)?;
        let placements = std::mem::take(&mut comparison.placements);
        let (mut good, poor): (Vec<_>, Vec<_>) = placements.into_iter().partition(is_good);
        if good.is_empty() {
            check_complete(&comparison, &questions)?;
            output.list([])?;
            return Err(nothing_found(&poor, least, &comparison, context));
        }

        good.sort_by(|a, b| a.rank(b, self.prefer));
        let row = |placement| Row::new(placement, project, context.catalog());
        let mut notes = self.gaps(&good, comparison.history_error.as_ref());
        notes.extend(unoffered(&comparison, context));
        if let Some(best) = output.choose(&good, row).first() {
            notes.extend(other_ways(best, context));
            if let Some(script) = command::start(best, project, context.catalog()) {
                if output.is_default && context.ui.is_watched() {
                    notes.push("To start the first:".into());
                    notes.extend(script.block());
                }
                notes.extend(script.note_lines());
            }
        }
        let mut warnings = Vec::from_iter(questions.unlisted.iter().map(|error| {
            format!(
                "the regions cannot be listed, so only {} were asked: {error}",
                listed(&questions.regions)
            )
        }));
        warnings.extend(
            comparison.failures.iter().map(|(region, error)| format!("{region} failed: {error}")),
        );
        // These may be long, and come first so that they do not push the best rows off the screen.
        warnings.iter().for_each(|line| context.ui.warn(line));
        output.best_rows(good.iter().map(row), notes.len())?;
        notes.iter().for_each(|line| context.ui.note(line));
        Ok(())
    }

    fn gaps(&self, placements: &[Placement], error: Option<&api::Error>) -> Vec<String> {
        let lacks_history =
            |one: &&Placement| one.hourly_cost().is_none() || one.preemption_rate().is_none();
        let gaps = Vec::from_iter(placements.iter().filter(lacks_history));
        let mut notes = Vec::new();
        if let Some(first) = gaps.first().filter(|_| !self.no_history) {
            let why = match error {
                Some(error) => error.to_string(),
                None if !first.accelerators.is_empty() => "history leaves out attached GPUs".into(),
                None => "Google has no history of the hardware there".into(),
            };
            let rows = counted(gaps.len(), "row");
            let order =
                if self.prefer == SpotPrefer::Cheapest { "; no price ranks last" } else { "" };
            notes.extend(wrap(
                "",
                &format!("price or preemption is unknown for {rows}{order}: {why}"),
            ));
        }
        if placements.iter().flat_map(|one| &one.shards).any(Shard::is_in_ai_zone) {
            notes
                .push("An AI zone must be turned on for the project before it can be used.".into());
        }
        notes
    }
}

/// "No capacity" needs an answer from every region that there is.
fn check_complete(comparison: &Comparison, questions: &Questions) -> Result {
    let (failures, asked) = (&comparison.failures, counted(questions.regions.len(), "region"));
    let message = match &questions.unlisted {
        Some(_) => "the regions cannot be listed, so there may be capacity".into(),
        None if failures.is_empty() => return Ok(()),
        None => format!("{} of {asked} failed, so there may be capacity", failures.len()),
    };
    let error = Error::failed(message).causes(questions.unlisted.iter().map(|it| ("regions", it)));
    let asked =
        questions.unlisted.iter().flat_map(|_| wrap("asked: ", &listed(&questions.regions)));
    Err(error.details(asked).causes(failures))
}

fn nothing_found(
    poor: &[Placement],
    least: f64,
    comparison: &Comparison,
    context: &Context,
) -> Error {
    let message = match poor.iter().max_by(|a, b| a.obtainability.total_cmp(&b.obtainability)) {
        Some(Placement { region, obtainability, .. }) => {
            format!("no score reaches {least}; the best is {obtainability}, in {region}")
        }
        None => "this hardware is not offered as Spot in any place that answered".into(),
    };
    Error::new(Exit::NoCapacity, message).details(unoffered(comparison, context))
}

fn unoffered(Comparison { unoffered, .. }: &Comparison, context: &Context) -> Vec<String> {
    if unoffered.is_empty() {
        Vec::new()
    } else if context.settings.is_verbose {
        wrap("not offered in ", &listed(unoffered))
    } else {
        vec![format!(
            "It is not offered in {}; --verbosity=info lists them.",
            counted(unoffered.len(), "place")
        )]
    }
}

/// What the same VMs cost in the two other ways to buy them.
fn other_ways(placement: &Placement, context: &Context) -> Option<String> {
    let (catalog, count) = (context.catalog(), placement.size);
    let machine_type = &placement.shards.first()?.machine_type;
    let offering = catalog.offering(&catalog.machines(machine_type.parse().ok()?, count, None))?;
    offering.gpus.as_ref()?;
    let hourly = |price: Option<Usd>| match price.and_then(|price| price.times(count)) {
        Some(cost) => format!("${:.2}/h", cost.to_cents()),
        None => "unknown".into(),
    };
    let price = catalog.price_of(offering);
    let calendar = hourly(price.as_ref().map(|price| price.amount));
    let flex_start = hourly(offering.flex_start_price);
    let own = price.filter(|price| price.source.file().is_some());
    let own = own.map(|price| format!(" (at {})", price.source)).unwrap_or_default();
    Some(format!(
        "{count}x {machine_type} at list prices: calendar {calendar}{own}, flex-start {flex_start}"
    ))
}

fn score(text: &str) -> std::result::Result<f64, &'static str> {
    let score = text.trim().parse().ok().filter(|score| (0.0..=1.0).contains(score));
    score.ok_or("write a score from 0 to 1, such as 0.7")
}
