//! Jobs of several calls. They report events, and never print.

pub mod access;
pub mod change;
mod events;
pub mod fleet;
mod job;
pub mod lists;
pub mod lookup;
pub mod near_misses;
pub mod planning;
pub mod policy;
pub mod probe;
pub mod purchase;
pub mod quota;
pub mod regions;
pub mod spot;
pub mod survey;
mod unavailable;
pub mod wait;

pub use self::events::{Event, PendingChange, Progress};
pub use self::job::{Backoff, Job, PolicySource, PollSchedule};
pub use self::unavailable::Unavailable;

/// How far a read is taken to lag behind a write, where nothing proves that the write was made.
const LONGEST_LAG: std::time::Duration = std::time::Duration::from_secs(30);
