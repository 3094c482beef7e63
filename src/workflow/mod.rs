//! Jobs of several calls. They report by callback, and never print.

pub mod book;
pub mod change;
pub mod holdings;
pub mod search;
pub mod spot;
pub mod wait;

use self::change::Stake;

/// How many calls a search has under way at once.
const FAN_OUT: usize = 16;

pub enum Event {
    /// What is being waited for, until the next of its kind.
    Working(String),
    News(String),
    Warning(String),
    /// The change that may now be under way, if any.
    AtStake(Option<Stake>),
}

pub type Report<'a> = &'a dyn Fn(Event);
