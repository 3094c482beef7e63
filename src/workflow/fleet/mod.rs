//! Reads the requests and reservations of several projects at once. Nothing here changes them.
//!
//! Each project has two lists, of its requests and of its reservations, and each list takes a
//! permission of its own. `domain/fleet` joins the two into rows of [`Capacity`].
//!
//! - A **query** says which projects to read, and which of their rows are wanted.
//! - The **fleet** is the answer to a query: the rows, and the gaps.
//! - A **gap** is what could not be read of a list: all of it, or some zones.
//! - The **main** list is the one that a query cannot do without: the reservations for
//!   [`Wanted::Reservation`], and otherwise the requests. The other is the **lesser** list.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Query`], which reads a [`Fleet`] |
//! | [`wait`] | Polling a request until it reaches a milestone, such as its approval |

pub mod wait;

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::Job;
use super::job::lists;
use crate::api::{self, Call, Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::compute::reservation::Reservation;
use crate::domain::fleet::capacity::{self, Capacity};
use crate::domain::fleet::status::Status;
use crate::domain::purchase::booking;
use crate::domain::purchase::follow_on::FollowOns;
use crate::domain::values::names::{Name, Project, Zone};
use crate::domain::values::time::Time;

#[derive(Default)]
pub struct Query {
    pub projects: Vec<Project>,
    pub zone: Option<Zone>,
    pub wanted: Wanted,
}

#[derive(Default)]
pub enum Wanted {
    #[default]
    All,
    /// A booking, a request or a reservation of this name.
    Named(Name),
    /// Only a reservation of this name. A user who may use a shared reservation may not be allowed
    /// to see its owner's requests.
    Reservation(Name),
}

#[derive(Default)]
pub struct Fleet {
    /// The rows, with the most urgent first.
    pub capacity: Vec<Capacity>,
    /// What could not be read of each project's main list.
    pub gaps: Vec<(Project, Gap)>,
    /// What could not be read of each project's lesser list.
    pub lesser_gaps: Vec<(Project, Gap)>,
}

pub enum Gap {
    /// The list failed, and gave no items.
    Failed(api::Error),
    /// These zones did not answer.
    Zones(BTreeSet<String>),
}

/// The two lists of one project, before they are joined.
pub struct Lists {
    pub project: Project,
    pub requests: Items<Request>,
    reservations: Items<Reservation>,
}

/// As much of a list as could be read.
pub struct Items<T> {
    pub items: Vec<T>,
    pub gap: Option<Gap>,
}

impl Fleet {
    pub fn requests(&self) -> impl Iterator<Item = &Status> {
        self.capacity.iter().filter_map(Capacity::status)
    }

    /// True unless the project's main list failed altogether.
    pub fn has_answer_from(&self, project: &Project) -> bool {
        !self.gaps.iter().any(|(it, gap)| it == project && matches!(gap, Gap::Failed(_)))
    }
}

impl Query {
    /// The calls that a dry run shows: one for the first page of each project's requests.
    pub fn first_calls(&self) -> Vec<Call<api::Page>> {
        self.projects.iter().map(|project| self.call(Collection::Requests, project)).collect()
    }

    fn call(&self, collection: Collection, project: &Project) -> Call<api::Page> {
        Call::list(collection, project, self.zone.as_ref())
    }

    pub async fn run(&self, job: Job<'_>) -> Fleet {
        self.join(job, self.list(job).await)
    }

    /// Reads both lists of every project at once. A failure becomes a gap.
    pub async fn list(&self, job: Job<'_>) -> Vec<Lists> {
        join_all(self.projects.iter().map(|project| self.lists_of(job, project))).await
    }

    /// Joins the lists into rows. A project whose main list failed gives none.
    pub fn join(&self, job: Job, lists: Vec<Lists>) -> Fleet {
        let mut fleet = Fleet::default();
        for one in lists.into_iter().map(|lists| self.rows_of(job, lists)) {
            fleet.capacity.extend(one.capacity);
            fleet.gaps.extend(one.gaps);
            fleet.lesser_gaps.extend(one.lesser_gaps);
        }
        // One project may have been named twice, by its ID and by its number.
        let mut seen = BTreeSet::new();
        fleet.capacity.retain(|it| {
            let names = [it.address().unique(), it.zone(), it.name()].map(String::from);
            seen.insert((it.status().is_some(), names))
        });
        let now = job.now();
        fleet.capacity.sort_by_cached_key(|it| it.urgency(now));
        fleet
    }

    async fn lists_of(&self, job: Job<'_>, project: &Project) -> Lists {
        let (requests, reservations) = tokio::join!(
            list(job, self.call(Collection::Requests, project), |it| it.request(job.catalog)),
            list(job, self.call(Collection::Reservations, project), |it| {
                it.reservation(job.catalog)
            }),
        );
        Lists { project: project.clone(), requests, reservations }
    }

    fn rows_of(&self, job: Job, Lists { project, requests, reservations }: Lists) -> Fleet {
        let (gap, lesser_gap) = match self.wanted {
            Wanted::Reservation(_) => (reservations.gap, requests.gap),
            Wanted::All | Wanted::Named(_) => (requests.gap, reservations.gap),
        };
        let of_project = |gap: Option<Gap>| Vec::from_iter(gap.map(|gap| (project.clone(), gap)));
        if let Some(Gap::Failed(_)) = gap {
            return Fleet { gaps: of_project(gap), ..Fleet::default() };
        }

        let now = job.now();
        let is_wanted = self.wanted.test(&requests.items, now);
        let follow_ons = FollowOns::among(&requests.items, now);
        let followers = requests.items.iter().map(|it| follow_ons.of(it).map(booking::name_of));
        let followers = Vec::from_iter(followers);
        let statuses = requests.items.into_iter().zip(followers).map(|(request, follower)| {
            let mut status = Status::new(project.clone(), request, job.catalog, now);
            status.followed_by = follower;
            status
        });
        let mut capacity = capacity::share_out(&project, statuses.collect(), reservations.items);
        capacity.retain(is_wanted);
        Fleet { capacity, gaps: of_project(gap), lesser_gaps: of_project(lesser_gap) }
    }
}

impl Wanted {
    pub fn name(&self) -> Option<&Name> {
        match self {
            Self::All => None,
            Self::Named(name) | Self::Reservation(name) => Some(name),
        }
    }

    /// Makes the filter that keeps the wanted rows of a project that has these requests.
    fn test<'a>(&'a self, requests: &[Request], now: Time) -> impl Fn(&Capacity) -> bool + use<'a> {
        let chosen = match self {
            Self::All => Vec::new(),
            Self::Named(name) => booking::to_show(name, requests, now),
            Self::Reservation(name) => booking::makers(name, requests, now),
        };
        let chosen = Vec::from_iter(chosen.into_iter().cloned());
        move |capacity| match (self.name(), capacity.status()) {
            (None, _) => true,
            (Some(_), Some(status)) => chosen.iter().any(|it| it.is(&status.request)),
            (Some(name), None) => capacity.name() == &**name,
        }
    }
}

/// Reads every page of a list. A list that fails part of the way gives a gap and no items.
async fn list<T>(job: Job<'_>, call: Call<api::Page>, read: impl Fn(Resource) -> T) -> Items<T> {
    let mut items = Vec::new();
    match lists::each(job, call, |resource| items.push(read(resource))).await {
        Ok(zones) => Items { items, gap: (!zones.is_empty()).then_some(Gap::Zones(zones)) },
        Err(error) => Items { items: Vec::new(), gap: Some(Gap::Failed(error)) },
    }
}
