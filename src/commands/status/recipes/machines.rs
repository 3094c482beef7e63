//! The machines that fill a reservation, in the words of other tools. The facts are in `tools.json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::domain::catalog::Catalog;
use crate::domain::hardware::Hardware;

const CHIPS_PER_HOST: u32 = 4;

pub struct Machines {
    pub machine_type: String,
    pub count: u32,
    pub gpus: Option<(Gpu, u32)>,
    pub slices: Option<Slices>,
    pub disk: Option<&'static str>,
}

/// TPUs come as one slice, or as several of the largest.
pub struct Slices {
    pub tpu: Tpu,
    pub count: u32,
    pub chips_each: u32,
    pub topology: String,
}

#[derive(Deserialize)]
struct Tools {
    gpus: BTreeMap<String, Gpu>,
    tpus: BTreeMap<String, Tpu>,
    flat_topologies: BTreeMap<u32, String>,
    cubic_topologies: BTreeMap<u32, String>,
}

#[derive(Deserialize)]
pub struct Gpu {
    pub kind: String,
    pub xpk: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tpu {
    pub image: Option<String>,
    /// xpk's types count cores, of which a chip has `cores`.
    pub xpk: Option<String>,
    pub cores: u32,
    pub least_for_xpk: u32,
    is_cubic: bool,
    /// GKE takes its topology through a workload policy.
    pub takes_policy: bool,
    /// Compute Engine's pages do not offer it as plain VMs.
    pub lacks_vms: bool,
}

impl Machines {
    pub fn of(hardware: &Hardware, catalog: &Catalog) -> Self {
        let mut tools: Tools =
            serde_json::from_str(include_str!("tools.json")).expect("valid JSON");
        let (version, chips) = match hardware {
            Hardware::Tpu { version, chips, .. } => (version, *chips),
            Hardware::Vm { machine_type, count } => {
                let unknown = Gpu { kind: "GPU_TYPE".into(), xpk: None };
                let gpu = tools.gpus.remove(&**machine_type).unwrap_or(unknown);
                let disk = boot_disk(machine_type);
                let gpus = catalog.accelerators(hardware).map(|each| (gpu, each.count));
                return Self {
                    machine_type: machine_type.to_string(),
                    count: *count,
                    gpus,
                    slices: None,
                    disk,
                };
            }
        };
        let known = tools.tpus.remove(&version.name);
        let topologies = match &known {
            Some(tpu) if tpu.is_cubic => tools.cubic_topologies,
            Some(_) => tools.flat_topologies,
            None => BTreeMap::new(),
        };
        let largest = topologies
            .range(..=chips)
            .next_back()
            .map(|(chips, topology)| (*chips, topology.clone()));
        let (chips_each, topology) = largest.unwrap_or((chips.max(1), "TOPOLOGY".into()));
        let per_host = if chips == 1 && version.name != "V5P" { 1 } else { CHIPS_PER_HOST };
        Self {
            machine_type: format!("{}-{per_host}t", version.host_family),
            count: chips_each.div_ceil(per_host),
            gpus: None,
            slices: Some(Slices {
                tpu: known.unwrap_or_default(),
                count: chips / chips_each,
                chips_each,
                topology,
            }),
            disk: None,
        }
    }

    pub fn lacks_vertex(&self) -> bool {
        ["a3-edgegpu-", "ct5p-"].iter().any(|start| self.machine_type.starts_with(start))
    }

    /// Without networks of their own, these VMs' GPUs cannot reach each other by RDMA.
    pub fn need_gpu_network(&self) -> bool {
        let has_roce = ["a3-ultragpu-", "a4-"].iter().any(|it| self.machine_type.starts_with(it));
        has_roce && self.count > 1
    }

    /// The slices, if each has several hosts.
    pub fn linked(&self) -> Option<&Slices> {
        self.slices.as_ref().filter(|_| self.count > 1)
    }
}

/// For the machine types that some tools' default disk cannot boot.
pub fn boot_disk(machine_type: &str) -> Option<&'static str> {
    let begins = |starts: &[&str]| starts.iter().any(|start| machine_type.starts_with(start));
    if begins(&["a3-ultragpu-", "a4-", "g4-", "h4d-"]) {
        return Some("hyperdisk-balanced");
    }
    begins(&["a3-"]).then_some("pd-ssd")
}
