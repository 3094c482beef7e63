//! Tests gcap's assumptions against the API, with free calls alone, for `doctor --probe`.
//!
//! - A *scout* asks advice for one day of small hardware in one region, and keeps the answer.
//! - The *winner* is the one zone for which an answer gives a window.
//! - A *runner-up* is another zone that has a window, though the answer does not say when.
//! - A *sample* is a scout whose answer has a winner.
//! - A *trial* is the test of one assumption, which holds, is broken, or stays untested.
//! - To *deny* a zone is to tell advice not to offer it.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | The scouting, the trials that need only scouts, and the trial of request states |
//! | `trials.rs` | The trials that ask about a sample again, in the ways that a search relies on |

mod trials;

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::regions::Regions;
use crate::api::{self, Call, Collection};
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits::SHORTEST;
use crate::domain::catalog::{Class, Offering, rules};
use crate::domain::compute::advice::{Answer, Question};
use crate::domain::compute::request::Stage;
use crate::domain::search::assumptions::{Assumption, CALL_SECONDS, Finding, Seen};
use crate::domain::search::need::Need;
use crate::domain::values::names::{Project, Region, Zone};
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::{Range, Window};
use crate::workflow::Job;

/// The most scouts for one class of hardware. This is enough for every GPU in every region that the
/// catalog lists.
const MOST_SCOUTS: usize = 45;

#[derive(Clone, Copy)]
struct Tester<'a> {
    job: Job<'a>,
    project: &'a Project,
}

/// A question for one day of small hardware in one region, and its answer.
struct Scout {
    region: Region,
    question: Question,
    answer: Result<Answer, api::Error>,
    took: Duration,
}

/// A scout's answer that has a window.
#[derive(Clone, Copy)]
struct Sample<'a> {
    scout: &'a Scout,
    answer: &'a Answer,
    zone: &'a Zone,
    window: Window,
}

/// Sends the scouts, runs every trial, and gives one finding for each assumption.
pub async fn run(job: Job<'_>, project: &Project) -> Vec<Finding> {
    let tester = Tester { job, project };
    let classes = &job.catalog.classes;
    let (by_class, states) =
        tokio::join!(join_all(classes.iter().map(|class| tester.scout(class))), tester.states());
    let scouts = Vec::from_iter(by_class.iter().flatten());
    let samples = Vec::from_iter(scouts.iter().filter_map(|scout| scout.sample()));
    let limits = classes.iter().zip(&by_class).map(async |(class, scouts)| {
        let samples = Vec::from_iter(scouts.iter().filter_map(Scout::sample));
        let (lead, ahead) = tokio::join!(tester.lead_time(&samples), tester.look_ahead(&samples));
        [(Assumption::LeadTime(class.clone()), lead), (Assumption::LookAhead(class.clone()), ahead)]
    });
    let (deny, runner_up, stretch, exact, limits) = tokio::join!(
        tester.deny(&samples),
        tester.runner_up(&samples),
        tester.whole_stretch(&samples),
        tester.exact_window(&samples),
        join_all(limits),
    );
    // Scouting elsewhere comes last, since it may use up the calls that the job is allowed.
    let elsewhere = tester.scout_elsewhere(&samples, &scouts).await;
    let mut errors = scouts.iter().filter_map(|scout| scout.answer.as_ref().err());
    let failure = errors.find(|error| !error.is_closed_region());
    let scouts = Vec::from_iter(scouts.into_iter().chain(&elsewhere));

    let mut seen = vec![
        (Assumption::Deny, deny),
        (Assumption::RunnerUp, runner_up),
        (Assumption::WholeStretch, stretch),
        (Assumption::ExactWindow, exact),
    ];
    seen.extend(limits.into_iter().flatten());
    seen.extend([
        (Assumption::Zones, tester.zones(&scouts)),
        (Assumption::Statuses, statuses(&scouts)),
        (Assumption::States, states),
        (Assumption::CallTime, call_time(&scouts)),
    ]);
    // A call that failed must not pass for a lack of offers.
    let untested = |why| match (why, failure) {
        (Untested::NoOffer, Some(error)) => Seen::Untested(failed(error)),
        (Untested::NoOffer, None) => Seen::Untested("nothing was on offer".into()),
        (Untested::Because(why), _) => Seen::Untested(why),
    };
    let finding = |(assumption, seen): (_, Trial)| Finding {
        assumption,
        seen: seen.unwrap_or_else(untested),
    };
    seen.into_iter().map(finding).collect()
}

