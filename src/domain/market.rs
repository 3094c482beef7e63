//! What a survey has learnt: one cell for each alternative and place.
//!
//! "No" and "no answer" are different kinds of cell, and a failure spoils only its own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use chrono::SubsecRound;

use super::advice::ZoneStatus;
use super::hardware::Hardware;
use super::lifecycle::cancel_deadline;
use super::money::Quote;
use super::names::{Region, Zone};
use super::need::Need;
use super::time::{Time, Window};

/// `E` is why a call failed.
pub struct Market<E> {
    cells: BTreeMap<Key, Cell<E>>,
    asked: BTreeSet<Region>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// A place in [`Need::alternatives`].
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
    Offered(Window),
    Unavailable(ZoneStatus),
    Failed(E),
}

/// A window that can be bought.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub zone: Zone,
    pub hardware: Hardware,
    pub window: Window,
    pub cost: Option<Quote>,
}

impl<E> Market<E> {
    pub fn new(asked: BTreeSet<Region>) -> Self {
        Self { cells: BTreeMap::new(), asked }
    }

    pub fn set(&mut self, key: Key, cell: Cell<E>) {
        self.cells.insert(key, cell);
    }

    pub fn asked(&self) -> &BTreeSet<Region> {
        &self.asked
    }

    /// Earliest first, and then in the order of the alternatives.
    pub fn offers(&self, need: &Need) -> Vec<Offer> {
        let mut offers = Vec::new();
        for (key, cell) in &self.cells {
            if let (Place::Zone(zone), Cell::Offered(window)) = (&key.place, cell) {
                let alternative = &need.alternatives[key.alternative];
                let (hardware, cost) =
                    (alternative.hardware.clone(), alternative.cost(window.length()));
                offers.push(Offer { zone: zone.clone(), hardware, window: *window, cost });
            }
        }
        offers.sort_by_key(|offer| offer.window.start);
        offers
    }

    pub fn unavailable(&self) -> impl Iterator<Item = (&Key, &ZoneStatus)> {
        self.cells.iter().filter_map(|(key, cell)| match cell {
            Cell::Unavailable(status) => Some((key, status)),
            _ => None,
        })
    }

    /// Whether somewhere was asked, and every place answered.
    pub fn is_complete(&self) -> bool {
        !self.asked.is_empty() && self.failures().is_empty()
    }

    /// Whether every cell failed, and in this way.
    pub fn has_only(&self, is_such: impl Fn(&E) -> bool) -> bool {
        self.cells.values().all(|cell| matches!(cell, Cell::Failed(error) if is_such(error)))
    }

    /// One failure for each region that had any.
    pub fn failures(&self) -> BTreeMap<Region, &E> {
        let failures = self.cells.iter().filter_map(|(key, cell)| match cell {
            Cell::Failed(error) => Some((key.place.region(), error)),
            _ => None,
        });
        failures.collect()
    }
}

impl Offer {
    /// The last moment to cancel, for a purchase at `now`.
    pub fn cancel_by(&self, now: Time) -> Option<Time> {
        let now = now.trunc_subsecs(0);
        cancel_deadline(self.window.start, Some(now), now).map(|deadline| deadline.at)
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
