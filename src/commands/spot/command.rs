//! The gcloud commands that start exactly the VMs of a placement.

use crate::domain::machines::disk_to_name;
use crate::domain::names::{MachineType, Project, Zone};
use crate::domain::spot::{Placement, Shard};
use crate::suggestion::Suggestion;

/// One for each zone and machine type. The names come from a server and go into a shell, so there
/// are none unless all are valid.
pub fn start(placement: &Placement, project: &Project) -> Option<Vec<Suggestion>> {
    let command = |shard: &Shard| {
        let zone: Zone = shard.zone.parse().ok()?;
        let machine_type: MachineType = shard.machine_type.parse().ok()?;
        let digits = "#".repeat(shard.count.to_string().len() + 2);
        let mut command = Suggestion::gcloud("compute instances bulk create")
            .flag("name-pattern", format!("spot-{digits}"))
            .flag("count", shard.count)
            .flag("zone", zone)
            .flag("machine-type", &machine_type)
            .flag("provisioning-model", "SPOT")
            .flag("instance-termination-action", "DELETE")
            .flag("on-host-maintenance", "TERMINATE")
            .flag_if("boot-disk-type", disk_to_name(&machine_type));
        for gpus in &placement.accelerators {
            command =
                command.repeated("accelerator", format!("type={},count={}", gpus.kind, gpus.count));
        }
        for _ in 0..placement.local_ssds {
            command = command.repeated("local-ssd", "interface=NVME");
        }
        Some(command.flag("project", project))
    };
    let shards = placement.shards.iter().filter(|shard| shard.count > 0);
    shards.map(command).collect::<Option<Vec<_>>>().filter(|commands| !commands.is_empty())
}
