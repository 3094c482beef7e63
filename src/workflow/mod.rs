//! Jobs of several calls. They report events, and never print.

pub mod fleet;
pub mod job;
pub mod purchase;
pub mod search;

pub use self::job::events::{Event, PendingChange, Progress};
pub use self::job::{Backoff, Job, PolicySource, PollSchedule};

/// How far a read is taken to lag behind a write, where nothing proves that the write was made.
const LONGEST_LAG: std::time::Duration = std::time::Duration::from_secs(30);
