//! `find`, and the account of a search that `book` gives too.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use super::Examples;
use super::flags::search::SearchFlags;
use super::output::{Output, Rows};
use crate::api::Call;
use crate::context::Context;
use crate::domain::lifecycle::cancel_deadline;
use crate::domain::limits;
use crate::domain::money::Usd;
use crate::domain::names::Project;
use crate::domain::problems::{counted, listed};
use crate::domain::rules::Purpose;
use crate::domain::search::{Offer, Search};
use crate::domain::time::{Time, rfc3339, show_duration, show_time};
use crate::error::{Error, Exit, Result};
use crate::ui::wrap;
use crate::workflow::search::{self, Survey};

const EXAMPLES: &str = "\
Examples:
  gcap find --machine-type=a3-ultragpu-8g --vm-count=8 --duration=14d --regions=us
  gcap find --tpu-version=V6E --chip-count=256 --duration=7d --end-before=+30d --format=json
  gcap find --like-vm=trainer-1 --vm-count=4 --duration=3d --wait-for-capacity=12h

Asking is free. Exit 3 means that every region answered and none has a window.";

const TABLE: &str = "table(zone, format('{0}x {1}', count, hardware):label=HARDWARE, \
    startTime.date('%b %d %H:%M', tz=UTC):label=START, endTime.date('%b %d', tz=UTC):label=END, \
    estimatedCostUsd.format('${0:,}').yesno(no=unknown):label=COST:align=right, \
    cancelBy.date('%b %d %H:%M', tz=UTC, undefined=never):label=CANCEL_BY)";

const TIMELINE_WIDTH: usize = 78;

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Find {
    #[command(flatten)]
    wanted: SearchFlags,
    #[command(flatten)]
    rows: Rows,
}

impl Find {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, &self.rows)?.fitted();
        let (project, search, ()) = self.wanted.resolve(context, Purpose::Ask, |_, _| Some(()))?;
        if context.options.dry_run {
            let calls =
                search.places(context.now()).into_iter().map(|(hardware, region, starts)| {
                    let question =
                        search.question(hardware, starts, &search.scope.unwanted(&region));
                    Call::calendar_mode(&project, &region, &question)
                });
            return output.dry_run(&calls.collect::<Vec<_>>());
        }

        let survey = context.online(async |api| {
            search::watch(api, &project, &search, &mut self.wanted.schedule(api), context).await
        })?;
        let Some(best) = survey.offers.first() else {
            if survey.failures.is_empty() {
                output.list([])?;
            }
            return Err(nothing_found(survey, &search, &project, context));
        };
        output.list(survey.offers.iter().map(|offer| self.row(offer, context.now())))?;

        let ui = &context.ui;
        let is_browsing = ui.is_watched() && output.is_default && !self.rows.are_rearranged();
        if is_browsing {
            timeline(&survey.offers).iter().for_each(|line| ui.note(line));
        }
        losers(&survey, &search).iter().for_each(|line| ui.note(line));
        for (region, error) in &survey.failures {
            ui.warn(format!("{region} failed, and may have a window too: {error}"));
        }
        if output.is_default {
            let price = self
                .wanted
                .hourly_price
                .map_or(format!("list prices of {}", limits::AS_OF), |_| "your price".into());
            ui.note(format!("Times are UTC. Costs are estimates, at {price}."));
        }
        if is_browsing {
            ui.note("");
            ui.note("To book the first:");
            self.book_command(best, &project, context).iter().for_each(|line| ui.note(line));
        }
        Ok(())
    }

    fn row(&self, Offer { zone, hardware, window }: &Offer, now: Time) -> Value {
        let deadline = cancel_deadline(window.start, Some(now), now);
        json!({
            "zone": zone,
            "region": zone.region(),
            "hardware": hardware.model(),
            "count": hardware.count(),
            "startTime": rfc3339(window.start),
            "endTime": rfc3339(window.end),
            "estimatedCostUsd": self.wanted.cost(hardware, window.length()).map(Usd::whole_dollars),
            "cancelBy": deadline.map(|deadline| rfc3339(deadline.at)),
        })
    }

    /// Keeps the user's bounds, not the offer's dates: the soonest start moves on with the clock.
    fn book_command(&self, offer: &Offer, project: &Project, context: &Context) -> Vec<String> {
        let length = show_duration(offer.window.length());
        let project = context
            .config
            .get("core/project")
            .filter(|setting| setting.origin == "--project")
            .map(|_| project);
        let mut lines = vec![
            format!("  {} book NAME {}", context.program(), offer.hardware.flags()),
            format!("    --duration={length} --zones={}", offer.zone),
        ];
        let more = project.map(|project| format!("--project={project}")).into_iter();
        lines.extend(
            more.chain(self.wanted.bounds(context.now())).map(|flag| format!("    {flag}")),
        );
        let last = lines.len() - 1;
        lines[..last].iter_mut().for_each(|line| *line += " \\");
        lines
    }
}

