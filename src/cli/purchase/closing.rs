//! The exit status and the closing words of a purchase, each a function of its receipt.

use super::change::{self, Verb, announce};
use crate::cli::resolve::after;
use crate::cli::search::offers::misses;
use crate::context::{Context, flag};
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;
use crate::domain::fleet::status::Status;
use crate::domain::purchase::booking;
use crate::domain::purchase::holdings::Unsettled;
use crate::domain::purchase::plan::Order;
use crate::domain::purchase::receipt::{Billed, Doubt, Line, Outcome};
use crate::domain::purchase::verdict::Conflict;
use crate::domain::values::names::{Id, Project};
use crate::domain::values::problems::listed;
use crate::error::{Error, Exit, Result};
use crate::workflow::PendingChange;
use crate::workflow::purchase::Receipt;
use crate::workflow::purchase::setback::Setback;
use crate::workflow::purchase::unavailable::Unavailable;

/// Gives none for success.
pub fn exit(receipt: &Receipt) -> Option<Exit> {
    let is_doubled = matches!(receipt.setback, Some(Setback::Conflict(_)));
    if receipt.is_in_doubt() || receipt.setback.as_ref().is_some_and(Setback::leaves_doubt) {
        Some(Exit::Unsettled)
    } else if receipt.is_complete() && receipt.is_as_asked() && !is_doubled {
        None
    } else if receipt.billed().next().is_some() {
        Some(Exit::Unwanted)
    } else {
        Some(receipt.setback.as_ref().map_or(Exit::Failed, |it| exit_for(it, receipt.is_touched())))
    }
}

/// The exit status where nothing is billed or in doubt. Exit 2 says that no change was sent, which
/// is not so if the booking `is_touched`.
fn exit_for(setback: &Setback, is_touched: bool) -> Exit {
    match setback {
        Setback::Forbidden(_) | Setback::OffersForbidden(_) if !is_touched => Exit::Usage,
        Setback::Stale(_) => Exit::NoCapacity,
        Setback::NoWindow { found, .. } if found.market.is_complete() => Exit::NoCapacity,
        Setback::TooLate
        | Setback::NoWindow { .. }
        | Setback::AllLost
        | Setback::NoConsent(_)
        | Setback::Overtaken
        | Setback::Unconfirmed(..)
        | Setback::Unavailable(_)
        | Setback::MayBeChanging(_)
        | Setback::Conflict(_)
        | Setback::NothingToFollow(_)
        | Setback::ReservationInUse(_)
        | Setback::Invalid(_)
        | Setback::Forbidden(_)
        | Setback::OffersForbidden(_)
        | Setback::Rejected(_)
        | Setback::TurnedDown(_)
        | Setback::PartAmiss => Exit::Failed,
    }
}

/// Says what is held, or gives the error that does.
pub fn words(receipt: &Receipt, order: &Order, context: &Context) -> Result {
    receipt.billed().for_each(|(id, part)| warn_of_differences(id, part, context));
    let Some(exit) = exit(receipt) else {
        receipt.setback.iter().for_each(|setback| context.ui.warn(setback.reason().spell(&flag)));
        succeed(receipt, order, context);
        return Ok(());
    };
    let mut error = Error { exit, ..headline(receipt, order, context) };
    for Line { id, outcome } in &receipt.lines {
        error = error.details(match outcome {
            Outcome::Undone => Some(format!("{id} was bought, and has been cancelled.")),
            Outcome::Billed(part) => part.kept.as_ref().map(|why| format!("{id} stays: {why}")),
            _ => None,
        });
    }
    let held = Vec::from_iter(receipt.billed().map(|(_, part)| &part.request));
    error = list_held(error, "Still held:", &held, &order.project, context);
    let is_stopped = receipt.setback.as_ref().is_some_and(|setback| !setback.is_loss());
    let is_begun = !held.is_empty() || receipt.is_in_doubt();
    let has_loss = receipt.lines.iter().any(|line| matches!(line.outcome, Outcome::Lost));
    if receipt.lines.len() > 1 && is_begun && is_stopped && !has_loss && receipt.is_as_asked() {
        error = error.hint("nothing was undone; run this again to buy what is missing");
    }
    Err(error)
}

fn succeed(receipt: &Receipt, order: &Order, context: &Context) {
    let whole = match &receipt.lines[..] {
        [only] => format!("{} in {}", order.name, only.id.zone),
        parts => format!("{} ({} parts)", order.name, parts.len()),
    };
    context.ui.note(match receipt.is_touched() {
        true => format!("Booked {whole}."),
        false => format!("{whole} is booked already; nothing was bought."),
    });
    if let [only] = &receipt.lines[..] {
        only.billed().iter().for_each(|part| announce(&part.request, context));
        if only.id.name != order.name {
            context.ui.note(format!("  Its request is named {}.", only.id.name));
        }
    }
    let invocation = &context.settings.invocation;
    context.ui.note(if context.settings.demo && receipt.is_touched() {
        format!("The demo forgets this; `{}` shows its own requests.", invocation.command("status"))
    } else {
        format!("To use it: {}", invocation.command(&format!("status {}", order.name)))
    });
}

