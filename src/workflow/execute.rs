//! The one function through which money is spent on a plan.
//!
//! Each purchase is within the cap, is of a name that is free, and is claimed before it is sent.

use std::time::Duration;

use uuid::Uuid;

use super::change::{self, Change, Done, Failure, PendingChange};
use super::claims::{Slot, Store};
use super::receipt::{Held, Loss, Outcome, Receipt};
use super::standing::{self, Standing, Unchecked};
use super::{Backoff, Event, Job, LONGEST_LAG, holdings};
use crate::api::{self, Call, Collection, Resource};
use crate::domain::claim::Claim;
use crate::domain::expectation::Expectation;
use crate::domain::lifecycle::{Holding, Stage};
use crate::domain::money::Usd;
use crate::domain::names::Id;
use crate::domain::need::Need;
use crate::domain::plan::{Order, Plan, Purchase};
use crate::domain::problems::Problems;
use crate::domain::request::Checked;

/// Half of a claim's life. No attempt at an insert begins later than this after its claim.
const TIME_TO_SEND: Duration = Duration::from_mins(30);

/// What the user has allowed.
pub struct Terms<'a> {
    pub max_cost: Option<Usd>,
    pub skip_validation: bool,
    pub claims: &'a Store,
    /// A request under the same name that meets this will do in place of the purchase.
    pub need: Option<&'a Need>,
    /// Requests that were cancelled or ran out, in spite of which their names may be bought again.
    pub excused: Vec<Holding>,
}

/// Buys every part or, as far as they can be cancelled, none. After an unknown outcome it stops,
/// and undoes nothing.
pub async fn execute(job: Job<'_>, plan: &Plan, terms: &Terms<'_>) -> Receipt {
    let is_affordable = terms.max_cost.is_none_or(|cap| plan.is_within(cap));
    let mut receipt = Receipt::default();
    for at in plan.buying_order(job.now()) {
        // Neither an answer at the prompt nor an earlier part counts against the timeout.
        let bought = if is_affordable {
            buy(job.restarted(), &plan.purchases[at], terms).await
        } else {
            Err(Loss::OverCap)
        };
        match receipt.outcomes.entry(at).or_insert(bought.unwrap_or_else(Outcome::Lost)) {
            Outcome::Bought(held) => job.report(Event::Bought(&held.id)),
            Outcome::AlreadyHeld(_) => {}
            Outcome::Unknown(..) | Outcome::Lost(Loss::Claimed(_)) => break,
            Outcome::Lost(_) => {
                undo(job, &mut receipt).await;
                break;
            }
        }
    }
    receipt
}

/// Cancels what this run bought, and nothing that another did.
async fn undo(job: Job<'_>, receipt: &mut Receipt) {
    for (at, outcome) in &receipt.outcomes {
        if let Outcome::Bought(held) = outcome {
            let cancelled = Change::new(job.restarted(), held.id.clone(), None).cancel().await;
            receipt.cancels.insert(*at, cancelled.map(drop));
        }
    }
}

async fn buy(job: Job<'_>, purchase: &Purchase, terms: &Terms<'_>) -> Result<Outcome, Loss> {
    let (slot, zone) = (terms.slot(&purchase.order), &purchase.offer.zone);
    let (insert, mut pauses) = (Uuid::new_v4().to_string(), Backoff::default());
    let contest = job.within(LONGEST_LAG);
    loop {
        let standing = standing::read(job, slot, None).await?;
        if let Some(outcome) =
            terms.adopt(job, &purchase.order, terms.expectation(purchase), &standing).await
        {
            return Ok(outcome);
        } else if standing.has_ended_in(zone) {
            return Err(Loss::NameInUse(purchase.id()));
        }
        let mut problems = Problems::new(terms.skip_validation);
        let request =
            purchase.check(job.catalog, job.now(), &mut problems).ok_or(Loss::Invalid(problems))?;
        let claim = match standing.open_claim {
            Some(claim) if claim.zone != *zone => return Err(Loss::Claimed(claim)),
            Some(claim) => claim,
            None => Claim::new(zone.clone(), job.now()),
        };
        let is_alone = claim.clone().without(&insert).is_none();
        let (sending, claim) = (job.within(TIME_TO_SEND), claim.with(&insert, job.now()));
        if slot
            .swap(sending, standing.stored.as_ref(), Some(&claim))
            .await
            .map_err(Unchecked::Lock)?
        {
            let mut change = Change::new(job, purchase.id(), purchase.order.request_id);
            change.sending = sending;
            return Insert { job, purchase, terms, tag: &insert, is_alone }
                .send(&change, &request)
                .await;
        } else if !pauses.sleep(contest).await {
            return Err(Unchecked::Contended.into());
        }
    }
}

/// One insert, which the claim now lists.
struct Insert<'a> {
    job: Job<'a>,
    purchase: &'a Purchase,
    terms: &'a Terms<'a>,
    tag: &'a str,
    /// No other run had an insert under the claim.
    is_alone: bool,
}

