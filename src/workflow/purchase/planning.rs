//! Finds the parts for `gcap plan`: surveys the market, and has Google's advice confirm each part.
//!
//! In this file a **run** is the user's workload, which may be split into parts, and a **stretch**
//! is a span of time in which a zone has capacity free.

use std::time::Duration;

use futures_util::future::join_all;

use super::look::{self, Focus, Sight};
use super::store::Store;
use super::{billed, surroundings};
use crate::api;
use crate::domain::catalog::limits::LONGEST;
use crate::domain::compute::reservation::Reservation;
use crate::domain::policy::Breach;
use crate::domain::policy::proposal::Charge;
use crate::domain::search::need::{MOST_PARTS, Need, Splitting};
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Depth;
use crate::domain::values::names::{Name, Project};
use crate::workflow::search::supply::looser::Loosening;
use crate::workflow::search::supply::{Supply, to_survey};
use crate::workflow::search::survey::{self, Market};
use crate::workflow::search::{near_misses, policy};
use crate::workflow::{Event, Job};

pub struct Planned {
    pub market: Market,
    /// The parts of the best run. There are none if no run was found.
    pub parts: Vec<Offer>,
    /// Where `parts` is a split run, the best offer that needs no split.
    pub single: Option<Offer>,
    /// Where no run was found, the looser limits or the shorter length that would give one.
    pub loosenings: Vec<Loosening>,
    /// Where no run was found, offers that come close to the need.
    pub near: Vec<Offer>,
    /// What the project holds already.
    pub sight: Sight,
    pub reservations: Vec<Reservation>,
}

/// Why planning failed. A market with nothing to offer is no failure, and gives empty `parts`.
pub enum NoPlan {
    /// Advice did not say whether a part is on offer.
    Unconfirmed(api::Error),
    /// The policies forbid the best run, and each other that was tried.
    Forbidden(Vec<Breach>),
    OutOfTime {
        was_rate_limited: bool,
    },
}

pub async fn run(job: Job<'_>, store: &Store, name: &Name, need: &Need) -> Result<Planned, NoPlan> {
    /// Without a budget the look serves only for warnings, so it is not waited for long.
    const TIME_TO_LOOK: Duration = Duration::from_secs(10);
    let project = &store.project;
    let focus = Focus::on(name);
    let looking = if job.policies.have_budget() { job } else { job.within(TIME_TO_LOOK) };
    let asked = to_survey(need);
    let (mut supply, sight, reservations) = tokio::join!(
        Supply::survey(job, project, &asked),
        look::without_lock(looking, store, &focus),
        surroundings::reservations(job, project),
    );
    let charges = billed::charges_in(job, &sight);
    let parts = confirmed_best(job, project, &mut supply, need, &charges).await?;
    let mut single = None;
    let mut loosenings = Vec::new();
    let mut near = Vec::new();
    if parts.len() > 1 {
        let whole = Need { splitting: Splitting::default(), ..need.clone() };
        single =
            supply.best(&whole).await.map_err(|_| out_of_time(job))?.and_then(|mut run| run.pop());
    } else if parts.is_empty() && supply.has_every_answer() {
        let need = &need.also_in(supply.discoveries());
        loosenings = self::loosenings(job, project, &mut supply, need).await;
        if loosenings.is_empty() || need.follows.is_some() || need.work.is_some() {
            let whole = Need {
                length: need.length.min(LONGEST),
                splitting: Splitting::default(),
                ..need.clone()
            };
            near = near_misses::find(job, project, &whole).await;
        }
    }
    Ok(Planned { market: supply.finish(), parts, single, loosenings, near, sight, reservations })
}

/// Gives the best run that the policies allow and advice confirms, or no parts if there is none. A
/// part that is gone, or that begins a forbidden run, is ruled out of `supply`, and the next best
/// run is tried.
async fn confirmed_best(
    job: Job<'_>,
    project: &Project,
    supply: &mut Supply<'_>,
    need: &Need,
    held: &[Charge],
) -> Result<Vec<Offer>, NoPlan> {
    let policies = job.policies.for_search();
    let mut forbidden = Vec::new();
    while let Some(parts) = supply.best_anywhere(need).await.map_err(|_| out_of_time(job))? {
        let breaches = policy::breaches(job, &policies, held, &parts);
        if !breaches.is_empty() {
            supply.rule_out(&parts[0]);
            forbidden.push(breaches);
            continue;
        }
        let answers = join_all(parts.iter().map(|it| survey::is_on_offer(job, project, it))).await;
        let answers = answers.into_iter().collect::<Result<Vec<_>, _>>();
        let answers = answers.map_err(NoPlan::Unconfirmed)?;
        let gone = Vec::from_iter(parts.iter().zip(answers).filter(|(_, is_there)| !is_there));
        if gone.is_empty() {
            if let Some(first) = forbidden.first() {
                job.report(Event::OffersForbidden { count: forbidden.len(), by: &first[0] });
            }
            survey::report_uncatalogued(job, need, &parts);
            return Ok(parts);
        }
        gone.into_iter().for_each(|(part, _)| supply.rule_out(part));
    }
    forbidden.into_iter().next().map_or(Ok(Vec::new()), |best| Err(NoPlan::Forbidden(best)))
}

fn out_of_time(job: Job) -> NoPlan {
    NoPlan::OutOfTime { was_rate_limited: job.was_rate_limited() }
}

/// Finds the looser limits that would give a run, with a second survey if need be. They are
/// suggestions, so running out of time only leaves them out.
async fn loosenings(
    job: Job<'_>,
    project: &Project,
    supply: &mut Supply<'_>,
    need: &Need,
) -> Vec<Loosening> {
    let splitting = Splitting { max_parts: MOST_PARTS, ..Splitting::default() };
    let loosest = to_survey(&Need { splitting, ..need.clone() });
    // Shorter parts need stretches that have not been asked for yet.
    let (asked, depth) = to_survey(need);
    let found = if depth == Depth::FirstWindow || loosest.0.length < asked.length {
        Supply::survey(job, project, &loosest).await.loosenings(need).await
    } else {
        supply.loosenings(need).await
    };
    found.unwrap_or_default()
}
