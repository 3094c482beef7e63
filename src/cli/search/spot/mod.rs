//! The rows, notes and commands for Spot's answers.

pub mod command;
pub mod regions;
pub mod report;
pub mod row;

pub const AI_ZONE: &str = "An AI zone must be turned on for the project before it can be used.";
