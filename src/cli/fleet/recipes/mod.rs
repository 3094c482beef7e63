//! How each tool is told to run on a reservation: a command or a piece of configuration, in which
//! capitals mark what the user fills in.

mod gcloud;
mod others;
mod terraform;

use crate::cli::launch::{self, GPU_NETWORK, NO_ADDRESS};
use crate::context::Context;
use crate::domain::catalog::machines::{Machines, has_roce};
use crate::domain::compute::reservation::Reservation;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::search::quota::{Quotas, Shortage};
use crate::domain::values::choice::Consumer;
use crate::domain::values::names::{Id, Name, Project, Zone, shared_path};
use crate::domain::values::problems::counted;
use crate::suggestion::{Script, Suggestion, continued};
use crate::ui::wrap;

/// Who is to start the VMs, and with what.
pub struct User<'a> {
    pub project: &'a Project,
    pub tool: Consumer,
    pub quotas: &'a Quotas,
}

pub struct Instructions {
    pub text: String,
    /// The quota that is too small for what the text starts.
    pub shortages: Vec<Shortage>,
}

/// For one batch of VMs on one reservation.
struct Recipe<'a> {
    project: &'a Project,
    id: &'a Id,
    reservation: &'a Reservation,
    machines: &'a Machines,
    /// The VMs or chips that are taken by others: those in use, or by earlier batches.
    taken: u32,
    has_addresses: bool,
}

/// The names come from a server and go into a shell or a file, so there are no instructions unless
/// all are plain.
pub fn write(capacity: &Capacity, user: &User, context: &Context) -> Option<Instructions> {
    let reservations = capacity.to_use();
    let zone: Zone = capacity.zone().parse().ok()?;
    let idle = |reservation: &Reservation| {
        let count = reservation.usage.map_or(0, |usage| usage.idle());
        reservation.machines(count, context.catalog())
    };
    let idle = Vec::from_iter(reservations.iter().flat_map(idle));
    let mut shortages = user.quotas.shortages(user.project, &zone.region(), &idle);
    // Vertex AI has quota of its own, and Slurm's nodes have no external address.
    shortages.retain(|it| match user.tool {
        Consumer::Vertex => false,
        tool => tool != Consumer::Slurm || !it.is_of_addresses(),
    });
    let has_addresses = !shortages.iter().any(Shortage::is_of_addresses);

    let mut steps = Vec::new();
    for reservation in &reservations {
        let name = reservation.name.parse().ok().filter(|_| is_plain(reservation))?;
        let id = Id { project: capacity.project().clone(), zone: zone.clone(), name };
        let own = steps_for(&id, reservation, user, has_addresses, context);
        if user.tool == Consumer::Vertex && can_work(&own) && !reservation.allows_vertex {
            steps.push(format!("# First, once: {}", allow_vertex(&id, capacity, context)));
        }
        steps.extend(own);
    }
    if can_work(&steps) {
        if capacity.is_delivered() && capacity.usage().is_none() {
            steps.insert(0, comment("What is in use cannot be read, so this counts on none."));
        }
        steps.extend(closing_notes(user.tool, &reservations, has_addresses).map(String::from));
    } else {
        shortages.clear();
    }
    (!steps.is_empty()).then(|| Instructions { text: steps.join("\n"), shortages })
}

/// The commands that start these VMs in the project that owns the reservation, if gcloud can.
pub fn start(
    id: &Id,
    reservation: &Reservation,
    vms: &[Machines],
    has_addresses: bool,
) -> Option<Script> {
    let mut taken = reservation.usage.filter(|_| is_plain(reservation))?.in_use;
    let mut commands = Vec::new();
    for machines in vms {
        let recipe =
            Recipe { project: &id.project, id, reservation, machines, taken, has_addresses };
        if recipe.lacks_vms().is_some() {
            return None;
        }
        commands.extend(recipe.start());
        taken += machines.units();
    }
    Some(launch::script(commands, vms, has_addresses))
}

fn steps_for(
    id: &Id,
    reservation: &Reservation,
    user: &User,
    has_addresses: bool,
    context: &Context,
) -> Vec<String> {
    let name = &id.name;
    let Some(usage) = reservation.usage else {
        return vec![comment(&format!("The size of {name} is not known yet."))];
    };
    // These tools are told the whole pool, and would remove the VMs that a lower count leaves out.
    let is_whole = matches!(user.tool, Consumer::Slurm | Consumer::Xpk | Consumer::Terraform);
    let mut taken = if is_whole { 0 } else { usage.in_use };
    let batches = reservation.machines(usage.usable() - taken, context.catalog());
    if batches.is_empty() {
        return vec![comment(&match usage.usable() {
            _ if reservation.hardware.is_none() => format!("gcap does not know what fills {name}."),
            _ if usage.count == 0 => format!("{name} holds nothing just now."),
            0 => format!("Google cannot supply any of the VMs of {name} just now."),
            _ => format!("All of {name} is in use, so there is nothing to start."),
        })];
    }

    let mut steps = Vec::new();
    for machines in &batches {
        let project = user.project;
        let recipe = Recipe { project, id, reservation, machines, taken, has_addresses };
        steps.extend(recipe.steps(user.tool));
        taken += machines.units();
    }
    // A tool that cannot serve says so for each batch.
    steps.dedup_by(|a, b| a == b && a.starts_with('#'));
    if can_work(&steps) && is_whole && usage.in_use > 0 {
        let all = usage.usable();
        let in_use = usage.in_use;
        let note = format!(
            "This declares all {all}, with {in_use} in use now. Take off any that another pool uses."
        );
        steps.insert(0, comment(&note));
    }
    if can_work(&steps) && taken < usage.usable() {
        steps.push(comment(&format!("This leaves out {} more.", usage.usable() - taken)));
    }
    steps
}

