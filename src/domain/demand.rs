//! Some hardware for some time, however it is to be bought.

use std::collections::BTreeMap;

use super::capacity::Capacity;
use super::catalog::{Accelerators, Catalog};
use super::hardware::{Accelerator, Attachments, Hardware};
use super::limits::SHORTEST;
use super::machines::Machines;
use super::names::Zone;
use super::need::{Alternative, Need};
use super::reservation::Reservation;
use super::spot::{Placement, Question};
use super::time::{Time, Window};

pub struct Demand {
    /// Any one of these will do.
    pub lineups: Vec<Lineup>,
    /// What to ask of Spot advice, which does not cover TPUs.
    pub fleets: Vec<Question>,
    /// The user counts GPUs, so VMs of any size can make them up.
    pub is_total_of_gpus: bool,
    /// The length, the bounds and the places. Its alternatives are what calendar mode sells.
    pub need: Need,
}

/// One way to make up the hardware: some VMs of one type, or some chips.
#[derive(Clone)]
pub struct Lineup {
    pub hardware: Hardware,
    /// The GPUs of each VM, where they are no part of its type.
    pub attached: Vec<Accelerator>,
}

/// A reservation with idle VMs or chips of the right kind, which may be too few.
pub struct Idle {
    pub reservation: Reservation,
    /// What the demand would take of it.
    pub lineup: Lineup,
    pub until: Option<Time>,
}

impl Demand {
    /// `tpus` are the lineups that `fleets` do not have.
    pub fn new(
        fleets: Vec<Question>,
        tpus: Vec<Hardware>,
        mut need: Need,
        catalog: &Catalog,
    ) -> Self {
        let mut lineups = Vec::from_iter(tpus.into_iter().map(Lineup::plain));
        for fleet in &fleets {
            let lineup = |hardware| Lineup { hardware, attached: fleet.accelerators.clone() };
            lineups.extend(fleet.hardware().map(lineup));
        }
        let is_sold = |hardware: &&Hardware| catalog.offering(hardware).is_some();
        let sold = lineups.iter().map(|lineup| &lineup.hardware).filter(is_sold);
        need.alternatives = sold.map(|it| Alternative::new(it.clone(), catalog)).collect();
        Self { lineups, fleets, is_total_of_gpus: false, need }
    }

    pub fn may_start_now(&self, now: Time) -> bool {
        self.need.bounds.admit(Window::lasting(now, self.need.length))
    }

    /// True if calendar mode does not sell the hardware, or not for so short a time or so soon.
    pub fn is_beyond_calendar(&self, catalog: &Catalog, now: Time) -> bool {
        let Need { alternatives, length, .. } = &self.need;
        let is_too_soon = |one: &Alternative| {
            let soonest = self.need.reach(&one.hardware, catalog, now).start;
            self.need.latest_start().is_some_and(|latest| latest < soonest)
        };
        alternatives.is_empty() || *length < SHORTEST || alternatives.iter().any(is_too_soon)
    }

    /// What is idle now, and stays reserved until `end`. The closest fit comes first, and then what
    /// is lost soonest.
    pub fn idle(&self, all: &[Capacity], end: Time, catalog: &Catalog) -> Vec<Idle> {
        let mut pools = BTreeMap::<_, Idle>::new();
        for capacity in all.iter().filter(|it| it.is_live() && it.is_delivered()) {
            for share in capacity.reservations().iter().filter(|it| it.is_ready()) {
                let until = capacity.end().into_iter().chain(share.ends).min();
                // A calendar window ends, even where no request says when.
                let lasts = until.map_or(!share.calendar, |until| until >= end);
                let Some(lineup) = self.share_of(share, catalog).filter(|_| lasts) else {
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

    /// What it would take of this reservation, if that has the right hardware in the right place.
    fn share_of(&self, reservation: &Reservation, catalog: &Catalog) -> Option<Lineup> {
        reservation.zone.parse().ok().filter(|zone| self.need.scope.includes(zone))?;
        let hardware = reservation.hardware.as_ref()?;
        let mut held = Lineup::plain(hardware.clone());
        // A reservation lists the GPUs that come with its machine type too.
        if held.gpus(catalog).is_none() {
            held.attached.clone_from(&reservation.attachments.accelerators);
        }

        let count_for = |wanted: &Lineup| {
            let count = wanted.hardware.count();
            match (wanted.gpus(catalog), held.gpus(catalog)) {
                (Some(theirs), Some(ours)) if self.need.is_in_gpus && theirs.name == ours.name => {
                    if self.is_total_of_gpus {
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
        let count = self.lineups.iter().filter_map(count_for).min()?;
        Some(Lineup { hardware: hardware.with_count(count), ..held })
    }

    /// Where each lineup is offered: first where Spot advice has just placed it, and then where the
    /// catalog lists it.
    pub fn places(&self, placements: &[Placement], catalog: &Catalog) -> Vec<(Zone, &Lineup)> {
        let mut places = Vec::new();
        for placement in placements {
            for shard in &placement.shards {
                let is_it = |lineup: &&Lineup| {
                    lineup.hardware.model() == shard.machine_type
                        && lineup.attached == placement.accelerators
                };
                places.extend(shard.zone.parse().ok().zip(self.lineups.iter().find(is_it)));
            }
        }
        for lineup in &self.lineups {
            places.extend(catalog.zones(&lineup.hardware).into_iter().map(|zone| (zone, lineup)));
        }
        places.retain(|(zone, _)| self.need.scope.includes(zone));
        places
    }
}

impl Lineup {
    pub fn plain(hardware: Hardware) -> Self {
        Self { hardware, attached: Vec::new() }
    }

    /// Those of one VM.
    pub fn gpus(&self, catalog: &Catalog) -> Option<Accelerators> {
        let Hardware::Vm { machine_type, .. } = &self.hardware else { return None };
        let attached = || {
            let gpus = self.attached.first().filter(|gpus| gpus.count > 0)?;
            let name = catalog.gpu_named(&gpus.kind).unwrap_or(&gpus.kind).into();
            Some(Accelerators { name, count: gpus.count })
        };
        catalog.gpus_of(machine_type).or_else(attached)
    }

    pub fn gpu_count(&self, catalog: &Catalog) -> Option<u32> {
        self.gpus(catalog)?.count.checked_mul(self.hardware.count())
    }

    pub fn machines(&self, catalog: &Catalog) -> Vec<Machines> {
        let attachments = Attachments { accelerators: self.attached.clone(), ..Default::default() };
        let batches = Machines::with(&self.hardware, &attachments, catalog);
        batches.into_iter().map(|batch| batch.with_image(catalog)).collect()
    }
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
