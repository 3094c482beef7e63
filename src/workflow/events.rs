//! What a job reports as it goes. The words for each event are the caller's.

use super::Market;
use super::change::PendingChange;
use super::receipt::{LookupError, Setback};
use crate::api;
use crate::domain::choice::Milestone;
use crate::domain::lifecycle::Request;
use crate::domain::names::{Id, Name, Region, Zone};
use crate::domain::policy::Breach;
use crate::domain::purchase::claim::Entry;
use crate::domain::time::Time;

pub trait Progress {
    fn report(&self, event: Event);
}

pub enum Event<'a> {
    AskingForWindows {
        answered: usize,
        total: usize,
    },
    AskingAboutSpot {
        answered: usize,
        total: usize,
    },
    CheckingName(&'a Name),
    /// From now on this change may be under way.
    Sending(&'a PendingChange),
    /// No change is under way any longer.
    Idle,
    Bought(&'a Id),
    Undone(&'a Id),
    AwaitingOperation(&'a str),
    AwaitingState {
        id: &'a Id,
        state: &'a str,
        goal: Milestone,
    },
    Unreadable {
        id: &'a Id,
        error: &'a api::Error,
    },
    OperationWarning(&'a str),
    /// The resource is followed in its place.
    OperationForbidden,
    AwaitingClaim(&'a Entry),
    AwaitingService(&'a Setback),
    /// The file at this place is empty, and is taken for no claim.
    EmptyClaim(&'a str),
    /// The state folder cannot be used, for this reason.
    NoClaim(&'a str),
    ClaimLeftBehind(&'a LookupError),
    BookedBefore {
        held: &'a Request,
        state: &'a str,
    },
    /// It is named like a part of the booking, and is of another model.
    Unrelated {
        held: &'a Request,
        booking: &'a Name,
    },
    ReservationTaken {
        name: &'a str,
        zone: &'a str,
    },
    NotReadAgain(&'a Name),
    BudgetUnread(&'a LookupError),
    OffersForbidden {
        count: usize,
        by: &'a Breach,
    },
    RegionFailed {
        region: &'a Region,
        error: &'a api::Error,
    },
    WindowLost {
        zone: &'a Zone,
        setback: &'a Setback,
    },
    StillLooking {
        obstacle: Obstacle<'a>,
        next_look: Time,
    },
}

/// Why one look for capacity came to nothing.
pub enum Obstacle<'a> {
    NoWindow(&'a Market),
    Setback(&'a Setback),
}
