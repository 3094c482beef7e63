//! Buys one part: checks its terms, claims it, sends it, and finds out whose it is.

use chrono::TimeDelta;

use super::{Buyer, patiently};
use crate::api::{Collection, Resource};
use crate::domain::names::Id;
use crate::domain::problems::Problems;
use crate::domain::proposal::Proposal;
use crate::domain::purchase::booking;
use crate::domain::purchase::claim::{self, Claim, Undo};
use crate::domain::purchase::plan::{self, Part};
use crate::domain::request::Checked;
use crate::workflow::change::{Change, Done, Failure, PendingChange};
use crate::workflow::claims::Slot;
use crate::workflow::lookup::{self, Snapshot};
use crate::workflow::receipt::{LookupError, Outcome, Setback};
use crate::workflow::{Event, Job, LONGEST_LAG, policy};

/// Half of a claim's life. No attempt at a change begins later than this after its claim.
pub const TIME_TO_SEND: TimeDelta = TimeDelta::minutes(30);

impl Buyer<'_> {
    pub(super) async fn buy_part(&mut self, job: Job<'_>, part: &Part) -> Result<(), Setback> {
        // `book` does not wait for a rival, since it may be able to join that in another zone.
        let awaits_rivals = self.wanted.need.is_none();
        let outcome = patiently(job, awaits_rivals, async || self.try_part(job, part).await).await;
        if outcome.is_err() && !self.has(&part.id()) && !self.is_unanswered(&part.id()) {
            self.withdraw(job, &part.id()).await;
        }
        outcome
    }

    /// Fails if any part that is missing can no longer be bought on the terms that were reviewed.
    pub fn check_terms(&self, job: Job) -> Result<(), Setback> {
        let stale = |part: Part| Some((part.id(), part.staleness(job.now())?));
        let stale = Vec::from_iter(self.missing().into_iter().filter_map(stale));
        if stale.is_empty() { Ok(()) } else { Err(Setback::Stale(stale)) }
    }

    /// The policies bind the booking as a whole, which no single part shows.
    pub async fn check_policies(&self, job: Job<'_>) -> Result<(), Setback> {
        let proposal = Proposal::of_parts(&self.missing(), &self.wanted.parts);
        Ok(policy::clear(job, self.slot().project, &proposal).await?)
    }

    /// Whether the part comes to be held, where another run may be buying this very one.
    pub async fn is_bought_by_rival(&mut self, job: Job<'_>, id: &Id) -> Result<bool, Setback> {
        let attempt = async || {
            let snapshot = self.look(job).await?;
            let is_rivals = |entry: &claim::Entry| {
                entry.is_for(&id.name, &id.zone) && entry.inserts.iter().any(|it| *it != self.tag)
            };
            match snapshot.open.into_iter().find(is_rivals) {
                Some(entry) => Err(Setback::Claimed(entry.into())),
                None => Ok(self.has(id)),
            }
        };
        patiently(job, true, attempt).await
    }

    async fn try_part(&mut self, job: Job<'_>, part: &Part) -> Result<(), Setback> {
        let snapshot = self.look(job).await?;
        if self.has(&part.id()) {
            return Ok(());
        }
        self.check_terms(job)?;
        self.check_policies(job).await?;
        self.check_predecessor(job).await?;
        let mut problems = Problems::new(self.terms.skip_validation);
        plan::check_cap(&self.wanted.parts, self.terms.max_cost, &mut problems);
        let request = part.check(job.catalog, job.now(), &mut problems);
        let request = request.ok_or(Setback::Invalid(problems))?;

        let sending = job.restarted().until(job.now() + TIME_TO_SEND);
        self.claim(job, part, &snapshot).await?;
        self.check_other_claim(job, &part.id(), &snapshot).await?;
        self.send(job.restarted(), sending, part, &request).await
    }

    async fn check_predecessor(&self, job: Job<'_>) -> Result<(), Setback> {
        let is_begun = self.receipt.billed().next().is_some();
        let Some(name) = self.terms.follows.as_ref().filter(|_| !is_begun) else { return Ok(()) };
        let found = lookup::booking(job, self.slot().project, None, name).await;
        let found = found.map_err(LookupError::Unlisted)?;
        let start = self.wanted.parts[0].offer.window.start;
        let billed = found.requests.iter().filter(|held| held.is_billed(job.now()));
        if billed.filter_map(|held| held.window).any(|window| window.end == start) {
            Ok(())
        } else if found.unreachable.is_empty() {
            Err(Setback::NothingToFollow(name.clone()))
        } else {
            Err(LookupError::Unreachable(found.unreachable).into())
        }
    }

    async fn claim(
        &mut self,
        job: Job<'_>,
        part: &Part,
        snapshot: &Snapshot,
    ) -> Result<(), LookupError> {
        let (now, is_split) = (job.now(), self.wanted.parts.len() > 1);
        let entry = claim::Entry {
            name: part.order.name.clone(),
            zone: part.offer.zone.clone(),
            what: is_split.then(|| part.what()),
            renewed_at: now,
            inserts: vec![self.tag.clone()],
            undo: Undo::Allowed,
        };
        let join = |claim: &mut Claim| {
            claim.entries.retain(|entry| snapshot.is_of_use(entry, now));
            claim.join(&entry);
        };
        let is_first = !std::mem::replace(&mut self.has_claimed, true);
        if !self.slot().swap(job, &snapshot.claim, join).await? {
            return Err(LookupError::Contended);
        }
        // A bucket may take a new object and refuse to replace it, as under a retention policy.
        // That must show before the first part is bought, and not after.
        if is_split && is_first {
            let renewed = claim::Entry { renewed_at: now + TimeDelta::milliseconds(1), ..entry };
            let renew = |claim: &mut Claim| {
                if claim.entry(&renewed.name, &renewed.zone).is_some() {
                    claim.join(&renewed);
                }
            };
            self.slot().update(job, renew).await?;
        }
        Ok(())
    }

    /// The request NAME-2 can be claimed as a part of NAME, and as a booking of its own. A run writes
    /// its own claim before it reads the other, so of two rivals at least one gives way.
    async fn check_other_claim(
        &mut self,
        job: Job<'_>,
        id: &Id,
        snapshot: &Snapshot,
    ) -> Result<(), Setback> {
        let Some(whole) = booking::whole_of(&id.name) else { return Ok(()) };
        let other = if whole == *self.slot().name { &id.name } else { &whole };
        let claim = Slot { name: other, ..self.slot() }.read(job).await?;
        let is_rivals =
            |entry: &&claim::Entry| entry.name == id.name && snapshot.is_open(entry, job.now());
        let Some(entry) = claim.entries().find(is_rivals) else { return Ok(()) };
        self.withdraw(job, id).await;
        self.looks_widely = true;
        Err(Setback::Claimed(entry.clone().into()))
    }

    async fn send(
        &mut self,
        job: Job<'_>,
        sending: Job<'_>,
        part: &Part,
        request: &Checked,
    ) -> Result<(), Setback> {
        let id = part.id();
        let mut change = Change::new(job, id.clone(), part.order.request_id);
        change.sending = sending;
        let (resource, held) = match change.create(request).await {
            Ok(Done::Finished(_, Some(resource))) => {
                let held = resource.request(job.catalog);
                (Some(resource), held)
            }
            Ok(_) => unreachable!("a create that waits reads its request"),
            Err(failure) => match failure.billed(job.now()) {
                Some(held) => (job.get(Collection::Requests, &id).await.ok().flatten(), held),
                None => return self.fail(job, change.pending(), failure).await,
            },
        };
        let bought = self.is_ours(job, &id, &change, resource.as_ref()).await;
        if bought != Some(true) && self.forbid_undo(job, &id).await.is_err() {
            let why = "it exists, but another run may have bought it and may undo that";
            return self.fail(job, change.pending(), Failure::Unknown(why.into())).await;
        }
        self.enter_billed(job, &id, resource, &held, bought);
        job.report(if bought == Some(false) { Event::Idle } else { Event::Bought(&id) });
        match self.receipt.is_as_asked() {
            true => Ok(()),
            false => Err(Setback::InEntry),
        }
    }

    /// Where the change cannot tell, the request is this run's if no other has sent an insert.
    async fn is_ours(
        &self,
        job: Job<'_>,
        id: &Id,
        change: &Change<'_>,
        resource: Option<&Resource>,
    ) -> Option<bool> {
        if let Some(is_ours) = change.has_made(resource) {
            return Some(is_ours);
        }
        let claim = self.slot().read(job.restarted().within(LONGEST_LAG)).await.ok()?;
        let entries = claim.entries().filter(|entry| entry.is_for(&id.name, &id.zone));
        entries.flat_map(|entry| &entry.inserts).all(|tag| *tag == self.tag).then_some(true)
    }

    async fn fail(
        &mut self,
        job: Job<'_>,
        change: PendingChange,
        failure: Failure,
    ) -> Result<(), Setback> {
        let id = change.id.clone();
        if let Failure::Unknown(why) = failure {
            self.enter(&id, Outcome::Unknown(change, why));
            return Err(Setback::InEntry);
        } else if let Failure::Denied(denial) = failure {
            return Err(denial.into());
        }
        job.report(Event::Idle);
        if let Failure::Taken(..) = failure {
            return self.find_owner_of_name(job, change, failure).await;
        }
        let may_be_rivals = matches!(failure, Failure::Failed(_) | Failure::Refused(_));
        let setback = Setback::Change(change.into(), failure);
        if !may_be_rivals || !setback.is_loss() || self.wanted.need.is_some() {
            return Err(setback);
        }
        // Before the other parts are undone, another run may yet buy this one.
        self.withdraw(job, &id).await;
        match self.is_bought_by_rival(job.restarted(), &id).await {
            Ok(true) => Ok(()),
            Ok(false) | Err(Setback::Lookup(_)) => Err(setback),
            Err(other) => Err(other),
        }
    }

    /// The name is taken, by a request that may take a while to show.
    async fn find_owner_of_name(
        &mut self,
        job: Job<'_>,
        change: PendingChange,
        failure: Failure,
    ) -> Result<(), Setback> {
        let id = change.id.clone();
        let attempt = async || {
            self.look(job).await?;
            // Where a name is unique in a project, a request that has ended elsewhere has this one.
            let has_it = self.seen.iter().any(|held| held.name == *id.name);
            if self.has(&id) || has_it { Ok(()) } else { Err(LookupError::Contended.into()) }
        };
        match patiently(job, true, attempt).await {
            Ok(()) if self.is_bought_by_rival(job, &id).await? => Ok(()),
            Ok(()) => Err(Setback::Change(change.into(), failure)),
            Err(Setback::Lookup(_)) => {
                let why = format!("{}, and that request cannot be read", failure.words());
                self.enter(&id, Outcome::Unknown(change, why));
                Err(Setback::InEntry)
            }
            Err(setback) => Err(setback),
        }
    }

    /// Whether an insert of this run's for the part may still take effect.
    fn is_unanswered(&self, id: &Id) -> bool {
        self.receipt.entries.iter().any(|entry| match &entry.outcome {
            Outcome::Unknown(change, _) => entry.id == *id && change.request_id.is_some(),
            _ => false,
        })
    }

    async fn withdraw(&self, job: Job<'_>, id: &Id) {
        if self.has_claimed {
            self.slot().release(job, |claim| claim.withdraw(&id.name, &id.zone, &self.tag)).await;
        }
    }
}
