//! The emulator's own copy of Google's limits on hardware and time.

use std::ops::Range;

use chrono::TimeDelta;
use serde_json::Value;

use super::wire::{Answer, Refusal, number, require};

const FAMILIES: [(&str, &str); 4] = [
    ("v5e", "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT5LP"),
    ("v5p", "VM_FAMILY_CLOUD_TPU_POD_SLICE_CT5P"),
    ("v6e", "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT6E"),
    ("tpu7x", "VM_FAMILY_CLOUD_TPU_POD_SLICE_TPU7X"),
];

pub fn family(version: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|(known, _)| *known == version).map(|(_, family)| *family)
}

/// The model and count that a body names, as TPUs or as VMs.
pub fn hardware(
    (family, chips): (&Value, &Value),
    (machine_type, vms): (Option<&str>, &Value),
) -> Answer<(String, u32)> {
    let version = FAMILIES.iter().find(|(_, known)| family == known).map(|(version, _)| *version);
    let (model, count, is_allowed) =
        match (version.zip(number(chips)), machine_type.zip(number(vms))) {
            (Some((version, chips)), None) => {
                (version, chips, chips.is_power_of_two() && chips != 2 && chips <= 1024)
            }
            (None, Some((kind, vms))) => {
                (kind, vms, vms > 0 && vms <= if kind.starts_with("h4d") { 256 } else { 80 })
            }
            _ => return Err(Refusal::invalid("Give a TPU family or a machine type, with a count")),
        };
    require(is_allowed, &format!("{model} does not come in a count of {count}"))?;
    Ok((model.into(), count))
}

pub fn check_workload(model: &str, tpus: &Value) -> Answer<()> {
    require(model != "v6e" || tpus["workloadType"].is_null(), "v6e takes no workload type")
}

pub fn check_length(length: TimeDelta) -> Answer<()> {
    require(
        (TimeDelta::days(1)..=TimeDelta::days(90)).contains(&length),
        "The duration must be from 1 to 90 days",
    )
}

/// From the lead time to the furthest start that advice speaks of.
pub fn reach(model: &str) -> Range<TimeDelta> {
    let (hours, days) = if family(model).is_some() { (6, 120) } else { (87, 60) };
    TimeDelta::hours(hours)..TimeDelta::days(days)
}
