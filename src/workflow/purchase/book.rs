//! Finds a booking that meets a need, or else buys one.
//!
//! It surveys the market and tries the offers one by one, each as a plan of one part. Another offer
//! is tried only if the one before is certainly lost.

use super::apply::is_overtaken;
use super::buyer::{Briefing, Buyer, MOST_TRIES, Review, check_reservations};
use super::setback::Setback;
use super::{Receipt, billed};
use crate::domain::purchase::plan::Part;
use crate::domain::purchase::rerun;
use crate::domain::purchase::verdict::{Comparison, Conflict};
use crate::domain::search::need::{Alternative, Need};
use crate::domain::search::offer::Offer;
use crate::domain::values::problems::Problems;
use crate::workflow::search::near_misses::{self, NearMisses};
use crate::workflow::search::windows::{self, Found};
use crate::workflow::{Event, Job, PollSchedule};

pub struct Booker<'a> {
    pub need: &'a Need,
    pub buyer: Buyer<'a>,
    pub schedule: PollSchedule,
    /// The prompt, which is shown the parts that could be bought, best first. It gives the index of
    /// the one to buy, or none to decline.
    pub consent: &'a dyn Fn(&[Part], &Briefing) -> Option<usize>,
}

/// How a booking stands before a search.
enum Standing {
    /// What is held meets the need.
    Met,
    /// An earlier run's insert for this offer is open. Nothing else may be bought.
    Open(Offer),
    Free,
}

/// What a search leaves to do.
enum Next {
    /// What is held meets the need.
    Nothing,
    /// The policies allow these offers. The best is first.
    Try(Vec<Offer>),
}

