//! A survey of many counts that asks only what matters to its caller.
//!
//! Every stretch at each of 80 counts takes several times the calls of a map. So the questions wait,
//! each standing for what might still be free. The caller sees whether that could beat what is
//! known, and has only those asked.

use chrono::TimeDelta;

use super::area::Area;
use super::{Depth, Probe, Survey};
use crate::domain::search::market::Place;
use crate::domain::search::offer::Offer;
use crate::domain::values::time::Window;

/// What a question that has not been asked could show to be free, at best.
pub struct Prospect {
    /// It has the largest of the counts.
    pub stretch: Offer,
    pub counts: Vec<u32>,
}

impl<E> Survey<'_, E> {
    /// There is none for a question that is to be asked in any case.
    pub fn prospect(&self, Probe { key, area, .. }: &Probe) -> Option<Prospect> {
        let (Place::Zone(zone), Area::Stretches(area)) = (&key.place, area) else { return None };
        let wanted = &self.need.alternatives[key.alternative];
        if self.depth != Depth::EveryStretch || wanted.sizes.len() == 1 {
            return None;
        }
        let end = self.need.bounds.end_before.map_or(area.extent.end, |it| it.min(area.extent.end));
        let largest = wanted.with_count(*area.sizes.last()?);
        let stretch = largest.offer(zone.clone(), Window { end, ..area.extent });
        Some(Prospect { stretch, counts: area.sizes.clone() })
    }

    /// What is known to be free so far.
    pub fn stretches(&mut self) -> Vec<Offer> {
        // A short piece may yet be joined to one that is still to come.
        self.market.consolidate(TimeDelta::zero());
        let mut stretches = self.market.offers(self.need);
        stretches.retain(|stretch| stretch.window.length() >= self.need.length);
        stretches
    }
}
