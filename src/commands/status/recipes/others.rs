//! The recipes for tools other than gcloud.

use super::Recipe;
use super::machines::{Gpu, Machines, Slices};

impl Recipe<'_> {
    pub(super) fn vertex(&self) -> String {
        let (Self { owner, zone, name, .. }, Machines { machine_type, count, gpus, .. }) =
            (self, &self.machines);
        if self.machines.lacks_vertex() {
            return format!(
                "# Vertex AI does not list {machine_type} for training; see --for=gke."
            );
        }
        let mut lines = vec![
            format!(
                "# In a custom job in {}; its worker pools may have {count} replicas in all",
                zone.region()
            ),
            "machineSpec:".into(),
            format!("  machineType: {machine_type}"),
        ];
        if let Some((gpu, each)) = gpus {
            lines.push(format!("  acceleratorType: {}", gpu.kind.to_uppercase().replace('-', "_")));
            lines.push(format!("  acceleratorCount: {each}"));
        } else if let Some(slices) = &self.machines.slices {
            lines[0] = format!(
                "# In a custom job in {}, if Vertex AI trains on these TPUs there",
                zone.region()
            );
            lines.push(format!("  tpuTopology: {}", slices.topology));
        } else {
            return "# Vertex AI uses reservations of GPUs and TPUs, \
                    and gcap knows of none in these VMs."
                .into();
        }
        lines.push("  reservationAffinity:".into());
        if !self.is_specific {
            lines.push("    reservationAffinityType: ANY_RESERVATION".into());
            return lines.join("\n");
        }
        lines.extend([
            "    reservationAffinityType: SPECIFIC_RESERVATION".into(),
            "    key: compute.googleapis.com/reservation-name".into(),
            "    values:".into(),
            format!("    - projects/{owner}/zones/{zone}/reservations/{name}"),
        ]);
        lines.join("\n")
    }

    pub(super) fn slurm(&self) -> String {
        let Machines { machine_type, count, disk, slices, .. } = &self.machines;
        if slices.is_some() {
            return "# Cluster Toolkit's Slurm cannot use a reservation of these TPUs; \
                    see --for=xpk."
                .into();
        }
        let mut settings = vec![
            format!("zone: {}", self.zone),
            format!("machine_type: {machine_type}"),
            format!("node_count_static: {count}"),
            "node_count_dynamic_max: 0".into(),
        ];
        settings.extend(self.reservation().map(|name| format!("reservation_name: {name}")));
        settings.push("enable_placement: false".into());
        settings.extend(disk.iter().map(|disk| format!("disk_type: {disk}")));
        format!(
            "# In the nodeset of a Cluster Toolkit blueprint\nsettings:\n  {}",
            settings.join("\n  ")
        )
    }

    pub(super) fn xpk(&self) -> String {
        let size = match (&self.machines.slices, &self.machines.gpus) {
            (Some(Slices { tpu, chips_each, .. }), _) if *chips_each < tpu.least_for_xpk => {
                let least = tpu.least_for_xpk;
                return format!(
                    "# xpk's smallest slice of these has {least} chips; see --for=gke."
                );
            }
            (Some(Slices { tpu, count, chips_each, .. }), _) => {
                let kind = tpu
                    .xpk
                    .as_ref()
                    .map_or("TPU_TYPE".into(), |name| format!("{name}-{}", chips_each * tpu.cores));
                [format!("--tpu-type={kind}"), format!("--num-slices={count}")]
            }
            (_, Some((Gpu { xpk: Some(kind), .. }, _))) => {
                [format!("--device-type={kind}"), format!("--num-nodes={}", self.machines.count)]
            }
            _ => {
                return format!(
                    "# gcap knows of no xpk device type for {}; see --for=gke.",
                    self.machines.machine_type
                );
            }
        };
        let source =
            self.reservation().map_or("--on-demand".into(), |it| format!("--reservation={it}"));
        let rest = [format!("--zone={}", self.zone), source];
        self.command("xpk cluster create --cluster=CLUSTER", size.into_iter().chain(rest))
    }

    pub(super) fn skypilot(&self) -> String {
        let (Self { owner, zone, name, .. }, Machines { machine_type, count, slices, .. }) =
            (self, &self.machines);
        if slices.is_some() {
            return "# SkyPilot matches a reservation by machine type, \
                    so it cannot use one of TPUs."
                .into();
        }
        let launch = format!("launch {count} of {machine_type} in {zone}");
        let mut lines = Vec::new();
        if self.is_dense {
            lines.push(
                "# Releases of SkyPilot before June 2026 fail on a DENSE reservation like this."
                    .into(),
            );
        }
        lines.push(match self.is_specific {
            true => format!(
                "# In ~/.sky/config.yaml; then {launch}\ngcp:\n  \
                 specific_reservations:\n    - projects/{owner}/reservations/{name}"
            ),
            false => format!("# No setting is needed: {launch}."),
        });
        lines.join("\n")
    }
}
