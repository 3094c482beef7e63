//! `spot`

use std::collections::BTreeSet;

use clap::Args;
use futures_util::future::OptionFuture;

use super::Examples;
use crate::api;
use crate::cli::flags::fleets::Fleets;
use crate::cli::flags::places::Places;
use crate::cli::flags::values::choice;
use crate::cli::output::{Output, Rows};
use crate::cli::search::quota_notes;
use crate::cli::search::spot::questions::{Per, Questions};
use crate::cli::search::spot::row::{self, Row};
use crate::cli::search::spot::{AI_ZONE, command};
use crate::context::Context;
use crate::domain::search::spot::{Placement, Shard, rank};
use crate::domain::values::choice::{Shape, SpotPrefer};
use crate::domain::values::money::Usd;
use crate::domain::values::problems::{Field, counted, listed};
use crate::error::{Error, Exit, Result};
use crate::ui::wrap;
use crate::workflow::search::spot::Answers;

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
    fleets: Fleets,
    /// How they may be spread over a region's zones
    #[arg(long, value_name = "SHAPE", value_parser = choice::<Shape>(), default_value = "ANY")]
    target_distribution_shape: Shape,
    /// A row for each zone, not for each region
    #[arg(long)]
    per_zone: bool,
    #[command(flatten)]
    places: Places,
    #[command(flatten)]
    rows: Rows,
}

impl Spot {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows::<Row>(context, &row::layouts(), &self.rows, None)?;
        let (questions, catalog) = (self.questions(context)?, context.catalog());
        let project = &questions.project;
        if context.settings.dry_run {
            return output.dry_run(&Vec::from_iter(questions.calls()));
        }

        let least = self.min_obtainability.unwrap_or_default();
        let is_good = |placement: &Placement| placement.obtainability >= least;
        let wants_history = |placement: &Placement| !self.no_history && is_good(placement);
        let has_gpus = !questions.gpus.is_empty();
        let (reading, mut answers) = context.online(async |job| {
            let reading = OptionFuture::from(has_gpus.then(|| questions.read_quota(job, context)));
            tokio::join!(reading, questions.ask(job, wants_history))
        })?;
        let reading = reading.unwrap_or_default();
        let placements = std::mem::take(&mut answers.placements);
        let (mut good, poor): (Vec<_>, Vec<_>) = placements.into_iter().partition(is_good);
        if good.is_empty() {
            questions.check_complete(&answers)?;
            output.list([])?;
            return Err(nothing_found(&poor, least, &answers, context));
        }
        rank(&mut good, self.prefer, &reading.quotas, project, catalog);

        let row = |placement| Row::new(placement, project, catalog);
        let quotas = Vec::from_iter(good.iter().filter_map(|placement| placement.quota.as_ref()));
        let mut notes = self.gaps(&good, answers.history_error.as_ref());
        notes.extend(unoffered(&answers, context));
        notes.extend(quota_notes::unknown(&quotas, &reading, project));
        notes.extend(quota_notes::short(&quotas, project, context));
        if let Some(best) = output.choose(&good, row).first() {
            notes.extend(other_ways(best, context));
            if let Some(script) = command::start(best, project, catalog) {
                if output.is_default && context.ui.is_watched() {
                    notes.push(command::lead(Some(best.obtainability), best.quota.as_ref()).into());
                    notes.extend(script.block());
                }
                notes.extend(script.note_lines());
            }
        }
        // These may be long, and come first so that they do not push the best rows off the screen.
        questions.warnings(&answers).iter().for_each(|line| context.ui.warn(line));
        let rows = spread(&good, output.room_for_rows(notes.len()));
        output.best_rows(rows.into_iter().map(row), notes.len())?;
        notes.iter().for_each(|line| context.ui.note(line));
        Ok(())
    }

    fn questions(&self, context: &Context) -> Result<Questions> {
        let catalog = context.catalog();
        let flag = (Field::MachineType, "--machine-types");
        let (project, scope, mut fleets) = context.check_with_flag(flag, |problems| {
            let fleets = self.fleets.questions(catalog, problems);
            let scope = self.places.scope(catalog, problems);
            Some((context.project(problems)?, scope, fleets))
        })?;
        fleets.iter_mut().for_each(|fleet| fleet.shape = self.target_distribution_shape);
        let mut questions = Questions::new(project, &scope, self.places.all_regions, context)?;
        questions.add(
            &fleets,
            &scope,
            if self.per_zone { Per::Zone } else { Per::Region },
            catalog,
        );
        Ok(questions)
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
            notes.push(AI_ZONE.into());
        }
        notes
    }
}

/// Where the screen lacks `room` for the lines of all, each place's best row gets there before a
/// second shape of any.
fn spread(ranked: &[Placement], room: Option<usize>) -> Vec<&Placement> {
    let mut seen = BTreeSet::new();
    let (mut rows, repeats): (Vec<_>, Vec<_>) =
        ranked.iter().partition(|it| seen.insert(it.place()));
    rows.extend(repeats);

    let mut lines = 0;
    let overflows = |placement: &&Placement| {
        lines += row::vms(placement).lines().count();
        room.is_some_and(|room| lines > room)
    };
    let Some(shown) = rows.iter().position(overflows) else { return ranked.iter().collect() };
    rows[..shown].sort_by_key(|placement| placement.flaws());
    rows
}

fn nothing_found(poor: &[Placement], least: f64, answers: &Answers, context: &Context) -> Error {
    let message = match poor.iter().max_by(|a, b| a.obtainability.total_cmp(&b.obtainability)) {
        Some(Placement { region, obtainability, .. }) => {
            format!("no score reaches {least}; the best is {obtainability}, in {region}")
        }
        None => "this hardware is not offered as Spot in any place that answered".into(),
    };
    Error::new(Exit::NoCapacity, message).details(unoffered(answers, context))
}

fn unoffered(Answers { unoffered, .. }: &Answers, context: &Context) -> Vec<String> {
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
