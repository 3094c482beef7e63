//! How each tool is told to run on a reservation: a command or a piece of configuration, in which
//! capitals mark what the user fills in.

mod gcloud;
mod recipe;
mod skypilot;
mod slurm;
mod terraform;
mod tool;
mod vertex;
mod xpk;

use self::recipe::Recipe;
use self::tool::{Addresses, Tool};
use crate::cli::caveats::{self, Circumstances, comment};
use crate::cli::launch;
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::machines::Machines;
use crate::domain::compute::reservation::Reservation;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::search::quota::{Quotas, Shortage};
use crate::domain::values::choice::Consumer;
use crate::domain::values::names::{Id, Name, Project, Zone};
use crate::suggestion::{Script, Suggestion};

/// Who is to start the VMs, and with what.
pub struct User<'a> {
    pub project: &'a Project,
    pub tool: Consumer,
    pub quotas: &'a Quotas,
    /// All the capacity that the user gets instructions for.
    pub all: &'a [Capacity],
}

pub struct Instructions {
    pub text: String,
    /// The quota that is too small for what the text starts.
    pub shortages: Vec<Shortage>,
}

/// Writes the instructions for the reservations of one capacity.
struct Writer<'a> {
    user: &'a User<'a>,
    tool: Tool,
    catalog: &'a Catalog,
    has_addresses: bool,
    has_begun: bool,
    /// The names of the reservations that come before the next one.
    earlier: Vec<Name>,
    /// The batches that have been given a recipe so far.
    served: Vec<Machines>,
}

/// The names come from a server and go into a shell or a file, so there are no instructions unless
/// all are plain.
pub fn write(capacity: &Capacity, user: &User, context: &Context) -> Option<Instructions> {
    let reservations = capacity.to_use();
    let zone: Zone = capacity.zone().parse().ok()?;
    let mut writer = Writer {
        user,
        tool: Tool::of(user.tool),
        catalog: context.catalog(),
        has_addresses: true,
        has_begun: capacity.is_delivered(),
        earlier: earlier_names(capacity, user.all),
        served: Vec::new(),
    };
    let mut shortages = writer.shortages(&reservations, &zone);
    writer.has_addresses = !shortages.iter().any(Shortage::is_of_addresses);

    let mut steps = Vec::new();
    for reservation in &reservations {
        if !is_plain(reservation) {
            return None;
        }
        let name = reservation.name.parse().ok()?;
        let id = Id { project: capacity.project().clone(), zone: zone.clone(), name };
        let served_before = writer.served.len();
        let own = writer.steps(&id, reservation);
        let is_served = writer.served.len() > served_before;
        if user.tool == Consumer::Vertex && is_served && !reservation.allows_vertex {
            steps.push(format!("# First, once: {}", allow_vertex(&id, capacity, context)));
        }
        steps.extend(own);
        writer.earlier.push(id.name);
    }
    if writer.served.is_empty() {
        shortages.clear();
    } else {
        if capacity.is_delivered() && capacity.usage().is_none() {
            steps.insert(0, comment("What is in use cannot be read, so this counts on none."));
        }
        steps.extend(writer.closing_notes(&reservations));
    }
    (!steps.is_empty()).then(|| Instructions { text: steps.join("\n"), shortages })
}

/// The commands that start these VMs in `project`, which need not own the reservation, if gcloud can.
pub fn start(
    project: &Project,
    id: &Id,
    reservation: &Reservation,
    vms: &[Machines],
    has_addresses: bool,
) -> Option<Script> {
    let suits_gcloud = |batch: &Machines| batch.series.tools.contains(&Consumer::Vm);
    if !is_plain(reservation) || !vms.iter().all(suits_gcloud) {
        return None;
    }
    let mut taken = reservation.usage?.in_use;
    let mut commands = Vec::new();
    for machines in vms {
        let recipe = Recipe {
            project,
            id,
            reservation,
            earlier: &[],
            machines,
            taken,
            has_addresses,
            has_begun: true,
        };
        commands.extend(recipe.start());
        taken += machines.units();
    }
    Some(launch::script(commands, vms, has_addresses))
}