/// The first thing that is wrong, after what this run came to.
fn headline(receipt: &Receipt, order: &Order, context: &Context) -> Error {
    let unknown = |line: &Line| {
        let Outcome::Unknown(Doubt { why, request_id }) = &line.outcome else { return None };
        let change = PendingChange::of_request(&line.id, *request_id);
        Some(Error::unsettled(&change, why, &context.settings.invocation))
    };
    let mut doubts = receipt.lines.iter().filter_map(unknown);
    let differing = receipt.billed().find(|(_, part)| !part.is_as_asked());
    let error = match &receipt.setback {
        Some(Setback::PartAmiss) | None => match (doubts.next(), differing) {
            (Some(doubt), _) => doubt,
            (None, Some((id, part))) => Error::failed(format!(
                "{id} is billed, but differs in {} from what was asked for",
                listed(&part.differences)
            )),
            (None, None) => Error::failed(consequence(receipt, order)),
        },
        Some(setback) if setback.leaves_doubt() => {
            let idle = (!receipt.is_touched()).then_some("This run bought nothing.");
            cause(setback, receipt, order, context)
                .details(idle)
                .hint("it is safe to run this again")
        }
        Some(Setback::NoConsent(_)) => Error::failed(consequence(receipt, order)),
        Some(setback) => {
            cause(setback, receipt, order, context).context(consequence(receipt, order))
        }
    };
    doubts.fold(
        error,
        |error, doubt| if doubt.message == error.message { error } else { error.and(doubt) },
    )
}

fn consequence(receipt: &Receipt, Order { name, .. }: &Order) -> String {
    let is_unlisted = matches!(
        receipt.setback,
        Some(Setback::Unavailable(Unavailable::Requests(_) | Unavailable::Zones(_)))
    );
    if receipt.is_complete() {
        format!("{name} is held more than once, and each is billed")
    } else if !receipt.is_touched() && receipt.billed().next().is_none() {
        let doubt = is_unlisted.then(|| format!(", as {name} may be booked already"));
        format!("nothing was bought{}", doubt.unwrap_or_default())
    } else if receipt.lines.iter().any(|line| matches!(line.outcome, Outcome::Lost)) {
        "a part was lost".into()
    } else {
        format!("{name} is not complete")
    }
}

/// Why the run stopped, and what to do about that.
fn cause(setback: &Setback, receipt: &Receipt, order: &Order, context: &Context) -> Error {
    let Order { project, name, .. } = order;
    let invocation = &context.settings.invocation;
    let plain = Error::failed(setback.reason().spell(&flag));
    match setback {
        Setback::Rejected(rejection) => Verb::Create.rejected(rejection, context),
        Setback::TurnedDown(request) => change::ended(request, context),
        Setback::MayBeChanging(why) | Setback::Unavailable(why @ Unavailable::LockLost) => {
            let status = invocation.in_project(&format!("status {name}"), project);
            let error = Error::from(why).context(format!("what becomes of {name} is unknown"));
            error.hint(format!("see what is held: {status}"))
        }
        Setback::Unavailable(why) => why.into(),
        Setback::Forbidden(breaches) => Error::forbidden("it", breaches),
        Setback::OffersForbidden(breaches) => misses::forbidden(breaches),
        Setback::Unconfirmed(_, error) => plain.hints(Error::from(error).hints),
        Setback::Stale(parts) => {
            plain.details(parts.iter().map(|(part, why)| format!("{} {why}", part.id())))
        }
        Setback::Conflict(Conflict::InDoubt(doubt)) => in_doubt(doubt, project, context),
        Setback::Conflict(Conflict::InTheWay(others)) => {
            in_the_way(plain, others, receipt, order, context)
        }
        Setback::Conflict(Conflict::Followed(name, next)) => after::followed(name, next, context),
        Setback::ReservationInUse(part) => {
            let taken = listed(&part.order.options.reservation_name);
            plain.hint(format!(
                "give `book` or `plan` another --reservation-name, \
                 or --reservation-name={taken} to add to that one"
            ))
        }
        Setback::Conflict(Conflict::Ended(request)) => plain
            .details([context.describe(request)])
            .hint(format!("to buy {name} once more, add --again")),
        Setback::TooLate
        | Setback::NoWindow { .. }
        | Setback::AllLost
        | Setback::NoConsent(_)
        | Setback::Overtaken
        | Setback::NothingToFollow(_)
        | Setback::Invalid(_)
        | Setback::PartAmiss => plain,
    }
}

