//! An area: the starts and sizes that are still unknown in one place, for each of three searches.

use std::ops::RangeInclusive;

use chrono::TimeDelta;

use super::first_window::FirstWindow;
use super::stretches::Stretches;
use crate::domain::catalog::limits::LONGEST;
use crate::domain::values::time::Window;

#[derive(Clone)]
pub enum Area {
    FirstWindow(FirstWindow),
    Stretches(Stretches),
    /// The counts between a map's sizes, bisected for the largest that is ever free.
    Largest(Stretches),
}

impl Area {
    /// The count to ask about next.
    pub fn size(&self) -> u32 {
        match self {
            Self::FirstWindow(area) => area.size(),
            Self::Stretches(area) => area.size(),
            Self::Largest(area) => area.sizes[area.sizes.len() / 2],
        }
    }

    /// The first and the last start.
    pub fn starts(&self) -> Window {
        match self {
            Self::FirstWindow(area) => area.starts,
            Self::Stretches(area) | Self::Largest(area) => area.starts,
        }
    }

    /// The lengths of window to ask for.
    pub fn lengths(&self) -> RangeInclusive<TimeDelta> {
        match self {
            Self::FirstWindow(area) => area.lengths(),
            Self::Stretches(area) | Self::Largest(area) => {
                area.shortest..=LONGEST.max(area.shortest)
            }
        }
    }

    /// What is left after a "no": the smaller sizes, since no larger one can be free.
    pub fn after_no(&self) -> Self {
        match self {
            Self::FirstWindow(area) => Self::FirstWindow(area.after_no()),
            Self::Stretches(area) => Self::Stretches(area.after_no()),
            Self::Largest(area) => Self::Largest(area.keeping(|size| size < self.size())),
        }
    }

    /// What is left after the API refuses the size: the other sizes, of which a refusal says
    /// nothing. The search for the largest count ends instead.
    pub fn after_refusal(&self) -> Self {
        match self {
            Self::FirstWindow(area) => Self::FirstWindow(area.after_refusal()),
            Self::Stretches(area) => Self::Stretches(area.keeping(|size| size != self.size())),
            Self::Largest(area) => Self::Largest(area.keeping(|_| false)),
        }
    }
}
