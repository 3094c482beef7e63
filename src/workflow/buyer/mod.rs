//! The one way in which `book` and `apply` spend money: review, buy each part, undo, read again.
//!
//! This file keeps the receipt in step with what is held under the name. `insert.rs` buys a part,
//! and `undo.rs` cancels what was bought.

mod insert;
mod undo;

use std::time::Duration;

use uuid::Uuid;

use super::change::{self, Failure, PendingChange};
use super::claims::{Slot, Store};
use super::lookup::{self, Snapshot};
use super::receipt::{Billed, Entry, Outcome, Receipt, Setback};
use super::{Backoff, Event, Job, LONGEST_LAG};
use crate::api::{Call, Collection, Resource};
use crate::domain::expectation::{Difference, Expectation};
use crate::domain::lifecycle::Request;
use crate::domain::money::Usd;
use crate::domain::names::{Id, Name};
use crate::domain::purchase::booking::{Conflict, Verdict, Wanted};
use crate::domain::purchase::plan::{self, Part};

/// What the user has allowed.
pub struct Terms<'a> {
    pub max_cost: Option<Usd>,
    pub skip_validation: bool,
    pub stores: &'a [Store],
    /// Whether the name may be bought again after a cancel or an end that the first look finds.
    pub may_repeat: bool,
    /// The booking at whose end this one is to start.
    pub follows: Option<Name>,
}

pub struct Buyer<'a> {
    wanted: Wanted<'a>,
    terms: Terms<'a>,
    receipt: Receipt,
    /// Stands for this run in the claim.
    tag: String,
    has_claimed: bool,
    looks_widely: bool,
    /// The requests under the name, as they were last seen.
    seen: Vec<Request>,
}

impl<'a> Buyer<'a> {
    pub fn new(wanted: Wanted<'a>, terms: Terms<'a>) -> Self {
        let (receipt, tag) = (Receipt::default(), Uuid::new_v4().to_string());
        let mut buyer = Self {
            wanted,
            terms,
            receipt,
            tag,
            has_claimed: false,
            looks_widely: true,
            seen: Vec::new(),
        };
        buyer.lay_out(&[]);
        buyer
    }

    pub fn want(&mut self, parts: Vec<Part>) {
        self.wanted.parts = parts;
        self.lay_out(&[]);
    }

    pub fn is_done(&self) -> bool {
        self.receipt.is_complete()
    }

    pub fn missing(&self) -> Vec<Part> {
        self.wanted.parts.iter().filter(|part| !self.has(&part.id())).cloned().collect()
    }

    /// The request that has ended and still has this name in this zone.
    pub fn ended_at(&self, id: &Id, job: Job) -> Option<&Request> {
        self.seen.iter().find(|held| held.is_at(id) && !held.is_live(job.now()))
    }

    /// Enters what is held, and fails unless the rest may be bought. Outages are waited out.
    pub async fn review(&mut self, job: Job<'_>, awaits_rivals: bool) -> Result<(), Setback> {
        patiently(job, awaits_rivals, async || self.look(job).await.map(drop)).await
    }

    /// Buys every part or, as far as they can be cancelled, none. Only a certain loss undoes any.
    pub async fn buy(&mut self, job: Job<'_>) -> Result<(), Setback> {
        for part in plan::buying_order(self.missing(), job.now()) {
            // Neither an answer at the prompt nor an earlier part counts against the timeout.
            if let Err(setback) = self.buy_part(job.restarted(), &part).await {
                self.enter_setback(&part.id(), &setback);
                if setback.is_loss() {
                    self.undo(job).await;
                }
                return Err(setback);
            }
        }
        Ok(())
    }

    /// Runs that share no claim can both buy, and anybody can cancel. Neither can be prevented, but
    /// one more look can show it.
    pub async fn close(mut self, job: Job<'_>, mut outcome: Result<(), Setback>) -> Receipt {
        let is_final = matches!(outcome, Err(Setback::InEntry)) || self.receipt.is_in_doubt();
        if self.has_claimed && !is_final && self.receipt.billed().next().is_some() {
            match self.look(job.restarted().within(LONGEST_LAG)).await {
                Ok(_) if self.is_done() => outcome = self.rule_out_split(job),
                Err(Setback::Lookup(_)) => job.report(Event::NotReadAgain(self.slot().name)),
                Err(setback) if outcome.is_ok() || self.is_done() => outcome = Err(setback),
                _ => {}
            }
        }
        if let Err(setback) = &outcome {
            self.enter_causes(setback);
        }
        Receipt { setback: outcome.err(), ..self.receipt }
    }

    /// Capacity that is bought under the name of a reservation is added to it. Reading those takes
    /// a permission that buying does not, so a failure is passed over.
    pub async fn warn_of_taken_reservations(&self, job: Job<'_>, purchases: &[Part]) {
        const TIME: Duration = Duration::from_secs(5);
        let list = Call::list(Collection::Reservations, self.slot().project, None);
        let is_taken = |reservation: &Resource| {
            purchases.iter().any(|Part { order, offer, .. }| {
                order.options.reservation_name.as_deref() == Some(reservation.name())
                    && *offer.zone == *reservation.zone()
            })
        };
        let taken = lookup::matching(job.restarted().within(TIME), list, is_taken).await;
        for one in taken.iter().flat_map(|taken| &taken.resources) {
            job.report(Event::ReservationTaken { name: one.name(), zone: one.zone() });
        }
    }

