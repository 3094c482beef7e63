//! A setback is why a run stopped before it held all of its plan.

use super::change::Failure;
use super::unavailable::Unavailable;
use crate::api;
use crate::domain::compute::request::Stage;
use crate::domain::policy::Breach;
use crate::domain::purchase::booking;
use crate::domain::purchase::plan::{Part, Stale};
use crate::domain::purchase::verdict::Conflict;
use crate::domain::search::offer::Offer;
use crate::domain::values::names::{Id, Name};
use crate::domain::values::problems::{Problems, Rule, listed};
use crate::workflow::search::survey::{self, Market};
use crate::workflow::{Backoff, Event, Job, PendingChange};

pub enum Setback {
    /// No window could start within the dates that were given.
    TooLate,
    /// The search found no window. `near` is what could be had instead.
    NoWindow {
        market: Box<Market>,
        near: Vec<Offer>,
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
    Invalid(Problems),
    Forbidden(Vec<Breach>),
    /// The policies forbid each window that the search found.
    OffersForbidden(Vec<Breach>),
    /// The insert for this part failed. In a receipt, Google has certainly not given the part.
    Refused(Box<PendingChange>, Failure),
    /// A part is in doubt, or not as it was sent. Its line in the receipt says which.
    PartAmiss,
}

impl Setback {
    /// The setback in one line.
    pub fn reason(&self) -> Rule {
        let text = match self {
            Self::TooLate => "no window can start within these dates".into(),
            Self::NoWindow { market, .. } => survey::why_empty(market),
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
                    _ => format!("{booking} was booked before, and has ended"),
                }
            }
            Self::NothingToFollow(name) => {
                format!("{name} was cancelled or changed meanwhile, so there is nothing to follow")
            }
            Self::Invalid(problems) => {
                return problems.refusals.iter().map(|problem| &problem.rule).collect();
            }
            Self::Forbidden(breaches) | Self::OffersForbidden(breaches) => listed(breaches),
            Self::Refused(_, failure) => failure.words(),
            Self::PartAmiss => "a part is not as it was asked for".into(),
        };
        text.into()
    }

    /// True if trying again later might get past this setback.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Unavailable(why) | Self::MayBeChanging(why) => why.is_transient(),
            Self::Unconfirmed(_, error) | Self::Refused(_, Failure::Refused(error)) => {
                error.cause.is_transient()
            }
            _ => false,
        }
    }

    /// True if another run may be changing the booking, or may have.
    pub fn leaves_doubt(&self) -> bool {
        matches!(
            self,
            Self::Conflict(Conflict::InDoubt(_))
                | Self::MayBeChanging(_)
                | Self::Unavailable(Unavailable::LockLost)
        )
    }

    /// True if a part is certainly not to be had, so that the others are of no use.
    pub fn is_loss(&self) -> bool {
        match self {
            Self::Refused(_, Failure::Refused(error)) => {
                error.refusal().is_some() && !error.is(401) && !self.is_outage()
            }
            Self::Conflict(conflict) => !matches!(conflict, Conflict::InDoubt(_)),
            Self::Refused(..) | Self::Stale(_) | Self::Invalid(_) => true,
            Self::NothingToFollow(_) | Self::Forbidden(_) => true,
            _ => false,
        }
    }

    /// True if the setback names this part as one that is not to be had.
    pub fn rules_out(&self, part: &Part) -> bool {
        match self {
            Self::Stale(parts) => parts.iter().any(|(stale, _)| stale.is_same_as(part)),
            Self::Conflict(conflict) => conflict.rules_out(part),
            _ => false,
        }
    }

    /// True if Google has certainly refused this window, and another may be tried. It is false if
    /// the request was cancelled, or the ground of the refusal holds in every zone.
    pub fn is_of_this_window(&self) -> bool {
        let Self::Refused(_, failure) = self else { return false };
        let is_certain = match failure {
            Failure::Failed(_) => true,
            Failure::Ended(request) => {
                matches!(request.reported_stage(), Stage::Declined | Stage::Failed)
            }
            Failure::Refused(error) => error.is(400) || error.is(412) || error.is_closed_region(),
            _ => false,
        };
        is_certain && !failure.grounds().iter().any(|ground| ground.holds_in_every_zone())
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
