//! gcloud's own `create`, `update`, `cancel` and `delete`, as far as they bear on the ledger.
//!
//! Each is written down. Under a budget, `create` and `update` take a turn as a purchase does,
//! though they know no booking and ask for no verdict. Otherwise they and `cancel` hold the lock
//! only to write, and go on without it. `delete` does not, since what was billed for a request
//! still counts once Google has forgotten it.

use super::change::{Change, Commitment, Denial, Done, Effect, Failure, Gate, Passed, Rejection};
use super::lock::{self, Lock};
use super::look::{self, Focus};
use super::store::Store;
use super::unavailable::Unavailable;
use super::{MOMENT, record};
use crate::api::{Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::compute::sharing::Match;
use crate::domain::purchase::entry::{Entry, TIME_TO_SEND};
use crate::domain::purchase::holdings::Holdings;
use crate::domain::purchase::ledger::Ledger;
use crate::domain::values::names::Id;
use crate::domain::values::time::Time;
use crate::workflow::{Event, Job};

/// Makes a change that no budget binds. A create is written down before it is sent, and an update
/// once it is made.
pub async fn without_budget(
    job: Job<'_>,
    store: &Store,
    passed: &Passed<'_>,
    change: &mut Change<'_>,
) -> Result<Done, Failure> {
    let Commitment::Create(request) = passed.commitment() else {
        let done = change.make(passed).await?;
        if let Done::Finished(_, Some(resource)) = &done {
            let request = resource.request(job.catalog);
            record::briefly(job, store, |ledger| ledger.note(&request, job.now())).await;
        }
        return Ok(done);
    };
    let mut entry = sending(job, &request.expected());
    record::briefly(job, store, |ledger| ledger.put(entry.clone())).await;
    let outcome = send(passed, change, &mut entry).await;
    record::briefly(job, store, |ledger| close(job, passed, ledger, &entry, &outcome)).await;
    outcome
}

/// Checks the budget for a dry run, and fails if that would stop the change. It takes no lock.
pub async fn check_budget(job: Job<'_>, store: &Store, passed: &Passed<'_>) -> Result<(), Denial> {
    if let Effect::Adds(_) = passed.effect {
        let holdings =
            look::without_lock(job, store, &Focus::default()).await.enough(job, store)?;
        gate(job, &holdings, passed).pass(job, passed.commitment()).await?;
    }
    Ok(())
}

/// Takes the lock, checks the budget, and makes a change that has `passed` every other rule. A
/// change that adds nothing to the cost is made even if the lock, the ledger or the requests are
/// unavailable.
pub async fn within_budget(
    job: Job<'_>,
    store: &Store,
    passed: &Passed<'_>,
    change: &mut Change<'_>,
) -> Result<Done, Failure> {
    let mut adds_nothing = matches!(passed.effect, Effect::AddsNothing(_));
    match in_turn(job, store, passed, change, &mut adds_nothing).await {
        // Nothing was sent, and an outage must not keep a request from being cut down.
        Err(Failure::Rejected(Rejection::Denied(Denial::Unread(why)))) if adds_nothing => {
            job.report(Event::GoingOnWithout(&why));
            change.restart_sending_until(Time::MAX_UTC);
            change.make(passed).await
        }
        outcome => outcome,
    }
}

/// Under the lock, checks the policies again, writes the change down and makes it. It sets
/// `adds_nothing` by what that check finds.
async fn in_turn(
    job: Job<'_>,
    store: &Store,
    passed: &Passed<'_>,
    change: &mut Change<'_>,
    adds_nothing: &mut bool,
) -> Result<Done, Failure> {
    let lock = Lock::take(job.restarted(), store).await.map_err(Denial::Unread)?;
    let turn = async {
        let job = job.restarted();
        let sight = look::under_lock(job, &lock, &Focus::default()).await;
        let holdings = sight.without_gap().map_err(Denial::Unread)?;
        // Another run may have changed the request, or the policy, while this one waited.
        let passed = gate(job, &holdings, passed).pass(job, passed.commitment()).await?;
        *adds_nothing = matches!(passed.effect, Effect::AddsNothing(_));
        let (Effect::Adds(request) | Effect::AddsNothing(request)) = &passed.effect else {
            return change.make(&passed).await;
        };

        let mut entry = sending(job, request);
        lock.announce(job, &entry).await.map_err(Denial::Unread)?;
        let outcome = send(&passed, change, &mut entry).await;
        lock.amend(|ledger| close(job, &passed, ledger, &entry, &outcome));
        outcome
    };
    lock.release_after(job, turn).await
}

/// A gate with the policies on disk and the project's charges. The live request that is being
/// changed is left out of the charges, or a rerun or an update would count it twice.
fn gate(job: Job, holdings: &Holdings, passed: &Passed) -> Gate {
    let id = passed.commitment().id();
    let now = job.now();
    let held = holdings.charges(|it| it.is_at(id) && it.is_live(now), job.catalog, now);
    Gate { policies: job.policies_on_disk(), held: Some(held) }
}

/// The entry that announces a change, where `request` is as the change would leave it.
fn sending(job: Job, request: &Request) -> Entry {
    Entry::sending(request.clone(), request.unit_price(job.catalog).as_ref(), job.now())
}

/// Makes the change that `entry` announces, and notes there whether every attempt was answered.
async fn send(
    passed: &Passed<'_>,
    change: &mut Change<'_>,
    entry: &mut Entry,
) -> Result<Done, Failure> {
    change.restart_sending_until(entry.written_at + TIME_TO_SEND);
    let outcome = change.make(passed).await;
    if !change.was_in_doubt() {
        entry.unanswered_at = None;
    }
    outcome
}

/// Brings the change's entry in step with its outcome. The entry stays open, and counts against the
/// budget, unless Google shows the change or it has certainly failed.
fn close(
    job: Job,
    passed: &Passed,
    ledger: &mut Ledger,
    entry: &Entry,
    outcome: &Result<Done, Failure>,
) {
    let shows_it = |resource: &Resource| match passed.commitment() {
        Commitment::Update(amendment) => resource.reflects(amendment) != Match::Different,
        Commitment::Create(_) | Commitment::Share(_) => true,
    };
    let now = job.now();
    let latest = Entry { unanswered_at: entry.unanswered_at, ..ledger.latest(entry) };
    ledger.put(match outcome {
        Ok(Done::Finished(_, Some(resource))) if shows_it(resource) => {
            latest.caught_up_with(&resource.request(job.catalog), now)
        }
        Ok(_) | Err(Failure::Unknown(_)) => latest,
        Err(failure) => match failure.made() {
            Some(request) => latest.caught_up_with(request, now),
            None => entry.void(now),
        },
    });
}

/// Cancels a request, and then writes that down. A cancel has a deadline, so it goes first.
pub async fn cancel(job: Job<'_>, store: &Store, change: &Change<'_>) -> Result<Done, Failure> {
    let outcome = change.cancel().await;
    let (request, is_accepted) = match &outcome {
        Ok(Done::Finished(_, Some(resource))) => (Some(resource.request(job.catalog)), true),
        Ok(_) | Err(_) => {
            let read = job.at_most(MOMENT).get(Collection::Requests, &change.target.1).await;
            let request = read.ok().flatten().map(|resource| resource.request(job.catalog));
            // Nobody waits for the outcome of `--async`, so a cancel that is in time counts.
            let is_in_time =
                request.as_ref().is_some_and(|it| it.cancel_deadline(job.now()).is_some());
            (request, outcome.is_ok() && is_in_time)
        }
    };
    if let Some(request) = request {
        let note = if is_accepted { Ledger::note_cancelled } else { Ledger::note };
        record::briefly(job, store, |ledger| note(ledger, &request, job.now())).await;
    }
    outcome
}

/// What the ledger says to a delete.
pub enum Clearance {
    /// The delete may go ahead. The request has been written down, if Google shows one.
    Given(Option<Box<Request>>),
    /// The delete must wait, since an earlier call may land until this time. Only the name that a
    /// delete would free keeps a late insert from buying the request again.
    NotBefore(Time),
}

/// Writes down a request that is about to be deleted, and says whether the delete
/// may go ahead. After an error it must not.
pub async fn before_delete(job: Job<'_>, store: &Store, id: &Id) -> Result<Clearance, Unavailable> {
    let request = job.get(Collection::Requests, id).await.map_err(Unavailable::Requests)?;
    let request = request.map(|resource| resource.request(job.catalog));
    let note = |ledger: &mut Ledger| request.iter().for_each(|it| ledger.note(it, job.now()));
    let ledger = lock::edit(job.restarted(), store, note).await?;

    let is_its = |entry: &&Entry| entry.request_at(&id.project).as_ref() == Some(id);
    let entries = ledger.entries.iter().filter(is_its);
    Ok(match entries.filter_map(|entry| entry.may_land_until(job.now())).max() {
        Some(time) => Clearance::NotBefore(time),
        None => Clearance::Given(request.map(Box::new)),
    })
}

/// Writes a deleted request down as cancelled, if it was live and outside calendar mode. Such a
/// request counted as billed, but once deleted it never will be. A failure is only a warning.
pub async fn after_delete(job: Job<'_>, store: &Store, request: &Request) {
    let now = job.now();
    let note = |ledger: &mut Ledger| ledger.note_cancelled(request, now);
    if !request.calendar
        && request.is_live(now)
        && request.is_billed(now)
        && let Err(why) = lock::edit(job.restarted(), store, note).await
    {
        job.report(Event::NotWrittenDown(&why));
    }
}
