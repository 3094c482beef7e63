//! Why places have no window, and what can be had instead.

use std::collections::{BTreeMap, BTreeSet};

use crate::context::Context;
use crate::domain::limits::SHORTEST;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::problems::{counted, listed};
use crate::domain::time::{show_duration, show_time};
use crate::error::{Error, Exit};
use crate::suggestion::Suggestion;
use crate::ui::wrap;
use crate::workflow::{Market, near_misses};

/// The error for a market in which not every place answered.
pub fn incomplete(market: &Market, need: &Need) -> Option<Error> {
    let (asked, failures) = (counted(market.asked().len(), "region"), market.failures());
    if market.asked().is_empty() {
        return Some(Error::failed(
            "the last start that was allowed passed before any place answered",
        ));
    }
    let message = format!(
        "{} of {asked} failed, so there may be capacity for {}",
        failures.len(),
        wanted(need)
    );
    (!failures.is_empty()).then(|| Error::failed(message).causes(failures))
}

/// The error for a market without offers. Only one in which every region answered is "no capacity".
pub fn nothing_found(market: &Market, need: &Need, project: &Project, context: &Context) -> Error {
    if let Some(error) = incomplete(market, need) {
        return error.details(reasons(market, need));
    }
    let near =
        context.online(async |job| near_misses::find(job, project, need).await).unwrap_or_default();
    let (length, asked) = (show_duration(need.length), counted(market.asked().len(), "region"));
    let plan = context.settings.invocation.command("plan NAME").search(need).flag("max-parts", 4);
    let is_brief = need.alternatives.len() > 1 && !context.settings.is_verbose;
    Error::new(Exit::NoCapacity, format!("no window of {length} for {} in {asked}", wanted(need)))
        .details(if is_brief {
            Vec::from_iter(summary(market, &[]))
        } else {
            reasons(market, need)
        })
        .hints(near.iter().map(|offer| on_offer(offer, need)))
        .hint(map_hint(need, context))
        .hints(
            (need.length >= SHORTEST * 2).then(|| format!("split the run across windows: {plan}")),
        )
        .hint("--wait-for-capacity=12h keeps looking")
}

pub fn map_hint(need: &Need, context: &Context) -> String {
    format!(
        "see all that is free: {}",
        context.settings.invocation.command("map").models(need).territory(need)
    )
}

/// In flags that can be pasted.
pub fn on_offer(offer: &Offer, need: &Need) -> String {
    let is_in_gpus = need.is_in_gpus && offer.accelerators.is_some();
    let flags = Suggestion::flags().need(&Need { is_in_gpus, ..need.narrowed_to(offer) });
    let machines = if is_in_gpus { format!(", as {}", offer.hardware) } else { String::new() };
    format!(
        "{flags} is on offer in {} from {}{machines}",
        offer.zone,
        show_time(offer.window.start)
    )
}

/// `64 H100 or 64 H200`
pub fn wanted(need: &Need) -> String {
    let mut names: Vec<_> = need
        .affordable()
        .map(|one| match (&one.accelerators, one.accelerator_count()) {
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
