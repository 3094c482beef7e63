//! The checks of `doctor`.

pub mod checklist;
pub mod checks;
