//! Whether a project's quota lets VMs start.
//!
//! A *metric* is Google's name for one quota, such as `IN_USE_ADDRESSES`. Compute Engine *lists*
//! most quotas, with their usage, for a region or a project. *Cloud Quotas* is another API, which
//! has the limits for newer GPUs and TPUs but no usage. A *shortage* is a quota with too little room for
//! some VMs. Their *headroom* is all their shortages, and the sources that could not be read. VMs
//! are weighed in *batches* ([`Machines`]), each of one machine type.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | The types, and the quota that every VM takes: an instance, an address and a disk |
//! | `metrics.rs` | The metrics that count each kind of GPU, chip and CPU |
//! | `unreserved.rs` | The quota for those, which only VMs outside a reservation take |

mod metrics;
mod unreserved;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use self::metrics::{cloud_quota_ids, takes_project_quota};
pub use self::unreserved::{Limit, Tier};
use crate::domain::catalog::machines::Machines;
use crate::domain::values::names::{Project, Region};

const ADDRESSES: &str = "IN_USE_ADDRESSES";

#[derive(Clone)]
pub struct Quota {
    pub metric: String,
    pub limit: f64,
    /// Cloud Quotas does not give the usage.
    pub usage: Option<f64>,
}

/// The quota that Compute Engine lists for a region or a project.
#[derive(Clone)]
pub struct Listed {
    pub quotas: Vec<Quota>,
    /// False if Google warned that it could not list every quota.
    pub is_complete: bool,
}

/// Every quota that could be read. A metric that is absent is unknown, and not zero.
#[derive(Clone, Default)]
pub struct Quotas {
    pub regions: BTreeMap<(Project, Region), Listed>,
    /// `of_project` and `limits` are both of the one project in which VMs are to start.
    pub of_project: Option<Listed>,
    /// The entries of each quota in Cloud Quotas, by the ID that it has there.
    pub limits: BTreeMap<String, Vec<Limit>>,
}

/// What is known of the quota for some VMs.
#[derive(Clone, Default)]
pub struct Headroom {
    pub shortages: Vec<Shortage>,
    /// The sources that gave no figure where one was needed. They may hide a shortage.
    pub unread: BTreeSet<QuotaSource>,
}

/// Where a figure comes from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum QuotaSource {
    Region,
    Project,
    CloudQuotas,
    /// No call that gcap makes gives the figure, so the user must look in the Cloud console.
    Console,
}

#[derive(Clone)]
pub struct Shortage {
    project: Project,
    pub region: Region,
    pub quota: Quota,
    /// `count` VMs, GPUs, chips or CPUs are to start, and every one of them takes `each` of the quota.
    count: u32,
    each: u32,
}

impl Quotas {
    /// The quotas that keep these VMs from all starting, apart from those for what they hold.
    pub fn shortages(&self, project: &Project, region: &Region, vms: &[Machines]) -> Vec<Shortage> {
        let shortage = |quota: &Quota| {
            let (mut count, mut most_each) = (0_u32, None);
            for batch in vms {
                let Some(each) = taken_by_one(batch, &quota.metric) else { continue };
                count = count.saturating_add(batch.count);
                most_each = most_each.max(Some(each));
            }
            Shortage::of(project, region, quota.clone(), count, most_each?)
        };
        self.listed(project, region).iter().flat_map(|it| &it.quotas).filter_map(shortage).collect()
    }

    /// The headroom for VMs on a reservation, which need no quota for their GPUs or chips.
    pub fn for_reserved(&self, project: &Project, region: &Region, vms: &[Machines]) -> Headroom {
        let is_read = self.listed(project, region).is_some_and(|listed| listed.is_complete);
        Headroom {
            shortages: self.shortages(project, region, vms),
            unread: BTreeSet::from_iter((!is_read).then_some(QuotaSource::Region)),
        }
    }

    fn listed(&self, project: &Project, region: &Region) -> Option<&Listed> {
        self.regions.get(&(project.clone(), region.clone()))
    }
}

impl Listed {
    fn get(&self, metric: &str) -> Option<Quota> {
        self.quotas.iter().find(|quota| quota.metric == metric).cloned()
    }
}

impl Headroom {
    /// True if Google would refuse the VMs. A lack of addresses does not count, since the command
    /// then asks for none.
    pub fn bars_start(&self) -> bool {
        !self.shortages.iter().all(Shortage::is_of_addresses)
    }

    /// True if what could not be read may yet bar the start.
    pub fn is_unknown(&self) -> bool {
        !self.bars_start() && !self.unread.is_empty()
    }

    /// True unless the quota for external addresses is known to be short.
    pub fn has_addresses(&self) -> bool {
        !self.shortages.iter().any(Shortage::is_of_addresses)
    }

    pub fn word(&self) -> &'static str {
        if !self.shortages.is_empty() {
            "short"
        } else if self.is_unknown() {
            "unknown"
        } else {
            "enough"
        }
    }
}

impl Shortage {
    /// The shortage, or `None` if the quota has room. A negative limit is no limit.
    fn of(project: &Project, region: &Region, quota: Quota, count: u32, each: u32) -> Option<Self> {
        let demand = Self { project: project.clone(), region: region.clone(), quota, count, each };
        (demand.quota.limit >= 0.0 && demand.room() < count).then_some(demand)
    }

    pub fn is_of_addresses(&self) -> bool {
        self.quota.metric == ADDRESSES
    }

    /// The shortage in words: `INSTANCES is at 20 of 24, and this takes 8`.
    pub fn figures(&self) -> String {
        let Quota { metric, limit, usage } = &self.quota;
        let used = usage.map(|usage| format!("at {usage} of ")).unwrap_or_default();
        let taken = u64::from(self.count) * u64::from(self.each);
        format!("{metric} is {used}{limit}, and this takes {taken}")
    }

    /// How many of them fit into what is left.
    fn room(&self) -> u32 {
        let left = self.quota.limit - self.quota.usage.unwrap_or_default();
        (left / f64::from(self.each)) as u32
    }
}

/// Words the shortage as a warning about VMs on a reservation.
impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { project, region, quota: Quota { metric, limit, usage }, each, count } = self;
        let disks = if *each > 1 { format!(", and a boot disk takes {each}") } else { "".into() };
        let remedy =
            if self.is_of_addresses() { "Start them with --no-address, or ask" } else { "Ask" };
        write!(
            f,
            "quota in {region} has room for {} of {count} VMs, and idle ones are billed too: {metric} \
             is at {} of {limit} now{disks}. {remedy} for more at {}",
            self.room(),
            usage.unwrap_or_default(),
            console_page(project)
        )
    }
}

/// How much of this metric one VM of the batch takes, if any.
fn taken_by_one(batch: &Machines, metric: &str) -> Option<u32> {
    match metric {
        ADDRESSES | "INSTANCES" => Some(1),
        _ => (batch.series.boot_disk.as_ref()?.quota() == metric).then_some(batch.boot_disk_gb),
    }
}

pub fn console_page(project: &Project) -> String {
    format!("https://console.cloud.google.com/iam-admin/quotas?project={project}")
}
