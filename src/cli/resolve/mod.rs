//! Turns flags into values where that takes more than the flags: a call, or a look at the policies.

pub mod after;
pub mod fleet;
pub mod ledger;
pub mod like_vm;
pub mod need;
pub mod policy;
pub mod requests;
pub mod start;
