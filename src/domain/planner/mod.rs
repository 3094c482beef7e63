//! Splits a run across the stretches that are free, so that it finishes first.

mod looser;
mod search;

use chrono::TimeDelta;

pub use self::looser::Loosening;
use self::search::{Finish, Search};
use super::limits::SHORTEST;
use super::money::Usd;
use super::need::Need;
use super::offer::Offer;
use super::time::Time;

pub const MOST_PARTS: u32 = 8;

/// How a run may be split into windows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Splitting {
    pub max_parts: u32,
    pub min_part: TimeDelta,
    pub max_gap: Option<TimeDelta>,
    pub one_zone: bool,
}

impl Default for Splitting {
    fn default() -> Self {
        Self { max_parts: 1, min_part: SHORTEST, max_gap: None, one_zone: false }
    }
}

pub struct Planner<'a> {
    pub stretches: &'a [Offer],
    /// No part may start after this.
    pub last_start: Time,
    pub is_out_of_time: &'a dyn Fn() -> bool,
}

#[derive(Debug)]
pub struct OutOfTime;

impl Planner<'_> {
    /// The parts of the best run, all of one model and count. It finishes first, then has the
    /// fewest VMs where the count is open, the fewest parts, and then the fewest changes of zone.
    pub fn best(&self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        let mut ways = Vec::from_iter(need.alternatives.iter().flat_map(|one| need.ways(one)));
        // The shortest is likely to finish first, which spares the others most of their search.
        ways.sort_by_key(|(way, length)| (need.preference(&way.hardware), *length));
        let (mut best, mut finishes) = (None::<(Option<Usd>, Finish)>, Vec::new());
        for (way, length) in &ways {
            let price = need.preference(&way.hardware);
            if best.is_some_and(|(least, _)| least < price) {
                break;
            }
            let search = Search::new(self, need, way, *length);
            if let Some(finish) = search.first_finish(best.map(|(_, finish)| finish))? {
                best = best.into_iter().chain([(price, finish)]).min();
                finishes.push((finish, way.hardware.count(), search));
            }
        }
        let rank = |(finish, count, _): &(Finish, u32, _)| {
            (finish.at, need.work.map(|_| *count), finish.parts)
        };
        let first = finishes.iter().map(rank).min();
        finishes.retain(|it| Some(rank(it)) == first);
        let mut runs = Vec::new();
        for (finish, _, search) in finishes {
            runs.push(search.with_fewest_changes(finish)?);
        }
        Ok(runs.into_iter().min_by_key(|(changes, _)| *changes).map(|(_, parts)| parts))
    }

    fn can_meet(&self, need: &Need) -> Result<bool, OutOfTime> {
        for (way, length) in need.alternatives.iter().flat_map(|one| need.ways(one)) {
            if Search::new(self, need, &way, length).first_finish(None)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[cfg(test)]
mod tests;
