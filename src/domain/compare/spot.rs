//! The placements of Spot advice that have all their VMs.

use super::{Candidate, Case, Lack, Supply};
use crate::domain::catalog::hardware::Hardware;
use crate::domain::search::demand::Lineup;
use crate::domain::search::quota::Tier;
use crate::domain::search::spot::{self, Placement};
use crate::domain::values::choice::{Prefer, SpotPrefer};

/// Ranks the placements as `gcap spot` does.
pub(super) fn sort(placements: &mut [Placement], case: Case) {
    let prefer = match case.demand.need.prefer {
        Some(Prefer::Cheapest) => SpotPrefer::Cheapest,
        Some(Prefer::Earliest) | None => SpotPrefer::Odds,
    };
    spot::rank(placements, prefer, case.quotas, case.project, case.catalog);
}

pub(super) fn candidates(ranked: Vec<Placement>, case: Case) -> Result<Vec<Candidate>, Lack> {
    if case.demand.spot_questions.is_empty() {
        return Err(Lack::NoAdviceOnTpus);
    }
    let (whole, partial): (Vec<_>, Vec<_>) = ranked.into_iter().partition(|it| it.shortfall() == 0);
    if whole.is_empty() {
        let fullest = partial.into_iter().min_by_key(Placement::shortfall);
        return fullest.map_or(Ok(Vec::new()), |it| Err(Lack::InPart(it.into())));
    }
    let all = Vec::from_iter(whole.into_iter().filter_map(|it| candidate(it, case)));
    if all.is_empty() { Err(Lack::NoCommand) } else { Ok(all) }
}

/// VMs of several types go by the first, as all have the same number of GPUs.
fn candidate(placement: Placement, case: Case) -> Option<Candidate> {
    let Case { demand, project, quotas, catalog, now } = case;
    let (zones, vms): (Vec<_>, Vec<_>) = placement.batches(catalog)?.into_iter().unzip();
    let machine_type = vms.first()?.machine_type.parse().ok()?;
    let hardware = Hardware::Vm { machine_type, count: placement.count() };
    Some(Candidate {
        region: placement.region.clone(),
        zone: placement.zone().and(zones.into_iter().next()),
        lineup: Lineup { hardware, attached: placement.accelerators.clone() },
        start: Some(now),
        cost: placement.hourly_cost().and_then(|cost| cost.for_hours(1, demand.need.length)),
        quota: quotas.for_unreserved(project, &placement.region, &vms, Tier::Preemptible),
        supply: Supply::Spot(placement),
    })
}
