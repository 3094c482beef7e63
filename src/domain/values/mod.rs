//! Names, times, money and problems.

pub mod choice;
pub mod money;
pub mod months;
pub mod names;
pub mod problems;
pub mod time;
