//! Decides what to ask advice next, and enters each answer in a market.
//!
//! Advice dates one zone a call. So a region's first answer names its zones that have a window, and
//! each further question is for one of those, with all the others denied.

use std::collections::BTreeSet;

use super::advice::{Answer, Question, ZoneStatus};
use super::area::Area;
use super::catalog::Catalog;
use super::choice::ZonePolicy;
use super::limits::LONGEST;
use super::market::{Key, Market, Place, Stretch};
use super::names::{Region, Zone};
use super::need::Need;
use super::time::{Range, Time, Window};

/// More zones than any region has.
const MOST_ZONES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// One window of exactly the need's length in each zone.
    FirstWindow,
    /// Every stretch of at least that length, for each of an alternative's sizes.
    EveryStretch,
}

pub struct Survey<'a, E> {
    need: &'a Need,
    depth: Depth,
    catalog: &'a Catalog,
    now: Time,
    market: Market<E>,
    /// The zones that have been named, and so are dealt with.
    named: BTreeSet<Key>,
    answered: BTreeSet<(usize, Region, u32)>,
    refused: Vec<(Probe, E)>,
}

/// One question that is still to be asked.
#[derive(Clone)]
pub struct Probe {
    key: Key,
    area: Area,
    denied: BTreeSet<Zone>,
}

/// An answer that says neither yes nor no.
#[derive(Debug, thiserror::Error)]
pub enum BadAnswer {
    #[error("it gives no dates for {0}")]
    Undated(Zone),
    #[error("the status of {0}, {1:?}, is neither yes nor no")]
    UnknownStatus(Zone, String),
    #[error("the window on offer, {1} in {0}, is not what was asked for")]
    OutsideQuestion(Zone, Window),
}

impl<'a, E: From<BadAnswer>> Survey<'a, E> {
    /// Gives the first questions too: one for each alternative and region.
    pub fn start(
        need: &'a Need,
        depth: Depth,
        catalog: &'a Catalog,
        now: Time,
    ) -> (Self, Vec<Probe>) {
        let (named, answered, refused) = Default::default();
        let mut survey = Self {
            need,
            depth,
            catalog,
            now,
            market: Market::new([].into()),
            named,
            answered,
            refused,
        };
        let mut probes = Vec::new();
        for (alternative, wanted) in need.alternatives.iter().enumerate() {
            let Some(area) = survey.whole_area(alternative).filter(|_| need.can_afford(wanted))
            else {
                continue;
            };
            for region in need.regions(&wanted.hardware, catalog) {
                let denied = need.scope.excluded(&region, catalog);
                let key = Key { alternative, place: Place::Region(region) };
                probes.push(Probe { key, area: area.clone(), denied });
            }
        }
        survey.market = Market::new(probes.iter().map(Probe::region).collect());
        (survey, probes)
    }

    pub fn question(&self, Probe { key, area, denied }: &Probe) -> Question {
        // Advice may prefer a longer window to an earlier one, so the first is asked for exactly.
        let longest = if self.depth == Depth::FirstWindow {
            area.shortest
        } else {
            LONGEST.max(area.shortest)
        };
        Question {
            hardware: self.need.alternatives[key.alternative].hardware.with_count(area.size()),
            local_ssds: Vec::new(),
            start: Range { from: Some(area.starts.start), to: Some(area.starts.end) },
            end: Range::default(),
            length: Range { from: Some(area.shortest), to: Some(longest) },
            policy: denied.iter().map(|zone| (zone.clone(), ZonePolicy::Deny)).collect(),
        }
    }

    /// Gives the questions that this answer leads to.
    pub fn record(&mut self, probe: Probe, answer: Result<Answer, E>) -> Vec<Probe> {
        match answer.and_then(|answer| Ok(self.record_answer(&probe, answer)?)) {
            Ok(next) => next,
            Err(error) => {
                self.market.fail(probe.key, error);
                Vec::new()
            }
        }
    }

    /// The API refused the question itself. Whether that was for its size shows at the end.
    pub fn record_refusal(&mut self, probe: Probe, error: E) -> Vec<Probe> {
        let next = probe.narrowed(probe.area.after_refusal());
        self.refused.push((probe, error));
        next
    }

    /// A refusal is of the size if the region answered for other sizes, and never for that one.
    pub fn finish(mut self) -> Market<E> {
        for (probe, error) in self.refused {
            let (alternative, region, size) = probe.size_in_region();
            let in_region = (alternative, region.clone(), 0)..=(alternative, region, u32::MAX);
            if self.answered.range(in_region).next().is_some()
                && !self.answered.contains(&probe.size_in_region())
            {
                self.market.refused_sizes.insert((alternative, size));
            } else {
                self.market.fail(probe.key, error);
            }
        }
        // A very long stretch comes in pieces, and following it turns up short ones too.
        self.market.consolidate(self.need.length);
        self.market
    }

    fn record_answer(&mut self, probe: &Probe, answer: Answer) -> Result<Vec<Probe>, BadAnswer> {
        self.answered.insert(probe.size_in_region());
        if let Some((zone, window)) = &answer.best
            && !probe.admits(zone, *window)
        {
            return Err(BadAnswer::OutsideQuestion(zone.clone(), *window));
        }
        match &probe.key.place {
            Place::Region(_) => Ok(self.record_region(probe, answer)),
            Place::Zone(zone) => self.record_zone(probe, zone, answer),
        }
    }

