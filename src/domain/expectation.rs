//! The one rule that says whether a request that exists is the one that was asked for.

use std::fmt;

use chrono::TimeDelta;

use super::hardware::Hardware;
use super::lifecycle::Holding;
use super::need::Need;
use super::request::{Draft, RequestOptions, Resources, Sharing};
use super::time::Window;

pub struct Expectation<'a> {
    /// Any one of these. There is none for a request from a template.
    hardware: Vec<&'a Hardware>,
    template_count: Option<u32>,
    dates: Dates,
    calendar: bool,
    options: &'a RequestOptions,
}

enum Dates {
    Exactly(Window),
    Lasting(TimeDelta),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Difference {
    Hardware,
    Window,
    Mode,
    Sharing,
    ReservationName,
}

impl<'a> Expectation<'a> {
    pub fn exactly(draft: &'a Draft) -> Self {
        Self {
            hardware: draft.hardware().into_iter().collect(),
            template_count: match draft.resources {
                Resources::Template { count, .. } => Some(count),
                Resources::Hardware(..) => None,
            },
            dates: Dates::Exactly(draft.window()),
            calendar: draft.is_calendar(),
            options: &draft.options,
        }
    }

    pub fn meeting(need: &'a Need, options: &'a RequestOptions) -> Self {
        Self {
            hardware: need.alternatives.iter().map(|one| &one.hardware).collect(),
            template_count: None,
            dates: Dates::Lasting(need.length),
            calendar: true,
            options,
        }
    }

    pub fn differences(&self, held: &Holding) -> Vec<Difference> {
        let is_shared = matches!(self.options.sharing, Some(Sharing::Projects(_)));
        let names = held.reservation_name.as_deref().zip(self.options.reservation_name.as_deref());
        [
            (self.has_hardware(held), Difference::Hardware),
            (held.window.is_some_and(|window| self.has_window(window)), Difference::Window),
            (held.calendar == self.calendar, Difference::Mode),
            (held.shared == is_shared, Difference::Sharing),
            (names.is_none_or(|(held, wanted)| held == wanted), Difference::ReservationName),
        ]
        .into_iter()
        .filter_map(|(is_same, difference)| (!is_same).then_some(difference))
        .collect()
    }

    fn has_hardware(&self, held: &Holding) -> bool {
        if self.template_count.is_some() {
            return held.count == self.template_count;
        }
        let is_wanted = |held: &Hardware| self.hardware.iter().any(|one| one.is_same_as(held));
        held.hardware.as_ref().is_some_and(is_wanted)
    }

    fn has_window(&self, held: Window) -> bool {
        let seconds = |window: Window| (window.start.timestamp(), window.end.timestamp());
        match self.dates {
            Dates::Exactly(window) => seconds(held) == seconds(window),
            Dates::Lasting(length) => held.length() == length,
        }
    }
}

impl Difference {
    /// Whether it makes the request another purchase altogether.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::Hardware | Self::Window | Self::Mode)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hardware => "hardware",
            Self::Window => "window",
            Self::Mode => "mode",
            Self::Sharing => "sharing",
            Self::ReservationName => "reservation name",
        })
    }
}
