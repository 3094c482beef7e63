//! Polls a request until it reaches a milestone, or never can.

use std::time::Duration;

use super::lookup::{self, Found};
use crate::api::{self, Call, Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::{Id, Name, Project};
use crate::workflow::{Backoff, Event, Job};

const NEAR_PAUSE: Duration = Duration::from_secs(15);
const FAR_PAUSE: Duration = Duration::from_hours(1);

pub enum Stop {
    DeadEnd(Box<Request>),
    /// Time ran out, with the request last seen so.
    Pending(Box<Request>),
    /// Time ran out, and no poll had an answer.
    Unseen(api::Error),
    Failed(api::Error),
}

/// The requests of this name. An outage, of the API or of a zone that may have it, is waited out.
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

/// Outages are waited out. So is a 404 for a request that `is_new`, since a read may lag behind.
pub async fn until(job: Job<'_>, id: &Id, goal: Milestone, is_new: bool) -> Result<Resource, Stop> {
    let (call, mut pauses) = (Call::get(Collection::Requests, id), Backoff::up_to(NEAR_PAUSE));
    let mut last: Option<Stop> = None;
    loop {
        let least_pause = match job.send(&call).await {
            Ok(resource) => {
                let (held, now) = (resource.request(job.catalog), job.now());
                let stage = held.stage(now);
                if stage.is_dead_end() {
                    return Err(Stop::DeadEnd(held.into()));
                } else if stage.has_reached(goal) {
                    return Ok(resource);
                }
                job.report(Event::AwaitingState { id, state: &held.state, goal });
                // Between approval and the start, nothing happens but a cancellation.
                let awaits_start =
                    stage.has_reached(Milestone::Approved) && goal >= Milestone::Provisioning;
                let distance =
                    held.window.filter(|_| awaits_start).map(|window| window.start - now);
                let far =
                    distance.and_then(|distance| distance.to_std().ok()).unwrap_or_default() / 2;
                last = Some(Stop::Pending(held.into()));
                far.min(FAR_PAUSE)
            }
            Err(error) => {
                if !(error.cause.is_transient() || (is_new && error.is(404))) {
                    return Err(Stop::Failed(error));
                }
                job.report(Event::Unreadable { id, error: &error });
                last.get_or_insert(Stop::Unseen(error));
                Duration::ZERO
            }
        };
        if !pauses.sleep_at_least(least_pause, job).await
            && let Some(stop) = last
        {
            return Err(stop);
        }
    }
}
