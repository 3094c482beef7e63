//! The gcloud commands that start exactly the VMs of a placement.

use crate::commands::launch::{GPU_NETWORK, Launch, Terms};
use crate::domain::catalog::Catalog;
use crate::domain::machines::has_roce;
use crate::domain::names::Project;
use crate::domain::spot::Placement;
use crate::suggestion::Script;

/// A command for each zone and machine type, and for each 5,000 VMs.
pub fn start(placement: &Placement, project: &Project, catalog: &Catalog) -> Option<Script> {
    let pattern = format!("spot-{}", "#".repeat(placement.count().to_string().len() + 2));
    let batches = placement.batches(catalog)?;
    let commands = batches.iter().map(|(zone, machines)| {
        let image = machines.image(catalog);
        let launch =
            Launch { project, zone, machines, terms: Terms::Spot, image, has_addresses: true };
        launch.bulk(&pattern)
    });
    let is_cluster =
        placement.count() > 1 && batches.iter().any(|(_, it)| has_roce(&it.machine_type));
    Some(Script {
        commands: commands.collect(),
        notes: Vec::from_iter(is_cluster.then_some(GPU_NETWORK)),
    })
}
