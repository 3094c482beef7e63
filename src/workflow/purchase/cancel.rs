//! Cancels a booking, and finds out what stays held.
//!
//! A cancel has a deadline, so it does not wait for the lock: it cancels the requests that it can
//! see, and only then takes the lock to look again. What it cannot be sure of by then is reported
//! as a doubt.

use futures_util::future::join_all;

use super::change::{Change, Failure};
use super::look::{self, Focus, Sight};
use super::store::{Access, Store};
use super::unavailable::Unavailable;
use super::{GLANCE, LONGEST_LAG, record};
use crate::domain::compute::request::{Request, Stage};
use crate::domain::fleet::status::Status;
use crate::domain::purchase::booking::Booking;
use crate::domain::purchase::holdings::Unsettled;
use crate::domain::purchase::ledger::Ledger;
use crate::domain::values::names::{Name, Zone};
use crate::workflow::{Backoff, Event, Job, PendingChange};

/// The booking to cancel. With a `zone`, only its requests in that zone are meant.
pub struct Target<'a> {
    pub store: &'a Store,
    pub name: &'a Name,
    pub zone: Option<&'a Zone>,
}

pub struct Cancellation {
    /// One for each request that was live.
    pub cancels: Vec<Cancel>,
    /// The last look. It may have a gap, or show a request that may yet appear.
    pub sight: Sight,
    /// There was no consent to cancel the last of `cancels`.
    pub is_declined: bool,
}

/// One live request, and what came of cancelling it.
pub struct Cancel {
    pub status: Status,
    pub outcome: CancelOutcome,
}

pub enum CancelOutcome {
    /// No cancel was sent: the request is past cancelling, by gcap's reading of the rules, or there
    /// was no consent.
    Unsent,
    Cancelled,
    Failed(PendingChange, Failure),
}

/// The looks of a cancel, in their order. What each finds is cancelled before the next begins.
#[derive(Clone, Copy, PartialEq)]
enum Look {
    /// It asks no bucket, so that none can hold it up.
    First,
    /// It reads the buckets too, and allows for Google being slow, but waits for no lock.
    Patient,
    InTurn,
}

