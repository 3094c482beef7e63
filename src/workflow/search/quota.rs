//! Reads quota. No purchase or search depends on quota, so a slow or failed call is passed over.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::{OptionFuture, join_all};

use super::regions::Listed;
use crate::api::{self, Call, Endpoint};
use crate::domain::catalog::machines::Machines;
use crate::domain::search::quota::{QuotaSource, Quotas, cloud_quota_ids, takes_project_quota};
use crate::domain::values::names::{Project, Region};
use crate::workflow::Job;

/// How long a call may go unanswered. A prompt or a finished search may be waiting for it.
const PATIENCE: Duration = Duration::from_secs(5);

/// One project's quota, and why some of it is missing.
#[derive(Clone, Default)]
pub struct Reading {
    pub quotas: Quotas,
    pub failures: BTreeMap<QuotaSource, Unread>,
}

/// Why one source of quota was not read.
#[derive(Clone)]
pub enum Unread {
    Failed(api::Error),
    NotAsked(String),
}

/// The quota that a search needs.
pub struct Wanted<'a> {
    pub project: &'a Project,
    pub regions: &'a BTreeSet<Region>,
    /// The VMs that may be started outside a reservation.
    pub vms: &'a [Machines],
    /// The endpoint of the Cloud Quotas API, or the reason not to call that API.
    pub cloud_quotas: Result<Endpoint, String>,
}

/// Reads each project's quota in its region, to warn if reserved VMs could not start there. A place
/// whose call is slow or fails is left out.
pub async fn read(job: Job<'_>, places: BTreeSet<(Project, Region)>) -> Quotas {
    let job = job.restarted().with_patience(PATIENCE).without_retries();
    let read = async |(project, region)| {
        let reply = job.send(&Call::region(&project, &region)).await.ok()?;
        Some(((project, region), reply.quotas()))
    };
    let regions = join_all(places.into_iter().map(read)).await.into_iter().flatten().collect();
    Quotas { regions, ..Quotas::default() }
}

impl Reading {
    /// Takes each region's quota from the list of regions, or records why the list failed. In
    /// either case [`Self::complete`] then asks about no region.
    pub fn of_list(project: &Project, list: &Listed) -> Self {
        let mut reading = Self::default();
        match list {
            Ok(regions) => {
                for (region, reply) in regions {
                    reading
                        .quotas
                        .regions
                        .insert((project.clone(), region.clone()), reply.quotas());
                }
            }
            Err(error) => reading.fail(QuotaSource::Region, error.clone()),
        }
        reading
    }

    /// Reads the quota that is still missing, all in one round trip and without retries. What
    /// cannot be read is noted in `failures`.
    pub async fn complete(mut self, job: Job<'_>, wanted: Wanted<'_>) -> Self {
        let job = job.with_patience(PATIENCE).without_retries();
        let project = wanted.project;
        let was_listed = !self.quotas.regions.is_empty() || !self.failures.is_empty();
        let unlisted = if was_listed { &BTreeSet::new() } else { wanted.regions };
        let regions = unlisted
            .iter()
            .map(async |region| (region, job.send(&Call::region(project, region)).await));
        let of_project = takes_project_quota(wanted.vms)
            .then_some(async { job.send(&Call::project_quotas(project)).await });
        let ids = cloud_quota_ids(wanted.vms);
        let limits = wanted.cloud_quotas.iter().flat_map(|root| {
            ids.iter().map(async |id| {
                (id.clone(), job.send(&Call::quota_info(root.clone(), project, id)).await)
            })
        });
        let (regions, of_project, limits) =
            tokio::join!(join_all(regions), OptionFuture::from(of_project), join_all(limits));

        for (region, reply) in regions {
            match reply {
                Ok(reply) => {
                    self.quotas.regions.insert((project.clone(), region.clone()), reply.quotas());
                }
                Err(error) if error.is_closed_region() => {}
                Err(error) => self.fail(QuotaSource::Region, error),
            }
        }
        match of_project {
            Some(Ok(reply)) => self.quotas.of_project = Some(reply.quotas()),
            Some(Err(error)) => self.fail(QuotaSource::Project, error),
            None => {}
        }
        for (id, reply) in limits {
            match reply {
                Ok(info) => drop(self.quotas.limits.insert(id, info.0)),
                Err(error) => self.fail(QuotaSource::CloudQuotas, error),
            }
        }
        if let Err(why) = wanted.cloud_quotas {
            self.failures.insert(QuotaSource::CloudQuotas, Unread::NotAsked(why));
        }
        self
    }

    pub fn error_of_regions(&self) -> Option<&api::Error> {
        match self.failures.get(&QuotaSource::Region)? {
            Unread::Failed(error) => Some(error),
            Unread::NotAsked(_) => None,
        }
    }

    fn fail(&mut self, source: QuotaSource, error: api::Error) {
        self.failures.insert(source, Unread::Failed(error));
    }
}
