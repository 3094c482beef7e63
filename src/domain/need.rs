//! What the user is looking for, with every flag resolved.

use std::collections::BTreeSet;

use chrono::{DurationRound, TimeDelta};

use super::catalog::{Accelerators, Catalog};
use super::choice::Prefer;
use super::hardware::Hardware;
use super::limits::{CANCEL_GRACE, CANCEL_GRACE_NOTICE, LONGEST, SHORTEST};
use super::money::{Quote, Usd};
use super::names::{Name, Region, Zone};
use super::offer::Offer;
use super::planner::Splitting;
use super::problems::{Field, Problems, Rule, Subject};
use super::rules::{self, Purpose};
use super::scope::Scope;
use super::time::{Range, Time, Window, rfc3339, show_duration, show_time};

/// Advice can name a start of exactly now plus the lead time, which is too soon once it is booked.
pub const MARGIN: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone, Default)]
pub struct Need {
    /// Any one of these will do.
    pub alternatives: Vec<Alternative>,
    pub length: TimeDelta,
    pub bounds: Bounds,
    pub scope: Scope,
    pub max_cost: Option<Usd>,
    /// Earliest, where none is stated.
    pub prefer: Option<Prefer>,
    /// The start must leave a day in which to cancel.
    pub cancellable: bool,
    /// Time to leave before the purchase, for a plan to be reviewed.
    pub delay: TimeDelta,
    pub splitting: Splitting,
    /// The request at whose end this is to start.
    pub follows: Option<Name>,
    /// The user counts GPUs, not VMs, and suggestions should too.
    pub is_in_gpus: bool,
}

#[derive(Clone)]
pub struct Alternative {
    pub hardware: Hardware,
    /// The counts to ask about, smallest first. Only a map has more than the hardware's own.
    pub sizes: Vec<u32>,
    /// These two are for one chip or VM.
    pub accelerators: Option<Accelerators>,
    pub hourly_price: Option<Quote>,
}

#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub start: Range<Time>,
    pub end_before: Option<Time>,
}

impl Alternative {
    pub fn new(hardware: Hardware, catalog: &Catalog) -> Self {
        Self {
            sizes: vec![hardware.count()],
            accelerators: catalog.accelerators(&hardware),
            hourly_price: catalog.hourly_price(&hardware),
            hardware,
        }
    }

    pub fn with_count(&self, count: u32) -> Self {
        Self { hardware: self.hardware.with_count(count), sizes: vec![count], ..self.clone() }
    }

    /// Every size of a map that can be bought. The hardware gets a count that earns no warning.
    pub fn take_every_size(&mut self, catalog: &Catalog) {
        let sizes = catalog.class(&self.hardware).counts.sizes();
        let sizes: Vec<_> = sizes
            .filter(|size| rules::can_buy(&self.hardware.with_count(*size), catalog))
            .collect();
        let least = catalog.offering(&self.hardware).and_then(|offering| offering.reported_counts);
        let least = least.map_or(1, |(least, _)| least);
        if let Some(count) = sizes.iter().find(|size| **size >= least) {
            self.hardware = self.hardware.with_count(*count);
        }
        // Where none can, the check refuses the hardware, or else the API is asked about them all.
        self.sizes = if sizes.is_empty() {
            catalog.class(&self.hardware).counts.sizes().collect()
        } else {
            sizes
        };
    }

    pub fn offer(&self, zone: Zone, window: Window) -> Offer {
        Offer {
            zone,
            window,
            hardware: self.hardware.clone(),
            accelerators: self.accelerators.clone(),
            hourly_price: self.hourly_price.clone(),
        }
    }

