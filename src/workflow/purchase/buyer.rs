//! What `book` and `apply` do before they ask for consent: find out whether there is anything to
//! buy. Nothing is decided for good here. [`super::turn`] looks again, under the lock.

use std::cell::OnceCell;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::change::Gate;
use super::look::{self, Focus, Sight};
use super::setback::Setback;
use super::store::{Access, Store};
use super::{Receipt, turn};
use crate::api::{Call, Collection, Resource};
use crate::domain::policy::proposal::Proposal;
use crate::domain::purchase::holdings::{Ended, Holdings};
use crate::domain::purchase::plan::{Part, Plan};
use crate::domain::purchase::receipt::Deed;
use crate::domain::purchase::verdict::{Comparison, Conflict, Verdict};
use crate::domain::search::offer;
use crate::domain::search::quota::Quotas;
use crate::domain::values::time::Time;
use crate::workflow::job::lists;
use crate::workflow::search::quota;
use crate::workflow::{Backoff, Event, Job};

/// How often a run starts over because another has changed the booking meanwhile.
pub const MOST_RESTARTS: usize = 8;
const TIME_TO_WARN: Duration = Duration::from_secs(5);

/// One run of `book` or `apply`, with what it knows so far.
pub struct Buyer<'a> {
    pub store: &'a Store,
    pub plan: Plan,
    /// As of the last look.
    pub holdings: Holdings,
    pub skip_validation: bool,
    /// The run will not stop to ask, so nothing that only warns may hold it up.
    pub has_consent: bool,
    pub(super) focus: Focus,
    /// The ended requests in spite of which the booking may be bought.
    again: OnceCell<Vec<Ended>>,
}

/// What is left to buy, where nothing stops the run.
pub enum Review {
    /// Every part is held.
    Held,
    /// These parts may be bought. There are none while `book` has yet to choose a window.
    Missing(Vec<Part>),
}

/// Which ended requests do not stop the booking from being bought again.
pub enum Again {
    /// In spite of these alone. With none, the booking is bought once for good.
    Despite(Vec<Ended>),
    /// In spite of whatever has ended when the run first looks.
    Now,
}

impl<'a> Buyer<'a> {
    pub fn new(store: &'a Store, plan: Plan, again: Again, skip_validation: bool) -> Self {
        let expected = plan.parts.iter().map(Part::id).collect();
        let focus = Focus { expected, ..Focus::on(&plan.order.name) };
        let again = match again {
            Again::Despite(ended) => ended.into(),
            Again::Now => OnceCell::new(),
        };
        let holdings = Holdings::default();
        Self { store, plan, holdings, skip_validation, has_consent: false, focus, again }
    }

    /// Reads Google and the ledger into the holdings, and has `choose` set the plan's parts from them.
    ///
    /// It blocks while a request is in doubt or a service is down, until the timeout. It takes the
    /// lock for a moment if part of the booking is live, and it buys nothing.
    pub async fn review(
        &mut self,
        job: Job<'_>,
        choose: impl Fn(&Plan, &Holdings) -> Vec<Part>,
    ) -> Result<Review, Setback> {
        job.report(Event::CheckingName(&self.plan.order.name));
        let job = job.restarted();
        let mut pauses = Backoff::default();
        let mut doubt = None;
        loop {
            let setback = match self.review_once(job, &choose).await {
                Err(Setback::Conflict(Conflict::InDoubt(request))) => {
                    job.report(Event::AwaitingRequest(&request));
                    doubt = Some(request.clone());
                    Setback::Conflict(Conflict::InDoubt(request))
                }
                Err(setback) if setback.is_outage() => {
                    job.report(Event::AwaitingService(setback.reason()));
                    setback
                }
                outcome => return outcome,
            };
            if !pauses.sleep(job).await {
                // A read that fails leaves a request as much in doubt as it was.
                return Err(doubt.map_or(setback, |it| Setback::Conflict(Conflict::InDoubt(it))));
            }
        }
    }

    async fn review_once(
        &mut self,
        job: Job<'_>,
        choose: impl Fn(&Plan, &Holdings) -> Vec<Part>,
    ) -> Result<Review, Setback> {
        let sight = look::without_lock(job, self.store, &self.focus).await;
        let plan = self.plan.with_parts(choose(&self.plan, &sight.holdings));
        let comparison = Comparison::new(&plan, &sight.holdings, job.now());
        // No run undoes a plan that is whole, so that much is certain without the lock.
        let is_held = matches!(comparison.verdict(&[]), Verdict::Held);
        let is_begun = comparison.is_begun();
        self.holdings = if is_held {
            sight.gap.iter().for_each(|why| job.report(Event::GoingOnWithout(why)));
            sight.holdings
        } else if !is_begun || self.store.access == Access::Read {
            sight.enough(job, self.store)?
        } else {
            // Another run may be half way through this booking, or about to undo it.
            let sight = look::in_turn(job, self.store, &self.focus, |_| {}).await;
            sight.and_then(Sight::whole).map_err(Setback::Unlocked)?
        };
        self.plan.parts = choose(&self.plan, &self.holdings);
        self.verdict(job.now())
    }

