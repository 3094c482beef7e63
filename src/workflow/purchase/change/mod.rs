//! Makes one change, once, and finds out what became of it.
//!
//! Every way out is a success that was seen, a failure that is proved, or [`Failure::Unknown`].
//! That a read shows no trace of a change proves nothing, since reads may lag.

mod gate;
mod outcome;

use std::cell::Cell;

use chrono::TimeDelta;
use uuid::Uuid;

pub use self::gate::{Commitment, Denial, Effect, Gate, Passed};
pub use self::outcome::{Comparison, Done, Failure};
use crate::api::{self, Attempted, Call, Collection, Operation, Resource};
use crate::domain::compute::amendment::Amendment;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::draft::Checked;
use crate::domain::compute::request::{Request, Stage};
use crate::domain::compute::reservation::ShareChange;
use crate::domain::values::choice::{Milestone, Planning};
use crate::domain::values::names::Id;
use crate::domain::values::time::{CLOCK_SKEW, Time};
use crate::workflow::fleet::wait::{self, Stop};
use crate::workflow::{Backoff, Event, Job, LONGEST_LAG, PendingChange};

/// A refused read is tried this often, since so much depends on it.
const MOST_REFUSALS: u32 = 4;

/// What the resource, or its absence, says of a change.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    Made,
    /// It agrees as far as it can be compared.
    Consistent,
    NotYet,
    /// It is not as it was sent, and may be this change's work all the same.
    Differs,
    /// It is such that the change cannot have been made.
    Impossible,
}

type Judge<'a> = &'a dyn Fn(Option<&Resource>) -> Evidence;

pub struct Change<'a> {
    job: Job<'a>,
    /// Bounds the attempts to send, where those must end sooner than the polls.
    sending: Job<'a>,
    pub waits: bool,
    /// The request, by which the user knows the change.
    id: Id,
    /// What is changed, and read back.
    pub target: (Collection, Id),
    request_id: Cell<Uuid>,
    /// The user gave the request ID, so the server may have seen it before.
    may_be_replay: bool,
    /// An attempt may have taken effect without saying so.
    in_doubt: Cell<bool>,
}

impl<'a> Change<'a> {
    pub fn new(job: Job<'a>, id: Id, request_id: Option<Uuid>) -> Self {
        let (may_be_replay, request_id) =
            (request_id.is_some(), request_id.unwrap_or_else(Uuid::new_v4));
        Self {
            job,
            sending: job,
            waits: true,
            target: (Collection::Requests, id.clone()),
            id,
            request_id: Cell::new(request_id),
            may_be_replay,
            in_doubt: Cell::new(false),
        }
    }

    pub fn pending(&self) -> PendingChange {
        PendingChange {
            id: self.id.clone(),
            request_id: Some(self.request_id.get()),
            collection: self.target.0,
        }
    }

    /// True if an attempt had no clear answer. It may then land later, whatever came of the others.
    pub fn was_in_doubt(&self) -> bool {
        self.in_doubt.get()
    }

    /// Sends it under an ID that the ledger has for this very change.
    pub fn under(self, request_id: Option<Uuid>) -> Self {
        self.request_id.update(|own| request_id.unwrap_or(own));
        self
    }

    /// Gives it the whole timeout again, with no attempt to send after `not_after`.
    pub fn restart(&mut self, not_after: Time) {
        self.job = self.job.restarted();
        self.sending = self.job.until(not_after);
    }

    pub async fn make(&self, passed: &Passed<'_>) -> Result<Done, Failure> {
        match passed.commitment() {
            Commitment::Create(request) => self.create(request).await,
            Commitment::Update(amendment) => self.update(amendment).await,
            Commitment::Share(change) => self.share(change).await,
        }
    }

