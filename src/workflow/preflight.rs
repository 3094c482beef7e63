//! Before a plan is applied: which parts are held already, and whether the rest can all be had.

use futures_util::future::join_all;

use super::execute::Terms;
use super::planning::{Availability, availability};
use super::receipt::{Held, Loss, Outcome};
use super::standing::{self, Standing, Unchecked};
use super::{Job, LONGEST_LAG};
use crate::api::{self, Collection};
use crate::domain::expectation::Expectation;
use crate::domain::lifecycle::{Holding, Stage};
use crate::domain::names::Id;
use crate::domain::plan::{Plan, Purchase};
use crate::domain::time::Time;

pub enum Part {
    /// Not bought, and on offer unless something else stops the plan.
    Missing,
    /// What is there under its name decides.
    Settled(Outcome),
    TooLate,
    Gone,
    Unanswered(api::Error),
}

/// In the plan's order. The first part is not to be bought after `apply_by`.
pub async fn check(job: Job<'_>, plan: &Plan, apply_by: Time, terms: &mut Terms<'_>) -> Vec<Part> {
    let read = async |one: &Purchase| {
        standing::read(job, terms.slot(&one.order), Some(&one.offer.zone)).await
    };
    let standings = join_all(plan.purchases.iter().map(read)).await;
    let mut parts = Vec::new();
    for (purchase, standing) in plan.purchases.iter().zip(standings) {
        // Only in the part's own zone can an ended request be that part.
        if let Ok(standing) = &standing
            && !standing.has_ended_in(&purchase.offer.zone)
        {
            terms.excuse(job, standing);
        }
        parts.push(
            settle(job, purchase, standing, terms).await.map_or(Part::Missing, Part::Settled),
        );
    }
    if parts
        .iter()
        .any(|part| matches!(part, Part::Settled(Outcome::Lost(_) | Outcome::Unknown(..))))
    {
        return parts;
    }

    let terms = &*terms;
    let confirm = async |(at, (purchase, part)): (usize, (&Purchase, Part))| match part {
        Part::Missing if at == 0 && job.now() > apply_by => Part::TooLate,
        Part::Missing => match availability(job, &purchase.order.project, &purchase.offer).await {
            Availability::OnOffer => Part::Missing,
            Availability::Unknown(error) => Part::Unanswered(error),
            // Another run of this very plan may have taken it.
            Availability::Gone => {
                let standing =
                    standing::settle(job, terms.slot(&purchase.order), Some(&purchase.offer.zone))
                        .await;
                let claim = standing.as_ref().ok().and_then(|standing| standing.open_claim.clone());
                let claimed = claim.map(|claim| Outcome::Lost(Loss::Claimed(claim)));
                settle(job, purchase, standing, terms)
                    .await
                    .or(claimed)
                    .map_or(Part::Gone, Part::Settled)
            }
        },
        settled => settled,
    };
    join_all(plan.purchases.iter().zip(parts).enumerate().map(confirm)).await
}

/// Nothing, if the part is still to be bought.
async fn settle(
    job: Job<'_>,
    purchase: &Purchase,
    standing: Result<Standing, Unchecked>,
    terms: &Terms<'_>,
) -> Option<Outcome> {
    let (id, expected) = (purchase.id(), Expectation::Planned(purchase));
    let standing = match standing {
        Ok(standing) => standing,
        Err(unchecked) => return Some(Outcome::Lost(unchecked.into())),
    };
    let is_over = standing
        .ended
        .iter()
        .any(|held| expected.is_met_by(held) && held.stage(job.now()) == Stage::Expired);
    if is_over && let Ok(Some(resource)) = job.get(Collection::Requests, &id).await {
        return Some(Outcome::AlreadyHeld(Held {
            id,
            resource,
            differences: Vec::new(),
            duplicates: Vec::new(),
        }));
    }
    let adopted = terms.adopt(job, &purchase.order, expected, &standing).await;
    adopted
        .or_else(|| standing.has_ended_in(&id.zone).then_some(Outcome::Lost(Loss::NameInUse(id))))
}

/// The request, if it is seen to be live no longer.
pub async fn if_ended(job: Job<'_>, id: &Id) -> Option<Holding> {
    let resource = job.within(LONGEST_LAG).get(Collection::Requests, id).await.ok()??;
    Some(resource.holding(job.catalog)).filter(|held| !held.reported_stage().is_live())
}
