//! The rules of the trade. Nothing here reads a clock, a file or the network: `now` is an argument.

pub mod advice;
pub mod choice;
pub mod consume;
pub mod hardware;
pub mod lifecycle;
pub mod limits;
pub mod money;
pub mod names;
pub mod problems;
pub mod request;
pub mod rules;
pub mod search;
pub mod spot;
pub mod time;
