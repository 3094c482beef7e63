//! A question of a survey: where it is asked, and about what.

use std::collections::BTreeSet;

use super::area::Area;
use crate::domain::search::market::{Key, Place};
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::Window;

/// One question that is still to be asked.
#[derive(Clone)]
pub struct Probe {
    pub(super) key: Key,
    pub(super) area: Area,
    pub(super) denied: BTreeSet<Zone>,
}

impl Probe {
    pub fn region(&self) -> Region {
        self.key.place.region()
    }

    /// The same question about one of the counts that are wanted, if any is.
    pub fn aimed(&self, is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        let Area::Stretches(area) = &self.area else { return None };
        Some(Self { area: Area::Stretches(area.aimed(is_wanted)?), ..self.clone() })
    }

    /// Nothing is shown or bought on the server's word alone.
    pub(super) fn admits(&self, zone: &Zone, window: Window) -> bool {
        let starts = self.area.starts();
        zone.region() == self.region()
            && (starts.start..=starts.end).contains(&window.start)
            && window.length() >= *self.area.lengths().start()
    }

    pub(super) fn pinned(&self, zone: &Zone, known: &BTreeSet<Zone>) -> Self {
        let denied = known.iter().filter(|other| *other != zone).cloned().collect();
        Self { key: self.in_zone(zone), area: self.area.clone(), denied }
    }

    pub(super) fn in_zone(&self, zone: &Zone) -> Key {
        Key { alternative: self.key.alternative, place: Place::Zone(zone.clone()) }
    }

    pub(super) fn size_in_region(&self) -> (usize, Region, u32) {
        (self.key.alternative, self.region(), self.area.size())
    }
}
