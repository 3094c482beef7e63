//! The state of one run of `book` or `apply`, and the steps that the two commands share.
//!
//! The chief step is the review, which finds out whether there is anything to buy before the user
//! is asked for consent. A review is not final: [`super::turn`] looks again, under the lock.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::pin::pin;

use futures_util::future::{Either, select};

use super::change::Gate;
use super::look::{self, Focus, Sight};
use super::setback::Setback;
use super::store::{Access, Store};
use super::{Receipt, record, surroundings, turn};
use crate::domain::compute::reservation::Reservation;
use crate::domain::policy::proposal::Proposal;
use crate::domain::purchase::holdings::{Ended, Holdings};
use crate::domain::purchase::neighbours::Neighbours;
use crate::domain::purchase::plan::{Part, Plan};
use crate::domain::purchase::receipt::Deed;
use crate::domain::purchase::verdict::{Comparison, Conflict, Verdict};
use crate::domain::search::offer;
use crate::domain::search::quota::Quotas;
use crate::domain::values::names::Zone;
use crate::domain::values::time::Time;
use crate::workflow::search::quota;
use crate::workflow::{Backoff, Event, Job};

/// The most attempts in one round. A run starts over when another has changed the booking
/// meanwhile or, in `book`, when the chosen offer is stale or invalid by the time of the turn.
pub const MOST_TRIES: usize = 8;

/// One run of `book` or `apply`, with what it knows so far.
pub struct Buyer<'a> {
    pub store: &'a Store,
    pub plan: Plan,
    /// What the project held at the last look, and what this run has bought since.
    pub holdings: Holdings,
    pub skip_validation: bool,
    /// True if consent was given in advance. The run will not stop at a prompt, so it reads the
    /// quota while it buys, and not before.
    pub has_consent_ahead: bool,
    pub(super) focus: Focus,
    /// The zones in which a run with another ledger may have bought this booking.
    pub(super) searched: BTreeSet<Zone>,
    /// The project's reservations, as they were read for the last prompt.
    reservations: Vec<Reservation>,
    /// The ended requests in spite of which the booking may be bought.
    again: OnceCell<Vec<Ended>>,
}

