//! gcloud's own changes, as far as they bear on the ledger.
//!
//! Under a budget, `create` and `update` take a turn as a purchase does. They know no booking, so
//! no verdict is asked for. `delete` writes down what it deletes, which was billed all the same.

use super::lock::Lock;
use super::look::{self, Focus};
use super::store::Store;
use crate::api::{Collection, Resource};
use crate::domain::lifecycle::Request;
use crate::domain::names::Id;
use crate::domain::policy::Policies;
use crate::domain::proposal::{Charge, Proposal};
use crate::domain::purchase::entry::{Entry, State, TIME_TO_SEND, Terms};
use crate::domain::purchase::holdings::Holdings;
use crate::domain::purchase::ledger::Ledger;
use crate::domain::request::{Amendment, Checked};
use crate::domain::time::Time;
use crate::workflow::change::{Change, Denial, Done, Failure, Gate, read_amended};
use crate::workflow::{Event, Job, Unavailable};

/// A change that can commit money.
#[derive(Clone, Copy)]
pub enum Commitment<'a> {
    Create(&'a Checked),
    Update(&'a Amendment),
}

impl<'a> Commitment<'a> {
    /// True if it must be counted against a budget, for which it needs a [`Store`].
    pub fn is_budgeted(self, policies: &Policies) -> bool {
        policies.have_budget() && !matches!(self, Self::Update(it) if !it.bears_on_cost())
    }

    /// Fails where the policies would stop the change. It takes no lock.
    pub async fn rehearse(self, job: Job<'_>, store: Option<&Store>) -> Result<(), Denial> {
        self.check(job, Gate::without_budget(job)).await?;
        let Some(store) = store else { return Ok(()) };
        let sight = look::without_lock(job, store, &Focus::default()).await;
        let charges = self.others(job, &sight.enough(job, store)?);
        self.check(job, Gate { policies: job.policies, charges: &charges }).await
    }

    /// Without a store, it is simply sent.
    pub async fn make(
        self,
        job: Job<'_>,
        store: Option<&Store>,
        change: &mut Change<'_>,
    ) -> Result<Done, Failure> {
        let Some(store) = store else { return self.send(change, Gate::without_budget(job)).await };
        // What is forbidden already need not wait for the lock.
        self.rehearse(job, Some(store)).await?;
        let lock = Lock::take(job.restarted(), store).await.map_err(Denial::Unread)?;
        let turn = async {
            let job = job.restarted();
            let sight = look::under_lock(job, &lock, &Focus::default()).await;
            let charges = self.others(job, &sight.whole().map_err(Denial::Unread)?);
            let gate = Gate { policies: &job.policies_on_disk(), charges: &charges };
            self.check(job, gate).await?;

            let mut entry =
                Entry::new(Terms::of(&self.expected(job).await?), State::Sending, job.now());
            lock.announce(job, &entry).await.map_err(Denial::Unread)?;
            change.restart(entry.written_at + TIME_TO_SEND);
            let outcome = self.send(change, gate).await;
            entry.unanswered_at.take_if(|_| !change.was_in_doubt());
            lock.amend(|ledger| self.close(job, ledger, &entry, &outcome));
            outcome
        };
        lock.release_after(job, turn).await
    }

    pub fn id(self) -> &'a Id {
        match self {
            Self::Create(request) => request.id(),
            Self::Update(amendment) => &amendment.id,
        }
    }

    /// A rerun, or an update, must not count its own request twice.
    fn others(self, job: Job, holdings: &Holdings) -> Vec<Charge> {
        let (id, now) = (self.id(), job.now());
        holdings.charges(|request| request.is_at(id) && request.is_live(now), job.catalog, now)
    }

    async fn check(self, job: Job<'_>, gate: Gate<'_>) -> Result<(), Denial> {
        match self {
            Self::Create(request) => {
                gate.check(&Proposal::of_request(request, job.catalog), job.now())
            }
            Self::Update(amendment) => gate.check_amendment(job, amendment).await,
        }
    }

    /// The request as the change would leave it.
    async fn expected(self, job: Job<'_>) -> Result<Request, Denial> {
        Ok(match self {
            Self::Create(request) => request.expected(),
            Self::Update(amendment) => amendment.applied_to(&read_amended(job, amendment).await?),
        })
    }

    async fn send(self, change: &Change<'_>, gate: Gate<'_>) -> Result<Done, Failure> {
        match self {
            Self::Create(request) => change.create(request, gate).await,
            Self::Update(amendment) => change.update(amendment, gate).await,
        }
    }

    /// The entry stays open, and counts, unless the change is shown or has certainly failed.
    fn close(self, job: Job, ledger: &mut Ledger, entry: &Entry, outcome: &Result<Done, Failure>) {
        let shows_it = |resource: &Resource| match self {
            Self::Create(_) => true,
            Self::Update(amendment) => resource.reflects(amendment) != Some(false),
        };
        let made = match outcome {
            Ok(Done::Finished(_, Some(resource))) if shows_it(resource) => {
                resource.request(job.catalog)
            }
            Ok(_) | Err(Failure::Unknown(_)) => return ledger.put(entry.clone()),
            Err(failure) => match failure.made() {
                Some(request) => request.clone(),
                None => return ledger.remove(entry.id),
            },
        };
        ledger.put(entry.shown_as(&made, job.now()));
    }
}

/// What the ledger says to a delete.
pub enum Clearance {
    /// It may go ahead. The request has been written down, if Google shows one.
    Given(Option<Box<Request>>),
    /// A call may land until then. Only the name that a delete would free keeps a late insert from
    /// buying the request again.
    NotBefore(Time),
}

/// Writes down a request that is about to be deleted. A delete must not go ahead after an error.
pub async fn before_delete(job: Job<'_>, store: &Store, id: &Id) -> Result<Clearance, Unavailable> {
    let request = job.get(Collection::Requests, id).await.map_err(Unavailable::Requests)?;
    let request = request.map(|resource| resource.request(job.catalog));
    let note = |ledger: &mut Ledger| request.iter().for_each(|it| ledger.note(it, job.now()));
    let ledger = write(job, store, note).await?;

    let is_its = |entry: &&Entry| entry.request_at(&id.project).as_ref() == Some(id);
    let entries = ledger.entries.iter().filter(is_its);
    Ok(match entries.filter_map(|entry| entry.may_land_until(job.now())).max() {
        Some(time) => Clearance::NotBefore(time),
        None => Clearance::Given(request.map(Box::new)),
    })
}

/// Outside calendar mode a request can be deleted while it is live, and is then never billed.
pub async fn after_delete(job: Job<'_>, store: &Store, request: &Request) {
    let now = job.now();
    if !request.calendar
        && request.is_live(now)
        && request.is_billed(now)
        && let Err(why) = write(job, store, |ledger| ledger.note_cancelled(request, now)).await
    {
        job.report(Event::GoingOnWithout(&why));
    }
}

async fn write(
    job: Job<'_>,
    store: &Store,
    edit: impl FnOnce(&mut Ledger),
) -> Result<Ledger, Unavailable> {
    let lock = Lock::take(job.restarted(), store).await?;
    lock.release_after(job, lock.record(job, edit)).await?;
    Ok(lock.ledger())
}
