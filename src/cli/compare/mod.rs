//! Prints a comparison of the ways to get hardware.

mod command;
mod failures;
pub mod report;
pub mod row;
mod words;
