//! Google's published limits, zones and prices: the one table that everything reads.

use std::fmt;

use chrono::TimeDelta;

use super::choice::Workload;
use super::hardware::Hardware;
use super::money::Usd;
use super::names::Zone;

/// When the table was last compared with Google's pages.
pub const AS_OF: &str = "2026-10";

pub const SHORTEST: TimeDelta = TimeDelta::days(1);
pub const LONGEST: TimeDelta = TimeDelta::days(90);
pub const MOST_SHARED_PROJECTS: usize = 100;
/// Reported by users, not documented, so a longer name earns only a warning.
pub const RESERVATION_NAME_LENGTH: usize = 38;

/// A request can be cancelled while its start is further off than this,
pub const CANCEL_NOTICE: TimeDelta = TimeDelta::days(30);
/// or for this long after its approval,
pub const CANCEL_GRACE: TimeDelta = TimeDelta::hours(24);
/// so long as its start is this far off.
pub const CANCEL_GRACE_NOTICE: TimeDelta = TimeDelta::days(4);

pub const MOST_SPOT_MACHINE_TYPES: usize = 5;
pub const LONGEST_FLEX_START_RUN: TimeDelta = TimeDelta::days(7);

#[derive(PartialEq)]
pub struct Class {
    pub name: &'static str,
    pub unit: &'static str,
    pub counts: Counts,
    pub lead_time: TimeDelta,
    pub look_ahead: TimeDelta,
}

#[derive(PartialEq)]
pub enum Counts {
    OneOf(&'static [u32]),
    UpTo(u32),
}

pub const TPU: Class = Class {
    name: "TPU",
    unit: "chips",
    counts: Counts::OneOf(&[1, 4, 8, 16, 32, 64, 128, 256, 512, 1024]),
    lead_time: TimeDelta::hours(6),
    look_ahead: TimeDelta::days(120),
};
pub const GPU: Class = Class {
    name: "GPU",
    unit: "VMs",
    counts: Counts::UpTo(80),
    lead_time: TimeDelta::hours(87),
    look_ahead: TimeDelta::days(60),
};
pub const H4D: Class = Class { name: "H4D", counts: Counts::UpTo(256), ..GPU };

#[derive(Clone, Copy, PartialEq)]
pub enum WorkloadRule {
    Optional,
    /// Only older pages ask for a workload type.
    Advised,
    /// The row is for this workload type, and the request must name it.
    Only(Workload),
}

pub struct Offering {
    pub model: &'static str,
    pub class: &'static Class,
    /// What one VM holds.
    pub accelerators: Option<&'static str>,
    pub workload: WorkloadRule,
    pub serving_only_counts: &'static [u32],
    /// For one chip or VM. The VMs' prices are those of us-central1.
    pub hourly_price: Option<Usd>,
    zones: &'static str,
}

const fn row(model: &'static str, class: &'static Class, zones: &'static str) -> Offering {
    Offering {
        model,
        class,
        accelerators: None,
        workload: WorkloadRule::Optional,
        serving_only_counts: &[],
        hourly_price: None,
        zones,
    }
}

const fn v5e(workload: Workload, zones: &'static str) -> Offering {
    Offering {
        workload: WorkloadRule::Only(workload),
        serving_only_counts: &[1, 4, 8],
        ..row("V5E", &TPU, zones).at(84)
    }
}

const fn gpu(model: &'static str, accelerators: &'static str, zones: &'static str) -> Offering {
    Offering { accelerators: Some(accelerators), ..row(model, &GPU, zones) }
}

const H4D_ZONES: &str = "us-central1-a us-central1-b us-east1-b us-west4-a europe-west4-b \
                         europe-west4-c asia-south1-c asia-southeast1-a";

pub const OFFERINGS: &[Offering] = &[
    row("TPU7X", &TPU, "us-central1-c us-central1-ai1a").at(840),
    row(
        "V6E",
        &TPU,
        "us-central1-b us-east1-d us-east5-a us-east5-b us-south1-ai1b europe-west4-a \
         asia-northeast1-b southamerica-west1-a",
    )
    .at(189),
    Offering {
        workload: WorkloadRule::Advised,
        serving_only_counts: &[1],
        ..row("V5P", &TPU, "us-central1-a us-east5-a europe-west4-b").at(294)
    },
    v5e(Workload::Batch, "us-west4-b europe-west4-b"),
    v5e(Workload::Serving, "us-central1-a us-south1-a"),
    gpu(
        "a4-highgpu-8g",
        "8 B200",
        "us-central1-b us-east1-b us-east1-d us-east4-b us-south1-b us-west2-c us-west3-b \
         us-west3-c europe-north1-c europe-west1-b europe-west4-b asia-northeast1-b \
         asia-southeast1-b",
    )
    .at(9022),
    gpu(
        "a3-ultragpu-8g",
        "8 H200",
        "us-central1-b us-east4-b us-south1-b us-west1-c europe-west1-b europe-west4-a \
         asia-south1-b asia-south2-c",
    )
    .at(5936),
    gpu(
        "a3-megagpu-8g",
        "8 H100",
        "us-central1-a us-central1-b us-central1-c us-east4-a us-east4-b us-east5-a us-west1-a \
         us-west1-b us-west4-a europe-west1-b europe-west1-c europe-west4-b europe-west4-c \
         asia-northeast1-b asia-southeast1-b asia-southeast1-c australia-southeast1-c",
    )
    .at(4400),
    gpu(
        "a3-highgpu-8g",
        "8 H100",
        "us-central1-a us-central1-b us-central1-c us-east4-a us-east4-b us-east4-c us-east5-a \
         us-west1-a us-west1-b us-west4-a europe-west1-b europe-west1-c europe-west3-c \
         europe-west4-b europe-west4-c europe-west9-c asia-east1-c asia-northeast3-c \
         asia-southeast1-b asia-southeast1-c australia-southeast2-b",
    )
    .at(4160),
    gpu("a3-edgegpu-8g", "8 H100", "asia-northeast3-c asia-south1-c northamerica-northeast2-c"),
    row("h4d-standard-192", &H4D, H4D_ZONES),
    row("h4d-highmem-192", &H4D, H4D_ZONES),
    row("h4d-highmem-192-lssd", &H4D, H4D_ZONES),
];

impl Offering {
    const fn at(self, cents: u64) -> Self {
        Self { hourly_price: Some(Usd::cents(cents)), ..self }
    }