    async fn create(&self, request: &Checked) -> Result<Done, Failure> {
        let compare = |resource: &Resource| {
            let held = resource.request(self.job.catalog);
            let mut differences = request.differences(&held);
            differences.retain(|difference| *difference != Difference::SharingUnclear);
            Comparison { held: held.into(), differences }
        };
        let before_sending = self.job.now() - CLOCK_SKEW;
        let is_older = |held: &Request| held.created.is_some_and(|time| time < before_sending);
        let judge = |resource: Option<&Resource>| match resource.map(compare) {
            None => Evidence::NotYet,
            Some(Comparison { held, .. }) if held.window.is_none() => Evidence::Consistent,
            Some(Comparison { differences, .. }) if differences.is_empty() => Evidence::Made,
            Some(Comparison { held, .. }) if is_older(&held) => Evidence::Impossible,
            Some(_) => Evidence::Differs,
        };
        let operation = match self.apply(Call::insert(request), &judge).await {
            Ok(Some(operation)) if !self.waits => return Ok(Done::Started(operation)),
            Ok(operation) => operation,
            Err(failure) if failure.says_name_is_taken() => {
                let existing = self.read(self.job).await.ok().flatten();
                return Err(Failure::Taken(failure.words(), existing.as_ref().map(compare)));
            }
            Err(failure) => return Err(failure),
        };

        let mut resource = self.read_back().await?;
        if matches!(judge(Some(&resource)), Evidence::Differs | Evidence::Impossible) {
            let comparison = compare(&resource);
            return Err(if self.may_be_replay {
                Failure::Replayed(Some(comparison))
            } else {
                Failure::NotAsSent(comparison)
            });
        }
        let held = resource.request(self.job.catalog);
        let is_submitted = request.options.planning == Some(Planning::Submitted);
        let awaits_decision = self.waits && request.is_calendar() && is_submitted;
        if held.reported_stage().is_dead_end() {
            return Err(Failure::Ended(held.into()));
        } else if awaits_decision && !held.reported_stage().has_reached(Milestone::Approved) {
            resource = decision(self.job, &self.id).await?;
        }
        Ok(Done::Finished(operation, Some(resource)))
    }

    async fn update(&self, amendment: &Amendment) -> Result<Done, Failure> {
        let judge =
            |resource: Option<&Resource>| match resource.map(|it| (it, it.reflects(amendment))) {
                Some((_, Some(true))) => Evidence::Made,
                Some((_, None)) => Evidence::Consistent,
                Some((resource, _)) if resource.request(self.job.catalog).calendar => {
                    Evidence::Impossible
                }
                _ => Evidence::NotYet,
            };
        self.alter(Call::update(amendment), &judge).await
    }

    /// Google may take a cancel only from `PROCURING`. So one that fails although it is in time is
    /// sent once more in that state.
    pub async fn cancel(&self) -> Result<Done, Failure> {
        // gcap's deadline errs a little early.
        let lately = self.job.now() - TimeDelta::hours(1);
        let judge =
            |resource: Option<&Resource>| match resource.map(|it| it.request(self.job.catalog)) {
                Some(held) if held.reported_stage() == Stage::Cancelled => Evidence::Made,
                Some(held) if held.calendar && held.cancel_deadline(lately).is_none() => {
                    Evidence::Impossible
                }
                _ => Evidence::NotYet,
            };
        let failure = match self.alter(Call::cancel(&self.id), &judge).await {
            Err(failure) if failure.may_be_about_state() => failure,
            outcome => return outcome,
        };
        let is_in_time = self.read(self.job).await.ok().flatten().is_some_and(|resource| {
            let request = resource.request(self.job.catalog);
            request.calendar && request.cancel_deadline(lately).is_some()
        });
        if !is_in_time || wait::until(self.job, &self.id, Milestone::Procuring, true).await.is_err()
        {
            return Err(failure);
        }
        // Under the same ID, Google might only repeat its refusal.
        self.request_id.set(Uuid::new_v4());
        self.alter(Call::cancel(&self.id), &judge).await
    }

    /// After a cancel that failed: true if somebody else has got there first.
    pub async fn finds_it_ended(&self) -> bool {
        let latest = self.read(self.job.restarted().within(LONGEST_LAG)).await.ok().flatten();
        latest.is_some_and(|it| !it.request(self.job.catalog).is_live(self.job.now()))
    }

