//! Surveys the market for a run that may be split, and has each part confirmed.

use std::time::Duration;

use futures_util::future::join_all;

use super::purchase::look::{self, Focus, Sight};
use super::purchase::store::Store;
use super::{Event, Job, Market, near_misses, policy, survey};
use crate::api;
use crate::domain::limits::LONGEST;
use crate::domain::names::{Name, Project};
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::planner::{Loosening, MOST_PARTS, OutOfTime, Planner, Splitting};
use crate::domain::policy::Breach;
use crate::domain::proposal::Charge;
use crate::domain::survey::Depth;
use crate::domain::time::Time;

pub struct Planned {
    pub market: Market,
    /// There are none if there is no plan.
    pub parts: Vec<Offer>,
    /// Beside a split run, the best that is not split.
    pub single: Option<Offer>,
    /// These two say what can be had where there is no plan.
    pub loosenings: Vec<Loosening>,
    pub near: Vec<Offer>,
    /// What the project holds already.
    pub sight: Sight,
}

pub enum Failure {
    Unconfirmed(api::Error),
    /// The policies forbid the best run, and each other that was tried.
    Forbidden(Vec<Breach>),
    OutOfTime {
        was_rate_limited: bool,
    },
}

struct Supply {
    market: Market,
    stretches: Vec<Offer>,
    last_start: Time,
}

pub async fn run(
    job: Job<'_>,
    store: &Store,
    name: &Name,
    need: &Need,
) -> Result<Planned, Failure> {
    /// A plan buys nothing, so it need not wait long for a warning.
    const TIME_TO_LOOK: Duration = Duration::from_secs(10);
    let (project, focus) = (&store.project, Focus::on(name));
    let looking = if job.policies.have_budget() { job } else { job.within(TIME_TO_LOOK) };
    let (mut supply, sight) = tokio::join!(
        Supply::survey(job, project, need),
        look::without_lock(looking, store, &focus)
    );
    let charges = policy::held_in(job, &sight);
    let parts = supply.confirmed_best(job, project, need, &charges).await?;
    let (mut single, mut loosenings, mut near) = (None, Vec::new(), Vec::new());
    if parts.len() > 1 {
        let whole = Need { splitting: Splitting::default(), ..need.clone() };
        single = supply.plan(job, |planner| planner.best(&whole))?.and_then(|mut run| run.pop());
    } else if parts.is_empty() && supply.market.is_complete() {
        loosenings = supply.loosenings(job, project, need).await;
        if loosenings.is_empty() || need.follows.is_some() || need.work.is_some() {
            let whole = Need {
                length: need.length.min(LONGEST),
                splitting: Splitting::default(),
                ..need.clone()
            };
            near = near_misses::find(job, project, &whole).await;
        }
    }
    Ok(Planned { market: supply.market, parts, single, loosenings, near, sight })
}

/// Every stretch at every count takes many calls, which work in one window can do without.
pub fn to_survey(need: &Need) -> (Need, Depth) {
    if need.work.is_some() && need.splitting.max_parts == 1 {
        return (need.clone(), Depth::FirstWindow);
    }
    (need.for_any_part(), Depth::EveryStretch)
}

impl Supply {
    async fn survey(job: Job<'_>, project: &Project, need: &Need) -> Self {
        let ((any_part, depth), now) = (to_survey(need), job.now());
        let market = survey::to_depth(job, project, &any_part, depth).await;
        let reaches =
            any_part.alternatives.iter().map(|one| need.reach(&one.hardware, job.catalog, now));
        let last_start = reaches.map(|reach| reach.end).min().unwrap_or(now);
        Self { stretches: market.offers(&any_part), market, last_start }
    }

    fn plan<T>(
        &self,
        job: Job,
        work: impl FnOnce(&Planner) -> Result<T, OutOfTime>,
    ) -> Result<T, Failure> {
        let (stretches, last_start) = (&self.stretches, self.last_start);
        work(&Planner { stretches, last_start, is_out_of_time: &|| job.is_out_of_time() })
            .map_err(|_| Failure::OutOfTime { was_rate_limited: job.client.throttle.is_limited() })
    }

    /// The best run that the policies allow and advice confirms. A stretch that lets one down is
    /// dropped.
    async fn confirmed_best(
        &mut self,
        job: Job<'_>,
        project: &Project,
        need: &Need,
        held: &[Charge],
    ) -> Result<Vec<Offer>, Failure> {
        let mut forbidden = Vec::new();
        while let Some(parts) = self.plan(job, |planner| planner.best(need))? {
            let breaches = policy::breaches(job, &job.policies.for_search(), held, &parts);
            if !breaches.is_empty() {
                self.stretches.retain(|stretch| !stretch.holds(&parts[0]));
                forbidden.push(breaches);
                continue;
            }
            let answers =
                join_all(parts.iter().map(|part| survey::is_on_offer(job, project, part))).await;
            let known = self.stretches.len();
            for (part, answer) in parts.iter().zip(answers) {
                if !answer.map_err(Failure::Unconfirmed)? {
                    self.stretches.retain(|stretch| !stretch.holds(part));
                }
            }
            if self.stretches.len() == known {
                if let Some(first) = forbidden.first() {
                    job.report(Event::OffersForbidden { count: forbidden.len(), by: &first[0] });
                }
                return Ok(parts);
            }
        }
        forbidden.into_iter().next().map_or(Ok(Vec::new()), |best| Err(Failure::Forbidden(best)))
    }

    /// These are suggestions, so running out of time only leaves them out.
    async fn loosenings(&self, job: Job<'_>, project: &Project, need: &Need) -> Vec<Loosening> {
        let splitting = Splitting { max_parts: MOST_PARTS, ..Splitting::default() };
        let loosest = Need { splitting, ..need.clone() };
        // Shorter parts need stretches that have not been asked for yet.
        let (asked, depth) = to_survey(need);
        let is_finer = depth == Depth::FirstWindow || loosest.for_any_part().length < asked.length;
        let finer = if is_finer { Some(Self::survey(job, project, &loosest).await) } else { None };
        let supply = finer.as_ref().unwrap_or(self);
        supply.plan(job, |planner| planner.loosenings(need)).unwrap_or_default()
    }
}
