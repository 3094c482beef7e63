//! The search for every stretch that is free in one zone.
//!
//! A question with a wide range of lengths gives one whole stretch, though not which one. What is
//! left is the time on either side, and larger sizes within it. Inside a stretch the sizes are
//! bisected: where the middle one is free throughout, every size below it is too.

use chrono::TimeDelta;

use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::values::time::{Time, Window};

#[derive(Clone)]
pub struct Stretches {
    /// The first and the last start.
    pub starts: Window,
    /// Smallest first.
    pub sizes: Vec<u32>,
    pub shortest: TimeDelta,
    /// The stretch of a smaller size, outside which none of these can be free.
    pub within: Option<Window>,
    /// The time within which every stretch of this area lies. A prospect is made from it.
    pub extent: Window,
    /// The size to ask about, where only some are of interest.
    pub aim: Option<u32>,
}

impl Stretches {
    /// The size to ask about. Where nothing is known, a "no" to the smallest settles them all.
    pub fn size(&self) -> u32 {
        self.sizes[self.asked()]
    }

    pub fn is_empty(&self) -> bool {
        self.sizes.is_empty() || self.starts.start > self.starts.end
    }

    /// This area, set to ask about one of the wanted sizes, or `None` if it has none.
    pub fn aimed(&self, is_wanted: impl Fn(u32) -> bool) -> Option<Self> {
        let wanted = self.keeping(is_wanted);
        (!wanted.is_empty()).then(|| Self { aim: Some(wanted.size()), ..self.clone() })
    }

    pub fn after_no(&self) -> Self {
        self.of_sizes(&self.sizes[..self.asked()])
    }

    pub fn keeping(&self, is_kept: impl Fn(u32) -> bool) -> Self {
        self.of_sizes(&Vec::from_iter(self.sizes.iter().copied().filter(|size| is_kept(*size))))
    }

    /// The areas that are still unknown once advice has answered with this stretch: the time before
    /// it, the larger sizes inside it, the time after it, and the smaller sizes.
    pub fn after_yes(&self, stretch: Window) -> Vec<Self> {
        let (smaller, rest) = self.sizes.split_at(self.asked());
        let beside = |start: Time, end: Time, extent: Window| Self {
            starts: Window { start, end },
            extent,
            within: None,
            ..self.of_sizes(rest)
        };
        // No answer is longer than the longest window, so a stretch of that length may go on.
        let may_go_on = stretch.length() >= LONGEST;
        let last_inside =
            self.starts.end.min(stretch.end - if may_go_on { SHORTEST } else { self.shortest });
        // A stretch from the first start may be the rest of one that began earlier.
        let inside = Window {
            start: if stretch.start > self.starts.start {
                stretch.start
            } else {
                self.extent.start
            },
            end: if may_go_on { self.extent.end } else { stretch.end },
        };
        let before = Window { end: stretch.start, ..self.extent };
        let mut areas = vec![
            beside(self.starts.start, stretch.start - self.shortest, before),
            Self {
                starts: Window { end: last_inside, ..stretch },
                within: Some(stretch),
                extent: inside,
                ..self.of_sizes(&rest[1..])
            },
        ];
        // A stretch that may go on is asked about again from its last day. Inside a stretch of a
        // smaller size there is no need, since following that outer stretch covers this one.
        if may_go_on && self.within.is_none() && last_inside > stretch.start {
            areas.push(Self {
                shortest: SHORTEST,
                ..beside(
                    last_inside,
                    self.starts.end,
                    Window { start: inside.start, ..self.extent },
                )
            });
        } else {
            let after = Window { start: stretch.end, ..self.extent };
            areas.push(beside(stretch.end, self.starts.end, after));
        }
        if self.within != Some(stretch) {
            areas.push(self.of_sizes(smaller));
        }
        areas
    }

    /// The index of the size to ask about.
    fn asked(&self) -> usize {
        match self.aim {
            Some(aim) => self.sizes.partition_point(|size| *size < aim),
            None if self.within.is_some() => (self.sizes.len() - 1) / 2,
            None => 0,
        }
    }

    fn of_sizes(&self, sizes: &[u32]) -> Self {
        Self { sizes: sizes.into(), aim: None, ..*self }
    }
}
