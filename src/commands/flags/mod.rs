//! Flags that several commands share.
//!
//! The groups have no doc comments, since clap would show those in place of a command's summary.

pub mod global;
pub mod hardware;
pub mod lock;
pub mod options;
pub mod order;
pub mod prices;
pub mod search;
pub mod target;
pub mod values;
