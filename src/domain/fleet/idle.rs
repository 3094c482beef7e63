//! Finds the idle VMs and chips that could serve a demand (the hardware that a user asks for) at no
//! further cost.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::capacity::Capacity;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::machines::Machines;
use crate::domain::compute::reservation::Reservation;
use crate::domain::compute::sharing::Match;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::{Id, Name, Project};
use crate::domain::values::time::{Time, Window};

/// A reservation with VMs or chips of the right kind that nobody uses, which may be too few.
#[derive(Clone)]
pub struct Idle {
    /// The reservation's, with the project that owns it.
    pub id: Id,
    pub reservation: Reservation,
    /// The request that makes the reservation, or the first of them.
    pub request: Option<Name>,
    /// The VMs or chips that the demand would take of the reservation.
    pub lineup: Lineup,
    /// When the run would start.
    pub from: Time,
    /// When the reservation or the first of its shares ends, if any end is known.
    pub until: Option<Time>,
    /// False while some of it is only booked.
    pub is_delivered: bool,
}

/// What `user` has of the demand's hardware for this `run`, or for one as long that starts later.
/// A reservation comes once for each time at which it grows. The soonest is first, then the one in
/// which the demand takes the fewest GPUs and VMs, and then the one that ends soonest.
pub fn find(
    demand: &Demand,
    all: &[Capacity],
    user: &Project,
    run: Window,
    catalog: &Catalog,
) -> Vec<Idle> {
    // Several requests may add to one reservation.
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for capacity in all {
        for reservation in dependable(capacity) {
            let is_ours = capacity.project() == user;
            if !is_ours && reservation.is_shared_with(user) == Match::Different {
                continue;
            }
            let Some(share) = Idle::new(capacity, reservation, demand, run.start, catalog) else {
                continue;
            };
            let Id { project, zone, name } = share.id.clone();
            pools.entry((project, zone, name)).or_default().push(share);
        }
    }
    let mut found = Vec::new();
    for shares in pools.values() {
        let starts = BTreeSet::from_iter(shares.iter().map(|share| share.from));
        found.extend(starts.into_iter().filter_map(|start| sum(shares, start, run.length())));
    }
    found.sort_by_key(|Idle { from, lineup, until, .. }| {
        (*from, lineup.gpu_count(catalog), lineup.hardware.count(), until.unwrap_or(Time::MAX_UTC))
    });
    found
}

/// The reservations that can be used now, or that Google has agreed to deliver.
fn dependable(capacity: &Capacity) -> Vec<Reservation> {
    if capacity.is_live() && capacity.is_delivered() {
        capacity.reservations().iter().filter(|it| it.is_ready()).cloned().collect()
    } else if capacity.status().is_some_and(|it| it.stage.has_reached(Milestone::Approved)) {
        capacity.to_use()
    } else {
        Vec::new()
    }
}

/// Those shares of one reservation that are there throughout a run from `start`, taken together.
fn sum(shares: &[Idle], start: Time, length: TimeDelta) -> Option<Idle> {
    let mut lasting = shares
        .iter()
        .filter(|it| it.from <= start && it.until.is_none_or(|until| until >= start + length));
    let mut pool = Idle { from: start, ..lasting.next()?.clone() };
    for share in lasting {
        let usages = pool.reservation.usage.into_iter().chain(share.reservation.usage);
        pool.reservation.usage = usages.reduce(|sum, usage| sum.and(usage));
        pool.until = pool.until.into_iter().chain(share.until).min();
        pool.is_delivered &= share.is_delivered;
    }
    Some(pool)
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
    /// One capacity's share of a reservation, if it suits the demand, from `earliest` or its start.
    fn new(
        capacity: &Capacity,
        reservation: Reservation,
        demand: &Demand,
        earliest: Time,
        catalog: &Catalog,
    ) -> Option<Self> {
        let until = capacity.end().into_iter().chain(reservation.ends).min();
        // A calendar reservation always ends, so one whose end is unknown cannot be relied on.
        if until.is_none() && reservation.calendar {
            return None;
        }
        let is_delivered = capacity.is_delivered();
        Some(Self {
            id: Id {
                project: capacity.project().clone(),
                zone: reservation.zone.parse().ok()?,
                name: reservation.name.parse().ok()?,
            },
            request: capacity.status().and_then(|status| status.request.name.parse().ok()),
            lineup: lineup_for(demand, &reservation, catalog)?,
            from: if is_delivered { earliest } else { capacity.start()?.max(earliest) },
            until,
            is_delivered,
            reservation,
        })
    }

    /// The number of VMs or chips that nobody uses. No call says when those in use will be free.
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
}
