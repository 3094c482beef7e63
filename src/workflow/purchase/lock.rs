//! The project's lock, and the only way to write its ledger.
//!
//! In the state folder, the lock is the operating system's lock on a file, which ends with the
//! process. In a bucket, the lock belongs to the run that the ledger names as its holder. Every
//! write there is a compare-and-swap, so a run whose lock has been taken over can write nothing
//! more. The clock decides only when a run tries to take over, and the swap decides who has the
//! lock.

use std::cell::RefCell;
use std::time::Duration;

use tokio::sync::Mutex;
use uuid::Uuid;

use super::LONGEST_LAG;
use super::store::{FolderLock, Store, Stored};
use super::unavailable::Unavailable;
use crate::api::Bucket;
use crate::domain::purchase::entry::{Entry, TIME_TO_LAPSE};
use crate::domain::purchase::ledger::{Holder, Ledger};
use crate::workflow::{Backoff, Event, Job};

const RENEWED_EVERY: Duration = Duration::from_secs(5);
/// A waiting run takes over a bucket's lock once it has seen no renewal for this long.
const TAKEN_OVER_AFTER: Duration = Duration::from_secs(20);

pub struct Lock<'a> {
    pub store: &'a Store,
    /// The ID by which the ledger names this run as its holder.
    run: Uuid,
    ledger: RefCell<Ledger>,
    folder: FolderLock,
    /// The last known generation of each bucket's copy. A write holds the mutex throughout, so that
    /// a renewal cannot overlap it.
    generations: Mutex<Vec<Option<String>>>,
}

/// What a run wants the lock for.
#[derive(Clone, Copy)]
enum Purpose<'e> {
    Turn,
    /// One write, which leaves the lock free.
    Edit(&'e dyn Fn(&mut Ledger)),
}

/// Waits for the lock as [`Lock::take`] does, and stores the ledger with this edit in one write.
/// Gives the edited ledger. After a lost reply the edit is made again, which must be harmless.
pub async fn edit(
    job: Job<'_>,
    store: &Store,
    edit: impl Fn(&mut Ledger),
) -> Result<Ledger, Unavailable> {
    Ok(Lock::wait_for(job, store, Purpose::Edit(&edit)).await?.ledger.into_inner())
}

impl<'a> Lock<'a> {
    /// Waits until no other run holds any copy of the ledger, and locks them all. Fails with
    /// `LockTaken` at the timeout, which starts afresh whenever the lock changes hands.
    pub async fn take(job: Job<'_>, store: &'a Store) -> Result<Self, Unavailable> {
        Self::wait_for(job, store, Purpose::Turn).await
    }

    async fn wait_for(
        mut job: Job<'_>,
        store: &'a Store,
        purpose: Purpose<'_>,
    ) -> Result<Self, Unavailable> {
        // A rehearsal has a ledger of its own.
        job.client.greet_emulator().await;
        let mut pauses = Backoff::up_to(purpose.longest_pause());
        let clock = job.client.clock();
        let mut last_hands = None;
        let mut last_renewals = None;
        let mut still_since = clock.ticks();
        loop {
            let copies = store.read_buckets(job).await?;
            let mut hands = Vec::from_iter(copies.iter().map(Stored::hands));

            // A holder that is alive keeps renewing, so a lock that is not renewed is taken over.
            let renewals = renewals(&copies, job);
            let is_free = renewals.is_empty();
            if last_renewals.as_ref() != Some(&renewals) {
                still_since = clock.ticks();
            }
            last_renewals = Some(renewals);
            let is_abandoned = clock.ticks() - still_since >= TAKEN_OVER_AFTER;
            if (is_free || is_abandoned)
                && let Some(lock) = Self::seize(job, store, copies, purpose).await?
            {
                return Ok(lock);
            }

            // A change of hands shows that the queue moves, so it is worth waiting however long.
            hands.push(store.read_folder(job)?.and_then(|it| Some(it.holder?.run.to_string())));
            if last_hands.is_some_and(|last| last != hands) {
                job = job.restarted();
            }
            last_hands = Some(hands);
            job.report(Event::AwaitingLock);
            job.client.transport.note(|| "the lock is taken".into());
            if !pauses.sleep(job).await {
                return Err(Unavailable::LockTaken);
            }
        }
    }

