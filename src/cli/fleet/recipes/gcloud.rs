//! The recipes that are gcloud commands: VMs, a group that waits for the window, and node pools.

use std::num::NonZeroUsize;

use super::recipe::{Recipe, Steps};
use crate::cli::caveats::comment;
use crate::cli::launch::{Launch, STORAGE_SCOPE, Terms};
use crate::domain::catalog::machines::Machines;
use crate::domain::values::choice::Interface;
use crate::suggestion::Suggestion;

/// These leave room for an ending, in the name of a VM and of a node pool.
pub(super) const LONGEST_BASE: usize = 50;
const LONGEST_POOL: usize = 37;

impl Recipe<'_> {
    pub(super) fn vms(&self) -> Vec<String> {
        self.start().iter().map(Suggestion::lines).collect()
    }

    pub(super) fn start(&self) -> Vec<Suggestion> {
        let launch = self.launch();
        let name = self.distinct_name("", LONGEST_BASE);
        match self.machines.linked() {
            Some(slices) => launch.slices(&self.base(LONGEST_BASE), slices),
            None if self.machines.count == 1 && self.taken == 0 => {
                vec![launch.one(&format!("{name}-1"))]
            }
            None => vec![launch.bulk(&format!("{name}-####"))],
        }
    }

    /// A resize request waits for the reservation, so nobody has to be there at its start.
    pub(super) fn mig(&self) -> Steps {
        if !self.is_bound() {
            let why = "A group queues VMs only for a specific, DENSE reservation; see --for=vm.";
            return Err(comment(why));
        }
        let when = comment("Run these at any time after approval. The VMs start with the window.");
        let commands = self.launch().queued(&self.base(LONGEST_BASE));
        Ok([when].into_iter().chain(commands.iter().map(Suggestion::lines)).collect())
    }

    /// A slice of several hosts is a node pool of its own.
    pub(super) fn gke(&self) -> Vec<String> {
        let name = self.base(LONGEST_POOL);
        let Some(slices) = self.machines.linked() else {
            return vec![self.node_pool(&format!("{name}-1"), self.machines.count, None)];
        };
        let mut steps = Vec::new();
        let policy = self.base(LONGEST_BASE);
        let topology = if self.machines.series.tpu.as_ref().is_some_and(|tpu| tpu.takes_policy) {
            steps.push(self.launch().workload_policy(&policy, slices).lines());
            ("placement-policy", &*policy)
        } else {
            ("tpu-topology", &*slices.topology)
        };
        for number in 1..=slices.count {
            steps.push(self.node_pool(
                &format!("{name}-{number}"),
                slices.hosts_each,
                Some(topology),
            ));
        }
        steps
    }

    /// `topology` is the flag and value that shape a slice.
    fn node_pool(&self, name: &str, nodes: u32, topology: Option<(&str, &str)>) -> String {
        let machines = self.machines;
        let mut pool = Suggestion::gcloud(&format!("container node-pools create {name}"))
            .flag("cluster", "CLUSTER")
            .flag("location", "CLUSTER_LOCATION")
            .flag("node-locations", &self.id.zone)
            .flag("machine-type", &machines.machine_type)
            .flag("num-nodes", nodes);
        for gpus in &machines.gpus {
            let value =
                format!("type={},count={},gpu-driver-version=latest", gpus.kind, gpus.count);
            pool = pool.repeated("accelerator", value);
        }
        let [nvme, scsi] = [Interface::Nvme, Interface::Scsi].map(|interface| {
            let count = machines.local_ssds.iter().filter(|it| it.interface() == interface).count();
            NonZeroUsize::new(count)
        });
        pool = pool
            .flag_if("local-nvme-ssd-block", nvme.map(|count| format!("count={count}")))
            .flag_if("local-ssd-count", scsi)
            .flag_if("min-cpu-platform", machines.min_cpu_platform.as_ref());
        let policies = machines.placement_policies.iter().map(|name| ("placement-policy", &**name));
        for (flag, value) in policies.chain(topology) {
            pool = pool.repeated(flag, value);
        }
        with_disk_and_scopes(pool, machines)
            .switch_if("enable-private-nodes", !self.has_addresses)
            .flag_if("reservation-affinity", self.target().map(|_| "specific"))
            .flag_if("reservation", self.target())
            .flag("project", self.project)
            .lines()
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

/// Adds the flags that give the nodes of a pool their boot disk, and let them write to buckets.
pub(super) fn with_disk_and_scopes(pool: Suggestion, machines: &Machines) -> Suggestion {
    pool.flag_if("disk-type", machines.disk_to_name())
        .flag("disk-size", machines.boot_disk_gb)
        .flag("scopes", format!("gke-default,{STORAGE_SCOPE}"))
}
