//! Reads quota, for a warning. Nothing depends on it, so what is slow or fails is passed over.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::Job;
use crate::api::Call;
use crate::domain::names::{Project, Region};
use crate::domain::quota::Quotas;

const TIME: Duration = Duration::from_secs(2);

pub async fn read(job: Job<'_>, places: BTreeSet<(Project, Region)>) -> Quotas {
    let job = job.restarted().within(TIME).without_retries();
    let read = async |(project, region)| {
        let reply = job.send(&Call::region(&project, &region)).await.ok()?;
        Some(((project, region), reply.quotas()))
    };
    Quotas(join_all(places.into_iter().map(read)).await.into_iter().flatten().collect())
}
