//! The recipes for Vertex AI, Slurm, xpk and SkyPilot.

use super::Recipe;
use crate::cli::caveats::comment;
use crate::domain::catalog::hardware::LocalSsd;
use crate::domain::catalog::machines::Machines;
use crate::domain::values::choice::Interface;
use crate::domain::values::names::{Id, reservation_path, shared_path};
use crate::suggestion::Suggestion;

impl Recipe<'_> {
    pub(super) fn vertex(&self) -> String {
        let Id { project: owner, zone, name } = self.id;
        let Machines { machine_type, count, gpus, slices, .. } = self.machines;
        if let Some(mismatch) = self.mismatch("Vertex AI") {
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
                return comment(&format!("gcap cannot tell how many GPUs {machine_type} has."));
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
        if machines.series.must_migrate {
            settings.push("on_host_maintenance: MIGRATE".into());
        }
        settings.extend(machines.disk_type().map(|kind| format!("disk_type: {kind}")));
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
        let Machines { series, count, slices, .. } = self.machines;
        let xpk = series.xpk.as_ref().expect("a series that xpk takes has a name there");
        if let Some(mismatch) = self.mismatch("xpk") {
            return mismatch;
        }
        let create = Suggestion::of("xpk cluster create").flag("cluster", "CLUSTER");
        let create = match series.tpu.as_ref().zip(slices.as_ref()) {
            Some((_, slices)) if slices.chips_each < xpk.least_chips => {
                let least = xpk.least_chips;
                return comment(&format!(
                    "xpk's smallest slice of these has {least} chips; see --for=gke."
                ));
            }
            Some((tpu, slices)) => create
                .flag("tpu-type", format!("{}-{}", xpk.name, slices.chips_each * tpu.cores))
                .flag("num-slices", slices.count),
            None => create.flag("device-type", &xpk.name).flag("num-nodes", count),
        };
        create
            .flag("zone", &self.id.zone)
            .flag_if("reservation", self.target())
            .switch_if("on-demand", !self.is_specific())
            .flag("project", self.project)
            .lines()
    }

    pub(super) fn skypilot(&self) -> String {
        let count = self.machines.count;
        if let Some(mismatch) = self.mismatch("SkyPilot") {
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
