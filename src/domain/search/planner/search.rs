//! The exact search for one model and count.
//!
//! Taking the earliest window each time is not enough: a part may have to start late, to keep the
//! gap after it short. So the search adds one part at a time, and keeps every time at which a run
//! that is so far along can end. Those times merge into a few ranges, however many runs lead to
//! them, which bounds both time and memory. Zones multiply the work, so they are told apart only in
//! a second pass, when the finish is known.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;

use super::{OutOfTime, Planner};
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits::LONGEST;
use crate::domain::search::need::{Need, Sizing};
use crate::domain::search::offer::Offer;
use crate::domain::values::time::{Time, Window};

/// A time or a length. The inner loop is many times quicker with plain numbers.
type Millis = i64;

const DAY: Millis = TimeDelta::days(1).num_milliseconds();
const LONGEST_PART: Millis = LONGEST.num_milliseconds();

#[derive(Clone)]
pub struct Search<'a> {
    hardware: Hardware,
    stretches: Vec<Span<'a>>,
    length: Millis,
    min_part: Millis,
    max_gap: Millis,
    max_parts: usize,
    one_zone: bool,
    /// The ranges in which the first part may start.
    first_starts: Vec<Window>,
    /// The latest start of any part.
    last_start: Millis,
    is_out_of_time: &'a dyn Fn() -> bool,
}

/// A stretch in plain numbers. `zone` is an index among the search's zones.
#[derive(Clone, Copy)]
struct Span<'a> {
    offer: &'a Offer,
    zone: usize,
    start: Millis,
    end: Millis,
}

/// When a run ends, and in how many parts. The earlier end is the better, then the fewer parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finish {
    pub at: Millis,
    pub parts: usize,
}

/// All that matters of a run so far, apart from when it ends.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Partial {
    /// The length of the parts so far.
    done: Millis,
    changes: u32,
    zone: usize,
}

/// A whole run.
pub struct Run {
    pub parts: Vec<Offer>,
    pub zone_changes: u32,
}

/// The last part of a run, and the run before it.
struct Step {
    part: Offer,
    before: Partial,
    before_ends: Millis,
}

/// For one number of parts, the times at which each partial run can end. `starts_in` keeps the
/// times at which the next part can start in the same form.
type Level = BTreeMap<Partial, Times>;

/// A set of times, as closed ranges that are in order and do not overlap.
#[derive(Default)]
struct Times(Vec<(Millis, Millis)>);

