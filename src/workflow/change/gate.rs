//! The policies' check before a change.
//!
//! [`super::Change`] sends no create, update or share that has not passed here, so no command can
//! pass a policy by. Other callers only find out sooner.

use crate::api::{Call, Collection};
use crate::domain::lifecycle::Request;
use crate::domain::policy::{Breach, Policies};
use crate::domain::proposal::{Charge, Proposal};
use crate::domain::request::Amendment;
use crate::domain::time::Time;
use crate::workflow::{Job, Unavailable};

pub enum Denial {
    Forbidden(Vec<Breach>),
    /// There is no telling what a change would cost, or what is left of a budget.
    Unread(Unavailable),
}

#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub policies: &'a Policies,
    /// What else the project is billed for. Only a budget needs it, and only under the lock is it
    /// exact.
    pub charges: &'a [Charge],
}

impl<'a> Gate<'a> {
    /// For a change that no budget bears on.
    pub fn without_budget(job: Job<'a>) -> Self {
        Self { policies: job.policies, charges: &[] }
    }

    pub fn check(self, proposal: &Proposal, now: Time) -> Result<(), Denial> {
        let breaches = self.policies.check(proposal, self.charges, now);
        if breaches.is_empty() { Ok(()) } else { Err(Denial::Forbidden(breaches)) }
    }

    /// An update names only what changes, so its cost takes a read of the request as it stands.
    pub async fn check_amendment(self, job: Job<'_>, amendment: &Amendment) -> Result<(), Denial> {
        self.check(&Proposal::of_amendment(amendment, None), job.now())?;
        let counts_cost =
            self.policies.have_budget() || self.policies.any(|it| it.max_cost.is_some());
        if !counts_cost || !amendment.bears_on_cost() {
            return Ok(());
        }
        let before = read_amended(job, amendment).await?;
        self.check(&Proposal::of_amendment(amendment, Some(&before)), job.now())
    }
}

/// The request that an update is to change.
pub async fn read_amended(job: Job<'_>, amendment: &Amendment) -> Result<Request, Denial> {
    let resource = job.send(&Call::get(Collection::Requests, &amendment.id)).await;
    Ok(resource.map_err(Unavailable::Requests)?.request(job.catalog))
}

impl From<Unavailable> for Denial {
    fn from(why: Unavailable) -> Self {
        Self::Unread(why)
    }
}
