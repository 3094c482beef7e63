//! What a survey has learnt: one cell for each alternative and place.
//!
//! "No" and "no answer" are different kinds of cell, and a failure spoils only its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::TimeDelta;

use super::need::Need;
use super::offer::Offer;
use crate::domain::catalog::Catalog;
use crate::domain::compute::advice::ZoneStatus;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::Window;

/// The cells of one survey. `E` is the error that says why a call failed.
pub struct Market<E> {
    cells: BTreeMap<Key, Cell<E>>,
    asked: BTreeSet<Region>,
    /// The counts that advice refused to be asked about, as (alternative's index, count).
    pub refused_sizes: BTreeSet<(usize, u32)>,
    /// Why the regions beyond the catalog's were not asked, if they were to be.
    pub unlisted: Option<Unlisted<E>>,
}

/// Why the project's regions are unknown.
pub enum Unlisted<E> {
    /// The account may not list them. No later try would do better, so the market is complete.
    Forbidden,
    Failed(E),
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
    pub fn new() -> Self {
        let (cells, asked, refused_sizes) = Default::default();
        Self { cells, asked, refused_sizes, unlisted: None }
    }

    pub fn note_asked(&mut self, region: Region) {
        self.asked.insert(region);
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

    /// Drops each "no" from beyond the catalog that gives no sign of the hardware. Most regions
    /// lack most hardware, which is not worth saying.
    pub fn forget_unoffered(&mut self, need: &Need, catalog: &Catalog) {
        self.cells.retain(|key, cell| {
            !matches!(cell, Cell::Unavailable(_))
                || zone_with_hardware(key, cell).is_some()
                || key.is_catalogued(need, catalog)
        });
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
        self.cells.iter().filter_map(|(key, cell)| zone_with_hardware(key, cell))
    }

    /// The regions in which a widened survey has seen hardware that the catalog does not list
    /// there.
    pub fn discoveries(&self, need: &Need, catalog: &Catalog) -> BTreeSet<Region> {
        let seen = self.cells.iter().filter(|(key, cell)| zone_with_hardware(key, cell).is_some());
        let new = seen.filter(|(key, _)| !key.is_catalogued(need, catalog));
        new.map(|(key, _)| key.place.region()).collect()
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

    /// True if at least one region was asked, and neither a cell nor the list of regions failed.
    pub fn is_complete(&self) -> bool {
        !self.asked.is_empty() && self.failures().is_empty() && self.error_of_list().is_none()
    }

    pub fn error_of_list(&self) -> Option<&E> {
        match &self.unlisted {
            Some(Unlisted::Failed(error)) => Some(error),
            Some(Unlisted::Forbidden) | None => None,
        }
    }

    /// True if there are cells, and every one failed with an error that `is_such` accepts.
    pub fn all_failed_with(&self, is_such: impl Fn(&E) -> bool) -> bool {
        let has_failed = |cell: &Cell<E>| matches!(cell, Cell::Failed(error, _) if is_such(error));
        !self.cells.is_empty() && self.cells.values().all(has_failed)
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

fn zone_with_hardware<'a, E>(key: &'a Key, cell: &Cell<E>) -> Option<&'a Zone> {
    match (&key.place, cell) {
        (_, Cell::Unavailable(status)) if status.is_not_offered() => None,
        (Place::Zone(zone), _) => Some(zone),
        (Place::Region(_), _) => None,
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

impl Key {
    /// True if a survey asks about this place before it is widened.
    fn is_catalogued(&self, need: &Need, catalog: &Catalog) -> bool {
        let hardware = &need.alternatives[self.alternative].hardware;
        need.regions(hardware, catalog).contains(&self.place.region())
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
