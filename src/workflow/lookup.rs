//! Finds things by name, when no zone is given.

use std::collections::{BTreeMap, BTreeSet};

use super::Job;
use crate::api::{self, Call, Collection, Page, Resource};
use crate::domain::lifecycle::Request;
use crate::domain::names::{Name, Project, Region, Zone};
use crate::domain::purchase::booking::Booking;
use crate::domain::time::Time;

pub struct Matches {
    pub resources: Vec<Resource>,
    /// The zones that did not answer, where there may be more.
    pub unreachable: BTreeSet<String>,
}

/// Visits each item once, though pages that shift can give one twice. It gives the zones that did
/// not answer.
pub async fn each(
    job: Job<'_>,
    list: Call<Page>,
    mut visit: impl FnMut(Resource),
) -> Result<BTreeSet<String>, api::Error> {
    let (mut listing, mut seen) = (job.list(list, usize::MAX).await?, BTreeSet::new());
    for resource in listing.drain() {
        let resource = resource?;
        if seen.insert(resource.identity()) {
            visit(resource);
        }
    }
    Ok(listing.unreachable)
}

pub async fn matching(
    job: Job<'_>,
    list: Call<Page>,
    is_wanted: impl Fn(&Resource) -> bool,
) -> Result<Matches, api::Error> {
    let mut resources = Vec::new();
    let unreachable = each(job, list, |it| resources.extend(Some(it).filter(&is_wanted))).await?;
    Ok(Matches { resources, unreachable })
}

/// Those that the project can see.
pub async fn regions(
    job: Job<'_>,
    project: &Project,
) -> Result<BTreeMap<Region, Resource>, api::Error> {
    let listed = matching(job, Call::regions(project), |_| true).await?;
    let named = |resource: Resource| Some((resource.name().parse().ok()?, resource));
    let regions = BTreeMap::from_iter(listed.resources.into_iter().filter_map(named));
    if regions.is_empty() || !listed.unreachable.is_empty() {
        return Err(api::Error::garbled("the list of regions is empty or incomplete"));
    }
    Ok(regions)
}

/// A project's requests, among which a name is to be found.
pub struct Found {
    pub name: Name,
    pub all: Vec<Request>,
    pub unreachable: BTreeSet<String>,
}

impl Found {
    pub fn booking(&self) -> Booking<'_> {
        Booking::typed(&self.name, &self.all)
    }

    /// Whether a zone that did not answer may hold a part.
    pub fn may_lack_part(&self, now: Time) -> bool {
        !self.unreachable.is_empty() && !self.booking().is_whole(now)
    }
}

pub async fn booking(
    job: Job<'_>,
    project: &Project,
    zone: Option<&Zone>,
    name: &Name,
) -> Result<Found, api::Error> {
    let mut all = Vec::new();
    let list = Call::list(Collection::Requests, project, zone);
    let unreachable = each(job, list, |resource| all.push(resource.request(job.catalog))).await?;
    Ok(Found { name: name.clone(), all, unreachable })
}
