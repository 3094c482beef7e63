//! The recipe for a custom job of Vertex AI, whose VMs have Google's own account and scopes.

use super::recipe::{Recipe, Steps};
use crate::cli::caveats::comment;
use crate::domain::catalog::machines::Machines;
use crate::domain::values::names::{Id, reservation_path};

impl Recipe<'_> {
    pub(super) fn vertex(&self) -> Steps {
        let Id { project: owner, zone, name } = self.id;
        let Machines { machine_type, count, gpus, slices, boot_disk_gb, .. } = self.machines;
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
                return Err(comment(&format!(
                    "gcap cannot tell how many GPUs {machine_type} has."
                )));
            }
        };
        let mut lines = vec![
            comment(&format!("In a custom job in {}{caveat}", zone.region())),
            "machineSpec:".into(),
            format!("  machineType: {machine_type}"),
            accelerators,
            "  reservationAffinity:".into(),
        ];
        if self.reservation.must_be_named() {
            lines.extend([
                "    reservationAffinityType: SPECIFIC_RESERVATION".into(),
                "    key: compute.googleapis.com/reservation-name".into(),
                "    values:".into(),
                format!("    - {}", reservation_path(owner, zone, name)),
            ]);
        } else {
            lines.push("    reservationAffinityType: ANY_RESERVATION".into());
        }
        lines.push(format!("diskSpec:\n  bootDiskSizeGb: {boot_disk_gb}"));
        Ok(lines)
    }
}
