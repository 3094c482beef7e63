//! Asks many regions about Spot capacity at once, and then about its history.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesOrdered;

use crate::api::{self, Call};
use crate::domain::search::spot::{History, Placement, Question, Shard};
use crate::domain::values::choice::HistoryKind;
use crate::domain::values::names::{Project, Region, Zone};
use crate::workflow::{Event, Job};

#[derive(Default)]
pub struct Answers {
    /// In the order of the questions.
    pub placements: Vec<Placement>,
    pub failures: BTreeMap<Region, api::Error>,
    /// The places that offer none of the hardware. A place is a zone if the question named zones,
    /// and otherwise a region.
    pub unoffered: BTreeSet<String>,
    /// The regions that the account is shut out of.
    pub closed: BTreeSet<Region>,
    /// Why some history is missing, where a call for it failed.
    pub history_error: Option<api::Error>,
}

impl Answers {
    /// A region that is closed to the account is reported, and does not count as a failure.
    pub fn fail(&mut self, job: Job, region: &Region, error: api::Error) {
        if error.is_closed_region() {
            job.report(Event::RegionClosed(region));
            self.closed.insert(region.clone());
        } else {
            self.failures.insert(region.clone(), error);
        }
    }
}

/// What one call comes to.
pub enum Advised {
    /// None at all means that the hardware is not offered, since a shortage would come as a
    /// placement with a low score.
    Placements(Vec<Placement>),
    AskAgainIn(Vec<Zone>),
}

/// The answer to one question, with the history that was wanted.
struct InRegion {
    placements: Vec<Placement>,
    offered_in: Vec<String>,
    history_error: Option<api::Error>,
}

/// Sends all the questions at once, and reads the history of each placement that `wants_history`
/// picks. An answer's history is asked for as soon as the answer comes, so a slow region holds up
/// no other.
pub async fn ask_all(
    job: Job<'_>,
    project: &Project,
    questions: &[(Region, Question)],
    wants_history: impl Fn(&Placement) -> bool,
) -> Answers {
    let asking = questions.iter().map(async |(region, question)| {
        (region, answer(job, project, region, question.clone(), &wants_history).await)
    });
    let mut asking: FuturesOrdered<_> = asking.collect();
    let mut answers = Answers::default();
    let mut offered_in = BTreeSet::new();
    let total = questions.len();
    job.report(Event::AskingAboutSpot { answered: 0, total });
    while let Some((region, answer)) = asking.next().await {
        job.report(Event::AskingAboutSpot { answered: total - asking.len(), total });
        match answer {
            Ok(answer) => {
                offered_in.extend(answer.offered_in);
                answers.placements.extend(answer.placements);
                answers.history_error = answers.history_error.or(answer.history_error);
            }
            Err(error) => answers.fail(job, region, error),
        }
    }
    // A region that failed a question may yet offer that question's hardware, so none of its places
    // counts as unoffered.
    let answered = questions.iter().filter(|(region, _)| {
        !answers.failures.contains_key(region) && !answers.closed.contains(region)
    });
    let asked_about = answered.flat_map(|(region, question)| places(region, question));
    answers.unoffered = asked_about.filter(|place| !offered_in.contains(place)).collect();
    answers
}

async fn answer(
    job: Job<'_>,
    project: &Project,
    region: &Region,
    mut question: Question,
    wants_history: impl Fn(&Placement) -> bool,
) -> Result<InRegion, api::Error> {
    let mut placements = loop {
        match ask(job, project, region, &question).await? {
            Advised::Placements(placements) => break placements,
            Advised::AskAgainIn(zones) => question.zones = zones,
        }
    };
    let wanted = placements.iter_mut().filter(|it| wants_history(it));
    let history_error = read_history(job, project, wanted).await;
    let mut offered_in = Vec::new();
    if !placements.is_empty() {
        offered_in.extend(places(region, &question));
        offered_in.push(region.to_string());
    }
    Ok(InRegion { placements, offered_in, history_error })
}

/// The names of the zones that the question is about, or of the region if it names no zone.
fn places(region: &Region, question: &Question) -> Vec<String> {
    match &question.zones[..] {
        [] => vec![region.to_string()],
        zones => zones.iter().map(Zone::to_string).collect(),
    }
}

/// Asks for placements. If the API names zones that lack the hardware, this gives the others
/// instead, since one such zone fails the whole call.
pub async fn ask(
    job: Job<'_>,
    project: &Project,
    region: &Region,
    question: &Question,
) -> Result<Advised, api::Error> {
    let error = match job.searching().send(&Call::capacity(project, region, question)).await {
        Ok(advice) => return advice.placements(region, question).map(Advised::Placements),
        Err(error) => error,
    };
    let Some(lacking) = error.unoffered_in() else { return Err(error) };
    let mut zones = question.zones_in(region, job.catalog);
    zones.retain(|zone| !lacking.contains(&&**zone));
    if zones.is_empty() || lacking.contains(&&**region) {
        Ok(Advised::Placements(Vec::new()))
    } else if zones == question.zones {
        Err(error)
    } else {
        Ok(Advised::AskAgainIn(zones))
    }
}

/// Reads the history of every shard, and gives an error if some call failed. A placement with GPUs
/// attached gets none, since history prices the machine type alone, which is a fraction of the
/// cost.
pub async fn read_history(
    job: Job<'_>,
    project: &Project,
    placements: impl IntoIterator<Item = &mut Placement>,
) -> Option<api::Error> {
    let wanted = placements.into_iter().filter(|it| it.accelerators.is_empty());
    let filled = wanted.flat_map(|placement| &mut placement.shards).map(async |shard| {
        shard.history = history(job, project, shard).await?;
        Ok(())
    });
    join_all(filled).await.into_iter().find_map(Result::err)
}

async fn history(job: Job<'_>, project: &Project, shard: &Shard) -> Result<History, api::Error> {
    let (Ok(zone), Ok(machine_type)) = (shard.zone.parse::<Zone>(), shard.machine_type.parse())
    else {
        return Ok(History::default());
    };
    let place = (&zone.region(), Some(&zone));
    let kinds = [HistoryKind::Preemption, HistoryKind::Price];
    let call = Call::capacity_history(project, place, &machine_type, &kinds);
    Ok(job.searching().send(&call).await?.history(job.now()))
}
