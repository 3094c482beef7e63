//! VMs that wait in Google's queue, and then run undisturbed. No call says how long the wait is.

use super::report::Finding;
use super::row::{Candidate, Way};
use super::{Case, too_dear};
use crate::cli::caveats;
use crate::cli::launch::{self, Launch, Terms};
use crate::cli::search::spot::regions;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::limits::{
    LONGEST_FLEX_START_RUN, MOST_VMS_IN_A_GROUP, SHORTEST_FLEX_START_RUN,
};
use crate::domain::catalog::machines::Machines;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::Zone;
use crate::domain::values::time::show_duration;
use crate::error::Error;
use crate::workflow::search::spot::Answers;
use crate::workflow::search::spot_questions::Questions;

/// The longest that one VM may wait. A group's request waits until it is cancelled.
const LONGEST_WAIT: &str = "2h";

/// Why there is no use in looking for a place.
pub fn ruled_out(demand: &Demand, catalog: &Catalog) -> Option<String> {
    let [shortest, longest] = [SHORTEST_FLEX_START_RUN, LONGEST_FLEX_START_RUN];
    if !(shortest..=longest).contains(&demand.need.length) {
        let [shortest, longest] = [shortest, longest].map(show_duration);
        return Some(format!("its VMs run for {shortest} to {longest}"));
    }
    let reasons = demand.lineups.iter().map(|lineup| batch(lineup, catalog).err());
    reasons.collect::<Option<Vec<_>>>()?.into_iter().next()
}

/// In an `outage` no call has been answered, and the catalog alone must not pass for an answer.
pub fn find(
    questions: &Questions,
    answers: &Answers,
    outage: Option<Error>,
    case: &Case,
) -> Finding {
    let demand = case.demand;
    let catalog = case.context.catalog();
    if let Some(why) = ruled_out(demand, catalog) {
        return Finding::none(Way::FlexStart, why);
    } else if outage.is_some() {
        return Finding::new(Way::FlexStart, Err("no place has answered".into()), outage);
    }
    let mut places = demand.places(&answers.placements, catalog);
    places.retain(|(zone, _)| {
        questions.regions.contains(&zone.region()) && !answers.closed.contains(&zone.region())
    });
    let mut all =
        Vec::from_iter(places.into_iter().filter_map(|(zone, it)| candidate(zone, it, case)));
    all.sort_by_key(|it| {
        let is_in_ai_zone = it.zone.as_ref().is_some_and(Zone::is_for_ai);
        (is_in_ai_zone, it.quota.is_unknown(), it.cost.unwrap_or(Usd::MAX))
    });
    let (short, allowed): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| it.quota.bars_start());

    let lacks = short.into_iter().next().filter(|_| allowed.is_empty()).map(|first| first.quota);
    let why = match lacks {
        Some(_) => "quota is short wherever it is offered".into(),
        None if allowed.is_empty() => "it is not known to be offered in these places".into(),
        None => too_dear(allowed.iter().map(|it| it.cost)),
    };
    let best = allowed.into_iter().find(|it| case.can_afford(it.cost)).ok_or(why);
    // Only Spot advice can tell of a place that the catalog lacks.
    let may_be_elsewhere = best.is_err() && !demand.spot_questions.is_empty();
    let failure = regions::check_complete(questions, answers).err().filter(|_| may_be_elsewhere);
    Finding { lacks, ..Finding::new(Way::FlexStart, best, failure) }
}

/// The VMs, which must all start together.
fn batch(lineup: &Lineup, catalog: &Catalog) -> Result<Machines, String> {
    const TOO_MANY: &str = "this is more than one group of VMs can hold";
    let [vms] = <[_; 1]>::try_from(lineup.machines(catalog)).map_err(|_| TOO_MANY)?;
    if vms.series.flex_start.is_none() {
        Err("Google does not sell this hardware that way".into())
    } else if vms.count > MOST_VMS_IN_A_GROUP {
        Err(TOO_MANY.into())
    } else if let Some(slices) = vms.ragged() {
        let page = caveats::tpu_page(&vms);
        Err(format!("the smallest host has {} chips; see {page}", slices.chips_per_host))
    } else {
        Ok(vms)
    }
}

fn candidate(zone: Zone, lineup: &Lineup, case: &Case) -> Option<Candidate> {
    let Case { demand, project, quotas, now, context } = *case;
    let run = demand.need.length;
    let catalog = context.catalog();
    let vms = [batch(lineup, catalog).ok()?];
    let sale = vms[0].series.flex_start.as_ref()?;
    if sale.restricted_zones.contains(&zone) {
        return None;
    }
    let quota = quotas.for_unreserved(
        project,
        &zone.region(),
        &vms,
        crate::domain::search::quota::Tier::Preemptible,
    );

    let ([machines], has_addresses) = (&vms, quota.has_addresses());
    let launch =
        Launch { project, zone: &zone, machines, terms: Terms::FlexStart { run }, has_addresses };
    // A template outlives its VMs, so the next run needs another name.
    let name = now.format("flex-%m%d-%H%M").to_string();
    let commands = match machines.linked() {
        Some(slices) => launch.slices(&name, slices),
        None if machines.count == 1 => {
            vec![launch.one(&name).flag("request-valid-for-duration", LONGEST_WAIT)]
        }
        None => launch.queued(&name),
    };
    let script = launch::script(commands, &vms, has_addresses);

    let price = sale.hourly_prices.get(lineup.hardware.model()).copied();
    let catch = "waits in a queue".into();
    Some(Candidate {
        cost: price.and_then(|price| price.for_hours(lineup.hardware.count(), run)),
        price: price.map(|amount| Quote { amount, source: catalog.list_prices() }),
        ..Candidate::new(Way::FlexStart, zone, lineup, quota, script, catch, catalog)
    })
}
