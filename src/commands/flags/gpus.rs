//! `--gpu` and `--gpu-count`, turned into machine types and counts of VMs.

use crate::domain::catalog::Catalog;
use crate::domain::names::MachineType;
use crate::domain::problems::{Field, Problems, listed};

/// Every machine type with one of these GPUs, and how many it holds.
pub fn machine_types(
    gpus: &[String],
    catalog: &Catalog,
    problems: &mut Problems,
) -> Vec<(MachineType, u32)> {
    let mut machines = Vec::new();
    for text in gpus {
        let types =
            catalog.gpu_named(text).map(|gpu| catalog.machines_with(gpu)).unwrap_or_default();
        if types.is_empty() {
            let rule = format!("the catalog has machine types for {}", listed(catalog.gpu_names()));
            problems.refuse(Field::Gpu.with(text), rule);
        }
        machines.retain(|known| !types.contains(known));
        machines.extend(types);
    }
    machines
}

/// The number of VMs that makes `total`, at `each` to a VM. `flag` is what gave the total.
pub fn vm_count(
    flag: &str,
    total: u32,
    each: u32,
    most_vms: u32,
    problems: &mut Problems,
) -> Option<u32> {
    let mut nearest = [total / each, total.div_ceil(each)]
        .map(|vms| u64::from(vms.clamp(1, most_vms)) * u64::from(each))
        .to_vec();
    nearest.dedup();
    if nearest == [u64::from(total)] {
        return Some(total / each);
    }
    let rule = if total / each >= most_vms {
        format!("at most {most_vms} VMs of {each}")
    } else {
        format!("they come {each} to a VM")
    };
    problems.refuse(&*format!("{flag}={total}"), format!("{rule} (nearest: {})", listed(nearest)));
    None
}
