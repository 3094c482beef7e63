//! The steps that every kind of change takes: send the call, poll its operation, read the result.
//!
//! A reply can be lost, and an operation may be unreadable. The resource itself is then the only
//! witness, so each kind of change brings a [`Judge`] that says what a read of it proves.

use super::{Change, Done, Failure, Rejection};
use crate::api::{self, Attempted, Call, Operation, Resource};
use crate::domain::compute::sharing::Match;
use crate::workflow::purchase::LONGEST_LAG;
use crate::workflow::{Backoff, Event, Job};

/// Polling gives up after this many reads have failed for a lasting cause. One is not enough, since
/// the outcome of the change depends on the read.
const MOST_REFUSALS: u32 = 4;

/// What the resource, or its absence, says of a change.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    Made,
    /// The resource agrees with the change as far as the two can be compared.
    Consistent,
    /// The read shows no trace of the change, which may only mean that it lags.
    NotYet,
    /// The resource is not as it was sent, and may be this change's work all the same.
    Differs,
    /// The resource is in a state which proves that the change was not made.
    Impossible,
}

impl From<Match> for Evidence {
    fn from(reflected: Match) -> Self {
        match reflected {
            Match::Same => Self::Made,
            Match::Unclear => Self::Consistent,
            Match::Different => Self::NotYet,
        }
    }
}

/// Weighs one read. It is given nothing if Google says that the resource does not exist.
type Judge<'a> = &'a dyn Fn(Option<&Resource>) -> Evidence;

impl Change<'_> {
    pub(super) async fn send_and_read_back(
        &self,
        call: Call<Operation>,
        judge: Judge<'_>,
    ) -> Result<Done, Failure> {
        match self.send(call, judge).await? {
            Some(operation) if !self.waits => Ok(Done::Started(operation)),
            operation => {
                self.rule_out_replay(judge).await?;
                Ok(Done::Finished(operation, Some(self.read_back().await?)))
            }
        }
    }

    /// Sends the call and, if the change waits, polls its operation. After a failure that leaves
    /// doubt, it reads the resource for up to [`LONGEST_LAG`] and lets `judge` decide. Gives the
    /// operation, or none if it was the resource that showed the change as made.
    pub(super) async fn send(
        &self,
        call: Call<Operation>,
        judge: Judge<'_>,
    ) -> Result<Option<Operation>, Failure> {
        self.job.report(Event::Sending(&self.pending()));
        let Attempted { result, in_doubt } =
            self.sending.send_change(&call.once(self.request_id.get())).await;
        self.in_doubt.update(|earlier| earlier || in_doubt);
        let rejection = match result {
            Ok(operation) if self.is_of_another_resource(&operation) => {
                return Err(Rejection::Ignored.into());
            }
            Ok(operation) => match self.await_operation(operation, judge).await? {
                Some(failed) if !failed.errors().is_empty() => {
                    self.in_doubt.update(|earlier| earlier || failed.leaves_doubt());
                    Rejection::Failed(failed.errors())
                }
                done => return Ok(done),
            },
            Err(error) => Rejection::Refused(error),
        };
        if !self.in_doubt.get() {
            return Err(rejection.into());
        }
        let is_settled =
            |it: Option<&Resource>| !matches!(judge(it), Evidence::NotYet | Evidence::Consistent);
        let resource = self.read_until(self.job.within(LONGEST_LAG), is_settled).await;
        match resource.map(|resource| judge(resource.as_ref())) {
            Ok(Evidence::Made) => Ok(None),
            Ok(Evidence::Impossible) => Err(rejection.into()),
            Ok(Evidence::Differs) => Err(Failure::Unknown(
                "its reply was lost, and a new request of that name is not as it was sent".into(),
            )),
            _ => Err(Failure::Unknown(rejection.words())),
        }
    }

    /// Polls the operation until it is done, if the change waits. Whenever the operation cannot be
    /// read it reads the resource, and gives none if that shows the change as made.
    async fn await_operation(
        &self,
        mut operation: Operation,
        judge: Judge<'_>,
    ) -> Result<Option<Operation>, Failure> {
        let call = Call::wait(&self.id, &operation);
        let name = operation.name().to_owned();
        let mut pauses = Backoff::default();
        let mut is_forbidden = false;
        let mut why = String::new();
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

    /// Fails if the user gave the request ID and the resource does not come to show the change.
    /// Under a request ID that it has seen, the server reports the old success and does nothing.
    pub(super) async fn rule_out_replay(&self, judge: Judge<'_>) -> Result<(), Failure> {
        if self.may_be_replay && !self.is_seen(judge).await? {
            return Err(Rejection::Ignored.into());
        }
        Ok(())
    }

    /// Polls the resource for up to [`LONGEST_LAG`]. True once it agrees with the change.
    pub(super) async fn is_seen(&self, judge: Judge<'_>) -> Result<bool, Failure> {
        let agrees =
            |it: Option<&Resource>| matches!(judge(it), Evidence::Made | Evidence::Consistent);
        match self.read_until(self.job.within(LONGEST_LAG), agrees).await {
            Ok(resource) => Ok(agrees(resource.as_ref())),
            Err(error) => Err(Failure::Unknown(format!("its result cannot be read: {error}"))),
        }
    }

    /// Polls until the resource can be read. If it never can, the outcome of the change is unknown.
    pub(super) async fn read_back(&self) -> Result<Resource, Failure> {
        let job = if self.may_be_replay { self.job.within(LONGEST_LAG) } else { self.job };
        let why = match self.read_until(job, |resource| resource.is_some()).await {
            Ok(Some(resource)) => return Ok(resource),
            Ok(None) => "the request is not to be found".into(),
            Err(error) => format!("the request cannot be read: {error}"),
        };
        Err(Failure::Unknown(format!("the change was accepted, but {why}")))
    }

    /// Polls the resource, and gives the last read once it is the one wanted, the job's time is up
    /// or [`MOST_REFUSALS`] reads have been refused.
    async fn read_until(
        &self,
        job: Job<'_>,
        is_wanted: impl Fn(Option<&Resource>) -> bool,
    ) -> Result<Option<Resource>, api::Error> {
        let mut pauses = Backoff::default();
        let mut refusals = 0;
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

    pub(super) async fn read(&self, job: Job<'_>) -> Result<Option<Resource>, api::Error> {
        job.get(self.target.0, &self.target.1).await
    }
}
