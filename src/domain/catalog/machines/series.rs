//! All that gcap knows of each series of machines, which is one row of `series.json`.
//!
//! A *series* is the machine types that are alike in everything but size. So two sizes of one of
//! Google's series that differ in more, as in their network, get a row each, and so does a series
//! with each GPU that can be attached to it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::domain::catalog::Offering;
use crate::domain::catalog::hardware::Accelerator;
use crate::domain::values::choice::Consumer;
use crate::domain::values::money::Usd;
use crate::domain::values::names::{MachineType, Zone, last_segment};

/// The region of the prices for on-demand VMs. Most others cost more.
pub const PRICED_REGION: &str = "us-central1";

static DATA: LazyLock<Data> = LazyLock::new(|| {
    serde_json::from_str(include_str!("series.json")).expect("the series are well formed")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Data {
    /// A VM belongs to the first that fits it.
    series: Vec<Series>,
    unknown: Unknown,
    images: Vec<Image>,
    networks: Vec<Network>,
    /// For each kind of slice, the topology that goes with each number of chips.
    topologies: BTreeMap<String, BTreeMap<u32, String>>,
}

/// What is assumed of a series that has no row, by what its VMs hold.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unknown {
    tpus: Series,
    gpus: Series,
    others: Series,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Series {
    /// For TPUs, this is the version.
    pub name: String,
    /// Its machine types, or the words that they begin with, such as `a3-ultragpu`. For TPUs, the
    /// one entry is all of the name but the ending that counts the chips.
    pub types: Vec<String>,
    pub gpu: Option<Gpu>,
    /// The machine types that a GPU's name stands for, each with its number of GPUs. Of several
    /// with the same number, the smallest is first.
    #[serde(default)]
    pub sizes: Vec<(MachineType, u32)>,
    pub tpu: Option<Tpu>,

    /// An unknown series has none, so the type is left to Google, and no quota is counted for it.
    pub boot_disk: Option<BootDisk>,
    /// The name of one of the `images`.
    image: Option<String>,
    /// True if local SSDs come with the machine type.
    #[serde(default)]
    has_local_ssds: bool,
    /// True if Google refuses to stop these VMs for maintenance, unless they are preemptible.
    #[serde(default)]
    pub must_migrate: bool,
    /// True if the VMs count against the general quota for CPUs, beside that for their GPUs.
    #[serde(default)]
    pub takes_cpu_quota: bool,
    /// The name of one of the `networks`.
    network: Option<String>,

    /// The tools that can start these VMs on a reservation.
    pub tools: Vec<Consumer>,
    pub xpk: Option<Xpk>,
    /// Why gcap has no recipe in any tool, if it has none.
    pub unmet: Option<Unmet>,

    /// Each is absent where Google does not sell the series that way. Only GPUs have `on_demand`.
    pub on_demand: Option<Sale>,
    pub flex_start: Option<Sale>,
    pub calendar: Option<Calendar>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gpu {
    /// What people call it, such as `H100`.
    pub name: String,
    /// The API's accelerator type.
    pub kind: String,
    #[serde(default)]
    pub is_attached: bool,
    pub quota: Option<GpuQuota>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpuQuota {
    /// The GPU's name in the quota metrics.
    pub name: String,
    pub standard: StandardQuota,
}

/// Where Google keeps a GPU's standard quota, which is the one for VMs that are not preemptible.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StandardQuota {
    /// Compute Engine lists both the standard and the preemptible quota for each region.
    Listed,
    /// The Cloud Quotas API has the standard quota, under the GPU's family.
    Family,
    /// The GPU has only a preemptible quota.
    None,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tpu {
    /// The API's name for this version.
    pub vm_family: String,
    /// The number of cores that a chip counts as in a slice's name.
    pub cores: u32,
    /// The name of one of the `topologies`.
    topologies: String,
    /// True if GKE takes the topology through a workload policy.
    #[serde(default)]
    pub takes_policy: bool,
    /// Google's page on this version's slices.
    pub page: String,
    pub quota: Option<TpuQuota>,
}

/// A TPU version's names in Cloud Quotas, as users report them.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TpuQuota {
    /// Its name in the metrics.
    pub name: String,
    /// The family under which its standard quota is kept.
    pub family: String,
    /// True if some find the standard quota under `name` instead.
    #[serde(default)]
    pub has_own_standard: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BootDisk {
    pub kind: String,
    /// True if Compute Engine chooses this kind when a command names none.
    #[serde(default)]
    pub is_default: bool,
}

/// A public image on which some VMs work as they are.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Image {
    /// The VMs that it is for, such as `V100 and P4`.
    pub name: String,
    pub project: String,
    pub family: String,
    /// A script that installs a driver, where no public image has one that works.
    pub startup_script: Option<String>,
    /// The family of Google's image for the same VMs as nodes of Slurm.
    pub for_slurm: Option<String>,
    /// The URL of the page that backs this choice of image.
    pub source: String,
}

/// What several VMs need in order to work as one, and gcap does not set up.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    name: String,
    /// The sentences that lead to one of the pages.
    pub note: String,
    pub page: String,
    pub gke_page: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Xpk {
    /// The device type. For TPUs, a count of cores must be added to it.
    pub name: String,
    /// The number of chips in the smallest slice that xpk takes.
    #[serde(default)]
    pub least_chips: u32,
    /// True if xpk makes the cluster from a blueprint of its own, and ignores flags for node pools.
    #[serde(default)]
    pub has_blueprint: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unmet {
    /// What the VMs need, such as `a vGPU driver`.
    pub needs: String,
    pub page: String,
}

/// How a series is sold outside a reservation, at a list price.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sale {
    /// The price of one VM or chip, for each model whose price is known.
    pub hourly_prices: BTreeMap<String, Usd>,
    /// The zones for which Google says to ask its account team.
    pub restricted_zones: Vec<Zone>,
    /// True if a project must first be put on Google's list.
    pub is_allow_listed: bool,
}

/// How calendar mode sells a series.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calendar {
    /// The class of `catalog.json` whose limits apply.
    pub class: String,
    pub offerings: Vec<Offering>,
}

impl Series {
    pub fn all() -> &'static [Self] {
        &DATA.series
    }

    /// The row for VMs of this type that have these GPUs, which may be none or their own.
    pub fn of(machine_type: &str, gpus: &[Accelerator]) -> Option<&'static Self> {
        let kind = gpus.first().map(|gpus| last_segment(&gpus.kind));
        let takes_gpus = |series: &&Self| match &series.gpu {
            Some(gpu) => !gpu.is_attached || kind == Some(&gpu.kind),
            None => kind.is_none(),
        };
        Self::all().iter().filter(|series| series.has_type(machine_type)).find(takes_gpus)
    }

    /// The row for this TPU version, or else what is assumed of one that has none.
    pub fn of_tpus(version: &str) -> &'static Self {
        Self::all().iter().find(|series| series.name == version).unwrap_or(&DATA.unknown.tpus)
    }

    /// What is assumed of VMs that have no row.
    pub fn unknown(has_gpus: bool) -> &'static Self {
        if has_gpus { &DATA.unknown.gpus } else { &DATA.unknown.others }
    }

    pub fn is_known(&self) -> bool {
        !self.types.is_empty()
    }

    fn has_type(&self, machine_type: &str) -> bool {
        let mut rests = self.types.iter().filter_map(|start| machine_type.strip_prefix(start));
        rests.any(|rest| rest.is_empty() || rest.starts_with('-'))
    }

    /// True if local SSDs come with this machine type of the series.
    pub fn has_own_ssds(&self, machine_type: &str) -> bool {
        self.has_local_ssds || machine_type.contains("lssd")
    }

    pub fn image(&self) -> Option<&'static Image> {
        let name = self.image.as_ref()?;
        Some(Image::all().iter().find(|image| image.name == *name).expect("a listed image"))
    }

    pub fn network(&self) -> Option<&'static Network> {
        let name = self.network.as_ref()?;
        Some(DATA.networks.iter().find(|network| network.name == *name).expect("a listed network"))
    }
}

