//! Prints what a project holds.

pub mod calendar;
pub mod notes;
pub mod recipes;
pub mod report;
pub mod row;
pub mod spend;
pub mod table;
