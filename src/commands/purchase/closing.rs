//! The exit status and the closing words of a purchase, each a function of its receipt.

use crate::commands::reservations::change::{Verb, announce};
use crate::context::{Context, describe_setback};
use crate::domain::expectation::Difference;
use crate::domain::lifecycle::Request;
use crate::domain::names::{Id, Project};
use crate::domain::problems::listed;
use crate::domain::purchase::booking::Conflict;
use crate::domain::purchase::claim::Undo;
use crate::domain::purchase::plan::Order;
use crate::domain::status::Status;
use crate::error::{Error, Exit, Result};
use crate::workflow::policy::Denial;
use crate::workflow::receipt::{Billed, Entry, LookupError, Outcome, Receipt, Setback};

/// Gives none for success.
pub fn exit(receipt: &Receipt) -> Option<Exit> {
    let is_touched = receipt.entries.iter().any(Entry::is_touched);
    let is_doubled = matches!(receipt.setback, Some(Setback::Conflict(_)));
    Some(match &receipt.setback {
        _ if receipt.is_in_doubt() => Exit::Unsettled,
        Some(Setback::Claimed(_)) => Exit::Unsettled,
        _ if receipt.is_complete() && receipt.is_as_asked() && !is_doubled => return None,
        _ if receipt.billed().next().is_some() => Exit::Unwanted,
        Some(Setback::Denied(Denial::Forbidden(_))) if !is_touched => Exit::Usage,
        Some(Setback::Stale(_)) => Exit::NoCapacity,
        Some(Setback::NoWindow { market, .. }) if market.is_complete() => Exit::NoCapacity,
        _ => Exit::Failed,
    })
}

/// Says what is held, or gives the error that does.
pub fn words(receipt: &Receipt, order: &Order, context: &Context) -> Result {
    receipt.billed().for_each(|(id, part)| warn_of_differences(id, part, context));
    let Some(exit) = exit(receipt) else {
        succeed(receipt, order, context);
        return Ok(());
    };
    let mut error = Error { exit, ..headline(receipt, order, context) };
    for Entry { id, outcome } in &receipt.entries {
        error = error.details(match outcome {
            Outcome::Cancelled => Some(format!("{id} was bought, and has been cancelled.")),
            Outcome::Billed(part) => part.kept.as_ref().map(|why| format!("{id} stays: {why}")),
            _ => None,
        });
    }
    let held = Vec::from_iter(receipt.billed().map(|(_, part)| &part.held));
    error = list_held(error, "Still held:", &held, &order.project, context);
    let is_stopped = receipt.setback.as_ref().is_some_and(|setback| !setback.is_loss());
    let is_begun = !held.is_empty() || receipt.is_in_doubt();
    if receipt.entries.len() > 1 && is_begun && is_stopped && receipt.is_as_asked() {
        error = error.hint("nothing was undone; run this again to buy what is missing");
    }
    Err(error)
}

fn succeed(receipt: &Receipt, order: &Order, context: &Context) {
    let bought = Vec::from_iter(receipt.entries.iter().map(Entry::bought));
    let whole = match &receipt.entries[..] {
        [only] => only.id.to_string(),
        parts => format!("{} ({} parts)", order.name, parts.len()),
    };
    context.ui.note(if bought.contains(&Some(true)) {
        format!("Booked {whole}.")
    } else if bought.contains(&None) {
        format!("{whole} is booked, by this run or by one beside it.")
    } else {
        format!("{whole} is booked already; nothing was bought.")
    });
    if let [only] = &receipt.entries[..] {
        only.billed().iter().for_each(|part| announce(&part.held, context));
    }
    let invocation = &context.settings.invocation;
    context.ui.note(if context.settings.demo && bought.contains(&Some(true)) {
        format!("The demo forgets this; `{}` shows its own requests.", invocation.command("status"))
    } else {
        format!("To use it: {}", invocation.command(&format!("status {}", order.name)))
    });
}

