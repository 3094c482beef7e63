//! Checks a search's offers against the policies.
//!
//! `workflow/purchase/change/gate.rs` checks a change against them before it is sent.

use crate::domain::policy::proposal::Charge;
use crate::domain::policy::{Breach, Policies};
use crate::domain::search::offer::{self, Offer};
use crate::workflow::{Event, Job};

/// Gives the breaches of policy in buying these windows as one booking. `held` has the charges of
/// the project's other billed requests, which count against a budget.
pub fn breaches(job: Job, policies: &Policies, held: &[Charge], parts: &[Offer]) -> Vec<Breach> {
    let parts = Vec::from_iter(parts);
    policies.check(&offer::proposal(&parts, &parts, job.catalog), Some(held), job.now())
}

/// Leaves out the offers that a policy forbids, and reports how many. If there are offers and all
/// are forbidden, this fails with their breaches instead.
pub fn screen(
    job: Job,
    policies: &Policies,
    held: &[Charge],
    offers: Vec<Offer>,
) -> Result<Vec<Offer>, Vec<Breach>> {
    let mut allowed = Vec::new();
    let mut forbidden = Vec::new();
    for offer in offers {
        match breaches(job, policies, held, std::slice::from_ref(&offer)) {
            breaches if breaches.is_empty() => allowed.push(offer),
            breaches => forbidden.push(breaches),
        }
    }
    match forbidden.first() {
        Some(_) if allowed.is_empty() => return Err(forbidden.concat()),
        Some(first) => job.report(Event::OffersForbidden { count: forbidden.len(), by: &first[0] }),
        None => {}
    }
    Ok(allowed)
}
