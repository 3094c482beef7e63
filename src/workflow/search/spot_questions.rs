//! The questions for Spot advice that some VMs and some places come to, and the quota beside them.

use std::collections::BTreeSet;

use super::quota::{self, Reading};
use super::regions::Listed;
use super::spot::{self, Answers};
use crate::api::{self, Advice, Call, Endpoint};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::scope::Scope;
use crate::domain::search::spot::{Placement, Question};
use crate::domain::values::names::{Project, Region, Zone};
use crate::workflow::Job;

pub struct Questions {
    pub project: Project,
    pub regions: BTreeSet<Region>,
    /// The VMs whose quota is to be read.
    pub vms: Vec<Machines>,
    /// Why the catalog's regions are asked in place of the project's.
    pub unlisted: Option<api::Error>,
    all: Vec<(Region, Question)>,
    /// What the list of regions has told of it.
    quota: Reading,
}

/// What one question covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Per {
    Region,
    Zone,
}

impl Questions {
    /// None yet, for the regions of `scope`. `list` has the project's regions, if they were asked
    /// for. The catalog's stand in for a list that was refused, or is out of reach for the moment.
    pub fn new(
        project: Project,
        scope: &Scope,
        list: Option<&Listed>,
        catalog: &Catalog,
    ) -> Result<Self, api::Error> {
        let quota = list.map(|list| Reading::of_list(&project, list)).unwrap_or_default();
        let (visible, unlisted) = match list {
            Some(Ok(regions)) => (regions.keys().cloned().collect(), None),
            Some(Err(error)) if error.refusal().is_none() && !error.cause.is_transient() => {
                return Err(error.clone());
            }
            Some(Err(error)) => (catalog.regions(), Some(error.clone())),
            None => (catalog.regions(), None),
        };
        let regions = scope.among(visible);
        Ok(Self { project, regions, vms: Vec::new(), unlisted, all: Vec::new(), quota })
    }

    /// Adds each of the questions in `wanted`, for each place.
    pub fn add(&mut self, wanted: &[Question], scope: &Scope, per: Per, catalog: &Catalog) {
        self.vms.extend(wanted.iter().flat_map(|question| question.machines(catalog)));
        for region in &self.regions {
            for zones in zone_groups(scope.named_in(region), region, per, catalog) {
                for question in wanted {
                    let question = Question { zones: zones.clone(), ..question.clone() };
                    self.all.push((region.clone(), question));
                }
            }
        }
    }

    /// The regions, unless the project's could not be listed.
    pub fn listed_regions(&self) -> Result<Vec<Region>, api::Error> {
        self.unlisted.clone().map_or(Ok(self.regions.iter().cloned().collect()), Err)
    }

    pub fn calls(&self) -> impl Iterator<Item = Call<Advice>> {
        self.all.iter().map(|(region, asked)| Call::capacity(&self.project, region, asked))
    }

    /// `cloud_quotas` is the endpoint of that API, or the reason not to call it.
    pub async fn read_quota(
        &self,
        job: Job<'_>,
        cloud_quotas: Result<Endpoint, String>,
    ) -> Reading {
        let Self { project, regions, vms, .. } = self;
        self.quota
            .clone()
            .complete(job, quota::Wanted { project, regions, vms, cloud_quotas })
            .await
    }

    pub async fn ask(&self, job: Job<'_>, wants_history: impl Fn(&Placement) -> bool) -> Answers {
        spot::ask_all(job, &self.project, &self.all, wants_history).await
    }
}

/// The zones that are asked about together. None at all stands for the whole region.
fn zone_groups(
    named: BTreeSet<Zone>,
    region: &Region,
    per: Per,
    catalog: &Catalog,
) -> Vec<Vec<Zone>> {
    if per == Per::Region {
        return vec![Vec::from_iter(named)];
    }
    let zones = if named.is_empty() { catalog.zones_in(region) } else { named };
    zones.into_iter().map(|zone| vec![zone]).collect()
}
