//! Cancels the requests of a booking, and finds out which stay held.

use super::buyer::patiently;
use super::change::{Change, Failure, PendingChange};
use super::claims::Slot;
use super::lookup::Snapshot;
use super::receipt::Setback;
use super::{Event, Job, LONGEST_LAG};
use crate::api::Collection;
use crate::domain::lifecycle::Request;
use crate::domain::names::Id;
use crate::domain::purchase::booking;

/// The booking's requests, live or ended. One that another run may be buying is waited for.
pub async fn find(job: Job<'_>, slot: Slot<'_>) -> Result<Vec<Request>, Setback> {
    let attempt = async || {
        let mut snapshot = Snapshot::list(job, slot).await?;
        snapshot.read_claims(job, slot, &[], true).await?;
        if let Some(entry) = snapshot.open.pop() {
            return Err(Setback::Claimed(entry.into()));
        }
        let requests = booking::requests(slot.name, &snapshot.requests, job.now());
        Ok(requests.into_iter().cloned().collect())
    };
    patiently(job, true, attempt).await
}

pub async fn cancel(job: Job<'_>, id: &Id) -> Result<(), (PendingChange, Failure)> {
    let change = Change::new(job.restarted(), id.clone(), None);
    let failure = match change.cancel().await {
        Ok(_) => None,
        Err(unknown @ Failure::Unknown(_)) => return Err((change.pending(), unknown)),
        Err(failure) => Some(failure),
    };
    job.report(Event::Idle);
    let Some(failure) = failure else { return Ok(()) };
    // Somebody else may have cancelled it first.
    let latest = job.restarted().within(LONGEST_LAG).get(Collection::Requests, id).await;
    match latest {
        Ok(Some(request)) if !request.request(job.catalog).is_live(job.now()) => Ok(()),
        _ => Err((change.pending(), failure)),
    }
}
