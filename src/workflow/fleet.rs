//! Reads what several projects hold, all at once.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::purchase::look::{self, Sight};
use super::purchase::store::Store;
use super::{Job, Unavailable};
use crate::api::{self, Call, Collection, Listing};
use crate::domain::lifecycle::Request;
use crate::domain::names::{Name, Project, Zone};
use crate::domain::purchase::booking;
use crate::domain::purchase::holdings::identity;
use crate::domain::reservation::Reservation;
use crate::domain::status::Status;

#[derive(Default)]
pub struct Query {
    pub projects: Vec<Project>,
    pub zone: Option<Zone>,
    pub name: Option<Name>,
    /// Whether to read the reservations too, which say what is in use.
    pub with_use: bool,
}

#[derive(Default)]
pub struct Fleet {
    /// Each with its link, the most urgent first.
    pub requests: Vec<(Status, Option<String>)>,
    pub failures: Vec<(Project, api::Error)>,
    pub unreachable: Vec<(Project, Vec<String>)>,
    /// The first reason why reservations could not be read.
    pub unread_use: Option<api::Error>,
    /// A request may come on two pages, or under a project's ID and its number.
    seen: BTreeSet<[String; 3]>,
}

impl Fleet {
    /// The requests that these ledgers know and the lists lack, and what could not be read.
    pub async fn unlisted(
        &self,
        job: Job<'_>,
        stores: &[Store],
    ) -> (Vec<Status>, Vec<Unavailable>) {
        let listed = || self.requests.iter().map(|(status, _)| status);
        let look = async |store: &Store| {
            let own = listed().filter(|status| status.project == store.project);
            look::beside_list(job, store, own.map(|status| status.held.clone()).collect()).await
        };
        let sights = join_all(stores.iter().map(look)).await;

        // One project may have been named twice, by its ID and by its number.
        let known = BTreeSet::from_iter(listed().map(|status| identity(&status.held)));
        let (mut unlisted, mut gaps) = (Vec::new(), Vec::new());
        for (Store { project, .. }, Sight { holdings, gap }) in stores.iter().zip(sights) {
            let status = |it: &Request| {
                Status::new(project.clone(), it.clone(), &[], job.catalog, job.now())
            };
            unlisted.extend(
                holdings.requests().filter(|it| !known.contains(&identity(it))).map(status),
            );
            gaps.extend(gap);
        }
        (unlisted, gaps)
    }
}

impl Query {
    /// The first page of each project's requests.
    pub fn first_calls(&self) -> Vec<Call<api::Page>> {
        self.projects.iter().map(|project| self.call(Collection::Requests, project)).collect()
    }

    fn call(&self, collection: Collection, project: &Project) -> Call<api::Page> {
        Call::list(collection, project, self.zone.as_ref())
    }

    pub async fn run(&self, job: Job<'_>) -> Fleet {
        let read = async |project| {
            let requests = job.list(self.call(Collection::Requests, project), usize::MAX);
            tokio::join!(requests, self.reservations(job, project))
        };
        let answers = join_all(self.projects.iter().map(read)).await;
        let mut fleet = Fleet::default();
        for (project, (requests, reservations)) in self.projects.iter().zip(answers) {
            let reservations = reservations.unwrap_or_else(|error| {
                fleet.unread_use.get_or_insert(error);
                Vec::new()
            });
            let enter = |listing| self.enter(job, project, listing, reservations, &mut fleet);
            if let Err(error) = requests.and_then(enter) {
                fleet.failures.push((project.clone(), error));
            }
        }
        let now = job.now();
        fleet.requests.sort_by_cached_key(|(status, _)| status.held.urgency(now));
        fleet
    }

    async fn reservations(
        &self,
        job: Job<'_>,
        project: &Project,
    ) -> Result<Vec<Reservation>, api::Error> {
        if !self.with_use {
            return Ok(Vec::new());
        }
        let mut listing =
            job.list(self.call(Collection::Reservations, project), usize::MAX).await?;
        listing.drain().map(|resource| Ok(resource?.reservation())).collect()
    }

    /// Enters all of a project's requests, or none.
    fn enter(
        &self,
        job: Job,
        project: &Project,
        mut listing: Listing,
        mut reservations: Vec<Reservation>,
        fleet: &mut Fleet,
    ) -> Result<(), api::Error> {
        reservations.sort_by(|a, b| a.name.cmp(&b.name));
        let named = |name: &String| {
            let first = reservations.partition_point(|one| one.name < *name);
            reservations[first..]
                .iter()
                .take_while(|one| one.name == *name)
                .cloned()
                .collect::<Vec<_>>()
        };
        let (mut all, mut addresses) = (Vec::new(), Vec::new());
        for resource in listing.drain() {
            let resource = resource?;
            all.push(resource.request(job.catalog));
            addresses.push((resource.identity(), resource.link()));
        }
        let now = job.now();
        let chosen = self.name.as_ref().map(|name| booking::to_show(name, &all, now));
        let is_chosen =
            |held: &Request| chosen.as_ref().is_none_or(|it| it.iter().any(|it| it.is(held)));
        for ((identity, link), held) in
            addresses.into_iter().zip(&all).filter(|(_, held)| is_chosen(held))
        {
            let is_new = fleet.seen.insert(identity);
            if is_new {
                let candidates = Vec::from_iter(held.reservations().flat_map(named));
                let status =
                    Status::new(project.clone(), held.clone(), &candidates, job.catalog, now);
                fleet.requests.push((status, link));
            }
        }
        if !listing.unreachable.is_empty() {
            fleet.unreachable.push((project.clone(), listing.unreachable.into_iter().collect()));
        }
        Ok(())
    }
}
