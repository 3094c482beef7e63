//! The quota for the GPUs, chips and CPUs of VMs outside a reservation.

use std::collections::BTreeMap;

use super::metrics::{self, Metric, Metrics};
use super::{Headroom, Quota, QuotaSource, Quotas, Shortage};
use crate::domain::catalog::machines::Machines;
use crate::domain::values::names::{Project, Region};

/// Which of Google's two quotas some VMs go by.
#[derive(Clone, Copy, PartialEq)]
pub enum Tier {
    /// That of Spot and flex-start.
    Preemptible,
    Standard,
}

/// One entry of a quota in Cloud Quotas. An entry that names no region holds in every region, and
/// one that names no family of GPU or TPU holds for every family.
#[derive(Clone)]
pub struct Limit {
    pub regions: Vec<String>,
    pub family: Option<String>,
    pub value: f64,
}

impl Quotas {
    /// The headroom for VMs outside a reservation, which need quota for what they hold too.
    pub fn for_unreserved(
        &self,
        project: &Project,
        region: &Region,
        vms: &[Machines],
        tier: Tier,
    ) -> Headroom {
        let mut headroom = self.for_reserved(project, region, vms);
        let mut quotas = Vec::new();
        let mut in_all_regions = BTreeMap::<_, u32>::new();
        for (metrics, count) in metrics::taken_by(vms) {
            match self.in_force(project, region, &metrics, tier) {
                Ok(quota) => quotas.push((quota, count)),
                Err(source) => drop(headroom.unread.insert(source)),
            }
            if let Some(metric) = metrics.all_regions {
                let total = in_all_regions.entry(metric).or_default();
                *total = total.saturating_add(count);
            }
        }
        for (metric, total) in in_all_regions {
            match &self.of_project {
                Some(listed) => quotas.extend(listed.get(metric).map(|quota| (quota, total))),
                None => drop(headroom.unread.insert(QuotaSource::Project)),
            }
        }
        let shortages = quotas
            .into_iter()
            .filter_map(|(it, count)| Shortage::of(project, region, it, count, 1));
        headroom.shortages.splice(..0, shortages);
        headroom
    }

    /// The quota that governs in the region, or else the source that lacks it.
    ///
    /// No call says which quota Spot and flex-start go by. Users report that it is the preemptible
    /// one, unless that is zero, when it is the standard one. Where both are zero, this gives the
    /// preemptible one, since that is the quota to ask Google for.
    fn in_force(
        &self,
        project: &Project,
        region: &Region,
        metrics: &Metrics,
        tier: Tier,
    ) -> Result<Quota, QuotaSource> {
        let standard = self.read(project, region, &metrics.standard);
        if tier == Tier::Standard {
            return standard;
        }
        let preemptible = self.read(project, region, metrics.preemptible.as_slice())?;
        if preemptible.limit != 0.0 || metrics.standard.is_empty() {
            return Ok(preemptible);
        }
        standard.map(|standard| if standard.limit == 0.0 { preemptible } else { standard })
    }

    /// The first of these metrics that is not zero. A zero counts only if Cloud Quotas hides none.
    fn read(
        &self,
        project: &Project,
        region: &Region,
        metrics: &[Metric],
    ) -> Result<Quota, QuotaSource> {
        let listed = self.listed(project, region);
        let mut zero = None;
        let mut is_hidden = false;
        for metric in metrics {
            match listed.and_then(|it| it.get(&metric.name)).or_else(|| self.limit(metric, region))
            {
                Some(quota) if quota.limit != 0.0 => return Ok(quota),
                Some(quota) => zero = zero.or(Some(quota)),
                None => is_hidden |= metric.is_in_cloud_quotas,
            }
        }
        if is_hidden {
            Err(QuotaSource::CloudQuotas)
        } else if metrics.is_empty() || listed.is_some_and(|it| it.is_complete) {
            zero.ok_or(QuotaSource::Console)
        } else {
            zero.ok_or(QuotaSource::Region)
        }
    }

    /// The limit that Cloud Quotas has for this metric and region. The first entry that applies is
    /// taken, since the entries come most specific first.
    fn limit(&self, metric: &Metric, region: &Region) -> Option<Quota> {
        let Metric { name, family, .. } = metric;
        let wanted = family.as_deref().unwrap_or_default();
        let limit = self.limits.get(&metric.id())?.iter().find(|limit| {
            (limit.regions.is_empty() || limit.regions.iter().any(|it| it == &**region))
                && limit.family.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(wanted))
        })?;
        let metric = family.as_ref().map_or(name.clone(), |family| format!("{name} for {family}"));
        Some(Quota { metric, limit: limit.value, usage: None })
    }
}
