//! The one layer that retries, and the deadline that bounds it.
//!
//! Every call is safe to repeat: it reads, or it carries a request ID.

use std::cell::Cell;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::call::Reply;
use super::transport::Attempt;
use super::{Call, Cause, Error, Transport};
use crate::auth::Token;
use crate::clock::Clock;

const ATTEMPTS: usize = 6;
/// Rate limits refill on the minute, and a change in doubt is worth the longer wait.
const EXTENDED_ATTEMPTS: usize = 10;

pub struct Client {
    pub transport: Transport,
    pub longest_pause: Duration,
    timeout: Option<Duration>,
    /// In [`Clock::ticks`].
    deadline: Cell<Duration>,
}

pub struct Attempted<T> {
    pub result: Result<T, Error>,
    /// An attempt that gave no clear answer may have taken effect.
    pub in_doubt: bool,
}

impl Client {
    pub fn new(transport: Transport, timeout: Option<Duration>) -> Self {
        let client =
            Self { transport, longest_pause: Duration::MAX, timeout, deadline: Cell::default() };
        client.restart_timeout();
        client
    }

    pub fn clock(&self) -> &Clock {
        &self.transport.clock
    }

    /// Time spent at a prompt, or between two looks for capacity, does not count.
    pub fn restart_timeout(&self) {
        self.allow(self.timeout.unwrap_or(Duration::MAX));
    }

    pub fn allow(&self, time: Duration) {
        self.deadline.set(self.clock().ticks().saturating_add(time));
    }

    /// Sleeps between two polls, leaving time for a last one. False once there is none.
    pub async fn pause(&self, length: Duration) -> bool {
        const LAST_POLL: Duration = Duration::from_millis(500);
        let (left, length) = (self.time_left(), length.min(self.longest_pause));
        let has_time = left > LAST_POLL * 2;
        self.clock().sleep(if has_time { length.min(left - LAST_POLL) } else { left }).await;
        has_time
    }

    pub async fn send<T: Reply>(&self, call: &Call<T>) -> Result<T, Error> {
        self.persist(call, false).await.result
    }

    pub async fn send_change<T: Reply>(&self, call: &Call<T>) -> Attempted<T> {
        self.persist(call, true).await
    }

    async fn persist<T: Reply>(&self, call: &Call<T>, is_change: bool) -> Attempted<T> {
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(200))
            .with_max_delay(Duration::from_secs(20))
            .without_max_times()
            .with_jitter()
            .build();
        let (mut attempts, mut in_doubt, mut rejected) = (0, false, None);
        loop {
            attempts += 1;
            let (cause, asked_wait) = match self.attempt(call, &mut rejected).await {
                Ok(reply) => return Attempted { result: Ok(reply), in_doubt },
                Err(failure) => failure,
            };
            in_doubt |= is_change && cause.leaves_doubt();
            let most = if in_doubt || cause.is_rate_limit() { EXTENDED_ATTEMPTS } else { ATTEMPTS };
            let wait = backoff.next().max(asked_wait).unwrap_or_default();
            if !cause.is_transient() || attempts >= most || wait >= self.time_left() {
                return Attempted { result: Err(Error { cause, attempts }), in_doubt };
            }
            self.transport
                .note(|| format!("attempt {attempts} failed: {cause}; again in {wait:.1?}"));
            self.clock().sleep(wait).await;
        }
    }

    /// A 401 earns one new token for the whole call; `rejected` remembers that it was had.
    async fn attempt<T: Reply>(
        &self,
        call: &Call<T>,
        rejected: &mut Option<Token>,
    ) -> Result<T, (Cause, Option<Duration>)> {
        let mut token = self.token(None).await?;
        let mut body = self.exchange(call, token.as_ref()).await;
        if rejected.is_none() && body.as_ref().is_err_and(|(cause, _)| cause.status() == Some(401))
        {
            let fresh = self.token(token.as_ref()).await?;
            *rejected = std::mem::replace(&mut token, fresh);
            if token.as_ref().map(|new| &new.secret) != rejected.as_ref().map(|old| &old.secret) {
                body = self.exchange(call, token.as_ref()).await;
            }
        }
        // One check of the whole reply is quicker than serde's check of each string.
        let decoded = match str::from_utf8(&body?) {
            Ok(text) => T::decode(text),
            Err(_) => Err("it is not UTF-8 text".into()),
        };
        decoded.map_err(|why| (Cause::Garbled(why), None))
    }

    async fn token(
        &self,
        rejected: Option<&Token>,
    ) -> Result<Option<Token>, (Cause, Option<Duration>)> {
        let Some(auth) = self.transport.auth() else { return Ok(None) };
        match tokio::time::timeout(self.time_left(), auth.token(rejected)).await {
            Ok(token) => token.map(Some).map_err(|error| (error.into(), None)),
            Err(_) => Err((Cause::TimedOut, None)),
        }
    }

    async fn exchange<T>(
        &self,
        call: &Call<T>,
        token: Option<&Token>,
    ) -> Result<Vec<u8>, (Cause, Option<Duration>)> {
        let timeout = call.attempt_timeout.min(self.time_left());
        if timeout.is_zero() {
            return Err((Cause::TimedOut, None));
        }
        let (url, body) =
            (call.url(&self.transport.endpoint), call.body.as_ref().map(ToString::to_string));
        self.transport.send(Attempt { method: &call.method, url, body, timeout }, token).await
    }

    fn time_left(&self) -> Duration {
        self.deadline.get().saturating_sub(self.clock().ticks())
    }
}
