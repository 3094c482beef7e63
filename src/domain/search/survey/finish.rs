//! The search for the best window in one zone, over several counts. The best wastes least, and
//! then finishes first.
//!
//! More VMs need less time. If a count is not free for even the shortest of the times, no larger
//! count can do the work. If it is, the answer is a whole stretch, which leaves the time on either
//! side, the larger counts within it, and the smaller counts. Whatever cannot beat the best window
//! so far is dropped unasked.

use chrono::TimeDelta;

use crate::domain::catalog::limits::LONGEST;
use crate::domain::search::market::Stretch;
use crate::domain::search::need::work::Waste;
use crate::domain::values::time::{Time, Window};

/// The lower is the better: its waste, its end, and its count.
pub type Rank = (Waste, Time, u32);

/// One count, with the time that it needs.
#[derive(Clone, Copy)]
pub struct Way {
    pub count: u32,
    pub length: TimeDelta,
    pub waste: Waste,
}

#[derive(Clone)]
pub struct Finish {
    /// The first and the last start.
    pub starts: Window,
    /// Smallest, and so longest, first.
    pub ways: Vec<Way>,
    pub end_by: Time,
    /// A smaller count is known to be free throughout.
    pub is_inside: bool,
}

impl Finish {
    pub fn size(&self) -> u32 {
        self.ways[self.asked()].count
    }

    /// Advice may prefer a longer window to an earlier one, so the last count is asked for exactly.
    pub fn lengths(&self) -> (TimeDelta, TimeDelta) {
        let shortest = self.ways[self.ways.len() - 1].length;
        (shortest, if self.ways.len() == 1 { shortest } else { LONGEST })
    }

    /// What is left of this that could beat `best`.
    pub fn trimmed(mut self, best: Option<Rank>) -> Option<Self> {
        self.ways.retain(|way| {
            let end = self.starts.start + way.length;
            end <= self.end_by && best.is_none_or(|best| (way.waste, end, way.count) < best)
        });
        // A way that wastes less wins however late it ends.
        let rival = best.filter(|(waste, ..)| self.ways.iter().all(|way| way.waste == *waste));
        let end_by = rival.map_or(self.end_by, |(_, end, _)| end.min(self.end_by));
        self.starts.end = self.starts.end.min(end_by - self.ways.last()?.length);
        (self.starts.start <= self.starts.end).then_some(self)
    }

    pub fn after_no(&self) -> Self {
        self.of_ways(&self.ways[..self.asked()])
    }

    pub fn after_refusal(&self) -> Self {
        let mut others = self.clone();
        others.ways.remove(self.asked());
        others
    }

    /// The window that this stretch holds for the count that was asked about, and what is left.
    pub fn after_yes(&self, stretch: Window) -> (Option<Stretch>, Vec<Self>) {
        let (smaller, rest) = self.ways.split_at(self.asked());
        let Way { count, length, .. } = rest[0];
        let window = Window::lasting(stretch.start, length);
        let found =
            (window.end <= stretch.end.min(self.end_by)).then_some(Stretch { count, window });
        if self.ways.len() == 1 {
            return (found, Vec::new());
        }
        // No answer is longer than a window can be, so such a stretch may go on.
        let end =
            if stretch.length() >= LONGEST { self.end_by } else { stretch.end.min(self.end_by) };
        let inside = Self {
            starts: Window { start: stretch.start, end: self.starts.end.min(stretch.end) },
            end_by: end,
            is_inside: true,
            ..self.of_ways(&rest[1..])
        };
        let before = Self { end_by: stretch.start, is_inside: false, ..self.of_ways(rest) };
        let starts = Window { start: stretch.end, ..self.starts };
        let after = Self { starts, is_inside: false, ..self.of_ways(rest) };
        (found, vec![inside, before, after, self.of_ways(smaller)])
    }

    /// Where nothing is known, a "no" to the smallest count settles them all. Otherwise the counts
    /// are bisected by ratio, since small blocks are far commoner than large ones.
    fn asked(&self) -> usize {
        if !self.is_inside {
            return 0;
        }
        let middle = (self.ways[0].count * self.ways[self.ways.len() - 1].count).isqrt();
        self.ways.partition_point(|way| way.count <= middle) - 1
    }

    fn of_ways(&self, ways: &[Way]) -> Self {
        Self { ways: ways.into(), ..*self }
    }
}