impl<'a> Search<'a> {
    /// A search of the planner's stretches and `more`, as far as they have the sizing's hardware.
    pub fn new(
        planner: &Planner<'a>,
        need: &Need,
        sizing: &Sizing,
        more: impl IntoIterator<Item = &'a Offer>,
    ) -> Self {
        let hardware = sizing.alternative.hardware.clone();
        let offers =
            Vec::from_iter(planner.stretches.iter().chain(more).filter(|it| sizing.fits_in(it)));
        let zones = BTreeSet::from_iter(offers.iter().map(|offer| &offer.zone));
        let stretch = |offer: &'a Offer| Span {
            offer,
            zone: zones.range::<&_, _>(..&offer.zone).count(),
            start: (offer.window.start + TimeDelta::nanoseconds(999_999)).timestamp_millis(),
            end: offer.window.end.timestamp_millis(),
        };
        let mut splitting = need.splitting;
        // Only a run without gaps is billed in each month as one window would be.
        if need.allowed.budget.is_some() {
            splitting.max_gap = Some(TimeDelta::zero());
        }
        let begin_by = need.bounds.start.to.unwrap_or(planner.last_start);
        Self {
            stretches: offers.iter().copied().map(stretch).collect(),
            hardware,
            length: sizing.length.num_milliseconds(),
            min_part: splitting.min_part.num_milliseconds().max(DAY),
            max_gap: splitting.max_gap.map_or(Millis::MAX / 4, |gap| gap.num_milliseconds()),
            max_parts: splitting.max_parts as usize,
            one_zone: splitting.one_zone,
            first_starts: need
                .affordable(Window { start: Time::UNIX_EPOCH, end: begin_by }, sizing),
            last_start: planner.last_start.timestamp_millis(),
            is_out_of_time: planner.is_out_of_time,
        }
    }

    /// The earliest finish of any run, in the fewest parts. It is `None` if there is no run, or
    /// none that ends by the time that `rival` does.
    pub fn first_finish(&self, rival: Option<Finish>) -> Result<Option<Finish>, OutOfTime> {
        let mut search = self.clone();
        if !self.one_zone {
            search.stretches.iter_mut().for_each(|stretch| stretch.zone = 0);
        }
        // A stretch within another of its zone adds nothing.
        search.stretches.sort_by_key(|it| (it.zone, it.start, Reverse(it.end)));
        search.stretches.dedup_by(|next, kept| next.zone == kept.zone && next.end <= kept.end);
        let last_end = self.stretches.iter().map(|stretch| stretch.end).max().unwrap_or_default();
        let last_end = rival.map_or(last_end, |rival| rival.at.min(last_end));
        let mut level = Level::new();
        let mut best = None::<Finish>;
        for parts in 1..=self.max_parts {
            // One more part is worth adding only for an earlier finish.
            level = search.add_part(&level, parts, best.map_or(last_end, |best| best.at - 1))?;
            let whole = level.iter().filter(|(partial, _)| partial.done == self.length);
            best = whole.map(|(_, ends)| Finish { at: ends.0[0].0, parts }).min().or(best);
        }
        Ok(best)
    }

    /// Of the runs that make this finish, the one that changes zone least often. This may panic
    /// unless `finish` came from [`Self::first_finish`] on the same stretches.
    pub fn with_fewest_changes(mut self, finish: Finish) -> Result<Run, OutOfTime> {
        self.max_parts = finish.parts;
        let mut levels = vec![Level::new()];
        for parts in 1..=finish.parts {
            levels.push(self.add_part(&levels[parts - 1], parts, finish.at)?);
        }
        let whole = levels[finish.parts].keys().find(|partial| partial.done == self.length);
        let whole = *whole.expect("the first pass found a run");
        let mut partial = whole;
        let mut end = finish.at;
        let mut parts = Vec::new();
        for level in levels[..finish.parts].iter().rev() {
            let step = self.step_back(level, partial, end);
            parts.insert(0, step.part);
            partial = step.before;
            end = step.before_ends;
        }
        Ok(Run { parts, zone_changes: whole.changes })
    }

    /// Adds a part to the runs of `before`, and gives the runs of `parts` parts that may still end
    /// by `finish_by`.
    fn add_part(
        &self,
        before: &Level,
        parts: usize,
        finish_by: Millis,
    ) -> Result<Level, OutOfTime> {
        let most_for_later = LONGEST_PART * (self.max_parts - parts) as Millis;
        let mut level = Level::new();
        for stretch in &self.stretches {
            if (self.is_out_of_time)() {
                return Err(OutOfTime);
            }
            for (partial, Times(starts)) in self.starts_in(stretch, before, parts, finish_by) {
                let left = self.length - partial.done;
                let room = stretch.end - starts[0].0;
                for length in self.lengths(left, room).filter(|it| left - it <= most_for_later) {
                    // A run that is not over must end in time for another start.
                    let last_end =
                        if length == left { stretch.end } else { stretch.end.min(self.last_start) };
                    for (first, last) in &starts {
                        let first = first + length;
                        let last = last_end.min(last + length);
                        if first <= last {
                            let after = Partial { done: partial.done + length, ..partial };
                            level.entry(after).or_default().add(first, last);
                        }
                    }
                }
            }
        }
        Ok(level)
    }

    /// When a part can start in this stretch, by how far along its run is then.
    fn starts_in(&self, stretch: &Span, before: &Level, parts: usize, finish_by: Millis) -> Level {
        let mut starts = Level::new();
        let mut offer = |partial: Partial, first: Millis, last: Millis| {
            let in_time = finish_by - (self.length - partial.done);
            let latest = self.last_start.min(in_time).min(stretch.end - self.min_part);
            let first = first.max(stretch.start);
            let last = last.min(latest);
            if first <= last {
                starts.entry(partial).or_default().add(first, last);
            }
        };
        if parts == 1 {
            let unbegun = Partial { zone: stretch.zone, ..Partial::default() };
            for Window { start, end } in &self.first_starts {
                offer(unbegun, start.timestamp_millis(), end.timestamp_millis());
            }
        }
        for (partial, Times(ends)) in before {
            let Some(moved) = self.moved(*partial, stretch.zone) else { continue };
            ends.iter().for_each(|(first, last)| offer(moved, *first, last + self.max_gap));
        }
        starts
    }

    /// The partial run once its next part is in `zone`, or `None` if it may not change zone.
    fn moved(&self, partial: Partial, zone: usize) -> Option<Partial> {
        let is_change = partial.zone != zone;
        let changes = partial.changes + u32::from(is_change);
        (!is_change || !self.one_zone).then_some(Partial { changes, zone, ..partial })
    }

    /// The lengths that the next part may have, when `left` of the run is still to be placed and
    /// the stretch has `room`. Each is whole days, with or without the fraction of a day in `left`,
    /// and leaves either nothing or enough for another part.
    fn lengths(&self, left: Millis, room: Millis) -> impl Iterator<Item = Millis> {
        let least = self.min_part;
        let most = left.min(room).min(LONGEST_PART);
        let remainder = Some(left % DAY).filter(|remainder| *remainder > 0);
        let days = (least / DAY..=most / DAY).map(|days| days * DAY);
        let lengths = days.flat_map(move |days| [Some(days), remainder.map(|rest| days + rest)]);
        lengths.flatten().filter(move |length| {
            (least..=most).contains(length) && (*length == left || left - length >= least)
        })
    }

    /// Finds the part that ends at `end` and brings a run of `level` as far as `after`. Where
    /// several would do, it leaves the earlier parts the longest, and has them end soonest.
    fn step_back(&self, level: &Level, after: Partial, end: Millis) -> Step {
        let part = |done: Millis| {
            let length = after.done - done;
            let start = end - (after.done - done);
            let is_allowed = self.lengths(self.length - done, length).any(|it| it == length);
            let holds_it = |it: &&Span| it.zone == after.zone && it.start <= start && end <= it.end;
            let stretch = self.stretches.iter().find(holds_it)?;
            let [start, end] =
                [start, end].map(|it| Time::UNIX_EPOCH + TimeDelta::milliseconds(it));
            let hardware = self.hardware.clone();
            let window = Window { start, end };
            is_allowed.then(|| Offer { hardware, window, ..stretch.offer.clone() })
        };
        let step = |(before, Times(ends)): (&Partial, &Times)| {
            let start = end - (after.done - before.done);
            self.moved(*before, after.zone).filter(|moved| moved.changes == after.changes)?;
            let (first, _) = ends.iter().find(|(_, last)| last + self.max_gap >= start)?;
            let its_end = (start - self.max_gap).max(*first);
            if start < its_end || start > self.last_start {
                return None;
            }
            let part = part(before.done)?;
            Some(Step { part, before: *before, before_ends: its_end })
        };
        let steps = level.iter().filter_map(step);
        let best = steps.min_by_key(|step| (Reverse(step.before.done), step.before_ends));
        let first = || Some(Step { part: part(0)?, before: Partial::default(), before_ends: 0 });
        best.or_else(first).expect("a run leads to each end")
    }
}

impl Times {
    fn add(&mut self, first: Millis, last: Millis) {
        let from = self.0.partition_point(|(_, end)| *end < first);
        let to = self.0.partition_point(|(start, _)| *start <= last);
        if from == to {
            return self.0.insert(from, (first, last));
        }
        self.0[from] = (first.min(self.0[from].0), last.max(self.0[to - 1].1));
        self.0.drain(from + 1..to);
    }
}
