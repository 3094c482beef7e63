//! Cancels what this run bought, unless another run counts on it.
//!
//! The claim settles that race. Either the other run marks a part first, and it stays; or this run
//! does, and the other never reports it as held.

use super::Buyer;
use super::insert::TIME_TO_SEND;
use crate::domain::names::Id;
use crate::domain::purchase::booking;
use crate::domain::purchase::claim::{Claim, Undo};
use crate::workflow::change::{Change, Failure};
use crate::workflow::claims::Slot;
use crate::workflow::receipt::{Outcome, Setback};
use crate::workflow::{Event, Job};

impl Buyer<'_> {
    /// Only a numbered part is ever undone. Its entry is in the claim of the whole, even where this
    /// run takes it for a booking of its own.
    pub(super) async fn forbid_undo(&self, job: Job<'_>, id: &Id) -> Result<(), Setback> {
        let Some(whole) = booking::whole_of(&id.name) else { return Ok(()) };
        let now = job.now();
        let forbid = |claim: &mut Claim| {
            let entry = claim.entry(&id.name, &id.zone);
            if let Some(entry) = entry.filter(|entry| !entry.is_being_undone(now)) {
                entry.undo = Undo::Forbidden;
            }
        };
        let before = Slot { name: &whole, ..self.slot() }.update(job, forbid).await?;
        let mut entries = before.entries().filter(|entry| entry.is_for(&id.name, &id.zone));
        match entries.find(|entry| entry.is_being_undone(now)) {
            Some(entry) => Err(Setback::Claimed(entry.clone().into())),
            None => Ok(()),
        }
    }

    pub(super) async fn undo(&mut self, job: Job<'_>) {
        for at in 0..self.receipt.entries.len() {
            let entry = &self.receipt.entries[at];
            if entry.bought() != Some(true) {
                continue;
            }
            let undone = self.cancel(job.restarted(), &entry.id).await;
            match (undone, &mut self.receipt.entries[at].outcome) {
                (Ok(undone), outcome) => *outcome = undone,
                (Err(why), Outcome::Billed(billed)) => billed.kept = Some(why),
                (Err(_), _) => {}
            }
        }
    }

    /// The error says why the part stays.
    async fn cancel(&self, job: Job<'_>, id: &Id) -> Result<Outcome, String> {
        let now = job.now();
        let mark = |from: Undo, to: Undo| {
            move |claim: &mut Claim| {
                if let Some(entry) = claim.entry(&id.name, &id.zone).filter(|it| it.undo == from) {
                    entry.undo = to;
                    entry.renewed_at = entry.renewed_at.max(now);
                }
            }
        };
        let claim = self.slot().update(job, mark(Undo::Allowed, Undo::Begun)).await;
        let is_counted_on = claim.map(|before| {
            before.entries().any(|it| it.is_for(&id.name, &id.zone) && it.undo == Undo::Forbidden)
        });
        let why = match is_counted_on {
            Err(_) => "the claim could not be changed, and another run may count on it".into(),
            Ok(true) => "another run counts on it".into(),
            Ok(false) => {
                let mut change = Change::new(job.restarted(), id.clone(), None);
                change.sending = change.sending.until(now + TIME_TO_SEND);
                match change.cancel().await {
                    Ok(_) => {
                        job.report(Event::Undone(id));
                        return Ok(Outcome::Cancelled);
                    }
                    Err(Failure::Unknown(why)) => {
                        let why = format!("it was bought, and not seen to be cancelled: {why}");
                        return Ok(Outcome::Unknown(change.pending(), why));
                    }
                    Err(failure) => failure.words(),
                }
            }
        };
        job.report(Event::Idle);
        self.slot().release(job, mark(Undo::Begun, Undo::Allowed)).await;
        Err(why)
    }
}
