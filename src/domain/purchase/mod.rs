//! What is bought, and whether it may be.

pub mod booking;
pub mod claim;
pub mod plan;
pub mod plan_file;
