//! Finds a booking by its name, by listing a project's requests in one zone or in all.

use std::collections::BTreeSet;

use crate::api::{self, Call, Collection};
use crate::domain::compute::request::Request;
use crate::domain::purchase::booking::Booking;
use crate::domain::values::names::{Name, Project, Zone};
use crate::domain::values::time::Time;
use crate::workflow::Job;
use crate::workflow::job::lists;

/// A project's requests, and the name to look for among them. There may be no match.
pub struct Found {
    pub name: Name,
    pub all: Vec<Request>,
    /// The zones that did not answer.
    pub unreachable: BTreeSet<String>,
}

impl Found {
    pub fn booking(&self) -> Booking<'_> {
        Booking::typed(&self.name, &self.all)
    }

    /// True if a zone that did not answer may hold one of the booking's requests.
    pub fn may_lack_part(&self, now: Time) -> bool {
        !self.unreachable.is_empty() && !self.booking().is_whole(now)
    }
}

/// Lists all the project's requests, in `zone` if one is given. [`Found::booking`] then picks out
/// those that `name` means.
pub async fn booking(
    job: Job<'_>,
    project: &Project,
    zone: Option<&Zone>,
    name: &Name,
) -> Result<Found, api::Error> {
    let mut all = Vec::new();
    let list = Call::list(Collection::Requests, project, zone);
    let unreachable =
        lists::each(job, list, |resource| all.push(resource.request(job.catalog))).await?;
    Ok(Found { name: name.clone(), all, unreachable })
}