impl Writer<'_> {
    /// The VMs that take up `count` of the reservation's VMs or chips, as the tool starts them.
    fn batches(&self, reservation: &Reservation, count: u32) -> Vec<Machines> {
        let mut batches = reservation.machines(count, self.catalog);
        for batch in &mut batches {
            batch.boot_disk_gb = batch.boot_disk_gb.max(self.tool.least_disk_gb);
            // Most teams boot an image of their own, except on TPUs, which need Google's.
            if batch.slices.is_none() {
                batch.image = None;
            }
        }
        batches
    }

    /// The quota that is too small for the tool to start all that is idle.
    fn shortages(&self, reservations: &[Reservation], zone: &Zone) -> Vec<Shortage> {
        if !self.tool.takes_quota {
            return Vec::new();
        }
        let mut idle = Vec::new();
        for reservation in reservations {
            idle.extend(self.batches(reservation, reservation.usage.map_or(0, |it| it.idle())));
        }
        let mut shortages = self.user.quotas.shortages(self.user.project, &zone.region(), &idle);
        if self.tool.addresses == Addresses::Never {
            shortages.retain(|shortage| !shortage.is_of_addresses());
        }
        shortages
    }

    fn steps(&mut self, id: &Id, reservation: &Reservation) -> Vec<String> {
        let name = &id.name;
        let Some(usage) = reservation.usage else {
            return vec![comment(&format!("The size of {name} is not known yet."))];
        };
        let all = usage.usable();
        let mut taken = if self.tool.declares_pool { 0 } else { usage.in_use };
        let batches = self.batches(reservation, all - taken);
        if batches.is_empty() {
            return vec![comment(&match all {
                _ if reservation.hardware.is_none() => {
                    format!("gcap does not know what fills {name}.")
                }
                _ if usage.count == 0 => format!("{name} holds nothing just now."),
                0 => format!("Google cannot supply any of the VMs of {name} just now."),
                _ => format!("All of {name} is in use, so there is nothing to start."),
            })];
        }

        let (mut steps, mut is_served) = (Vec::new(), false);
        for batch in batches {
            let recipe = Recipe {
                project: self.user.project,
                id,
                reservation,
                earlier: &self.earlier,
                machines: &batch,
                taken,
                has_addresses: self.has_addresses,
                has_begun: self.has_begun,
            };
            let own = recipe.steps(self.user.tool);
            taken += batch.units();
            match own {
                Ok(own) => {
                    steps.extend(own);
                    self.served.push(batch);
                    is_served = true;
                }
                Err(why) if steps.contains(&why) => {}
                Err(why) => steps.push(why),
            }
        }
        if is_served && self.tool.declares_pool && usage.in_use > 0 {
            let in_use = usage.in_use;
            let note = format!(
                "This declares all {all}, with {in_use} in use now. Take off any that another pool uses."
            );
            steps.insert(0, comment(&note));
        }
        if is_served && taken < all {
            steps.push(comment(&format!("This leaves out {} more.", all - taken)));
        }
        steps
    }

    fn closing_notes(&self, reservations: &[Reservation]) -> Vec<String> {
        // The VMs that run already are part of the cluster.
        let usages = reservations.iter().filter_map(|reservation| reservation.usage);
        let is_cluster = usages.map(|usage| u64::from(usage.usable())).sum::<u64>() > 1;
        let circumstances = Circumstances {
            takes_image: self.tool.takes_image,
            drops_addresses: !self.has_addresses && self.tool.addresses == Addresses::IfAvailable,
            // A VM that names its reservation is refused before the window. One that does not starts.
            is_early: !self.has_begun && !reservations.iter().all(Reservation::must_be_named),
            network_page: if is_cluster { self.tool.network_page } else { None },
        };
        caveats::beside(&self.served, circumstances)
    }
}

/// The names of the reservations that began before this capacity did. Those keep their names in a
/// recipe, so that a namesake which is booked later renames nothing that runs.
fn earlier_names(capacity: &Capacity, all: &[Capacity]) -> Vec<Name> {
    let mut by_age = Vec::from_iter(all);
    by_age.sort_by_key(|it| (it.start(), it.zone(), it.project()));
    let earlier = by_age.into_iter().take_while(|other| !std::ptr::eq(*other, capacity));
    earlier.flat_map(Capacity::reservation_names).filter_map(|name| name.parse().ok()).collect()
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
