//! A demand: some hardware for some time, by any way of getting it. `domain/compare` weighs the
//! ways against each other.

use super::need::{Alternative, Bounds, Need};
use super::spot::{Placement, Question};
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware};
use crate::domain::catalog::limits::{SHORTEST, SHORTEST_FLEX_START_RUN};
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::{AcceleratorSet, Catalog};
use crate::domain::values::names::Zone;
use crate::domain::values::problems::{Field, Problems, Subject};
use crate::domain::values::time::{Range, Time, Window, show_duration, show_time};

pub struct Demand {
    /// Any one of the lineups meets the demand.
    pub lineups: Vec<Lineup>,
    /// What to ask of Spot advice, which does not cover TPUs.
    pub spot_questions: Vec<Question>,
    /// True if the user gave a total of GPUs, which VMs of any size can make up.
    pub is_total_of_gpus: bool,
    /// The length, the bounds and the places. The need's alternatives are the lineups that calendar
    /// mode sells.
    pub need: Need,
}

/// One way to make up the hardware: some VMs of one type, or some chips.
#[derive(Clone)]
pub struct Lineup {
    pub hardware: Hardware,
    /// The GPUs to attach to each VM, for a machine type that does not come with its own.
    pub attached: Vec<Accelerator>,
}

impl Demand {
    /// Makes a lineup of each of `tpus` and of each machine type in `spot_questions`, and replaces
    /// the alternatives of `need` with the lineups that calendar mode sells.
    pub fn new(
        spot_questions: Vec<Question>,
        tpus: Vec<Hardware>,
        mut need: Need,
        catalog: &Catalog,
    ) -> Self {
        let mut lineups = Vec::from_iter(tpus.into_iter().map(Lineup::plain));
        lineups.extend(spot_questions.iter().flat_map(Lineup::of));
        let is_sold = |hardware: &&Hardware| catalog.offering(hardware).is_some();
        let sold = lineups.iter().map(|lineup| &lineup.hardware).filter(is_sold);
        need.alternatives = sold.map(|it| Alternative::new(it.clone(), catalog)).collect();
        Self { lineups, spot_questions, is_total_of_gpus: false, need }
    }

    /// Refuses a run that is too short to be meant, and dates within which no way could run it.
    pub fn check(&self, now: Time, problems: &mut Problems) {
        let Need { length, bounds: Bounds { start: Range { from, to }, end_before }, .. } =
            self.need;
        if length < SHORTEST_FLEX_START_RUN {
            let advice = match length.num_seconds() {
                ..=0 => "give a length such as 6h or 2d".into(),
                seconds if seconds % 60 == 0 => format!(
                    "m is minutes and a bare number is seconds, so for months write days, as in {}d",
                    length.num_minutes() * 30
                ),
                seconds => format!("a bare number is seconds, so for days write {seconds}d"),
            };
            let shortest = show_duration(SHORTEST_FLEX_START_RUN);
            let rule = format!("a run lasts at least {shortest}; {advice}");
            problems.refuse(Field::Length.with(show_duration(length)), rule);
        }
        let earliest = self.earliest_start(now);
        if to.is_some_and(|to| to < now) {
            problems.refuse(Field::StartBefore, "this has passed");
        } else if from.zip(to).is_some_and(|(from, to)| from > to) {
            let subject = Subject::from_iter([Field::StartAfter, Field::StartBefore]);
            problems.refuse(subject, "the earliest start is after the latest");
        }
        if end_before.is_some_and(|end| end < earliest + length) {
            let (length, end) = (show_duration(length), show_time(earliest + length));
            let rule = format!("a run of {length} does not fit; its earliest end is {end}");
            problems.refuse(Field::EndBefore, rule);
        }
    }

    /// An earliest start that has passed bounds nothing, and does not count.
    pub fn has_dates(&self, now: Time) -> bool {
        self.earliest_start(now) > now || self.need.latest_start().is_some()
    }

    pub fn earliest_start(&self, now: Time) -> Time {
        self.need.bounds.start.from.map_or(now, |from| from.max(now))
    }

    pub fn may_start_now(&self, now: Time) -> bool {
        self.need.bounds.admit(Window::lasting(now, self.need.length))
    }

    /// True if calendar mode does not sell the hardware, or not for so short a time, or cannot
    /// start one of the alternatives so soon.
    pub fn is_beyond_calendar(&self, catalog: &Catalog, now: Time) -> bool {
        let Need { alternatives, length, .. } = &self.need;
        let is_too_soon = |one: &Alternative| {
            let soonest = self.need.reach(&one.hardware, catalog, now).start;
            self.need.latest_start().is_some_and(|latest| latest < soonest)
        };
        alternatives.is_empty() || *length < SHORTEST || alternatives.iter().any(is_too_soon)
    }

    /// Each zone that offers a lineup: first the zones that Spot advice chose in `placements`, and
    /// then those that the catalog lists. A pair may come twice.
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
        places
    }
}

impl Lineup {
    /// A lineup with no GPUs attached.
    pub fn plain(hardware: Hardware) -> Self {
        Self { hardware, attached: Vec::new() }
    }

    /// A lineup for each of the question's machine types.
    pub fn of(question: &Question) -> impl Iterator<Item = Self> {
        question
            .hardware()
            .map(|hardware| Self { hardware, attached: question.accelerators.clone() })
    }

    /// The GPUs of one VM, whether they come with its type or are attached.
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
        Machines::with(&self.hardware, &attachments, catalog)
    }
}
