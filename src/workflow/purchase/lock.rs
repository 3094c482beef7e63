//! The project's lock, and the only way to write its ledger.
//!
//! In the folder, the lock is the system's, and ends with the process. In a bucket, it is the
//! holder that the ledger names: every write is a compare-and-swap, so a run that has been taken
//! over can write nothing more. The clock decides when a lock is taken over, and never who has it.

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
const TAKEN_OVER_AFTER: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub struct Lock<'a> {
    pub store: &'a Store,
    run: Uuid,
    ledger: RefCell<Ledger>,
    folder: FolderLock,
    /// One for each bucket. A write has these to itself, so that a renewal cannot cross it.
    generations: Mutex<Vec<Option<String>>>,
}

impl<'a> Lock<'a> {
    /// Waits until no other run has any copy, and takes them all. The timeout starts afresh
    /// whenever the lock changes hands.
    pub async fn take(mut job: Job<'_>, store: &'a Store) -> Result<Self, Unavailable> {
        let mut pauses = Backoff::up_to(LONGEST_PAUSE);
        let clock = job.client.clock();
        let mut last_hands = None;
        let mut last_renewals = None;
        let mut still_since = clock.ticks();
        loop {
            let copies = store.read_buckets(job).await?;
            let mut hands = Vec::from_iter(copies.iter().map(Stored::hands));

            // A holder that is alive keeps renewing, so a lock that stands still is taken over.
            let renewals = renewals(&copies, job);
            let is_free = renewals.is_empty();
            if last_renewals.as_ref() != Some(&renewals) {
                still_since = clock.ticks();
            }
            last_renewals = Some(renewals);
            let is_abandoned = clock.ticks() - still_since >= TAKEN_OVER_AFTER;
            if (is_free || is_abandoned)
                && let Some(lock) = Self::seize(job, store, copies).await?
            {
                return Ok(lock);
            }

            // A queue that moves is waited for, however long it is.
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

    /// Does `work` while it renews the lock, and then releases that. A release that fails earns a
    /// warning, since the next run takes over a lock that stands still.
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
                // The work's own next write meets any failure that matters.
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

    /// Changes the ledger in memory. The next write stores that, and the release is one.
    pub fn amend(&self, edit: impl FnOnce(&mut Ledger)) {
        edit(&mut self.ledger.borrow_mut());
    }

    /// Writes down what has happened. It waits out an outage, until the timeout.
    pub async fn record(
        &self,
        job: Job<'_>,
        edit: impl FnOnce(&mut Ledger),
    ) -> Result<(), Unavailable> {
        self.amend(edit);
        self.write_patiently(job.restarted(), Some(self.run)).await
    }

    /// Fails unless the lock has been this run's all along.
    pub async fn confirm(&self, job: Job<'_>) -> Result<(), Unavailable> {
        self.write(job.restarted().within(LONGEST_LAG), Some(self.run)).await
    }

    /// Writes down a call that is about to be sent. After an error it must not be sent, and the
    /// ledger is as before.
    pub async fn announce(&self, job: Job<'_>, entry: &Entry) -> Result<(), Unavailable> {
        let before = self.ledger();
        let written = self.record(job, |ledger| ledger.put(entry.clone())).await;
        written.inspect_err(|_| self.amend(|ledger| *ledger = before))
    }

    /// Gives none if another run was quicker.
    async fn seize(
        job: Job<'_>,
        store: &'a Store,
        copies: Vec<Stored>,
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
        let ledger = Ledger::merged(ledgers).into();
        let lock = Self { store, run, ledger, folder, generations: generations.into() };
        let Err(why) = lock.write(job, Some(run)).await else { return Ok(Some(lock)) };
        if store.buckets().len() > 1 {
            // This run may have the first bucket, for which the winner of the second would wait.
            drop(lock.write(job.within(RENEWED_EVERY), None).await);
        }
        if matches!(why, Unavailable::LockLost) { Ok(None) } else { Err(why) }
    }

    async fn write_patiently(&self, job: Job<'_>, run: Option<Uuid>) -> Result<(), Unavailable> {
        let mut pauses = Backoff::default();
        loop {
            match self.write(job, run).await {
                Err(why) if why.is_transient() && pauses.sleep(job).await => {}
                outcome => return outcome,
            }
        }
    }

    /// Stores the ledger everywhere, with `run` as its holder.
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

    /// After a lost reply, it may be this run's own write that has changed the generation.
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

/// The generations of the copies that another run has. A lock that was last renewed an hour ago
/// needs no watching, which a run with a short timeout could never finish.
fn renewals(copies: &[Stored], job: Job) -> Vec<Option<String>> {
    let is_held = |copy: &&Stored| {
        copy.ledger.holder.is_some_and(|holder| job.now() - holder.renewed_at < TIME_TO_LAPSE)
    };
    copies.iter().filter(is_held).map(|copy| copy.generation.clone()).collect()
}

impl Stored {
    /// Who has the lock or, if it is free, which release that was. So it changes with every turn.
    fn hands(&self) -> Option<String> {
        self.ledger.holder.map(|holder| holder.run.to_string()).or(self.generation.clone())
    }
}
