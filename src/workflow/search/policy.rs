//! Holds a search's offers to the policies. `change/gate.rs` does so for a change.

use crate::domain::policy::proposal::Charge;
use crate::domain::policy::{Breach, Policies};
use crate::domain::search::offer::{self, Offer};
use crate::workflow::{Event, Job};

/// What forbids the purchase of these windows as one booking.
pub fn breaches(job: Job, policies: &Policies, held: &[Charge], parts: &[Offer]) -> Vec<Breach> {
    let parts = Vec::from_iter(parts);
    policies.check(&offer::proposal(&parts, &parts, job.catalog), Some(held), job.now())
}

/// Leaves out the offers that are forbidden, and fails if those are all that there are.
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
