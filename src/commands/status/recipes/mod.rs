//! How each tool is told to run on a reservation: a command or a piece of configuration, in which
//! capitals mark what the user fills in.

mod gcloud;
pub mod machines;
mod others;

use self::machines::Machines;
use crate::context::Context;
use crate::domain::choice::{Consumer, Deployment};
use crate::domain::names::{Id, Name, Project, Zone};
use crate::domain::status::Status;
use crate::suggestion::continued;

const GPU_NETWORK: &str = "\
# To work as one cluster, these VMs need two gVNIC networks and a RoCE network
# of eight subnets, which this does not set up. Without them there is no RDMA:
# https://docs.cloud.google.com/compute/docs/gpus/create-gpu-vm-a3u-a4";

struct Recipe<'a> {
    owner: &'a Project,
    zone: Zone,
    name: Name,
    machines: Machines,
    is_shared: bool,
    /// Otherwise any matching VM uses it, and users report that one which names it is refused.
    is_specific: bool,
    is_dense: bool,
    /// Its VMs take the provisioning model `RESERVATION_BOUND`.
    is_bound: bool,
}

/// The names come from a server and go into a shell, so there is no recipe unless all are valid.
pub(super) fn write(status: &Status, consumer: Consumer, context: &Context) -> Option<String> {
    let (held, Id { zone, name: request, .. }) = (&status.held, status.id()?);
    let (reservation, usable) = (status.reservations.first(), status.usable()?);
    if usable == 0 {
        return Some("# Google cannot supply any of these VMs just now.".into());
    }
    let is_dense = held.deployment == Some(Deployment::Dense);
    let recipe = Recipe {
        owner: &status.project,
        zone,
        name: held.reservation_name.as_ref()?.parse().ok()?,
        machines: Machines::of(&held.hardware.as_ref()?.with_count(usable), context.catalog()),
        is_shared: reservation.map_or(held.shared, |it| !it.shared_with.is_empty()),
        is_specific: held.calendar || held.is_specific,
        is_dense: held.calendar || is_dense,
        is_bound: held.calendar || (is_dense && held.is_specific),
    };
    let mut steps = match consumer {
        Consumer::Vm => recipe.vms(),
        Consumer::Mig => recipe.mig(),
        Consumer::Gke => recipe.gke(),
        Consumer::Vertex => vec![recipe.vertex()],
        Consumer::Slurm => vec![recipe.slurm()],
        Consumer::Xpk => vec![recipe.xpk()],
        Consumer::SkyPilot => vec![recipe.skypilot()],
    };
    let can_work = steps.iter().flat_map(|step| step.lines()).any(|line| !line.starts_with('#'));
    // Vertex AI and xpk make their networks themselves.
    let is_managed = matches!(consumer, Consumer::Vertex | Consumer::Xpk);
    if can_work && !is_managed && recipe.machines.need_gpu_network() {
        steps.push(GPU_NETWORK.into());
    }
    if can_work && consumer == Consumer::Vertex && !reservation.is_some_and(|it| it.allows_vertex) {
        let share =
            context.settings.invocation.in_project(&format!("share {request}"), &status.project);
        steps.insert(0, format!("# First, once: {}", share.switch_if("vertex", true)));
    }
    Some(steps.join("\n"))
}

impl Recipe<'_> {
    /// There is none for a reservation that must not be named.
    fn reservation(&self) -> Option<String> {
        self.is_specific.then(|| match self.is_shared {
            true => format!("projects/{}/reservations/{}", self.owner, self.name),
            false => self.name.to_string(),
        })
    }

    /// Whoever uses a shared reservation does so from a project of their own.
    fn command(&self, command: &str, flags: impl IntoIterator<Item = String>) -> String {
        let project = (!self.is_shared).then(|| format!("--project={}", self.owner));
        continued([command.into()].into_iter().chain(flags).chain(project), "").join("\n")
    }
}
