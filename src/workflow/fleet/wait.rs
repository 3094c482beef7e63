//! Polls a request until it reaches a milestone, or never can.

use std::time::Duration;

use crate::api::{self, Call, Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::Id;
use crate::workflow::{Backoff, Event, Job};

/// The longest pause between polls while the request may change at any moment.
pub const NEAR_PAUSE: Duration = Duration::from_secs(15);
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
                let far = match request.window {
                    Some(window) if awaits_start => {
                        (window.start - now).to_std().unwrap_or_default() / 2
                    }
                    _ => Duration::ZERO,
                };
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
