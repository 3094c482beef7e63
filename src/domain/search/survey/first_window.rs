//! The search for the best window in one zone, over several counts. The best wastes least, and
//! then finishes first.
//!
//! More VMs need less time. If a count is not free for even the shortest of the times, no larger
//! count can do the work. If it is, the answer is a whole stretch, which leaves the time on either
//! side, the larger counts within it, and the smaller counts. Whatever cannot beat the best window
//! so far is dropped unasked.
//!
//! A budget may allow each count other starts. A question covers the first to the last of them, and
//! an answer counts from the first allowed start within it.

use std::ops::RangeInclusive;
use std::rc::Rc;

use chrono::TimeDelta;

use crate::domain::catalog::limits::LONGEST;
use crate::domain::search::market::Stretch;
use crate::domain::search::need::work::Waste;
use crate::domain::values::time::{Time, Window};

/// A window's waste, end and count. The lower rank is the better.
pub type Rank = (Waste, Time, u32);

/// One count, with the time that it needs.
#[derive(Clone)]
pub struct SizingKey {
    pub count: u32,
    pub length: TimeDelta,
    pub waste: Waste,
    /// The ranges of starts that the budget allows, in order.
    pub affordable: Rc<[Window]>,
}

impl SizingKey {
    /// The first and the last of these starts that the budget allows, if it allows any.
    fn among(&self, starts: Window) -> Option<Window> {
        let shared = |range: &Window| {
            let (start, end) = (range.start.max(starts.start), range.end.min(starts.end));
            (start <= end).then_some(Window { start, end })
        };
        self.affordable.iter().filter_map(shared).reduce(hull)
    }
}

fn hull(a: Window, b: Window) -> Window {
    Window { start: a.start.min(b.start), end: a.end.max(b.end) }
}

#[derive(Clone)]
pub struct FirstWindow {
    /// The first and the last start.
    pub starts: Window,
    /// The smallest count comes first, and it needs the longest time.
    pub sizes: Vec<SizingKey>,
    pub end_by: Time,
    /// True if this area lies within a stretch in which a smaller count is known to be free.
    pub is_inside: bool,
}

impl FirstWindow {
    pub fn size(&self) -> u32 {
        self.sizes[self.asked()].count
    }

    /// The lengths to ask for: from the shortest that any size needs to the longest window. When
    /// one size is left, its exact length is asked for, since advice may prefer a longer window to
    /// an earlier one.
    pub fn lengths(&self) -> RangeInclusive<TimeDelta> {
        let shortest = self.sizes[self.sizes.len() - 1].length;
        shortest..=if self.sizes.len() == 1 { shortest } else { LONGEST }
    }

    /// The sizes and starts of this area that could end in time and beat `best`, if any could.
    pub fn trimmed(mut self, best: Option<Rank>) -> Option<Self> {
        self.sizes.retain(|size| {
            let Some(starts) = size.among(self.starts) else { return false };
            let end = starts.start + size.length;
            end <= self.end_by && best.is_none_or(|best| (size.waste, end, size.count) < best)
        });
        // A size that wastes less than the best wins however late it ends.
        let rival = best.filter(|(waste, ..)| self.sizes.iter().all(|size| size.waste == *waste));
        let end_by = rival.map_or(self.end_by, |(_, end, _)| end.min(self.end_by));
        self.starts.end = self.starts.end.min(end_by - self.sizes.last()?.length);
        self.starts = self.sizes.iter().filter_map(|size| size.among(self.starts)).reduce(hull)?;
        Some(self)
    }

    pub fn after_no(&self) -> Self {
        self.of_sizes(&self.sizes[..self.asked()])
    }

    pub fn after_refusal(&self) -> Self {
        let mut others = self.clone();
        others.sizes.remove(self.asked());
        others
    }

    /// The window that an answer holds for the count that was asked about, if it is long enough.
    pub fn window_in(&self, stretch: Window) -> Option<Stretch> {
        let size = &self.sizes[self.asked()];
        let starts = size.among(Window { start: stretch.start, ..self.starts })?;
        let window = Window::lasting(starts.start, size.length);
        (window.end <= stretch.end.min(self.end_by))
            .then_some(Stretch { count: size.count, window })
    }

    /// The areas that are still unknown once advice has answered with this stretch.
    pub fn after_yes(&self, stretch: Window) -> Vec<Self> {
        let (smaller, rest) = self.sizes.split_at(self.asked());
        let mut areas = Vec::new();
        // An answer that is as long as was asked may go on, past a start that the budget allows.
        if self.window_in(stretch).is_none() && stretch.length() >= *self.lengths().end() {
            let starts = Window { start: stretch.start, ..self.starts };
            areas.push(Self { starts, ..self.of_sizes(&rest[..1]) });
        }
        if self.sizes.len() == 1 {
            return areas;
        }
        // No answer is longer than the longest window, so a stretch of that length may go on.
        let end =
            if stretch.length() >= LONGEST { self.end_by } else { stretch.end.min(self.end_by) };
        let inside = Self {
            starts: Window { start: stretch.start, end: self.starts.end.min(stretch.end) },
            end_by: end,
            is_inside: true,
            ..self.of_sizes(&rest[1..])
        };
        let before = Self { end_by: stretch.start, is_inside: false, ..self.of_sizes(rest) };
        let starts = Window { start: stretch.end, ..self.starts };
        let after = Self { starts, is_inside: false, ..self.of_sizes(rest) };
        areas.extend([inside, before, after, self.of_sizes(smaller)]);
        areas
    }

    /// The index of the size to ask about. Where nothing is known it is the smallest, since a "no"
    /// to that settles them all. Inside a stretch the counts are bisected by ratio, since small
    /// counts are free far more often than large ones.
    fn asked(&self) -> usize {
        if !self.is_inside {
            return 0;
        }
        let middle = (self.sizes[0].count * self.sizes[self.sizes.len() - 1].count).isqrt();
        self.sizes.partition_point(|size| size.count <= middle) - 1
    }

    fn of_sizes(&self, sizes: &[SizingKey]) -> Self {
        Self { sizes: sizes.into(), ..*self }
    }
}
