//! An amount of work, which fewer VMs do in more time. The job is taken to scale evenly.

use chrono::TimeDelta;

use super::{Alternative, Need};
use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::search::offer::Offer;
use crate::domain::values::choice::Prefer;
use crate::domain::values::time::Window;

#[derive(Clone, Copy)]
pub struct Work {
    /// Hours of one GPU or chip whose speed is 1.
    pub hours: f64,
    /// True if the user gave a count, or a range of counts.
    pub has_count: bool,
}

/// How far a run is billed beyond the work, in billionths of the work. Waste that is small enough
/// to be tolerated counts as none, so that the dates decide among such runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waste(u64);

/// The allowance for a quotient that is whole on paper but comes out a hair above it. This is also
/// the unit of [`Waste`].
const ROUNDING: f64 = 1e-9;
/// A ceiling on a length: longer than any plan, and short enough to add to a date.
const MOST_HOURS: f64 = 1e6;

impl Work {
    /// The time that the work takes on this hardware, rounded up to whole hours and to at least a
    /// day.
    pub fn length_on(self, hardware: &Alternative) -> TimeDelta {
        let hours = (self.hours / hardware.pace() - ROUNDING).ceil().min(MOST_HOURS);
        TimeDelta::hours(hours as i64).max(SHORTEST)
    }

    pub fn is_done_by(self, hardware: &Alternative, length: TimeDelta) -> bool {
        length.as_seconds_f64() / 3600.0 >= self.hours / hardware.pace() - ROUNDING
    }
}

impl Waste {
    /// The waste as a share of the work, or `None` if it is tolerated.
    pub fn share(self) -> Option<f64> {
        (self.0 > 0).then_some(self.0 as f64 * ROUNDING)
    }
}

impl Need {
    /// The waste of holding `sized` for `length`. Waste arises because a length is rounded up to
    /// the hour and to at least a day. A need without work has none.
    pub fn waste(&self, sized: &Alternative, length: TimeDelta) -> Waste {
        let Some(work) = self.work.filter(|_| !self.accepts_any_waste) else {
            return Waste::default();
        };
        let tolerated = if self.prefer == Some(Prefer::Cheapest) { 0.01 } else { 0.1 };
        let share = sized.pace() * length.as_seconds_f64() / 3600.0 / work.hours - 1.0;
        Waste(if share > tolerated + ROUNDING { (share / ROUNDING).round() as u64 } else { 0 })
    }

    /// The waste of one run, over all its parts.
    pub fn waste_in(&self, parts: &[&Offer]) -> Waste {
        let length = parts.iter().map(|part| part.window.length()).sum();
        let sized = parts.first().and_then(|first| self.sized_for(&first.hardware));
        sized.map(|sized| self.waste(&sized, length)).unwrap_or_default()
    }
}

impl Alternative {
    /// The work that all the alternative's GPUs or chips do in an hour.
    pub fn pace(&self) -> f64 {
        self.accelerator_count().unwrap_or_default() as f64 * self.speed.unwrap_or(1.0)
    }
}

/// The work that a window does, at the speed of the need's alternative for it.
pub fn done_in(offer: &Offer, need: &Need) -> f64 {
    need.sized_for(&offer.hardware)
        .map_or(0.0, |sized| sized.pace() * offer.window.length().num_hours() as f64)
}

/// The window within one of these stretches that does the most work, and is within the cap.
pub fn most(stretches: &[Offer], need: &Need) -> Option<Offer> {
    let window = |stretch: &Offer| {
        let mut hours = stretch.window.length().min(LONGEST).num_hours();
        if let Some(cap) = need.cap() {
            let hourly = stretch.hourly_price.as_ref()?.amount.times(stretch.hardware.count())?;
            hours = hours.min(cap.time_at(hourly).num_hours());
        }
        let window = Window::lasting(stretch.window.start, TimeDelta::hours(hours));
        (window.length() >= SHORTEST).then(|| Offer { window, ..stretch.clone() })
    };
    // `max_by` takes the last of equals, so the order is reversed to let the earliest win.
    let windows = stretches.iter().rev().filter_map(window);
    windows.max_by(|a, b| done_in(a, need).total_cmp(&done_in(b, need)))
}
