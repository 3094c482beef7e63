//! Jobs of several calls. They report by callback, and never print.

pub mod book;
pub mod change;
pub mod holdings;
pub mod search;
pub mod spot;
pub mod wait;

use self::change::PendingChange;

/// How many calls a search has under way at once.
const FAN_OUT: usize = 16;

pub trait Report {
    /// What is being waited for, until the next call.
    fn working(&self, activity: &str);
    fn news(&self, line: &str);
    fn warning(&self, line: &str);
    /// The change that may now be under way, if any.
    fn pending(&self, pending: Option<&PendingChange>);
}
