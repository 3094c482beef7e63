//! A reservation, on which VMs run, and a change to who may use it.

use super::request::Request;
use super::sharing::{Match, SharedProject, is_number};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::catalog::machines::Machines;
use crate::domain::values::choice::Deployment;
use crate::domain::values::names::{Address, Id, Project};
use crate::domain::values::problems::{Field, Problems, listed};
use crate::domain::values::time::Time;

/// What logic reads of a reservation. Any part may be missing from a reply.
#[derive(Clone, Default)]
pub struct Reservation {
    pub name: String,
    pub zone: String,
    pub address: Address,
    pub state: String,
    pub description: String,
    pub created: Option<Time>,
    /// When Google is to delete it.
    pub ends: Option<Time>,
    /// A VM must match these three. How many there are is in `usage`.
    pub hardware: Option<Hardware>,
    pub attachments: Attachments,
    pub placement_policies: Vec<String>,
    /// Only VMs that name it may use it.
    pub is_specific: bool,
    pub is_dense: bool,
    pub calendar: bool,
    pub usage: Option<Usage>,
    pub health: Option<String>,
    pub maintenance: Option<Maintenance>,
    pub allows_vertex: bool,
    pub is_shared: bool,
    pub shared_with: Vec<SharedProject>,
}

/// VMs or chips, at this moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub count: u32,
    /// Never more than `count`.
    pub in_use: u32,
    /// Those that can be used, from `in_use` to `count`. Google gives no such figure for chips.
    pub assured: Option<u32>,
}

/// Google may announce it before it has times.
#[derive(Clone, Copy)]
pub struct Maintenance {
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub is_under_way: bool,
}

pub struct ShareChange {
    pub reservation: Id,
    pub vertex: Option<bool>,
    pub add: Vec<Project>,
    /// By the keys under which the reservation lists them.
    pub remove: Vec<String>,
    pub was_local: bool,
}

impl Usage {
    /// Google's figures need not agree with one another.
    pub fn new(count: u32, in_use: u32, assured: Option<u32>) -> Self {
        let count = count.max(in_use);
        Self { count, in_use, assured: assured.map(|assured| assured.clamp(in_use, count)) }
    }

    pub fn usable(self) -> u32 {
        self.assured.unwrap_or(self.count)
    }

    pub fn idle(self) -> u32 {
        self.usable() - self.in_use
    }

    /// Those that are paid for, and that Google cannot supply just now.
    pub fn unavailable(self) -> Option<u32> {
        Some(self.count - self.assured?)
    }

    /// Takes out up to `most`, beginning with those that are in use.
    pub fn take(&mut self, most: u32) -> Self {
        let taken = Self {
            count: self.count.min(most),
            in_use: self.in_use.min(most),
            assured: self.assured.map(|assured| assured.min(most)),
        };
        self.count -= taken.count;
        self.in_use -= taken.in_use;
        self.assured = self.assured.map(|assured| assured.saturating_sub(most));
        taken
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            count: self.count.saturating_add(other.count),
            in_use: self.in_use.saturating_add(other.in_use),
            assured: self.assured.zip(other.assured).map(|(a, b)| a.saturating_add(b)),
        }
    }
}

impl Reservation {
    /// One of a request's, as far as the request tells what it is like.
    pub fn promised(name: &str, request: &Request) -> Self {
        let shared_with = request.shared_with.clone();
        let name = name.into();
        let zone = request.zone.clone();
        Self { name, zone, is_shared: request.shared, shared_with, ..Self::default() }
            .made_by(request)
    }

    /// Fills in what a reply leaves out and the request says.
    pub fn made_by(mut self, request: &Request) -> Self {
        if self.hardware.is_none() {
            self.hardware.clone_from(&request.hardware);
            self.attachments.clone_from(&request.attachments);
        }
        self.is_specific |= request.is_specific;
        self.is_dense |= request.deployment == Some(Deployment::Dense);
        self.calendar |= request.calendar;
        self
    }

    /// The batches of VMs that match this reservation, and take up `count` of its VMs or chips.
    pub fn machines(&self, count: u32, catalog: &Catalog) -> Vec<Machines> {
        let Some(hardware) = &self.hardware else { return Vec::new() };
        let mut batches = Machines::with(&hardware.with_count(count), &self.attachments, catalog);
        for batch in &mut batches {
            batch.placement_policies.clone_from(&self.placement_policies);
        }
        batches
    }

    pub fn is_ready(&self) -> bool {
        !["CREATING", "DELETING", "INVALID"].contains(&&*self.state)
    }

    /// A list may also have the reservations that other projects share with this one.
    pub fn is_owned_by(&self, project: &Project) -> bool {
        let is_foreign =
            |owner: &str| owner != &**project && is_number(owner) == is_number(project);
        !self.address.project().is_some_and(is_foreign)
    }

    /// True if VMs in this project certainly cannot use it.
    pub fn shuts_out(&self, project: &Project, owner: &Project) -> bool {
        let owner = SharedProject::named(owner.to_string());
        let may_be_it = |one: &SharedProject| one.is(project) || one.might_be(project);
        // Sharing with folders or an organization lists no projects.
        let is_unlisted = self.is_shared && self.shared_with.is_empty();
        !is_unlisted && !may_be_it(&owner) && !self.shared_with.iter().any(may_be_it)
    }

    /// The key by which to stop sharing with a project. There is none if it is not shared with it.
    pub fn key_of(&self, project: &Project, problems: &mut Problems) -> Option<String> {
        if let Some(shared) = self.shared_with.iter().find(|shared| shared.is(project)) {
            return Some(shared.number().unwrap_or(project).into());
        } else if self.shared_with.iter().any(|shared| shared.might_be(project)) {
            let rule = format!(
                "Google lists the projects as {}; give one of those",
                listed(&self.shared_with)
            );
            problems.refuse(Field::RemovedProjects.with(project), rule);
        } else {
            problems
                .warn(Field::RemovedProjects.with(project), "it is not shared with this project");
        }
        None
    }

    /// Compares the reservation with what `change` should have made of it.
    pub fn reflects(&self, change: &ShareChange) -> Match {
        let has = |project: &str| self.shared_with.iter().any(|shared| shared.is(project));
        let might_have =
            |project: &str| self.shared_with.iter().any(|shared| shared.might_be(project));
        let missing: Vec<_> = change.add.iter().filter(|project| !has(project)).collect();
        if change.vertex.is_some_and(|allows| allows != self.allows_vertex)
            || change.remove.iter().any(|key| has(key))
            || missing.iter().any(|project| !might_have(project))
        {
            return Match::Different;
        }
        if missing.is_empty() { Match::Same } else { Match::Unclear }
    }
}

impl ShareChange {
    /// True if it lets anybody more use the reservation.
    pub fn widens(&self) -> bool {
        self.vertex == Some(true) || !self.add.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.vertex.is_none() && self.add.is_empty() && self.remove.is_empty()
    }
}
