//! What a survey has learnt: one cell for each alternative and place.
//!
//! "No" and "no answer" are different kinds of cell, and a failure spoils only its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::TimeDelta;

use super::need::Need;
use super::offer::Offer;
use crate::domain::compute::advice::ZoneStatus;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::Window;

/// The cells of one survey. `E` is the error that says why a call failed.
pub struct Market<E> {
    cells: BTreeMap<Key, Cell<E>>,
    asked: BTreeSet<Region>,
    /// The counts that advice refused to be asked about, as (alternative's index, count).
    pub refused_sizes: BTreeSet<(usize, u32)>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// An index into [`Need::alternatives`].
    pub alternative: usize,
    pub place: Place,
}

/// A region stands for its zones until an answer has named them.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Region(Region),
    Zone(Zone),
}

pub enum Cell<E> {
    Offered(Vec<Stretch>),
    Unavailable(ZoneStatus),
    /// A question failed. The stretches are those that other answers confirmed.
    Failed(E, Vec<Stretch>),
}

/// A time throughout which `count` VMs or chips are free.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    pub count: u32,
    pub window: Window,
}

impl<E> Market<E> {
    pub fn new(asked: BTreeSet<Region>) -> Self {
        Self { cells: BTreeMap::new(), asked, refused_sizes: BTreeSet::new() }
    }

    /// Adds a stretch to a cell. The stretch replaces a "no", but a cell that failed stays failed.
    pub fn add(&mut self, key: Key, new: Stretch) {
        match self.cells.entry(key).or_insert(Cell::Offered(Vec::new())) {
            Cell::Offered(known) | Cell::Failed(_, known) => known.push(new),
            declined => *declined = Cell::Offered(vec![new]),
        }
    }

    /// Adds a stretch to a cell, and then drops all but the one with the lowest `rank`.
    pub fn keep_best<R: Ord>(&mut self, key: Key, new: Stretch, rank: impl Fn(&Stretch) -> R) {
        self.add(key.clone(), new);
        if let Some(Cell::Offered(known) | Cell::Failed(_, known)) = self.cells.get_mut(&key) {
            known.sort_by_key(rank);
            known.truncate(1);
        }
    }

    pub fn stretches(&self, key: &Key) -> &[Stretch] {
        self.cells.get(key).map(Cell::stretches).unwrap_or_default()
    }

    /// Records a "no", unless the cell exists already: one "no" says nothing against what other
    /// answers have found.
    pub fn decline(&mut self, key: Key, status: ZoneStatus) {
        self.cells.entry(key).or_insert(Cell::Unavailable(status));
    }

    /// Marks a cell as failed, and keeps its stretches.
    pub fn fail(&mut self, key: Key, error: E) {
        let known = self.stretches(&key).to_vec();
        self.cells.insert(key, Cell::Failed(error, known));
    }

    /// Joins the stretches that touch, and then drops those that are shorter than `length`.
    pub fn consolidate(&mut self, length: TimeDelta) {
        for cell in self.cells.values_mut() {
            if let Cell::Offered(stretches) | Cell::Failed(_, stretches) = cell {
                stretches.sort_by_key(|stretch| stretch.window.start);
                let counts: BTreeSet<_> = stretches.iter().map(|stretch| stretch.count).collect();
                let joined = counts.into_iter().flat_map(|count| joined(stretches, count));
                *stretches = joined.filter(|stretch| stretch.window.length() >= length).collect();
            }
        }
    }

    pub fn cells(&self) -> impl Iterator<Item = (&Key, &Cell<E>)> {
        self.cells.iter()
    }

    /// The zones that the answers have named, but for those that lack the hardware.
    pub fn zones(&self) -> impl Iterator<Item = &Zone> {
        self.cells.iter().filter_map(|(key, cell)| match (&key.place, cell) {
            (_, Cell::Unavailable(status)) if status.is_not_offered() => None,
            (Place::Zone(zone), _) => Some(zone),
            (Place::Region(_), _) => None,
        })
    }

    pub fn asked(&self) -> &BTreeSet<Region> {
        &self.asked
    }

    /// An offer for each stretch that no stretch of a larger count covers. The best come first: by
    /// the need's preference, then by start (for work, by end), then in the order of the
    /// alternatives.
    pub fn offers(&self, need: &Need) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (key, cell) in &self.cells {
            let Place::Zone(zone) = &key.place else { continue };
            for Stretch { count, window } in cell.stretches() {
                let covers = |other: &Stretch| other.count > *count && other.window.covers(*window);
                if !cell.stretches().iter().any(covers) {
                    let alternative = need.alternatives[key.alternative].with_count(*count);
                    offers.push(alternative.offer(zone.clone(), *window));
                }
            }
        }
        offers.sort_by_key(|Offer { window, .. }| need.work.map_or(window.start, |_| window.end));
        offers.sort_by_cached_key(|offer| need.preference(&[offer]));
        offers
    }

    pub fn unavailable(&self) -> impl Iterator<Item = (&Key, &ZoneStatus)> {
        self.cells.iter().filter_map(|(key, cell)| match cell {
            Cell::Unavailable(status) => Some((key, status)),
            _ => None,
        })
    }

    /// True if at least one region was asked, and no cell failed.
    pub fn is_complete(&self) -> bool {
        !self.asked.is_empty() && self.failures().is_empty()
    }

    /// True if every cell failed with an error that `is_such` accepts, or if there is no cell.
    pub fn all_failed_with(&self, is_such: impl Fn(&E) -> bool) -> bool {
        self.cells.values().all(|cell| matches!(cell, Cell::Failed(error, _) if is_such(error)))
    }

    /// One failure for each region that had any.
    pub fn failures(&self) -> BTreeMap<Region, &E> {
        let failures = self.cells.iter().filter_map(|(key, cell)| match cell {
            Cell::Failed(error, _) => Some((key.place.region(), error)),
            _ => None,
        });
        failures.collect()
    }
}

/// The unbroken times in which at least `count` are free. `stretches` must be in the order of their
/// starts.
fn joined(stretches: &[Stretch], count: u32) -> Vec<Stretch> {
    let mut joined: Vec<Stretch> = Vec::new();
    for &Stretch { window, .. } in stretches.iter().filter(|stretch| stretch.count >= count) {
        match joined.last_mut() {
            Some(last) if window.start <= last.window.end => {
                last.window.end = last.window.end.max(window.end)
            }
            _ => joined.push(Stretch { count, window }),
        }
    }
    joined
}

impl<E> Cell<E> {
    pub fn stretches(&self) -> &[Stretch] {
        match self {
            Self::Offered(stretches) | Self::Failed(_, stretches) => stretches,
            Self::Unavailable(_) => &[],
        }
    }
}

impl Place {
    pub fn region(&self) -> Region {
        match self {
            Self::Region(region) => region.clone(),
            Self::Zone(zone) => zone.region(),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Region(region) => region.fmt(f),
            Self::Zone(zone) => zone.fmt(f),
        }
    }
}
