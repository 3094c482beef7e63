//! Asks a survey's questions, each as soon as it is known.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Event, Job, Market, Obstacle, PollSchedule};
use crate::api::{self, Advice, Call};
use crate::domain::catalog::Catalog;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::survey::{Depth, Survey};
use crate::domain::time::Time;

/// The first window in each zone.
pub async fn run(job: Job<'_>, project: &Project, need: &Need) -> Market {
    to_depth(job, project, need, Depth::FirstWindow).await
}

pub async fn to_depth(job: Job<'_>, project: &Project, need: &Need, depth: Depth) -> Market {
    let (mut survey, mut probes) = Survey::start(need, depth, job.catalog, job.now());
    let mut asking = FuturesUnordered::new();
    for answered in 0.. {
        for probe in probes {
            let call = Call::calendar_mode(project, &probe.region(), &survey.question(&probe));
            asking.push(async move {
                (probe, job.send(&call).await.and_then(|advice| advice.answer()))
            });
        }
        job.report(Event::AskingForWindows { answered, total: answered + asking.len() });
        probes = match asking.next().await {
            Some((probe, Err(error))) if error.is_closed_region() => {
                job.report(Event::RegionClosed(&probe.region()));
                Vec::new()
            }
            Some((probe, Err(error))) if error.is_about_the_question() => {
                survey.record_refusal(probe, error)
            }
            Some((probe, answer)) => survey.record(probe, answer),
            None => break,
        };
    }
    survey.finish()
}

/// The calls with which a survey begins. The rest depend on their answers.
pub fn first_calls(
    project: &Project,
    need: &Need,
    depth: Depth,
    catalog: &Catalog,
    now: Time,
) -> Vec<Call<Advice>> {
    let (survey, probes) = Survey::<api::Error>::start(need, depth, catalog, now);
    probes
        .iter()
        .map(|probe| Call::calendar_mode(project, &probe.region(), &survey.question(probe)))
        .collect()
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

/// A window that is too close to its start is not on offer.
pub async fn is_on_offer(
    job: Job<'_>,
    project: &Project,
    offer: &Offer,
) -> Result<bool, api::Error> {
    let need = Need::exactly(offer);
    let market = run(job, project, &need).await;
    match market.failures().pop_first() {
        _ if !market.offers(&need).is_empty() => Ok(true),
        Some((_, error)) => Err(error.clone()),
        None => Ok(false),
    }
}
