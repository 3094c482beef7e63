//! Decides what to ask advice next, and enters each answer in a market.
//!
//! Advice gives dates for one zone a call, the *winner*. A *runner-up* is a zone that the answer
//! says has a window too, but without dates. So a region's first answer names its zones that have a
//! window, and each further question is *pinned* to one of those: it denies all the others.
//!
//! - A *probe* is a question that is still to be asked.
//! - An *area* is the starts and the *sizes* (counts of VMs or chips) that are still unknown in one
//!   place. A probe asks about one size of its area, and the answer leaves smaller areas.
//! - A *prospect* is the most that a probe could show to be free, were it asked.
//! - A "no" is an answer that nothing is free. A *refusal* is the API rejecting the question.
//! - A survey begins in the regions that the catalog lists. To *widen* it is to ask the others too.
//! - The *depth* is how much the survey is to learn. A *map* is the deepest survey.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Survey`], which turns each answer into entries in the market and new probes |
//! | `probe.rs` | [`Probe`] |
//! | `area.rs` | The three kinds of area, behind one type |
//! | `first_window.rs` | The area of a search for a zone's best window |
//! | `stretches.rs` | The area of a search for all of a zone's stretches |
//! | `prospect.rs` | [`Prospect`], with which a caller leaves some probes unasked |
//! | `tests.rs` | Surveys of a supply that is known |

mod area;
mod first_window;
mod probe;
mod prospect;
mod stretches;

use std::collections::{BTreeMap, BTreeSet};

use self::area::Area;
use self::first_window::{FirstWindow, Rank, SizingKey};
pub use self::probe::Probe;
pub use self::prospect::Prospect;
use self::stretches::Stretches;
use super::market::{Key, Market, Place, Stretch, Unlisted};
use super::need::{Need, Sizing};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits::LONGEST;
use crate::domain::compute::advice::{Answer, Question, ZoneStatus};
use crate::domain::values::choice::ZonePolicy;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::{Range, Time, Window};

/// A ceiling on the zones that a probe denies, so that asking again must end. No region has as
/// many.
const MOST_ZONES: usize = 16;
/// The most sizes that an alternative may have for the survey to go on to the others after one is
/// refused. With more sizes, trying each in turn would take too long.
const MOST_SIZES_TO_RETRY: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// In each zone, the window that meets the need, wastes least, and finishes first.
    FirstWindow,
    /// Every stretch of at least the need's length, for each of an alternative's sizes.
    EveryStretch,
    /// Every stretch, as above, and also the largest count that is ever free.
    Map,
}

