//! Surveys the market, chooses a window and buys it, at most once.
//!
//! A second window is tried only if the first is certainly lost, and while another run's claim is
//! open, only in that claim's zone.

use super::change::Failure;
use super::execute::{Terms, execute};
use super::receipt::{Loss, Outcome};
use super::standing::{self, Standing, Unchecked};
use super::{Event, Job, Market, Obstacle, PollSchedule, survey};
use crate::domain::expectation::Expectation;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::plan::{Order, Plan, Purchase};
use crate::domain::problems::Problems;

pub struct Booking<'a> {
    pub need: &'a Need,
    pub order: Order,
    pub terms: Terms<'a>,
    /// Whether the name may be bought again after a cancel or an end that this run finds as it begins.
    pub may_repeat: bool,
    /// Is shown the purchases that could be made, best first, and says which one may be.
    pub consent: &'a dyn Fn(&[Purchase]) -> Option<usize>,
}

pub enum Ending {
    Executed(Outcome),
    NoConsent(Box<Purchase>),
    NothingFound(Market),
    /// Windows were offered, and none could be had.
    AllLost,
}

/// What came of the offers of one survey.
enum Attempt {
    Ended(Ending),
    /// Each was lost.
    Exhausted,
    /// A claim has appeared, or the offers grew stale at the prompt.
    LookAgain,
}

impl Booking<'_> {
    pub async fn run(mut self, job: Job<'_>, schedule: PollSchedule) -> Ending {
        loop {
            let ending =
                self.round(job, schedule).await.unwrap_or_else(|why| Ending::lost(why.into()));
            let Some(obstacle) = ending.transient_obstacle() else { return ending };
            job.report(Event::Settled);
            if !schedule.sleep(job, obstacle).await {
                return ending;
            }
        }
    }

    /// Tries each zone and hardware once.
    async fn round(&mut self, job: Job<'_>, schedule: PollSchedule) -> Result<Ending, Unchecked> {
        let mut lost = Vec::new();
        loop {
            let job = job.restarted();
            let standing = standing::read(job, self.terms.slot(&self.order), None).await?;
            if std::mem::take(&mut self.may_repeat) {
                self.terms.excuse(job, &standing);
            }
            if let Some(outcome) = self.adopt(job, &standing).await {
                return Ok(Ending::Executed(outcome));
            }

            let market = match standing.claimed_zone() {
                Some(_) => survey::run(job, &self.order.project, self.need).await,
                None => survey::watch(job, &self.order.project, self.need, schedule).await,
            };
            match self.try_offers(job, &market, &standing, &mut lost).await {
                Attempt::Ended(ending) => return Ok(ending),
                Attempt::LookAgain => continue,
                Attempt::Exhausted => {}
            }

            // Another run may have taken the last window, under this very name.
            let job = job.restarted();
            let latest = standing::settle(job, self.terms.slot(&self.order), None).await?;
            if let Some(outcome) = self.adopt(job, &latest).await {
                return Ok(Ending::Executed(outcome));
            } else if latest.claimed_zone() == standing.claimed_zone() {
                return Ok(match latest.open_claim {
                    Some(claim) => Ending::lost(Loss::Claimed(claim)),
                    None if lost.is_empty() => Ending::NothingFound(market),
                    None => Ending::AllLost,
                });
            }
        }
    }

    async fn try_offers(
        &mut self,
        job: Job<'_>,
        market: &Market,
        standing: &Standing,
        lost: &mut Vec<Offer>,
    ) -> Attempt {
        let mut offers = market.offers(self.need);
        offers.retain(|offer| standing.claimed_zone().is_none_or(|zone| *zone == offer.zone));
        for (region, error) in market.failures().iter().filter(|_| !offers.is_empty()) {
            job.report(Event::RegionFailed { region, error });
        }
        let lose = |offer: Offer, loss: Loss, lost: &mut Vec<Offer>| {
            job.report(Event::Settled);
            job.report(Event::WindowLost { zone: &offer.zone, loss: &loss });
            lost.push(offer);
        };
        loop {
            offers.retain(|offer| {
                !lost.iter().any(|it| (&it.zone, &it.hardware) == (&offer.zone, &offer.hardware))
            });
            let mut purchases = Vec::new();
            for offer in offers.clone() {
                let purchase = Purchase { order: self.order.clone(), offer };
                match self.obstacle_to(job, &purchase, standing) {
                    Some(loss) => lose(purchase.offer, loss, lost),
                    None => purchases.push(purchase),
                }
            }
            if purchases.is_empty() {
                return Attempt::Exhausted;
            }
            let Some(chosen) = (self.consent)(&purchases) else {
                return Attempt::Ended(Ending::NoConsent(purchases.swap_remove(0).into()));
            };
            let mut plan = Plan { purchases: vec![purchases.swap_remove(chosen)] };
            let mut receipt = execute(job, &plan, &self.terms).await;
            match receipt.outcomes.remove(&0).expect("the first purchase is always tried") {
                Outcome::Lost(Loss::Claimed(_) | Loss::Invalid(_)) => return Attempt::LookAgain,
                Outcome::Lost(loss) if loss.is_of_this_window() => {
                    lose(plan.purchases.remove(0).offer, loss, lost)
                }
                outcome => return Attempt::Ended(Ending::Executed(outcome)),
            }
            // Each further window is another change, with an ID of its own.
            self.order.request_id = None;
        }
    }

    /// What rules a purchase out before anybody is asked about it.
    fn obstacle_to(&self, job: Job, purchase: &Purchase, standing: &Standing) -> Option<Loss> {
        let mut problems = Problems::new(self.terms.skip_validation);
        if purchase.check(job.catalog, job.now(), &mut problems).is_none() {
            return Some(Loss::Invalid(problems));
        }
        standing.has_ended_in(&purchase.offer.zone).then(|| Loss::NameInUse(purchase.id()))
    }

    async fn adopt(&self, job: Job<'_>, standing: &Standing) -> Option<Outcome> {
        let expected = Expectation::Needed(self.need, &self.order.options);
        self.terms.adopt(job, &self.order, expected, standing).await
    }
}

impl Ending {
    fn lost(loss: Loss) -> Self {
        Self::Executed(Outcome::Lost(loss))
    }

    /// What stood in the way, if that may have gone by the next look.
    fn transient_obstacle(&self) -> Option<Obstacle<'_>> {
        let loss = match self {
            Self::AllLost => return Some(Obstacle::AllLost),
            Self::Executed(Outcome::Lost(loss)) => loss,
            _ => return None,
        };
        let is_transient = match loss {
            Loss::Claimed(_) | Loss::Unchecked(Unchecked::Unreachable(_)) => true,
            Loss::Unchecked(Unchecked::Lock(lock)) => lock.cause.cause.is_transient(),
            Loss::Unchecked(Unchecked::Unlisted(error))
            | Loss::Change(_, Failure::Refused(error)) => error.cause.is_transient(),
            _ => false,
        };
        is_transient.then_some(Obstacle::Loss(loss))
    }
}
