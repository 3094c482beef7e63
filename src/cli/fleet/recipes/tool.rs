//! What gcap must know of each tool. A new one does not compile until it has given every answer.

use super::recipe::{Recipe, Steps};
use crate::domain::catalog::machines::series::Network;
use crate::domain::values::choice::Consumer;

pub(super) struct Tool {
    pub write: fn(&Recipe) -> Steps,
    /// How a message names it.
    pub name: &'static str,
    /// True if it can be told of local SSDs, a CPU platform and a placement policy.
    pub takes_extras: bool,
    /// True if it is told the whole pool, and would remove the VMs that a lower count leaves out.
    /// Otherwise it starts what is free.
    pub declares_pool: bool,
    /// True if its VMs count against the project's quota in Compute Engine.
    pub takes_quota: bool,
    pub addresses: Addresses,
    /// True if its recipe names a plain image. Otherwise the tool boots one of its own.
    pub takes_image: bool,
    /// The smallest boot disk that its own images are known to fit on.
    pub least_disk_gb: u32,
    /// The page on how to give its VMs a cluster's network, unless it makes that network itself.
    pub network_page: Option<fn(&Network) -> &str>,
}

/// Whether a tool's VMs get external addresses.
#[derive(PartialEq)]
pub(super) enum Addresses {
    /// The recipe leaves them out if the quota has too few.
    IfAvailable,
    Always,
    Never,
}

impl Tool {
    pub fn of(consumer: Consumer) -> Self {
        match consumer {
            Consumer::Vm => Self {
                write: |recipe| Ok(recipe.vms()),
                name: "gcloud",
                takes_extras: true,
                declares_pool: false,
                takes_quota: true,
                addresses: Addresses::IfAvailable,
                takes_image: true,
                least_disk_gb: 0,
                network_page: Some(|network| &network.page),
            },
            Consumer::Mig => Self {
                write: |recipe| recipe.mig(),
                name: "a queue",
                takes_extras: true,
                declares_pool: false,
                takes_quota: true,
                addresses: Addresses::IfAvailable,
                takes_image: true,
                least_disk_gb: 0,
                network_page: Some(|network| &network.page),
            },
            Consumer::Gke => Self {
                write: |recipe| Ok(recipe.gke()),
                name: "GKE",
                takes_extras: true,
                declares_pool: false,
                takes_quota: true,
                addresses: Addresses::IfAvailable,
                takes_image: false,
                least_disk_gb: 0,
                network_page: Some(|network| &network.gke_page),
            },
            Consumer::Vertex => Self {
                write: |recipe| recipe.vertex(),
                name: "Vertex AI",
                takes_extras: false,
                declares_pool: false,
                takes_quota: false,
                addresses: Addresses::Never,
                takes_image: false,
                least_disk_gb: 0,
                network_page: None,
            },
            Consumer::Slurm => Self {
                write: |recipe| recipe.slurm(),
                name: "Slurm",
                takes_extras: true,
                declares_pool: true,
                takes_quota: true,
                addresses: Addresses::Never,
                takes_image: false,
                least_disk_gb: 50,
                network_page: Some(|network| &network.page),
            },
            Consumer::Xpk => Self {
                write: |recipe| recipe.xpk(),
                name: "xpk",
                takes_extras: false,
                declares_pool: true,
                takes_quota: true,
                addresses: Addresses::Always,
                takes_image: false,
                least_disk_gb: 0,
                network_page: None,
            },
            Consumer::SkyPilot => Self {
                write: |recipe| recipe.skypilot(),
                name: "SkyPilot",
                takes_extras: false,
                declares_pool: false,
                takes_quota: true,
                addresses: Addresses::Always,
                takes_image: false,
                least_disk_gb: 50,
                network_page: Some(|network| &network.page),
            },
            Consumer::Terraform => Self {
                write: |recipe| Ok(recipe.terraform()),
                name: "Terraform",
                takes_extras: true,
                declares_pool: true,
                takes_quota: true,
                addresses: Addresses::IfAvailable,
                takes_image: true,
                least_disk_gb: 0,
                network_page: Some(|network| &network.page),
            },
        }
    }
}
