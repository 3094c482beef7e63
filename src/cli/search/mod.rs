//! Prints what a search has found.

pub mod map;
pub mod offers;
pub mod quota_notes;
pub mod spot;
