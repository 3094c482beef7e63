//! The types that describe what can be reserved: TPU chips, or VMs and their attachments.

use std::fmt;

use crate::domain::values::choice::{Interface, Workload};
use crate::domain::values::names::MachineType;

#[derive(Clone, Debug, PartialEq)]
pub enum Hardware {
    Tpu { version: TpuVersion, chips: u32, workload: Option<Workload> },
    Vm { machine_type: MachineType, count: u32 },
}

/// A generation of TPU, as the catalog describes it.
#[derive(Clone, Debug, PartialEq)]
pub struct TpuVersion {
    pub name: String,
    /// The API's name for this generation.
    pub vm_family: String,
    /// How the machine types that host these chips begin, without the ending that counts the chips
    /// (`-4t`).
    pub host_family: String,
}

impl Hardware {
    /// The TPU version or machine type.
    pub fn model(&self) -> &str {
        match self {
            Self::Tpu { version, .. } => &version.name,
            Self::Vm { machine_type, .. } => machine_type,
        }
    }

    /// The word for one of this hardware's accelerators. [`Self::count`] counts VMs, not GPUs.
    pub fn accelerator_noun(&self) -> &'static str {
        if matches!(self, Self::Tpu { .. }) { "chip" } else { "GPU" }
    }

    /// The number of chips or VMs.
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

    /// True if the model and the count match. Workload types are compared only if both state one.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.model(), self.count()) == (other.model(), other.count())
            && self.workload().zip(other.workload()).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x {}", self.count(), self.model())
    }
}

/// The GPUs of one VM. `kind` is the API's accelerator type, such as `nvidia-tesla-t4`.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Accelerator {
    pub kind: String,
    pub count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct LocalSsd {
    pub size_gb: Option<u32>,
    pub interface: Option<Interface>,
}

impl LocalSsd {
    pub const USUAL_GB: u32 = 375;

    /// The interface that was given, or else the API's default.
    pub fn interface(self) -> Interface {
        self.interface.unwrap_or(Interface::Scsi)
    }

    pub fn unusual_size_gb(self) -> Option<u32> {
        self.size_gb.filter(|size| *size != Self::USUAL_GB)
    }
}

/// What a VM has beyond its machine type.
#[derive(Clone, Debug, Default)]
pub struct Attachments {
    pub accelerators: Vec<Accelerator>,
    pub local_ssds: Vec<LocalSsd>,
    pub min_cpu_platform: Option<String>,
}
