//! The policies' check before a change.
//!
//! [`super::Change`] sends a create, an update or a share only as a [`Passed`], which only
//! [`Gate::pass`] makes. No command can therefore bypass a policy.

use crate::api::{Call, Collection};
use crate::domain::compute::amendment::Amendment;
use crate::domain::compute::draft::Checked;
use crate::domain::compute::request::Request;
use crate::domain::compute::reservation::ShareChange;
use crate::domain::policy::proposal::{Charge, Proposal};
use crate::domain::policy::{Breach, Policies};
use crate::domain::values::names::Id;
use crate::workflow::Job;
use crate::workflow::purchase::unavailable::Unavailable;

/// A change that a policy may forbid.
#[derive(Clone, Copy)]
pub enum Commitment<'a> {
    Create(&'a Checked),
    Update(&'a Amendment),
    Share(&'a ShareChange),
}

pub struct Gate {
    pub policies: Policies,
    /// What else the project is billed for, which is exact only under the lock. With none, the
    /// budget is not checked.
    pub held: Option<Vec<Charge>>,
}

/// A commitment that the policies allow.
pub struct Passed<'a> {
    commitment: Commitment<'a>,
    pub effect: Effect,
}

/// What a commitment does to a budget, with the request as it will be.
pub enum Effect {
    None,
    /// An update that commits to nothing more. The cost may also stay as it is.
    AddsNothing(Request),
    Adds(Request),
}

pub enum Denial {
    Forbidden(Vec<Breach>),
    /// There is no telling what a change would cost, or what is left of a budget.
    Unread(Unavailable),
}

impl Gate {
    pub fn without_budget(job: Job) -> Self {
        Self { policies: job.policies.clone(), held: None }
    }

    /// Checks a commitment against the policies, which for an update may take a read of the
    /// request.
    ///
    /// A create and an update get the same check, of the request that they would leave. A change
    /// that commits to nothing more is not checked, so that a request which breaks a rule can be
    /// cut down.
    pub async fn pass<'a>(
        &self,
        job: Job<'_>,
        commitment: Commitment<'a>,
    ) -> Result<Passed<'a>, Denial> {
        let effect = match commitment {
            Commitment::Create(request) => Effect::Adds(request.expected()),
            Commitment::Update(amendment) if amendment.may_add() && !self.policies.is_empty() => {
                effect_of(job, amendment).await?
            }
            Commitment::Update(_) | Commitment::Share(_) => Effect::None,
        };
        let proposal = match (&effect, commitment) {
            (Effect::Adds(request), _) => {
                Proposal::of_request(request, &commitment.id().zone, job.catalog)
            }
            (_, Commitment::Share(change)) if change.widens() => Proposal::of_sharing(&change.add),
            _ => return Ok(Passed { commitment, effect }),
        };
        match self.policies.check(&proposal, self.held.as_deref(), job.now()) {
            breaches if breaches.is_empty() => Ok(Passed { commitment, effect }),
            breaches => Err(Denial::Forbidden(breaches)),
        }
    }
}

/// Reads the request as it stands, since an update names only what changes, and works out what the
/// update does to a budget.
async fn effect_of(job: Job<'_>, amendment: &Amendment) -> Result<Effect, Unavailable> {
    let resource = job.send(&Call::get(Collection::Requests, &amendment.id)).await;
    let before = resource.map_err(Unavailable::Requests)?.request(job.catalog);
    let after = amendment.applied_to(&before);
    Ok(if amendment.adds_to(&before, job.catalog) {
        Effect::Adds(after)
    } else {
        Effect::AddsNothing(after)
    })
}

impl<'a> Commitment<'a> {
    /// True if the commitment may raise or lower what is billed.
    pub fn bears_on_cost(self) -> bool {
        match self {
            Self::Create(_) => true,
            Self::Update(amendment) => amendment.may_add(),
            Self::Share(_) => false,
        }
    }

    /// What the commitment changes: a request, or for a share its reservation.
    pub fn id(self) -> &'a Id {
        match self {
            Self::Create(request) => request.id(),
            Self::Update(amendment) => &amendment.id,
            Self::Share(change) => &change.reservation,
        }
    }
}

impl<'a> Passed<'a> {
    pub fn commitment(&self) -> Commitment<'a> {
        self.commitment
    }
}

impl From<Unavailable> for Denial {
    fn from(why: Unavailable) -> Self {
        Self::Unread(why)
    }
}
