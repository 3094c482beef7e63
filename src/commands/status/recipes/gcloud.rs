//! The recipes that are gcloud commands: VMs, a group that waits for the window, and node pools.

use super::{Recipe, comment};
use crate::domain::choice::Interface;
use crate::domain::hardware::LocalSsd;
use crate::domain::machines::{Machines, Slices, disk_to_name};
use crate::suggestion::quoted;

/// The machine types whose VMs a group can queue for a reservation.
const QUEUED: [&str; 5] = ["a4-", "a3-ultragpu-", "a3-megagpu-", "a3-highgpu-", "h4d-"];
/// These leave room for an ending, in the name of a VM and of a node pool.
pub(super) const LONGEST_BASE: usize = 50;
const LONGEST_POOL: usize = 37;

impl Recipe<'_> {
    pub(super) fn vms(&self) -> Vec<String> {
        if let Some(why) = self.lacks_vms() {
            return vec![why];
        } else if let Some(slices) = self.machines.linked() {
            return self.slices(slices);
        }
        let (base, place) = (self.id.name.shortened(LONGEST_BASE), self.place());
        if self.machines.count == 1 && self.taken == 0 {
            let flags = [place].into_iter().chain(self.vm_flags("maintenance-policy"));
            return vec![self.command(&format!("gcloud compute instances create {base}-1"), flags)];
        }
        // Google numbers the VMs on from the highest that the pattern has.
        let pattern = format!("--name-pattern='{base}-####'");
        let flags = [pattern, format!("--count={}", self.machines.count), place];
        let flags = flags.into_iter().chain(self.vm_flags("on-host-maintenance"));
        vec![self.command("gcloud compute instances bulk create", flags)]
    }

    /// A resize request waits for the reservation, so nobody has to be there at its start.
    pub(super) fn mig(&self) -> Vec<String> {
        let Machines { machine_type, count, .. } = self.machines;
        if !self.machines.is_of(&QUEUED) {
            let why =
                format!("A group cannot queue {machine_type} for a reservation; see --for=vm.");
            return vec![comment(&why)];
        } else if !self.is_bound() {
            let why = "A group queues VMs only for a specific, DENSE reservation; see --for=vm.";
            return vec![comment(why)];
        }
        let base = self.base(LONGEST_BASE);
        let request =
            [self.place(), format!("--resize-request={base}"), format!("--resize-by={count}")];
        vec![
            comment("Run these at any time after approval. The VMs start with the window."),
            self.template(),
            self.group(&base, 0, []),
            self.command(
                &format!("gcloud compute instance-groups managed resize-requests create {base}"),
                request,
            ),
        ]
    }

    pub(super) fn gke(&self) -> Vec<String> {
        let (machines, slices) = (self.machines, self.machines.linked());
        let mut steps = Vec::new();
        let mut flags = vec![
            "--cluster=CLUSTER".into(),
            "--location=CLUSTER_LOCATION".into(),
            format!("--node-locations={}", self.id.zone),
            format!("--machine-type={}", machines.machine_type),
            format!("--num-nodes={}", slices.map_or(machines.count, |it| it.hosts_each)),
        ];
        flags.extend(machines.gpus.iter().map(|gpu| {
            format!("--accelerator=type={},count={},gpu-driver-version=latest", gpu.kind, gpu.count)
        }));
        for (interface, flag) in [
            (Interface::Nvme, "--local-nvme-ssd-block=count"),
            (Interface::Scsi, "--local-ssd-count"),
        ] {
            let count = machines.local_ssds.iter().filter(|it| it.interface() == interface).count();
            flags.extend((count > 0).then(|| format!("{flag}={count}")));
        }
        flags.extend(self.cpu_platform());
        flags.extend(
            machines.placement_policies.iter().map(|it| format!("--placement-policy={it}")),
        );
        match slices {
            Some(slices) if slices.tpu.takes_policy => {
                steps.push(self.workload_policy(slices));
                flags.push(format!("--placement-policy={}", self.base(LONGEST_BASE)));
            }
            Some(slices) => flags.push(format!("--tpu-topology={}", slices.topology)),
            None => {}
        }
        flags.extend((!self.has_addresses).then(|| "--enable-private-nodes".into()));
        flags.extend(self.affinity());
        let pool = |number| {
            let name = format!("{}-{number}", self.base(LONGEST_POOL));
            self.command(&format!("gcloud container node-pools create {name}"), flags.clone())
        };
        steps.extend((1..=slices.map_or(1, |slices| slices.count)).map(pool));
        steps
    }

    /// A slice of several hosts is a group of its own.
    fn slices(&self, slices: &Slices) -> Vec<String> {
        let (project, region) = (self.project, self.id.zone.region());
        let base = self.base(LONGEST_BASE);
        let flags = [
            "--target-size-policy-mode=bulk".into(),
            format!(
                "--workload-policy=projects/{project}/regions/{region}/resourcePolicies/{base}"
            ),
        ];
        let group =
            |number| self.group(&format!("{base}-{number}"), slices.hosts_each, flags.clone());
        let groups = (1..=slices.count).map(group);
        [self.template(), self.workload_policy(slices)].into_iter().chain(groups).collect()
    }

    fn template(&self) -> String {
        let name = self.base(LONGEST_BASE);
        let command = format!("gcloud compute instance-templates create {name}");
        self.command(&command, self.vm_flags("maintenance-policy"))
    }

    fn group(&self, name: &str, size: u32, more: impl IntoIterator<Item = String>) -> String {
        let flags = [
            self.place(),
            format!("--size={size}"),
            format!("--template={}", self.base(LONGEST_BASE)),
            "--default-action-on-vm-failure=do-nothing".into(),
        ];
        let command = format!("gcloud compute instance-groups managed create {name}");
        self.command(&command, flags.into_iter().chain(more))
    }

    fn workload_policy(&self, slices: &Slices) -> String {
        let flags = [
            format!("--region={}", self.id.zone.region()),
            "--type=HIGH_THROUGHPUT".into(),
            format!("--accelerator-topology={}", slices.topology),
        ];
        let name = self.base(LONGEST_BASE);
        self.command(
            &format!("gcloud compute resource-policies create workload-policy {name}"),
            flags,
        )
    }

    /// gcloud's commands differ in their flag for a host's `maintenance`.
    fn vm_flags(&self, maintenance: &str) -> Vec<String> {
        let Machines { machine_type, local_ssds, placement_policies, .. } = self.machines;
        let mut flags = vec![format!("--machine-type={machine_type}")];
        let gpus = self.machines.attached_gpus().iter();
        flags
            .extend(gpus.map(|gpu| format!("--accelerator=type={},count={}", gpu.kind, gpu.count)));
        flags.extend(local_ssds.iter().map(local_ssd));
        flags.extend(self.cpu_platform());
        if !placement_policies.is_empty() {
            flags.push(format!("--resource-policies={}", placement_policies.join(",")));
        }
        let (project, family) = self.image();
        flags.extend([format!("--image-family={family}"), format!("--image-project={project}")]);
        flags.extend(disk_to_name(machine_type).map(|disk| format!("--boot-disk-type={disk}")));
        flags.extend((!self.has_addresses).then(|| "--no-address".into()));
        flags.extend(self.affinity());
        if self.is_bound() {
            flags.push("--provisioning-model=RESERVATION_BOUND".into());
            flags.push("--instance-termination-action=DELETE".into());
        }
        flags.extend(self.terminates().then(|| format!("--{maintenance}=TERMINATE")));
        flags
    }

    fn place(&self) -> String {
        format!("--zone={}", self.id.zone)
    }

    fn cpu_platform(&self) -> Option<String> {
        Some(format!("--min-cpu-platform={}", quoted(self.machines.min_cpu_platform.as_ref()?)))
    }

    fn affinity(&self) -> Vec<String> {
        let flags =
            |name| ["--reservation-affinity=specific".into(), format!("--reservation={name}")];
        self.target().into_iter().flat_map(flags).collect()
    }
}

fn local_ssd(disk: &LocalSsd) -> String {
    let size = disk.unusual_size_gb().map(|size| format!(",size={size}GB")).unwrap_or_default();
    format!("--local-ssd=interface={}{size}", disk.interface())
}
