//! The one layer that retries, within the deadline that it is given.
//!
//! Every call is safe to repeat: it reads, or carries a request ID or a precondition.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

use super::call::Reply;
use super::transport::Attempt;
use super::{Call, Cause, Error, Transport};
use crate::auth::Token;
use crate::clock::Clock;
use crate::http::Response;

const ATTEMPTS: usize = 6;
/// Rate limits refill on the minute, and a change in doubt is worth the longer wait.
const EXTENDED_ATTEMPTS: usize = 10;

pub struct Client {
    pub transport: Transport,
    pub longest_pause: Duration,
}

/// A reading of [`Clock::ticks`], so that it does not move when the date is set.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Duration);

impl Deadline {
    pub fn after(length: Duration, clock: &Clock) -> Self {
        Self(clock.ticks().saturating_add(length))
    }

    pub fn time_left(self, clock: &Clock) -> Duration {
        self.0.saturating_sub(clock.ticks())
    }
}

pub struct Attempted<T> {
    pub result: Result<T, Error>,
    /// An attempt that gave no clear answer may have taken effect.
    pub in_doubt: bool,
}

impl Client {
    pub fn clock(&self) -> &Clock {
        &self.transport.clock
    }

    pub async fn send<T: Reply>(&self, call: &Call<T>, deadline: Deadline) -> Result<T, Error> {
        self.retry(call, deadline, false).await.result
    }

    pub async fn send_change<T: Reply>(&self, call: &Call<T>, deadline: Deadline) -> Attempted<T> {
        self.retry(call, deadline, true).await
    }

    async fn retry<T: Reply>(
        &self,
        call: &Call<T>,
        deadline: Deadline,
        is_change: bool,
    ) -> Attempted<T> {
        let mut backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(200))
            .with_max_delay(Duration::from_secs(20))
            .without_max_times()
            .with_jitter()
            .build();
        let (mut attempts, mut in_doubt, mut rejected) = (0, false, None);
        loop {
            attempts += 1;
            let (cause, asked_wait) = match self.attempt(call, deadline, &mut rejected).await {
                Ok(reply) => return Attempted { result: Ok(reply), in_doubt },
                Err(failure) => failure,
            };
            in_doubt |= is_change && cause.leaves_doubt();
            let most = if in_doubt || cause.is_rate_limit() { EXTENDED_ATTEMPTS } else { ATTEMPTS };
            let wait = backoff.next().max(asked_wait).unwrap_or_default();
            if !cause.is_transient() || attempts >= most || wait >= deadline.time_left(self.clock())
            {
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
        deadline: Deadline,
        rejected: &mut Option<Token>,
    ) -> Result<T, (Cause, Option<Duration>)> {
        let mut token = self.token(deadline, None).await?;
        let mut body = self.exchange(call, deadline, token.as_ref()).await;
        if rejected.is_none() && body.as_ref().is_err_and(|(cause, _)| cause.status() == Some(401))
        {
            let fresh = self.token(deadline, token.as_ref()).await?;
            *rejected = std::mem::replace(&mut token, fresh);
            if token.as_ref().map(|new| &new.secret) != rejected.as_ref().map(|old| &old.secret) {
                body = self.exchange(call, deadline, token.as_ref()).await;
            }
        }
        // One check of the whole reply is quicker than serde's check of each string.
        let Response { headers, body, .. } = body?;
        let decoded = match str::from_utf8(&body) {
            Ok(text) => T::decode(text, &headers),
            Err(_) => Err("it is not UTF-8 text".into()),
        };
        decoded.map_err(|why| (Cause::Garbled(why), None))
    }

    async fn token(
        &self,
        deadline: Deadline,
        rejected: Option<&Token>,
    ) -> Result<Option<Token>, (Cause, Option<Duration>)> {
        let Some(auth) = self.transport.auth() else { return Ok(None) };
        match tokio::time::timeout(deadline.time_left(self.clock()), auth.token(rejected)).await {
            Ok(token) => token.map(Some).map_err(|error| (error.into(), None)),
            Err(_) => Err((Cause::TimedOut, None)),
        }
    }

    async fn exchange<T>(
        &self,
        call: &Call<T>,
        deadline: Deadline,
        token: Option<&Token>,
    ) -> Result<Response, (Cause, Option<Duration>)> {
        let timeout = call.attempt_timeout.min(deadline.time_left(self.clock()));
        if timeout.is_zero() {
            return Err((Cause::TimedOut, None));
        }
        let (url, body) =
            (call.url(&self.transport.endpoint), call.body.as_ref().map(ToString::to_string));
        self.transport.send(Attempt { method: &call.method, url, body, timeout }, token).await
    }
}
