//! Some hardware for some time, however it is to be bought.

use super::need::{Alternative, Need};
use super::spot::{Placement, Question};
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware};
use crate::domain::catalog::limits::SHORTEST;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::{AcceleratorSet, Catalog};
use crate::domain::values::names::Zone;
use crate::domain::values::time::{Time, Window};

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
    pub fn gpus(&self, catalog: &Catalog) -> Option<AcceleratorSet> {
        let Hardware::Vm { machine_type, .. } = &self.hardware else { return None };
        let attached = || {
            let gpus = self.attached.first().filter(|gpus| gpus.count > 0)?;
            let name = catalog.gpu_named(&gpus.kind).unwrap_or(&gpus.kind).into();
            Some(AcceleratorSet { name, count: gpus.count })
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
