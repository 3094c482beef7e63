//! A piece of work against the API, and the time that it has.
//!
//! - A **job** is what a workflow is handed: the client, the catalogue, the policies, a place to
//!   report to, and an allowance. A job is `Copy`, and a method such as [`Job::within`] gives a
//!   changed copy and leaves the original alone.
//! - An **allowance** is what a job may spend on its calls: time, attempts and retries. Its
//!   **patience** is how long any one call may go unanswered.
//! - A **run** is one use of a gcap command, from start to exit.
//! - An **event** is something that a job reports, for the caller to put into words.
//! - A **poll** is one of the repeated tries in a wait. [`Backoff`] spaces polls out, within the
//!   job's time.
//! - A **look** is, in this folder, one of the repeated searches for capacity. [`PollSchedule`]
//!   spaces looks out, within a time of its own.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Job`], through which calls are sent, and the two ways to pause |
//! | [`events`] | The events, and the trait that receives them |
//! | [`lists`] | Reading every page of a list |

pub mod events;
pub mod lists;

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff};

use super::{Event, Progress};
use crate::api::{
    self, Allowance, Attempted, Call, Client, Collection, Deadline, Listing, Page, Reply, Resource,
};
use crate::domain::catalog::Catalog;
use crate::domain::policy::Policies;
use crate::domain::values::names::Id;
use crate::domain::values::problems::Rule;
use crate::domain::values::time::Time;

/// Reads the policy files.
pub type PolicySource = dyn Fn(&Catalog) -> Policies;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub client: &'a Client,
    pub catalog: &'a Catalog,
    /// The policies as they were when the run began.
    pub policies: &'a Policies,
    policy_source: &'a PolicySource,
    progress: &'a dyn Progress,
    timeout: Duration,
    /// No restart gives the job time past this.
    last_deadline: Deadline,
    allowance: Allowance,
}

impl<'a> Job<'a> {
    pub fn new(
        client: &'a Client,
        catalog: &'a Catalog,
        policies: &'a Policies,
        policy_source: &'a PolicySource,
        progress: &'a dyn Progress,
        timeout: Duration,
    ) -> Self {
        Self {
            client,
            catalog,
            policies,
            policy_source,
            progress,
            timeout,
            last_deadline: Deadline::after(Duration::MAX, client.clock()),
            allowance: Allowance {
                deadline: Deadline::after(timeout, client.clock()),
                attempts: usize::MAX,
                may_retry: true,
                patience: Duration::MAX,
                began: client.clock().ticks(),
                rate_limits: client.rate_limits.get(),
                not_after: Time::MAX_UTC,
            },
        }
    }

    /// A copy of the job with the whole timeout ahead of it, so that time spent at a prompt or
    /// between two looks does not count. The copy drops any limit set by [`Self::within`].
    pub fn restarted(mut self) -> Self {
        self.allowance.deadline =
            Deadline::after(self.timeout, self.client.clock()).min(self.last_deadline);
        self.allowance.rate_limits = self.client.rate_limits.get();
        self.allowance.began = self.client.clock().ticks();
        self
    }

    /// A copy of the job with at most `length` left.
    pub fn within(mut self, length: Duration) -> Self {
        let deadline = Deadline::after(length, self.client.clock());
        self.allowance.deadline = self.allowance.deadline.min(deadline);
        self
    }

    /// A copy of the job with at most `length` left, however often it is restarted.
    pub fn at_most(mut self, length: Duration) -> Self {
        self.last_deadline = self.last_deadline.min(Deadline::after(length, self.client.clock()));
        self.restarted()
    }

    /// A copy of the job that gives up on a call once Google has had it for `length`. A wait in
    /// gcap's own queue does not count, nor does one for a rate limit.
    pub fn with_patience(mut self, length: Duration) -> Self {
        self.allowance.patience = length;
        self
    }

    /// A copy of the job for asking many places, where one that hangs must not take the whole
    /// timeout. A longer timeout than the usual five minutes gives each call longer too.
    pub fn searching(self) -> Self {
        /// Five times as long as calls are reported to take.
        const PATIENCE: Duration = Duration::from_secs(15);
        self.with_patience(PATIENCE.max(self.timeout / 20))
    }

    /// A copy of the job that begins no attempt at a call after this date and time.
    pub fn not_after(mut self, not_after: Time) -> Self {
        self.allowance.not_after = not_after;
        self
    }

    /// A copy of the job that may make at most `most` more attempts at calls. Attempts by other
    /// jobs on the same client count too.
    pub fn with_calls(mut self, most: usize) -> Self {
        self.allowance.attempts = self.client.attempts.get().saturating_add(most);
        self
    }

