//! Which metrics count the GPUs, chips and CPUs of some VMs.

use std::collections::{BTreeMap, BTreeSet};

use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::{Gpu, StandardQuota, TpuQuota};
use crate::domain::search::spot::vcpus;

/// The metrics that may govern one kind of GPU, chip or CPU. The default is for a kind of which
/// gcap knows none.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Metrics {
    pub preemptible: Option<Metric>,
    /// Where there are several, accounts differ on which one Google keeps.
    pub standard: Vec<Metric>,
    /// The project's quota for all regions together, which not every project has.
    pub all_regions: Option<&'static str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Metric {
    pub name: String,
    /// The family of GPU or TPU, for a metric that has a limit for each.
    pub family: Option<String>,
    /// True if only Cloud Quotas is known to have it.
    pub is_in_cloud_quotas: bool,
}

/// How much the VMs take of each kind.
pub(super) fn taken_by(vms: &[Machines]) -> BTreeMap<Metrics, u32> {
    let mut totals = BTreeMap::<_, u32>::new();
    for (metrics, count) in vms.iter().flat_map(taken_by_batch) {
        let total = totals.entry(metrics).or_default();
        *total = total.saturating_add(count);
    }
    totals
}

fn taken_by_batch(batch: &Machines) -> Vec<(Metrics, u32)> {
    let mut taken = Vec::new();
    for gpus in &batch.gpus {
        taken.push((Metrics::of_gpu(&gpus.kind), gpus.count.saturating_mul(batch.count)));
    }
    if let Some(quota) = batch.series.tpu.as_ref().and_then(|tpu| tpu.quota.as_ref()) {
        taken.push((Metrics::of_tpu(quota), batch.units()));
    }
    if batch.series.takes_cpu_quota {
        taken.push(match vcpus(&batch.machine_type) {
            Some(each) => (Metrics::of_cpus(), each.saturating_mul(batch.count)),
            None => (Metrics::default(), batch.count),
        });
    }
    if taken.is_empty() {
        taken.push((Metrics::default(), batch.count));
    }
    taken
}

/// What to ask of Cloud Quotas about these VMs: nothing, if Compute Engine lists their quota.
pub fn cloud_quota_ids(vms: &[Machines]) -> BTreeSet<String> {
    let metrics = taken_by(vms).into_keys();
    let metrics = metrics.flat_map(|it| it.preemptible.into_iter().chain(it.standard));
    metrics.filter(|metric| metric.is_in_cloud_quotas).map(|metric| metric.id()).collect()
}

/// True if a quota of the whole project may bind these VMs.
pub fn takes_project_quota(vms: &[Machines]) -> bool {
    taken_by(vms).keys().any(|metrics| metrics.all_regions.is_some())
}

impl Metrics {
    fn of_gpu(kind: &str) -> Self {
        let all_regions = Some("GPUS_ALL_REGIONS");
        let Some(quota) = Gpu::of_kind(kind).and_then(|gpu| gpu.quota.as_ref()) else {
            return Self { all_regions, ..Self::default() };
        };
        let family = format!("NVIDIA_{}", quota.name);
        let preemptible = Metric {
            is_in_cloud_quotas: quota.standard != StandardQuota::Listed,
            ..Metric::listed(&format!("PREEMPTIBLE_{family}_GPUS"))
        };
        let own = Metric::listed(&format!("{family}_GPUS"));
        let standard = match quota.standard {
            StandardQuota::Listed => vec![own],
            StandardQuota::Family => vec![own, Metric::of_family("GPUS_PER_GPU_FAMILY", &family)],
            StandardQuota::None => Vec::new(),
        };
        Self { preemptible: Some(preemptible), standard, all_regions }
    }

    fn of_tpu(TpuQuota { name, family, has_own_standard }: &TpuQuota) -> Self {
        let mut standard = vec![Metric::of_family("TPUS_PER_TPU_FAMILY", family)];
        if *has_own_standard {
            standard.push(Metric::in_cloud_quotas(name));
        }
        let preemptible = Metric::in_cloud_quotas(&format!("PREEMPTIBLE_{name}"));
        Self { preemptible: Some(preemptible), standard, all_regions: None }
    }

    fn of_cpus() -> Self {
        Self {
            preemptible: Some(Metric::listed("PREEMPTIBLE_CPUS")),
            standard: vec![Metric::listed("CPUS")],
            all_regions: Some("CPUS_ALL_REGIONS"),
        }
    }
}

impl Metric {
    fn listed(name: &str) -> Self {
        Self { name: name.into(), family: None, is_in_cloud_quotas: false }
    }

    fn in_cloud_quotas(name: &str) -> Self {
        Self { is_in_cloud_quotas: true, ..Self::listed(name) }
    }

    fn of_family(name: &str, family: &str) -> Self {
        Self { family: Some(family.into()), ..Self::in_cloud_quotas(name) }
    }

    /// The ID that Cloud Quotas has for it.
    pub fn id(&self) -> String {
        format!("{}-per-project-region", self.name.replace('_', "-"))
    }
}
