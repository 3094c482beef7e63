//! The checks of `doctor`.

pub mod checklist;