    /// A copy of the job that does not retry. This suits a call that must not hold others up, since
    /// calls queue behind one that is waiting out a rate limit.
    pub fn without_retries(mut self) -> Self {
        self.allowance.may_retry = false;
        self
    }

    /// True if any call of the client has met a rate limit since the job began or was restarted.
    pub fn was_rate_limited(self) -> bool {
        self.client.has_held_back(self.allowance)
    }

    pub fn is_out_of_time(self) -> bool {
        self.allowance.deadline.time_left(self.client.clock()).is_zero()
    }

    pub fn now(self) -> Time {
        self.client.clock().now()
    }

    /// Reads the policy files again, since a policy may have been tightened while the run waited
    /// for hours. A policy whose lock or prices are new to this run counts as broken.
    pub fn policies_on_disk(self) -> Policies {
        (self.policy_source)(self.catalog).forbidding_changes_since(self.policies)
    }

    pub fn report(self, event: Event) {
        self.progress.report(event);
    }

    /// Sends a call, and retries a transient failure as far as the allowance lets it.
    pub async fn send<T: Reply>(self, call: &Call<T>) -> Result<T, api::Error> {
        self.client.send(call, self.allowance).await
    }

    /// Sends a call as [`Self::send`] does, and also says whether an attempt that had no clear
    /// answer may have taken effect.
    pub async fn send_change<T: Reply>(self, call: &Call<T>) -> Attempted<T> {
        self.client.send_change(call, self.allowance).await
    }

    /// Reads one resource. Only the API's own 404 gives `None`; every other failure is an error.
    pub async fn get(
        self,
        collection: Collection,
        id: &Id,
    ) -> Result<Option<Resource>, api::Error> {
        match self.send(&Call::get(collection, id)).await {
            Err(error) if error.is(404) => Ok(None),
            read => read.map(Some),
        }
    }

    /// Reads pages until the last, or until there are `enough` items.
    pub async fn list(self, call: Call<Page>, enough: usize) -> Result<Listing, api::Error> {
        self.client.list(call, enough, self.allowance).await
    }

    /// Sleeps between two polls, for less than `length` if that leaves time for a last poll or the
    /// client allows no pause so long. If no poll fits, this sleeps out the time and gives false.
    async fn pause(self, length: Duration) -> bool {
        const LAST_POLL: Duration = Duration::from_millis(500);
        let clock = self.client.clock();
        let left = self.allowance.deadline.time_left(clock);
        let length = length.min(self.client.longest_pause);
        let has_time = left > LAST_POLL * 2;
        clock.sleep(if has_time { length.min(left - LAST_POLL) } else { left }).await;
        has_time
    }
}

/// The pauses between polls, each twice the last, up to a limit.
pub struct Backoff(ExponentialBackoff);

impl Backoff {
    pub fn up_to(longest: Duration) -> Self {
        Self(api::backoff(longest).build())
    }

    /// Sleeps for the next pause. Gives false once the job has no time for another poll.
    pub async fn sleep(&mut self, job: Job<'_>) -> bool {
        self.sleep_for_about(Duration::ZERO, job).await
    }

    /// Sleeps as [`Self::sleep`] does, with the pause raised to `least`. The job's deadline and the
    /// client's longest pause can still cut the sleep short.
    pub async fn sleep_for_about(&mut self, least: Duration, job: Job<'_>) -> bool {
        job.pause(self.0.next().unwrap_or_default().max(least)).await
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::up_to(Duration::from_secs(5))
    }
}

/// How long to keep looking for capacity, and how often.
#[derive(Clone, Copy)]
pub struct PollSchedule {
    until: Deadline,
    interval: Duration,
}

impl PollSchedule {
    pub fn new(job: Job, length: Duration, interval: Duration) -> Self {
        Self { until: Deadline::after(length, job.client.clock()), interval }
    }

    /// Reports `obstacle`, the reason why the last look failed, and sleeps until the next look.
    /// Gives false at once, with no report, if the schedule's time is up.
    pub async fn sleep(self, job: Job<'_>, obstacle: Rule) -> bool {
        let clock = job.client.clock();
        let left = self.until.time_left(clock);
        if left.is_zero() {
            return false;
        }
        let pause = self.interval.mul_f64(0.9 + fastrand::f64() / 5.0).min(left);
        job.report(Event::StillLooking { obstacle, next_look: clock.now() + pause });
        clock.sleep(pause).await;
        true
    }
}
