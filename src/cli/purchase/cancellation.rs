//! The prompt, the rows and the closing words of `cancel`.

use super::closing::{self, list_held};
use super::consent::Consent;
use crate::api::Call;
use crate::cli::output::Output;
use crate::cli::output::row::row;
use crate::context::Context;
use crate::domain::compute::request::Request;
use crate::domain::fleet::status::Status;
use crate::error::{Error, Exit, Result};
use crate::workflow::purchase::cancel::{self, Cancel, CancelOutcome, Cancellation};
use crate::workflow::purchase::change::{Failure, Rejection};

row! {
    pub struct Row<'a> {
        name: &'a str,
        zone: &'a str,
        /// `cancelled`, `held` or `unknown`.
        outcome: &'static str,
    }
}

const TO_BE_RELEASED: &str = "To be released:";
const PERHAPS_TOO_LATE: &str = "Probably too late to cancel, but Google has the last word:";
const TOO_LATE: &str = "Cannot be cancelled:";

fn heading_of(status: &Status) -> &'static str {
    match (status.may_yet_be_cancelled(), status.is_cancellable()) {
        (true, true) => TO_BE_RELEASED,
        (true, false) => PERHAPS_TOO_LATE,
        (false, _) => TOO_LATE,
    }
}

/// Shows these requests, and says whether those that can be cancelled may be.
pub fn agree(consent: Consent, found: &[Status], context: &Context) -> bool {
    context.ui.end_progress();
    for heading in [TO_BE_RELEASED, PERHAPS_TOO_LATE, TOO_LATE] {
        let mut group = found.iter().filter(|it| heading_of(it) == heading).peekable();
        if group.peek().is_some() {
            context.ui.say(heading);
        }
        for Status { request, cost, .. } in group {
            let cost = cost.as_ref().map(|cost| format!(", about {}", cost.amount));
            context.ui.say(&format!("  {}{}", context.describe(request), cost.unwrap_or_default()));
        }
    }
    match consent {
        Consent::DryRun => false,
        _ if !found.iter().any(Status::may_yet_be_cancelled) => true,
        Consent::Given => true,
        Consent::ToBeAsked => context.ui.confirm("Cancel? The capacity may not come back."),
        Consent::Missing => false,
    }
}

pub fn end_unsent(consent: Consent, done: &Cancellation, output: &Output) -> Result {
    let is_begun = done.cancels.iter().any(|it| !matches!(it.outcome, CancelOutcome::Unsent));
    let nothing = if is_begun { "nothing more was cancelled" } else { "nothing was cancelled" };
    match consent {
        Consent::DryRun => {
            let due = done.cancels.iter().filter(|it| it.status.may_yet_be_cancelled());
            let calls = due.filter_map(|it| Some(Call::cancel(&it.status.id()?)));
            output.dry_run(&Vec::from_iter(calls))?;
            done.sight
                .gap
                .as_ref()
                .map_or(Ok(()), |why| Err(Error::from(why).context("there may be more")))
        }
        Consent::Missing => Err(Error::usage(format!("nobody can be asked, so {nothing}"))
            .hint("--yes cancels without asking")),
        Consent::Given | Consent::ToBeAsked => Err(Error::failed(nothing)),
    }
}

pub fn row<'a>(request: &'a Request, outcome: &'static str) -> Row<'a> {
    Row { name: &request.name, zone: &request.zone, outcome }
}

pub fn outcome(cancel: &Cancel) -> &'static str {
    match cancel.outcome {
        CancelOutcome::Cancelled => "cancelled",
        CancelOutcome::Failed(_, Failure::Unknown(_)) => "unknown",
        CancelOutcome::Failed(..) | CancelOutcome::Unsent => "held",
    }
}

/// Doubt comes first, and then what stays held.
pub fn close(target: &cancel::Target, done: &Cancellation, context: &Context) -> Result {
    let project = &target.store.project;
    let name = target.name;
    let mut errors = doubts(target, done, context);

    let staying = done.cancels.iter().filter(|cancel| outcome(cancel) == "held");
    if staying.clone().next().is_some() {
        let mut error = Error::new(Exit::Unwanted, format!("not all of {name} could be cancelled"));
        for cancel in staying.clone() {
            error = match &cancel.outcome {
                CancelOutcome::Failed(change, Failure::Rejected(Rejection::Refused(why))) => {
                    error.causes([(&change.id, why)])
                }
                CancelOutcome::Failed(change, why) => {
                    error.details([format!("{}: {}", change.id, why.words())])
                }
                CancelOutcome::Unsent | CancelOutcome::Cancelled => error,
            };
        }
        let held = Vec::from_iter(staying.map(|cancel| &cancel.status.request));
        errors.push(list_held(error, "Still held:", &held, project, context));
    }

    let Some(error) = errors.into_iter().reduce(Error::and) else {
        let zone = target.zone.map(|zone| format!(" in {zone}")).unwrap_or_default();
        context.ui.note(format!("Nothing stays held under {name}{zone}."));
        return Ok(());
    };
    Err(error)
}

fn doubts(target: &cancel::Target, done: &Cancellation, context: &Context) -> Vec<Error> {
    let project = &target.store.project;
    let invocation = &context.settings.invocation;
    let unanswered = done.cancels.iter().filter_map(|cancel| match &cancel.outcome {
        CancelOutcome::Failed(change, Failure::Unknown(why)) => {
            Some(Error::unsettled(change, why, invocation))
        }
        _ => None,
    });
    let awaited = target.awaited(&done.sight).into_iter();
    let awaited = awaited.map(|it| closing::in_doubt(&it, project, context));
    let unseen = done.sight.gap.iter().map(|why| {
        Error { exit: Exit::Unsettled, ..why.into() }
            .context(format!("more of {} may be held", target.name))
    });
    let again = invocation.in_project(&format!("cancel {}", target.name), project);
    let again = again.flag_if("zone", target.zone);
    let with_hint =
        |error: Error| error.hint(format!("to look again, and cancel what shows: {again}"));
    unanswered.chain(awaited).chain(unseen).map(with_hint).collect()
}
