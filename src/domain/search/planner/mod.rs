//! Splits a run across the stretches that are free, so that it finishes first.

mod contest;
mod search;

use chrono::TimeDelta;

pub use self::contest::Contest;
use self::search::{Finish, Search};
use super::need::work::Waste;
use super::need::{Alternative, Need};
use super::offer::Offer;
use crate::domain::values::time::Time;

pub struct Planner<'a> {
    pub stretches: &'a [Offer],
    /// No part may start after this.
    pub last_start: Time,
    pub is_out_of_time: &'a dyn Fn() -> bool,
}

#[derive(Debug)]
pub struct OutOfTime;

/// One count of one model, with the time that it needs.
struct Way {
    alternative: Alternative,
    length: TimeDelta,
    waste: Waste,
}

impl Planner<'_> {
    /// The parts of the best run, all of one model and count.
    ///
    /// A model's run wastes least and then finishes first. The need's preference ranks those, then
    /// the finish, the fewest VMs where the count is open, the fewest parts, and the fewest changes
    /// of zone.
    pub fn best(&self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        let mut runs = Vec::new();
        for model in &need.alternatives {
            let ways = Way::all(need, model);
            if let Some((way, finish)) = self.best_way(need, &ways)? {
                let (changes, parts) =
                    Search::new(self, need, way, []).with_fewest_changes(finish)?;
                let count = need.work.map(|_| way.count());
                let preference = need.preference(&Vec::from_iter(&parts));
                runs.push(((preference, finish.at, count, finish.parts, changes), parts));
            }
        }
        Ok(runs.into_iter().min_by(|a, b| a.0.cmp(&b.0)).map(|(_, parts)| parts))
    }

    pub fn can_meet(&self, need: &Need) -> Result<bool, OutOfTime> {
        for way in need.alternatives.iter().flat_map(|model| Way::all(need, model)) {
            if Search::new(self, need, &way, []).first_finish(None)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `ways` are in the order of [`Way::all`]. On a tie the later one wins, which has fewer VMs.
    fn best_way<'w>(
        &self,
        need: &Need,
        ways: &'w [Way],
    ) -> Result<Option<(&'w Way, Finish)>, OutOfTime> {
        let mut best: Option<(&Way, Finish)> = None;
        for way in ways {
            if best.is_some_and(|(best, _)| best.waste < way.waste) {
                break;
            }
            let rival = best.map(|(_, finish)| finish);
            if let Some(finish) = Search::new(self, need, way, []).first_finish(rival)? {
                best = Some((way, finish));
            }
        }
        Ok(best)
    }
}

impl Way {
    /// By their waste, and then the shortest first. That is likely to finish first, which spares the
    /// others most of their search.
    fn all(need: &Need, model: &Alternative) -> Vec<Self> {
        let way = |(alternative, length)| Self {
            waste: need.waste(&alternative, length),
            alternative,
            length,
        };
        let mut ways = Vec::from_iter(need.ways(model).into_iter().map(way));
        ways.sort_by_key(|way| (way.waste, way.length));
        ways
    }

    fn fits_in(&self, stretch: &Offer) -> bool {
        stretch.hardware.model() == self.alternative.hardware.model()
            && stretch.hardware.count() >= self.count()
    }

    fn count(&self) -> u32 {
        self.alternative.hardware.count()
    }
}

#[cfg(test)]
mod tests;
