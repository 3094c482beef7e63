//! Time: what it is now, and waiting for it to pass.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::task::Poll;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};

#[derive(Clone)]
pub struct Clock {
    source: Source,
    /// Milliseconds added to the date, but not to [`Clock::ticks`].
    shift: Arc<AtomicI64>,
}

#[derive(Clone)]
enum Source {
    System(Instant),
    /// Milliseconds since the Unix epoch. Sleeping advances it.
    Simulated(Arc<AtomicI64>),
}

impl Clock {
    pub fn system() -> Self {
        Self { source: Source::System(Instant::now()), shift: Arc::default() }
    }

    pub fn simulated(millis: Arc<AtomicI64>) -> Self {
        Self { source: Source::Simulated(millis), shift: Arc::default() }
    }

    /// A clock that runs with this one, and whose date is set apart from it.
    pub fn fork(&self) -> Self {
        Self { source: self.source.clone(), shift: Arc::default() }
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.unshifted() + TimeDelta::milliseconds(self.shift.load(SeqCst))
    }

    pub fn set(&self, now: DateTime<Utc>) {
        self.shift.store((now - self.unshifted()).num_milliseconds(), SeqCst);
    }

    /// A reading for deadlines: it never jumps when the date is set.
    pub fn ticks(&self) -> Duration {
        match &self.source {
            Source::System(started) => started.elapsed(),
            Source::Simulated(millis) => Duration::from_millis(millis.load(SeqCst).unsigned_abs()),
        }
    }

    pub async fn sleep(&self, length: Duration) {
        match &self.source {
            Source::System(_) => tokio::time::sleep(length).await,
            Source::Simulated(millis) => {
                // Sleeps that begin together overlap, as real ones do.
                let wake = millis.load(SeqCst) + length.as_micros().div_ceil(1000) as i64;
                tokio::task::yield_now().await;
                millis.fetch_max(wake, SeqCst);
            }
        }
    }

    /// Waits as [`Self::sleep`] does, but never moves a simulated clock. On such a clock it ends
    /// only when the task is next woken, so it must run beside other work.
    pub async fn let_pass(&self, length: Duration) {
        let end = self.ticks() + length;
        match &self.source {
            Source::System(_) => tokio::time::sleep(length).await,
            Source::Simulated(_) => {
                poll_fn(|_| if self.ticks() < end { Poll::Pending } else { Poll::Ready(()) }).await
            }
        }
    }

    fn unshifted(&self) -> DateTime<Utc> {
        match &self.source {
            Source::System(_) => Utc::now(),
            Source::Simulated(millis) => {
                DateTime::UNIX_EPOCH + TimeDelta::milliseconds(millis.load(SeqCst))
            }
        }
    }
}

/// Reads a length with its units spelled out, such as `2weeks 3days`.
pub fn parse_spelled(text: &str) -> Option<Duration> {
    // humantime panics on a sum of 2^64 seconds, which a few numbers of ten digits cannot reach.
    let mut numbers = text.split(char::is_alphabetic).map(|amount| {
        amount.split('.').next().unwrap_or_default().bytes().filter(u8::is_ascii_digit).count()
    });
    let is_modest = text.len() <= 200 && numbers.all(|digits| digits <= 10);
    is_modest.then(|| humantime::parse_duration(text).ok())?
}
