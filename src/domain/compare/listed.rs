//! The ways that have a list price and no advice. They count as offered wherever the machine is.

use super::{Candidate, Case, Lack, Supply};
use crate::domain::catalog::limits::{LONGEST_FLEX_START_RUN, MOST_VMS_IN_A_GROUP};
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::{PRICED_REGION, Sale};
use crate::domain::search::demand::Lineup;
use crate::domain::search::quota::Tier;
use crate::domain::values::choice::Prefer;
use crate::domain::values::money::Usd;
use crate::domain::values::names::Zone;

pub(super) fn flex_start(places: &[(Zone, &Lineup)], case: Case) -> Result<Vec<Candidate>, Lack> {
    if case.demand.need.length > LONGEST_FLEX_START_RUN {
        return Err(Lack::RunTooLong);
    }
    check_any(case, |lineup| queued(lineup, case))?;
    let mut all = Vec::new();
    for (zone, lineup) in places {
        let Ok((vms, sale)) = queued(lineup, case) else { continue };
        let region = zone.region();
        let batches = std::slice::from_ref(&vms);
        all.push(Candidate {
            quota: case.quotas.for_unreserved(case.project, &region, batches, Tier::Preemptible),
            cost: cost(lineup, sale, case),
            supply: Supply::FlexStart(vms, sale),
            region,
            zone: Some(zone.clone()),
            lineup: (*lineup).clone(),
            start: None,
        });
    }
    sort(&mut all, case);
    Ok(all)
}

pub(super) fn on_demand(places: &[(Zone, &Lineup)], case: Case) -> Result<Vec<Candidate>, Lack> {
    check_any(case, |lineup| sold_on_demand(lineup, case))?;
    let has_named_zones = !case.demand.need.scope.zones.is_empty();
    let mut all = Vec::new();
    for (zone, lineup) in places {
        let Ok((vms, sale)) = sold_on_demand(lineup, case) else { continue };
        let region = zone.region();
        all.push(Candidate {
            quota: case.quotas.for_unreserved(case.project, &region, &vms, Tier::Standard),
            cost: cost(lineup, sale, case),
            supply: Supply::OnDemand { vms, sale, offered_in: zone.clone() },
            region,
            // No call tells which zone has room, but Google knows when it starts the VMs.
            zone: has_named_zones.then(|| zone.clone()),
            lineup: (*lineup).clone(),
            start: Some(case.now),
        });
    }
    all.sort_by_key(|it| *it.region != *PRICED_REGION);
    sort(&mut all, case);
    Ok(all)
}

fn sold_on_demand(lineup: &Lineup, case: Case) -> Result<(Vec<Machines>, &'static Sale), Lack> {
    let vms = lineup.machines(case.catalog);
    let series = vms.first().ok_or(Lack::NotSold)?.series;
    match &series.on_demand {
        None if series.gpu.is_none() => Err(Lack::NoKnownGpus),
        None => Err(Lack::NotSold),
        Some(_) if vms.iter().map(Machines::units).sum::<u32>() < lineup.hardware.count() => {
            Err(Lack::NoCommand)
        }
        Some(sale) => Ok((vms, sale)),
    }
}

/// The VMs, which must all start together.
fn queued(lineup: &Lineup, case: Case) -> Result<(Machines, &'static Sale), Lack> {
    let mut batches = lineup.machines(case.catalog).into_iter();
    let vms = batches.next().ok_or(Lack::NotSold)?;
    let sale = vms.series.flex_start.as_ref().ok_or(Lack::NotSold)?;
    if batches.next().is_some() || vms.count > MOST_VMS_IN_A_GROUP {
        Err(Lack::TooManyForAGroup)
    } else if vms.ragged().is_some() {
        Err(Lack::PartOfAHost(vms.into()))
    } else {
        Ok((vms, sale))
    }
}

/// Fails as the first lineup does, if all do.
fn check_any<T>(case: Case, check: impl Fn(&Lineup) -> Result<T, Lack>) -> Result<(), Lack> {
    let results = case.demand.lineups.iter().map(|lineup| check(lineup).map(drop));
    results.min_by_key(Result::is_err).unwrap_or(Err(Lack::NotSold))
}

fn cost(lineup: &Lineup, sale: &Sale, case: Case) -> Option<Usd> {
    let price = sale.hourly_prices.get(lineup.hardware.model())?;
    price.for_hours(lineup.hardware.count(), case.demand.need.length)
}

/// What is surest to work comes first and then what is cheapest, unless the user puts cost first.
fn sort(all: &mut [Candidate], case: Case) {
    let cost = |it: &Candidate| it.cost.unwrap_or(Usd::MAX);
    all.sort_by_key(|it| (it.is_in_ai_zone(), it.quota.is_unknown(), cost(it)));
    if case.demand.need.prefer == Some(Prefer::Cheapest) {
        all.sort_by_key(cost);
    }
}
