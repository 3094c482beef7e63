//! `plan`

mod advice;
pub mod file;
pub mod summary;

use std::path::PathBuf;

use chrono::{SubsecRound, TimeDelta};
use clap::{Args, value_parser};

use self::file::PlanFile;
use super::Examples;
use super::flags::order::OrderFlags;
use super::flags::search::SearchFlags;
use super::offers::{self, OfferRow, timeline};
use super::output::{Output, footnote};
use crate::context::Context;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::plan::{Order, Plan};
use crate::domain::planner::{MOST_PARTS, Splitting};
use crate::domain::problems::{Problems, listed};
use crate::domain::rules::Purpose;
use crate::domain::survey::Depth;
use crate::domain::time::{Window, parse_duration, show_duration, show_time};
use crate::error::{Error, Result};
use crate::suggestion::{Suggestion, operand};
use crate::workflow::planning::Supply;
use crate::workflow::survey;

const EXAMPLES: &str = "\
Examples:
  gcap plan train --gpu=h200 --gpu-count=128 --duration=45d --max-parts=3
  gcap plan train --tpu-version=V6E --chip-count=64 --duration=150d \\
    --max-parts=2 --max-gap=0 --one-zone --valid-for=1d

It buys nothing. Save the plan with --out, and `gcap apply` buys exactly that.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct MakePlan {
    #[command(flatten)]
    order: OrderFlags,
    /// Save the plan here, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave at least this long in which to apply it
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "1h")]
    valid_for: TimeDelta,
    #[command(flatten)]
    search: SearchFlags,
    /// Split the run into at most this many windows, one after another
    #[arg(long, help_heading = "Splitting", value_name = "N", default_value = "1")]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(MOST_PARTS)))]
    max_parts: u32,
    /// The shortest window
    #[arg(long, help_heading = "Splitting", value_name = "DURATION")]
    #[arg(value_parser = parse_duration, default_value = "1d")]
    min_part: TimeDelta,
    /// The longest pause between two windows
    #[arg(long, help_heading = "Splitting", value_name = "DURATION", value_parser = parse_duration)]
    max_gap: Option<TimeDelta>,
    /// Keep every window in one zone
    #[arg(long, help_heading = "Splitting")]
    one_zone: bool,
}

impl MakePlan {
    pub fn run(self, context: &Context) -> Result {
        let (catalog, now) = (context.catalog(), context.now().trunc_subsecs(0));
        let Self { max_parts, min_part, max_gap, one_zone, .. } = self;
        let base = Need {
            delay: self.valid_for,
            splitting: Splitting { max_parts, min_part, max_gap, one_zone },
            ..Need::default()
        };
        let (project, need, order) =
            self.search.resolve(context, Purpose::Buy, base, |project, problems| {
                self.order(project, problems)
            })?;
        let output = Output::new(context, &format!("table(name, {})", offers::columns(&need)))?;
        if context.settings.dry_run {
            return output.dry_run(&survey::first_calls(
                &project,
                &need.for_any_part(),
                Depth::EveryStretch,
                catalog,
                now,
            ));
        }

        let (supply, parts) = context.online(async |job| {
            let mut supply = Supply::survey(job, &project, &need).await;
            let parts = supply.confirmed_best(job, &project, &need).await;
            (supply, parts)
        })?;
        let Some(parts) =
            parts.map_err(|error| Error::from(error).context("a part could not be confirmed"))?
        else {
            if supply.market.is_complete() {
                output.list([])?;
            }
            return Err(advice::no_plan(&supply, &need, &project, context));
        };
        let plan = Plan::new(&order, parts).map_err(Error::usage)?;
        let first = &plan.purchases[0].offer;
        let apply_by = first.window.start - need.notice(&first.hardware, catalog);
        if let Some(path) = &self.out {
            let (times, flags) = (Window { start: now, end: apply_by }, self.flags(&need, &order));
            PlanFile::new(&order, &plan, times, flags, context.settings.venue()?).write(path)?;
        }

        if output.is_default {
            let names = plan.purchases.iter().map(|part| &*part.order.name);
            output.text(&offers::table(
                &plan.offers(),
                &names.collect::<Vec<_>>(),
                &output,
                context,
            ))?;
            timeline::lines(&plan.offers(), context).iter().for_each(|line| context.ui.note(line));
        } else {
            let parts = plan.purchases.iter();
            output
                .rows(parts.map(|part| OfferRow::new(&part.offer, now).named(&part.order.name)))?;
        }
        let mut lines = summary::lines(&plan, context);
        if plan.purchases.len() > 1 {
            lines.extend(summary::single_window(&supply, &need));
        }
        lines.push(footnote(plan.offers().into_iter().map(|offer| &offer.hourly_price), context));
        lines.push(format!("A plan holds no capacity. Apply it by {}:", show_time(apply_by)));
        match &self.out {
            Some(path) => lines.extend(
                context
                    .settings
                    .invocation
                    .in_project(&format!("apply {}", operand(path)), &project)
                    .block(),
            ),
            None => lines.push("  save it with --out=FILE, and run `gcap apply FILE`".into()),
        }
        lines.iter().for_each(|line| context.ui.note(line));
        for (region, error) in supply.market.failures() {
            context.ui.warn(format!("{region} failed, and might allow a better plan: {error}"));
        }
        Ok(())
    }

    fn order(&self, project: Option<&Project>, problems: &mut Problems) -> Option<Order> {
        let order = self.order.resolve(project, problems)?;
        if self.max_parts > 1 && order.part(self.max_parts).is_err() {
            problems.refuse(
                &*order.name,
                "a name has at most 61 characters here, since each part adds -N",
            );
        }
        Some(order)
    }

    /// Those that make the same kind of plan.
    fn flags(&self, need: &Need, order: &Order) -> Vec<String> {
        let shared = order.options.shared_projects();
        (Suggestion::flags().search(need).splitting(need.splitting))
            .flag("valid-for", show_duration(self.valid_for))
            .flag_if("reservation-name", self.order.reservation_name.as_ref())
            .flag_if("share-with", (!shared.is_empty()).then(|| listed(shared).replace(' ', "")))
            .flag_if("description", order.options.description.as_ref())
            .arguments()
    }
}