impl Insert<'_> {
    async fn send(&self, change: &Change<'_>, request: &Checked) -> Result<Outcome, Loss> {
        let failure = match change.create(request).await {
            Ok(Done::Finished(operation, Some(resource))) => {
                let held = self.check_for_duplicates(resource).await;
                // Without its operation, the request may as well be the other run's.
                let is_ours = operation.is_some() || self.is_alone;
                return Ok(if is_ours {
                    Outcome::Bought(held)
                } else {
                    Outcome::AlreadyHeld(held)
                });
            }
            Ok(_) => unreachable!("a create that waits reads its request"),
            Err(Failure::Unknown(why)) => return Ok(Outcome::Unknown(change.pending(), why)),
            Err(failure) => failure,
        };
        let slot = self.terms.slot(&self.purchase.order);
        let has_ours = |claim: &Claim| claim.has(self.tag);
        match &failure {
            Failure::Ended(held) if !held.reported_stage().is_live() => {
                slot.release(self.job, has_ours, |_| None).await
            }
            // Something is held under the name, and a list may not show it yet.
            Failure::Ended(_) | Failure::NotAsSent(_) | Failure::Replayed(Some(_)) => {}
            Failure::Taken(..) => {
                self.job.report(Event::Settled);
                if let Some(outcome) = self.find_owner_of_name().await {
                    return Ok(outcome);
                }
                slot.release(self.job, has_ours, |claim| claim.without(self.tag)).await;
            }
            _ => slot.release(self.job, has_ours, |claim| claim.without(self.tag)).await,
        }
        Err(Loss::Change(change.pending(), failure))
    }

    /// The name is taken, by a request that may take a while to show.
    async fn find_owner_of_name(&self) -> Option<Outcome> {
        let (Purchase { order, offer }, mut pauses) = (self.purchase, Backoff::default());
        let job = if self.is_alone { self.job.within(LONGEST_LAG) } else { self.job };
        loop {
            if let Ok(standing) =
                standing::read(job, self.terms.slot(order), Some(&offer.zone)).await
            {
                let adopted = self
                    .terms
                    .adopt(self.job, order, self.terms.expectation(self.purchase), &standing)
                    .await;
                let in_use = || Outcome::Lost(Loss::NameInUse(self.purchase.id()));
                if adopted.is_some() || standing.has_ended_in(&offer.zone) {
                    return Some(adopted.unwrap_or_else(in_use));
                }
            }
            if !pauses.sleep(job).await {
                return None;
            }
        }
    }

    /// Runs that share no claim can both buy. That cannot be prevented, but it can be seen.
    async fn check_for_duplicates(&self, resource: Resource) -> Held {
        let (job, id) = (self.job.restarted().within(LONGEST_LAG), self.purchase.id());
        let list = Call::list(Collection::Requests, &id.project, None);
        let matches = holdings::named(job, list, &id.name).await;
        if !matches.as_ref().is_ok_and(|matches| matches.unreachable.is_empty()) {
            job.report(Event::DuplicatesUnchecked(&id.name));
        }
        let mut duplicates =
            matches.map(|matches| matches.live_and_ended(job).0).unwrap_or_default();
        duplicates.retain(|other| other.zone != *id.zone);
        Held { id, resource, differences: Vec::new(), duplicates }
    }
}

impl Terms<'_> {
    pub fn slot<'a>(&'a self, order: &'a Order) -> Slot<'a> {
        Slot { store: self.claims, project: &order.project, name: &order.name }
    }

    fn expectation<'a>(&'a self, purchase: &'a Purchase) -> Expectation<'a> {
        match self.need {
            Some(need) => Expectation::Needed(need, &purchase.order.options),
            None => Expectation::Planned(purchase),
        }
    }

    /// Lets the name be bought again in spite of what has ended so far, with a warning.
    pub fn excuse(&mut self, job: Job, standing: &Standing) {
        for held in standing.ended.iter().filter(|held| was_booked(held, job)) {
            if standing.live.is_empty() {
                job.report(Event::BookedBefore { held, state: held.state_at(job.now()) });
            }
            self.excused.push(held.clone());
        }
    }

    /// The outcome that the requests under the name settle, unless the name is free to be bought.
    pub async fn adopt(
        &self,
        job: Job<'_>,
        order: &Order,
        expected: Expectation<'_>,
        standing: &Standing,
    ) -> Option<Outcome> {
        let lost = |loss| Some(Outcome::Lost(loss));
        if let Some(other) = standing.live.iter().find(|held| !expected.is_met_by(held)) {
            return lost(Loss::Differs(other.clone().into()));
        }
        let Some((held, duplicates)) = standing.live.split_first() else {
            let is_excused = |held: &Holding| {
                self.excused.iter().any(|it| (&it.name, &it.zone) == (&held.name, &held.zone))
            };
            let earlier =
                standing.ended.iter().find(|held| was_booked(held, job) && !is_excused(held))?;
            return lost(Loss::BookedBefore(earlier.clone().into()));
        };
        let id = match held.zone.parse() {
            Ok(zone) => Id { project: order.project.clone(), zone, name: order.name.clone() },
            Err(why) => return lost(Unchecked::Unlisted(api::Error::garbled(why)).into()),
        };
        // Another run's request will do only once it is approved.
        let decided = change::decision(job, &id).await;
        let pending =
            PendingChange { id: id.clone(), request_id: None, collection: Collection::Requests };
        Some(match decided {
            Ok(resource) => Outcome::AlreadyHeld(Held {
                id,
                resource,
                differences: expected.differences(held),
                duplicates: duplicates.into(),
            }),
            Err(Failure::Unknown(why)) => Outcome::Unknown(pending, why),
            Err(failure) => Outcome::Lost(Loss::Change(pending, failure)),
        })
    }
}

/// A request that was declined or failed was never held.
fn was_booked(held: &Holding, job: Job) -> bool {
    matches!(held.stage(job.now()), Stage::Cancelled | Stage::Expired)
}
