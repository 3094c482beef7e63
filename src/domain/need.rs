//! What the user is looking for, with every flag resolved.

use std::collections::BTreeSet;

use chrono::{DurationRound, TimeDelta};

use super::catalog::{Catalog, Counts};
use super::hardware::Hardware;
use super::limits;
use super::money::{Quote, Usd};
use super::names::Region;
use super::problems::{Field, Problems, Rule, Subject};
use super::rules::{self, Purpose};
use super::scope::Scope;
use super::time::{Range, Time, Window, rfc3339, show_duration, show_time};

/// Advice can name a start of exactly now plus the lead time, which is too soon once it is booked.
const MARGIN: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Default)]
pub struct Need {
    /// Any one of these will do.
    pub alternatives: Vec<Alternative>,
    pub length: TimeDelta,
    pub bounds: Bounds,
    pub scope: Scope,
    pub max_cost: Option<Usd>,
}

#[derive(Clone)]
pub struct Alternative {
    pub hardware: Hardware,
    /// For one chip or VM.
    pub hourly_price: Option<Quote>,
}

#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub start: Range<Time>,
    pub end_before: Option<Time>,
}

impl Alternative {
    pub fn new(hardware: Hardware, catalog: &Catalog) -> Self {
        Self { hourly_price: catalog.hourly_price(&hardware), hardware }
    }

    pub fn cost(&self, length: TimeDelta) -> Option<Quote> {
        self.hourly_price.as_ref()?.times(self.hardware.count(), length)
    }
}

impl Bounds {
    pub fn admit(self, Window { start, end }: Window) -> bool {
        self.start.from.is_none_or(|from| start >= from)
            && self.start.to.is_none_or(|to| start <= to)
            && self.end_before.is_none_or(|limit| end <= limit)
    }
}

impl Need {
    /// The cost depends on the hardware and the length alone, so the cap needs no search.
    pub fn can_afford(&self, alternative: &Alternative) -> bool {
        let cost = alternative.cost(self.length);
        self.max_cost.is_none_or(|cap| cost.is_some_and(|cost| cost.amount <= cap))
    }

    pub fn regions(&self, hardware: &Hardware, catalog: &Catalog) -> BTreeSet<Region> {
        self.scope.regions(&catalog.zones(hardware))
    }

    /// The first and last start worth asking about, unless there is none.
    pub fn starts(&self, hardware: &Hardware, catalog: &Catalog, now: Time) -> Option<Window> {
        let Window { start: soonest, end: horizon } = reach(hardware, catalog, now);
        let start = self.bounds.start.from.map_or(soonest, |from| from.max(soonest));
        let latest = [self.bounds.start.to, self.bounds.end_before.map(|end| end - self.length)];
        let end = latest.into_iter().flatten().fold(horizon, Time::min);
        (start <= end).then_some(Window { start, end })
    }

    pub fn check(&self, purpose: Purpose, catalog: &Catalog, now: Time, problems: &mut Problems) {
        rules::length(Field::Length.with(show_duration(self.length)), self.length, problems);
        if let Some(from) =
            self.bounds.start.from.filter(|from| *from < now - TimeDelta::minutes(1))
        {
            problems.warn(
                Field::StartAfter.with(rfc3339(from)),
                "this is in the past, so it bounds nothing",
            );
        }
        for Alternative { hardware, .. } in &self.alternatives {
            rules::hardware(hardware, purpose, catalog, problems);
            if self.starts(hardware, catalog, now).is_none() {
                let given = [
                    self.bounds.start.from.map(|_| Field::StartAfter),
                    self.bounds.start.to.map(|_| Field::StartBefore),
                    self.bounds.end_before.map(|_| Field::EndBefore),
                ];
                let Window { start, end } = reach(hardware, catalog, now);
                let [first, last] = [start, end].map(show_time);
                let rule = format!("no window fits; one can start from {first} to {last}");
                problems.refuse(Subject::from_iter(given.into_iter().flatten()), rule);
            }
        }
    }