    /// The verdict on the last look. It reads nothing, and a conflict is its error.
    pub(super) fn verdict(&self, now: Time) -> Result<Review, Setback> {
        let again = self.again.get_or_init(|| self.holdings.ended(&self.plan.order.name, now));
        match self.compare(now).verdict(again) {
            Verdict::Held => Ok(Review::Held),
            Verdict::Missing(parts) => Ok(Review::Missing(parts)),
            Verdict::Stop(conflict) => Err(Setback::Conflict(conflict)),
        }
    }

    pub(super) fn compare(&self, now: Time) -> Comparison<'_> {
        Comparison::new(&self.plan, &self.holdings, now)
    }

    /// The policies bind the booking as a whole, which no single part shows. This reads them from
    /// disk again, and gives the gate that each part is then to pass.
    pub(super) fn check_policies(&self, job: Job, missing: &[Part]) -> Result<Gate, Setback> {
        let comparison = self.compare(job.now());
        let now = job.now();
        let held = self.holdings.charges(|it| comparison.is_part(it), job.catalog, now);
        let [missing, all] = [missing, &self.plan.parts]
            .map(|parts| Vec::from_iter(parts.iter().map(|it| &it.offer)));
        let proposal = Proposal {
            shared_with: self.plan.order.options.shared_with(),
            ..offer::proposal(&missing, &all, job.catalog)
        };
        let policies = job.policies_on_disk();
        match policies.check(&proposal, Some(&held), now) {
            breaches if breaches.is_empty() => Ok(Gate { policies, held: Some(held) }),
            breaches => Err(Setback::Forbidden(breaches)),
        }
    }

    /// `deeds` are what this run did.
    pub(super) fn receipt(
        &self,
        deeds: Vec<(Part, Deed)>,
        setback: Option<Setback>,
        now: Time,
    ) -> Receipt {
        let is_lost = |part: &&Part| setback.as_ref().is_some_and(|it| it.rules_out(part));
        let lost = self.plan.parts.iter().filter(is_lost).map(|part| (part.clone(), Deed::Lost));
        let deeds = Vec::from_iter(lost.chain(deeds));
        Receipt::new(&self.plan, &self.holdings, &deeds, setback, now)
    }

    /// Says what the user should know before a prompt for one of these parts, and gives the quota
    /// for the prompt to warn of.
    pub(super) async fn prepare_prompt(&self, job: Job<'_>, parts: &[Part]) -> Quotas {
        let awaited = if self.has_consent { &[] } else { parts };
        let ((), quotas) =
            tokio::join!(self.warn_of_neighbours(job, parts), quotas_for(job, awaited));
        quotas
    }

    /// Takes the turn that buys these parts. Where no prompt has warned of their quota, it is read
    /// meanwhile.
    pub(super) async fn buy(&mut self, job: Job<'_>, agreed: &[Part]) -> Receipt {
        let unwarned = if self.has_consent { agreed } else { &[] };
        let warning = pin!(async {
            let quotas = quotas_for(job, unwarned).await;
            for shortage in unwarned.iter().flat_map(|part| part.shortages(&quotas, job.catalog)) {
                job.report(Event::ShortOfQuota(&shortage));
            }
        });
        match select(warning, pin!(turn::buy(job, self, agreed))).await {
            Either::Left(((), purchase)) => purchase.await,
            // After a setback there may be another window to try, which must not wait.
            Either::Right((receipt, _)) if receipt.setback.is_some() => receipt,
            Either::Right((receipt, warning)) => {
                warning.await;
                receipt
            }
        }
    }

    async fn warn_of_neighbours(&self, job: Job<'_>, parts: &[Part]) {
        for request in self.compare(job.now()).unrelated_strays() {
            job.report(Event::Unrelated { request, booking: &self.plan.order.name });
        }

        // Capacity that is bought under the name of a reservation is added to it. Reading those
        // takes a permission that buying does not, so a failure is passed over.
        let list = Call::list(Collection::Reservations, &self.store.project, None);
        let is_taken = |reservation: &Resource| {
            parts.iter().filter(|it| it.repeats.is_none()).any(|Part { order, offer, .. }| {
                order.options.reservation_name.as_deref() == Some(reservation.name())
                    && *offer.zone == *reservation.zone()
            })
        };
        let taken = lists::matching(job.restarted().within(TIME_TO_WARN), list, is_taken).await;
        for one in taken.iter().flat_map(|taken| &taken.resources) {
            job.report(Event::ReservationTaken { name: one.name(), zone: one.zone() });
        }
    }
}

async fn quotas_for(job: Job<'_>, parts: &[Part]) -> Quotas {
    let place = |part: &Part| (part.order.project.clone(), part.offer.zone.region());
    quota::read(job, parts.iter().map(place).collect()).await
}

/// Fails if any of these can no longer be bought on the terms that were shown.
pub(super) fn check_staleness(parts: &[Part], now: Time) -> Result<(), Setback> {
    let stale = |part: &Part| Some((part.clone(), part.staleness(now)?));
    let stale = Vec::from_iter(parts.iter().filter_map(stale));
    if stale.is_empty() { Ok(()) } else { Err(Setback::Stale(stale)) }
}