    async fn look(&mut self, job: Job<'_>) -> Result<Snapshot, Setback> {
        let mut snapshot = Snapshot::list(job, self.slot()).await?;
        let expected = Vec::from_iter(self.receipt.entries.iter().map(|entry| entry.id.clone()));
        let read = snapshot.read_claims(job, self.slot(), &expected, self.looks_widely).await;
        self.catch_up(&mut snapshot);

        let now = job.now();
        let held = self.wanted.held(&snapshot.requests, now);
        let fresh = self.lay_out(&held);
        read?;
        self.looks_widely = snapshot.is_claimed_as_other;
        if std::mem::take(&mut self.terms.may_repeat) {
            self.wanted.forgiven.clone_from(&snapshot.requests);
            self.wanted.forgiven.retain(|ended| ended.was_booked(now));
        }
        let verdict = self.wanted.verdict(&snapshot.requests, &snapshot.open, now);
        for (id, held) in fresh {
            self.adopt(job, id, &held).await?;
        }
        match verdict {
            Verdict::Conflict(conflict) => Err(Setback::Conflict(conflict)),
            Verdict::Claimed(entry) => Err(Setback::Claimed(entry.into())),
            _ if !self.receipt.is_as_asked() => Err(Setback::InEntry),
            Verdict::Held => Ok(snapshot),
            Verdict::Free | Verdict::HeldInPart => {
                self.warn_of_what_is_passed_over(job, held.is_empty());
                Ok(snapshot)
            }
        }
    }

    /// A part that was billed may have ended since, and a read may lag behind one that showed it.
    fn catch_up(&mut self, snapshot: &mut Snapshot) {
        for entry in &mut self.receipt.entries {
            let Some(billed) = entry.billed() else { continue };
            match snapshot.requests.iter().find(|held| held.is(&billed.held)) {
                Some(held) if !held.reported_stage().is_live() => entry.outcome = Outcome::Lost,
                Some(_) => {}
                None => snapshot.requests.push(billed.held.clone()),
            }
        }
        self.seen.clone_from(&snapshot.requests);
    }

    /// Gives each part an entry, and returns those that are `held` and not yet counted on. They are
    /// in doubt until they are.
    fn lay_out(&mut self, held: &[&Request]) -> Vec<(Id, Request)> {
        let project = &self.wanted.order.project;
        let held = held.iter().filter_map(|held| Some((held.id(project)?, (*held).clone())));
        let mut held = Vec::from_iter(held);
        let ids = if self.wanted.need.is_some() && !held.is_empty() {
            Vec::from_iter(held.iter().map(|(id, _)| id.clone()))
        } else {
            Vec::from_iter(self.wanted.parts.iter().map(Part::id))
        };
        let mut old = std::mem::take(&mut self.receipt.entries);
        old.retain(|entry| !matches!(entry.outcome, Outcome::Unknown(..)));
        for id in ids {
            let known = old.iter().position(|entry| entry.id == id).map(|at| old.remove(at));
            self.receipt.entries.push(known.unwrap_or(Entry { id, outcome: Outcome::Skipped }));
        }
        held.retain(|(id, _)| !self.has(id) && !self.has_cancelled(id));
        for (id, _) in &held {
            let why = "it is listed, but could not be confirmed".into();
            self.enter(id, Outcome::Unknown(PendingChange::of_another_run(id), why));
        }
        held
    }

    /// Another run's request will do once it is approved, and that run can no longer undo it.
    async fn adopt(&mut self, job: Job<'_>, id: Id, held: &Request) -> Result<(), Setback> {
        self.forbid_undo(job, &id).await?;
        let pending = PendingChange::of_another_run(&id);
        match change::decision(job.restarted(), &id).await {
            Ok(resource) => self.enter_billed(job, &id, Some(resource), held, Some(false)),
            Err(Failure::Ended(held)) if held.is_billed(job.now()) => {
                let resource = job.get(Collection::Requests, &id).await.ok().flatten();
                self.enter_billed(job, &id, resource, &held, Some(false));
            }
            Err(Failure::Unknown(why)) => {
                self.enter(&id, Outcome::Unknown(pending, why));
                return Err(Setback::InEntry);
            }
            Err(failure) => {
                self.enter(&id, Outcome::Lost);
                return Err(Setback::Change(pending.into(), failure));
            }
        }
        Ok(())
    }

