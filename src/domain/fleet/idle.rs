//! Finds the idle VMs and chips that could serve a demand (the hardware that a user asks for) at no
//! further cost.

use std::collections::BTreeMap;

use super::capacity::Capacity;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::machines::Machines;
use crate::domain::compute::reservation::Reservation;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::values::names::{Id, Project};
use crate::domain::values::time::{Time, Window};

/// A reservation with idle VMs or chips of the right kind, which may be too few.
pub struct Idle {
    pub id: Id,
    pub from: Time,
    pub reservation: Reservation,
    /// The VMs or chips that the demand would take of the reservation.
    pub lineup: Lineup,
    /// When the reservation or the first of its shares ends, if any end is known.
    pub until: Option<Time>,
}

/// The reservations that suit `demand`, have idle VMs or chips, and last until `end`. The one in
/// which the demand would take the fewest GPUs comes first, and then the one that ends soonest.
pub fn find(
    demand: &Demand,
    all: &[Capacity],
    project: &Project,
    run: Window,
    catalog: &Catalog,
) -> Vec<Idle> {
    let Window { start: from, end } = run;
    let mut pools = BTreeMap::<_, Idle>::new();
    for capacity in all.iter().filter(|it| it.is_live() && it.is_delivered()) {
        for share in capacity.reservations().iter().filter(|it| it.is_ready()) {
            let until = capacity.end().into_iter().chain(share.ends).min();
            // A calendar reservation always ends, so one whose end is unknown cannot be relied on.
            let lasts = until.map_or(!share.calendar, |until| until >= end);
            let Some(lineup) = lineup_for(demand, share, catalog).filter(|_| lasts) else {
                continue;
            };
            let (Ok(zone), Ok(name)) = (share.zone.parse(), share.name.parse()) else { continue };
            let id = Id { project: project.clone(), zone, name };
            // Several requests may add to one reservation.
            pools
                .entry((&share.zone, &share.name))
                .and_modify(|pool| pool.add(share, until))
                .or_insert_with(|| Idle { id, from, reservation: share.clone(), lineup, until });
        }
    }
    let mut pools = Vec::from_iter(pools.into_values().filter(|pool| pool.count() > 0));
    pools.sort_by_key(|it| (it.lineup.gpu_count(catalog), it.until.unwrap_or(Time::MAX_UTC)));
    pools
}

/// The fewest VMs or chips of this reservation's kind that would meet the demand, however many are
/// idle. There is no answer if the hardware or the zone is wrong.
fn lineup_for(demand: &Demand, reservation: &Reservation, catalog: &Catalog) -> Option<Lineup> {
    reservation.zone.parse().ok().filter(|zone| demand.need.scope.includes(zone))?;
    let hardware = reservation.hardware.as_ref()?;
    let mut reserved = Lineup::plain(hardware.clone());
    // A reservation also lists the GPUs built into its machine type, which are not attached ones.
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
    /// The number of idle VMs or chips.
    pub fn count(&self) -> u32 {
        self.reservation.usage.map_or(0, |usage| usage.idle())
    }

    /// The VMs that the demand would start on the reservation.
    pub fn machines(&self, catalog: &Catalog) -> Vec<Machines> {
        self.reservation.machines(self.lineup.hardware.count(), catalog)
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