pub struct Survey<'a, E> {
    need: &'a Need,
    depth: Depth,
    catalog: &'a Catalog,
    now: Time,
    market: Market<E>,
    /// The zones that a question has denied or an answer has accounted for. A zone that wins and is
    /// not among them gets a probe of its own.
    named: BTreeSet<Key>,
    /// Each alternative (by its index), region and size for which advice has given an answer.
    answered: BTreeSet<(usize, Region, u32)>,
    /// The probes that the API refused, which [`Self::finish`] judges.
    refused: Vec<(Probe, E)>,
    /// For each alternative, the largest count that has been found free. If that count lies between
    /// a map's sizes, its stretches wait here until [`Self::finish`] adds them to the market.
    largest: BTreeMap<usize, (u32, Vec<(Key, Stretch)>)>,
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
    /// Begins a survey, and gives its first probes: one for each feasible alternative and region
    /// that leaves something to ask.
    pub fn start(
        need: &'a Need,
        depth: Depth,
        catalog: &'a Catalog,
        now: Time,
    ) -> (Self, Vec<Probe>) {
        let (named, answered, refused, largest) = Default::default();
        let mut survey = Self {
            need,
            depth,
            catalog,
            now,
            market: Market::new(),
            named,
            answered,
            refused,
            largest,
        };
        let probes = survey.first_probes(|hardware| need.regions(hardware, catalog));
        (survey, probes)
    }

    /// Gives the first probes for the rest of the regions in scope, of those that are `visible`.
    pub fn widen(&mut self, visible: Result<Vec<Region>, Unlisted<E>>) -> Vec<Probe> {
        let Self { need, catalog, .. } = *self;
        let mut wide = need.clone();
        match visible {
            Ok(regions) => wide.scope.visible = Some(regions),
            Err(why) => self.market.unlisted = Some(why),
        }
        self.first_probes(|it| &wide.regions(it, catalog) - &need.regions(it, catalog))
    }

    fn first_probes(&mut self, regions: impl Fn(&Hardware) -> BTreeSet<Region>) -> Vec<Probe> {
        let need = self.need;
        let mut probes = Vec::new();
        for (alternative, wanted) in need.alternatives.iter().enumerate() {
            let Some(area) = self.whole_area(alternative) else { continue };
            if !need.is_feasible(wanted) {
                continue;
            }
            for region in regions(&wanted.hardware) {
                let denied = need.scope.excluded(&region, self.catalog);
                self.market.note_asked(region.clone());
                let key = Key { alternative, place: Place::Region(region) };
                let probe = Probe { key, area: area.clone(), denied };
                // Where no count could do the work in time, there is no need to ask.
                probes.extend(self.open(&probe, [area.clone()]));
            }
        }
        probes
    }

    /// The market so far. It has yet to judge the refusals, and to join its stretches.
    pub fn market(&self) -> &Market<E> {
        &self.market
    }

    pub fn question(&self, Probe { key, area, denied }: &Probe) -> Question {
        let starts = area.starts();
        let (shortest, longest) = area.lengths().into_inner();
        Question {
            hardware: self.need.alternatives[key.alternative].hardware.with_count(area.size()),
            local_ssds: Vec::new(),
            start: Range { from: Some(starts.start), to: Some(starts.end) },
            end: Range::default(),
            length: Range { from: Some(shortest), to: Some(longest) },
            policy: denied.iter().map(|zone| (zone.clone(), ZonePolicy::Deny)).collect(),
        }
    }

    /// Enters an answer in the market, and gives the probes that it leads to. An error or a
    /// [`BadAnswer`] marks the probe's cell as failed, and leads to none.
    pub fn record(&mut self, probe: Probe, answer: Result<Answer, E>) -> Vec<Probe> {
        match answer.and_then(|answer| Ok(self.record_answer(&probe, answer)?)) {
            Ok(next) => next,
            Err(error) => {
                self.market.fail(probe.key, error);
                Vec::new()
            }
        }
    }

    /// Notes that the API refused the question itself, and gives a probe for the other sizes.
    /// [`Self::finish`] decides whether the size was the cause. The refusal is a failure at once if
    /// the alternative has too many sizes to try, or the probe is for a map's largest count.
    pub fn record_refusal(&mut self, probe: Probe, error: E) -> Vec<Probe> {
        let sizes = &self.need.alternatives[probe.key.alternative].sizes;
        if sizes.len() > MOST_SIZES_TO_RETRY || matches!(probe.area, Area::Largest(_)) {
            return self.record(probe, Err(error));
        }
        let next = self.open(&probe, [probe.area.after_refusal()]);
        self.refused.push((probe, error));
        next
    }

    /// Whether the market would be complete, were it finished now.
    pub fn has_every_answer(&self) -> bool {
        self.market.is_complete()
            && self.refused.iter().all(|(probe, _)| self.was_refused_for_size(probe))
    }

    /// True if the probe was refused for its size: the region answered for other sizes, and never
    /// for this one.
    fn was_refused_for_size(&self, refused: &Probe) -> bool {
        let (alternative, region, _) = refused.size_in_region();
        let in_region = (alternative, region.clone(), 0)..=(alternative, region, u32::MAX);
        self.answered.range(in_region).next().is_some()
            && !self.answered.contains(&refused.size_in_region())
    }

    /// Gives the market, with its stretches joined. Each refusal becomes a refused size if the size
    /// was the cause, and otherwise a failure.
    pub fn finish(mut self) -> Market<E> {
        for (probe, error) in std::mem::take(&mut self.refused) {
            if self.was_refused_for_size(&probe) {
                self.market.refused_sizes.insert((probe.key.alternative, probe.area.size()));
            } else {
                self.market.fail(probe.key, error);
            }
        }
        for (key, stretch) in self.largest.into_values().flat_map(|(_, stretches)| stretches) {
            self.market.add(key, stretch);
        }
        // A very long stretch comes in pieces, and following it turns up short ones too.
        self.market.consolidate(self.need.length);
        self.market.forget_unoffered(self.need, self.catalog);
        self.market
    }

    fn record_answer(&mut self, probe: &Probe, answer: Answer) -> Result<Vec<Probe>, BadAnswer> {
        if let Some((zone, window)) = &answer.best
            && !probe.admits(zone, *window)
        {
            return Err(BadAnswer::OutsideQuestion(zone.clone(), *window));
        }
        self.answered.insert(probe.size_in_region());
        match &probe.key.place {
            Place::Region(_) => Ok(self.record_region(probe, answer)),
            Place::Zone(zone) => self.record_zone(probe, zone, answer),
        }
    }

    /// Enters a region's first answer. It gives the probes that follow from the winner's window,
    /// and one for each other zone that may have a window.
    fn record_region(&mut self, probe: &Probe, Answer { best, others }: Answer) -> Vec<Probe> {
        let scope = &self.need.scope;
        let region = probe.region();
        let mut undated = BTreeSet::new();
        // A zone that the answer does not mention may have a window too, but only if some zone won.
        if best.is_some() {
            let mut expected = scope.zones.clone();
            if self.depth != Depth::FirstWindow {
                let wanted = &self.need.alternatives[probe.key.alternative];
                expected.extend(self.catalog.zones(&wanted.hardware));
            }
            undated.extend(
                expected
                    .into_iter()
                    .filter(|zone| zone.region() == region && !others.contains_key(zone)),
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
            // A zone that the probe did not deny has won. Ask again with that zone denied too, and
            // ask about the winner by itself if it is new and in scope.
            (Some((winner, _)), _)
                if probe.denied.len() < MOST_ZONES && !probe.denied.contains(&winner) =>
            {
                let mut known = probe.denied.clone();
                known.extend([zone.clone(), winner.clone()]);
                let is_new =
                    self.need.scope.includes(&winner) && self.named.insert(probe.in_zone(&winner));
                let area = if is_new { self.whole_area(probe.key.alternative) } else { None };
                let mut next = self.open(&probe.pinned(&winner, &known), area);
                next.push(probe.pinned(zone, &known));
                Ok(next)
            }
            _ => Err(BadAnswer::Undated(zone.clone())),
        }
    }

    /// Records that `window` is free at the probe's size, and gives the probes for what is still
    /// unknown.
    fn accept(&mut self, probe: &Probe, window: Window) -> Vec<Probe> {
        let key = &probe.key;
        let count = probe.area.size();
        let end = self.need.bounds.end_before.map_or(window.end, |limit| limit.min(window.end));
        let stretch = Stretch { count, window: Window { end, ..window } };
        let mut areas = Vec::new();
        match &probe.area {
            Area::FirstWindow(area) => {
                if let Some(found) = area.window_in(window) {
                    self.market.keep_best(key.clone(), found, |it| rank(self.need, key, it));
                }
                areas.extend(area.after_yes(window).into_iter().map(Area::FirstWindow));
            }
            Area::Stretches(area) => {
                if self.depth == Depth::Map && self.market.stretches(key).is_empty() {
                    areas.extend(self.between_sizes(key.alternative).map(Area::Largest));
                }
                self.market.add(key.clone(), stretch);
                self.raise_largest(key.alternative, count);
                areas.extend(area.after_yes(window).into_iter().map(Area::Stretches));
            }
            Area::Largest(area) => {
                let (most, stretches) = self.raise_largest(key.alternative, count);
                stretches.extend((count == *most).then(|| (key.clone(), stretch)));
                areas.push(Area::Largest(area.keeping(|size| size > count)));
            }
        }
        self.open(probe, areas)
    }

    /// Raises the alternative's largest count to `count`, if that is larger, and then forgets the
    /// stretches of the old one. It gives the alternative's entry in `largest`.
    fn raise_largest(&mut self, alternative: usize, count: u32) -> &mut (u32, Vec<(Key, Stretch)>) {
        let largest = self.largest.entry(alternative).or_default();
        if count > largest.0 {
            *largest = (count, Vec::new());
        }
        largest
    }

    /// A probe in the same place as `probe` for each area in which there is still something to
    /// learn.
    fn open(&self, probe: &Probe, areas: impl IntoIterator<Item = Area>) -> Vec<Probe> {
        let most = self.largest.get(&probe.key.alternative).map_or(0, |(most, _)| *most);
        let first =
            self.market.stretches(&probe.key).first().map(|it| rank(self.need, &probe.key, it));
        let trimmed = |area| match area {
            Area::FirstWindow(area) => area.trimmed(first).map(Area::FirstWindow),
            Area::Stretches(area) => (!area.is_empty()).then_some(Area::Stretches(area)),
            Area::Largest(area) => {
                let area = area.keeping(|size| size >= most);
                (!area.is_empty()).then_some(Area::Largest(area))
            }
        };
        areas.into_iter().filter_map(trimmed).map(|area| Probe { area, ..probe.clone() }).collect()
    }

    /// Records a zone's "no", and gives the probes for the smaller sizes. This fails if the status
    /// does not clearly say no.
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
        Ok(self.open(probe, [probe.area.after_no()]))
    }

    /// The area before anything is known, or `None` if the alternative has no start to ask about.
    fn whole_area(&self, alternative: usize) -> Option<Area> {
        if self.depth != Depth::FirstWindow {
            return self.all_stretches(alternative).map(Area::Stretches);
        }
        let wanted = &self.need.alternatives[alternative];
        let starts = self.need.starts(&wanted.hardware, self.catalog, self.now)?;
        let size = |sizing: Sizing| SizingKey {
            affordable: self.need.affordable(starts, &sizing).into(),
            count: sizing.count(),
            length: sizing.length,
            waste: sizing.waste,
        };
        Some(Area::FirstWindow(FirstWindow {
            starts,
            sizes: self.need.sizings(wanted).into_iter().map(size).collect(),
            end_by: self.need.bounds.end_before.unwrap_or(Time::MAX_UTC),
            is_inside: false,
        }))
    }

    fn all_stretches(&self, alternative: usize) -> Option<Stretches> {
        let wanted = &self.need.alternatives[alternative];
        let starts = self.need.starts(&wanted.hardware, self.catalog, self.now)?;
        let sizes = wanted.sizes.clone();
        let shortest = self.need.length;
        let extent = Window { end: starts.end + LONGEST, ..starts };
        Some(Stretches { starts, sizes, shortest, within: None, extent, aim: None })
    }

    /// The area of the counts that lie between the alternative's sizes.
    fn between_sizes(&self, alternative: usize) -> Option<Stretches> {
        let whole = self.all_stretches(alternative)?;
        let range = *whole.sizes.first()?..*whole.sizes.last()?;
        let hardware = &self.need.alternatives[alternative].hardware;
        let counts = self.catalog.class(hardware).counts.all();
        let skipped = counts.filter(|count| range.contains(count) && !whole.sizes.contains(count));
        Some(Stretches { sizes: skipped.collect(), ..whole })
    }
}

fn rank(need: &Need, key: &Key, &Stretch { count, window }: &Stretch) -> Rank {
    let sized = need.alternatives[key.alternative].with_count(count);
    (need.waste(&sized, window.length()), window.end, count)
}

#[cfg(test)]
mod tests;
