//! One batch of VMs on one reservation, and what every tool's recipe asks about it.

use super::tool::Tool;
use crate::cli::caveats::{self, comment};
use crate::domain::catalog::machines::Machines;
use crate::domain::compute::reservation::Reservation;
use crate::domain::values::choice::Consumer;
use crate::domain::values::names::{Id, Name, Project, shared_path};
use crate::domain::values::problems::counted;

/// The scopes for a tool that has no word for the usual ones. They let a VM write its checkpoints,
/// logs and metrics.
pub(super) const SCOPES: [&str; 3] = [
    "https://www.googleapis.com/auth/devstorage.read_write",
    "https://www.googleapis.com/auth/logging.write",
    "https://www.googleapis.com/auth/monitoring.write",
];

/// The commands or settings for one batch, or else a comment that says why there are none.
pub(super) type Steps = Result<Vec<String>, String>;

pub(super) struct Recipe<'a> {
    /// The project in which the VMs are to start.
    pub project: &'a Project,
    pub id: &'a Id,
    pub reservation: &'a Reservation,
    /// The names of the reservations whose recipes are printed with this one, and count as older.
    pub earlier: &'a [Name],
    pub machines: &'a Machines,
    /// The VMs or chips that are taken by others: those in use, or by earlier batches.
    pub taken: u32,
    pub has_addresses: bool,
    /// True if the reservation has its VMs or chips now.
    pub has_begun: bool,
}

impl Recipe<'_> {
    pub fn steps(&self, consumer: Consumer) -> Steps {
        let Machines { series, machine_type, .. } = self.machines;
        let Tool { write, name, takes_extras, .. } = Tool::of(consumer);
        if let Some(why) = caveats::no_recipe(self.machines) {
            return Err(why);
        } else if !series.tools.contains(&consumer) {
            let other = series.tools[0];
            return Err(comment(&format!(
                "gcap knows of no way to run {machine_type} with {name}; see --for={other}."
            )));
        } else if !takes_extras {
            self.check_nothing_more(name)?;
        }
        write(self)
    }

    /// Whether its VMs take the provisioning model `RESERVATION_BOUND`.
    pub fn is_bound(&self) -> bool {
        self.reservation.calendar || (self.reservation.is_dense && self.reservation.must_be_named())
    }

    /// The reservation as a VM names it, if a VM may.
    pub fn target(&self) -> Option<String> {
        let Id { project: owner, name, .. } = self.id;
        if !self.reservation.must_be_named() {
            None
        } else if self.reservation.is_shared || owner != self.project {
            Some(shared_path(owner, name))
        } else {
            Some(name.to_string())
        }
    }

    /// What the names of the things that are made begin with, in at most `longest` characters. It
    /// differs from that of any batch that was started before.
    pub fn base(&self, longest: usize) -> String {
        match self.taken {
            0 => self.distinct_name("", longest),
            taken => self.distinct_name(&format!("-from-{taken}"), longest),
        }
    }

    /// The reservation's name with this ending. It gets a number too if an earlier reservation
    /// would give the same, since a template, a node pool or a resource of Terraform has no zone.
    pub fn distinct_name(&self, ending: &str, longest: usize) -> String {
        let plain = self.id.name.ending_in(ending, longest);
        if self.earlier.iter().all(|other| other.ending_in(ending, longest) != plain) {
            return plain.to_string();
        }
        let number = self.earlier.len() + 1;
        self.id.name.ending_in(&format!("-no{number}{ending}"), longest).to_string()
    }

    /// For a tool that can be told only the machine type and its GPUs: fails if that is not enough.
    fn check_nothing_more(&self, tool: &str) -> Result<(), String> {
        let Machines { local_ssds, min_cpu_platform, placement_policies, .. } = self.machines;
        let mut asked = Vec::new();
        if !local_ssds.is_empty() {
            asked.push(counted(local_ssds.len(), "local SSD"));
        }
        asked.extend(min_cpu_platform.iter().map(|name| format!("the CPU platform {name}")));
        asked.extend(placement_policies.iter().map(|name| format!("the placement policy {name}")));
        if asked.is_empty() {
            return Ok(());
        }
        Err(comment(&format!(
            "To match {}, each {} must also have {}. gcap knows of no way to tell {tool} that; see \
             --for=vm.",
            self.id.name,
            self.machines.type_and_gpus(),
            asked.join(" and ")
        )))
    }
}
