//! Asks about Spot capacity, and prints the answers.

pub mod command;
pub mod questions;
pub mod report;
pub mod row;

pub const AI_ZONE: &str = "An AI zone must be turned on for the project before it can be used.";