    pub async fn delete(&self) -> Result<Done, Failure> {
        let judge =
            |resource: Option<&Resource>| match resource.map(|it| it.request(self.job.catalog)) {
                None => Evidence::Made,
                Some(held) if held.calendar && held.stage(self.job.now()).is_live() => {
                    Evidence::Impossible
                }
                Some(_) => Evidence::NotYet,
            };
        match self.apply(Call::delete(&self.id), &judge).await? {
            Some(operation) if !self.waits => Ok(Done::Started(operation)),
            operation => {
                self.rule_out_replay(&judge).await.map(|()| Done::Finished(operation, None))
            }
        }
    }

    /// Success is what the reservation shows, in case the API takes a path that it does not act on.
    async fn share(&self, change: &ShareChange) -> Result<Done, Failure> {
        let judge = |resource: Option<&Resource>| match resource
            .map(|it| it.reservation(self.job.catalog).reflects(change))
        {
            Some(Some(true)) => Evidence::Made,
            Some(None) => Evidence::Consistent,
            _ => Evidence::NotYet,
        };
        let done = self.alter(Call::share(change), &judge).await?;
        if self.waits && !self.is_seen(&judge).await? {
            return Err(Failure::Unknown(
                "the call succeeded, but the reservation does not show it".into(),
            ));
        }
        Ok(done)
    }

    async fn alter(&self, call: Call<Operation>, judge: Judge<'_>) -> Result<Done, Failure> {
        match self.apply(call, judge).await? {
            Some(operation) if !self.waits => Ok(Done::Started(operation)),
            operation => {
                self.rule_out_replay(judge).await?;
                Ok(Done::Finished(operation, Some(self.read_back().await?)))
            }
        }
    }

    /// Gives the operation, unless it was the resource that showed the change as made.
    async fn apply(
        &self,
        call: Call<Operation>,
        judge: Judge<'_>,
    ) -> Result<Option<Operation>, Failure> {
        self.job.report(Event::Sending(&self.pending()));
        let Attempted { result, in_doubt } =
            self.sending.send_change(&call.once(self.request_id.get())).await;
        self.in_doubt.update(|earlier| earlier || in_doubt);
        let failure = match result {
            Ok(operation) if self.is_of_another_resource(&operation) => {
                return Err(Failure::Replayed(None));
            }
            Ok(operation) => match self.finish(operation, judge).await? {
                Some(failed) if !failed.errors().is_empty() => {
                    self.in_doubt.update(|earlier| earlier || failed.leaves_doubt());
                    Failure::Failed(failed.errors())
                }
                done => return Ok(done),
            },
            Err(error) => Failure::Refused(error),
        };
        if !self.in_doubt.get() {
            return Err(failure);
        }
        let is_settled =
            |it: Option<&Resource>| !matches!(judge(it), Evidence::NotYet | Evidence::Consistent);
        let resource = self.read_until(self.job.within(LONGEST_LAG), is_settled).await;
        match resource.map(|resource| judge(resource.as_ref())) {
            Ok(Evidence::Made) => Ok(None),
            Ok(Evidence::Impossible) => Err(failure),
            Ok(Evidence::Differs) => Err(Failure::Unknown(
                "its reply was lost, and a new request of that name is not as it was sent".into(),
            )),
            _ => Err(Failure::Unknown(failure.words())),
        }
    }

