//! How far the user lets a run be split into several windows.

use chrono::TimeDelta;

use crate::domain::catalog::limits::SHORTEST;

pub const MOST_PARTS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Splitting {
    pub max_parts: u32,
    /// The shortest that a part may be.
    pub min_part: TimeDelta,
    /// The longest wait between the end of one part and the start of the next.
    pub max_gap: Option<TimeDelta>,
    pub one_zone: bool,
}

impl Default for Splitting {
    fn default() -> Self {
        Self { max_parts: 1, min_part: SHORTEST, max_gap: None, one_zone: false }
    }
}
