//! Why a run cannot know what is held, or cannot have its turn to change it.

use std::collections::BTreeSet;
use std::fmt;

use crate::api;
use crate::domain::values::problems::listed;

pub enum Unavailable {
    /// The list of requests, or one of them, could not be read.
    Requests(api::Error),
    /// These zones did not answer.
    Zones(BTreeSet<String>),
    Bucket {
        bucket: String,
        cause: api::Error,
    },
    /// The state folder cannot be used, for this reason. That stops a run only if it needs a
    /// lasting ledger and has no bucket.
    Folder(String),
    /// The ledger that is stored at `place` cannot be parsed.
    Damaged {
        place: String,
        why: String,
    },
    /// Another run had the lock for as long as this one could wait.
    LockTaken,
    /// Another run has taken the lock over from this one.
    LockLost,
}

impl Unavailable {
    /// True if the trouble is with the ledger or its lock, and not with reading Google's requests.
    pub fn is_of_the_ledger(&self) -> bool {
        !matches!(self, Self::Requests(_) | Self::Zones(_))
    }

    pub fn is_transient(&self) -> bool {
        match self {
            Self::Requests(error) | Self::Bucket { cause: error, .. } => error.cause.is_transient(),
            Self::Zones(_) => true,
            Self::Folder(_) | Self::Damaged { .. } | Self::LockTaken | Self::LockLost => false,
        }
    }
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Requests(error) => write!(f, "cannot list or read requests: {}", error.cause),
            Self::Zones(zones) => write!(f, "cannot list {}", listed(zones)),
            Self::Bucket { bucket, cause } => {
                write!(f, "cannot use the lock {bucket}: {}", cause.cause)
            }
            Self::Folder(why) => write!(f, "cannot keep a ledger on this machine: {why}"),
            Self::Damaged { place, why } => write!(f, "{place} cannot be read: {why}"),
            Self::LockTaken => {
                f.write_str("another run has had the lock for as long as this one could wait")
            }
            Self::LockLost => {
                f.write_str("this run stood still, and another has taken the lock over")
            }
        }
    }
}
