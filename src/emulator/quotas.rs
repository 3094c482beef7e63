//! Quota, split among a region, the project and Cloud Quotas as Google splits it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::routes::Route;
use super::scenario::Quota;
use super::wire::{Answer, Refusal};
use super::world::World;

const OF_PROJECT: [&str; 2] = ["GPUS_ALL_REGIONS", "CPUS_ALL_REGIONS"];
/// Compute Engine lists no quota for these GPUs, nor for TPUs.
const IN_CLOUD_QUOTAS: [&str; 7] = ["H100", "H200", "B200", "RTX", "TPU", "CT5", "CT6"];

impl World {
    pub fn show_project(&self, project: &str) -> Value {
        let quotas = self.quotas_in(project).filter(|(metric, _)| OF_PROJECT.contains(&&**metric));
        with_quotas(json!({"kind": "compute#project", "name": project}), quotas)
    }

    pub fn add_quotas(&self, region: Value, project: &str, name: &str) -> Value {
        let is_here = |(metric, quota): &(String, &Quota)| {
            !OF_PROJECT.contains(&&**metric)
                && !IN_CLOUD_QUOTAS.iter().any(|gpu| metric.contains(gpu))
                && quota.region.as_deref().is_none_or(|it| it == name)
        };
        with_quotas(region, self.quotas_in(project).filter(is_here))
    }

    /// The most specific entry comes first, and zero has no value.
    pub fn quota_info(&self, route: &Route) -> Answer {
        if !self.scenario.cloud_quotas {
            let message = "Cloud Quotas API has not been used in this project, or it is disabled";
            return Err(Refusal::new(403, "forbidden", message).detailed("SERVICE_DISABLED"));
        }
        let asked = route.name.trim_end_matches("-per-project-region").replace('-', "_");
        let entry = |(metric, quota): (String, &Quota)| {
            let mut entry = json!({"details": {}, "applicableLocations": self.regions()});
            if let Some(region) = quota.region.as_deref() {
                entry["dimensions"]["region"] = region.into();
                entry["applicableLocations"] = json!([region]);
            }
            if quota.limit != 0.0 {
                entry["details"]["value"] = quota.limit.to_string().into();
            }
            let Some(dimension) = family_dimension(&asked, &metric) else {
                return (metric == asked).then_some(entry);
            };
            entry["dimensions"][dimension] = metric.into();
            Some(entry)
        };
        let mut entries = Vec::from_iter(self.quotas_in(route.project).filter_map(entry));
        entries.reverse();
        entries.sort_by_key(|entry| entry["dimensions"]["region"].is_null());
        entries.push(json!({"details": {}, "applicableLocations": self.regions()}));

        let service = "compute.googleapis.com";
        let name = format!(
            "projects/{}/locations/global/services/{service}/quotaInfos/{}",
            route.project, route.name
        );
        Ok(
            json!({"name": name, "quotaId": route.name, "service": service, "dimensionsInfos": entries}),
        )
    }

    /// Each with its metric as Google spells it.
    fn quotas_in(&self, project: &str) -> impl Iterator<Item = (String, &Quota)> {
        let applies = move |it: &&Quota| it.project.as_deref().is_none_or(|it| it == project);
        self.scenario.quotas.iter().filter(applies).map(|it| (it.metric.to_uppercase(), it))
    }
}

/// The dimension under which the quota that is `asked` for has this family, if it is one of its.
fn family_dimension(asked: &str, name: &str) -> Option<&'static str> {
    match asked {
        "GPUS_PER_GPU_FAMILY" if name.starts_with("NVIDIA_") && !name.ends_with("_GPUS") => {
            Some("gpu_family")
        }
        "TPUS_PER_TPU_FAMILY" if name.starts_with("CT") || name == "TPU7X" => Some("tpu_family"),
        _ => None,
    }
}

/// Of several entries for one metric, the last counts.
fn with_quotas<'a>(mut owner: Value, quotas: impl Iterator<Item = (String, &'a Quota)>) -> Value {
    let show = |(metric, Quota { limit, usage, .. }): (String, &Quota)| json!({"metric": metric, "limit": limit, "usage": usage});
    let quotas = Vec::from_iter(BTreeMap::from_iter(quotas).into_iter().map(show));
    if !quotas.is_empty() {
        owner["quotas"] = quotas.into();
    }
    owner
}
