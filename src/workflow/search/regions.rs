//! Lists the regions that a project can see.

use std::collections::BTreeMap;

use crate::api::{self, Call, Resource};
use crate::domain::values::names::{Project, Region};
use crate::workflow::Job;
use crate::workflow::job::lists;

/// Fails unless the list is complete, since a search of fewer regions could pass for no capacity.
pub async fn visible(
    job: Job<'_>,
    project: &Project,
) -> Result<BTreeMap<Region, Resource>, api::Error> {
    let listed = lists::matching(job.searching(), Call::regions(project), |_| true).await?;
    let named = |resource: Resource| Some((resource.name().parse().ok()?, resource));
    let regions = BTreeMap::from_iter(listed.resources.into_iter().filter_map(named));
    if regions.is_empty() || !listed.unreachable.is_empty() {
        return Err(api::Error::garbled("the list of regions is empty or incomplete"));
    }
    Ok(regions)
}