    fn record_region(&mut self, probe: &Probe, Answer { best, others }: Answer) -> Vec<Probe> {
        let (scope, region) = (&self.need.scope, probe.region());
        let mut undated = BTreeSet::new();
        // Only a winner can have hidden a zone that the answer does not mention.
        if best.is_some() {
            let listed =
                self.catalog.zones(&self.need.alternatives[probe.key.alternative].hardware);
            let listed = listed.into_iter().filter(|_| self.depth == Depth::EveryStretch);
            let expected = scope.zones.iter().cloned().chain(listed);
            undated.extend(
                expected.filter(|zone| zone.region() == region && !others.contains_key(zone)),
            );
        } else if others.is_empty() {
            self.market.decline(probe.key.clone(), ZoneStatus::no_capacity());
        }
        let mut known = probe.denied.clone();
        known.extend(
            others.keys().chain(&undated).chain(best.iter().map(|(zone, _)| zone)).cloned(),
        );
        self.named.extend(known.iter().map(|zone| probe.in_zone(zone)));

        for (zone, status) in others.into_iter().filter(|(zone, _)| scope.includes(zone)) {
            if status.is_runner_up() {
                undated.insert(zone);
            } else if let Err(bad) = self.decline(probe, &zone, status) {
                self.market.fail(probe.in_zone(&zone), bad.into());
            }
        }
        let mut next = Vec::new();
        if let Some((zone, window)) = best.filter(|(zone, _)| scope.includes(zone)) {
            undated.remove(&zone);
            next = self.accept(&probe.pinned(&zone, &known), window);
        }
        next.extend(
            undated
                .iter()
                .filter(|zone| scope.includes(zone))
                .map(|zone| probe.pinned(zone, &known)),
        );
        next
    }

    fn record_zone(
        &mut self,
        probe: &Probe,
        zone: &Zone,
        mut answer: Answer,
    ) -> Result<Vec<Probe>, BadAnswer> {
        match (answer.best, answer.others.remove(zone)) {
            (Some((winner, window)), _) if winner == *zone => Ok(self.accept(probe, window)),
            (_, Some(status)) if !status.is_runner_up() => self.decline(probe, zone, status),
            (None, None) => self.decline(probe, zone, ZoneStatus::no_capacity()),
            // A zone that no answer had named has won. Deny that too, and ask about it by itself.
            (Some((winner, _)), _)
                if probe.denied.len() < MOST_ZONES && !probe.denied.contains(&winner) =>
            {
                let mut known = probe.denied.clone();
                known.extend([zone.clone(), winner.clone()]);
                let is_new =
                    self.need.scope.includes(&winner) && self.named.insert(probe.in_zone(&winner));
                let area = self.whole_area(probe.key.alternative).filter(|_| is_new);
                let mut next = probe.pinned(&winner, &known).narrowed(area);
                next.push(probe.pinned(zone, &known));
                Ok(next)
            }
            _ => Err(BadAnswer::Undated(zone.clone())),
        }
    }

    fn accept(&mut self, probe: &Probe, window: Window) -> Vec<Probe> {
        let count = probe.area.size();
        if self.depth == Depth::FirstWindow {
            // A longer window holds the one that was asked for.
            let window = Window::lasting(window.start, self.need.length);
            self.market.add(probe.key.clone(), Stretch { count, window });
            return Vec::new();
        }
        let end = self.need.bounds.end_before.map_or(window.end, |limit| limit.min(window.end));
        self.market.add(probe.key.clone(), Stretch { count, window: Window { end, ..window } });
        probe.narrowed(probe.area.after_yes(window))
    }

    fn decline(
        &mut self,
        probe: &Probe,
        zone: &Zone,
        status: ZoneStatus,
    ) -> Result<Vec<Probe>, BadAnswer> {
        if status.reason().is_none() {
            return Err(BadAnswer::UnknownStatus(zone.clone(), status.status));
        }
        self.market.decline(probe.in_zone(zone), status);
        Ok(probe.narrowed(probe.area.after_no()))
    }

    fn whole_area(&self, alternative: usize) -> Option<Area> {
        let wanted = &self.need.alternatives[alternative];
        let starts = self.need.starts(&wanted.hardware, self.catalog, self.now)?;
        Some(Area { starts, sizes: wanted.sizes.clone(), shortest: self.need.length, within: None })
    }
}

impl Probe {
    pub fn region(&self) -> Region {
        self.key.place.region()
    }

    /// Nothing is shown or bought on the server's word alone.
    fn admits(&self, zone: &Zone, window: Window) -> bool {
        let Area { starts, shortest, .. } = self.area;
        zone.region() == self.region()
            && (starts.start..=starts.end).contains(&window.start)
            && window.length() >= shortest
    }

    fn pinned(&self, zone: &Zone, known: &BTreeSet<Zone>) -> Self {
        let denied = known.iter().filter(|other| *other != zone).cloned().collect();
        Self { key: self.in_zone(zone), area: self.area.clone(), denied }
    }

    fn narrowed(&self, areas: impl IntoIterator<Item = Area>) -> Vec<Self> {
        let open = areas.into_iter().filter(|area| !area.is_empty());
        open.map(|area| Self { area, ..self.clone() }).collect()
    }

    fn in_zone(&self, zone: &Zone) -> Key {
        Key { alternative: self.key.alternative, place: Place::Zone(zone.clone()) }
    }

    fn size_in_region(&self) -> (usize, Region, u32) {
        (self.key.alternative, self.region(), self.area.size())
    }
}

#[cfg(test)]
mod tests;
