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

    /// This probe, set to ask about one of the wanted counts. It is `None` if the area has no such
    /// count, or is not a search for stretches.
    pub fn aimed(&self, is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        let Area::Stretches(area) = &self.area else { return None };
        Some(Self { area: Area::Stretches(area.aimed(is_wanted)?), ..self.clone() })
    }

    /// True if the zone and window of an answer fit this question. They are checked so that nothing
    /// is shown or bought on the server's word alone.
    pub(super) fn admits(&self, zone: &Zone, window: Window) -> bool {
        let starts = self.area.starts();
        zone.region() == self.region()
            && (starts.start..=starts.end).contains(&window.start)
            && window.length() >= *self.area.lengths().start()
    }

    /// A probe of the same area in `zone` alone, which denies every other zone in `known`.
    pub(super) fn pinned(&self, zone: &Zone, known: &BTreeSet<Zone>) -> Self {
        let denied = known.iter().filter(|other| *other != zone).cloned().collect();
        Self { key: self.in_zone(zone), area: self.area.clone(), denied }
    }

    pub(super) fn in_zone(&self, zone: &Zone) -> Key {
        Key { alternative: self.key.alternative, place: Place::Zone(zone.clone()) }
    }

    /// The index of the alternative, the region, and the size that this probe asks about.
    pub(super) fn size_in_region(&self) -> (usize, Region, u32) {
        (self.key.alternative, self.region(), self.area.size())
    }
}
