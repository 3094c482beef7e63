//! Asks many regions about Spot capacity at once, and then about its history.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::{Event, Job};
use crate::api::{self, Call};
use crate::domain::choice::History as Kind;
use crate::domain::names::{Project, Region, Zone};
use crate::domain::spot::{History, Placement, Question, Shard};

#[derive(Default)]
pub struct Comparison {
    /// In the order of the questions.
    pub placements: Vec<Placement>,
    pub failures: BTreeMap<Region, api::Error>,
    /// The places, as they were asked about, that offer none of the hardware.
    pub unoffered: BTreeSet<String>,
    /// Why some history is missing, where a call for it failed.
    pub history_error: Option<api::Error>,
}

/// Each answer's history is asked for as soon as it comes, so a slow region holds up no other.
pub async fn compare(
    job: Job<'_>,
    project: &Project,
    questions: &[(Region, Question)],
    wants_history: impl Fn(&Placement) -> bool,
) -> Comparison {
    let answer = async |(region, question): &(Region, Question)| {
        let mut narrowed = question.clone();
        let placements = ask(job, project, region, &mut narrowed).await;
        let mut placements = placements.map_err(|error| (region.clone(), error))?;
        let wanted = placements.iter_mut().filter(|placement| wants_history(placement));
        let filled = wanted.flat_map(|placement| &mut placement.shards).map(async |shard| {
            history(job, project, shard).await.map(|history| shard.history = history)
        });
        let history_error = join_all(filled).await.into_iter().find_map(Result::err);
        let mut offered = Vec::new();
        if !placements.is_empty() {
            offered.extend(places(region, &narrowed).into_iter().chain([region.to_string()]));
        }
        Ok((placements, offered, history_error))
    };
    let mut answers: stream::FuturesOrdered<_> = questions.iter().map(answer).collect();
    let unoffered = questions.iter().flat_map(|(region, asked)| places(region, asked)).collect();
    let mut comparison = Comparison { unoffered, ..Comparison::default() };
    for answered in 0.. {
        job.report(Event::AskingAboutSpot { answered, total: questions.len() });
        match answers.next().await {
            Some(Ok((placements, offered, history_error))) => {
                comparison.unoffered.retain(|place| !offered.contains(place));
                comparison.placements.extend(placements);
                comparison.history_error = comparison.history_error.or(history_error);
            }
            Some(Err((region, error))) => {
                let zones = format!("{region}-");
                comparison
                    .unoffered
                    .retain(|place| *place != *region && !place.starts_with(&zones));
                comparison.failures.insert(region, error);
            }
            None => break,
        }
    }
    comparison
}

fn places(region: &Region, question: &Question) -> Vec<String> {
    match &question.zones[..] {
        [] => vec![region.to_string()],
        zones => zones.iter().map(Zone::to_string).collect(),
    }
}

/// No placement means that the hardware is not offered: a shortage would be a low score.
async fn ask(
    job: Job<'_>,
    project: &Project,
    region: &Region,
    question: &mut Question,
) -> Result<Vec<Placement>, api::Error> {
    loop {
        let error = match job.send(&Call::capacity(project, region, question)).await {
            Ok(advice) => return advice.placements(region, question.size),
            Err(error) => error,
        };
        // One zone that lacks the hardware fails the whole call, so the others are asked again.
        let Some(lacking) = error.unoffered_in() else { return Err(error) };
        let asked = question.zones.len();
        if asked == 0 {
            question.zones.extend(job.catalog.zones_in(region));
        }
        question.zones.retain(|zone| !lacking.contains(&&**zone));
        if question.zones.is_empty() || lacking.contains(&&**region) {
            return Ok(Vec::new());
        } else if question.zones.len() == asked {
            return Err(error);
        }
    }
}

async fn history(job: Job<'_>, project: &Project, shard: &Shard) -> Result<History, api::Error> {
    /// The scores are in hand, and age while history is retried.
    const PATIENCE: Duration = Duration::from_secs(10);

    let (Ok(zone), Ok(machine_type)) = (shard.zone.parse::<Zone>(), shard.machine_type.parse())
    else {
        return Ok(History::default());
    };
    let (place, kinds) = ((&zone.region(), Some(&zone)), [Kind::Preemption, Kind::Price]);
    let call = Call::capacity_history(project, place, &machine_type, &kinds);
    Ok(job.within(PATIENCE).send(&call).await?.history(job.now()))
}
