//! What became of each purchase.

use std::collections::BTreeMap;

use super::change::{Failure, PendingChange};
use super::standing::Unchecked;
use crate::api::{self, Resource};
use crate::domain::claim::Claim;
use crate::domain::expectation::Difference;
use crate::domain::lifecycle::{Holding, Stage};
use crate::domain::names::Id;
use crate::domain::problems::Problems;

/// Each entry goes by its purchase's place in the plan.
#[derive(Default)]
pub struct Receipt {
    /// There is none for a purchase that was not tried.
    pub outcomes: BTreeMap<usize, Outcome>,
    /// The cancels of what was bought before another part was lost.
    pub cancels: BTreeMap<usize, Result<(), Failure>>,
}

pub enum Outcome {
    Bought(Held),
    AlreadyHeld(Held),
    Lost(Loss),
    Unknown(PendingChange, String),
}

pub struct Held {
    pub id: Id,
    pub resource: Resource,
    /// How a request that was there already departs from what this run asked for.
    pub differences: Vec<Difference>,
    /// The other live requests of the same name.
    pub duplicates: Vec<Holding>,
}

/// Why this run did not make a purchase as it was asked to.
pub enum Loss {
    OverCap,
    Invalid(Problems),
    Unchecked(Unchecked),
    /// The name is live, for something else.
    Differs(Box<Holding>),
    /// The name was booked, and has been cancelled or has run out.
    BookedBefore(Box<Holding>),
    /// A request that has ended still has the name in this zone.
    NameInUse(Id),
    /// Another run may be buying the name, in the zone of this claim.
    Claimed(Claim),
    Change(PendingChange, Failure),
}

impl Loss {
    /// Whether another window may be tried. A cancel, or a refusal that no zone can cure, rules that out.
    pub fn is_of_this_window(&self) -> bool {
        match self {
            Self::Invalid(_) | Self::NameInUse(_) => true,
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

impl From<Unchecked> for Loss {
    fn from(unchecked: Unchecked) -> Self {
        Self::Unchecked(unchecked)
    }
}