impl Booker<'_> {
    /// Buys a window unless the need is met. While the schedule lasts and nothing has been bought,
    /// it sleeps and tries again after an outage, a request in doubt or the loss of every offer.
    pub async fn run(mut self, job: Job<'_>) -> Receipt {
        let began = job.now();
        let has_start =
            |one: &Alternative| self.need.starts(&one.hardware, job.catalog, began).is_some();
        let is_in_time = self.need.alternatives.iter().all(has_start);
        let mut receipt = self.round(job, is_in_time).await;
        while let Some(setback) = &receipt.setback
            && !receipt.is_touched()
            && (setback.is_outage()
                || matches!(setback, Setback::AllLost | Setback::Conflict(Conflict::InDoubt(_))))
            && self.schedule.sleep(job, setback.reason()).await
        {
            receipt = self.round(job, is_in_time).await;
        }
        if let Some(Setback::NoWindow { found, near }) = &mut receipt.setback
            && found.market.is_complete()
        {
            let project = &self.buyer.store.project;
            *near = near_misses::after(job.restarted(), project, self.need, found).await;
        }
        rerun::add_differences(&mut receipt, self.need);
        receipt
    }

    /// Searches, and tries to buy until a window is held or a setback ends the round. A pair of
    /// zone and model that is lost is not tried again in this round. `is_in_time` says whether
    /// every alternative could still start within the dates when the run began.
    async fn round(&mut self, job: Job<'_>, is_in_time: bool) -> Receipt {
        let mut lost = Vec::new();
        for _ in 0..MOST_TRIES {
            let offers = match self.search(job, is_in_time).await {
                Ok(Next::Try(offers)) => offers,
                outcome => return self.buyer.receipt(Vec::new(), outcome.err(), job.now()),
            };
            let receipt = self.try_offers(job, offers, &mut lost).await;
            // An offer can grow stale at the prompt.
            let is_stale = matches!(receipt.setback, Some(Setback::Stale(_) | Setback::Invalid(_)));
            if let Some(Setback::AllLost | Setback::ReservationInUse(_)) = receipt.setback {
                // Another run may have taken the last window, or made the reservation, for this
                // very booking.
                self.buyer.read_own_name(job).await;
                let setback = match (self.review(job).await, receipt.setback) {
                    (Ok(Standing::Met), _) => None,
                    (Ok(Standing::Open(_)), Some(Setback::ReservationInUse(_))) => continue,
                    (Ok(Standing::Open(_) | Standing::Free), setback) => setback,
                    (Err(setback), _) => Some(setback),
                };
                return self.buyer.receipt(Vec::new(), setback, job.now());
            } else if !is_stale && !is_overtaken(&receipt) {
                return receipt;
            }
        }
        self.buyer.receipt(Vec::new(), Some(Setback::Overtaken), job.now())
    }

    async fn review(&mut self, job: Job<'_>) -> Result<Standing, Setback> {
        let need = self.need;
        let meeting = |plan: &_, holdings: &_| {
            rerun::parts_meeting(need, plan, holdings, job.catalog, job.now())
        };
        let Review::Missing(mut missing) = self.buyer.review(job, meeting).await? else {
            return Ok(Standing::Met);
        };
        Ok(missing.pop().map_or(Standing::Free, |open| Standing::Open(open.offer)))
    }

    /// Reviews the booking and surveys the market, waiting for a window while the schedule lasts.
    async fn search(&mut self, job: Job<'_>, is_in_time: bool) -> Result<Next, Setback> {
        match self.review(job).await? {
            Standing::Met => return Ok(Next::Nothing),
            Standing::Open(offer) => return Ok(Next::Try(vec![offer])),
            Standing::Free => {}
        }
        if !is_in_time {
            return Err(Setback::TooLate);
        }
        let store = self.buyer.store;
        let read_rules =
            async |job: Job<'_>| billed::rules(job, job.policies_on_disk(), Some(store)).await;
        let found =
            windows::watch(job.restarted(), &store.project, self.need, self.schedule, read_rules)
                .await;
        let known =
            self.need.feasible().flat_map(|one| self.need.zones(&one.hardware, job.catalog));
        let named = found.iter().flat_map(|found| found.market.zones().cloned());
        self.buyer.searched = known.chain(named).collect();
        let setback = match found {
            Ok(Found { market, offers, .. }) if !offers.is_empty() => {
                for (region, error) in &market.failures() {
                    job.report(Event::RegionFailed { region, error });
                }
                return Ok(Next::Try(offers));
            }
            Ok(found) => Setback::NoWindow { found: found.into(), near: NearMisses::default() },
            Err(breaches) => Setback::OffersForbidden(breaches),
        };
        // Another run may have taken the last window, or the rest of the budget, for this booking.
        self.buyer.read_own_name(job).await;
        match self.review(job).await? {
            Standing::Met => Ok(Next::Nothing),
            Standing::Open(offer) => Ok(Next::Try(vec![offer])),
            Standing::Free => Err(setback),
        }
    }

    /// Asks for consent and buys one of the offers. An offer that is certainly lost is added to
    /// `lost`, and the prompt is shown again with the rest.
    async fn try_offers(
        &mut self,
        job: Job<'_>,
        mut offers: Vec<Offer>,
        lost: &mut Vec<Offer>,
    ) -> Receipt {
        loop {
            offers.retain(|offer| !lost.iter().any(|it| it.is_of_same_stock(offer)));
            let mut parts = Vec::new();
            for offer in &offers {
                match self.as_sent(job, offer) {
                    Ok(part) => parts.push(part),
                    Err(setback) => lose(job, offer, &setback, lost),
                }
            }
            if parts.is_empty() {
                return self.buyer.receipt(Vec::new(), Some(Setback::AllLost), job.now());
            }
            let quotas = self.buyer.prepare_prompt(job, &parts).await;
            let neighbours = self.buyer.neighbours(job);
            if let Err(setback) = check_reservations(&parts[..1], &neighbours) {
                return self.buyer.receipt(Vec::new(), Some(setback), job.now());
            }
            parts.retain(|part| !neighbours.would_absorb(part));
            let Some(chosen) = (self.consent)(&parts, &Briefing { neighbours, quotas }) else {
                parts.truncate(1);
                return self.buyer.receipt(Vec::new(), Some(Setback::NoConsent(parts)), job.now());
            };

            // The prompt asks again if the terms change, so the terms at this moment are the ones
            // that were agreed.
            let offer = parts.swap_remove(chosen).offer;
            let agreed = vec![
                Part::new(self.buyer.plan.order.clone(), offer).promising_cancel_at(job.now()),
            ];
            self.buyer.plan.parts.clone_from(&agreed);
            let receipt = self.buyer.buy(job, &agreed).await;
            match receipt.setback.as_ref().filter(|setback| setback.is_of_this_window()) {
                Some(setback) => lose(job, &agreed[0].offer, setback, lost),
                None => return receipt,
            }
            // Each further window is another change, and needs a request ID of its own.
            self.buyer.plan.order.request_id = None;
        }
    }

    /// The part that would buy this offer, unless a limit rules that out before anybody is asked.
    fn as_sent(&self, job: Job, offer: &Offer) -> Result<Part, Setback> {
        let Buyer { plan, holdings, skip_validation, .. } = &self.buyer;
        let plan = plan.with_parts(vec![Part::new(plan.order.clone(), offer.clone())]);
        let missing = Comparison::new(&plan, holdings, job.now()).missing();
        let part = missing.into_iter().next().ok_or(Setback::Overtaken)?;
        let mut problems = Problems::new(*skip_validation);
        match part.check(job.catalog, job.now(), &mut problems) {
            Some(_) => Ok(part),
            None => Err(Setback::Invalid(problems)),
        }
    }
}

fn lose(job: Job, offer: &Offer, setback: &Setback, lost: &mut Vec<Offer>) {
    job.report(Event::WindowLost { zone: &offer.zone, why: setback.reason() });
    lost.push(offer.clone());
}
