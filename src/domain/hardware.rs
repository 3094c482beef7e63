//! What can be reserved.

use std::fmt;

use super::choice::{Choice, Interface, TpuVersion, Workload};
use super::names::MachineType;

#[derive(Clone, Debug, PartialEq)]
pub enum Hardware {
    Tpu { version: TpuVersion, chips: u32, workload: Option<Workload> },
    Vm { machine_type: MachineType, count: u32 },
}

impl Hardware {
    /// `count` machines of one type. TPU hosts are reserved by the chip.
    pub fn of_machines(machine_type: MachineType, count: u32, workload: Option<Workload>) -> Self {
        let chips_each = machine_type.rsplit('-').find_map(|p| p.strip_suffix('t')?.parse().ok());
        match TpuVersion::hosted_by(&machine_type).zip(chips_each) {
            Some((version, each)) => {
                Self::Tpu { version, chips: count.saturating_mul(each), workload }
            }
            None => Self::Vm { machine_type, count },
        }
    }

    /// The TPU version or machine type.
    pub fn model(&self) -> &str {
        match self {
            Self::Tpu { version, .. } => version.word(),
            Self::Vm { machine_type, .. } => machine_type,
        }
    }

    pub fn count(&self) -> u32 {
        let (Self::Tpu { chips: count, .. } | Self::Vm { count, .. }) = self;
        *count
    }

    pub fn workload(&self) -> Option<Workload> {
        match self {
            Self::Tpu { workload, .. } => *workload,
            Self::Vm { .. } => None,
        }
    }

    pub fn with_count(&self, new: u32) -> Self {
        let mut resized = self.clone();
        let (Self::Tpu { chips: count, .. } | Self::Vm { count, .. }) = &mut resized;
        *count = new;
        resized
    }

    /// Whether this is the same purchase. A workload type counts only where both state one.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.model(), self.count()) == (other.model(), other.count())
            && self.workload().zip(other.workload()).is_none_or(|(ours, theirs)| ours == theirs)
    }

    /// The flags that ask `find` or `book` for this.
    pub fn flags(&self) -> String {
        match self {
            Self::Tpu { version, chips, workload } => {
                let workload = workload.map(|kind| format!(" --workload-type={kind}"));
                format!(
                    "--tpu-version={version} --chip-count={chips}{}",
                    workload.unwrap_or_default()
                )
            }
            Self::Vm { machine_type, count } => {
                format!("--machine-type={machine_type} --vm-count={count}")
            }
        }
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x {}", self.count(), self.model())
    }
}

impl TpuVersion {
    pub fn vm_family(self) -> &'static str {
        match self {
            Self::V5e => "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT5LP",
            Self::V5p => "VM_FAMILY_CLOUD_TPU_POD_SLICE_CT5P",
            Self::V6e => "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT6E",
            Self::Tpu7x => "VM_FAMILY_CLOUD_TPU_POD_SLICE_TPU7X",
        }
    }

    /// The machine types that host these chips, without the ending that counts them (`-4t`).
    pub fn host_family(self) -> &'static str {
        match self {
            Self::V5e => "ct5lp-hightpu",
            Self::V5p => "ct5p-hightpu",
            Self::V6e => "ct6e-standard",
            Self::Tpu7x => "tpu7x-standard",
        }
    }

    fn hosted_by(machine_type: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|version| machine_type.starts_with(version.host_family()))
    }
}

#[derive(Clone, Debug)]
pub struct Accelerator {
    pub kind: String,
    pub count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalSsd {
    pub size_gb: Option<u32>,
    pub interface: Option<Interface>,
}

/// What a VM has beyond its machine type.
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    pub accelerators: Vec<Accelerator>,
    pub local_ssds: Vec<LocalSsd>,
    pub min_cpu_platform: Option<String>,
}
