//! `--gpu` and `--gpu-count`, turned into machine types and counts of VMs.

use crate::domain::catalog::Catalog;
use crate::domain::values::names::MachineType;
use crate::domain::values::problems::{Field, Problems, Rule, listed};

/// Every machine type of calendar mode with one of these GPUs.
pub fn machine_types(
    gpus: &[String],
    catalog: &Catalog,
    problems: &mut Problems,
) -> Vec<MachineType> {
    let mut machines = Vec::new();
    for text in gpus {
        let types =
            catalog.gpu_named(text).map(|gpu| catalog.machines_with(gpu)).unwrap_or_default();
        if types.is_empty() {
            let sold = listed(catalog.gpu_names());
            let others = catalog.spot_gpu_names();
            let rule = match catalog.gpu_named(text).filter(|gpu| others.contains(gpu)) {
                Some(gpu) => format!(
                    "calendar mode sells only {sold}; `{{}} --gpu={}` finds this one",
                    gpu.to_lowercase()
                ),
                None => format!("calendar mode sells {sold}; `{{}}` knows others"),
            };
            problems.refuse(Field::Gpu.with(text), Rule::naming(rule, &[Field::Command("spot")]));
        }
        machines.retain(|known| !types.contains(known));
        machines.extend(types);
    }
    machines.into_iter().map(|(name, _)| name).collect()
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