impl Target<'_> {
    /// Cancels the booking's live requests, and looks again until no more appear. `consent` is
    /// shown each batch of live requests, and says whether they may be cancelled.
    pub async fn cancel(&self, job: Job<'_>, consent: impl Fn(&[Status]) -> bool) -> Cancellation {
        let mut cancels = Vec::new();
        let mut stage = if self.store.access == Access::Read { Look::Patient } else { Look::First };
        loop {
            let sight = self.look(job, stage, &cancels).await;
            let found = self.newly_live(job, &sight, &cancels);
            if stage == Look::InTurn && found.is_empty() {
                return Cancellation { cancels, sight, is_declined: false };
            } else if !consent(&found) {
                let unsent = |status| Cancel { status, outcome: CancelOutcome::Unsent };
                cancels.extend(found.into_iter().map(unsent));
                self.record_a_look(job).await;
                return Cancellation { cancels, sight, is_declined: true };
            }
            // The cancels go out together, so that a zone that hangs costs no other its deadline.
            cancels.extend(join_all(found.into_iter().map(|status| cancel(job, status))).await);
            let has_seen_all = sight.gap.is_none() && self.store.buckets().is_empty();
            stage =
                if stage == Look::First && !has_seen_all { Look::Patient } else { Look::InTurn };
        }
    }

    async fn look(&self, job: Job<'_>, stage: Look, cancels: &[Cancel]) -> Sight {
        let focus = Focus::on(self.name);
        match stage {
            Look::First => look::promptly(job, &self.store.folder_only(), &focus, GLANCE).await,
            Look::Patient => look::promptly(job, self.store, &focus, LONGEST_LAG).await,
            Look::InTurn => self.settle(job.restarted(), cancels).await,
        }
    }

    /// Stores what there is to see, for a run that ends before it has taken the lock.
    async fn record_a_look(&self, job: Job<'_>) {
        if self.store.access != Access::Read {
            let sight = look::promptly(job, self.store, &Focus::on(self.name), GLANCE).await;
            record::sight(job, self.store, &sight).await;
        }
    }

    pub fn booking<'s>(&self, sight: &'s Sight) -> Booking<'s> {
        let is_here = |it: &&Request| self.zone.is_none_or(|zone| it.zone == **zone);
        Booking::typed(self.name, sight.holdings.requests().filter(is_here))
    }

    /// The booking's requests that an open insert may yet make.
    pub fn awaited(&self, sight: &Sight) -> Vec<Unsettled> {
        let open =
            self.booking(sight).requests.into_iter().filter(|request| request.is_unconfirmed());
        open.map(|request| sight.holdings.unsettled(request)).collect()
    }

    /// The booking's live requests that Google shows and that are not yet among `cancels`. A draft
    /// holds nothing, and is left out.
    fn newly_live(&self, job: Job, sight: &Sight, cancels: &[Cancel]) -> Vec<Status> {
        let project = &self.store.project;
        let now = job.now();
        let mut live = self.booking(sight).live(now);
        live.retain(|request| !request.is_unconfirmed() && request.stage(now) != Stage::Draft);
        live.retain(|request| cancels.iter().all(|it| !it.status.request.is(request)));
        let status = |it: &Request| Status::new(project.clone(), it.clone(), job.catalog, now);
        live.into_iter().map(status).collect()
    }

    /// Looks until there is more to cancel, or no doubt is left, or waiting is of no more use.
    async fn settle(&self, job: Job<'_>, cancels: &[Cancel]) -> Sight {
        let for_outages = job.within(LONGEST_LAG);
        let mut pauses = Backoff::default();
        loop {
            let sight = self.look_in_turn(job, cancels).await;
            let is_outage = sight.gap.as_ref().is_some_and(Unavailable::is_transient);
            let is_lock_lost = matches!(sight.gap, Some(Unavailable::LockLost));
            let awaited = self.awaited(&sight);
            awaited.first().inspect(|request| job.report(Event::AwaitingRequest(request)));
            let may_clear_up =
                !awaited.is_empty() || is_lock_lost || (is_outage && !for_outages.is_out_of_time());
            let is_worth_waiting = may_clear_up && self.newly_live(job, &sight, cancels).is_empty();
            if !is_worth_waiting || !pauses.sleep(job).await {
                return sight;
            }
        }
    }

    /// Takes the lock, looks, and writes down what was cancelled, so that not even a delete lets
    /// the booking be bought again. If the lock cannot be had, it looks without and gives the
    /// reason as the gap.
    async fn look_in_turn(&self, job: Job<'_>, cancels: &[Cancel]) -> Sight {
        let focus = Focus::on(self.name);
        let note = |ledger: &mut Ledger| {
            for cancel in cancels.iter().filter(|it| matches!(it.outcome, CancelOutcome::Cancelled))
            {
                ledger.note_cancelled(&cancel.status.request, job.now());
            }
        };
        match look::in_turn(job, self.store, &focus, note).await {
            Ok(sight) => sight,
            Err(why) => {
                record::in_folder(job, self.store, note).await;
                let sight = look::promptly(job, self.store, &focus, LONGEST_LAG).await;
                Sight { gap: Some(why), ..sight }
            }
        }
    }
}

/// Cancels one request, unless it is past cancelling. One that turns out to have ended already
/// counts as cancelled.
async fn cancel(job: Job<'_>, status: Status) -> Cancel {
    let (Some(id), true) = (status.id(), status.may_yet_be_cancelled()) else {
        return Cancel { status, outcome: CancelOutcome::Unsent };
    };
    let change = Change::new(job.restarted(), id.clone(), None);
    let outcome = match change.cancel().await {
        Ok(_) => CancelOutcome::Cancelled,
        Err(unknown @ Failure::Unknown(_)) => {
            return Cancel { status, outcome: CancelOutcome::Failed(change.pending(), unknown) };
        }
        Err(_) if change.finds_it_ended().await => CancelOutcome::Cancelled,
        Err(failure) => CancelOutcome::Failed(change.pending(), failure),
    };
    job.report(Event::Settled(&id));
    Cancel { status, outcome }
}
