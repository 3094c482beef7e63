//! Sends a survey's questions to advice, each as soon as an earlier answer calls for it.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::api::{self, Advice, Call};
use crate::domain::catalog::Catalog;
use crate::domain::compute::advice::Answer;
use crate::domain::search::market;
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::{Depth, Probe, Prospect, Survey};
use crate::domain::values::names::Project;
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::Time;
use crate::workflow::{Event, Job, PollSchedule};

pub type Market = market::Market<api::Error>;

/// Surveys for the best window in each zone: the one that wastes least, and then finishes first.
pub async fn run(job: Job<'_>, project: &Project, need: &Need) -> Market {
    to_depth(job, project, need, Depth::FirstWindow).await
}

/// Runs a survey to its end. A question that waits is never asked, so this suits only a survey that
/// leaves none waiting, such as a map or one with a single count of each model.
pub async fn to_depth(job: Job<'_>, project: &Project, need: &Need, depth: Depth) -> Market {
    Inquiry::start(job, project, need, depth).await.finish()
}

/// A survey under way, with the questions that wait until somebody wants their answers.
pub struct Inquiry<'a> {
    job: Job<'a>,
    project: &'a Project,
    survey: Survey<'a, api::Error>,
    /// Questions wait only at [`Depth::EveryStretch`], for an alternative with several counts.
    waiting: Vec<(Probe, Prospect)>,
    answered: usize,
}

impl<'a> Inquiry<'a> {
    /// Sends every question that cannot wait, and returns once all of those are answered.
    pub async fn start(job: Job<'a>, project: &'a Project, need: &'a Need, depth: Depth) -> Self {
        let (survey, probes) = Survey::start(need, depth, job.catalog, job.now());
        let mut inquiry = Self { job, project, survey, waiting: Vec::new(), answered: 0 };
        inquiry.send(probes).await;
        inquiry
    }

    pub fn prospects(&self) -> Vec<&Prospect> {
        self.waiting.iter().map(|(_, prospect)| prospect).collect()
    }

    /// The stretches that are known to be free so far.
    pub fn stretches(&mut self) -> Vec<Offer> {
        self.survey.stretches()
    }

    /// Sends one question about each prospect for which a count is wanted, and returns false if
    /// there is no such prospect. `wanted` has a list of counts for each of the
    /// [`Self::prospects`], in the same order.
    pub async fn ask(&mut self, wanted: Vec<Vec<u32>>) -> bool {
        let mut probes = Vec::new();
        for ((probe, prospect), counts) in std::mem::take(&mut self.waiting).into_iter().zip(wanted)
        {
            match probe.aimed(|count| counts.contains(&count)) {
                Some(aimed) => probes.push(aimed),
                None => self.waiting.push((probe, prospect)),
            }
        }
        let has_any = !probes.is_empty();
        self.send(probes).await;
        has_any
    }

    /// True if some region was asked and no place has failed. Questions that wait do not count.
    pub fn has_every_answer(&self) -> bool {
        self.survey.has_every_answer()
    }

    pub fn finish(self) -> Market {
        self.survey.finish()
    }

    /// Sends the questions at once, and then each question that an answer leads to, until none is
    /// in flight. A further question that has a prospect is put in `waiting` instead.
    async fn send(&mut self, mut probes: Vec<Probe>) {
        let job = self.job.searching();
        let mut asking = FuturesUnordered::new();
        loop {
            for probe in probes.drain(..) {
                let question = self.survey.question(&probe);
                let call = Call::calendar_mode(self.project, &probe.region(), &question);
                asking
                    .push(async move { (probe, job.send(&call).await.and_then(|it| it.answer())) });
            }
            let answered = self.answered;
            job.report(Event::AskingForWindows { answered, total: answered + asking.len() });
            let Some((probe, answer)) = asking.next().await else { return };
            self.answered += 1;
            for next in self.record(probe, answer) {
                match self.survey.prospect(&next) {
                    Some(prospect) => self.waiting.push((next, prospect)),
                    None => probes.push(next),
                }
            }
        }
    }

    /// Enters an answer in the survey, and gives the questions that it leads to. A region that is
    /// closed to the account is reported, and does not count as a failure.
    fn record(&mut self, probe: Probe, answer: Result<Answer, api::Error>) -> Vec<Probe> {
        match answer {
            Err(error) if error.is_closed_region() => {
                self.job.report(Event::RegionClosed(&probe.region()));
                Vec::new()
            }
            Err(error) if error.is_about_the_question() => self.survey.record_refusal(probe, error),
            answer => self.survey.record(probe, answer),
        }
    }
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

/// Surveys again and again, sleeping in between, and gives the last market. The watch ends when
/// there is an offer, every place has failed for a lasting reason, or the schedule is over.
pub async fn watch(job: Job<'_>, project: &Project, need: &Need, schedule: PollSchedule) -> Market {
    let mut market = run(job, project, need).await;
    while market.offers(need).is_empty()
        && !market.all_failed_with(|error| !error.cause.is_transient())
        && schedule.sleep(job, why_empty(&market).into()).await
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

/// Asks advice whether exactly this window is still on offer, and fails if advice could not say. A
/// window that starts too soon to be booked is not on offer.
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

/// Says in one line why a market has no offer.
pub fn why_empty(market: &Market) -> String {
    let failures = market.failures();
    let answered = counted(market.asked().len().saturating_sub(failures.len()), "region");
    match failures.values().next() {
        None => format!("no window in {answered}"),
        Some(error) => {
            format!("no window in {answered}; {} failed: {}", listed(failures.keys()), error.cause)
        }
    }
}
