//! Holds a search to the policies.
//!
//! `workflow/purchase/change/gate.rs` checks a change against them before it is sent.

use std::slice;

use crate::domain::policy::budget::Budget;
use crate::domain::policy::proposal::Charge;
use crate::domain::policy::{Breach, Policies};
use crate::domain::search::need::Need;
use crate::domain::search::offer::{self, Offer};
use crate::workflow::{Event, Job};

pub struct Rules {
    pub policies: Policies,
    /// The charges of the project's billed requests, which count against a budget.
    pub held: Vec<Charge>,
}

impl Rules {
    /// Gives the need with only the starts that a budget allows.
    pub fn narrow(&self, job: Job, need: &Need) -> Need {
        match Budget::of(&self.policies, &self.held, job.now()) {
            Some(budget) => need.within(budget, job.catalog, job.now()),
            None => need.clone(),
        }
    }

    /// Gives the breaches of policy in buying these windows as one booking.
    pub fn breaches(&self, job: Job, parts: &[Offer]) -> Vec<Breach> {
        let parts = Vec::from_iter(parts);
        let proposal = offer::proposal(&parts, &parts, job.catalog);
        self.policies.check(&proposal, Some(&self.held), job.now())
    }

    /// Leaves out the offers that a policy forbids, and reports how many. If there are offers and
    /// all are forbidden, this fails with their breaches instead.
    pub fn screen(&self, job: Job, offers: Vec<Offer>) -> Result<Vec<Offer>, Vec<Breach>> {
        let mut allowed = Vec::new();
        let mut forbidden = Vec::new();
        for offer in offers {
            match self.breaches(job, slice::from_ref(&offer)) {
                breaches if breaches.is_empty() => allowed.push(offer),
                breaches => forbidden.push(breaches),
            }
        }
        match forbidden.first() {
            Some(_) if allowed.is_empty() => return Err(forbidden.concat()),
            Some(first) => {
                job.report(Event::OffersForbidden { count: forbidden.len(), by: &first[0] })
            }
            None => {}
        }
        Ok(allowed)
    }
}