/// The error for a search without offers. Only one in which every region answered is "no capacity".
pub fn nothing_found(
    survey: Survey,
    search: &Search,
    project: &Project,
    context: &Context,
) -> Error {
    let wanted = search.hardware.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ");
    let (asked, losers) = (counted(survey.asked.len(), "region"), losers(&survey, search));
    if !survey.failures.is_empty() {
        let message = format!(
            "{} of {asked} failed, so there may be capacity for {wanted}",
            survey.failures.len()
        );
        return Error::failed(message).causes(survey.failures).details(losers);
    }
    let length = show_duration(search.length);
    let error =
        Error::new(Exit::NoCapacity, format!("no window of {length} for {wanted} in {asked}"))
            .details(losers);
    let near = context.online(async |api| search::near_misses(api, project, search, context).await);
    let suggestions =
        near.unwrap_or_default().into_iter().map(|Offer { zone, hardware, window }| {
            let (start, length) = (show_time(window.start), show_duration(window.length()));
            format!("{} --duration={length} is on offer in {zone} from {start}", hardware.flags())
        });
    suggestions.fold(error, Error::hint).hint("--wait-for-capacity=12h keeps looking")
}

/// Each reason why places have no window, with those places.
fn losers(survey: &Survey, search: &Search) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for ((model, place), reason) in &survey.losers {
        by_reason.entry((model, reason)).or_default().push(place);
    }
    let lines = |((model, reason), places)| {
        let model = if search.hardware.len() > 1 { format!("{model}, ") } else { String::new() };
        let mut lines = wrap("    ", &format!("{model}{reason}: {}", listed(places)));
        lines[0].drain(..4);
        lines
    };
    by_reason.into_iter().flat_map(lines).collect()
}

/// The windows side by side, between blank lines.
fn timeline(offers: &[Offer]) -> Vec<String> {
    let first = offers.iter().map(|offer| offer.window.start).min().unwrap_or_default();
    let last = offers.iter().map(|offer| offer.window.end).max().unwrap_or_default();
    let label = offers.iter().map(|offer| offer.zone.len()).max().unwrap_or_default() + 2;
    let width = TIMELINE_WIDTH.saturating_sub(label).max(20);
    let column = |time: Time| {
        ((time - first).as_seconds_f64() / (last - first).as_seconds_f64() * width as f64) as usize
    };
    let bars = offers.iter().map(|Offer { zone, window, .. }| {
        let (start, end) = (column(window.start), column(window.end));
        let cell = |at| if at == start || (start..end).contains(&at) { '━' } else { '·' };
        format!("{zone:label$}{}", (0..width).map(cell).collect::<String>())
    });
    let [first, last] = [first, last].map(|time| time.format("%b %d").to_string());
    let scale = format!("{:label$}{first}{last:>rest$}", "", rest = width - first.len());
    [String::new(), scale].into_iter().chain(bars).chain([String::new()]).collect()
}
