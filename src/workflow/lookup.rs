//! Finds things by name, when no zone is given.
//!
//! The whole project is listed. Since a list may lag, whatever a claim names is read directly too.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;

use super::claims::{Copies, Slot};
use super::receipt::LookupError;
use super::{Event, Job};
use crate::api::{self, Call, Collection, Page, Resource};
use crate::domain::lifecycle::Request;
use crate::domain::names::{Id, Name, Project, Region, Zone};
use crate::domain::purchase::booking::{self, Naming};
use crate::domain::purchase::claim::Entry;
use crate::domain::time::Time;

pub struct Matches {
    pub resources: Vec<Resource>,
    /// The zones that did not answer, where there may be more.
    pub unreachable: BTreeSet<String>,
}

/// Each once, though pages that shift can give one twice.
pub async fn matching(
    job: Job<'_>,
    list: Call<Page>,
    is_wanted: impl Fn(&Resource) -> bool,
) -> Result<Matches, api::Error> {
    let mut listing = job.list(list, usize::MAX).await?;
    let (mut resources, mut seen) = (Vec::new(), BTreeSet::new());
    for resource in listing.drain() {
        let resource = resource?;
        if is_wanted(&resource) {
            let is_new = seen.insert(resource.identity());
            resources.extend(is_new.then_some(resource));
        }
    }
    Ok(Matches { resources, unreachable: listing.unreachable })
}

/// Requests that a purchase depends on, so a zone that does not answer is a failure.
pub async fn in_every_zone(
    job: Job<'_>,
    project: &Project,
    is_wanted: impl Fn(&Resource) -> bool,
) -> Result<Vec<Request>, LookupError> {
    let list = Call::list(Collection::Requests, project, None);
    let listed = matching(job, list, is_wanted).await.map_err(LookupError::Unlisted)?;
    if !listed.unreachable.is_empty() {
        return Err(LookupError::Unreachable(listed.unreachable));
    }
    Ok(listed.resources.iter().map(|resource| resource.request(job.catalog)).collect())
}

/// Those that the project can see.
pub async fn regions(job: Job<'_>, project: &Project) -> Result<Vec<Region>, api::Error> {
    let listed = matching(job, Call::regions(project), |_| true).await?;
    let regions = Vec::from_iter(listed.resources.iter().filter_map(|it| it.name().parse().ok()));
    if regions.is_empty() || !listed.unreachable.is_empty() {
        return Err(api::Error::garbled("the list of regions is empty or incomplete"));
    }
    Ok(regions)
}

/// The requests, live or ended, that a name stands for.
pub struct Found {
    pub requests: Vec<Request>,
    pub unreachable: BTreeSet<String>,
}

impl Found {
    /// Whether a zone that did not answer may hold a part. None can while the request NAME is live.
    pub fn may_lack_part(&self, name: &str, now: Time) -> bool {
        !self.unreachable.is_empty() && self.live(now).iter().all(|held| held.name != name)
    }

    pub fn live(&self, now: Time) -> Vec<&Request> {
        self.requests.iter().filter(|held| held.is_live(now)).collect()
    }
}

pub async fn booking(
    job: Job<'_>,
    project: &Project,
    zone: Option<&Zone>,
    name: &Name,
) -> Result<Found, api::Error> {
    named(job, project, zone, name, booking::requests).await
}

/// Gives them in the order of their windows.
pub async fn named(
    job: Job<'_>,
    project: &Project,
    zone: Option<&Zone>,
    name: &Name,
    naming: Naming,
) -> Result<Found, api::Error> {
    let list = Call::list(Collection::Requests, project, zone);
    let may_be_meant = |resource: &Resource| {
        booking::may_belong(resource.name(), name)
            || resource.request(job.catalog).reservations().any(|it| **it == **name)
    };
    let Matches { resources, unreachable } = matching(job, list, may_be_meant).await?;
    let all = Vec::from_iter(resources.iter().map(|resource| resource.request(job.catalog)));
    let mut requests = Vec::from_iter(naming(name, &all, job.now()).into_iter().cloned());
    requests.sort_by_key(|held| held.window.map(|window| window.start));
    Ok(Found { requests, unreachable })
}

/// All that is held and claimed under one name.
#[derive(Default)]
pub struct Snapshot {
    /// Those that may belong to the booking, live or ended.
    pub requests: Vec<Request>,
    pub claim: Copies,
    /// The entries whose requests may yet appear, or are being cancelled.
    pub open: Vec<Entry>,
    pub is_claimed_as_other: bool,
}

impl Snapshot {
    pub async fn list(job: Job<'_>, slot: Slot<'_>) -> Result<Self, LookupError> {
        job.report(Event::CheckingName(slot.name));
        let belongs = |resource: &Resource| booking::may_belong(resource.name(), slot.name);
        let requests = in_every_zone(job, slot.project, belongs).await?;
        Ok(Self { requests, ..Self::default() })
    }

    /// `expected` are read directly as well. At first a run looks `widely`: the request NAME-2 may
    /// also have been claimed as a booking of its own, or the other way round.
    pub async fn read_claims(
        &mut self,
        job: Job<'_>,
        slot: Slot<'_>,
        expected: &[Id],
        widely: bool,
    ) -> Result<(), LookupError> {
        let is_whole = |held: &Request| held.name == **slot.name && held.is_live(job.now());
        if self.requests.iter().any(is_whole) {
            return Ok(());
        }
        self.claim = slot.read(job).await?;
        let mut entries = Vec::from_iter(self.claim.entries().cloned());
        if widely {
            let others = claimed_as_others(job, slot).await?;
            self.is_claimed_as_other = !others.is_empty();
            entries.extend(others);
        }
        let claimed = entries.iter().map(|entry| entry.id(slot.project));
        let ids = BTreeSet::from_iter(claimed.chain(expected.iter().cloned()));
        let reads = try_join_all(ids.iter().map(|id| job.get(Collection::Requests, id))).await;
        for resource in reads.map_err(LookupError::Unlisted)?.into_iter().flatten() {
            let held = resource.request(job.catalog);
            self.requests.retain(|listed| !listed.is(&held));
            self.requests.push(held);
        }
        entries.retain(|entry| self.is_open(entry, job.now()));
        self.open = entries;
        Ok(())
    }

    /// Whether an entry still points at something, or may come to.
    pub fn is_of_use(&self, entry: &Entry, now: Time) -> bool {
        self.trace(entry).map_or(now < entry.lapses(), |held| held.is_live(now))
    }

    pub fn is_open(&self, entry: &Entry, now: Time) -> bool {
        self.is_of_use(entry, now) && (self.trace(entry).is_none() || entry.is_being_undone(now))
    }

    fn trace(&self, entry: &Entry) -> Option<&Request> {
        self.requests.iter().find(|held| entry.is_for(&held.name, &held.zone))
    }
}

async fn claimed_as_others(job: Job<'_>, slot: Slot<'_>) -> Result<Vec<Entry>, LookupError> {
    let names = Vec::from_iter(booking::part_names(slot.name).chain(booking::whole_of(slot.name)));
    let claims = try_join_all(names.iter().map(|name| Slot { name, ..slot }.read(job))).await?;
    let entries = claims.iter().flat_map(Copies::entries);
    Ok(entries.filter(|entry| booking::may_belong(&entry.name, slot.name)).cloned().collect())
}
