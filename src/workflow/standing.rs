//! Finds out whether a name is booked, being booked, or free.
//!
//! The whole project is listed. Since a list may lag, the zone of a claim is read directly too.

use std::collections::BTreeSet;

use super::claims::{LockError, Slot, Stored};
use super::{Backoff, Event, Job, holdings};
use crate::api::{self, Call, Collection};
use crate::domain::claim::Claim;
use crate::domain::lifecycle::Holding;
use crate::domain::names::{Id, Zone};

pub struct Standing {
    pub live: Vec<Holding>,
    pub ended: Vec<Holding>,
    /// As it was read, lapsed or not.
    pub stored: Option<Stored>,
    /// A claim whose request may yet appear.
    pub open_claim: Option<Claim>,
}

/// Why the name might be live unseen.
pub enum Unchecked {
    Unlisted(api::Error),
    Unreachable(BTreeSet<String>),
    Lock(LockError),
    /// Every write of the claim was refused as out of date.
    Contended,
}

/// Reads `zone` directly as well, where one is given.
pub async fn read(
    job: Job<'_>,
    slot: Slot<'_>,
    zone: Option<&Zone>,
) -> Result<Standing, Unchecked> {
    job.report(Event::CheckingName(slot.name));
    let list = Call::list(Collection::Requests, slot.project, None);
    let mut matches = holdings::named(job, list, slot.name).await.map_err(Unchecked::Unlisted)?;
    if !matches.unreachable.is_empty() {
        return Err(Unchecked::Unreachable(matches.unreachable));
    }
    let (live, ended) = matches.live_and_ended(job);
    if !live.is_empty() {
        return Ok(Standing { live, ended, stored: None, open_claim: None });
    }

    let mut stored = slot.read(job).await.map_err(Unchecked::Lock)?;
    let claimed = stored.as_ref().map(|stored| stored.claim.zone.clone());
    let mut has_trace = false;
    for zone in BTreeSet::from_iter(claimed.iter().chain(zone)) {
        let id = Id { project: slot.project.clone(), zone: zone.clone(), name: slot.name.clone() };
        if let Some(resource) =
            job.get(Collection::Requests, &id).await.map_err(Unchecked::Unlisted)?
        {
            has_trace |= Some(zone) == claimed.as_ref();
            matches.resources.retain(|listed| listed.zone() != &**zone);
            matches.resources.push(resource);
        }
    }
    let (live, ended) = matches.live_and_ended(job);
    let claim = stored.as_ref().map(|stored| stored.claim.clone());
    let open_claim = claim.filter(|claim| !has_trace && job.now() < claim.lapses());
    // An ended request keeps its name, so every other insert under its claim is refused.
    if has_trace
        && live.is_empty()
        && slot.swap(job, stored.as_ref(), None).await.map_err(Unchecked::Lock)?
    {
        stored = None;
    }
    Ok(Standing { live, ended, stored, open_claim })
}

/// Reads until any open claim has shown its request, ended or moved, or time is up.
pub async fn settle(
    job: Job<'_>,
    slot: Slot<'_>,
    zone: Option<&Zone>,
) -> Result<Standing, Unchecked> {
    let (mut standing, mut pauses) = (read(job, slot, zone).await?, Backoff::default());
    let Some(claimed) = standing.claimed_zone().cloned() else { return Ok(standing) };
    job.report(Event::AwaitingClaim { name: slot.name, zone: &claimed });
    while standing.claimed_zone() == Some(&claimed) && pauses.sleep(job).await {
        // A read that fails leaves the claim as open as it was.
        standing = read(job, slot, zone).await.unwrap_or(standing);
    }
    Ok(standing)
}

impl Standing {
    pub fn claimed_zone(&self) -> Option<&Zone> {
        self.open_claim.as_ref().map(|claim| &claim.zone)
    }

    pub fn has_ended_in(&self, zone: &Zone) -> bool {
        self.ended.iter().any(|held| held.zone == **zone)
    }
}