    /// The GPUs or chips in all.
    pub fn accelerator_count(&self) -> Option<u64> {
        Some(u64::from(self.accelerators.as_ref()?.count) * u64::from(self.hardware.count()))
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

    pub fn affordable(&self) -> impl Iterator<Item = &Alternative> {
        self.alternatives.iter().filter(|alternative| self.can_afford(alternative))
    }

    pub fn of_only(&self, alternative: Alternative) -> Self {
        Self { alternatives: vec![alternative], ..self.clone() }
    }

    /// The need for exactly this window, and no other.
    pub fn exactly(offer: &Offer) -> Self {
        let mut need = Self::default().narrowed_to(offer);
        need.bounds.start = Range { from: Some(offer.window.start), to: Some(offer.window.start) };
        need.scope.zones.insert(offer.zone.clone());
        need
    }

    /// The need that any stretch meets in which one part of this run could lie.
    pub fn for_any_part(&self) -> Self {
        let Splitting { max_parts, min_part, .. } = self.splitting;
        let mut any = Self {
            alternatives: self.affordable().cloned().collect(),
            length: min_part.max(self.length - LONGEST * (max_parts as i32 - 1)),
            max_cost: None,
            ..self.clone()
        };
        any.bounds.start.to = self.bounds.start.to.filter(|_| max_parts == 1);
        any
    }

    /// The same need, for the hardware and length of this offer.
    pub fn narrowed_to(&self, offer: &Offer) -> Self {
        let Offer { hardware, accelerators, hourly_price, window, .. } = offer.clone();
        let only =
            Alternative { sizes: vec![hardware.count()], hardware, accelerators, hourly_price };
        Self { length: window.length(), ..self.of_only(only) }
    }

    /// How long before its start a window must be bought.
    pub fn notice(&self, hardware: &Hardware, catalog: &Catalog) -> TimeDelta {
        let lead_time = catalog.class(hardware).lead_time();
        let to_cancel =
            if self.cancellable { CANCEL_GRACE_NOTICE + CANCEL_GRACE } else { TimeDelta::zero() };
        lead_time.max(to_cancel) + MARGIN
    }

    /// The starts that advice can speak of and a booking can still meet.
    pub fn reach(&self, hardware: &Hardware, catalog: &Catalog, now: Time) -> Window {
        let minute = now.duration_round_up(TimeDelta::minutes(1)).unwrap_or(now);
        let horizon = minute + catalog.class(hardware).look_ahead() - TimeDelta::minutes(1);
        Window { start: minute + self.notice(hardware, catalog) + self.delay, end: horizon }
    }

    pub fn regions(&self, hardware: &Hardware, catalog: &Catalog) -> BTreeSet<Region> {
        self.scope.regions(&catalog.zones(hardware))
    }

    /// The first and last start worth asking about, unless there is none.
    pub fn starts(&self, hardware: &Hardware, catalog: &Catalog, now: Time) -> Option<Window> {
        let Window { start: soonest, end: horizon } = self.reach(hardware, catalog, now);
        let start = self.bounds.start.from.map_or(soonest, |from| from.max(soonest));
        let latest = [self.bounds.start.to, self.bounds.end_before.map(|end| end - self.length)];
        let end = latest.into_iter().flatten().fold(horizon, Time::min);
        (start <= end).then_some(Window { start, end })
    }

    pub fn check(&self, purpose: Purpose, catalog: &Catalog, now: Time, problems: &mut Problems) {
        self.check_length(problems);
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
            rules::advisable(hardware, catalog, problems);
            if self.starts(hardware, catalog, now).is_none() {
                let given = [
                    self.bounds.start.from.map(|_| Field::StartAfter),
                    self.bounds.start.to.map(|_| Field::StartBefore),
                    self.bounds.end_before.map(|_| Field::EndBefore),
                ];
                let Window { start, end } = self.reach(hardware, catalog, now);
                let [first, last] = [start, end].map(show_time);
                let mut rule = format!("no window fits; one can start from {first} to {last}");
                let earliest_end =
                    self.bounds.start.from.map_or(start, |it| it.max(start)) + self.length;
                if self.bounds.end_before.is_some_and(|end| end < earliest_end) {
                    rule += &format!(", so the earliest end is {}", show_time(earliest_end));
                }
                problems.refuse(Subject::from_iter(given.into_iter().flatten()), rule);
            }
        }
    }

    fn check_length(&self, problems: &mut Problems) {
        let Splitting { max_parts, min_part, .. } = self.splitting;
        let (length, least) = (
            Field::Length.with(show_duration(self.length)),
            Field::MinPart.with(show_duration(min_part)),
        );
        rules::length(least.clone(), min_part, problems);
        rules::months(length.clone(), self.length, problems);
        if self.length > LONGEST * max_parts as i32 {
            let rule = format!(
                "a window lasts at most {}; `gcap plan` chains as many as {{}} allows",
                show_duration(LONGEST)
            );
            problems.limit(length, Rule::naming(rule, &[Field::MaxParts]));
        } else if self.length < SHORTEST {
            rules::length(length, self.length, problems);
        } else if self.length < min_part {
            problems.refuse(least, "this is longer than the whole run");
        }
    }

    /// Checks that there is somewhere to ask. Asking nowhere must not pass for finding nothing.
    pub fn check_places(&self, catalog: &Catalog, problems: &mut Problems) {
        let regions = |one: &Alternative| self.regions(&one.hardware, catalog);
        let asked: BTreeSet<_> = self.alternatives.iter().flat_map(regions).collect();
        // One GPU stands for several machine types, of which any will do.
        let is_covered = |one: &Alternative| {
            let is_alike = |other: &&Alternative| {
                other.hardware == one.hardware
                    || (one.accelerators.is_some() && other.accelerators == one.accelerators)
            };
            self.alternatives.iter().filter(is_alike).any(|other| !regions(other).is_empty())
        };
        for Alternative { hardware, .. } in self.alternatives.iter().filter(|one| !is_covered(one))
        {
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
        let is_hopeless = self.affordable().next().is_none();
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

    /// The first model's nearest neighbour in its class, among those that are not wanted already.
    pub fn sibling(&self, catalog: &Catalog) -> Option<Alternative> {
        let hardware = &self.affordable().next()?.hardware;
        let offerings = &catalog.class(hardware).offerings;
        let position = offerings.iter().position(|one| one.model == hardware.model())?;
        let siblings = offerings.iter().enumerate().filter(|(_, offering)| {
            self.alternatives.iter().all(|wanted| wanted.hardware.model() != offering.model)
        });
        // On a tie, the one listed later: it is the older and cheaper one.
        let (_, offering) = siblings.rev().min_by_key(|(at, _)| at.abs_diff(position))?;
        let sibling = match *hardware {
            Hardware::Tpu { chips, workload, .. } => {
                Hardware::Tpu { version: offering.tpu_version()?, chips, workload }
            }
            Hardware::Vm { count, .. } => {
                Hardware::Vm { machine_type: offering.model.parse().ok()?, count }
            }
        };
        rules::can_buy(&sibling, catalog).then(|| Alternative::new(sibling, catalog))
    }
}