    /// Polls the operation, and the resource whenever the operation cannot be read.
    async fn finish(
        &self,
        mut operation: Operation,
        judge: Judge<'_>,
    ) -> Result<Option<Operation>, Failure> {
        let (call, name) = (Call::wait(&self.id, &operation), operation.name().to_owned());
        let (mut pauses, mut is_forbidden, mut why) = (Backoff::default(), false, String::new());
        while self.waits && !operation.is_done() {
            self.job.report(Event::AwaitingOperation(&name));
            let mut is_unread = is_forbidden;
            if !is_forbidden {
                match self.job.send(&call).await {
                    Ok(latest) => (operation, why) = (latest, format!("{name} is still running")),
                    Err(error) if error.is_forbidden() => {
                        self.job.report(Event::OperationForbidden);
                        (is_forbidden, is_unread) = (true, true);
                        why = format!("{name} cannot be read without compute.zoneOperations.get");
                    }
                    Err(error) => {
                        (is_unread, why) = (true, format!("{name} cannot be read: {error}"))
                    }
                }
            }
            if is_unread
                && self.read(self.job).await.is_ok_and(|it| judge(it.as_ref()) == Evidence::Made)
            {
                return Ok(None);
            } else if !operation.is_done() && !pauses.sleep(self.job).await {
                return Err(Failure::Unknown(why));
            }
        }
        for warning in operation.warnings() {
            self.job.report(Event::OperationWarning(&warning));
        }
        Ok(Some(operation))
    }

    fn is_of_another_resource(&self, operation: &Operation) -> bool {
        // A numeric ID may stand for the name, on either side.
        let is_name = |name: &str| name.parse::<u64>().is_err();
        let is_other = |target: &str| {
            is_name(target) && is_name(&self.target.1.name) && target != &*self.target.1.name
        };
        self.may_be_replay && operation.target().is_some_and(is_other)
    }

    /// Under a request ID that it has seen, the server reports the old success and does nothing.
    async fn rule_out_replay(&self, judge: Judge<'_>) -> Result<(), Failure> {
        if self.may_be_replay && !self.is_seen(judge).await? {
            return Err(Failure::Replayed(None));
        }
        Ok(())
    }

    async fn is_seen(&self, judge: Judge<'_>) -> Result<bool, Failure> {
        let agrees =
            |it: Option<&Resource>| matches!(judge(it), Evidence::Made | Evidence::Consistent);
        match self.read_until(self.job.within(LONGEST_LAG), agrees).await {
            Ok(resource) => Ok(agrees(resource.as_ref())),
            Err(error) => Err(Failure::Unknown(format!("its result cannot be read: {error}"))),
        }
    }

    async fn read_back(&self) -> Result<Resource, Failure> {
        let job = if self.may_be_replay { self.job.within(LONGEST_LAG) } else { self.job };
        let why = match self.read_until(job, |resource| resource.is_some()).await {
            Ok(Some(resource)) => return Ok(resource),
            Ok(None) => "the request is not to be found".into(),
            Err(error) => format!("the request cannot be read: {error}"),
        };
        Err(Failure::Unknown(format!("the change was accepted, but {why}")))
    }

    /// Gives the last read, once it is the one wanted or the job's time is up.
    async fn read_until(
        &self,
        job: Job<'_>,
        is_wanted: impl Fn(Option<&Resource>) -> bool,
    ) -> Result<Option<Resource>, api::Error> {
        let (mut pauses, mut refusals) = (Backoff::default(), 0);
        loop {
            let read = self.read(job).await;
            refusals += u32::from(read.as_ref().is_err_and(|error| !error.cause.is_transient()));
            let is_over =
                refusals == MOST_REFUSALS || read.as_ref().is_ok_and(|it| is_wanted(it.as_ref()));
            if is_over || !pauses.sleep(job).await {
                return read;
            }
        }
    }

    async fn read(&self, job: Job<'_>) -> Result<Option<Resource>, api::Error> {
        job.get(self.target.0, &self.target.1).await
    }
}

/// Waits for Google to approve a request that exists.
async fn decision(job: Job<'_>, id: &Id) -> Result<Resource, Failure> {
    wait::until(job, id, Milestone::Approved, true).await.map_err(|stop| match stop {
        Stop::DeadEnd(held) => Failure::Ended(held),
        Stop::Pending(held) => {
            Failure::Unknown(format!("it exists, and was still {} when last read", held.state))
        }
        Stop::Unseen(error) | Stop::Failed(error) => {
            Failure::Unknown(format!("it was created, but its state cannot be read: {error}"))
        }
    })
}
