//! What a job reports as it goes. The words for each event are the caller's.

use super::Market;
use super::change::PendingChange;
use super::claims::LockError;
use super::receipt::Loss;
use crate::api;
use crate::domain::choice::Milestone;
use crate::domain::lifecycle::Holding;
use crate::domain::names::{Id, Name, Region, Zone};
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
    Settled,
    Bought(&'a Id),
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
    AwaitingClaim {
        name: &'a Name,
        zone: &'a Zone,
    },
    /// The state folder cannot be used, for this reason.
    NoClaim(&'a str),
    ClaimLeftBehind(&'a LockError),
    BookedBefore {
        held: &'a Holding,
        state: &'a str,
    },
    DuplicatesUnchecked(&'a Name),
    RegionFailed {
        region: &'a Region,
        error: &'a api::Error,
    },
    WindowLost {
        zone: &'a Zone,
        loss: &'a Loss,
    },
    StillLooking {
        obstacle: Obstacle<'a>,
        next_look: Time,
    },
}

/// Why one look for capacity came to nothing.
pub enum Obstacle<'a> {
    NoWindow(&'a Market),
    AllLost,
    Loss(&'a Loss),
}
