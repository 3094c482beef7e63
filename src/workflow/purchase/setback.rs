//! A setback is why a run stopped before it held all of its plan.
//!
//! Every match on one names all its variants, since a new one needs a decision about money.

#![warn(clippy::wildcard_enum_match_arm)]

use super::change::Rejection;
use super::unavailable::Unavailable;
use crate::api;
use crate::domain::compute::request::{Request, Stage};
use crate::domain::policy::Breach;
use crate::domain::purchase::booking;
use crate::domain::purchase::plan::{Part, Stale};
use crate::domain::purchase::verdict::Conflict;
use crate::domain::values::names::{Id, Name};
use crate::domain::values::problems::{Problems, Rule, listed};
use crate::workflow::search::near_misses::NearMisses;
use crate::workflow::search::survey;
use crate::workflow::search::windows::Found;
use crate::workflow::{Backoff, Event, Job};

pub enum Setback {
    /// No window could start within the dates that were given.
    TooLate,
    /// The search found no window. `near` is what could be had instead.
    NoWindow {
        found: Box<Found>,
        near: NearMisses,
    },
    /// Windows were offered, and none could be had.
    AllLost,
    /// There was no consent to buy these parts.
    NoConsent(Vec<Part>),
    /// Another run changed the booking after consent was given, so consent must be asked again.
    Overtaken,
    Stale(Vec<(Part, Stale)>),
    /// Advice did not say whether this part is still on offer.
    Unconfirmed(Box<Id>, api::Error),
    Unavailable(Unavailable),
    /// A request of the booking is live, and no full look could be had under the lock, so another
    /// run may be changing the booking.
    MayBeChanging(Unavailable),
    Conflict(Conflict),
    /// The booking that this one was to follow does not end where this one starts.
    NothingToFollow(Name),
    /// This part would be added to a reservation that exists, and nobody has asked for that.
    ReservationInUse(Box<Part>),
    Invalid(Problems),
    Forbidden(Vec<Breach>),
    /// The policies forbid each window that the search found.
    OffersForbidden(Vec<Breach>),
    /// The insert for a part has certainly made no request.
    Rejected(Rejection),
    /// The insert made this request, which was declined, failed or was cancelled at once.
    TurnedDown(Box<Request>),
    /// A part is in doubt, or not as it was sent. Its line in the receipt says which.
    PartAmiss,
}

/// What a setback says of the booking.
#[derive(PartialEq)]
enum Bearing {
    /// A part is certainly not to be had, so the others are of no use.
    Loss,
    /// Another run may be changing the booking, or may have.
    Doubt,
    Nothing,
}

impl Setback {
    /// The setback in one line.
    pub fn reason(&self) -> Rule {
        let text = match self {
            Self::TooLate => "no window can start within these dates".into(),
            Self::NoWindow { found, .. } => survey::why_empty(&found.market),
            Self::AllLost => "no window on offer could be had".into(),
            Self::NoConsent(_) => "there was no consent".into(),
            Self::Overtaken => "another run has changed the booking meanwhile".into(),
            Self::Stale(_) => "the plan is stale".into(),
            Self::Unconfirmed(id, error) => format!("{id} could not be confirmed: {error}"),
            Self::Unavailable(why) | Self::MayBeChanging(why) => why.to_string(),
            Self::Conflict(Conflict::InDoubt(doubt)) => {
                format!("{} is in doubt, as {}", doubt.request.name, doubt.why())
            }
            Self::Conflict(Conflict::InTheWay(others)) => {
                let names = listed(others.iter().map(|request| &request.name));
                format!("what is live as {names} differs from this purchase")
            }
            Self::Conflict(Conflict::Ended(request)) => {
                let booking = booking::name_of(request);
                match request.reported_stage() {
                    Stage::Cancelled => format!("{booking} was booked before, and was cancelled"),
                    Stage::Declined | Stage::Failed => {
                        format!("Google turned down a part of {booking}")
                    }
                    Stage::Draft
                    | Stage::Reached(_)
                    | Stage::PartlyFailed
                    | Stage::Expired
                    | Stage::Unknown => format!("{booking} was booked before, and has ended"),
                }
            }
            Self::Conflict(Conflict::Followed(name, next)) => {
                format!("{name} is followed by {} already", booking::name_of(next))
            }
            Self::ReservationInUse(part) => format!(
                "{} has a reservation named {}, to which the purchase would be added",
                part.offer.zone,
                listed(&part.order.options.reservation_name)
            ),
            Self::NothingToFollow(name) => {
                format!("{name} was cancelled or changed meanwhile, so there is nothing to follow")
            }
            Self::Invalid(problems) => {
                return problems.refusals.iter().map(|problem| &problem.rule).collect();
            }
            Self::Forbidden(breaches) | Self::OffersForbidden(breaches) => listed(breaches),
            Self::Rejected(rejection) => rejection.words(),
            Self::TurnedDown(request) => format!("the request is {}", request.state),
            Self::PartAmiss => "a part is not as it was asked for".into(),
        };
        text.into()
    }

