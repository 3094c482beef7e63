//! The rules of the trade. Nothing here reads a clock, a file or the network: `now` is an argument.

pub mod advice;
pub mod area;
pub mod catalog;
pub mod choice;
pub mod claim;
pub mod expectation;
pub mod hardware;
pub mod lifecycle;
pub mod limits;
pub mod market;
pub mod money;
pub mod names;
pub mod need;
pub mod offer;
pub mod plan;
pub mod planner;
pub mod problems;
pub mod request;
pub mod rules;
pub mod scope;
pub mod sharing;
pub mod spot;
pub mod status;
pub mod survey;
pub mod time;
