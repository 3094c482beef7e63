//! Splits a run across the stretches that are free, so that it finishes first.
//!
//! Taking the earliest window each time is not enough: a part may have to start late, to keep the
//! gap after it short. So the search keeps each partial run with the whole range of times at which it
//! can end, and adds one part at a time. A partial run is dropped only where another, in the same
//! zone and as far along, can do all that it can.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use super::choice::Prefer;
use super::limits::{LONGEST, SHORTEST};
use super::money::Usd;
use super::names::Zone;
use super::need::Need;
use super::offer::Offer;
use super::time::{Time, Window};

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

/// The parts of the best run, all of one model. None may start after `last_start`.
pub fn best(stretches: &[Offer], need: &Need, last_start: Time) -> Option<Vec<Offer>> {
    let runs = need.affordable().filter_map(|alternative| {
        let stretches = stretches.iter().filter(|one| one.hardware == alternative.hardware);
        let search = Search { stretches: stretches.collect(), need, last_start, runs: Vec::new() };
        let (rank, parts) = search.run()?;
        let cost = alternative.cost(need.length).map_or(Usd::MAX, |cost| cost.amount);
        Some(((need.prefer == Some(Prefer::Cheapest)).then_some(cost), rank, parts))
    });
    runs.min_by_key(|(cost, rank, _)| (*cost, *rank)).map(|(.., parts)| parts)
}

/// The finish, the number of parts, and the changes of zone.
type Rank = (Time, u32, u32);

struct Search<'a> {
    stretches: Vec<&'a Offer>,
    need: &'a Need,
    last_start: Time,
    runs: Vec<Run<'a>>,
}

/// A run so far, by its last part.
#[derive(Clone, Copy)]
struct Run<'a> {
    /// A place in [`Search::runs`].
    before: Option<usize>,
    stretch: &'a Offer,
    length: TimeDelta,
    /// The earliest and the latest end.
    ends: Window,
    done: TimeDelta,
    parts: u32,
    changes: u32,
}

impl<'a> Search<'a> {
    fn run(mut self) -> Option<(Rank, Vec<Offer>)> {
        let mut kept = BTreeMap::<(&Zone, TimeDelta), Vec<usize>>::new();
        let (mut frontier, mut best) = (vec![None], None::<Run>);
        for parts in 1..=self.need.splitting.max_parts {
            let extended = frontier.into_iter().flat_map(|before| self.extensions(before));
            for run in Vec::from_iter(extended) {
                if run.done == self.need.length {
                    if best.is_none_or(|best| run.rank() < best.rank()) {
                        best = Some(run);
                    }
                    continue;
                }
                let rivals = kept.entry((&run.stretch.zone, run.done)).or_default();
                if !rivals.iter().any(|rival| self.outdoes(&self.runs[*rival], &run)) {
                    rivals.retain(|rival| !self.outdoes(&run, &self.runs[*rival]));
                    rivals.push(self.runs.len());
                    self.runs.push(run);
                }
            }
            // One more part is worth adding only for an earlier finish.
            let is_promising = |run: &Run| {
                let soonest_finish = run.ends.start + (self.need.length - run.done);
                run.parts == parts && best.is_none_or(|best| soonest_finish < best.ends.start)
            };
            frontier = kept
                .values()
                .rev()
                .flatten()
                .filter(|at| is_promising(&self.runs[**at]))
                .map(|at| Some(*at))
                .collect();
        }
        best.map(|best| (best.rank(), self.parts_of(best)))
    }

    /// Every way to add one part.
    fn extensions(&self, before: Option<usize>) -> Vec<Run<'a>> {
        let (splitting, previous) = (self.need.splitting, before.map(|at| &self.runs[at]));
        let (done, parts, changes) = match previous {
            Some(run) => (run.done, run.parts + 1, run.changes),
            None => (TimeDelta::zero(), 1, 0),
        };
        let starts = match previous {
            Some(run) => self.next_starts(run),
            None => Window {
                start: Time::MIN_UTC,
                end: self.need.bounds.start.to.unwrap_or(Time::MAX_UTC),
            },
        };
        let (left, mut runs) = (self.need.length - done, Vec::new());
        let most_for_later = LONGEST * (splitting.max_parts - parts) as i32;
        for &stretch in &self.stretches {
            let moves = previous.is_some_and(|run| run.stretch.zone != stretch.zone);
            if moves && splitting.one_zone {
                continue;
            }
            let first = starts.start.max(stretch.window.start);
            let lengths = self.lengths(left, stretch.window.end - first);
            for length in lengths.filter(|length| left - *length <= most_for_later) {
                let last = starts.end.min(self.last_start).min(stretch.window.end - length);
                let ends = Window { start: first + length, end: last + length };
                if first <= last && (length == left || ends.start <= self.last_start) {
                    runs.push(Run {
                        before,
                        stretch,
                        length,
                        ends,
                        done: done + length,
                        parts,
                        changes: changes + u32::from(moves),
                    });
                }
            }
        }
        runs
    }

    /// Longest first: whole days, with or without the remainder that is still to be placed.
    fn lengths(&self, left: TimeDelta, room: TimeDelta) -> impl Iterator<Item = TimeDelta> {
        let (least, most) = (self.need.splitting.min_part, left.min(room).min(LONGEST));
        let remainder = Some(left - TimeDelta::days(left.num_days())).filter(|it| !it.is_zero());
        let days = (1..=most.num_days()).rev().map(TimeDelta::days);
        let lengths =
            days.flat_map(move |days| remainder.map(|it| days + it).into_iter().chain([days]));
        lengths.filter(move |length| {
            (least..=most).contains(length) && (*length == left || left - *length >= least)
        })
    }

    fn next_starts(&self, run: &Run) -> Window {
        let by_gap = self.need.splitting.max_gap.map(|gap| run.ends.end + gap);
        Window {
            end: by_gap.map_or(self.last_start, |latest| latest.min(self.last_start)),
            ..run.ends
        }
    }

    fn outdoes(&self, run: &Run, other: &Run) -> bool {
        self.next_starts(run).covers(self.next_starts(other))
            && (run.parts, run.changes) <= (other.parts, other.changes)
    }

    /// Works back from the finish, and puts each part as early as the gap after it allows.
    fn parts_of(&self, last: Run) -> Vec<Offer> {
        let mut parts: Vec<Offer> = Vec::new();
        for run in std::iter::successors(Some(&last), |run| Some(&self.runs[run.before?])) {
            let by_gap = parts
                .last()
                .zip(self.need.splitting.max_gap)
                .map(|(next, gap)| next.window.start - gap);
            let end = by_gap.map_or(run.ends.start, |earliest| earliest.max(run.ends.start));
            parts.push(Offer {
                window: Window { start: end - run.length, end },
                ..run.stretch.clone()
            });
        }
        parts.reverse();
        parts
    }
}

impl Run<'_> {
    fn rank(&self) -> Rank {
        (self.ends.start, self.parts, self.changes)
    }
}

#[cfg(test)]
mod tests;
