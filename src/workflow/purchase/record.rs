//! Writes in the ledger for a run that takes no turn, and must neither queue nor fail for it.

use std::time::Duration;

use super::look::{Sight, Unstored};
use super::store::{Access, Store};
use super::{LONGEST_LAG, MOMENT, lock};
use crate::domain::purchase::ledger::Ledger;
use crate::workflow::{Event, Job};

/// Edits the ledger, and waits only a [`MOMENT`] for its lock. A failure is a warning.
pub async fn briefly(job: Job<'_>, store: &Store, edit: impl Fn(&mut Ledger)) {
    within(MOMENT, job, store, edit).await;
}

/// Stores what a look without the lock has learnt, in each copy that lacks it. Otherwise a request
/// that is then deleted at Google would be forgotten. This waits long enough to take over the lock
/// of a run that was killed, whose open entry is the likeliest news.
pub async fn sight(job: Job<'_>, store: &Store, sight: &Sight) {
    let edit = |ledger: &mut Ledger| ledger.take_in(&sight.holdings.ledger);
    match sight.unstored {
        _ if store.access == Access::Read => {}
        Unstored::Nothing => {}
        Unstored::InFolder => within(LONGEST_LAG, job, &store.folder_only(), edit).await,
        Unstored::InBucket => within(LONGEST_LAG, job, store, edit).await,
    }
}

/// Edits the folder's copy alone, where a bucket cannot be written. The next run on this machine
/// takes the edit to the bucket.
pub async fn in_folder(job: Job<'_>, store: &Store, edit: impl Fn(&mut Ledger)) {
    // The run has waited for the lock already, so it only tries it.
    const ONE_TRY: Duration = Duration::ZERO;
    if !store.buckets().is_empty() {
        drop(lock::edit(job.at_most(ONE_TRY), &store.folder_only(), edit).await);
    }
}

async fn within(limit: Duration, job: Job<'_>, store: &Store, edit: impl Fn(&mut Ledger)) {
    if let Err(why) = lock::edit(job.at_most(limit), store, &edit).await {
        job.report(Event::NotWrittenDown(&why));
        in_folder(job, store, edit).await;
    }
}
