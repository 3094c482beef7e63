//! The reserved VMs and chips that are idle, and could serve a demand at no further cost.

use std::collections::BTreeMap;

use super::capacity::Capacity;
use crate::domain::catalog::Catalog;
use crate::domain::compute::reservation::Reservation;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::values::time::Time;

/// A reservation with idle VMs or chips of the right kind, which may be too few.
pub struct Idle {
    pub reservation: Reservation,
    /// What the demand would take of it.
    pub lineup: Lineup,
    pub until: Option<Time>,
}

/// What is idle now, and stays reserved until `end`. The closest fit comes first, and then what
/// is lost soonest.
pub fn find(demand: &Demand, all: &[Capacity], end: Time, catalog: &Catalog) -> Vec<Idle> {
    let mut pools = BTreeMap::<_, Idle>::new();
    for capacity in all.iter().filter(|it| it.is_live() && it.is_delivered()) {
        for share in capacity.reservations().iter().filter(|it| it.is_ready()) {
            let until = capacity.end().into_iter().chain(share.ends).min();
            // A calendar window ends, even where no request says when.
            let lasts = until.map_or(!share.calendar, |until| until >= end);
            let Some(lineup) = share_of(demand, share, catalog).filter(|_| lasts) else {
                continue;
            };
            // Several requests may add to one reservation.
            pools
                .entry((&share.zone, &share.name))
                .and_modify(|pool| pool.add(share, until))
                .or_insert_with(|| Idle { reservation: share.clone(), lineup, until });
        }
    }
    let mut pools = Vec::from_iter(pools.into_values().filter(|pool| pool.count() > 0));
    pools.sort_by_key(|it| (it.lineup.gpu_count(catalog), it.until.unwrap_or(Time::MAX_UTC)));
    pools
}

/// What the demand would take of this reservation, if that has the right hardware in the right place.
fn share_of(demand: &Demand, reservation: &Reservation, catalog: &Catalog) -> Option<Lineup> {
    reservation.zone.parse().ok().filter(|zone| demand.need.scope.includes(zone))?;
    let hardware = reservation.hardware.as_ref()?;
    let mut reserved = Lineup::plain(hardware.clone());
    // A reservation lists the GPUs that come with its machine type too.
    if reserved.gpus(catalog).is_none() {
        reserved.attached.clone_from(&reservation.attachments.accelerators);
    }

    let count_for = |wanted: &Lineup| {
        let count = wanted.hardware.count();
        match (wanted.gpus(catalog), reserved.gpus(catalog)) {
            (Some(theirs), Some(ours)) if demand.need.is_in_gpus && theirs.name == ours.name => {
                if demand.is_total_of_gpus {
                    Some(count.saturating_mul(theirs.count).div_ceil(ours.count))
                } else {
                    (ours.count >= theirs.count).then_some(count)
                }
            }
            (theirs, ours) => (theirs == ours
                && wanted.hardware.is_same_as(&hardware.with_count(count)))
            .then_some(count),
        }
    };
    let count = demand.lineups.iter().filter_map(count_for).min()?;
    Some(Lineup { hardware: hardware.with_count(count), ..reserved })
}

impl Idle {
    pub fn count(&self) -> u32 {
        self.reservation.usage.map_or(0, |usage| usage.idle())
    }

    pub fn is_enough(&self) -> bool {
        self.count() >= self.lineup.hardware.count()
    }

    fn add(&mut self, share: &Reservation, until: Option<Time>) {
        let usages = self.reservation.usage.into_iter().chain(share.usage);
        self.reservation.usage = usages.reduce(|sum, usage| sum.and(usage));
        self.until = self.until.into_iter().chain(until).min();
    }
}
