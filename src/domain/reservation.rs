//! The reservation that a request delivers, and a change to who may use it.

use super::lifecycle::Request;
use super::names::{Id, Project};
use super::problems::{Field, Problems, listed};
use super::sharing::{SharedProject, is_number};

#[derive(Clone)]
pub struct Reservation {
    pub name: String,
    pub zone: String,
    /// The project in its link.
    pub owner: Option<String>,
    /// VMs or chips.
    pub in_use: Option<u32>,
    /// The VMs that can be used now. Google gives no such figure for chips.
    pub assured: Option<u32>,
    pub health: Option<String>,
    pub allows_vertex: bool,
    pub is_shared: bool,
    pub shared_with: Vec<SharedProject>,
}

pub struct ShareChange {
    pub reservation: Id,
    pub vertex: Option<bool>,
    pub add: Vec<Project>,
    /// By the keys under which the reservation lists them.
    pub remove: Vec<String>,
    pub was_local: bool,
}

impl Reservation {
    /// A list also has the reservations that other projects share with this one.
    pub fn belongs_to(&self, held: &Request, project: &Project) -> bool {
        let is_foreign =
            |owner: &String| **owner != **project && is_number(owner) == is_number(project);
        self.zone == held.zone
            && held.reservations().any(|name| *name == self.name)
            && !self.owner.as_ref().is_some_and(is_foreign)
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

    /// Whether it is as `change` leaves it. There is no telling where a number may stand for an ID.
    pub fn reflects(&self, change: &ShareChange) -> Option<bool> {
        let has = |project: &str| self.shared_with.iter().any(|shared| shared.is(project));
        let might_have =
            |project: &str| self.shared_with.iter().any(|shared| shared.might_be(project));
        let missing: Vec<_> = change.add.iter().filter(|project| !has(project)).collect();
        if change.vertex.is_some_and(|allows| allows != self.allows_vertex)
            || change.remove.iter().any(|key| has(key))
            || missing.iter().any(|project| !might_have(project))
        {
            return Some(false);
        }
        missing.is_empty().then_some(true)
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