/// What the user should know before agreeing to a purchase.
pub struct Briefing {
    pub neighbours: Neighbours,
    pub quotas: Quotas,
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
    /// The booking may be bought in spite of these requests alone. With an empty list, a booking
    /// that has ended is never bought again.
    Despite(Vec<Ended>),
    /// The booking may be bought in spite of whatever has ended by the run's first verdict.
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
        Self {
            store,
            plan,
            holdings: Holdings::default(),
            skip_validation,
            has_consent_ahead: false,
            focus,
            searched: BTreeSet::new(),
            reservations: Vec::new(),
            again,
        }
    }

    /// Reads Google and the ledger into the holdings, has `choose` set the plan's parts from them,
    /// and gives what is left to buy.
    ///
    /// It waits while a request is in doubt or a service is down, until the timeout. It takes the
    /// lock for a moment if the booking has a live request and is not plainly held, or to store
    /// what it has learnt. It buys nothing.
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
        // No run undoes a plan whose parts are all held, so that verdict needs no lock. But what
        // could not be read may give an unmarked request to another booking.
        let is_held = matches!(comparison.verdict(&[]), Verdict::Held)
            && (sight.gap.is_none() || comparison.is_marked());
        let is_begun = comparison.is_begun();
        self.holdings = if is_held {
            record::sight(job, self.store, &sight).await;
            sight.gap.iter().for_each(|why| job.report(Event::GoingOnWithout(why)));
            sight.holdings
        } else if !is_begun || self.store.access == Access::Read {
            record::sight(job, self.store, &sight).await;
            sight.enough(job, self.store)?
        } else {
            // Another run may be half way through this booking, or about to undo it.
            let sight = look::in_turn(job, self.store, &self.focus, |_| {}).await;
            sight.and_then(Sight::without_gap).map_err(Setback::MayBeChanging)?
        };
        self.plan.parts = choose(&self.plan, &self.holdings);
        self.verdict(job.now())
    }

    /// Judges the plan against the holdings, and fails on a conflict. It makes no call to Google.
    /// Under [`Again::Now`], the first verdict fixes which ended requests are passed over.
    pub(super) fn verdict(&self, now: Time) -> Result<Review, Setback> {
        let again = self.again.get_or_init(|| self.compare(now).ended());
        match self.compare(now).verdict(again) {
            Verdict::Held => Ok(Review::Held),
            Verdict::Missing(parts) => Ok(Review::Missing(parts)),
            Verdict::Stop(conflict) => Err(Setback::Conflict(conflict)),
        }
    }

    pub(super) fn compare(&self, now: Time) -> Comparison<'_> {
        Comparison::new(&self.plan, &self.holdings, now)
    }

    /// Reads the policies from disk again, and checks the booking as a whole, since parts that each
    /// pass may break a rule together. Gives the gate that each part is then to pass.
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

    /// Makes the receipt from the holdings and from `deeds`, which are what this run did. A part
    /// that the setback rules out counts as lost.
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

    /// Reads the reservations, and gives the quotas for the prompt to warn of. With consent in
    /// advance, the quotas are left to [`Self::buy`].
    pub(super) async fn prepare_prompt(&mut self, job: Job<'_>, parts: &[Part]) -> Quotas {
        let awaited = if self.has_consent_ahead { &[] } else { parts };
        let reservations = surroundings::reservations(job, &self.store.project);
        let (reservations, quotas) = tokio::join!(reservations, quotas_for(job, awaited));
        self.reservations = reservations;
        quotas
    }

    pub(super) fn neighbours(&self, job: Job) -> Neighbours {
        Neighbours::of(&self.plan.order, &self.holdings, &self.reservations, job.catalog, job.now())
    }

    /// Reads the booking's name, and that of its next request, in each zone that was searched. The
    /// list may lag behind a purchase by a run with another ledger. Later looks read what is found.
    pub(super) async fn read_own_name(&mut self, job: Job<'_>) {
        let next = self.compare(job.now()).missing().into_iter().next();
        let mut names = BTreeSet::from([self.plan.order.name.clone()]);
        names.extend(next.map(|part| part.order.name));
        let found = surroundings::named(job, &self.store.project, &names, &self.searched).await;
        self.focus.expected.extend(found);
    }

    /// Takes a turn, and buys the `agreed` parts. With consent in advance no prompt has warned of a
    /// lack of quota, so the quotas are read alongside the purchase and any shortage is reported.
    pub(super) async fn buy(&mut self, job: Job<'_>, agreed: &[Part]) -> Receipt {
        let unwarned = if self.has_consent_ahead { agreed } else { &[] };
        let warning = pin!(async {
            let quotas = quotas_for(job, unwarned).await;
            for shortage in unwarned.iter().flat_map(|part| part.shortages(&quotas, job.catalog)) {
                job.report(Event::ShortOfQuota(&shortage));
            }
        });
        match select(warning, pin!(turn::buy(job, self, agreed))).await {
            Either::Left(((), purchase)) => purchase.await,
            // After a setback there may be another window to try, so the warning is dropped.
            Either::Right((receipt, _)) if receipt.setback.is_some() => receipt,
            Either::Right((receipt, warning)) => {
                warning.await;
                receipt
            }
        }
    }
}

async fn quotas_for(job: Job<'_>, parts: &[Part]) -> Quotas {
    let place = |part: &Part| (part.order.project.clone(), part.offer.zone.region());
    quota::read(job, parts.iter().map(place).collect()).await
}

/// Fails if any of the parts has gone stale: it cannot be bought on the terms that were shown.
pub(super) fn check_staleness(parts: &[Part], now: Time) -> Result<(), Setback> {
    let stale = |part: &Part| Some((part.clone(), part.staleness(now)?));
    let stale = Vec::from_iter(parts.iter().filter_map(stale));
    if stale.is_empty() { Ok(()) } else { Err(Setback::Stale(stale)) }
}

/// Fails if one of the parts would be added to a reservation unasked.
pub(super) fn check_reservations(parts: &[Part], neighbours: &Neighbours) -> Result<(), Setback> {
    match parts.iter().find(|part| neighbours.would_absorb(part)) {
        Some(part) => Err(Setback::ReservationInUse(part.clone().into())),
        None => Ok(()),
    }
}
