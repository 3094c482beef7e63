//! The quota for the GPUs of Spot and flex-start VMs.

use std::collections::BTreeMap;

use super::{Headroom, Quota, QuotaSource, Quotas, Shortage};
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::{Gpu, GpuQuota, StandardQuota};
use crate::domain::values::names::{Project, Region};

const ALL_REGIONS: &str = "GPUS_ALL_REGIONS";
const PER_FAMILY: &str = "GPUS_PER_GPU_FAMILY";

/// One entry of a quota in Cloud Quotas. An entry that names no region holds in every region, and
/// one that names no GPU family holds for every family.
#[derive(Clone)]
pub struct Limit {
    pub regions: Vec<String>,
    pub gpu_family: Option<String>,
    pub value: f64,
}

/// What to ask of Cloud Quotas about this type of GPU: nothing, if Compute Engine lists its quota.
pub fn cloud_quota_ids(kind: &str) -> Vec<String> {
    let Some(gpu) = gpu_quota(kind) else { return Vec::new() };
    match gpu.standard {
        StandardQuota::Listed => Vec::new(),
        StandardQuota::Family => vec![id(&preemptible(gpu)), id(PER_FAMILY)],
        StandardQuota::None => vec![id(&preemptible(gpu))],
    }
}

impl Quotas {
    /// The headroom for Spot or flex-start VMs, which need quota for their GPUs too.
    pub fn for_unreserved(&self, project: &Project, region: &Region, vms: &[Machines]) -> Headroom {
        let mut headroom = self.for_reserved(project, region, vms);
        let mut by_kind = BTreeMap::<&str, u32>::new();
        for batch in vms {
            if batch.gpus.is_empty() {
                headroom.unread.insert(QuotaSource::Console);
            }
            for gpus in &batch.gpus {
                let sum = by_kind.entry(&gpus.kind).or_default();
                *sum = sum.saturating_add(gpus.count.saturating_mul(batch.count));
            }
        }

        let mut shortages = Vec::new();
        for (kind, count) in &by_kind {
            match self.in_force(project, region, kind) {
                Ok(quota) => shortages.extend(Shortage::of(project, region, quota, *count, 1)),
                Err(source) => drop(headroom.unread.insert(source)),
            }
        }
        // Not every project has a quota for all regions together.
        if let Some(total) = by_kind.into_values().reduce(u32::saturating_add) {
            let quota = self.of_project.as_ref().and_then(|listed| listed.get(ALL_REGIONS));
            shortages.extend(quota.and_then(|it| Shortage::of(project, region, it, total, 1)));
            headroom.unread.extend(self.of_project.is_none().then_some(QuotaSource::Project));
        }
        headroom.shortages.splice(..0, shortages);
        headroom
    }

    /// The quota that governs this type of GPU in the region, or else the source that lacks it.
    ///
    /// No call says which quota applies. Users report that it is the preemptible one, unless that
    /// is zero, when it is the standard one. Where both are zero, this gives the preemptible one,
    /// since that is the quota to ask Google for.
    fn in_force(
        &self,
        project: &Project,
        region: &Region,
        kind: &str,
    ) -> Result<Quota, QuotaSource> {
        let gpu = gpu_quota(kind).ok_or(QuotaSource::Console)?;
        let listed = self.listed(project, region);
        let source = match gpu.standard {
            StandardQuota::Listed if listed.is_some_and(|it| it.is_complete) => {
                QuotaSource::Console
            }
            StandardQuota::Listed => QuotaSource::Region,
            StandardQuota::Family | StandardQuota::None => QuotaSource::CloudQuotas,
        };
        let in_region = |metric: &str| listed?.get(metric);

        let metric = preemptible(gpu);
        let first =
            in_region(&metric).or_else(|| self.limit(&metric, region, None)).ok_or(source)?;
        if first.limit != 0.0 || gpu.standard == StandardQuota::None {
            return Ok(first);
        }
        let family = format!("NVIDIA_{}", gpu.name);
        let standard = in_region(&format!("{family}_GPUS"))
            .or_else(|| self.limit(PER_FAMILY, region, Some(&family)))
            .ok_or(source)?;
        Ok(if standard.limit == 0.0 { first } else { standard })
    }

    /// The limit that Cloud Quotas has for this metric, region and GPU family. The first entry that
    /// applies is taken, since the entries come most specific first.
    fn limit(&self, metric: &str, region: &Region, family: Option<&str>) -> Option<Quota> {
        let applies = |limit: &&Limit| {
            (limit.regions.is_empty() || limit.regions.iter().any(|it| it == &**region))
                && limit.gpu_family.as_deref().is_none_or(|it| Some(it) == family)
        };
        let limit = self.limits.get(&id(metric))?.iter().find(applies)?.value;
        let metric = family.map_or(metric.into(), |family| format!("{metric} for {family}"));
        Some(Quota { metric, limit, usage: None })
    }
}

fn gpu_quota(kind: &str) -> Option<&'static GpuQuota> {
    Gpu::of_kind(kind)?.quota.as_ref()
}

fn preemptible(gpu: &GpuQuota) -> String {
    format!("PREEMPTIBLE_NVIDIA_{}_GPUS", gpu.name)
}

/// The ID that Cloud Quotas has for a regional metric.
fn id(metric: &str) -> String {
    format!("{}-per-project-region", metric.replace('_', "-"))
}
