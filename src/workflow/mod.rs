//! Jobs of several calls. They report events, and never print.

pub mod book;
pub mod change;
pub mod claims;
mod events;
pub mod execute;
pub mod fleet;
pub mod holdings;
mod job;
pub mod near_misses;
pub mod planning;
pub mod preflight;
pub mod probes;
pub mod receipt;
pub mod spot;
pub mod standing;
pub mod survey;
pub mod wait;

pub use self::events::{Event, Obstacle, Progress};
pub use self::job::{Backoff, Job, PollSchedule};

/// How far a read is taken to lag behind a write, where nothing proves that the write was made.
const LONGEST_LAG: std::time::Duration = std::time::Duration::from_secs(30);

pub type Market = crate::domain::market::Market<crate::api::Error>;
