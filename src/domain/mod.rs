//! The rules of the trade. Nothing here reads a clock, a file or the network: `now` is an argument.

pub mod catalog;
pub mod compare;
pub mod compute;
pub mod fleet;
pub mod policy;
pub mod purchase;
pub mod search;
pub mod values;