/// Says whose the requests in the way are, and how to get past them.
fn in_the_way(
    plain: Error,
    others: &[Request],
    receipt: &Receipt,
    Order { project, name, .. }: &Order,
    context: &Context,
) -> Error {
    let (own, namesakes): (Vec<_>, Vec<_>) =
        others.iter().partition(|it| booking::name_of(it) == **name);
    let whose = |it: &&Request| {
        format!("{} in {} belongs to the booking {}.", it.name, it.zone, booking::name_of(it))
    };
    let clash = Error::failed(format!("{name} clashes with what is live"));
    let error =
        if namesakes.is_empty() { plain } else { clash.details(namesakes.iter().map(whose)) };
    let mut error = list_held(error, "No part of this purchase:", &own, project, context);

    let can_be_moved = namesakes.is_empty()
        && receipt.billed().next().is_none()
        && own.iter().all(|request| request.may_yet_be_cancelled(context.now()));
    if can_be_moved {
        // One command cancels the whole booking, in place of one for each request.
        let cancel = context.settings.invocation.in_project(&format!("cancel {name}"), project);
        error.hints = vec![
            format!("to move it, run `{cancel}`; if Google allows that, run this with --again")
                .into(),
        ];
    }
    error.hint("gcap never cancels what another run bought; to hold both, choose another name")
}

/// For a request that another run may have bought or cancelled.
pub fn in_doubt(doubt: &Unsettled, project: &Project, context: &Context) -> Error {
    let Request { name, zone, .. } = &doubt.request;
    let message = format!("the outcome for {name} in {zone} is unknown: {}", doubt.why());
    let lapses =
        |time| format!("Without a trace, its entry lapses at {}.", context.show_time(time));
    let status = context.settings.invocation.in_project(&format!("status {name}"), project);
    Error::new(Exit::Unsettled, message)
        .details(doubt.lapses.map(lapses))
        .hint(format!("see what has become of it: {status}"))
        .about(name, zone, None)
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
    for &request in requests {
        let catalog = context.catalog();
        let now = context.now();
        let status = Status::new(project.clone(), request.clone(), catalog, now);
        let cost = status.cost.as_ref().map_or("its cost is unknown".into(), ToString::to_string);
        let cancel = match status.deadline {
            Some(deadline) => format!("can be cancelled until {}", context.show_time(deadline.at)),
            None => "cannot be cancelled".into(),
        };
        let id = status.deadline.and(status.id());
        error = error
            .details([context.describe(request), format!("  {cost}; {cancel}")])
            .hints(id.map(|id| context.settings.invocation.cancel(&id)))
            .about(&request.name, &request.zone, None);
    }
    error
}

fn warn_of_differences(id: &Id, part: &Billed, context: &Context) {
    let request = &part.request;
    let shared = match &request.shared_with[..] {
        [] => "no other project".into(),
        projects => listed(projects),
    };
    for difference in &part.differences {
        let fact = match difference {
            Difference::Sharing | Difference::SharingUnclear => {
                format!("it is shared with {shared}")
            }
            Difference::ReservationName => {
                format!("VMs use it as {}", listed(&request.reservation_name))
            }
            _ => context.describe(request),
        };
        context.ui.warn(format!("{} differs from this run in its {difference}: {fact}", id.name));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A letter for each part: bought, held, partly delivered, cancelled, lost, skipped or unknown.
    fn receipt(parts: &str, setback: Option<Setback>) -> Receipt {
        let parse = |text: &str| text.to_owned();
        let id = Id {
            project: parse("p").try_into().unwrap(),
            zone: parse("us-east5-a").try_into().unwrap(),
            name: parse("train").try_into().unwrap(),
        };
        let billed = |bought, differences| {
            let request = Request::default();
            Outcome::Billed(Billed { reply: None, request, bought, differences, kept: None }.into())
        };
        let outcome = |letter| match letter {
            'b' => billed(true, vec![]),
            'h' => billed(false, vec![Difference::Sharing]),
            'p' => billed(false, vec![Difference::Delivery]),
            'c' => Outcome::Undone,
            'l' => Outcome::Lost,
            's' => Outcome::Skipped,
            _ => Outcome::Unknown(Doubt { why: String::new(), request_id: None }),
        };
        let lines = parts.chars().map(|it| Line { id: id.clone(), outcome: outcome(it) });
        Receipt { lines: lines.collect(), setback }
    }

    #[test]
    fn the_exit_status_is_the_first_that_fits() {
        let stale = || Some(Setback::Stale(Vec::new()));
        let others = || Some(Setback::Conflict(Conflict::InTheWay(Vec::new())));
        let forbidden = || Some(Setback::Forbidden(Vec::new()));
        let outage = || Some(Setback::Unavailable(Unavailable::LockTaken));
        let lock_lost = || Some(Setback::Unavailable(Unavailable::LockLost));
        for (parts, setback, status) in [
            ("bu", Some(Setback::PartAmiss), 4),
            ("lu", stale(), 4),
            ("bb", lock_lost(), 4),
            ("bh", None, 0),
            ("bh", others(), 5),
            ("bp", Some(Setback::PartAmiss), 5),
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
