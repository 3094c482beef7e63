//! The gcloud commands that start VMs: on a reservation, as Spot, by flex-start or on demand.

use chrono::TimeDelta;

use super::caveats::{self, Circumstances};
use crate::domain::catalog::hardware::LocalSsd;
use crate::domain::catalog::limits::LONGEST_TIMED_RUN;
use crate::domain::catalog::machines::{Machines, Slices};
use crate::domain::values::names::{Project, Zone};
use crate::domain::values::time::show_duration;
use crate::suggestion::{Script, Suggestion};

/// What gcloud adds to its usual scopes, which only read from Cloud Storage. A running VM's scopes
/// cannot change, and `cloud-platform` would give it all that its account may do, often as Editor.
pub const STORAGE_SCOPE: &str = "storage-rw";

/// One batch of VMs, and all that a command must say about them.
pub struct Launch<'a> {
    pub project: &'a Project,
    pub zone: &'a Zone,
    pub machines: &'a Machines,
    pub terms: Terms,
    pub has_addresses: bool,
}

/// How the VMs are paid for.
pub enum Terms {
    Reserved {
        /// The reservation as a VM names it, if a VM may.
        target: Option<String>,
        /// Whether the VMs take the provisioning model `RESERVATION_BOUND`.
        is_bound: bool,
    },
    Spot {
        /// Without this, the VMs run until they are preempted.
        run: Option<TimeDelta>,
    },
    FlexStart {
        run: TimeDelta,
    },
    OnDemand {
        run: TimeDelta,
    },
}

impl Launch<'_> {
    pub fn one(&self, name: &str) -> Suggestion {
        let create = Suggestion::gcloud(&format!("compute instances create {name}"));
        self.in_project(self.describe(create.flag("zone", self.zone), "maintenance-policy"))
    }

    /// Google numbers the VMs on from the highest that `pattern` has.
    pub fn bulk(&self, pattern: &str) -> Suggestion {
        self.finish_bulk(self.begin_bulk(pattern).flag("zone", self.zone))
    }

    /// The same, in whichever one zone of the region has room for them all.
    pub fn bulk_in_region(&self, pattern: &str) -> Suggestion {
        let create = self.begin_bulk(pattern).flag("region", self.zone.region());
        self.finish_bulk(create.flag("target-distribution-shape", "ANY_SINGLE_ZONE"))
    }

    fn begin_bulk(&self, pattern: &str) -> Suggestion {
        Suggestion::gcloud("compute instances bulk create")
            .flag("name-pattern", pattern)
            .flag("count", self.machines.count)
    }

    fn finish_bulk(&self, create: Suggestion) -> Suggestion {
        self.in_project(self.describe(create, "on-host-maintenance"))
    }

    /// An empty group, and a request that waits until it can fill the group all at once.
    pub fn queued(&self, name: &str) -> Vec<Suggestion> {
        let command = format!("compute instance-groups managed resize-requests create {name}");
        let request = Suggestion::gcloud(&command)
            .flag("zone", self.zone)
            .flag("resize-request", name)
            .flag("resize-by", self.machines.count);
        let group = self.group(name, 0, name);
        vec![self.template(name), self.in_project(group), self.in_project(request)]
    }

    /// A slice of several hosts is a group of its own.
    pub fn slices(&self, name: &str, slices: &Slices) -> Vec<Suggestion> {
        let policy = format!("regions/{}/resourcePolicies/{name}", self.zone.region());
        let group = |number| {
            let group = self.group(&format!("{name}-{number}"), slices.hosts_each, name);
            let group = group.flag("target-size-policy-mode", "bulk");
            self.in_project(group.flag("workload-policy", &policy))
        };
        let groups = (1..=slices.count).map(group);
        [self.template(name), self.workload_policy(name, slices)]
            .into_iter()
            .chain(groups)
            .collect()
    }

    pub fn workload_policy(&self, name: &str, slices: &Slices) -> Suggestion {
        let command = format!("compute resource-policies create workload-policy {name}");
        let policy = Suggestion::gcloud(&command)
            .flag("region", self.zone.region())
            .flag("type", "HIGH_THROUGHPUT")
            .flag("accelerator-topology", &slices.topology);
        self.in_project(policy)
    }

    fn template(&self, name: &str) -> Suggestion {
        let create = Suggestion::gcloud(&format!("compute instance-templates create {name}"));
        self.in_project(self.describe(create, "maintenance-policy"))
    }

    fn group(&self, name: &str, size: u32, template: &str) -> Suggestion {
        Suggestion::gcloud(&format!("compute instance-groups managed create {name}"))
            .flag("zone", self.zone)
            .flag("size", size)
            .flag("template", template)
            .flag("default-action-on-vm-failure", "do-nothing")
    }

    /// Adds what each VM is like. gcloud's commands differ in their flag for a host's `maintenance`.
    fn describe(&self, command: Suggestion, maintenance: &str) -> Suggestion {
        let Machines { machine_type, local_ssds, min_cpu_platform, placement_policies, .. } =
            self.machines;
        let mut command = command.flag("machine-type", machine_type);
        for gpus in self.machines.attached_gpus() {
            command =
                command.repeated("accelerator", format!("type={},count={}", gpus.kind, gpus.count));
        }
        for disk in local_ssds {
            command = command.repeated("local-ssd", local_ssd(disk));
        }
        let policies = (!placement_policies.is_empty()).then(|| placement_policies.join(","));
        let command = command
            .flag_if("min-cpu-platform", min_cpu_platform.as_ref())
            .flag_if("resource-policies", policies);
        let command = self
            .boot(command)
            .flag("scopes", format!("default,{STORAGE_SCOPE}"))
            .switch_if("no-address", !self.has_addresses);
        let command = self.terms.add_to(command, self.machines);
        let is_reserved = matches!(self.terms, Terms::Reserved { .. });
        if is_reserved && self.machines.series.must_migrate {
            command
        } else {
            command.flag(maintenance, "TERMINATE")
        }
    }

    fn boot(&self, command: Suggestion) -> Suggestion {
        let (project, family) = self.machines.image_names();
        let script = self.machines.image.and_then(|image| image.startup_script.as_ref());
        command
            .flag_if("boot-disk-type", self.machines.disk_to_name())
            .flag("image-family", family)
            .flag("image-project", project)
            .flag("boot-disk-size", format!("{}GB", self.machines.boot_disk_gb))
            .flag_if("metadata", script.map(|script| format!("startup-script={script}")))
    }

    fn in_project(&self, command: Suggestion) -> Suggestion {
        command.flag("project", self.project)
    }
}

