//! Flags that name hardware.

use clap::Args;

use super::values::{Pairs, choice, count, word};
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware, LocalSsd};
use crate::domain::catalog::{Catalog, rules};
use crate::domain::values::choice::Workload;
use crate::domain::values::problems::Problems;

/// Far above what any VM holds. Each disk is an entry in the request.
const MOST_LOCAL_SSDS: u32 = 256;

// The command defines the group `hardware`, of which exactly one is given.
#[derive(Args)]
pub struct Tpus {
    /// The generation of TPU, such as V6E
    #[arg(long, value_name = "VERSION", group = "hardware", requires = "chip_count")]
    tpu_version: Option<String>,
    /// How many TPU chips; `gcap limits` lists the counts
    #[arg(long, value_name = "N", value_parser = count, requires = "tpu_version")]
    #[arg(conflicts_with = "machine_type")]
    chip_count: Option<u32>,
    /// What the TPUs are for; V5E needs it
    #[arg(long, value_name = "TYPE", value_parser = choice::<Workload>())]
    #[arg(conflicts_with = "machine_type")]
    workload_type: Option<Workload>,
}

impl Tpus {
    pub fn hardware(&self, catalog: &Catalog, problems: &mut Problems) -> Option<Hardware> {
        let version = rules::check_tpu_version(self.tpu_version.as_deref()?, catalog, problems)?;
        Some(Hardware::Tpu { version, chips: self.chip_count?, workload: self.workload_type })
    }
}

#[derive(Args)]
pub struct VmAttachmentFlags {
    /// GPUs to attach to each VM; may be repeated
    #[arg(long, value_name = "type=TYPE,count=N", value_parser = accelerator)]
    accelerator: Vec<Accelerator>,
    /// Local SSDs for each VM; may be repeated
    #[arg(long, value_name = "count=N,interface=NVME|SCSI,size=GB", value_parser = local_ssds)]
    local_ssd: Vec<(LocalSsd, u32)>,
    /// The oldest CPU that will do, such as 'Intel Ice Lake'
    #[arg(long, value_name = "PLATFORM")]
    min_cpu_platform: Option<String>,
}

impl VmAttachmentFlags {
    pub fn read(&self) -> Attachments {
        let each = |(ssd, count): (LocalSsd, u32)| {
            std::iter::repeat_n(
                LocalSsd { size_gb: ssd.size_gb.or(Some(375)), ..ssd },
                count as usize,
            )
        };
        Attachments {
            accelerators: self.accelerator.clone(),
            local_ssds: self.local_ssd.iter().copied().flat_map(each).collect(),
            min_cpu_platform: self.min_cpu_platform.clone(),
        }
    }
}

// What Spot advice takes over REST, and gcloud does not offer.
#[derive(Args, Default)]
pub struct SpotAttachmentFlags {
    /// GPUs to attach to each N1 VM; may be repeated
    #[arg(long, value_name = "type=TYPE,count=N", value_parser = accelerator)]
    pub accelerator: Vec<Accelerator>,
    /// How many local SSDs each VM has
    #[arg(long, value_name = "N", value_parser = disk_count, default_value = "0")]
    #[arg(hide_default_value = true)]
    pub local_ssd_count: u32,
}

fn accelerator(text: &str) -> Result<Accelerator, String> {
    let pairs = Pairs::with_keys(text, &["type", "count"])?;
    let kind = pairs.all("type").last().filter(|kind| !kind.is_empty());
    let kind = kind.ok_or("give a type, as in type=nvidia-l4,count=1")?;
    Ok(Accelerator { kind: accelerator_type(kind), count: pairs.get("count", count)?.unwrap_or(1) })
}

/// A name is in lower case, however it was typed. A path has `acceleratorTypes` in it.
pub fn accelerator_type(text: &str) -> String {
    if text.contains('/') { text.into() } else { text.to_lowercase() }
}

pub fn local_ssd(text: &str) -> Result<LocalSsd, String> {
    disk(&Pairs::with_keys(text, &["interface", "size"])?)
}

fn local_ssds(text: &str) -> Result<(LocalSsd, u32), String> {
    let pairs = Pairs::with_keys(text, &["count", "interface", "size"])?;
    Ok((disk(&pairs)?, pairs.get("count", disk_count)?.unwrap_or(1)))
}

fn disk(pairs: &Pairs) -> Result<LocalSsd, String> {
    let gigabytes = |text: &str| count(text.to_uppercase().trim_end_matches("GB"));
    Ok(LocalSsd {
        size_gb: pairs.get("size", gigabytes)?,
        interface: pairs.get("interface", word)?,
    })
}

fn disk_count(text: &str) -> Result<u32, String> {
    Some(count(text)?)
        .filter(|count| *count <= MOST_LOCAL_SSDS)
        .ok_or(format!("at most {MOST_LOCAL_SSDS}"))
}
