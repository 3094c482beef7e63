//! The VMs that fill a reservation, described once for every tool that can start them, such as
//! gcloud, Terraform, GKE and xpk.
//!
//! | Word | Meaning |
//! |---|---|
//! | Batch | VMs that are alike and can be started together. [`Machines`] is one batch |
//! | Series | The beginning of a machine type, such as `a3-` |
//! | Host | A VM that holds TPU chips |
//! | Slice | TPU chips that are linked to work as one, on one host or several |
//! | Topology | The shape of a slice, which is flat (`2x4`) or cubic (`2x2x2`) |
//! | Attached | Said of GPUs that do not come with the machine type, and must be asked for |
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Machines`], and how hardware is divided into batches |
//! | `tools.json` | The facts about each kind of hardware: GPU types, quotas, topologies, disks |
//! | `tpu_name.rs` | [`TpuName`], the name of a slice, such as `v6e-8` |

mod tpu_name;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::tpu_name::TpuName;
use super::hardware::{Accelerator, Attachments, Hardware, LocalSsd, TpuVersion};
use super::{Catalog, Image};
use crate::domain::values::names::{MachineType, last_segment};

const CHIPS_PER_HOST: u32 = 4;
/// The size assumed for a boot disk whose image, which sets the size, is unknown. Google's
/// documentation on GPUs asks for at least this much.
const LEAST_BOOT_DISK_GB: u32 = 40;
/// The most VMs in a batch, which is the most that one `bulk create` takes.
const MOST_VMS: u32 = 5000;
/// The most slices in a batch. A reply from Google may claim any count, so this and
/// [`MOST_BATCHES`] keep short the commands that gcap prints to start the VMs.
const MOST_SLICES: u32 = 16;
const MOST_BATCHES: usize = 12;

static TOOLS: LazyLock<Tools> =
    LazyLock::new(|| serde_json::from_str(include_str!("tools.json")).expect("valid JSON"));

/// A batch of VMs that are alike, and can be started together.
#[derive(Default)]
pub struct Machines {
    pub machine_type: String,
    pub count: u32,
    pub gpus: Vec<Accelerator>,
    /// True if any `gpus` must be asked for, and false if they come with the machine type.
    pub are_gpus_attached: bool,
    /// The local SSDs that must be asked for, as they do not come with the machine type.
    pub local_ssds: Vec<LocalSsd>,
    pub min_cpu_platform: Option<String>,
    pub placement_policies: Vec<String>,
    pub slices: Option<Slices>,
    /// The image that [`Self::with_image`] chose. Without one, the VMs boot [`Self::own_image`].
    pub image: Option<Image>,
}

/// The TPU slices of one batch, which are all of one size.
pub struct Slices {
    pub tpu: Tpu,
    pub count: u32,
    pub chips_each: u32,
    pub hosts_each: u32,
    pub topology: String,
}

/// The contents of `tools.json`.
#[derive(Deserialize)]
struct Tools {
    /// The accelerator type of each series.
    gpus: BTreeMap<String, String>,
    /// The quota of each accelerator type.
    gpu_quotas: BTreeMap<String, GpuQuota>,
    /// xpk's device type for each machine type.
    xpk_devices: BTreeMap<String, String>,
    tpus: BTreeMap<String, Tpu>,
    /// The topology of a flat slice, by its number of chips.
    flat_topologies: BTreeMap<u32, String>,
    cubic_topologies: BTreeMap<u32, String>,
    /// A machine type gets the first boot disk that lists its series.
    boot_disks: Vec<BootDisk>,
}

/// What the tools need to know of one TPU version.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Tpu {
    /// The family of the image that the hosts boot.
    pub image: Option<String>,
    /// xpk's name for this version. A TPU type in xpk is this name and a count of cores.
    pub xpk: Option<String>,
    /// The number of cores that a chip counts as in a slice's name.
    pub cores: u32,
    /// The number of chips in the smallest slice that xpk takes.
    pub least_for_xpk: u32,
    is_cubic: bool,
    /// True if GKE takes this version's topology through a workload policy.
    pub takes_policy: bool,
    /// True if Compute Engine's documentation does not offer this version as plain VMs.
    pub lacks_vms: bool,
}

#[derive(Deserialize)]
pub struct GpuQuota {
    /// The GPU's name in the quota metrics.
    pub name: String,
    pub standard: StandardQuota,
}

/// Where Google keeps a GPU's standard quota, which is the one for VMs that are not preemptible.
#[derive(PartialEq, Deserialize)]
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
pub struct BootDisk {
    /// The series that boot from this kind of disk.
    series: Vec<String>,
    pub kind: String,
    /// The quota metric that the disk counts against.
    pub quota: String,
    /// True if Compute Engine chooses this kind of disk when a command names none.
    #[serde(default)]
    is_default: bool,
}

impl Machines {
    /// Divides the hardware into batches, putting chips into the largest slices that they fill.
    /// Hardware that does not fit in [`MOST_BATCHES`] batches is left out.
    pub fn filling(hardware: &Hardware, catalog: &Catalog) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut left = hardware.count();
        while left > 0 && batches.len() < MOST_BATCHES {
            let batch = match hardware {
                Hardware::Vm { machine_type, .. } => Self::vms(machine_type, left, catalog),
                Hardware::Tpu { version, .. } => Self::hosts(version, left),
            };
            left -= batch.units();
            batches.push(batch);
        }
        batches
    }

    /// Divides the hardware as [`Self::filling`] does, and gives each VM these attachments.
    pub fn with(hardware: &Hardware, attachments: &Attachments, catalog: &Catalog) -> Vec<Self> {
        let mut batches = Self::filling(hardware, catalog);
        for batch in &mut batches {
            if !attachments.accelerators.is_empty() {
                batch.gpus.clone_from(&attachments.accelerators);
            }
            if !batch.has_own_local_ssds() {
                batch.local_ssds.clone_from(&attachments.local_ssds);
            }
            batch.min_cpu_platform.clone_from(&attachments.min_cpu_platform);
        }
        batches
    }

    fn vms(machine_type: &MachineType, most: u32, catalog: &Catalog) -> Self {
        let kind = gpu_of_series(machine_type).unwrap_or("GPU_TYPE");
        let own = catalog.gpus_of(machine_type).map(|gpus| gpus.count);
        Self {
            machine_type: machine_type.to_string(),
            count: most.min(MOST_VMS),
            gpus: Vec::from_iter(own.map(|count| Accelerator { kind: kind.into(), count })),
            are_gpus_attached: own.is_none(),
            ..Self::default()
        }
    }

    /// One batch of TPU hosts, in the largest slices that `most_chips` can fill.
    fn hosts(version: &TpuVersion, most_chips: u32) -> Self {
        let known = TOOLS.tpus.get(&version.name);
        let topologies = known.map(|tpu| match tpu.is_cubic {
            true => &TOOLS.cubic_topologies,
            false => &TOOLS.flat_topologies,
        });
        let largest = topologies.and_then(|all| all.range(..=most_chips).next_back());
        let chips_each = largest.map_or(most_chips, |(chips, _)| *chips);
        let per_host = if chips_each == 1 && version.name != "V5P" { 1 } else { CHIPS_PER_HOST };
        let slices = Slices {
            tpu: known.cloned().unwrap_or_default(),
            count: (most_chips / chips_each).min(MOST_SLICES),
            chips_each,
            hosts_each: chips_each.div_ceil(per_host),
            topology: largest.map_or("TOPOLOGY", |(_, topology)| topology).into(),
        };
        Self {
            machine_type: format!("{}-{per_host}t", version.host_family),
            count: slices.count * slices.hosts_each,
            slices: Some(slices),
            ..Self::default()
        }
    }

    /// The number of VMs, or of chips for TPUs, that this batch takes from a reservation.
    pub fn units(&self) -> u32 {
        self.slices.as_ref().map_or(self.count, |slices| slices.count * slices.chips_each)
    }

    /// The GPUs that a command must ask for, as they do not come with the machine type.
    pub fn attached_gpus(&self) -> &[Accelerator] {
        if self.are_gpus_attached { &self.gpus } else { &[] }
    }

    /// The machine type and any attached GPUs: `n1-standard-8 with 2x nvidia-tesla-t4`.
    pub fn type_and_gpus(&self) -> String {
        let gpus =
            self.attached_gpus().iter().map(|gpu| format!(" with {}x {}", gpu.count, gpu.kind));
        self.machine_type.clone() + &String::from_iter(gpus)
    }

    /// The slices, if each has several hosts.
    pub fn linked(&self) -> Option<&Slices> {
        self.slices.as_ref().filter(|slices| slices.hosts_each > 1)
    }

    pub fn boot_disk(&self) -> Option<&'static BootDisk> {
        TOOLS.boot_disks.iter().find(|disk| self.is_of(&disk.series))
    }

    pub fn boot_disk_gb(&self) -> u32 {
        self.image.as_ref().map_or(LEAST_BOOT_DISK_GB, |image| image.disk_gb)
    }

    /// The type of boot disk, where a command must name one.
    pub fn disk_to_name(&self) -> Option<&'static str> {
        self.boot_disk().filter(|disk| !disk.is_default).map(|disk| &*disk.kind)
    }

    /// The accelerator type of the GPUs. The series gives the type even where the catalog lacks
    /// the number of GPUs.
    pub fn gpu_kind(&self) -> Option<&str> {
        self.gpus.first().map(|gpus| &*gpus.kind).or(gpu_of_series(&self.machine_type))
    }

    /// Sets `image` to the public image on which these VMs work as they are. TPU hosts get none,
    /// because [`Self::own_image`] names theirs.
    pub fn with_image(self, catalog: &Catalog) -> Self {
        let has_gpu = |start: &String| {
            self.gpu_kind().is_some_and(|kind| last_segment(kind).starts_with(start))
        };
        let fits = |image: &&Image| {
            (image.series.is_empty() || self.is_of(&image.series))
                && (image.gpus.is_empty() || image.gpus.iter().any(has_gpu))
        };
        let image = catalog.images.iter().find(fits).filter(|_| self.slices.is_none()).cloned();
        Self { image, ..self }
    }

    /// The project and family of the image to boot when `image` is unset. For a known TPU this is
    /// Google's image. Otherwise a placeholder in capitals leaves the choice to the user.
    pub fn own_image(&self) -> (&str, &str) {
        match &self.slices {
            Some(Slices { tpu, .. }) => {
                ("ubuntu-os-accelerator-images", tpu.image.as_deref().unwrap_or("IMAGE_FAMILY"))
            }
            None => ("IMAGE_PROJECT", "IMAGE_FAMILY"),
        }
    }

    /// True if these VMs, when reserved, are to stop for maintenance instead of migrating. E2 VMs
    /// refuse that setting, and VMs with accelerators need it.
    pub fn terminates(&self) -> bool {
        !self.is_of(&["e2-"])
    }

    /// True if Google's documentation offers flex-start for these VMs. It does for GPUs other than
    /// A4X's, for H4D, and for TPUs that are plain VMs.
    pub fn has_flex_start(&self) -> bool {
        match &self.slices {
            Some(slices) => !slices.tpu.lacks_vms,
            None => self.is_of(&["h4d-"]) || (self.gpu_kind().is_some() && !self.is_of(&["a4x-"])),
        }
    }

    pub fn xpk_device(&self) -> Option<&str> {
        TOOLS.xpk_devices.get(&self.machine_type).map(String::as_str)
    }

    pub fn is_of(&self, series: &[impl AsRef<str>]) -> bool {
        series.iter().any(|start| self.machine_type.starts_with(start.as_ref()))
    }

    fn has_own_local_ssds(&self) -> bool {
        self.is_of(&["a2-ultragpu-", "a3-", "a4-", "a4x-", "z3-"])
            || self.machine_type.contains("lssd")
    }
}

fn gpu_of_series(machine_type: &str) -> Option<&'static str> {
    let known = TOOLS.gpus.iter().find(|(series, _)| machine_type.starts_with(*series));
    known.map(|(_, kind)| kind.as_str())
}

pub fn gpu_quota(kind: &str) -> Option<&'static GpuQuota> {
    TOOLS.gpu_quotas.get(last_segment(kind))
}

/// Whether several VMs of this type need a network of their own for RDMA.
pub fn has_roce(machine_type: &str) -> bool {
    ["a3-ultragpu-", "a4-"].iter().any(|series| machine_type.starts_with(series))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn the_batches_take_up_every_chip(chips in 1..5000_u32, at in 0..4_usize) {
            let catalog = Catalog::built_in();
            let version = catalog.tpu_versions().swap_remove(at);
            let batches = Machines::filling(&Hardware::Tpu { version, chips, workload: None }, &catalog);
            prop_assert_eq!(batches.iter().map(Machines::units).sum::<u32>(), chips);
        }
    }
}