fn closing_notes(
    tool: Consumer,
    reservations: &[Reservation],
    has_addresses: bool,
) -> impl Iterator<Item = &'static str> {
    use Consumer::{Gke, Mig, Terraform, Vertex, Vm, Xpk};
    let is_cluster = |it: &Reservation| {
        it.hardware.as_ref().is_some_and(|hardware| has_roce(hardware.model()))
            && it.usage.is_some_and(|usage| usage.usable() > 1)
    };
    // Vertex AI and xpk make their networks themselves.
    let needs_network = !matches!(tool, Vertex | Xpk) && reservations.iter().any(is_cluster);
    let drops_addresses = !has_addresses && matches!(tool, Vm | Mig | Gke | Terraform);
    drops_addresses.then_some(NO_ADDRESS).into_iter().chain(needs_network.then_some(GPU_NETWORK))
}

/// `share` changes a reservation that is a request's only one.
fn allow_vertex(id: &Id, capacity: &Capacity, context: &Context) -> Suggestion {
    let request = capacity.status().filter(|_| capacity.reservation_names().len() == 1);
    match request.and_then(|status| status.id()) {
        Some(Id { name, project, .. }) => {
            let share = context.settings.invocation.in_project(&format!("share {name}"), &project);
            share.switch_if("vertex", true)
        }
        None => Suggestion::gcloud(&format!("compute reservations update {}", id.name))
            .flag("zone", &id.zone)
            .flag("reservation-sharing-policy", "ALLOW_ALL")
            .flag("project", &id.project),
    }
}

fn is_plain(Reservation { attachments, placement_policies, .. }: &Reservation) -> bool {
    let is_name = |text: &String| text.parse::<Name>().is_ok_and(|name| *name == **text);
    let is_words = |text: &String| text.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ');
    attachments.accelerators.iter().map(|gpu| &gpu.kind).chain(placement_policies).all(is_name)
        && attachments.min_cpu_platform.iter().all(is_words)
}

fn can_work(steps: &[String]) -> bool {
    steps.iter().flat_map(|step| step.lines()).any(|line| !line.starts_with('#'))
}

fn comment(text: &str) -> String {
    Vec::from_iter(wrap("  ", text).iter().map(|line| format!("#{}", &line[1..]))).join("\n")
}

impl Recipe<'_> {
    fn steps(&self, tool: Consumer) -> Vec<String> {
        match tool {
            Consumer::Vm => self.vms(),
            Consumer::Mig => self.mig(),
            Consumer::Gke => self.gke(),
            Consumer::Vertex => vec![self.vertex()],
            Consumer::Slurm => vec![self.slurm()],
            Consumer::Xpk => vec![self.xpk()],
            Consumer::SkyPilot => vec![self.skypilot()],
            Consumer::Terraform => self.terraform(),
        }
    }

    /// Otherwise any matching VM uses it, and users report that one which names it is refused.
    fn is_specific(&self) -> bool {
        self.reservation.calendar || self.reservation.is_specific
    }

    /// Whether its VMs take the provisioning model `RESERVATION_BOUND`.
    fn is_bound(&self) -> bool {
        self.reservation.calendar || (self.reservation.is_dense && self.is_specific())
    }

    /// The reservation as a VM names it, if a VM may.
    fn target(&self) -> Option<String> {
        let Id { project: owner, name, .. } = self.id;
        let is_local = !self.reservation.is_shared && owner == self.project;
        self.is_specific()
            .then(|| if is_local { name.to_string() } else { shared_path(owner, name) })
    }

    /// What the names of the things that are made begin with. It leaves room for their endings, and
    /// differs from that of any batch that was started before.
    fn base(&self, longest: usize) -> String {
        match self.taken {
            0 => self.id.name.shortened(longest).to_string(),
            taken => self.id.name.ending_in(&format!("-from-{taken}"), longest).to_string(),
        }
    }

    /// Says why these TPUs cannot be had as plain VMs, if so.
    fn lacks_vms(&self) -> Option<String> {
        let lacks = self.machines.slices.as_ref()?.tpu.lacks_vms;
        lacks.then(|| {
            comment("Compute Engine does not offer these TPUs as plain VMs; see --for=gke.")
        })
    }

    /// For a tool that can be told only the machine type and its GPUs: says why that is not enough,
    /// if it is not.
    fn mismatch(&self, tool: &str) -> Option<String> {
        let Machines { local_ssds, min_cpu_platform, placement_policies, .. } = self.machines;
        let disks = (!local_ssds.is_empty()).then(|| counted(local_ssds.len(), "local SSD"));
        let platform = min_cpu_platform.iter().map(|name| format!("the CPU platform {name}"));
        let policies = placement_policies.iter().map(|name| format!("the placement policy {name}"));
        let asked = Vec::from_iter(disks.into_iter().chain(platform).chain(policies)).join(" and ");
        (!asked.is_empty()).then(|| {
            comment(&format!(
                "To match {}, each {} must also have {asked}. gcap knows of no way to tell {tool} \
                 that; see --for=vm.",
                self.id.name,
                self.machines.type_and_gpus()
            ))
        })
    }

    fn command(&self, command: &str, flags: impl IntoIterator<Item = String>) -> String {
        let project = format!("--project={}", self.project);
        continued([command.into()].into_iter().chain(flags).chain([project]), "").join("\n")
    }
}