    fn enter_billed(
        &mut self,
        job: Job,
        id: &Id,
        resource: Option<Resource>,
        held: &Request,
        bought: Option<bool>,
    ) {
        let held = resource.as_ref().map_or_else(|| held.clone(), |it| it.request(job.catalog));
        let part = self.wanted.parts.iter().find(|part| part.id() == *id);
        let order = self.wanted.order;
        let order = order.for_request(&id.name).unwrap_or_else(|| order.clone());
        let expected = match (self.wanted.need, part) {
            (Some(need), _) if bought != Some(true) => Expectation::Needed(need, &order.options),
            (_, Some(part)) => Expectation::Planned(part),
            (_, None) => unreachable!("a request is held for a part or for a need"),
        };
        let mut differences = expected.differences(&held);
        // Google may give numbers for the very projects that this run sent.
        differences.retain(|it| bought != Some(true) || *it != Difference::SharingUnclear);
        let billed = Billed { resource, held, bought, differences, kept: None };
        self.enter(id, Outcome::Billed(billed.into()));
    }

    fn enter(&mut self, id: &Id, outcome: Outcome) {
        if let Some(entry) = self.receipt.entries.iter_mut().find(|entry| entry.id == *id) {
            entry.outcome = outcome;
        }
    }

    fn enter_setback(&mut self, id: &Id, setback: &Setback) {
        let is_of_this_part = matches!(setback, Setback::Change(change, _) if change.id == *id)
            || matches!(setback, Setback::Invalid(_) | Setback::Denied(_));
        if setback.is_loss() && is_of_this_part && !self.has(id) {
            self.enter(id, Outcome::Lost);
        }
    }

    /// Marks the parts that the setback names.
    fn enter_causes(&mut self, setback: &Setback) {
        for Entry { id, outcome } in &mut self.receipt.entries {
            let takes_name = |held: &Request| held.name == *id.name;
            let is_lost = match setback {
                Setback::Stale(parts) => parts.iter().any(|(stale, _)| stale == id),
                Setback::Conflict(Conflict::Others(others)) => others.iter().any(takes_name),
                Setback::Conflict(Conflict::NameInUse(ended)) => takes_name(ended),
                _ => false,
            };
            let is_claimed = matches!(setback, Setback::Claimed(entry) if entry.name == id.name);
            match outcome {
                Outcome::Skipped if is_lost => *outcome = Outcome::Lost,
                Outcome::Skipped if is_claimed => {
                    let why = "another run may have bought it".into();
                    *outcome = Outcome::Unknown(PendingChange::of_another_run(id), why);
                }
                _ => {}
            }
        }
    }

    /// Numbered parts that have appeared beside a whole purchase of this run's are a second one.
    fn rule_out_split(&self, job: Job) -> Result<(), Setback> {
        let name = self.slot().name;
        let is_part = |held: &&Request| held.name != **name && held.is_live(job.now());
        let parts = self.wanted.counted(&self.seen).into_iter().filter(is_part);
        let parts = Vec::from_iter(parts.cloned());
        let is_ours = |(id, part): (&Id, &Billed)| id.name == *name && part.bought == Some(true);
        if self.receipt.billed().any(is_ours) && !parts.is_empty() {
            return Err(Setback::Conflict(Conflict::Others(parts)));
        }
        Ok(())
    }

    fn warn_of_what_is_passed_over(&self, job: Job, is_free: bool) {
        for held in &self.seen {
            let is_unrelated = self.wanted.is_unrelated(held);
            if is_unrelated && held.is_live(job.now()) {
                job.report(Event::Unrelated { held, booking: self.slot().name });
            } else if is_free && !is_unrelated && held.was_booked(job.now()) {
                job.report(Event::BookedBefore { held, state: held.state_at(job.now()) });
            }
        }
    }

    /// A need that is met leaves no part missing, wherever that was to be.
    fn has(&self, id: &Id) -> bool {
        self.is_done() || self.receipt.billed().any(|(billed, _)| billed == id)
    }

    fn has_cancelled(&self, id: &Id) -> bool {
        let is_it = |entry: &Entry| entry.id == *id && matches!(entry.outcome, Outcome::Cancelled);
        self.receipt.entries.iter().any(is_it)
    }

    fn slot(&self) -> Slot<'a> {
        let order = self.wanted.order;
        Slot { stores: self.terms.stores, project: &order.project, name: &order.name }
    }
}

/// Tries again through outages, and perhaps another run's claim, until the job's time is up.
pub async fn patiently<T>(
    job: Job<'_>,
    awaits_rivals: bool,
    mut attempt: impl AsyncFnMut() -> Result<T, Setback>,
) -> Result<T, Setback> {
    let (mut pauses, mut claimed) = (Backoff::default(), None);
    loop {
        let setback = match attempt().await {
            Err(Setback::Claimed(entry)) if awaits_rivals => {
                if claimed.is_none() {
                    job.report(Event::AwaitingClaim(&entry));
                }
                claimed = Some(entry.clone());
                Setback::Claimed(entry)
            }
            Err(setback) if setback.is_outage() => {
                job.report(Event::AwaitingService(&setback));
                setback
            }
            outcome => return outcome,
        };
        if !pauses.sleep(job).await {
            // A read that fails leaves a claim as open as it was.
            return Err(claimed.map_or(setback, Setback::Claimed));
        }
    }
}
