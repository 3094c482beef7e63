//! What gcap assumes of Google's API, though no page promises it, and which commands depend on each
//! assumption. `workflow/search/assumptions` tests the assumptions.

use crate::domain::catalog::Class;

/// The result of testing one assumption.
pub struct Finding {
    pub assumption: Assumption,
    pub seen: Seen,
}

pub enum Assumption {
    /// A zone that a question denies is never offered.
    Deny,
    /// A zone that an answer recommends without dates gets dates once the other zones are denied.
    RunnerUp,
    /// A question with a range of lengths is answered with a whole stretch, not a piece of one.
    WholeStretch,
    /// A window that was offered is offered again to a question for exactly that window.
    ExactWindow,
    /// The catalog is right about how soon a window of this class of hardware can start.
    LeadTime(Class),
    /// The catalog is right about how far ahead advice looks for this class of hardware.
    LookAhead(Class),
    Zones,
    Statuses,
    States,
    CallTime,
}

/// Whether an assumption held. The text says what was seen, or why no test could be made.
pub enum Seen {
    Holds(String),
    Broken(String),
    Untested(String),
}

/// The time that a call to advice is assumed to stay under. The time matters because a search by
/// work takes a dozen calls in turn, and looking for near misses is given 15 seconds.
pub const CALL_SECONDS: u64 = 10;

impl Assumption {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::RunnerUp => "runner-up",
            Self::WholeStretch => "whole stretch",
            Self::ExactWindow => "exact window",
            Self::LeadTime(_) => "lead time",
            Self::LookAhead(_) => "look-ahead",
            Self::Zones => "zones",
            Self::Statuses => "statuses",
            Self::States => "states",
            Self::CallTime => "call time",
        }
    }

    pub fn statement(&self) -> String {
        match self {
            Self::Deny => "DENY is obeyed".into(),
            Self::RunnerUp => "a runner-up alone has dates".into(),
            Self::WholeStretch => "a range gives a whole stretch".into(),
            Self::ExactWindow => "a window is offered again".into(),
            Self::LeadTime(class) => {
                format!("the {} lead time is {}h", class.name, class.lead_time().num_hours())
            }
            Self::LookAhead(class) => {
                format!("{} advice looks {}d ahead", class.name, class.look_ahead().num_days())
            }
            Self::Zones => "the catalog has every zone".into(),
            Self::Statuses => "zone statuses are known".into(),
            Self::States => "request states are known".into(),
            Self::CallTime => format!("a call takes under {CALL_SECONDS}s"),
        }
    }

    /// Which commands depend on this assumption, and what they get wrong if it is broken.
    pub fn stakes(&self) -> &'static str {
        match self {
            Self::Deny | Self::RunnerUp => {
                "find, map, plan, book and apply can date only one zone in each region"
            }
            Self::WholeStretch => "map, plan and a search by work may miss what is free",
            Self::ExactWindow => "plan and apply may take a window for gone",
            Self::LeadTime(_) => {
                "find, map, plan and book miss the soonest starts, and create refuses them"
            }
            Self::LookAhead(_) => "find, map, plan and book ask about the wrong span of starts",
            Self::Zones => {
                "find, map, plan and book may skip these, and create refuses TPUs there; \
                 --catalog adds a zone"
            }
            Self::Statuses => "find, map, plan and book count such a zone as failed",
            Self::States => {
                "status, wait, book and apply take such a request for live and unapproved"
            }
            Self::CallTime => {
                "map, plan and a search by work may run out of time; --timeout allows longer"
            }
        }
    }
}
