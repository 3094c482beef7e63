//! Finds things by name, when no zone is given.

use std::collections::BTreeSet;

use super::Job;
use crate::api::{self, Call, Page, Resource};
use crate::domain::lifecycle::Holding;

pub struct Matches {
    pub resources: Vec<Resource>,
    /// The zones that did not answer, where there may be more.
    pub unreachable: BTreeSet<String>,
}

impl Matches {
    pub fn live_and_ended(&self, job: Job) -> (Vec<Holding>, Vec<Holding>) {
        let holdings = self.resources.iter().map(|resource| resource.holding(job.catalog));
        holdings.partition(|held| held.stage(job.now()).is_live())
    }
}

pub async fn named(job: Job<'_>, list: Call<Page>, name: &str) -> Result<Matches, api::Error> {
    let (mut listing, mut resources) = (job.list(list, usize::MAX).await?, Vec::new());
    for resource in listing.drain() {
        let resource = resource?;
        if resource.name() == name {
            resources.push(resource);
        }
    }
    Ok(Matches { resources, unreachable: listing.unreachable })
}
