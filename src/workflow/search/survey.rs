//! Sends a survey's questions to advice, each as soon as an earlier answer calls for it.

use std::collections::BTreeSet;
use std::mem;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::regions::Regions;
use crate::api::{self, Advice, Call};
use crate::domain::catalog::Catalog;
use crate::domain::compute::advice::Answer;
use crate::domain::search::market::{self, Unlisted};
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::{Depth, Probe, Prospect, Survey};
use crate::domain::values::names::{Project, Region};
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::Time;
use crate::workflow::{Event, Job};

pub type Market = market::Market<api::Error>;

/// Surveys the catalog's regions for the best window in each zone: the one that wastes least, and
/// then finishes first.
pub async fn run(job: Job<'_>, project: &Project, need: &Need) -> Market {
    to_depth(job, project, need, Depth::FirstWindow).await
}

/// Runs a survey to its end. A question that waits is never asked, so this suits only a survey that
/// leaves none waiting, such as a map or one with a single count of each model.
pub async fn to_depth(job: Job<'_>, project: &Project, need: &Need, depth: Depth) -> Market {
    Inquiry::start(job, project, need, depth).await.finish()
}

/// Surveys as [`to_depth`] does. If that finds nothing, it asks the other regions in scope too,
/// since hardware reaches a region sooner than the catalog does.
pub async fn widely(job: Job<'_>, regions: &Regions<'_>, need: &Need, depth: Depth) -> Market {
    let mut inquiry = Inquiry::start(job, regions.project, need, depth).await;
    let has_widened = inquiry.stretches().is_empty() && inquiry.widen(regions).await;
    let market = inquiry.finish();
    if has_widened {
        report_uncatalogued(job, need, &market.offers(need));
    }
    market
}

/// Says which of these offers are in regions that only a widened survey asks.
pub fn report_uncatalogued(job: Job, need: &Need, offers: &[Offer]) {
    let mut regions = BTreeSet::new();
    for Offer { zone, hardware, .. } in offers {
        if !need.regions(hardware, job.catalog).contains(&zone.region()) {
            regions.insert(zone.region());
        }
    }
    if !regions.is_empty() {
        job.report(Event::FoundBeyondCatalog(&regions));
    }
}

/// A survey under way, with the questions that wait until somebody wants their answers.
pub struct Inquiry<'a> {
    job: Job<'a>,
    project: &'a Project,
    need: &'a Need,
    survey: Survey<'a, api::Error>,
    /// Questions wait only at [`Depth::EveryStretch`], for an alternative with several counts.
    waiting: Vec<(Probe, Prospect)>,
    answered: usize,
    may_widen: bool,
}

impl<'a> Inquiry<'a> {
    /// Sends every question that cannot wait, and returns once all of those are answered.
    pub async fn start(job: Job<'a>, project: &'a Project, need: &'a Need, depth: Depth) -> Self {
        let (survey, probes) = Survey::start(need, depth, job.catalog, job.now());
        let may_widen = need.may_widen();
        let mut inquiry =
            Self { job, project, need, survey, waiting: Vec::new(), answered: 0, may_widen };
        inquiry.send(probes).await;
        inquiry
    }

    /// Does the same in the rest of the regions in scope. Gives false if that has been done, if
    /// there can be none, or if they would only refuse as every other has.
    pub async fn widen(&mut self, regions: &Regions<'_>) -> bool {
        if !mem::take(&mut self.may_widen) || is_hopeless(self.survey.market()) {
            return false;
        }
        let visible = regions.names(self.job).await.map_err(|error| {
            if error.is_forbidden() { Unlisted::Forbidden } else { Unlisted::Failed(error) }
        });
        let probes = self.survey.widen(visible);
        self.send(probes).await;
        true
    }

    pub fn discoveries(&self) -> BTreeSet<Region> {
        self.survey.market().discoveries(self.need, self.job.catalog)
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
        for ((probe, prospect), counts) in mem::take(&mut self.waiting).into_iter().zip(wanted) {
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

/// True if every place has failed for a lasting reason, such as a lack of permission.
pub fn is_hopeless(market: &Market) -> bool {
    market.all_failed_with(|error| !error.cause.is_transient())
}

/// Says in one line why a market has no offer.
pub fn why_empty(market: &Market) -> String {
    let failures = market.failures();
    let answered = counted(market.asked().len().saturating_sub(failures.len()), "region");
    match (failures.values().next(), market.error_of_list()) {
        (Some(error), _) => {
            format!("no window in {answered}; {} failed: {}", listed(failures.keys()), error.cause)
        }
        (None, Some(error)) => {
            format!("no window in {answered}; the others cannot be listed: {}", error.cause)
        }
        (None, None) => format!("no window in {answered}"),
    }
}
