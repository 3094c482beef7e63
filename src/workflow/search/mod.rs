//! Asks Google what is on offer.

pub mod access;
pub mod near_misses;
pub mod policy;
pub mod probe;
pub mod quota;
pub mod regions;
pub mod spot;
pub mod supply;
pub mod survey;
