//! Lets a survey of many counts ask only what matters to its caller.
//!
//! Finding every stretch at each of 80 counts takes several times the calls of a map. So the probes
//! wait, each with a prospect of what might still be free. The caller asks only those whose
//! prospect could beat what is known.

use chrono::TimeDelta;

use super::area::Area;
use super::{Depth, Probe, Survey};
use crate::domain::search::market::Place;
use crate::domain::search::offer::Offer;
use crate::domain::values::time::Window;

/// What a question that has not been asked could show to be free, at best.
pub struct Prospect {
    /// The longest stretch that could be found, at the largest of `counts`.
    pub stretch: Offer,
    pub counts: Vec<u32>,
}

impl<E> Survey<'_, E> {
    /// The prospect of a probe that can wait, or `None` for a probe that must be asked in any case.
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

    /// Joins the market's stretches that touch, and gives those found so far that are long enough
    /// for the need.
    pub fn stretches(&mut self) -> Vec<Offer> {
        // The market keeps its short pieces, since one may yet be joined to a piece still to come.
        self.market.consolidate(TimeDelta::zero());
        let mut stretches = self.market.offers(self.need);
        stretches.retain(|stretch| stretch.window.length() >= self.need.length);
        stretches
    }
}
