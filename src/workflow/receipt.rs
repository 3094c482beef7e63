//! What is true of each part of a purchase, and why the run stopped if it did.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Market;
use super::change::{Failure, PendingChange};
use super::policy::Denial;
use crate::api::{self, Resource};
use crate::domain::expectation::Difference;
use crate::domain::lifecycle::{Request, Stage};
use crate::domain::names::{Id, Name};
use crate::domain::offer::Offer;
use crate::domain::problems::Problems;
use crate::domain::purchase::booking::Conflict;
use crate::domain::purchase::claim;
use crate::domain::purchase::plan::{Part, Stale};

#[derive(Default)]
pub struct Receipt {
    /// One for each part, in the order of their windows.
    pub entries: Vec<Entry>,
    pub setback: Option<Setback>,
}

pub struct Entry {
    pub id: Id,
    pub outcome: Outcome,
}

pub enum Outcome {
    Billed(Box<Billed>),
    /// This run bought it, and undid that.
    Cancelled,
    /// It is certainly not to be had.
    Lost,
    /// It was not sent. That is no loss, and undoes nothing.
    Skipped,
    /// It may be held, for this reason.
    Unknown(PendingChange, String),
}

pub struct Billed {
    /// It is missing where the request was seen, and could not be read again.
    pub resource: Option<Resource>,
    pub held: Request,
    /// Whether this run bought it. There is no telling where its reply was lost beside a rival.
    pub bought: Option<bool>,
    pub differences: Vec<Difference>,
    /// Why it was not undone, where that was tried.
    pub kept: Option<String>,
}

pub enum Setback {
    /// With what could be had instead.
    NoWindow {
        market: Box<Market>,
        near: Vec<Offer>,
    },
    /// Windows were offered, and none could be had.
    AllLost,
    /// These would have been bought.
    NoConsent(Vec<Part>),
    Stale(Vec<(Id, Stale)>),
    /// Advice did not say whether this part is still on offer.
    Unconfirmed(Box<Id>, api::Error),
    Lookup(LookupError),
    Conflict(Conflict),
    /// Another run may be buying this request, or cancelling it.
    Claimed(Box<claim::Entry>),
    /// The booking that this one was to follow no longer ends at its start.
    NothingToFollow(Name),
    Invalid(Problems),
    Denied(Denial),
    Change(Box<PendingChange>, Failure),
    /// A part's entry says what is wrong with it.
    InEntry,
}

/// Why the name might be live unseen.
pub enum LookupError {
    Unlisted(api::Error),
    Unreachable(BTreeSet<String>),
    Lock {
        bucket: String,
        cause: api::Error,
    },
    /// What is stored as the claim is none that gcap can read.
    Damaged {
        place: String,
        why: String,
    },
    /// Another process holds this file, which guards the claims of one machine.
    Busy(PathBuf),
    /// Every write of the claim was refused as out of date.
    Contended,
}

impl Receipt {
    pub fn billed(&self) -> impl Iterator<Item = (&Id, &Billed)> {
        self.entries.iter().filter_map(|entry| Some((&entry.id, entry.billed()?)))
    }

    pub fn is_in_doubt(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.outcome, Outcome::Unknown(..)))
    }

    pub fn is_as_asked(&self) -> bool {
        self.billed().all(|(_, part)| part.is_as_asked())
    }

    pub fn is_complete(&self) -> bool {
        !self.entries.is_empty() && self.billed().count() == self.entries.len()
    }
}

impl Entry {
    pub fn billed(&self) -> Option<&Billed> {
        if let Outcome::Billed(billed) = &self.outcome { Some(billed) } else { None }
    }

    /// Whether this run has bought it, or may have, even if that was undone.
    pub fn is_touched(&self) -> bool {
        match &self.outcome {
            Outcome::Billed(billed) => billed.bought != Some(false),
            Outcome::Unknown(change, _) => change.request_id.is_some(),
            Outcome::Cancelled => true,
            Outcome::Lost | Outcome::Skipped => false,
        }
    }

    /// Whether this run bought it and holds it, where that is known.
    pub fn bought(&self) -> Option<bool> {
        match &self.outcome {
            Outcome::Billed(billed) => billed.bought,
            Outcome::Unknown(..) => None,
            _ => Some(false),
        }
    }
}

impl Billed {
    /// An earlier request may differ in lesser things, and one of this run's may not.
    pub fn is_as_asked(&self) -> bool {
        let is_excused = |difference: &Difference| match difference {
            Difference::Delivery => false,
            _ => self.bought != Some(true),
        };
        self.differences.iter().all(is_excused)
    }
}

impl Setback {
    /// Whether trying again later might get past it.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Lookup(why) | Self::Denied(Denial::Unread(why)) => why.is_transient(),
            Self::Unconfirmed(_, error) | Self::Change(_, Failure::Refused(error)) => {
                error.cause.is_transient()
            }
            _ => false,
        }
    }

    /// Whether a part is certainly not to be had, so that the others are of no use.
    pub fn is_loss(&self) -> bool {
        match self {
            Self::Change(_, Failure::Refused(error)) => {
                error.refusal().is_some() && !error.is(401) && !self.is_outage()
            }
            Self::Change(..) | Self::Stale(_) | Self::Invalid(_) | Self::Conflict(_) => true,
            Self::NothingToFollow(_) | Self::Denied(Denial::Forbidden(_)) => true,
            _ => false,
        }
    }

    /// Whether another window may be tried. A cancel, or a refusal that no zone can cure, rules that out.
    pub fn is_of_this_window(&self) -> bool {
        match self {
            Self::Conflict(Conflict::NameInUse(_)) => true,
            Self::Change(_, Failure::Failed(errors)) => {
                !errors.iter().any(|error| api::holds_in_every_zone(error))
            }
            Self::Change(_, Failure::Ended(held)) => {
                matches!(held.reported_stage(), Stage::Declined | Stage::Failed)
            }
            Self::Change(_, Failure::Refused(error)) => error.refusal().is_some_and(|no| {
                matches!(no.status, 400 | 412) && !api::holds_in_every_zone(&no.message)
            }),
            _ => false,
        }
    }
}

impl LookupError {
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unlisted(error) | Self::Lock { cause: error, .. } => error.cause.is_transient(),
            Self::Unreachable(_) | Self::Contended => true,
            Self::Damaged { .. } | Self::Busy(_) => false,
        }
    }
}

impl From<LookupError> for Setback {
    fn from(error: LookupError) -> Self {
        Self::Lookup(error)
    }
}

impl From<Denial> for Setback {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}