impl Gpu {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        Series::all().iter().filter_map(|series| series.gpu.as_ref())
    }

    /// The GPU of this accelerator type, which may be given as a path.
    pub fn of_kind(kind: &str) -> Option<&'static Self> {
        Self::all().find(|gpu| gpu.kind == last_segment(kind))
    }
}

impl Tpu {
    /// The topology of each size of slice, by its number of chips.
    pub fn topologies(&self) -> &'static BTreeMap<u32, String> {
        &DATA.topologies[&self.topologies]
    }
}

impl BootDisk {
    /// The quota metric that the disk counts against.
    pub fn quota(&self) -> &'static str {
        match &*self.kind {
            "pd-standard" => "DISKS_TOTAL_GB",
            "pd-balanced" | "pd-ssd" => "SSD_TOTAL_GB",
            "hyperdisk-balanced" => "HDB_TOTAL_GB",
            kind => unreachable!("no row boots from {kind}"),
        }
    }
}

impl Image {
    pub fn all() -> &'static [Self] {
        &DATA.images
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        for series in Series::all() {
            let gpu = series.gpu.iter().map(|gpu| Accelerator { kind: gpu.kind.clone(), count: 1 });
            let gpus = Vec::from_iter(gpu);
            let sizes = series.sizes.iter().map(|(machine_type, _)| machine_type.to_string());
            for machine_type in series.types.iter().cloned().chain(sizes) {
                assert_eq!(Series::of(&machine_type, &gpus).unwrap().name, series.name);
            }
        }
    }

    #[test]
    fn a_type_is_matched_by_whole_words_and_its_attached_gpu() {
        for (machine_type, gpu, name) in [
            ("a4x-highgpu-4g", None, Some("A4X")),
            ("g4-standard-12", None, Some("G4 with part of a GPU")),
            ("g4-standard-120", None, Some("G4")),
            ("g2-standard-4", Some("nvidia-l4-vws"), Some("G2")),
            ("n1-standard-8", None, Some("x86 on standard disks")),
            ("n1-standard-8", Some("zones/z/acceleratorTypes/nvidia-tesla-p4"), Some("N1 with P4")),
            ("n1-standard-8", Some("nvidia-tesla-p4-vws"), None),
            ("c4n-standard-8", None, None),
        ] {
            let gpus = Vec::from_iter(gpu.map(|kind| Accelerator { kind: kind.into(), count: 1 }));
            assert_eq!(Series::of(machine_type, &gpus).map(|it| &*it.name), name, "{machine_type}");
        }
    }

    #[test]
    fn every_row_agrees_with_itself_and_with_the_others() {
        for series in Series::all() {
            let name = &series.name;
            assert_eq!(series.tools.is_empty(), series.unmet.is_some(), "{name}");
            assert_eq!(series.image().is_none(), series.unmet.is_some(), "{name}");
            assert_eq!(series.tools.contains(&Consumer::Xpk), series.xpk.is_some(), "{name}");
            assert!(series.network().is_none_or(|it| it.gke_page.contains("kubernetes-engine")));
            // Slurm's own choice of disk boots few series.
            assert!(series.boot_disk.as_ref().is_some_and(|it| it.quota().ends_with("_TOTAL_GB")));
            for sale in series.on_demand.iter().chain(&series.flex_start) {
                let mut priced = sale.hourly_prices.keys();
                assert!(priced.all(|it| it == name || series.has_type(it)), "{name}");
            }
            if let Some(gpu) = &series.gpu {
                let first = Gpu::of_kind(&gpu.kind).unwrap();
                assert_eq!((&first.name, &first.quota), (&gpu.name, &gpu.quota), "{name}");
            }
        }
    }
}
