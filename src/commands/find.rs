//! `find`, and the account of a search that `book` gives too.

use std::collections::BTreeMap;

use clap::Args;
use serde_json::{Value, json};

use super::Examples;
use super::flags::search::SearchFlags;
use super::output::{Output, Rows, footnote};
use crate::api::{self, Call};
use crate::context::Context;

use crate::domain::market::Offer;
use crate::domain::money::Source;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::problems::{counted, listed};
use crate::domain::rules::Purpose;
use crate::domain::survey::{Probe, Survey};
use crate::domain::time::{Time, rfc3339, show_duration, show_time};
use crate::error::{Error, Exit, Result};
use crate::suggestion::Suggestion;
use crate::ui::wrap;
use crate::workflow::{Market, survey};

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
    search: SearchFlags,
    #[command(flatten)]
    rows: Rows,
}

impl Find {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, &self.rows)?.fitted();
        let (project, need, ()) = self.search.resolve(context, Purpose::Ask, |_, _| Some(()))?;
        if context.settings.dry_run {
            let (survey, probes) =
                Survey::<api::Error>::start(&need, context.catalog(), context.now());
            let call = |probe: &_| {
                Call::calendar_mode(&project, &Probe::region(probe), &survey.question(probe))
            };
            return output.dry_run(&probes.iter().map(call).collect::<Vec<_>>());
        }

        let market = context.online(async |job| {
            survey::watch(job, &project, &need, self.search.schedule(job)).await
        })?;
        let offers = market.offers(&need);
        let Some(best) = offers.first() else {
            if market.is_complete() {
                output.list([])?;
            }
            return Err(nothing_found(&market, &need, &project, context));
        };
        output.list(offers.iter().map(|offer| row(offer, context.now())))?;

        let ui = &context.ui;
        let is_browsing = ui.is_watched() && output.is_default && !self.rows.are_rearranged();
        if is_browsing {
            timeline(&offers).iter().for_each(|line| ui.note(line));
        }
        unavailable(&market, &need).iter().for_each(|line| ui.note(line));
        for (region, error) in market.failures() {
            ui.warn(format!("{region} failed, and may have a window too: {error}"));
        }
        if output.is_default {
            ui.note(footnote(offers.iter().map(|offer| &offer.cost), context));
        }
        if is_browsing {
            ui.note("");
            ui.note("To book the first:");
            book_command(best, &need, &project, context)
                .block()
                .iter()
                .for_each(|line| ui.note(line));
        }
        Ok(())
    }
}

/// Keeps the user's bounds, not the offer's dates: the soonest start moves on with the clock.
fn book_command(offer: &Offer, need: &Need, project: &Project, context: &Context) -> Suggestion {
    let alternative = need.alternatives.iter().find(|one| one.hardware == offer.hardware);
    let price = alternative.and_then(|one| one.hourly_price.as_ref());
    let given = price.filter(|price| price.source == Source::Given);
    (context.settings.invocation.in_project("book NAME", project))
        .hardware(&offer.hardware)
        .flag("duration", show_duration(need.length))
        .flag("zones", &offer.zone)
        .flag_if("start-after", need.bounds.start.from.map(rfc3339))
        .flag_if("start-before", need.bounds.start.to.map(rfc3339))
        .flag_if("end-before", need.bounds.end_before.map(rfc3339))
        .flag_if("hourly-price", given.map(|price| price.amount.dollars()))
}

fn row(offer: &Offer, now: Time) -> Value {
    let Offer { zone, hardware, window, cost } = offer;
    json!({
        "zone": zone,
        "region": zone.region(),
        "hardware": hardware.model(),
        "count": hardware.count(),
        "startTime": rfc3339(window.start),
        "endTime": rfc3339(window.end),
        "estimatedCostUsd": cost.as_ref().map(|cost| cost.amount.whole_dollars()),
        "cancelBy": offer.cancel_by(now).map(rfc3339),
    })
}

/// The error for a market without offers. Only one in which every region answered is "no capacity".
pub fn nothing_found(market: &Market, need: &Need, project: &Project, context: &Context) -> Error {
    let affordable = need.alternatives.iter().filter(|one| need.can_afford(one));
    let wanted = affordable.map(|one| one.hardware.to_string()).collect::<Vec<_>>().join(" or ");
    let (asked, failures) = (counted(market.asked().len(), "region"), market.failures());
    if market.asked().is_empty() {
        return Error::failed("the last start that was allowed passed before any place answered");
    } else if !failures.is_empty() {
        let message =
            format!("{} of {asked} failed, so there may be capacity for {wanted}", failures.len());
        return Error::failed(message).causes(failures).details(unavailable(market, need));
    }
    let near = context.online(async |job| survey::near_misses(job, project, need).await);
    let suggestions = near.unwrap_or_default().into_iter().map(|offer| {
        let flags = Suggestion::flags()
            .hardware(&offer.hardware)
            .flag("duration", show_duration(offer.window.length()));
        format!("{flags} is on offer in {} from {}", offer.zone, show_time(offer.window.start))
    });
    let length = show_duration(need.length);
    Error::new(Exit::NoCapacity, format!("no window of {length} for {wanted} in {asked}"))
        .details(unavailable(market, need))
        .hints(suggestions)
        .hint("--wait-for-capacity=12h keeps looking")
}

/// Each reason why places have no window, with those places.
fn unavailable(market: &Market, need: &Need) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (key, status) in market.unavailable() {
        let model = need.alternatives[key.alternative].hardware.model();
        by_reason.entry((model, status.explanation())).or_default().push(key.place.to_string());
    }
    let lines = |((model, reason), mut places): (_, Vec<String>)| {
        places.sort();
        let model = if need.alternatives.len() > 1 { format!("{model}, ") } else { String::new() };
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
