//! Jobs of several calls. They report events, and never print.

pub mod compare;
pub mod fleet;
pub mod job;
pub mod purchase;
pub mod search;

pub use self::job::events::{Event, PendingChange, Progress};
pub use self::job::{Backoff, Job, PolicySource, PollSchedule};
