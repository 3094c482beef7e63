//! Holds a proposal to the policies, reading what the project holds where a budget needs that.
//!
//! [`super::change::Change`] calls [`clear`] before it sends a create, an update or a share, so no
//! command can pass a policy by. Other callers only find out sooner.

use super::receipt::LookupError;
use super::{Event, Job, lookup};
use crate::api::{Call, Collection};
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::policy::{Breach, Policies};
use crate::domain::proposal::{Charge, Proposal};
use crate::domain::request::Amendment;

pub enum Denial {
    Forbidden(Vec<Breach>),
    /// What is held could not be read, so there is no telling what is left of a budget.
    Unread(LookupError),
}

pub async fn clear(job: Job<'_>, project: &Project, proposal: &Proposal) -> Result<(), Denial> {
    let judge = |held: &[Charge]| match job.policies.check(proposal, held, job.now()) {
        breaches if breaches.is_empty() => Ok(()),
        breaches => Err(Denial::Forbidden(breaches)),
    };
    if proposal.charges.is_empty() {
        return judge(&[]);
    }
    match held(job, job.policies, project).await {
        Ok(held) => judge(&held),
        Err(why) => judge(&[]).and(Err(Denial::Unread(why))),
    }
}

/// An update names only what changes, so its cost takes the request as it stands.
pub async fn clear_amendment(job: Job<'_>, amendment: &Amendment) -> Result<(), Denial> {
    let project = &amendment.id.project;
    clear(job, project, &Proposal::of_amendment(amendment, None)).await?;
    let counts_cost = job.policies.any(|it| it.max_cost.is_some() || it.monthly_budget.is_some());
    if !counts_cost || !amendment.bears_on_cost() {
        return Ok(());
    }
    let before = job.send(&Call::get(Collection::Requests, &amendment.id)).await;
    let before = before.map_err(|error| Denial::Unread(LookupError::Unlisted(error)))?;
    let proposal = Proposal::of_amendment(amendment, Some(&before.request(job.catalog)));
    clear(job, project, &proposal).await
}

/// The requests that count against a budget. None are read unless there is one.
pub async fn held(
    job: Job<'_>,
    policies: &Policies,
    project: &Project,
) -> Result<Vec<Charge>, LookupError> {
    if !policies.any(|policy| policy.monthly_budget.is_some()) {
        return Ok(Vec::new());
    }
    let requests = lookup::in_every_zone(job, project, |_| true).await?;
    let (catalog, now) = (job.catalog, job.now());
    let billed = requests.iter().filter(|held| held.is_billed(now));
    Ok(billed.map(|held| Charge::of_held(held, held.hourly_price(catalog, now).as_ref())).collect())
}

/// The same for a search that buys nothing, which a failure to read does not stop.
pub async fn held_if_readable(job: Job<'_>, need: &Need, project: &Project) -> Vec<Charge> {
    let read = held(job, &need.policies, project).await;
    read.inspect_err(|why| job.report(Event::BudgetUnread(why))).unwrap_or_default()
}

/// Leaves out the offers that are forbidden, and fails if those are all that there are.
pub fn screen(
    job: Job,
    need: &Need,
    held: &[Charge],
    offers: Vec<Offer>,
) -> Result<Vec<Offer>, Vec<Breach>> {
    let (mut allowed, mut forbidden) = (Vec::new(), Vec::new());
    for offer in offers {
        let proposal = Proposal::of_offers(std::slice::from_ref(&offer));
        match need.policies.check(&proposal, held, job.now()) {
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
