//! What a job reports as it goes. The words for each event are the caller's.

use std::fmt::Display;

use uuid::Uuid;

use crate::api::{self, Collection};
use crate::domain::compute::request::Request;
use crate::domain::policy::Breach;
use crate::domain::purchase::holdings::Unsettled;
use crate::domain::search::quota::Shortage;
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::{Id, Name, Region, Zone};
use crate::domain::values::problems::Rule;
use crate::domain::values::time::Time;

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
    /// The change to this request is no longer under way.
    Settled(&'a Id),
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
    AwaitingLock,
    /// It is in doubt, and nothing can be settled until it is not.
    AwaitingRequest(&'a Unsettled),
    AwaitingService(Rule),
    /// The run does not depend on this.
    GoingOnWithout(&'a dyn Display),
    LockLeft(&'a dyn Display),
    /// It is named like a part of the booking, and is of another model.
    Unrelated {
        request: &'a Request,
        booking: &'a Name,
    },
    ReservationTaken {
        name: &'a str,
        zone: &'a str,
    },
    ShortOfQuota(&'a Shortage),
    NotReadAgain(&'a Name),
    BudgetUnread(&'a dyn Display),
    OffersForbidden {
        count: usize,
        by: &'a Breach,
    },
    /// The account is shut out of it, so it has nothing to offer.
    RegionClosed(&'a Region),
    RegionFailed {
        region: &'a Region,
        error: &'a api::Error,
    },
    WindowLost {
        zone: &'a Zone,
        why: Rule,
    },
    StillLooking {
        obstacle: Rule,
        next_look: Time,
    },
}

/// A change that may be under way at Google.
#[derive(Clone)]
pub struct PendingChange {
    pub id: Id,
    /// There is none for a request that another run sent.
    pub request_id: Option<Uuid>,
    /// Whether it is to the request itself, or to its reservation.
    pub collection: Collection,
}

impl PendingChange {
    pub fn of_request(id: &Id, request_id: Option<Uuid>) -> Self {
        Self { id: id.clone(), request_id, collection: Collection::Requests }
    }
}
