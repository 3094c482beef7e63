//! How each tool is told to run on a reservation.

use crate::domain::choice::Consumer;
use crate::domain::hardware::Hardware;
use crate::domain::lifecycle::Holding;
use crate::domain::names::{Name, Project, Zone};

/// A command or a piece of configuration, in which capitals mark what the user fills in.
///
/// The names come from a server and go into a shell, so there is no recipe unless all are valid.
pub fn recipe(holding: &Holding, owner: &Project, consumer: Consumer) -> Option<String> {
    let zone: Zone = holding.zone.parse().ok()?;
    let name: Name = holding.reservation_name.as_ref()?.parse().ok()?;
    let hardware = holding.hardware.as_ref()?;
    let full_path = format!("projects/{owner}/reservations/{name}");
    let reservation = if holding.shared { &full_path } else { &*name };
    let (machine_type, nodes) = match hardware {
        Hardware::Vm { machine_type, count } => (machine_type.to_string(), *count),
        Hardware::Tpu { version, chips, .. } => {
            let each = if *chips == 1 && version.name != "V5P" { 1 } else { 4 };
            (format!("{}-{each}t", version.host_family), chips.div_ceil(each))
        }
    };
    // Whoever uses a shared reservation does so from a project of their own.
    let project = (!holding.shared).then(|| format!("--project={owner}"));
    let command = |lines: &[&str]| {
        let lines = lines.iter().copied().chain(project.as_deref()).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join(" \\\n  ")
    };
    let targeted = format!("--reservation-affinity=specific --reservation={reservation}");
    let is_slice = matches!(hardware, Hardware::Tpu { .. }) && nodes > 1;
    Some(match consumer {
        Consumer::Vm => command(&[
            &format!("gcloud compute instances create {}-1", name.shortened(61)),
            &format!("--zone={zone} --machine-type={machine_type}"),
            &targeted,
            if holding.calendar { "--provisioning-model=RESERVATION_BOUND" } else { "" },
            if holding.calendar { "--instance-termination-action=DELETE" } else { "" },
            "--maintenance-policy=TERMINATE",
        ]),
        Consumer::Gke => command(&[
            &format!("gcloud container node-pools create {}", name.shortened(40)),
            "--cluster=CLUSTER --location=CLUSTER_LOCATION",
            &format!("--node-locations={zone} --machine-type={machine_type} --num-nodes={nodes}"),
            if is_slice { "--tpu-topology=TOPOLOGY" } else { "" },
            &targeted,
        ]),
        Consumer::Xpk => command(&[
            "xpk cluster create --cluster=CLUSTER",
            match hardware {
                Hardware::Tpu { .. } => "--tpu-type=TPU_TYPE",
                Hardware::Vm { .. } => "--device-type=DEVICE_TYPE",
            },
            &format!("--zone={zone} --reservation={reservation}"),
        ]),
        Consumer::Slurm => format!(
            "# In the nodeset of a Cluster Toolkit blueprint\nsettings:\n  zone: {zone}\n  \
             machine_type: {machine_type}\n  node_count_static: {nodes}\n  \
             reservation_name: {reservation}\n  enable_placement: false"
        ),
        Consumer::SkyPilot => format!(
            "# In ~/.sky/config.yaml; then launch {machine_type} in {zone}\ngcp:\n  \
             specific_reservations:\n    - {full_path}"
        ),
    })
}
