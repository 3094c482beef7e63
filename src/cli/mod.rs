//! What the commands share: reading a command line, and putting results into words.
//!
//! `docs/architecture.md` says what each module holds, and the order in which they import.

pub mod argv;
pub mod caveats;
pub mod compare;
pub mod doctor;
pub mod flags;
pub mod fleet;
pub mod launch;
pub mod limits;
pub mod output;
pub mod policy_file;
pub mod purchase;
pub mod resolve;
pub mod search;
