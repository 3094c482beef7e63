//! Makes one change, once, and finds out what became of it.
//!
//! Every way out is a success that was seen, a failure that is certain, or [`Failure::Unknown`].

use std::time::Duration;

use uuid::Uuid;

use super::wait::{self, Stop};
use super::{Event, Job};
use crate::api::{self, Attempted, Call, Collection, Operation, Resource};
use crate::domain::choice::{Milestone, Planning};
use crate::domain::expectation::{Difference, Expectation};
use crate::domain::lifecycle::{Holding, Stage};
use crate::domain::names::Id;
use crate::domain::request::{Amendment, Checked};

/// A read may lag behind a write, so one that disappoints is repeated.
const READS: u32 = 4;

#[derive(Clone)]
pub struct PendingChange {
    pub id: Id,
    /// Nil for a request that an earlier run sent.
    pub request_id: Uuid,
}

pub enum Failure {
    Refused(api::Error),
    /// Refused after an attempt that had no answer, of which reading shows no trace.
    Traceless(api::Error),
    /// The operation ended with these errors.
    Failed(Vec<String>),
    /// The name is in use. The request that has it, if it could be read, and how that differs.
    Taken(api::Error, Option<(Box<Holding>, Vec<Difference>)>),
    /// It was created, and then declined, failed or cancelled.
    Ended(Box<Holding>),
    /// It may have taken effect, or still may.
    Unknown(String),
}

pub enum Done {
    /// Accepted, and not waited for.
    Started(Operation),
    /// There is no operation if its reply was lost, and no resource after a delete.
    Finished(Option<Operation>, Option<Resource>),
}

pub struct Change<'a> {
    pub job: Job<'a>,
    pub pending: PendingChange,
    pub waits: bool,
}

/// Whether the resource, or its absence, shows the change as made. `None` if it does not say.
type Evidence<'a> = &'a dyn Fn(Option<&Resource>) -> Option<bool>;

