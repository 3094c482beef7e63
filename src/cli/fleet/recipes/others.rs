//! The recipes for Vertex AI, Slurm, xpk and SkyPilot.

use super::{Recipe, comment};
use crate::domain::catalog::hardware::LocalSsd;
use crate::domain::catalog::machines::{Machines, Slices};
use crate::domain::values::choice::Interface;
use crate::domain::values::names::{Id, reservation_path, shared_path};

impl Recipe<'_> {
    pub(super) fn vertex(&self) -> String {
        let Id { project: owner, zone, name } = self.id;
        let Machines { machine_type, count, gpus, slices, .. } = self.machines;
        if self.machines.is_of(&["a3-edgegpu-", "ct5p-"]) {
            let why =
                format!("Vertex AI does not list {machine_type} for training; see --for=gke.");
            return comment(&why);
        } else if let Some(mismatch) = self.mismatch("Vertex AI") {
            return mismatch;
        }
        let (caveat, accelerators) = match (gpus.first(), slices) {
            (Some(gpu), _) => (
                format!("; its worker pools may have {count} replicas in all"),
                format!(
                    "  acceleratorType: {}\n  acceleratorCount: {}",
                    gpu.kind.to_uppercase().replace('-', "_"),
                    gpu.count
                ),
            ),
            (None, Some(slices)) => (
                ", if Vertex AI trains on these TPUs there".into(),
                format!("  tpuTopology: {}", slices.topology),
            ),
            (None, None) => {
                return comment(
                    "Vertex AI uses reservations of GPUs and TPUs, and gcap knows of none in \
                     these VMs.",
                );
            }
        };
        let mut lines = vec![
            comment(&format!("In a custom job in {}{caveat}", zone.region())),
            "machineSpec:".into(),
            format!("  machineType: {machine_type}"),
            accelerators,
            "  reservationAffinity:".into(),
        ];
        if self.is_specific() {
            lines.extend([
                "    reservationAffinityType: SPECIFIC_RESERVATION".into(),
                "    key: compute.googleapis.com/reservation-name".into(),
                "    values:".into(),
                format!("    - {}", reservation_path(owner, zone, name)),
            ]);
        } else {
            lines.push("    reservationAffinityType: ANY_RESERVATION".into());
        }
        lines.join("\n")
    }

    pub(super) fn slurm(&self) -> String {
        let machines = self.machines;
        if machines.local_ssds.iter().any(|disk| disk.interface() == Interface::Scsi) {
            return comment(
                "Cluster Toolkit attaches local SSDs by NVMe, and these take SCSI; see --for=vm.",
            );
        }
        let mut settings = vec![
            format!("zone: {}", self.id.zone),
            format!("machine_type: {}", machines.machine_type),
        ];
        settings.extend(
            machines.slices.iter().map(|it| format!("accelerator_topology: {}", it.topology)),
        );
        for gpu in machines.attached_gpus() {
            settings
                .push(format!("guest_accelerator: [{{type: {}, count: {}}}]", gpu.kind, gpu.count));
        }
        settings
            .extend(machines.min_cpu_platform.iter().map(|it| format!("min_cpu_platform: {it}")));
        settings.push(format!("node_count_static: {}", machines.count));
        settings.push("node_count_dynamic_max: 0".into());
        settings.extend(self.target().map(|name| format!("reservation_name: {name}")));
        settings.push("enable_placement: false".into());
        for policy in &machines.placement_policies {
            settings
                .push(format!("# Slurm takes the placement policy {policy} from the reservation."));
        }
        settings
            .extend((!self.machines.terminates()).then(|| "on_host_maintenance: MIGRATE".into()));
        settings.extend(machines.boot_disk().map(|disk| format!("disk_type: {}", disk.kind)));
        settings.extend((!machines.local_ssds.is_empty()).then(|| "additional_disks:".into()));
        for (number, disk) in machines.local_ssds.iter().enumerate() {
            let size = disk.size_gb.unwrap_or(LocalSsd::USUAL_GB);
            settings.extend([
                format!("- {{disk_type: local-ssd, disk_size_gb: {size}, device_name: local-ssd-{number},"),
                "   disk_name: null, disk_labels: {}, auto_delete: true, boot: false}".into(),
            ]);
        }
        format!(
            "# In the nodeset of a Cluster Toolkit blueprint\nsettings:\n  {}",
            settings.join("\n  ")
        )
    }

    pub(super) fn xpk(&self) -> String {
        let size = match (&self.machines.slices, self.machines.xpk_device()) {
            (Some(Slices { tpu, chips_each, .. }), _) if *chips_each < tpu.least_for_xpk => {
                let least = tpu.least_for_xpk;
                return comment(&format!(
                    "xpk's smallest slice of these has {least} chips; see --for=gke."
                ));
            }
            (Some(Slices { tpu, count, chips_each, .. }), _) => {
                let kind = tpu
                    .xpk
                    .as_ref()
                    .map_or("TPU_TYPE".into(), |name| format!("{name}-{}", chips_each * tpu.cores));
                [format!("--tpu-type={kind}"), format!("--num-slices={count}")]
            }
            (None, Some(kind)) => {
                [format!("--device-type={kind}"), format!("--num-nodes={}", self.machines.count)]
            }
            (None, None) => {
                return comment(&format!(
                    "gcap knows of no xpk device type for {}; see --for=gke.",
                    self.machines.machine_type
                ));
            }
        };
        let source = self.target().map_or("--on-demand".into(), |it| format!("--reservation={it}"));
        let flags = size.into_iter().chain([format!("--zone={}", self.id.zone), source]);
        self.mismatch("xpk")
            .unwrap_or_else(|| self.command("xpk cluster create --cluster=CLUSTER", flags))
    }

    pub(super) fn skypilot(&self) -> String {
        let Machines { count, slices, .. } = self.machines;
        if slices.is_some() {
            return comment(
                "SkyPilot matches a reservation by machine type, so it cannot use one of TPUs.",
            );
        } else if let Some(mismatch) = self.mismatch("SkyPilot") {
            return mismatch;
        }
        let launch =
            format!("launch {count} of {} in {}", self.machines.type_and_gpus(), self.id.zone);
        let mut lines = Vec::new();
        if self.reservation.is_dense || self.reservation.calendar {
            lines.push(comment(
                "Releases of SkyPilot before June 2026 fail on a DENSE reservation like this.",
            ));
        }
        if self.is_specific() {
            lines.push(comment(&format!("In ~/.sky/config.yaml; then {launch}")));
            let path = shared_path(&self.id.project, &self.id.name);
            lines.push(format!("gcp:\n  specific_reservations:\n    - {path}"));
        } else {
            lines.push(comment(&format!("No setting is needed: {launch}.")));
        }
        lines.join("\n")
    }
}