type Trial = Result<Seen, Untested>;

/// Why a trial had nothing to judge.
enum Untested {
    NoOffer,
    Because(String),
}

impl From<&str> for Untested {
    fn from(why: &str) -> Self {
        Self::Because(why.into())
    }
}

impl From<api::Error> for Untested {
    fn from(error: api::Error) -> Self {
        Self::Because(failed(&error))
    }
}

fn failed(error: &api::Error) -> String {
    format!("a call failed: {error}")
}

impl Tester<'_> {
    /// Scouts for one model of the class after another, until some region has a winner and a
    /// runner-up, or [`MOST_SCOUTS`] have been sent.
    async fn scout(self, class: &Class) -> Vec<Scout> {
        let mut scouts: Vec<Scout> = Vec::new();
        for hardware in class.offerings.iter().filter_map(|one| self.smallest(one, class)) {
            let regions = Need::default().regions(&hardware, self.job.catalog).into_iter();
            let regions = regions.take(MOST_SCOUTS - scouts.len());
            scouts.extend(join_all(regions.map(|region| self.scout_in(region, &hardware))).await);
            if scouts.iter().filter_map(Scout::sample).any(|it| it.runner_up().is_some()) {
                break;
            }
        }
        scouts
    }

    /// Scouts for the first sample's hardware in each region that has not been asked about it, to
    /// find zones that the catalog does not list.
    async fn scout_elsewhere(self, samples: &[Sample<'_>], asked: &[&Scout]) -> Vec<Scout> {
        let Some(hardware) = samples.first().map(|it| &it.scout.question.hardware) else {
            return Vec::new();
        };
        let visible = Regions::of(self.project).names(self.job).await;
        let mut regions = visible.unwrap_or_else(|_| Vec::from_iter(self.job.catalog.regions()));
        regions.retain(|it| {
            !asked.iter().any(|s| s.region == *it && s.question.hardware == *hardware)
        });
        join_all(regions.into_iter().map(|region| self.scout_in(region, hardware))).await
    }

    async fn scout_in(self, region: Region, hardware: &Hardware) -> Scout {
        let reach = Need::default().reach(hardware, self.job.catalog, self.job.now());
        let question = Question {
            hardware: hardware.clone(),
            local_ssds: Vec::new(),
            start: Range { from: Some(reach.start), to: Some(reach.end) },
            end: Range::default(),
            length: Range { from: Some(SHORTEST), to: Some(SHORTEST) },
            policy: Default::default(),
        };
        let clock = self.job.client.clock();
        let started = self.job.client.clock().ticks();
        let answer = self.ask(&region, &question).await;
        Scout { took: clock.ticks() - started, region, question, answer }
    }

    async fn ask(self, region: &Region, question: &Question) -> Result<Answer, api::Error> {
        self.job.send(&Call::calendar_mode(self.project, region, question)).await?.answer()
    }

    /// The model at its smallest count that can be bought and that no user reports trouble with.
    /// There is none for a model that advice rejects.
    fn smallest(self, offering: &Offering, class: &Class) -> Option<Hardware> {
        let catalog = self.job.catalog;
        let workload = offering.only_for();
        let one = match offering.tpu_version() {
            _ if offering.advice_rejects => return None,
            Some(version) => Hardware::Tpu { version, chips: 1, workload },
            None => Hardware::Vm { machine_type: offering.model.parse().ok()?, count: 1 },
        };
        let mut sizes = class.counts.all().map(|count| one.with_count(count));
        sizes.find(|it| rules::can_buy(it, catalog) && rules::reported(it, catalog).is_none())
    }

    /// Tests that the catalog lists every zone in which a scout found its hardware on offer.
    fn zones(self, scouts: &[&Scout]) -> Trial {
        let mut offering = BTreeSet::new();
        let mut lacking = BTreeSet::new();
        for Sample { scout, answer, zone, .. } in scouts.iter().filter_map(|it| it.sample()) {
            let hardware = &scout.question.hardware;
            let others = answer.others.iter().filter(|(_, status)| status.is_runner_up());
            for zone in others.map(|(zone, _)| zone).chain([zone]) {
                offering.insert(zone);
                if !self.job.catalog.zones(hardware).contains(zone) {
                    lacking.insert(format!("{} in {zone}", hardware.model()));
                }
            }
        }
        let answered = scouts.iter().filter(|scout| scout.answer.is_ok());
        let regions = counted(BTreeSet::from_iter(answered.map(|it| &it.region)).len(), "region");
        match (offering.len(), lacking.is_empty()) {
            (0, _) => Err(Untested::NoOffer),
            (count, true) => Ok(Seen::Holds(format!("it has the {count} seen in {regions}"))),
            (_, false) => Ok(Seen::Broken(format!("it lacks {}", listed(lacking)))),
        }
    }

    /// Lists the project's requests, and tests that gcap knows the state of each.
    async fn states(self) -> Trial {
        let list = Call::list(Collection::Requests, self.project, None);
        // A thousand requests are enough to judge by, and a longer list would use up the calls.
        let mut listing = self.job.list(list, 1000).await?;
        let requests = listing.drain().flatten().map(|it| it.request(self.job.catalog));
        let states =
            requests.map(|request| (request.reported_stage() != Stage::Unknown, request.state));
        known_words(states.collect()).ok_or("the project has no requests".into())
    }
}

