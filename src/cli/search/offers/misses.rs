//! Why places have no window, and what can be had instead.

use std::collections::{BTreeMap, BTreeSet};

use crate::context::Context;
use crate::domain::catalog::rules;
use crate::domain::policy::Breach;
use crate::domain::search::market::Unlisted;
use crate::domain::search::need::{Need, work};
use crate::domain::search::offer::Offer;
use crate::domain::values::money::thousands;
use crate::domain::values::names::Region;
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::{rfc3339, show_duration};
use crate::error::{Error, Exit};
use crate::suggestion::Suggestion;
use crate::ui::wrap;
use crate::workflow::search::near_misses::NearMisses;
use crate::workflow::search::survey::Market;

const TO_WIDEN: &str =
    "with compute.regions.list, which roles/compute.viewer has, gcap asks the other regions too";

/// The error for a market in which not every place answered.
pub fn incomplete(market: &Market, need: &Need) -> Option<Error> {
    let asked = counted(market.asked().len(), "region");
    let failures = market.failures();
    let doubt = format!("so there may be capacity for {}", wanted(need));
    if let Some(error) = market.error_of_list() {
        let message = format!("the regions beyond the catalog's cannot be listed, {doubt}");
        Some(Error::failed(message).causes([("regions", error)]).causes(failures))
    } else if market.asked().is_empty() {
        Some(match market.unlisted {
            Some(_) => {
                Error::failed("the catalog has no region to ask in these places").hint(TO_WIDEN)
            }
            None => Error::failed(
                "no region could be asked: the project sees none in these places, or the last \
                 start has passed",
            ),
        })
    } else if failures.is_empty() {
        None
    } else {
        let message = format!("{} of {asked} failed, {doubt}", failures.len());
        Some(Error::failed(message).causes(failures))
    }
}

/// Exit 3, for a complete market. It says so if that rests on the catalog's regions alone.
pub fn no_capacity(message: String, market: &Market) -> Error {
    let error = Error::new(Exit::NoCapacity, message);
    match market.unlisted {
        Some(Unlisted::Forbidden) => only_asked(error, market.asked()),
        Some(Unlisted::Failed(_)) | None => error,
    }
}

/// Adds to an error that the account may not list the regions, and which were asked without that.
pub fn only_asked(error: Error, regions: &BTreeSet<Region>) -> Error {
    let asked = format!("Only the catalog's regions were asked: {}", listed(regions));
    error.details(wrap("", &asked)).hint(TO_WIDEN)
}

/// The error for a market without offers. Only one in which every region answered is "no capacity".
pub fn nothing_found(market: &Market, near: &NearMisses, need: &Need, context: &Context) -> Error {
    if let Some(error) = incomplete(market, need) {
        return error.details(reasons(market, need));
    }
    let asked = counted(market.asked().len(), "region");
    let plan = context.settings.invocation.on_ledger("plan NAME").search(need);
    let split = near.parts.map(|parts| plan.flag("max-parts", parts));
    let is_brief = need.alternatives.len() > 1 && !context.settings.is_verbose;
    no_capacity(format!("no window {} in {asked}", amount(need)), market)
        .details(if is_brief {
            Vec::from_iter(summary(market, &[]))
        } else {
            reasons(market, need)
        })
        .details(reports(need, context))
        .hints(near.offers.iter().map(|offer| on_offer(offer, need, context)))
        .hints(near.is_anything_free.then(|| map_hint(need, context)))
        .hints(split.map(|plan| format!("split the run across windows: {plan}")))
        .hint("--wait-for-capacity=12h keeps looking")
}

/// The error for a market all of whose offers the policies forbid.
pub fn forbidden(breaches: &[Breach]) -> Error {
    Error::forbidden("every window", breaches)
}

