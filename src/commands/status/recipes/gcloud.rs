//! The recipes that are gcloud commands: VMs, a group that waits for the window, and node pools.

use super::Recipe;
use super::machines::{Machines, Slices};

/// 1,024 chips make four of the largest flat slices. A reply may claim any number.
const MOST_SLICES: u32 = 4;
/// The machine types whose VMs a group can queue for a reservation.
const QUEUED: [&str; 5] = ["a4-", "a3-ultragpu-", "a3-megagpu-", "a3-highgpu-", "h4d-"];
const TERMINATE: &str = "--maintenance-policy=TERMINATE";

impl Recipe<'_> {
    pub(super) fn vms(&self) -> Vec<String> {
        let Machines { count, slices, .. } = &self.machines;
        if slices.as_ref().is_some_and(|slices| slices.tpu.lacks_vms) {
            return vec![
                "# Compute Engine does not offer these TPUs as plain VMs; see --for=gke.".into(),
            ];
        } else if let Some(slices) = self.machines.linked() {
            return self.slices(slices);
        }
        let (base, place) = (self.base(), format!("--zone={}", self.zone));
        if *count == 1 {
            let flags = [vec![place], self.vm_flags(), vec![TERMINATE.into()]].concat();
            return vec![self.command(&format!("gcloud compute instances create {base}-1"), flags)];
        }
        let pattern = format!("--name-pattern='{base}-{}'", "#".repeat(count.to_string().len()));
        let mut flags =
            [vec![pattern, format!("--count={count}"), place], self.vm_flags()].concat();
        flags.push("--on-host-maintenance=TERMINATE".into());
        vec![self.command("gcloud compute instances bulk create", flags)]
    }

    /// A resize request waits for the reservation, so nobody has to be there at its start.
    pub(super) fn mig(&self) -> Vec<String> {
        let Machines { machine_type, count, .. } = &self.machines;
        if !QUEUED.iter().any(|start| machine_type.starts_with(start)) {
            return vec![format!(
                "# A group cannot queue {machine_type} for a reservation; see --for=vm."
            )];
        } else if !self.is_bound {
            return vec![
                "# A group queues VMs only for a specific, DENSE reservation; see --for=vm.".into(),
            ];
        }
        let base = self.base();
        let request = [
            format!("--zone={}", self.zone),
            format!("--resize-request={base}"),
            format!("--resize-by={count}"),
        ];
        vec![
            "# Run these at any time after approval. The VMs start with the window.".into(),
            self.template(),
            self.group(&base, 0, []),
            self.command(
                &format!("gcloud compute instance-groups managed resize-requests create {base}"),
                request,
            ),
        ]
    }

    pub(super) fn gke(&self) -> Vec<String> {
        let (Self { zone, name, .. }, Machines { machine_type, count, gpus, .. }) =
            (self, &self.machines);
        let (mut steps, mut flags) = (
            Vec::new(),
            vec![
                "--cluster=CLUSTER".into(),
                "--location=CLUSTER_LOCATION".into(),
                format!("--node-locations={zone}"),
                format!("--machine-type={machine_type}"),
                format!("--num-nodes={count}"),
            ],
        );
        flags.extend(gpus.iter().map(|(gpu, each)| {
            format!("--accelerator=type={},count={each},gpu-driver-version=latest", gpu.kind)
        }));
        match self.machines.linked() {
            Some(slices) if slices.tpu.takes_policy => {
                steps.push(self.workload_policy(slices));
                flags.push(format!("--placement-policy={}", self.base()));
            }
            Some(slices) => flags.push(format!("--tpu-topology={}", slices.topology)),
            None => {}
        }
        flags.extend(self.affinity());
        let pools = self.machines.linked().map_or(1, |slices| slices.count.min(MOST_SLICES));
        let pool = |number| {
            self.command(
                &format!("gcloud container node-pools create {}-{number}", name.shortened(37)),
                flags.clone(),
            )
        };
        steps.extend((1..=pools).map(pool));
        steps
    }

    /// A slice of several hosts is a group of its own.
    fn slices(&self, slices: &Slices) -> Vec<String> {
        let (base, region) = (self.base(), self.zone.region());
        let project = if self.is_shared { "YOUR_PROJECT" } else { self.owner };
        let flags = [
            "--target-size-policy-mode=bulk".into(),
            format!(
                "--workload-policy=projects/{project}/regions/{region}/resourcePolicies/{base}"
            ),
        ];
        let group =
            |number| self.group(&format!("{base}-{number}"), self.machines.count, flags.clone());
        let groups = (1..=slices.count.min(MOST_SLICES)).map(group);
        [self.template(), self.workload_policy(slices)].into_iter().chain(groups).collect()
    }

    fn template(&self) -> String {
        let command = format!("gcloud compute instance-templates create {}", self.base());
        self.command(&command, self.vm_flags().into_iter().chain([TERMINATE.into()]))
    }

    fn group(&self, name: &str, size: u32, more: impl IntoIterator<Item = String>) -> String {
        let flags = [
            format!("--zone={}", self.zone),
            format!("--size={size}"),
            format!("--template={}", self.base()),
            "--default-action-on-vm-failure=do-nothing".into(),
        ];
        let command = format!("gcloud compute instance-groups managed create {name}");
        self.command(&command, flags.into_iter().chain(more))
    }

    fn workload_policy(&self, slices: &Slices) -> String {
        let flags = [
            format!("--region={}", self.zone.region()),
            "--type=HIGH_THROUGHPUT".into(),
            format!("--accelerator-topology={}", slices.topology),
        ];
        self.command(
            &format!("gcloud compute resource-policies create workload-policy {}", self.base()),
            flags,
        )
    }

    fn vm_flags(&self) -> Vec<String> {
        let Machines { machine_type, disk, slices, .. } = &self.machines;
        let (family, project) = match slices {
            Some(Slices { tpu, .. }) => (tpu.image.as_deref(), "ubuntu-os-accelerator-images"),
            None => (None, "IMAGE_PROJECT"),
        };
        let mut flags = vec![
            format!("--machine-type={machine_type}"),
            format!("--image-family={}", family.unwrap_or("IMAGE_FAMILY")),
            format!("--image-project={project}"),
        ];
        flags.extend(disk.iter().map(|disk| format!("--boot-disk-type={disk}")));
        flags.extend(self.affinity());
        if self.is_bound {
            flags.push("--provisioning-model=RESERVATION_BOUND".into());
            flags.push("--instance-termination-action=DELETE".into());
        }
        flags
    }

    fn affinity(&self) -> Vec<String> {
        let flags =
            |name| ["--reservation-affinity=specific".into(), format!("--reservation={name}")];
        self.reservation().into_iter().flat_map(flags).collect()
    }

    /// What the names of the things that are made begin with. It leaves room for their endings.
    fn base(&self) -> String {
        self.name.shortened(50).to_string()
    }
}
