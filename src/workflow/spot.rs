//! Asks many regions about Spot capacity at once.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};

use super::{Event, Job};
use crate::api::{self, Call};
use crate::domain::names::{Project, Region};
use crate::domain::spot::{Placement, Question};

#[derive(Default)]
pub struct Comparison {
    /// Best first.
    pub placements: Vec<Placement>,
    pub failures: BTreeMap<Region, api::Error>,
}

pub async fn compare(
    job: Job<'_>,
    project: &Project,
    questions: &[(Region, Question)],
) -> Comparison {
    let ask = async |(region, question): &(Region, Question)| {
        let advice = job.send(&Call::capacity(project, region, question)).await;
        advice.and_then(|advice| advice.placements(region)).map_err(|error| (region.clone(), error))
    };
    let mut answers = questions.iter().map(ask).collect::<stream::FuturesUnordered<_>>();
    let mut comparison = Comparison::default();
    for answered in 0.. {
        job.report(Event::AskingAboutSpot { answered, total: questions.len() });
        match answers.next().await {
            Some(Ok(placements)) => comparison.placements.extend(placements),
            Some(Err(failure)) => comparison.failures.extend([failure]),
            None => break,
        }
    }
    comparison.placements.sort_by(Placement::rank);
    comparison
}
