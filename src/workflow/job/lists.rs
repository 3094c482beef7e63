//! Reads every page of a list.

use std::collections::BTreeSet;

use crate::api::{self, Call, Page, Resource};
use crate::workflow::Job;

pub struct Matches {
    pub resources: Vec<Resource>,
    /// The zones that did not answer, which may hold more matches.
    pub unreachable: BTreeSet<String>,
}

/// Reads every page, then visits each item once, even if pages that shifted gave it twice. The
/// result is the zones that did not answer.
pub async fn each(
    job: Job<'_>,
    list: Call<Page>,
    mut visit: impl FnMut(Resource),
) -> Result<BTreeSet<String>, api::Error> {
    let mut listing = job.list(list, usize::MAX).await?;
    let mut seen = BTreeSet::new();
    for resource in listing.drain() {
        let resource = resource?;
        if seen.insert(resource.identity()) {
            visit(resource);
        }
    }
    Ok(listing.unreachable)
}

pub async fn matching(
    job: Job<'_>,
    list: Call<Page>,
    is_wanted: impl Fn(&Resource) -> bool,
) -> Result<Matches, api::Error> {
    let mut resources = Vec::new();
    let unreachable = each(job, list, |it| resources.extend(Some(it).filter(&is_wanted))).await?;
    Ok(Matches { resources, unreachable })
}
