//! The recipe for Slurm: the settings of a nodeset in a blueprint of the Cluster Toolkit.

use super::recipe::{Recipe, SCOPES, Steps};
use crate::cli::caveats::comment;
use crate::domain::catalog::hardware::LocalSsd;
use crate::domain::catalog::machines::{CHIPS_PER_HOST, Machines};
use crate::domain::values::choice::Interface;

const IMAGE_PROJECT: &str = "advanced-compute-images";

impl Recipe<'_> {
    pub(super) fn slurm(&self) -> Steps {
        let machines = self.machines;
        if machines.local_ssds.iter().any(|disk| disk.interface() == Interface::Scsi) {
            return Err(comment(
                "Cluster Toolkit attaches local SSDs by NVMe, and these take SCSI; see --for=vm.",
            ));
        } else if machines.slices.as_ref().is_some_and(|it| it.chips_per_host != CHIPS_PER_HOST) {
            return Err(comment("Cluster Toolkit takes only hosts of four chips; see --for=gke."));
        }
        let mut settings = vec![
            format!("zone: {}", self.id.zone),
            format!("machine_type: {}", machines.machine_type),
        ];
        for gpus in machines.attached_gpus() {
            let (kind, count) = (&gpus.kind, gpus.count);
            settings.push(format!("guest_accelerator: [{{type: {kind}, count: {count}}}]"));
        }
        if let Some(platform) = &machines.min_cpu_platform {
            settings.push(format!("min_cpu_platform: {platform}"));
        }
        settings.push(format!("node_count_static: {}", machines.count));
        settings.push("node_count_dynamic_max: 0".into());
        settings.extend(self.target().map(|name| format!("reservation_name: {name}")));
        settings.extend(placement(machines));
        if machines.series.must_migrate {
            settings.push("on_host_maintenance: MIGRATE".into());
        }
        settings.extend(disks(machines));
        settings.push("service_account_scopes:".into());
        settings.extend(SCOPES.map(|scope| format!("- {scope}")));
        Ok(vec![
            comment("In the nodeset of a Cluster Toolkit blueprint"),
            format!("settings:\n  {}", settings.join("\n  ")),
            image(machines),
        ])
    }
}

fn placement(machines: &Machines) -> Vec<String> {
    let mut settings = match &machines.slices {
        // The module refuses a topology without placement.
        Some(slices) => vec![
            format!("accelerator_topology: {}", slices.topology),
            "enable_placement: true".into(),
        ],
        None => vec!["enable_placement: false".into()],
    };
    for policy in &machines.placement_policies {
        settings.push(format!("# Slurm takes the placement policy {policy} from the reservation."));
    }
    settings
}

fn disks(machines: &Machines) -> Vec<String> {
    let mut settings = Vec::from_iter(machines.disk_type().map(|it| format!("disk_type: {it}")));
    settings.push(format!("disk_size_gb: {}", machines.boot_disk_gb));
    if !machines.local_ssds.is_empty() {
        settings.push("additional_disks:".into());
    }
    for (number, disk) in machines.local_ssds.iter().enumerate() {
        let size = disk.size_gb.unwrap_or(LocalSsd::USUAL_GB);
        settings.extend([
            format!(
                "- {{disk_type: local-ssd, disk_size_gb: {size}, device_name: local-ssd-{number},"
            ),
            "   disk_name: null, disk_labels: {}, auto_delete: true, boot: false}".into(),
        ]);
    }
    settings
}

/// The last lines of the recipe. A blueprint has one image for all of its nodes, which must agree
/// with the controller on Slurm's version, so only TPUs are given another.
fn image(machines: &Machines) -> String {
    let family = machines.series.image().and_then(|image| image.for_slurm.as_ref());
    match family {
        Some(family) if machines.slices.is_some() => format!(
            "  instance_image:\n    family: {family}\n    project: {IMAGE_PROJECT}\n{}",
            comment(
                "This takes Slurm 26.05, and a Toolkit whose nodeset has TPUs. 1.95 is too old."
            )
        ),
        Some(family) => comment(&format!(
            "With Slurm 26.05, an instance_image that fits is the family {family} in the project \
             {IMAGE_PROJECT}."
        )),
        None => comment(
            "gcap knows of no public image with Slurm for these VMs. Set your own as instance_image.",
        ),
    }
}
