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
use crate::domain::search::need::{MOST_PARTS, Need, Splitting};
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Depth;
use crate::domain::values::names::{Name, Project};
use crate::workflow::search::near_misses::{self, NearMisses};
use crate::workflow::search::policy::Rules;
use crate::workflow::search::supply::looser::Loosening;
use crate::workflow::search::supply::{Supply, to_survey};
use crate::workflow::search::survey::{self, Market};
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
    pub near: NearMisses,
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
    let asked = to_survey(need, job.policies);
    let (mut supply, sight, reservations) = tokio::join!(
        Supply::survey(job, project, &asked),
        look::without_lock(looking, store, &focus),
        surroundings::reservations(job, project),
    );
    let rules = billed::rules_in(job, job.policies.for_search(), &sight);
    let parts = confirmed_best(job, project, &mut supply, need, &rules).await?;
    let mut single = None;
    let mut loosenings = Vec::new();
    let mut near = NearMisses::default();
    if parts.len() > 1 {
        let whole = rules.narrow(job, &Need { splitting: Splitting::default(), ..need.clone() });
        single =
            supply.best(&whole).await.map_err(|_| out_of_time(job))?.and_then(|mut run| run.pop());
    } else if parts.is_empty() && supply.has_every_answer() {
        let need = &need.also_in(supply.discoveries());
        loosenings = self::loosenings(job, project, &mut supply, need, &rules).await;
        if loosenings.is_empty() || need.follows.is_some() || need.work.is_some() {
            let whole = Need {
                length: need.length.min(LONGEST),
                splitting: Splitting::default(),
                ..need.clone()
            };
            near = near_misses::find(job, project, &whole, &rules).await;
        }
        near.is_anything_free |= !loosenings.is_empty();
    }
    Ok(Planned { market: supply.finish(), parts, single, loosenings, near, sight, reservations })
}

/// Gives the best run that the policies allow and advice confirms, or no parts if there is none. A
/// part that is gone is ruled out of `supply`, and the next best run is tried.
async fn confirmed_best(
    job: Job<'_>,
    project: &Project,
    supply: &mut Supply<'_>,
    need: &Need,
    rules: &Rules,
) -> Result<Vec<Offer>, NoPlan> {
    while let Some(parts) = allowed_best(job, supply, need, rules).await? {
        let answers = join_all(parts.iter().map(|it| survey::is_on_offer(job, project, it))).await;
        let answers = answers.into_iter().collect::<Result<Vec<_>, _>>();
        let answers = answers.map_err(NoPlan::Unconfirmed)?;
        let gone = Vec::from_iter(parts.iter().zip(answers).filter(|(_, is_there)| !is_there));
        if gone.is_empty() {
            survey::report_uncatalogued(job, need, &parts);
            return Ok(parts);
        }
        gone.into_iter().for_each(|(part, _)| supply.rule_out(part));
    }
    Ok(Vec::new())
}

/// Gives the best run, if there is one. Where the policies forbid that, it gives the best without
/// gaps that starts when the budget allows, or failing that the best that begins in another
/// stretch.
async fn allowed_best(
    job: Job<'_>,
    supply: &mut Supply<'_>,
    need: &Need,
    rules: &Rules,
) -> Result<Option<Vec<Offer>>, NoPlan> {
    let Some(best) = supply.best_anywhere(need).await.map_err(|_| out_of_time(job))? else {
        return Ok(None);
    };
    let breaches = rules.breaches(job, &best);
    if breaches.is_empty() {
        return Ok(Some(best));
    }
    for need in [&rules.narrow(job, need), need] {
        while let Some(run) = supply.best_anywhere(need).await.map_err(|_| out_of_time(job))? {
            if rules.breaches(job, &run).is_empty() {
                job.report(Event::OffersForbidden { count: 1, by: &breaches[0] });
                return Ok(Some(run));
            }
            supply.rule_out(&run[0]);
        }
    }
    Err(NoPlan::Forbidden(breaches))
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
    rules: &Rules,
) -> Vec<Loosening> {
    let splitting = Splitting { max_parts: MOST_PARTS, ..Splitting::default() };
    let loosest = rules.narrow(job, &Need { splitting, ..need.clone() });
    let need = &Need { splitting: need.splitting, ..loosest.clone() };
    let loosest = to_survey(&loosest, job.policies);
    // Shorter parts need stretches that have not been asked for yet.
    let (asked, depth) = to_survey(need, job.policies);
    let found = if depth == Depth::FirstWindow || loosest.0.length < asked.length {
        Supply::survey(job, project, &loosest).await.loosenings(need).await
    } else {
        supply.loosenings(need).await
    };
    found.unwrap_or_default()
}
