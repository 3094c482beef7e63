//! Surveys the market, chooses a window and buys it, at most once.
//!
//! A second window is tried only if the first is certainly lost, and while another run's claim is
//! open, only in that claim's zone.

use super::buyer::{Buyer, patiently};
use super::policy::{self, Denial};
use super::receipt::{Receipt, Setback};
use super::{Event, Job, Market, Obstacle, PollSchedule, near_misses, survey};
use crate::domain::names::Zone;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::problems::Problems;
use crate::domain::purchase::booking::{self, Conflict};
use crate::domain::purchase::plan::{Order, Part};

pub struct Search<'a> {
    pub need: &'a Need,
    pub order: Order,
    pub buyer: Buyer<'a>,
    pub skip_validation: bool,
    /// Is shown the purchases that could be made, best first, and says which one may be.
    pub consent: &'a dyn Fn(&[Part]) -> Option<usize>,
}

impl Search<'_> {
    pub async fn run(mut self, job: Job<'_>, schedule: PollSchedule) -> Receipt {
        let mut outcome = self.round(job, schedule).await;
        while let Err(setback) = &outcome
            && (setback.is_outage() || matches!(setback, Setback::AllLost | Setback::Claimed(_)))
            && schedule.sleep(job, Obstacle::Setback(setback)).await
        {
            outcome = self.round(job, schedule).await;
        }
        if let Err(Setback::NoWindow { market, near }) = &mut outcome
            && market.is_complete()
        {
            *near = near_misses::find(job.restarted(), &self.order.project, self.need).await;
        }
        self.buyer.close(job, outcome).await
    }

    /// Tries each zone and hardware once.
    async fn round(&mut self, job: Job<'_>, schedule: PollSchedule) -> Result<(), Setback> {
        let mut lost = Vec::new();
        loop {
            let claimed = self.claimed_zone(job.restarted()).await?;
            if self.buyer.is_done() {
                return Ok(());
            }
            let (job, project) = (job.restarted(), &self.order.project);
            let market = match claimed {
                Some(_) => survey::run(job, project, self.need).await,
                None => survey::watch(job, project, self.need, schedule).await,
            };
            match self.try_offers(job, &market, claimed.as_ref(), &mut lost).await {
                // A claim has appeared, or the offer grew stale at the prompt.
                Err(Setback::Claimed(_) | Setback::Invalid(_) | Setback::Stale(_)) => continue,
                Err(Setback::AllLost) => {}
                outcome => return outcome,
            }

            // Another run may have taken the last window, under this very name.
            self.buyer.want(Vec::new());
            self.buyer.review(job.restarted(), true).await?;
            if self.buyer.is_done() {
                return Ok(());
            } else if claimed.is_none() && lost.is_empty() {
                return Err(Setback::NoWindow { market: market.into(), near: Vec::new() });
            } else if claimed.is_none() {
                return Err(Setback::AllLost);
            }
        }
    }

    /// Where another run may be buying the name whole. A run that splits it is waited for.
    async fn claimed_zone(&mut self, job: Job<'_>) -> Result<Option<Zone>, Setback> {
        self.buyer.want(Vec::new());
        match self.buyer.review(job, false).await {
            Err(Setback::Claimed(entry)) if entry.name == self.order.name && !entry.is_part() => {
                Ok(Some(entry.zone))
            }
            Err(Setback::Claimed(_)) => self.buyer.review(job, true).await.map(|()| None),
            outcome => outcome.map(|()| None),
        }
    }

    async fn try_offers(
        &mut self,
        job: Job<'_>,
        market: &Market,
        claimed: Option<&Zone>,
        lost: &mut Vec<Offer>,
    ) -> Result<(), Setback> {
        let mut offers = market.offers(self.need);
        offers.retain(|offer| claimed.is_none_or(|zone| *zone == offer.zone));
        for (region, error) in market.failures().iter().filter(|_| !offers.is_empty()) {
            job.report(Event::RegionFailed { region, error });
        }
        if !offers.is_empty() {
            offers = self.allowed(job.restarted(), offers).await?;
        }
        let lose = |offer: Offer, setback: Setback, lost: &mut Vec<Offer>| {
            job.report(Event::WindowLost { zone: &offer.zone, setback: &setback });
            lost.push(offer);
        };
        loop {
            offers.retain(|offer| !lost.iter().any(|it| it.is_of_same_stock(offer)));
            let mut purchases = Vec::new();
            for offer in offers.clone() {
                let purchase = Part::new(self.order.clone(), offer);
                match self.obstacle_to(job, &purchase) {
                    Some(setback) => lose(purchase.offer, setback, lost),
                    None => purchases.push(purchase),
                }
            }
            if purchases.is_empty() {
                return Err(Setback::AllLost);
            }
            self.buyer.warn_of_taken_reservations(job, &purchases).await;
            let Some(chosen) = (self.consent)(&purchases) else {
                purchases.truncate(1);
                return Err(Setback::NoConsent(purchases));
            };
            let purchase = purchases.swap_remove(chosen).shown_at(job.now());
            self.buyer.want(vec![purchase.clone()]);
            match self.buyer.buy(job).await {
                Err(setback) if setback.is_of_this_window() => lose(purchase.offer, setback, lost),
                outcome => return outcome,
            }
            // Each further window is another change, with an ID of its own.
            self.order.request_id = None;
        }
    }

    async fn allowed(&self, job: Job<'_>, offers: Vec<Offer>) -> Result<Vec<Offer>, Setback> {
        let read = async || {
            let held = policy::held(job, job.policies, &self.order.project).await;
            Ok(held.map_err(Denial::Unread)?)
        };
        let mut held = patiently(job, false, read).await?;
        // Another run may just have bought this very booking, which the buyer will find.
        held.retain(|charge| !booking::may_belong(&charge.name, &self.order.name));
        Ok(policy::screen(job, self.need, &held, offers).map_err(Denial::Forbidden)?)
    }

    /// What rules a purchase out before anybody is asked about it.
    fn obstacle_to(&self, job: Job, purchase: &Part) -> Option<Setback> {
        let mut problems = Problems::new(self.skip_validation);
        if purchase.check(job.catalog, job.now(), &mut problems).is_none() {
            return Some(Setback::Invalid(problems));
        }
        let ended = self.buyer.ended_at(&purchase.id(), job)?;
        Some(Setback::Conflict(Conflict::NameInUse(ended.clone().into())))
    }
}
