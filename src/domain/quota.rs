//! The quota that VMs need beside their reservation, which is billed whether they can start or not.

use std::collections::BTreeMap;
use std::fmt;

use super::machines::Machines;
use super::names::{Project, Region};

const ADDRESSES: &str = "IN_USE_ADDRESSES";
/// A boot disk is as large as its image. Google's pages on GPUs ask for this much at least.
const BOOT_DISK_GB: u32 = 40;

#[derive(Clone)]
pub struct Quota {
    pub metric: String,
    pub limit: f64,
    pub usage: f64,
}

/// As far as they could be read. A metric that is absent is unknown, and not zero.
#[derive(Default)]
pub struct Quotas(pub BTreeMap<(Project, Region), Vec<Quota>>);

pub struct Shortage {
    project: Project,
    region: Region,
    quota: Quota,
    /// How much of it one VM takes.
    each: u32,
    vms: u32,
}

impl Quotas {
    /// What keeps these VMs from all starting.
    pub fn shortages(&self, project: &Project, region: &Region, vms: &[Machines]) -> Vec<Shortage> {
        let disk = vms.first().and_then(Machines::boot_disk);
        let taken_by_one = |metric: &str| match metric {
            ADDRESSES | "INSTANCES" => Some(1),
            _ => disk.filter(|disk| disk.quota == metric).map(|_| BOOT_DISK_GB),
        };
        let demand = |quota: &Quota| {
            Some(Shortage {
                project: project.clone(),
                region: region.clone(),
                quota: quota.clone(),
                each: taken_by_one(&quota.metric)?,
                vms: vms.iter().fold(0, |sum, batch| sum.saturating_add(batch.count)),
            })
        };
        let quotas = self.0.get(&(project.clone(), region.clone())).into_iter().flatten();
        // A negative limit is none.
        let limited = quotas.filter(|quota| quota.limit >= 0.0);
        limited.filter_map(demand).filter(|it| it.room() < it.vms).collect()
    }
}

impl Shortage {
    pub fn is_of_addresses(&self) -> bool {
        self.quota.metric == ADDRESSES
    }

    /// How many VMs fit into what is left.
    fn room(&self) -> u32 {
        ((self.quota.limit - self.quota.usage) / f64::from(self.each)) as u32
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { project, region, quota: Quota { metric, limit, usage }, each, vms } = self;
        let disks = if *each > 1 { format!(", and a boot disk takes {each}") } else { "".into() };
        let remedy =
            if self.is_of_addresses() { "Start them with --no-address, or ask" } else { "Ask" };
        write!(
            f,
            "quota in {region} has room for {} of {vms} VMs, and idle ones are billed too: {metric} \
             is at {usage} of {limit} now{disks}. {remedy} for more at \
             https://console.cloud.google.com/iam-admin/quotas?project={project}",
            self.room()
        )
    }
}
