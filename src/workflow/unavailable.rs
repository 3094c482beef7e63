//! Why a run cannot know what is held, or cannot have its turn to change it.

use std::collections::BTreeSet;

use crate::api;

pub enum Unavailable {
    /// The list of requests, or one of them, could not be read.
    Requests(api::Error),
    /// These zones did not answer.
    Zones(BTreeSet<String>),
    Bucket {
        bucket: String,
        cause: api::Error,
    },
    /// The state folder cannot be used, for this reason, and no bucket stands in for it.
    Folder(String),
    /// What is stored at this place is nothing that gcap can read.
    Damaged {
        place: String,
        why: String,
    },
    /// Another run had the lock for the whole of the timeout.
    LockTaken,
    /// Another run has taken the lock over from this one.
    LockLost,
}

impl Unavailable {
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
