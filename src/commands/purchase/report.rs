//! The words and the exit status for each outcome of a purchase.

use serde::Serialize;

use crate::commands::reservations::change::Verb;
use crate::context::{Context, describe_loss};
use crate::domain::expectation::Difference;
use crate::domain::lifecycle::Holding;
use crate::domain::money::Quote;
use crate::domain::names::Project;
use crate::domain::plan::Order;
use crate::domain::problems::listed;
use crate::domain::status::Status;
use crate::domain::time::{rfc3339, show_time};
use crate::error::{Error, Exit};
use crate::workflow::receipt::{Held, Loss};
use crate::workflow::standing::Unchecked;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReceiptRow {
    bought: bool,
    estimated_cost_usd: Option<u64>,
    cancel_by: Option<String>,
    differences: Vec<String>,
}

impl ReceiptRow {
    pub fn new(held: &Held, bought: bool, cost: Option<&Quote>, context: &Context) -> Self {
        let deadline = held.resource.holding(context.catalog()).cancel_deadline(context.now());
        Self {
            bought,
            estimated_cost_usd: cost.map(|cost| cost.amount.whole_dollars()),
            cancel_by: deadline.map(|deadline| rfc3339(deadline.at)),
            differences: held.differences.iter().map(ToString::to_string).collect(),
        }
    }
}

pub fn warn_of_differences(Held { id, resource, differences, .. }: &Held, context: &Context) {
    let held = resource.holding(context.catalog());
    let shared = if held.shared_with.is_empty() {
        "no other project".into()
    } else {
        listed(&held.shared_with)
    };
    for difference in differences {
        let fact = match difference {
            Difference::Dates => format!("it runs from {}", listed(held.window)),
            Difference::Sharing | Difference::SharingUnclear => {
                format!("it is shared with {shared}")
            }
            Difference::ReservationName => {
                format!("VMs use it as {}", listed(&held.reservation_name))
            }
            _ => format!("it is in {}", held.zone),
        };
        context.ui.warn(format!("{} differs from this run in its {difference}: {fact}", id.name));
    }
}

/// Exit 5, if the name is live more than once.
pub fn duplicates(held: &Held, context: &Context) -> Option<Error> {
    if held.duplicates.is_empty() {
        return None;
    }
    let own = held.resource.holding(context.catalog());
    let error = Error::new(
        Exit::Unwanted,
        format!("{} is live more than once, and each is billed", held.id.name),
    );
    let error = list_held(
        error,
        [own].into_iter().chain(held.duplicates.clone()),
        &held.id.project,
        context,
    );
    Some(
        error
            .hint("keep one; gcap never cancels what another run bought, and --lock prevents this"),
    )
}

/// Adds each request with its cost and deadline, and the command that cancels it if one still can.
pub fn list_held(
    mut error: Error,
    holdings: impl Iterator<Item = Holding>,
    project: &Project,
    context: &Context,
) -> Error {
    for held in holdings {
        let status = Status::new(project.clone(), held, &[], context.catalog(), context.now());
        let cost = status.cost.as_ref().map_or("its cost is unknown".into(), ToString::to_string);
        let cancel = match status.deadline {
            Some(deadline) => format!("can be cancelled until {}", show_time(deadline.at)),
            None => "cannot be cancelled".into(),
        };
        let id = status.id().filter(|_| status.deadline.is_some());
        error = error
            .details([
                format!("{}: {}", status.held.name, status.held.summary()),
                format!("  {cost}; {cancel}"),
            ])
            .hints(id.map(|id| context.settings.invocation.on_request("cancel", &id)));
    }
    error
}

pub fn loss(loss: Loss, Order { name, project, .. }: &Order, context: &Context) -> Error {
    let invocation = &context.settings.invocation;
    let unsure = format!("nothing was bought, as {name} may be booked already");
    let plain = Error::failed(describe_loss(&loss)).context("nothing was bought");
    match loss {
        Loss::Change(pending, failure) => Verb::Create.explain(&pending, failure, invocation),
        Loss::Unchecked(Unchecked::Unlisted(error)) => Error::from(error).context(unsure),
        Loss::Unchecked(Unchecked::Unreachable(zones)) => {
            Error::unreachable(&zones).context(unsure)
        }
        Loss::Unchecked(Unchecked::Lock(lock)) => plain.hints(Error::from(lock.cause).hints),
        Loss::Differs(held) => {
            plain.details([held.summary()]).hint("to buy this as well, choose another name")
        }
        Loss::BookedBefore(held) => plain
            .details([held.summary()])
            .hint("to buy again, choose another name, or delete that request"),
        Loss::Claimed(claim) => {
            let message = format!(
                "the outcome for {name} in {} is unknown: another run may have bought it",
                claim.zone
            );
            let lapses = show_time(claim.lapses());
            Error::new(Exit::Unsettled, message)
                .details([format!(
                    "This run bought nothing. Without a trace, the claim lapses at {lapses}."
                )])
                .hint(format!(
                    "see whether it has appeared: {}",
                    invocation.in_project(&format!("status {name}"), project)
                ))
                .hint(format!(
                    "it is safe to run this again; until then it buys only in {}",
                    claim.zone
                ))
        }
        Loss::OverCap => Error { exit: Exit::Usage, ..plain },
        Loss::Unchecked(Unchecked::Contended) | Loss::Invalid(_) | Loss::NameInUse(_) => plain,
    }
}
