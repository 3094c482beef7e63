//! `spend`

use chrono::NaiveDate;
use clap::Args;

use super::Examples;
use crate::cli::flags::lock::Lock;
use crate::cli::flags::projects::Projects;
use crate::cli::output::row::row;
use crate::cli::output::{Output, Rows, footnote};
use crate::cli::resolve::fleet::{check_complete, lesser_gap, read_fleet};
use crate::context::Context;
use crate::domain::catalog::price_list::Unpriced;
use crate::domain::fleet::spend::{Month, by_month};
use crate::domain::fleet::status::Status;
use crate::domain::policy::cost_in;
use crate::domain::policy::proposal::Charge;
use crate::domain::values::money::Usd;
use crate::domain::values::names::Project;
use crate::domain::values::problems::listed;
use crate::error::{Error, Result};
use crate::workflow::fleet::{Fleet, Query};
use crate::workflow::purchase::billed;
use crate::workflow::purchase::store::Access;

const EXAMPLES: &str = "\
Examples:
  gcap spend
  gcap spend --projects=demo-project,team-vision --format=json

Locked is what can no longer be cancelled, and spent is the part of it that has
run. These are estimates, not the bill. Months are those of UTC. What was billed
counts also after it is deleted.";

const COLUMNS: &str = "project, month, spentUsd.format('${0:,.0f}'):label=SPENT:align=right, \
    lockedUsd.format('${0:,.0f}'):label=LOCKED:align=right, \
    cancellableUsd.format('${0:,.0f}'):label=CANCELLABLE:align=right, \
    budgetUsd.format('${0:,.0f}'):label=BUDGET:align=right:optional, \
    budgetLeftUsd.format('${0:,.0f}'):label=LEFT:align=right:optional, \
    unpriced.list():label=UNPRICED:optional";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Spend {
    #[command(flatten)]
    projects: Projects,
    #[command(flatten)]
    lock: Lock,
    #[command(flatten)]
    rows: Rows,
}

row! {
    struct Row<'a> {
        project: &'a Project,
        month: String,
        /// The part of what is locked that has run already.
        spent_usd: f64,
        locked_usd: f64,
        cancellable_usd: f64,
        unpriced: &'a [String],
        budget_usd: Option<f64>,
        /// It is negative where the month is over its budget.
        budget_left_usd: Option<f64>,
    }
}

impl Spend {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows::<Row>(context, &[COLUMNS], &self.rows, None)?;
        let projects = context.check(|problems| {
            self.projects.or_else(problems, |problems| context.project(problems))
        })?;
        let query = Query { projects, ..Query::default() };
        if context.settings.dry_run {
            return output.dry_run(&query.first_calls());
        }

        let fleet = read_fleet(&query, context)?;
        let (unlisted, in_ledgers) = self.unlisted(&fleet, &query, context)?;
        let complete = check_complete(&fleet, &query).and(in_ledgers);

        let all = fleet.requests().chain(&unlisted);
        let billed = Vec::from_iter(all.filter(|status| status.is_billed()));
        let standing = Vec::from_iter(fleet.capacity.iter().filter(|it| it.request().is_none()));
        let months = by_month(&billed, &standing, context.now());
        output.rows(months.iter().map(|(&(project, first_day), month)| {
            let budget = budget(project, first_day, &billed, context);
            Row {
                project,
                month: first_day.format("%Y-%m").to_string(),
                spent_usd: month.spent.to_cents(),
                locked_usd: month.locked.to_cents(),
                cancellable_usd: month.cancellable.to_cents(),
                unpriced: &month.unpriced,
                budget_usd: budget.map(|budget| budget.whole.to_cents()),
                budget_left_usd: budget.and_then(Budget::left).filter(|_| complete.is_ok()),
            }
        }))?;
        summarise(&billed, &Vec::from_iter(months.values()), context);
        if !standing.is_empty() {
            let names = listed(standing.iter().map(|it| it.name()));
            context.ui.warn(format!("not counted, as no request made them: {names}"));
        }
        if let Some(why) = lesser_gap(&fleet, &query, "compute.reservations.list") {
            context.ui.note(format!("Reservations that no request made may be billed too: {why}"));
        }
        complete
    }

    /// What the ledgers know and the lists lack: requests that were deleted, or are too new to
    /// show. It comes with the error for a ledger that could not be read.
    fn unlisted(
        &self,
        fleet: &Fleet,
        query: &Query,
        context: &Context,
    ) -> Result<(Vec<Status>, Result)> {
        let has_answered = |project: &&Project| fleet.has_answer_from(project);
        let store = |project| self.lock.store(project, Access::Read, &context.settings);
        let stores =
            query.projects.iter().filter(has_answered).map(store).collect::<Result<Vec<_>>>()?;
        let (unlisted, gaps) =
            context.online(async |job| billed::unlisted(job, fleet, &stores).await)?;
        let error = |why| Error::from(why).context("what was deleted may not be counted");
        Ok((unlisted, gaps.iter().map(error).reduce(Error::and).map_or(Ok(()), Err)))
    }
}

#[derive(Clone, Copy)]
struct Budget {
    whole: Usd,
    /// It is unknown if the cost of any request is.
    used: Option<Usd>,
}

impl Budget {
    fn left(self) -> Option<f64> {
        Some(((self.whole.dollars() - self.used?.dollars()) * 100.0).round() / 100.0)
    }
}

/// The least that any policy sets.
fn budget(
    project: &Project,
    month: NaiveDate,
    billed: &[&Status],
    context: &Context,
) -> Option<Budget> {
    let policies = &context.settings.policies.readable;
    let whole = policies.iter().filter_map(|policy| policy.monthly_budget).min()?;
    let held = billed.iter().filter(|status| status.project == *project);
    let charges = Vec::from_iter(held.map(|it| Charge::of_request(&it.held, context.catalog())));
    Some(Budget { whole, used: cost_in(month, &charges).ok() })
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
        context.ui.note(format!(
            "Next cancel deadline: {}, for {name} in {project}.",
            context.show_time(at)
        ));
    }
    let unpriced = listed(
        billed.iter().filter(|status| status.cost.is_none()).map(|status| &status.held.name),
    );
    if !unpriced.is_empty() {
        context.ui.warn(format!("not counted, as no price is known: {unpriced}"));
    }
    let charges = billed.iter().map(|status| Charge::of_request(&status.held, context.catalog()));
    let lacking = charges.filter_map(|charge| charge.price.err());
    if let Some(lacking) = lacking.reduce(Unpriced::and) {
        context.ui.warn(format!("to count everything, {}", lacking.remedy()));
    }
    let policies = &context.settings.policies;
    for policy in &policies.readable {
        if let Some(budget) = policy.monthly_budget {
            let file = &policy.file;
            context.ui.note(format!("The budget in {file} is {budget} a month."));
        }
    }
    policies.broken.iter().for_each(|why| context.ui.warn(why.to_string()));
    context.ui.note(footnote(billed.iter().map(|status| &status.cost), context));
    context.ui.note("They are not the bill: disks, network and discounts are left out.");
}
