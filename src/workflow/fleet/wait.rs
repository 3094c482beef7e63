//! Polls a request until it reaches a milestone, or never can.

use std::time::Duration;

use super::lookup::{self, Found};
use crate::api::{self, Call, Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::{Id, Name, Project};
use crate::workflow::{Backoff, Event, Job};

/// The longest pause between polls while the request may change at any moment.
const NEAR_PAUSE: Duration = Duration::from_secs(15);
/// The longest pause between polls while an approved request waits for its window to start.
const FAR_PAUSE: Duration = Duration::from_hours(1);

/// What a 404 says of a request.
#[derive(Clone, Copy, PartialEq)]
pub enum NotFound {
    /// The request is new, and reads may not show it yet.
    MayLag,
    /// The request does not exist, and the wait fails.
    IsFinal,
}

/// Why a wait ended short of its goal.
pub enum Stop {
    /// The request will get no further: it is cancelled, declined, expired or failed, even in part.
    DeadEnd(Box<Request>),
    /// Time ran out. This is the request as it was last seen.
    Pending(Box<Request>),
    /// Time ran out, and no poll had an answer.
    Unseen(api::Error),
    /// A poll met an error that waiting would not cure.
    Failed(api::Error),
}

/// Looks a booking up in every zone, and polls through an outage of the API or of a zone that may
/// hold a part of it. When the job's time is up, the last answer is given, even if incomplete.
pub async fn locate(job: Job<'_>, project: &Project, name: &Name) -> Result<Found, api::Error> {
    let mut pauses = Backoff::up_to(NEAR_PAUSE);
    loop {
        let found = lookup::booking(job, project, None, name).await;
        let is_outage = match &found {
            Ok(found) => found.may_lack_part(job.now()),
            Err(error) => error.cause.is_transient(),
        };
        if !is_outage || !pauses.sleep(job).await {
            return found;
        }
    }
}

/// Polls until the request has reached `goal` or never can, or the job's time is up. Polling goes
/// on through an outage.
pub async fn until(
    job: Job<'_>,
    id: &Id,
    goal: Milestone,
    not_found: NotFound,
) -> Result<Resource, Stop> {
    let call = Call::get(Collection::Requests, id);
    let mut pauses = Backoff::up_to(NEAR_PAUSE);
    let mut last: Option<Stop> = None;
    loop {
        let least_pause = match job.send(&call).await {
            Ok(resource) => {
                let request = resource.request(job.catalog);
                let now = job.now();
                let stage = request.stage(now);
                if stage.is_dead_end() {
                    return Err(Stop::DeadEnd(request.into()));
                } else if stage.has_reached(goal) {
                    return Ok(resource);
                }
                job.report(Event::AwaitingState { id, state: &request.state, goal });
                // Between approval and the start, nothing happens but a cancellation, so the pause
                // can be half of the time that is left until the start.
                let awaits_start =
                    stage.has_reached(Milestone::Approved) && goal >= Milestone::Provisioning;
                let distance =
                    request.window.filter(|_| awaits_start).map(|window| window.start - now);
                let far =
                    distance.and_then(|distance| distance.to_std().ok()).unwrap_or_default() / 2;
                last = Some(Stop::Pending(request.into()));
                far.min(FAR_PAUSE)
            }
            Err(error) => {
                let may_lag = not_found == NotFound::MayLag && error.is(404);
                if !error.cause.is_transient() && !may_lag {
                    return Err(Stop::Failed(error));
                }
                job.report(Event::Unreadable { id, error: &error });
                last.get_or_insert(Stop::Unseen(error));
                Duration::ZERO
            }
        };
        if !pauses.sleep_for_about(least_pause, job).await
            && let Some(stop) = last
        {
            return Err(stop);
        }
    }
}
