//! `spend`

use clap::Args;
use serde::Serialize;

use super::Examples;
use super::flags::projects::{Projects, check_complete, read_fleet};
use super::output::{Output, Rows, footnote};
use crate::context::Context;
use crate::domain::money::Usd;
use crate::domain::names::Project;
use crate::domain::problems::listed;
use crate::domain::spend::{Month, by_month};
use crate::domain::status::Status;
use crate::domain::time::show_time;
use crate::error::Result;
use crate::workflow::fleet::Query;

const EXAMPLES: &str = "\
Examples:
  gcap spend
  gcap spend --projects=demo-project,team-vision --format=json

Locked is what can no longer be cancelled. These are estimates, not the bill.
Months are those of UTC.";

const TABLE: &str = "table(project, month, lockedUsd.format('${0:,.0f}'):label=LOCKED:align=right, \
    cancellableUsd.format('${0:,.0f}'):label=CANCELLABLE:align=right, \
    unpriced.list():label=UNPRICED:optional)";

const KEYS: &[&str] = &["project", "month", "lockedUsd", "cancellableUsd", "unpriced"];

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Spend {
    #[command(flatten)]
    projects: Projects,
    #[command(flatten)]
    rows: Rows,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    project: &'a Project,
    month: String,
    locked_usd: f64,
    cancellable_usd: f64,
    unpriced: &'a [String],
}

impl Spend {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, KEYS, &self.rows)?.fitted();
        let projects = context.check(|problems| {
            self.projects.or_else(problems, |problems| context.settings.project(problems))
        })?;
        let query = Query { projects, ..Query::default() };
        if context.settings.dry_run {
            return output.dry_run(&query.first_calls());
        }

        let fleet = read_fleet(&query, context)?;
        let complete = check_complete(&fleet, &query);

        let billed: Vec<_> = fleet
            .requests
            .iter()
            .map(|(status, _)| status)
            .filter(|status| status.held.is_billed())
            .collect();
        let months = by_month(&billed, context.catalog());
        output.rows(months.iter().map(|((project, first_day), month)| Row {
            project,
            month: first_day.format("%Y-%m").to_string(),
            locked_usd: month.locked.to_cents(),
            cancellable_usd: month.cancellable.to_cents(),
            unpriced: &month.unpriced,
        }))?;
        summarise(&billed, &Vec::from_iter(months.values()), context);
        complete
    }
}

fn summarise(billed: &[&Status], months: &[&Month], context: &Context) {
    let locked: Usd = months.iter().map(|month| month.locked).sum();
    let cancellable: Usd = months.iter().map(|month| month.cancellable).sum();
    context
        .ui
        .note(format!("In all: {locked} locked, and {cancellable} that can still be cancelled."));
    let deadlines = billed
        .iter()
        .filter_map(|status| Some((status.deadline?.at, &status.held.name, &status.project)));
    if let Some((at, name, project)) = deadlines.min() {
        context
            .ui
            .note(format!("Next cancel deadline: {}, for {name} in {project}.", show_time(at)));
    }
    let unpriced = listed(
        billed.iter().filter(|status| status.cost.is_none()).map(|status| &status.held.name),
    );
    if !unpriced.is_empty() {
        context.ui.warn(format!("not counted, as no price is known: {unpriced}"));
    }
    context.ui.note(footnote(billed.iter().map(|status| &status.cost), context));
    context.ui.note("They are not the bill: disks, network and discounts are left out.");
}