/// The first thing that is wrong, after what this run came to.
fn headline(receipt: &Receipt, order: &Order, context: &Context) -> Error {
    let cause = receipt.setback.as_ref().map(|setback| cause(setback, &order.project, context));
    let mut doubts = receipt.entries.iter().filter_map(|entry| match &entry.outcome {
        Outcome::Unknown(change, why) => {
            Some(Error::unsettled(change, why, &context.settings.invocation))
        }
        _ => None,
    });
    let differing = receipt.billed().find(|(_, part)| !part.is_as_asked());
    let error = match (&receipt.setback, cause) {
        (Some(Setback::InEntry) | None, _) | (_, None) => match (doubts.next(), differing) {
            (Some(doubt), _) => doubt,
            (None, Some((id, part))) => Error::failed(format!(
                "{id} is billed, but differs in {} from what was asked for",
                listed(&part.differences)
            )),
            (None, None) => Error::failed(consequence(receipt, order)),
        },
        (Some(Setback::Claimed(_)), Some(cause)) => {
            let is_idle = receipt.entries.iter().all(|entry| !entry.is_touched());
            cause.details(is_idle.then_some("This run bought nothing."))
        }
        (Some(Setback::NoConsent(_)), _) => Error::failed(consequence(receipt, order)),
        (_, Some(cause)) => cause.context(consequence(receipt, order)),
    };
    doubts.fold(error, Error::and)
}

fn consequence(receipt: &Receipt, Order { name, .. }: &Order) -> String {
    let has = |is_such: fn(&Entry) -> bool| receipt.entries.iter().any(is_such);
    let is_unlisted = matches!(
        receipt.setback,
        Some(Setback::Lookup(LookupError::Unlisted(_) | LookupError::Unreachable(_)))
    );
    if receipt.is_complete() {
        format!("{name} is held more than once, and each is billed")
    } else if !has(Entry::is_touched) && !has(|entry| entry.billed().is_some()) {
        let doubt = is_unlisted.then(|| format!(", as {name} may be booked already"));
        format!("nothing was bought{}", doubt.unwrap_or_default())
    } else if has(|entry| matches!(entry.outcome, Outcome::Lost)) {
        "a part was lost".into()
    } else {
        format!("{name} is not complete")
    }
}

/// Why the run stopped, and what to do about that.
pub fn cause(setback: &Setback, project: &Project, context: &Context) -> Error {
    let invocation = &context.settings.invocation;
    let plain = Error::failed(describe_setback(setback));
    match setback {
        Setback::Change(change, failure) => Verb::Create.cause(change, failure, invocation),
        Setback::Lookup(why) => why.into(),
        Setback::Denied(denial) => denial.into(),
        Setback::Unconfirmed(_, error) => plain.hints(Error::from(error).hints),
        Setback::Stale(parts) => plain.details(parts.iter().map(|(id, why)| format!("{id} {why}"))),
        Setback::Conflict(Conflict::Others(others)) => {
            let others = Vec::from_iter(others);
            list_held(plain, "No part of this purchase:", &others, project, context).hint(
                "gcap never cancels what another run bought; to hold both, choose another name",
            )
        }
        Setback::Conflict(Conflict::BookedBefore(ended) | Conflict::NameInUse(ended)) => {
            let delete = ended.id(project).map(|id| invocation.on_request("delete", &id));
            let hint = delete.map(|delete| format!("choose another name, or free this: {delete}"));
            plain.details([context.describe(ended)]).hints(hint)
        }
        Setback::Claimed(entry) => {
            let id = entry.id(project);
            let verb = if entry.undo == Undo::Begun { "cancelled" } else { "bought" };
            let message =
                format!("the outcome for {id} is unknown: another run may have {verb} it");
            let lapses = context.show_time(entry.lapses());
            let status = invocation.in_project(&format!("status {}", id.name), project);
            Error::new(Exit::Unsettled, message)
                .details([format!("Without a trace, its claim lapses at {lapses}.")])
                .hint(format!("see what has become of it: {status}"))
                .hint("it is safe to run this again")
                .about(&id.name, &id.zone, None)
        }
        _ => plain,
    }
}

