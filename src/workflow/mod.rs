//! Jobs of several calls. They report events, and never print.

pub mod book;
pub mod change;
mod events;
pub mod execute;
pub mod holdings;
mod job;
pub mod spot;
pub mod survey;
pub mod wait;

pub use self::events::{Event, Obstacle, Progress};
pub use self::job::{Job, PollSchedule};

/// How many calls a search has under way at once.
const FAN_OUT: usize = 16;

pub type Market = crate::domain::market::Market<crate::api::Error>;