impl Terms {
    fn add_to(&self, command: Suggestion, machines: &Machines) -> Suggestion {
        match self {
            Self::Reserved { target, is_bound } => {
                let command = command
                    .flag_if("reservation-affinity", target.as_ref().map(|_| "specific"))
                    .flag_if("reservation", target.as_ref());
                if *is_bound { deleted_at_end(command, "RESERVATION_BOUND") } else { command }
            }
            Self::Spot { run } => {
                deleted_at_end(command, "SPOT").flag_if("max-run-duration", run.map(time_limit))
            }
            Self::FlexStart { run } => deleted_at_end(command, "FLEX_START")
                .flag("max-run-duration", time_limit(*run))
                .flag("reservation-affinity", "none"),
            // Google wants leave to erase local SSDs, and refuses that flag where there are none.
            Self::OnDemand { run } => command
                .flag("instance-termination-action", "STOP")
                .flag("max-run-duration", time_limit(*run))
                .flag_if(
                    "discard-local-ssds-at-termination-timestamp",
                    machines.has_local_ssds().then_some(true),
                ),
        }
    }
}

fn deleted_at_end(command: Suggestion, model: &str) -> Suggestion {
    command.flag("provisioning-model", model).flag("instance-termination-action", "DELETE")
}

/// [`caveats::cut_short`] says so where this is less than the run.
fn time_limit(run: TimeDelta) -> String {
    show_duration(run.min(LONGEST_TIMED_RUN))
}

/// The `--name-pattern` for this many VMs, with digits to spare for later ones.
pub fn name_pattern(start: &str, count: u32) -> String {
    format!("{start}-{}", "#".repeat(count.to_string().len() + 2))
}

/// The commands that start these VMs, with what the user should know of them. If gcap has no recipe
/// for some of the VMs, the script has no commands, and says why.
pub fn script(commands: Vec<Suggestion>, vms: &[Machines], has_addresses: bool) -> Script {
    let refusals = caveats::once_each(vms.iter().filter_map(caveats::no_recipe));
    if !refusals.is_empty() {
        return Script { commands: Vec::new(), notes: refusals };
    }
    let is_cluster = vms.len() > 1 || vms.iter().any(|batch| batch.count > 1);
    let circumstances = Circumstances {
        takes_image: true,
        drops_addresses: !has_addresses,
        is_early: false,
        network_page: if is_cluster { Some(|network| &network.page) } else { None },
    };
    Script { commands, notes: caveats::beside(vms, circumstances) }
}

fn local_ssd(disk: &LocalSsd) -> String {
    let size = disk.unusual_size_gb().map(|size| format!(",size={size}GB")).unwrap_or_default();
    format!("interface={}{size}", disk.interface())
}
