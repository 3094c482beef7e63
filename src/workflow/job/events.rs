//! The events that a job reports as it goes. The caller puts them into words.

use std::collections::BTreeSet;
use std::fmt::Display;

use uuid::Uuid;

use crate::api::{self, Collection};
use crate::domain::policy::Breach;
use crate::domain::policy::budget::Budget;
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
    /// This change is about to be sent, and may be under way from here on.
    Sending(&'a PendingChange),
    /// The change to this request has ceased to be under way, whether or not it took effect.
    Settled(&'a Id),
    Bought(&'a Id),
    /// The run bought this request, and has since cancelled it or found that it had ended.
    NoLongerHeld(&'a Id),
    AwaitingOperation(&'a str),
    AwaitingState {
        id: &'a Id,
        state: &'a str,
        goal: Milestone,
    },
    /// A poll of this request failed, and the wait goes on.
    Unreadable {
        id: &'a Id,
        error: &'a api::Error,
    },
    OperationWarning(&'a str),
    /// The account may not read the operation, so the resource that it changes is polled instead.
    OperationForbidden,
    AwaitingLock,
    /// The fate of this request is in doubt, and the run waits until it is known.
    AwaitingRequest(&'a Unsettled),
    /// An outage is being waited out, for this reason.
    AwaitingService(Rule),
    /// Something could not be read or written, for this reason, and the run goes on without it.
    GoingOnWithout(&'a dyn Display),
    /// What the run did or saw could not be stored in the ledger, for this reason.
    NotWrittenDown(&'a dyn Display),
    /// The lock could not be released, for this reason.
    LockLeft(&'a dyn Display),
    /// The reservations could not be listed, so a purchase is not checked against them.
    ReservationsUnread(&'a api::Error),
    /// Google has not kept the mark of this request, whose name does not tell its booking.
    MarkDropped {
        request: &'a str,
        booking: &'a Name,
    },
    ShortOfQuota(&'a Shortage),
    /// The last read after buying failed, so this booking was not checked for a second purchase.
    NotReadAgain(&'a Name),
    /// Some spending could not be read, for this reason, and is not counted against the budget.
    BudgetUnread(&'a dyn Display),
    /// The search has kept to the starts that this allows.
    StartsForbidden(&'a Budget),
    /// A policy forbids `count` offers, and `by` is the first breach.
    OffersForbidden {
        count: usize,
        by: &'a Breach,
    },
    /// The catalog's regions had nothing, and these others have.
    FoundBeyondCatalog(&'a BTreeSet<Region>),
    /// The account is shut out of this region, so the search leaves the region out.
    RegionClosed(&'a Region),
    RegionFailed {
        region: &'a Region,
        error: &'a api::Error,
    },
    /// The window on offer in this zone could not be bought.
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
    /// The ID that makes the call safe to repeat, if one is known. There may be none for a change
    /// that another run sent.
    pub request_id: Option<Uuid>,
    /// Says whether the change is to the request itself, or to its reservation.
    pub collection: Collection,
}

impl PendingChange {
    pub fn of_request(id: &Id, request_id: Option<Uuid>) -> Self {
        Self { id: id.clone(), request_id, collection: Collection::Requests }
    }
}