/// Adds each request with its cost and deadline, and the command that cancels it if one still can.
pub fn list_held(
    mut error: Error,
    heading: &str,
    requests: &[&Request],
    project: &Project,
    context: &Context,
) -> Error {
    error = error.details(requests.first().map(|_| heading));
    for &held in requests {
        let (catalog, now) = (context.catalog(), context.now());
        let status = Status::new(project.clone(), held.clone(), &[], catalog, now);
        let cost = status.cost.as_ref().map_or("its cost is unknown".into(), ToString::to_string);
        let cancel = match status.deadline {
            Some(deadline) => format!("can be cancelled until {}", context.show_time(deadline.at)),
            None => "cannot be cancelled".into(),
        };
        let id = status.id().filter(|_| status.deadline.is_some());
        error = error
            .details([context.describe(held), format!("  {cost}; {cancel}")])
            .hints(id.map(|id| context.settings.invocation.on_request("cancel", &id)))
            .about(&held.name, &held.zone, None);
    }
    error
}

fn warn_of_differences(id: &Id, part: &Billed, context: &Context) {
    let held = &part.held;
    let shared = match &held.shared_with[..] {
        [] => "no other project".into(),
        projects => listed(projects),
    };
    for difference in &part.differences {
        let fact = match difference {
            Difference::Sharing | Difference::SharingUnclear => {
                format!("it is shared with {shared}")
            }
            Difference::ReservationName => {
                format!("VMs use it as {}", listed(&held.reservation_name))
            }
            Difference::Place => format!("it is in {}", held.zone),
            _ => context.describe(held),
        };
        context.ui.warn(format!("{} differs from this run in its {difference}: {fact}", id.name));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Resource;
    use crate::domain::catalog::Catalog;
    use crate::workflow::change::PendingChange;

    /// A letter for each part: bought, held, partly delivered, cancelled, lost, skipped or unknown.
    fn receipt(parts: &str, setback: Option<Setback>) -> Receipt {
        let parse = |text: &str| text.to_owned();
        let id = Id {
            project: parse("p").try_into().unwrap(),
            zone: parse("us-east5-a").try_into().unwrap(),
            name: parse("train").try_into().unwrap(),
        };
        let billed = |bought, differences| {
            let held = Resource(json!({})).request(&Catalog::built_in());
            let bought = Some(bought);
            Outcome::Billed(Billed { resource: None, held, bought, differences, kept: None }.into())
        };
        let outcome = |letter| match letter {
            'b' => billed(true, vec![]),
            'h' => billed(false, vec![Difference::Sharing]),
            'p' => billed(false, vec![Difference::Delivery]),
            'c' => Outcome::Cancelled,
            'l' => Outcome::Lost,
            's' => Outcome::Skipped,
            _ => Outcome::Unknown(PendingChange::of_another_run(&id), String::new()),
        };
        let entries = parts.chars().map(|it| Entry { id: id.clone(), outcome: outcome(it) });
        Receipt { entries: entries.collect(), setback }
    }

    #[test]
    fn the_exit_status_is_the_first_that_fits() {
        let stale = || Some(Setback::Stale(Vec::new()));
        let others = || Some(Setback::Conflict(Conflict::Others(Vec::new())));
        let forbidden = || Some(Setback::Denied(Denial::Forbidden(Vec::new())));
        let outage = || Some(Setback::Lookup(LookupError::Contended));
        for (parts, setback, status) in [
            ("bu", Some(Setback::InEntry), 4),
            ("lu", stale(), 4),
            ("bh", None, 0),
            ("bh", others(), 5),
            ("bp", Some(Setback::InEntry), 5),
            ("sb", outage(), 5),
            ("lh", stale(), 5),
            ("ss", forbidden(), 2),
            ("lc", forbidden(), 1),
            ("lh", forbidden(), 5),
            ("lc", stale(), 3),
            ("ss", others(), 1),
            ("ss", outage(), 1),
            ("", Some(Setback::AllLost), 1),
        ] {
            let exit = exit(&receipt(parts, setback));
            assert_eq!(exit.map_or(0, |exit| exit as u8), status, "{parts}");
        }
    }
}
