//! The recipes that are gcloud commands: VMs, a group that waits for the window, and node pools.

use super::{Recipe, comment};
use crate::cli::launch::{Launch, Terms};
use crate::domain::values::choice::Interface;
use crate::suggestion::{Suggestion, quoted};

/// The machine types whose VMs a group can queue for a reservation.
const QUEUED: [&str; 5] = ["a4-", "a3-ultragpu-", "a3-megagpu-", "a3-highgpu-", "h4d-"];
/// These leave room for an ending, in the name of a VM and of a node pool.
pub(super) const LONGEST_BASE: usize = 50;
const LONGEST_POOL: usize = 37;

impl Recipe<'_> {
    pub(super) fn vms(&self) -> Vec<String> {
        match self.lacks_vms() {
            Some(why) => vec![why],
            None => self.start().iter().map(Suggestion::lines).collect(),
        }
    }

    pub(super) fn start(&self) -> Vec<Suggestion> {
        let launch = self.launch();
        let name = self.id.name.shortened(LONGEST_BASE);
        match self.machines.linked() {
            Some(slices) => launch.slices(&self.base(LONGEST_BASE), slices),
            None if self.machines.count == 1 && self.taken == 0 => {
                vec![launch.one(&format!("{name}-1"))]
            }
            None => vec![launch.bulk(&format!("{name}-####"))],
        }
    }

    /// A resize request waits for the reservation, so nobody has to be there at its start.
    pub(super) fn mig(&self) -> Vec<String> {
        if !self.machines.is_of(&QUEUED) {
            let machine_type = &self.machines.machine_type;
            let why =
                format!("A group cannot queue {machine_type} for a reservation; see --for=vm.");
            return vec![comment(&why)];
        } else if !self.is_bound() {
            let why = "A group queues VMs only for a specific, DENSE reservation; see --for=vm.";
            return vec![comment(why)];
        }
        let when = comment("Run these at any time after approval. The VMs start with the window.");
        let commands = self.launch().queued(&self.base(LONGEST_BASE));
        [when].into_iter().chain(commands.iter().map(Suggestion::lines)).collect()
    }

    pub(super) fn gke(&self) -> Vec<String> {
        let machines = self.machines;
        let slices = self.machines.linked();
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
        let platform = machines.min_cpu_platform.as_deref();
        flags.extend(platform.map(|name| format!("--min-cpu-platform={}", quoted(name))));
        flags.extend(
            machines.placement_policies.iter().map(|it| format!("--placement-policy={it}")),
        );
        match slices {
            Some(slices) if slices.tpu.takes_policy => {
                let name = self.base(LONGEST_BASE);
                steps.push(self.launch().workload_policy(&name, slices).lines());
                flags.push(format!("--placement-policy={name}"));
            }
            Some(slices) => flags.push(format!("--tpu-topology={}", slices.topology)),
            None => {}
        }
        flags.extend((!self.has_addresses).then(|| "--enable-private-nodes".into()));
        if let Some(name) = self.target() {
            flags.extend([
                "--reservation-affinity=specific".into(),
                format!("--reservation={name}"),
            ]);
        }
        let pool = |number| {
            let name = format!("{}-{number}", self.base(LONGEST_POOL));
            self.command(&format!("gcloud container node-pools create {name}"), flags.clone())
        };
        steps.extend((1..=slices.map_or(1, |slices| slices.count)).map(pool));
        steps
    }

    fn launch(&self) -> Launch<'_> {
        Launch {
            project: self.project,
            zone: &self.id.zone,
            machines: self.machines,
            terms: Terms::Reserved { target: self.target(), is_bound: self.is_bound() },
            has_addresses: self.has_addresses,
        }
    }
}