    /// Does `work` while renewing the lock, and then stores the ledger and releases the buckets.
    /// The folder stays locked until the `Lock` is dropped. A release that fails earns only a
    /// warning, since the next run takes over a lock that is not renewed.
    pub async fn release_after<T>(&self, job: Job<'_>, work: impl Future<Output = T>) -> T {
        let work = async {
            let outcome = work.await;
            match self.write_patiently(job.restarted().within(LONGEST_LAG), None).await {
                Ok(()) | Err(Unavailable::LockLost) => {}
                Err(why) => job.report(Event::LockLeft(&why)),
            }
            outcome
        };
        let renew = async {
            while !self.store.buckets().is_empty() {
                job.client.clock().let_pass(RENEWED_EVERY).await;
                // A failed renewal is ignored: the work's next write meets any that matters.
                drop(self.write(job.restarted().within(RENEWED_EVERY), Some(self.run)).await);
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            never = renew => never,
        }
    }

    pub fn ledger(&self) -> Ledger {
        self.ledger.borrow().clone()
    }

    /// Changes the ledger in memory only. The next write stores the change, be that a renewal or
    /// the release.
    pub fn amend(&self, edit: impl FnOnce(&mut Ledger)) {
        edit(&mut self.ledger.borrow_mut());
    }

    /// Edits the ledger and stores it, waiting out an outage until the timeout. After an error the
    /// edit stays in memory, for a later write to store.
    pub async fn record(
        &self,
        job: Job<'_>,
        edit: impl FnOnce(&mut Ledger),
    ) -> Result<(), Unavailable> {
        self.amend(edit);
        self.write_patiently(job.restarted(), Some(self.run)).await
    }

    /// Stores the ledger to prove that the lock has been this run's all along, and fails otherwise.
    pub async fn confirm(&self, job: Job<'_>) -> Result<(), Unavailable> {
        self.write(job.restarted().within(LONGEST_LAG), Some(self.run)).await
    }

    /// Stores the entry of a call that is about to be sent. After an error the call must not be
    /// sent, and the ledger in memory is as before.
    pub async fn announce(&self, job: Job<'_>, entry: &Entry) -> Result<(), Unavailable> {
        let before = self.ledger();
        let written = self.record(job, |ledger| ledger.put(entry.clone())).await;
        written.inspect_err(|_| self.amend(|ledger| *ledger = before))
    }

    /// Tries once to take the lock: locks the folder, merges the copies, and stores the result.
    /// Gives none if another run has the folder, or wrote a bucket first.
    async fn seize(
        job: Job<'_>,
        store: &'a Store,
        copies: Vec<Stored>,
        purpose: Purpose<'_>,
    ) -> Result<Option<Self>, Unavailable> {
        let folder = match store.lock_folder(job)? {
            FolderLock::Taken => return Ok(None),
            folder => folder,
        };
        let in_folder = store.read_folder(job)?;
        let folder = if in_folder.is_some() { folder } else { FolderLock::Unusable };
        let generations = Vec::from_iter(copies.iter().map(|copy| copy.generation.clone()));
        let ledgers = copies.into_iter().map(|copy| copy.ledger).chain(in_folder);
        let run = Uuid::new_v4();
        let mut ledger = Ledger::merged(ledgers);
        ledger.forget_old(job.now());
        let holder = match purpose {
            Purpose::Turn => Some(run),
            Purpose::Edit(edit) => {
                edit(&mut ledger);
                None
            }
        };
        let lock =
            Self { store, run, ledger: ledger.into(), folder, generations: generations.into() };
        let Err(why) = lock.write(job, holder).await else { return Ok(Some(lock)) };
        if holder.is_some() && store.buckets().len() > 1 {
            // This run may have won an earlier bucket. It releases that one, or the winner of a
            // later bucket would have to wait for it.
            drop(lock.write(job.within(RENEWED_EVERY), None).await);
        }
        if matches!(why, Unavailable::LockLost) { Ok(None) } else { Err(why) }
    }

    /// Stores the ledger as [`Self::write`] does, and retries through outages until the timeout.
    async fn write_patiently(&self, job: Job<'_>, run: Option<Uuid>) -> Result<(), Unavailable> {
        let mut pauses = Backoff::default();
        loop {
            match self.write(job, run).await {
                Err(why) if why.is_transient() && pauses.sleep(job).await => {}
                outcome => return outcome,
            }
        }
    }

    /// Stores the ledger in each bucket and then in the folder, with `run` as its holder. A `run`
    /// of none releases the buckets.
    async fn write(&self, job: Job<'_>, run: Option<Uuid>) -> Result<(), Unavailable> {
        let mut generations = self.generations.lock().await;
        let holder = run.map(|run| Holder { run, renewed_at: job.now() });
        let ledger = Ledger { holder, ..self.ledger() };
        for (bucket, generation) in self.store.buckets().iter().zip(generations.iter_mut()) {
            *generation = Some(self.swap(job, bucket, generation.clone(), &ledger).await?);
        }
        match self.folder {
            FolderLock::Held(_) => self.store.write_folder(job, &ledger),
            FolderLock::Taken | FolderLock::Unusable => Ok(()),
        }
    }

    /// Replaces one bucket's copy and gives its new generation, or fails with `LockLost`.
    ///
    /// After a lost reply, this run's own write may have changed the generation. The swap is
    /// therefore tried again if the stored copy still names this run as its holder.
    async fn swap(
        &self,
        job: Job<'_>,
        bucket: &Bucket,
        mut generation: Option<String>,
        ledger: &Ledger,
    ) -> Result<String, Unavailable> {
        loop {
            let swapped = self.store.swap_in_bucket(job, bucket, generation.as_deref(), ledger);
            if let Some(new) = swapped.await? {
                return Ok(new);
            }
            let stored = self.store.read_bucket(job, bucket).await?;
            let is_ours = stored.ledger.holder.is_some_and(|holder| holder.run == self.run);
            if !is_ours || stored.generation == generation {
                return Err(Unavailable::LockLost);
            }
            generation = stored.generation;
        }
    }
}

impl Purpose<'_> {
    /// An edit may have only seconds in which to find the lock free.
    fn longest_pause(self) -> Duration {
        match self {
            Self::Turn => Duration::from_secs(2),
            Self::Edit(_) => Duration::from_millis(200),
        }
    }
}

/// The generations of the copies that another run holds, which change with each renewal. A lock
/// that was last renewed an hour ago or more counts as free at once, since a run with a short
/// timeout could never watch it for [`TAKEN_OVER_AFTER`].
fn renewals(copies: &[Stored], job: Job) -> Vec<Option<String>> {
    let is_held = |copy: &&Stored| {
        copy.ledger.holder.is_some_and(|holder| job.now() - holder.renewed_at < TIME_TO_LAPSE)
    };
    copies.iter().filter(is_held).map(|copy| copy.generation.clone()).collect()
}

impl Stored {
    /// A value that changes with every turn: the holder's ID or, while the lock is free, the copy's
    /// generation.
    fn hands(&self) -> Option<String> {
        self.ledger.holder.map(|holder| holder.run.to_string()).or(self.generation.clone())
    }
}