/// A follow-on has one start and one zone, of which a map would show nothing.
pub fn map_hint(need: &Need, context: &Context) -> String {
    let map = context.settings.invocation.command("map").models(need);
    if need.follows.is_none() {
        return format!("see all that is free: {}", map.places_and_dates(need));
    }
    let from = need.bounds.start.from.map(rfc3339);
    format!("see what is free soon after, and elsewhere: {}", map.flag_if("start-after", from))
}

/// What may explain why a count is not on offer.
pub fn reports(need: &Need, context: &Context) -> Vec<String> {
    let counted = need.alternatives.iter().filter(|one| one.sizes.len() == 1);
    counted.filter_map(|one| rules::reported(&one.hardware, context.catalog())).collect()
}

/// `of 14d for 64 H200`, or `for 40,000 GPU-hours on H200 or B200`.
pub fn amount(need: &Need) -> String {
    match need.work {
        Some(work) => format!("for {} on {}", hours(work.hours, need), wanted(need)),
        None => format!("of {} for {}", show_duration(need.length), wanted(need)),
    }
}

fn hours(hours: f64, need: &Need) -> String {
    format!(
        "{} {}-hours",
        thousands(hours as u64),
        need.alternatives[0].hardware.accelerator_noun()
    )
}

/// In flags that can be pasted.
pub fn on_offer(offer: &Offer, need: &Need, context: &Context) -> String {
    if let Some(work) = need.work {
        let done = work::done_in(offer, need);
        let place = format!("{} in {}", offer.what(), offer.zone);
        let end = context.show_time(offer.window.end);
        return match done.ceil() >= work.hours {
            true => format!("the earliest that one window does all of it is {end}, with {place}"),
            false => {
                format!("the most that one window does is {}, with {place}", hours(done, need))
            }
        };
    }
    let is_in_gpus = need.is_in_gpus && offer.accelerators.is_some();
    let flags = Suggestion::flags().need(&Need { is_in_gpus, ..need.narrowed_to(offer) });
    let machines = if is_in_gpus { format!(", as {}", offer.hardware) } else { String::new() };
    format!(
        "{flags} is on offer in {} from {}{machines}",
        offer.zone,
        context.show_time(offer.window.start)
    )
}

/// `64 H100 or 64 H200`
pub fn wanted(need: &Need) -> String {
    let mut names: Vec<_> = need
        .feasible()
        .map(|one| match (&one.accelerators, one.accelerator_count()) {
            (Some(gpus), _) if one.sizes.len() > 1 && need.is_in_gpus => gpus.name.clone(),
            _ if one.sizes.len() > 1 => one.hardware.model().into(),
            (Some(gpus), Some(count)) if need.is_in_gpus => format!("{count} {}", gpus.name),
            _ => one.hardware.to_string(),
        })
        .collect();
    names.dedup();
    names.join(" or ")
}

/// The places without any of `offers`, in one line.
pub fn summary(market: &Market, offers: &[Offer]) -> Option<String> {
    let mut places: BTreeSet<_> =
        market.unavailable().map(|(key, _)| key.place.to_string()).collect();
    places.retain(|place| offers.iter().all(|offer| *offer.zone != **place));
    let count = counted(places.len(), if offers.is_empty() { "place" } else { "other place" });
    (!places.is_empty()).then(|| format!("No window in {count}; --verbosity=info says why."))
}

/// Each reason why places have no window, with those places.
pub fn reasons(market: &Market, need: &Need) -> Vec<String> {
    let mut by_reason = BTreeMap::<_, BTreeSet<_>>::new();
    for (key, status) in market.unavailable() {
        let model = need.alternatives[key.alternative].hardware.model();
        by_reason.entry((model, status.explanation())).or_default().insert(key.place.to_string());
    }
    let lines = |((model, reason), places)| {
        let model = if need.alternatives.len() > 1 { format!("{model}, ") } else { String::new() };
        let mut lines = wrap("    ", &format!("{model}{reason}: {}", listed(places)));
        lines[0].drain(..4);
        lines
    };
    by_reason.into_iter().flat_map(lines).collect()
}
