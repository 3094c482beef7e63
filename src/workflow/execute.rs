//! The one function through which money is spent on a plan.
//!
//! Before each purchase the whole project is listed, and nothing is bought if the name is live
//! anywhere or a zone does not answer.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::change::{Change, Done, Failure, PendingChange};
use super::{Event, Job, holdings};
use crate::api::{self, Call, Collection, Resource};
use crate::domain::expectation::Expectation;
use crate::domain::lifecycle::Holding;
use crate::domain::money::Usd;
use crate::domain::names::Id;
use crate::domain::need::Need;
use crate::domain::plan::{Order, Plan, Purchase};
use crate::domain::problems::Problems;

/// What the user has allowed.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub max_cost: Option<Usd>,
    pub skip_validation: bool,
    /// A request under the same name that meets this will do in place of the purchase.
    pub need: &'a Need,
}

/// What became of each purchase, in the plan's order.
pub struct Receipt(pub Vec<Outcome>);

pub enum Outcome {
    Bought(Id, Resource),
    AlreadyHeld(Id, Resource),
    Lost(Loss),
    Unknown(PendingChange, String),
}

/// Why a purchase was certainly not made.
pub enum Loss {
    OverCap,
    OutOfBounds(crate::domain::time::Window),
    Invalid(Problems),
    /// Without a whole list, the name might be live already.
    Unlisted(api::Error),
    Unreachable(BTreeSet<String>),
    /// The name is live, for something else.
    Differs(Box<Holding>),
    /// A request that has ended still has the name in this zone.
    NameInUse(Id),
    Change(PendingChange, Failure),
}

pub enum Standing {
    Live(Box<Holding>),
    /// The zones in which an ended request still has the name.
    Free(BTreeSet<String>),
}

pub async fn execute(job: Job<'_>, plan: &Plan, terms: Terms<'_>) -> Receipt {
    let is_affordable = terms.max_cost.is_none_or(|cap| plan.is_within(cap));
    let mut outcomes = Vec::new();
    for purchase in &plan.purchases {
        // An answer at the prompt can take hours.
        let outcome = if is_affordable {
            buy(job.restarted(), purchase, terms).await
        } else {
            Err(Loss::OverCap)
        };
        outcomes.push(outcome.unwrap_or_else(Outcome::Lost));
    }
    Receipt(outcomes)
}

async fn buy(job: Job<'_>, purchase: &Purchase, terms: Terms<'_>) -> Result<Outcome, Loss> {
    let order = &purchase.order;
    let mut problems = Problems::new(terms.skip_validation);
    let request =
        purchase.check(job.catalog, job.now(), &mut problems).ok_or(Loss::Invalid(problems))?;
    if let Standing::Live(held) = standing(job, order, terms.need).await? {
        return Ok(adopt(job, order, &held).await);
    }
    let request_id = order.request_id.unwrap_or_else(Uuid::new_v4);
    let change =
        Change { job, pending: PendingChange { id: purchase.id(), request_id }, waits: true };
    match change.create(&request).await {
        Ok(Done::Finished(_, Some(resource))) => Ok(Outcome::Bought(change.pending.id, resource)),
        Ok(_) => unreachable!("a create that waits reads its request"),
        Err(Failure::Unknown(why)) => Ok(Outcome::Unknown(change.pending, why)),
        Err(clash @ Failure::Taken(..)) => match standing(job, order, terms.need).await? {
            Standing::Live(held) => Ok(adopt(job, order, &held).await),
            Standing::Free(_) => Err(Loss::Change(change.pending, clash)),
        },
        Err(failure) => Err(Loss::Change(change.pending, failure)),
    }
}

pub async fn standing(job: Job<'_>, order: &Order, need: &Need) -> Result<Standing, Loss> {
    job.report(Event::CheckingName(&order.name));
    let list = Call::list(Collection::Requests, &order.project, None);
    let matches = holdings::named(job, list, &order.name).await.map_err(Loss::Unlisted)?;
    let (mut live, ended) = matches.live_and_ended(job);
    let expected = Expectation::meeting(need, &order.options);
    let is_other = |held: &Holding| expected.differences(held).iter().any(|one| one.is_essential());
    if let Some(other) = live.iter().position(is_other) {
        return Err(Loss::Differs(live.swap_remove(other).into()));
    } else if !matches.unreachable.is_empty() {
        return Err(Loss::Unreachable(matches.unreachable));
    } else if live.len() > 1 {
        let zones = live.iter().map(|held| &*held.zone).collect();
        job.report(Event::LiveInSeveralZones { name: &order.name, zones });
    }
    Ok(match live.pop() {
        Some(held) => Standing::Live(held.into()),
        None => Standing::Free(ended.into_iter().map(|held| held.zone).collect()),
    })
}

/// Takes an earlier run's request for this one's, which it is only once it is approved.
pub async fn adopt(job: Job<'_>, order: &Order, held: &Holding) -> Outcome {
    let zone = match held.zone.parse() {
        Ok(zone) => zone,
        Err(why) => return Outcome::Lost(Loss::Unlisted(api::Error::garbled(why))),
    };
    let id = Id { project: order.project.clone(), zone, name: order.name.clone() };
    let change =
        Change { job, pending: PendingChange { id, request_id: Uuid::nil() }, waits: true };
    match change.decision().await {
        Ok(resource) => Outcome::AlreadyHeld(change.pending.id, resource),
        Err(Failure::Unknown(why)) => Outcome::Unknown(change.pending, why),
        Err(failure) => Outcome::Lost(Loss::Change(change.pending, failure)),
    }
}

impl Loss {
    /// Whether another window might be had. A refusal of the project or the caller rules that out.
    pub fn is_of_this_window(&self) -> bool {
        match self {
            Self::OutOfBounds(_) | Self::Invalid(_) | Self::NameInUse(_) => true,
            Self::Change(_, Failure::Failed(_)) => true,
            Self::Change(_, Failure::Ended(held)) => !held.reported_stage().is_live(),
            Self::Change(_, Failure::Refused(error)) => error
                .refusal()
                .is_some_and(|no| matches!(no.status, 400 | 412) && !no.is_ineligible()),
            _ => false,
        }
    }
}