impl Change<'_> {
    pub async fn create(&self, request: &Checked) -> Result<Done, Failure> {
        let expected = Expectation::exactly(request);
        let is_ours =
            |held: Option<&Resource>| match held.map(|held| held.holding(self.job.catalog)) {
                Some(held) => held.window.map(|_| expected.differences(&held).is_empty()),
                None => Some(false),
            };
        let operation = match self.apply(Call::insert(request), &is_ours).await {
            Ok(Some(operation)) if !self.waits => return Ok(Done::Started(operation)),
            Err(Failure::Refused(error)) if error.is(409) => {
                let held =
                    self.read().await.ok().flatten().map(|held| held.holding(self.job.catalog));
                let compared = held.map(|held| (expected.differences(&held), held));
                return Err(Failure::Taken(
                    error,
                    compared.map(|(parts, held)| (held.into(), parts)),
                ));
            }
            other => other?,
        };
        let is_submitted = request.options.planning == Some(Planning::Submitted);
        let resource = if self.waits && request.is_calendar() && is_submitted {
            self.decision().await?
        } else {
            self.read_back().await?
        };
        match resource.holding(self.job.catalog) {
            held if held.reported_stage().is_dead_end() => Err(Failure::Ended(held.into())),
            _ => Ok(Done::Finished(operation, Some(resource))),
        }
    }

    pub async fn update(&self, amendment: &Amendment) -> Result<Done, Failure> {
        let is_amended =
            |held: Option<&Resource>| Some(held.is_some_and(|held| held.reflects(amendment)));
        self.alter(Call::update(amendment), &is_amended).await
    }

    pub async fn cancel(&self) -> Result<Done, Failure> {
        let is_cancelled = |held: Option<&Resource>| {
            Some(held.is_some_and(|held| {
                held.holding(self.job.catalog).reported_stage() == Stage::Cancelled
            }))
        };
        self.alter(Call::cancel(&self.pending.id), &is_cancelled).await
    }

    pub async fn delete(&self) -> Result<Done, Failure> {
        Ok(match self.apply(Call::delete(&self.pending.id), &|held| Some(held.is_none())).await? {
            Some(operation) if !self.waits => Done::Started(operation),
            operation => Done::Finished(operation, None),
        })
    }

    /// Waits for Google to approve a request that exists.
    pub async fn decision(&self) -> Result<Resource, Failure> {
        let approved = wait::until(self.job, &self.pending.id, Milestone::Approved, READS);
        approved.await.map_err(|stop| match stop {
            Stop::DeadEnd(held) => Failure::Ended(held),
            Stop::Pending(held) => {
                Failure::Unknown(format!("it exists, and was still {} when last read", held.state))
            }
            Stop::Unseen(error) | Stop::Failed(error) => {
                Failure::Unknown(format!("it was created, but its state cannot be read: {error}"))
            }
        })
    }

    async fn alter(&self, call: Call<Operation>, evidence: Evidence<'_>) -> Result<Done, Failure> {
        Ok(match self.apply(call, evidence).await? {
            Some(operation) if !self.waits => Done::Started(operation),
            operation => Done::Finished(operation, Some(self.read_back().await?)),
        })
    }

    /// Gives the operation, unless it was the resource that showed the change as made.
    async fn apply(
        &self,
        call: Call<Operation>,
        evidence: Evidence<'_>,
    ) -> Result<Option<Operation>, Failure> {
        self.job.report(Event::Sending(&self.pending));
        let Attempted { result, in_doubt } =
            self.job.send_change(&call.once(self.pending.request_id)).await;
        let failure = match result {
            Ok(operation) => match self.finish(operation, evidence).await? {
                Some(failed) if !failed.errors().is_empty() => Failure::Failed(failed.errors()),
                done => return Ok(done),
            },
            Err(error) => Failure::Refused(error),
        };
        if in_doubt { self.settle(failure, evidence).await.map(|()| None) } else { Err(failure) }
    }

    async fn finish(
        &self,
        mut operation: Operation,
        evidence: Evidence<'_>,
    ) -> Result<Option<Operation>, Failure> {
        let call = Call::wait(&self.pending.id, &operation);
        let (mut pause, mut refusals) = (Duration::from_millis(200), 0);
        while self.waits && !operation.is_done() {
            self.job.report(Event::AwaitingOperation(operation.name()));
            let why = match self.job.send(&call).await {
                Ok(latest) if latest.is_done() => {
                    operation = latest;
                    break;
                }
                Ok(_) => format!("{} is still running", operation.name()),
                Err(error) => {
                    if self.read().await.is_ok_and(|held| evidence(held.as_ref()) == Some(true)) {
                        return Ok(None);
                    }
                    refusals += u32::from(!error.cause.is_transient());
                    format!("{} cannot be read: {error}", operation.name())
                }
            };
            if refusals == READS || !self.job.pause(pause).await {
                return Err(Failure::Unknown(why));
            }
            pause = (pause * 2).min(Duration::from_secs(5));
        }
        for warning in operation.warnings() {
            self.job.report(Event::OperationWarning(&warning));
        }
        Ok(Some(operation))
    }

    /// The last attempt failed, but an earlier one may not have. The resource decides.
    async fn settle(&self, failure: Failure, evidence: Evidence<'_>) -> Result<(), Failure> {
        let (words, is_verdict, says_exists) = match &failure {
            Failure::Refused(error) => (
                error.to_string(),
                error.refusal().is_some() && !error.cause.is_transient(),
                error.is(409),
            ),
            Failure::Failed(errors) => (
                errors.join("; "),
                true,
                errors.iter().any(|error| error.contains("ALREADY_EXISTS")),
            ),
            _ => return Err(failure),
        };
        let Ok(held) = self.read_until(evidence).await else { return Err(Failure::Unknown(words)) };
        match evidence(held.as_ref()) {
            Some(true) => Ok(()),
            Some(false) if is_verdict && held.is_some() => Err(failure),
            Some(false) if is_verdict && !says_exists => Err(match failure {
                Failure::Refused(error) => Failure::Traceless(error),
                failed => failed,
            }),
            _ => Err(Failure::Unknown(words)),
        }
    }

    async fn read_back(&self) -> Result<Resource, Failure> {
        let unseen = |why| Failure::Unknown(format!("the change was made, but {why}"));
        let held = self.read_until(&|held| Some(held.is_some())).await;
        held.map_err(|error| unseen(format!("the request cannot be read: {error}")))?
            .ok_or_else(|| unseen("the request is not to be found".into()))
    }

    async fn read_until(&self, evidence: Evidence<'_>) -> Result<Option<Resource>, api::Error> {
        let mut held = self.read().await?;
        for read in 1..READS {
            if evidence(held.as_ref()) == Some(true) {
                break;
            }
            self.job.pause(Duration::from_millis(250) * 2_u32.pow(read - 1)).await;
            held = self.read().await?;
        }
        Ok(held)
    }

    async fn read(&self) -> Result<Option<Resource>, api::Error> {
        match self.job.send(&Call::get(Collection::Requests, &self.pending.id)).await {
            Err(error) if error.is(404) => Ok(None),
            read => read.map(Some),
        }
    }
}