/// Tests that gcap knows every zone status in the scouts' answers.
fn statuses(scouts: &[&Scout]) -> Trial {
    let answers = scouts.iter().filter_map(|scout| scout.answer.as_ref().ok());
    let statuses = answers.flat_map(|answer| answer.others.values());
    let words = statuses.map(|it| (it.is_runner_up() || it.reason().is_some(), it.status.clone()));
    known_words(words.collect()).ok_or("no answer had one".into())
}

/// Judges whether gcap knows all the words, or gives `None` if there are no words. Each is paired
/// with whether gcap knows it, so an unknown word sorts first.
fn known_words(words: BTreeSet<(bool, String)>) -> Option<Seen> {
    let unknown = listed(words.iter().filter(|(is_known, _)| !is_known).map(|(_, word)| word));
    Some(match words.first()? {
        (true, _) => Seen::Holds(format!("it knows the {} seen", words.len())),
        (false, _) => Seen::Broken(format!("it does not know {unknown}")),
    })
}

fn call_time(scouts: &[&Scout]) -> Trial {
    let answered = scouts.iter().filter(|scout| scout.answer.is_ok());
    let mut times = Vec::from_iter(answered.map(|scout| scout.took));
    times.sort();
    let median = times.get(times.len() / 2).ok_or("no call was answered")?;
    let seen = format!("{:.1}s, the median of {}", median.as_secs_f64(), times.len());
    Ok(if median.as_secs() < CALL_SECONDS { Seen::Holds(seen) } else { Seen::Broken(seen) })
}

impl Scout {
    fn sample(&self) -> Option<Sample<'_>> {
        let answer = self.answer.as_ref().ok()?;
        let (zone, window) = answer.best.as_ref()?;
        Some(Sample { scout: self, answer, zone, window: *window })
    }
}

impl<'a> Sample<'a> {
    fn runner_up(self) -> Option<&'a Zone> {
        self.answer.others.iter().find(|(_, status)| status.is_runner_up()).map(|(zone, _)| zone)
    }
}