    /// True if trying again later might get past this setback.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Unavailable(why) | Self::MayBeChanging(why) => why.is_transient(),
            Self::Unconfirmed(_, error) => error.cause.is_transient(),
            Self::Rejected(rejection) => rejection.is_transient(),
            Self::TooLate
            | Self::NoWindow { .. }
            | Self::AllLost
            | Self::NoConsent(_)
            | Self::Overtaken
            | Self::Stale(_)
            | Self::Conflict(_)
            | Self::NothingToFollow(_)
            | Self::ReservationInUse(_)
            | Self::Invalid(_)
            | Self::Forbidden(_)
            | Self::OffersForbidden(_)
            | Self::TurnedDown(_)
            | Self::PartAmiss => false,
        }
    }

    fn bearing(&self) -> Bearing {
        match self {
            Self::Conflict(Conflict::InDoubt(_))
            | Self::MayBeChanging(_)
            | Self::Unavailable(Unavailable::LockLost) => Bearing::Doubt,
            Self::Rejected(rejection) if !rejection.is_final() => Bearing::Nothing,
            Self::Rejected(_)
            | Self::TurnedDown(_)
            | Self::Conflict(Conflict::InTheWay(_) | Conflict::Ended(_) | Conflict::Followed(..))
            | Self::Stale(_)
            | Self::Invalid(_)
            | Self::NothingToFollow(_)
            | Self::ReservationInUse(_)
            | Self::Forbidden(_) => Bearing::Loss,
            Self::TooLate
            | Self::NoWindow { .. }
            | Self::AllLost
            | Self::NoConsent(_)
            | Self::Overtaken
            | Self::Unconfirmed(..)
            | Self::Unavailable(_)
            | Self::OffersForbidden(_)
            | Self::PartAmiss => Bearing::Nothing,
        }
    }

    pub fn leaves_doubt(&self) -> bool {
        self.bearing() == Bearing::Doubt
    }

    pub fn is_loss(&self) -> bool {
        self.bearing() == Bearing::Loss
    }

    /// True if the setback names this part as one that is not to be had.
    pub fn rules_out(&self, part: &Part) -> bool {
        match self {
            Self::Stale(parts) => parts.iter().any(|(stale, _)| stale.is_same_as(part)),
            Self::Conflict(conflict) => conflict.rules_out(part),
            Self::ReservationInUse(absorbed) => absorbed.is_same_as(part),
            Self::TooLate
            | Self::NoWindow { .. }
            | Self::AllLost
            | Self::NoConsent(_)
            | Self::Overtaken
            | Self::Unconfirmed(..)
            | Self::Unavailable(_)
            | Self::MayBeChanging(_)
            | Self::NothingToFollow(_)
            | Self::Invalid(_)
            | Self::Forbidden(_)
            | Self::OffersForbidden(_)
            | Self::Rejected(_)
            | Self::TurnedDown(_)
            | Self::PartAmiss => false,
        }
    }

    /// True if Google has certainly refused this window, and another may be tried. It is false if
    /// the request was cancelled, or the ground of the refusal holds in every zone.
    pub fn is_of_this_window(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.is_of_this_window(),
            Self::TurnedDown(request) => {
                matches!(request.reported_stage(), Stage::Declined | Stage::Failed)
            }
            Self::TooLate
            | Self::NoWindow { .. }
            | Self::AllLost
            | Self::NoConsent(_)
            | Self::Overtaken
            | Self::Stale(_)
            | Self::Unconfirmed(..)
            | Self::Unavailable(_)
            | Self::MayBeChanging(_)
            | Self::Conflict(_)
            | Self::NothingToFollow(_)
            | Self::ReservationInUse(_)
            | Self::Invalid(_)
            | Self::Forbidden(_)
            | Self::OffersForbidden(_)
            | Self::PartAmiss => false,
        }
    }
}

/// Repeats `attempt`, with pauses, while it fails with an outage and the job has time left.
pub async fn through_outages<T>(
    job: Job<'_>,
    mut attempt: impl AsyncFnMut() -> Result<T, Setback>,
) -> Result<T, Setback> {
    let mut pauses = Backoff::default();
    loop {
        match attempt().await {
            Err(setback) if setback.is_outage() => {
                job.report(Event::AwaitingService(setback.reason()));
                if !pauses.sleep(job).await {
                    return Err(setback);
                }
            }
            outcome => return outcome,
        }
    }
}

impl From<Unavailable> for Setback {
    fn from(why: Unavailable) -> Self {
        Self::Unavailable(why)
    }
}
