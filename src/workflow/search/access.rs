//! Tests what the account may do, for `doctor`, by making the smallest free call of each kind.

use std::time::Duration;

use super::quota::{self, Reading};
use super::survey;
use crate::api::{self, Call, Collection, Endpoint};
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::scope::Scope;
use crate::domain::search::need::{Alternative, Need};
use crate::domain::search::spot;
use crate::domain::values::names::{Project, Zone};
use crate::workflow::Job;

pub type Outcome = Result<(), api::Error>;

/// The outcomes of the calls that booking cannot do without.
pub struct Needed {
    pub list: Outcome,
    pub calendar_advice: Outcome,
}

/// The outcomes of the calls that booking can do without.
pub struct Optional {
    pub spot_advice: Outcome,
    pub operations: Outcome,
    pub reservations: Outcome,
}

pub async fn needed(job: Job<'_>, project: &Project) -> Needed {
    let version = job.catalog.tpu_version(|version| version.name == "V6E");
    let hardware = Hardware::Tpu {
        version: version.expect("the catalog lists V6E"),
        chips: 8,
        workload: None,
    };
    let need = Need {
        alternatives: vec![Alternative::new(hardware, job.catalog)],
        length: limits::SHORTEST,
        scope: Scope { regions: [zone().region()].into(), ..Scope::default() },
        ..Need::default()
    };
    let list = Call::list(Collection::Requests, project, None).page_size(1);
    let (list, market) = tokio::join!(job.send(&list), survey::run(job, project, &need));
    let advice = market.failures().pop_first().map_or(Ok(()), |(_, error)| Err(error.clone()));
    Needed { list: list.map(drop), calendar_advice: advice }
}

pub async fn optional(job: Job<'_>, project: &Project) -> Optional {
    let zone = zone();
    let machine_type = "n2-standard-2".parse().expect("a valid name");
    let spot = Call::capacity(project, &zone.region(), &spot::Question::new(vec![machine_type], 1));
    let operation = Call::operation(project, &zone, "gcap-doctor");
    let reservations = Call::list(Collection::Reservations, project, None).page_size(1);
    let (spot, operation, reservations) = tokio::join!(
        job.send(&spot),
        job.within(Duration::from_secs(3)).send(&operation),
        job.send(&reservations),
    );
    // A reply that the hardware is not offered there still shows that the call is allowed.
    let spot = match spot {
        Err(error) if error.unoffered_in().is_none() => Err(error),
        _ => Ok(()),
    };
    // The operation does not exist, so "not found" shows that the call is allowed.
    let operation = match operation {
        Err(error) if !error.is(404) => Err(error),
        _ => Ok(()),
    };
    Optional { spot_advice: spot, operations: operation, reservations: reservations.map(drop) }
}

/// Reads the quota for H100s in one region, since that takes every kind of call that any GPU's
/// quota does.
pub async fn quota(
    job: Job<'_>,
    project: &Project,
    cloud_quotas: Result<Endpoint, String>,
) -> Reading {
    let regions = &[zone().region()].into();
    let machine_type = "a3-highgpu-8g".parse().expect("a valid machine type");
    let vms = &Machines::filling(&job.catalog.machines(machine_type, 1, None), job.catalog);
    Reading::default().complete(job, quota::Wanted { project, regions, vms, cloud_quotas }).await
}

/// Asks Resource Manager, at `root`, which of the permissions the caller lacks. This is for the
/// permissions that no free call can try.
pub async fn lacking<'a>(
    job: Job<'_>,
    root: Endpoint,
    project: &Project,
    permissions: &[&'a str],
) -> Result<Vec<&'a str>, api::Error> {
    let call = Call::test_permissions(root, project, permissions);
    let granted = job.within(Duration::from_secs(5)).send(&call).await?.permissions;
    Ok(permissions.iter().copied().filter(|name| !granted.iter().any(|it| it == name)).collect())
}

fn zone() -> Zone {
    "us-central1-b".parse().expect("a valid zone")
}
