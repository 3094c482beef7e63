//! Asks a survey's questions, many at once.

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Event, FAN_OUT, Job, Market, Obstacle, PollSchedule};
use crate::api::Call;
use crate::domain::market::Offer;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::survey::Survey;

/// The most regions that are asked about near misses, over all of them.
const NEAR_MISS_REGIONS: usize = 48;
const NEAR_MISS_TIME: Duration = Duration::from_secs(10);

pub async fn run(job: Job<'_>, project: &Project, need: &Need) -> Market {
    let (mut survey, probes) = Survey::start(need, job.catalog, job.now());
    let (mut waiting, mut asking) = (VecDeque::from(probes), FuturesUnordered::new());
    for answered in 0.. {
        while asking.len() < FAN_OUT
            && let Some(probe) = waiting.pop_front()
        {
            let call = Call::calendar_mode(project, &probe.region(), &survey.question(&probe));
            asking.push(async move {
                (probe, job.send(&call).await.and_then(|advice| advice.answer()))
            });
        }
        let total = answered + asking.len() + waiting.len();
        job.report(Event::AskingForWindows { answered, total });
        let Some((probe, answer)) = asking.next().await else { break };
        waiting.extend(survey.record(probe, answer));
    }
    survey.market
}

/// Surveys until there is an offer, or looking again is of no use, or the schedule ends.
pub async fn watch(job: Job<'_>, project: &Project, need: &Need, schedule: PollSchedule) -> Market {
    let mut market = run(job, project, need).await;
    while market.offers(need).is_empty()
        && !market.has_only(|error| !error.cause.is_transient())
        && schedule.sleep(job, Obstacle::NoWindow(&market)).await
    {
        let next = run(job.restarted(), project, need).await;
        // Once the last start has passed there is nothing to ask, and the last answers stand.
        if next.asked().is_empty() {
            break;
        }
        market = next;
    }
    market
}

/// The best offer for each need that gives up one thing. These are suggestions, so a slow or
/// failed call only leaves one out.
pub async fn near_misses(job: Job<'_>, project: &Project, need: &Need) -> Vec<Offer> {
    let job = job.within(NEAR_MISS_TIME);
    let (mut budget, mut offers) = (NEAR_MISS_REGIONS, Vec::new());
    for variant in need.near_misses(job.catalog) {
        let regions = variant.regions(&variant.alternatives[0].hardware, job.catalog);
        let Some(left) = budget.checked_sub(regions.len()) else { continue };
        budget = left;
        offers.extend(run(job, project, &variant).await.offers(&variant).into_iter().next());
    }
    offers
}
