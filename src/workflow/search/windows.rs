//! Finds the windows that meet a need and that the policies allow, in one look or in many.

use super::policy::Rules;
use super::regions::Regions;
use super::survey::{self, Market};
use crate::domain::policy::Breach;
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Depth;
use crate::domain::values::names::Project;
use crate::workflow::{Event, Job, PollSchedule};

pub struct Found {
    pub market: Market,
    /// The best comes first.
    pub offers: Vec<Offer>,
    /// Those of the last look.
    pub rules: Rules,
}

/// Looks once. This fails if the policies forbid every start, or every window that is on offer.
pub async fn find(
    job: Job<'_>,
    regions: &Regions<'_>,
    need: &Need,
    rules: Rules,
) -> Result<Found, Vec<Breach>> {
    let found = look(job, regions, need, rules).await?;
    screen(job, regions, need, found).await
}

/// Looks as [`find`] does, again and again, until there is an offer, every place has failed for a
/// lasting reason, or the schedule is over. Each look reads the rules afresh.
pub async fn watch(
    job: Job<'_>,
    project: &Project,
    need: &Need,
    schedule: PollSchedule,
    read_rules: impl AsyncFn(Job) -> Rules,
) -> Result<Found, Vec<Breach>> {
    let mut found = look(job, &Regions::of(project), need, read_rules(job).await).await?;
    while found.may_improve() && schedule.sleep(job, survey::why_empty(&found.market).into()).await
    {
        let job = job.restarted();
        let next = look(job, &Regions::of(project), need, read_rules(job).await).await?;
        // Once the last start has passed there is nothing to ask, and the last answers stand.
        if next.market.asked().is_empty() {
            break;
        }
        found = next;
    }
    screen(job.restarted(), &Regions::of(project), need, found).await
}

impl Found {
    fn may_improve(&self) -> bool {
        let Self { market, offers, .. } = self;
        offers.is_empty() && market.cells().next().is_some() && !survey::is_hopeless(market)
    }
}

/// Asks about the starts that the budget allows, and fails if it allows none.
async fn look(
    job: Job<'_>,
    regions: &Regions<'_>,
    need: &Need,
    rules: Rules,
) -> Result<Found, Vec<Breach>> {
    let need = rules.narrow(job, need);
    need.check_budget(&rules.policies, &rules.held, job.catalog, job.now())?;
    let market = survey::widely(job, regions, &need, Depth::FirstWindow).await;
    Ok(Found { offers: market.offers(&need), market, rules })
}

/// Holds the offers to every rule. Where the budget has left none, this asks without the budget, so
/// that a lack of money does not pass for a lack of capacity.
async fn screen(
    job: Job<'_>,
    regions: &Regions<'_>,
    need: &Need,
    Found { mut market, offers, rules }: Found,
) -> Result<Found, Vec<Breach>> {
    match rules.narrow(job, need).allowed.budget {
        Some(_) if offers.is_empty() && market.is_complete() => {
            market = survey::widely(job, regions, need, Depth::FirstWindow).await;
        }
        Some(budget) => job.report(Event::StartsForbidden(&budget)),
        None => {}
    }
    let offers = rules.screen(job, market.offers(need))?;
    Ok(Found { market, offers, rules })
}
