//! Flags that several commands share.
//!
//! The groups have no doc comments, since clap would show those in place of a command's summary.

pub mod alternatives;
pub mod global;
pub mod gpus;
pub mod hardware;
pub mod lock;
pub mod options;
pub mod order;
pub mod places;
pub mod projects;
pub mod repeat;
pub mod search;
pub mod sending;
pub mod spot_vms;
pub mod target;
pub mod values;
pub mod work;
