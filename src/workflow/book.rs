//! Surveys the market, chooses a window and buys it, at most once.
//!
//! A second window is tried only if the first is certainly lost.

use std::collections::BTreeSet;

use super::change::Failure;
use super::execute::{self, Loss, Outcome, Standing, Terms};
use super::{Event, Job, Market, Obstacle, PollSchedule, survey};
use crate::domain::plan::{Order, Plan, Purchase};
use crate::domain::problems::Problems;

pub struct Booking<'a> {
    pub order: Order,
    pub terms: Terms<'a>,
    /// Is shown each purchase before it is made.
    pub consents: &'a dyn Fn(&Purchase) -> bool,
}

pub enum Ending {
    Executed(Outcome),
    NoConsent(Box<Purchase>),
    NothingFound(Market),
    /// Windows were offered, and none could be had.
    AllLost,
}

impl Booking<'_> {
    pub async fn run(mut self, job: Job<'_>, schedule: PollSchedule) -> Ending {
        loop {
            let ending = self.round(job.restarted(), schedule).await;
            let Some(obstacle) = ending.transient_obstacle() else { return ending };
            job.report(Event::Settled);
            if !schedule.sleep(job, obstacle).await {
                return ending;
            }
        }
    }

    async fn round(&mut self, job: Job<'_>, schedule: PollSchedule) -> Ending {
        let need = self.terms.need;
        let taken = match execute::standing(job, &self.order, need).await {
            Ok(Standing::Live(held)) => {
                return Ending::Executed(execute::adopt(job, &self.order, &held).await);
            }
            Ok(Standing::Free(taken)) => taken,
            Err(loss) => return Ending::Executed(Outcome::Lost(loss)),
        };
        let market = survey::watch(job, &self.order.project, need, schedule).await;
        let offers = market.offers(need);
        if offers.is_empty() {
            return Ending::NothingFound(market);
        }
        for (region, error) in &market.failures() {
            job.report(Event::RegionFailed { region, error });
        }
        for offer in offers {
            let (zone, plan) = (offer.zone.clone(), Plan::single(self.order.clone(), offer));
            match self.try_plan(job, plan, &taken).await {
                Ending::Executed(Outcome::Lost(loss)) if loss.is_of_this_window() => {
                    job.report(Event::Settled);
                    job.report(Event::WindowLost { zone: &zone, loss: &loss });
                }
                ending => return ending,
            }
        }
        Ending::AllLost
    }

    async fn try_plan(&mut self, job: Job<'_>, plan: Plan, taken: &BTreeSet<String>) -> Ending {
        let (purchase, lost) = (&plan.purchases[0], |loss| Ending::Executed(Outcome::Lost(loss)));
        let (need, window) = (self.terms.need, purchase.offer.window);
        let mut problems = Problems::new(self.terms.skip_validation);
        if window.length() != need.length || !need.bounds.admit(window) {
            return lost(Loss::OutOfBounds(window));
        } else if purchase.check(job.catalog, job.now(), &mut problems).is_none() {
            return lost(Loss::Invalid(problems));
        } else if taken.contains(&*purchase.offer.zone) {
            return lost(Loss::NameInUse(purchase.id()));
        } else if !(self.consents)(purchase) {
            return Ending::NoConsent(purchase.clone().into());
        }
        // Each further window is another change, with an ID of its own.
        self.order.request_id = None;
        Ending::Executed(execute::execute(job, &plan, self.terms).await.0.remove(0))
    }
}

impl Ending {
    /// What stood in the way, if that may have gone by the next look.
    fn transient_obstacle(&self) -> Option<Obstacle<'_>> {
        let loss = match self {
            Self::AllLost => return Some(Obstacle::AllLost),
            Self::Executed(Outcome::Lost(loss)) => loss,
            _ => return None,
        };
        match loss {
            Loss::Unreachable(zones) => Some(Obstacle::Unreachable(zones)),
            Loss::Unlisted(error) if error.cause.is_transient() => Some(Obstacle::Unlisted(error)),
            Loss::Change(_, Failure::Refused(error)) if error.cause.is_transient() => {
                Some(Obstacle::Refused(error))
            }
            _ => None,
        }
    }
}