    /// Checks that there is somewhere to ask. Asking nowhere must not pass for finding nothing.
    pub fn check_places(&self, catalog: &Catalog, problems: &mut Problems) {
        let hardware = || self.alternatives.iter().map(|alternative| &alternative.hardware);
        let asked: BTreeSet<_> = hardware().flat_map(|one| self.regions(one, catalog)).collect();
        for hardware in hardware().filter(|one| self.regions(one, catalog).is_empty()) {
            let place = self.scope.prefixes.first().map_or("", String::as_str);
            let known = rules::offered_in(hardware, place, catalog)
                .unwrap_or_else(|| format!("no zone is known for {}", hardware.model()));
            let rule =
                Rule::naming(known + "; name a region in full, or use {}", &[Field::AllRegions]);
            if asked.is_empty() {
                problems.refuse(Field::Regions, rule)
            } else {
                problems.warn(Field::Regions, rule)
            }
        }
        for prefix in self.scope.unused_prefixes(&asked).filter(|_| !asked.is_empty()) {
            problems.warn(Field::Regions.with(prefix), "no region with this hardware begins so");
        }
    }

    /// Warns of each alternative that is over the cap, and refuses if all are.
    pub fn check_cost(&self, problems: &mut Problems) {
        let Some(cap) = self.max_cost else { return };
        let is_hopeless = !self.alternatives.iter().any(|one| self.can_afford(one));
        for over in self.alternatives.iter().filter(|one| !self.can_afford(one)) {
            let (hardware, length) = (&over.hardware, show_duration(self.length));
            let rule = match over.cost(self.length) {
                Some(cost) => format!("{hardware} for {length} costs about {}", cost.amount).into(),
                None => Rule::naming(
                    format!("the price of {} is unknown; give it with {{}}", hardware.model()),
                    &[Field::HourlyPrice],
                ),
            };
            if is_hopeless {
                problems.refuse(Field::MaxCost.with(cap.dollars()), rule)
            } else {
                problems.warn(Field::MaxCost.with(cap.dollars()), rule)
            }
        }
    }

    /// Needs that give up one thing each: half the count, half the length, or the machine type.
    pub fn near_misses(&self, catalog: &Catalog) -> Vec<Self> {
        let affordable = self.alternatives.iter().find(|one| self.can_afford(one));
        let Some(Alternative { hardware: first, .. }) = affordable else { return Vec::new() };
        let variant = |hardware, length| {
            let alternatives = vec![Alternative::new(hardware, catalog)];
            Self { alternatives, length, max_cost: None, ..self.clone() }
        };
        let half = first.count() / 2;
        let fewer = match &catalog.class(first).counts {
            Counts::OneOf(counts) => counts.iter().copied().rfind(|count| *count <= half),
            Counts::UpTo(_) => Some(half).filter(|half| *half > 0),
        };
        let shorter = TimeDelta::days(self.length.num_days() / 2);
        let variants = [
            fewer.map(|count| variant(first.with_count(count), self.length)),
            (shorter >= limits::SHORTEST).then(|| variant(first.clone(), shorter)),
            self.sibling(first, catalog).map(|sibling| variant(sibling, self.length)),
        ];
        let is_valid = |variant: &Self| rules::can_buy(&variant.alternatives[0].hardware, catalog);
        variants.into_iter().flatten().filter(is_valid).collect()
    }

    /// The closest model in the catalog, of the same class, that is not wanted already.
    fn sibling(&self, hardware: &Hardware, catalog: &Catalog) -> Option<Hardware> {
        let offerings = &catalog.class(hardware).offerings;
        let position = offerings.iter().position(|one| one.model == hardware.model())?;
        let siblings = offerings.iter().enumerate().filter(|(_, offering)| {
            self.alternatives.iter().all(|wanted| wanted.hardware.model() != offering.model)
        });
        // On a tie, the one listed later: it is the older and cheaper one.
        let (_, offering) = siblings.rev().min_by_key(|(at, _)| at.abs_diff(position))?;
        Some(match *hardware {
            Hardware::Tpu { chips, workload, .. } => {
                Hardware::Tpu { version: offering.tpu_version()?, chips, workload }
            }
            Hardware::Vm { count, .. } => {
                Hardware::Vm { machine_type: offering.model.parse().ok()?, count }
            }
        })
    }
}

/// The starts that advice can speak of and a booking can still meet.
fn reach(hardware: &Hardware, catalog: &Catalog, now: Time) -> Window {
    let class = catalog.class(hardware);
    let minute = now.duration_round_up(TimeDelta::minutes(1)).unwrap_or(now);
    let horizon = minute + class.look_ahead() - TimeDelta::minutes(1);
    Window { start: minute + class.lead_time() + MARGIN, end: horizon }
}