    pub fn only_for(&self) -> Option<Workload> {
        if let WorkloadRule::Only(workload) = self.workload { Some(workload) } else { None }
    }

    pub fn zones(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.zones.split(' ')
    }
}

/// The rows for this model and workload type.
pub fn offerings(hardware: &Hardware) -> impl Iterator<Item = &'static Offering> {
    OFFERINGS.iter().filter(|row| {
        row.model == hardware.model()
            && row.only_for().zip(hardware.workload()).is_none_or(|(only, wanted)| only == wanted)
    })
}

pub fn zones(hardware: &Hardware) -> Vec<Zone> {
    offerings(hardware).flat_map(Offering::zones).filter_map(|zone| zone.parse().ok()).collect()
}

pub fn all_zones() -> impl Iterator<Item = Zone> {
    OFFERINGS.iter().flat_map(Offering::zones).filter_map(|zone| zone.parse().ok())
}

pub fn machine_types() -> impl Iterator<Item = &'static str> {
    OFFERINGS.iter().filter(|row| *row.class != TPU).map(|row| row.model)
}

/// A machine type that the table lacks is held to the limits of GPUs.
pub fn class(hardware: &Hardware) -> &'static Class {
    offerings(hardware).next().map_or(&GPU, |row| row.class)
}

impl Counts {
    /// The allowed counts on either side of `count`, or nothing if it is allowed itself.
    pub fn nearest(&self, count: u32) -> Vec<u32> {
        match *self {
            Self::OneOf(counts) => match counts.binary_search(&count) {
                Ok(_) => Vec::new(),
                Err(at) => counts[at.saturating_sub(1)..counts.len().min(at + 1)].to_vec(),
            },
            Self::UpTo(most) => Vec::from_iter(Some(count.clamp(1, most)).filter(|n| *n != count)),
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UpTo(most) => write!(f, "1 to {most}"),
            Self::OneOf(counts) => counts.iter().enumerate().try_for_each(|(at, count)| match at {
                0 => write!(f, "{count}"),
                _ if at + 1 == counts.len() => write!(f, " or {count}"),
                _ => write!(f, ", {count}"),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_well_formed() {
        for row in OFFERINGS {
            let mut zones: Vec<Zone> = row.zones().map(|zone| zone.parse().unwrap()).collect();
            zones.sort();
            assert!(zones.windows(2).all(|pair| pair[0] != pair[1]), "{}", row.model);
            assert!(
                row.serving_only_counts.iter().all(|n| row.class.counts.nearest(*n).is_empty())
            );
        }
    }
}
