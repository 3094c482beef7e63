//! The VMs that fill a reservation, described once for every tool that can start them, such as
//! gcloud, Terraform, GKE and xpk.
//!
//! | Word | Meaning |
//! |---|---|
//! | Batch | VMs that are alike and can be started together. [`Machines`] is one batch |
//! | Host | A VM that holds TPU chips |
//! | Slice | TPU chips that are linked to work as one, on one host or several |
//! | Topology | The shape of a slice, which is flat (`2x4`) or cubic (`2x2x2`) |
//! | Attached | Said of GPUs that do not come with the machine type, and must be asked for |
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Machines`], and how hardware is divided into batches |
//! | [`series`], `series.json` | All that gcap knows of each series, in one row |
//! | `tpu_name.rs` | [`TpuName`], the name of a slice, such as `v6e-8` |

pub mod series;
mod tpu_name;

use self::series::{Image, Series};
pub use self::tpu_name::TpuName;
use super::Catalog;
use super::hardware::{Accelerator, Attachments, Hardware, LocalSsd, TpuVersion};
use crate::domain::values::names::MachineType;

/// The chips in each host of a slice that has more than one chip.
pub const CHIPS_PER_HOST: u32 = 4;
/// The boot disk of a VM with GPUs or TPUs, as in Google's blueprints for TPUs. Left alone it is
/// the image's size, which the first container fills up.
const ACCELERATED_BOOT_DISK_GB: u32 = 100;
const OTHER_BOOT_DISK_GB: u32 = 40;
/// The most VMs in a batch, which is the most that one `bulk create` takes.
const MOST_VMS: u32 = 5000;
/// The most slices in a batch. A reply from Google may claim any count, so this and
/// [`MOST_BATCHES`] keep short the commands that gcap prints to start the VMs.
const MOST_SLICES: u32 = 16;
const MOST_BATCHES: usize = 12;

/// A batch of VMs that are alike, and can be started together.
pub struct Machines {
    pub series: &'static Series,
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
    /// Without an image, the choice is left to the user.
    pub image: Option<&'static Image>,
    pub boot_disk_gb: u32,
}

/// The TPU slices of one batch, which are all of one size.
pub struct Slices {
    pub count: u32,
    pub chips_each: u32,
    pub hosts_each: u32,
    pub chips_per_host: u32,
    pub topology: String,
}

impl Machines {
    /// Divides the hardware into batches, putting chips into the largest slices that they fill.
    /// Hardware that does not fit in [`MOST_BATCHES`] batches is left out.
    pub fn filling(hardware: &Hardware, catalog: &Catalog) -> Vec<Self> {
        Self::with(hardware, &Attachments::default(), catalog)
    }

    /// Divides the hardware as [`Self::filling`] does, and gives each VM these attachments.
    pub fn with(hardware: &Hardware, attachments: &Attachments, catalog: &Catalog) -> Vec<Self> {
        let mut batches = Vec::new();
        let mut left = hardware.count();
        while left > 0 && batches.len() < MOST_BATCHES {
            let batch = match hardware {
                Hardware::Vm { machine_type, .. } => {
                    Self::vms(machine_type, left, attachments, catalog)
                }
                Hardware::Tpu { version, .. } => Self::hosts(version, left),
            };
            left -= batch.units();
            batches.push(batch);
        }
        batches
    }

    fn new(series: &'static Series, machine_type: String, count: u32, boot_disk_gb: u32) -> Self {
        Self {
            series,
            machine_type,
            count,
            gpus: Vec::new(),
            are_gpus_attached: false,
            local_ssds: Vec::new(),
            min_cpu_platform: None,
            placement_policies: Vec::new(),
            slices: None,
            image: series.image(),
            boot_disk_gb,
        }
    }

    fn vms(machine_type: &MachineType, most: u32, given: &Attachments, catalog: &Catalog) -> Self {
        let row = Series::of(machine_type, &given.accelerators);
        let kind = row.and_then(|row| row.gpu.as_ref()).map_or("GPU_TYPE", |gpu| &gpu.kind);
        let own = catalog.gpus_of(machine_type);
        let own =
            Vec::from_iter(own.map(|own| Accelerator { kind: kind.into(), count: own.count }));
        let gpus = if given.accelerators.is_empty() { &own } else { &given.accelerators };
        let series = row.unwrap_or(Series::unknown(!gpus.is_empty()));

        let is_accelerated = !gpus.is_empty() || series.gpu.is_some() || series.tpu.is_some();
        let disk_gb = if is_accelerated { ACCELERATED_BOOT_DISK_GB } else { OTHER_BOOT_DISK_GB };
        let has_own_ssds = series.has_own_ssds(machine_type);
        Self {
            gpus: gpus.clone(),
            are_gpus_attached: *gpus != own,
            local_ssds: if has_own_ssds { Vec::new() } else { given.local_ssds.clone() },
            min_cpu_platform: given.min_cpu_platform.clone(),
            ..Self::new(series, machine_type.to_string(), most.min(MOST_VMS), disk_gb)
        }
    }

    /// One batch of TPU hosts, in the largest slices that `most_chips` can fill.
    fn hosts(version: &TpuVersion, most_chips: u32) -> Self {
        let series = Series::of_tpus(&version.name);
        let topologies = series.tpu.as_ref().map(|tpu| tpu.topologies());
        let largest = topologies.and_then(|all| all.range(..=most_chips).next_back());
        let chips_each = largest.map_or(most_chips, |(chips, _)| *chips);
        let has_small_hosts = topologies.is_none_or(|all| all.contains_key(&1));
        let chips_per_host = if chips_each == 1 && has_small_hosts { 1 } else { CHIPS_PER_HOST };
        let slices = Slices {
            count: (most_chips / chips_each).min(MOST_SLICES),
            chips_each,
            hosts_each: chips_each.div_ceil(chips_per_host),
            chips_per_host,
            topology: largest.map_or("TOPOLOGY", |(_, topology)| topology).into(),
        };
        let machine_type = format!("{}-{chips_per_host}t", version.host_family);
        let count = slices.count * slices.hosts_each;
        let hosts = Self::new(series, machine_type, count, ACCELERATED_BOOT_DISK_GB);
        Self { slices: Some(slices), ..hosts }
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

    /// The slices, if their hosts would hold more chips than were asked for.
    pub fn ragged(&self) -> Option<&Slices> {
        self.slices.as_ref().filter(|slices| slices.chips_each % slices.chips_per_host != 0)
    }

    /// The type of boot disk, where the series has one.
    pub fn disk_type(&self) -> Option<&'static str> {
        self.series.boot_disk.as_ref().map(|disk| &*disk.kind)
    }

    /// The type of boot disk, where Google would choose another if a command named none.
    pub fn disk_to_name(&self) -> Option<&'static str> {
        self.series.boot_disk.as_ref().filter(|disk| !disk.is_default).map(|disk| &*disk.kind)
    }

    /// The series tells this even where the catalog lacks the number of GPUs.
    pub fn has_gpus(&self) -> bool {
        !self.gpus.is_empty() || self.series.gpu.is_some()
    }

    pub fn has_local_ssds(&self) -> bool {
        !self.local_ssds.is_empty() || self.series.has_own_ssds(&self.machine_type)
    }

    /// The project and family of the image to boot, or else capitals for the user to replace.
    pub fn image_names(&self) -> (&'static str, &'static str) {
        self.image.map_or(("IMAGE_PROJECT", "IMAGE_FAMILY"), |it| (&it.project, &it.family))
    }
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
