//! The reads that make a purchase safer, and that it does not depend on. None waits long, and a
//! failure stops nothing.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::GLANCE;
use crate::api::{Call, Collection};
use crate::domain::compute::reservation::Reservation;
use crate::domain::values::names::{Id, Name, Project, Zone};
use crate::workflow::job::lists;
use crate::workflow::{Event, Job};

/// The project's reservations. Listing them takes a permission that buying does not, so only
/// another failure earns a warning.
pub async fn reservations(job: Job<'_>, project: &Project) -> Vec<Reservation> {
    let list = Call::list(Collection::Reservations, project, None);
    let mut all = Vec::new();
    let read = lists::each(job.at_most(GLANCE), list, |it| all.push(it.reservation(job.catalog)));
    if let Err(error) = read.await
        && !error.is_forbidden()
    {
        job.report(Event::ReservationsUnread(&error));
    }
    all
}

/// The requests that have one of these names in one of these zones. All are read side by side.
pub async fn named(
    job: Job<'_>,
    project: &Project,
    names: &BTreeSet<Name>,
    zones: &BTreeSet<Zone>,
) -> Vec<Id> {
    let job = job.at_most(GLANCE).without_retries();
    let read = async |(name, zone): (&Name, &Zone)| {
        let id = Id { project: project.clone(), zone: zone.clone(), name: name.clone() };
        job.get(Collection::Requests, &id).await.ok().flatten().map(|_| id)
    };
    let places = names.iter().flat_map(|name| zones.iter().map(move |zone| (name, zone)));
    join_all(places.map(read)).await.into_iter().flatten().collect()
}
