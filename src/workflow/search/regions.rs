//! Lists the regions that a project can see.

use std::collections::BTreeMap;

use tokio::sync::OnceCell;

use crate::api::{self, Call, Resource};
use crate::domain::values::names::{Project, Region};
use crate::workflow::Job;
use crate::workflow::job::lists;

pub type Listed = Result<BTreeMap<Region, Resource>, api::Error>;

/// A project's regions. They are listed when they are first wanted, and only once.
pub struct Regions<'a> {
    pub project: &'a Project,
    list: OnceCell<Listed>,
}

impl<'a> Regions<'a> {
    pub fn of(project: &'a Project) -> Self {
        Self { project, list: OnceCell::new() }
    }

    /// Fails unless the list is complete, since a search of fewer regions could pass for no
    /// capacity.
    pub async fn list(&self, job: Job<'_>) -> &Listed {
        self.list.get_or_init(|| list(job, self.project)).await
    }

    pub async fn names(&self, job: Job<'_>) -> Result<Vec<Region>, api::Error> {
        let listed = self.list(job).await.as_ref().map_err(Clone::clone)?;
        Ok(listed.keys().cloned().collect())
    }
}

async fn list(job: Job<'_>, project: &Project) -> Listed {
    let listed = lists::matching(job.searching(), Call::regions(project), |_| true).await?;
    let named = |resource: Resource| Some((resource.name().parse().ok()?, resource));
    let regions = BTreeMap::from_iter(listed.resources.into_iter().filter_map(named));
    if regions.is_empty() || !listed.unreachable.is_empty() {
        return Err(api::Error::garbled("the list of regions is empty or incomplete"));
    }
    Ok(regions)
}
