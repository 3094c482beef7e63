//! What the commands that change something share: their flags, and the words for each outcome.

use clap::Args;
use uuid::Uuid;

use crate::api::{Call, Operation, Resource};
use crate::commands::output::Output;
use crate::context::Context;
use crate::domain::lifecycle::{DELETE_RULE, Stage, UPDATE_RULE, cancel_rule};
use crate::domain::names::Id;
use crate::domain::problems::listed;
use crate::domain::time::show_time;
use crate::error::{Error, Exit, Result};
use crate::suggestion::Invocation;
use crate::workflow::change::{Change, Comparison, Done, Failure, PendingChange};

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Create,
    Update,
    Cancel,
    Delete,
    Share,
}

#[derive(Args)]
#[command(next_help_heading = "Sending")]
pub struct Sending {
    /// Return once the call is accepted, without waiting for the outcome
    #[arg(long = "async")]
    detach: bool,
    /// A UUID under which Google carries the change out only once [default: a new one]
    #[arg(long, value_name = "UUID", value_parser = request_id)]
    pub request_id: Option<Uuid>,
}

pub fn request_id(text: &str) -> std::result::Result<Uuid, String> {
    let id = text.trim().parse::<Uuid>().ok().filter(|id| !id.is_nil());
    id.ok_or_else(|| "write a UUID that is not all zeros, as uuidgen prints one".into())
}

impl Sending {
    pub fn dry_run(&self, output: &Output, call: Call<Operation>) -> Result {
        match self.request_id {
            Some(request_id) => output.dry_run(&[call.once(request_id)]),
            None => output.dry_run(&[call]),
        }
    }

    /// Makes the change, says how it went, and prints what gcloud prints for it.
    pub fn carry_out(
        &self,
        output: &Output,
        context: &Context,
        (verb, id): (Verb, &Id),
        work: impl AsyncFnOnce(&mut Change) -> std::result::Result<Done, Failure>,
    ) -> Result {
        let (done, pending) = context.online(async |job| {
            let mut change = Change::new(job, id.clone(), self.request_id);
            change.waits = !self.detach;
            (work(&mut change).await, change.pending())
        })?;
        let invocation = &context.settings.invocation;
        let shown = match done.map_err(|failure| verb.explain(&pending, failure, invocation))? {
            Done::Started(operation) => {
                context.ui.note(format!(
                    "Accepted as {}; the outcome is not known yet.",
                    operation.name()
                ));
                context
                    .ui
                    .note(format!("Follow it with: {}", invocation.on_request("describe", id)));
                Some(operation.0)
            }
            Done::Finished(operation, resource) => {
                context.ui.note(format!("{} {id}.", verb.done()));
                if let Some(resource) = resource.as_ref().filter(|_| verb == Verb::Create) {
                    announce(resource, context);
                }
                resource.map(|resource| resource.0).or(operation.map(|operation| operation.0))
            }
        };
        let printed = match (verb, shown) {
            (_, None) => Ok(()),
            (Verb::Create | Verb::Update, Some(item)) => output.list([item]).map(drop),
            (Verb::Cancel | Verb::Delete | Verb::Share, Some(item)) => output.one(item),
        };
        printed.map_err(|error| unprinted(error, id, invocation))
    }
}

/// Exit 1 would say that nothing was changed.
pub fn unprinted(error: Error, id: &Id, invocation: &Invocation) -> Error {
    Error { exit: Exit::Unsettled, ..error }
        .context("the change was made")
        .hint(invocation.on_request("describe", id))
}

/// Says what a new request holds, and until when it can be given back.
pub fn announce(resource: &Resource, context: &Context) {
    let held = resource.holding(context.catalog());
    if let Some((hardware, window)) = held.hardware.as_ref().zip(held.window) {
        context.ui.note(format!("  {hardware}, {window}"));
    }
    let cancelling = match held.cancel_deadline(context.now()) {
        Some(deadline) => format!(", and can be cancelled until {}", show_time(deadline.at)),
        None if held.calendar && held.window.is_some() => ", and cannot be cancelled".into(),
        None => String::new(),
    };
    context.ui.note(format!("  It is {}{cancelling}.", held.state));
}

fn describe(Comparison { held, differences }: Comparison) -> String {
    match differences[..] {
        [] => format!("the existing request matches this one: {}", held.summary()),
        _ => format!("the existing request differs in {}: {}", listed(differences), held.summary()),
    }
}

impl Verb {
    pub fn explain(
        self,
        pending: &PendingChange,
        failure: Failure,
        invocation: &Invocation,
    ) -> Error {
        let id = &pending.id;
        let nothing = match self {
            Self::Create => "nothing was bought".into(),
            Self::Share => format!("the sharing of {id} was not changed"),
            _ => format!("{id} was not {}", self.done().to_lowercase()),
        };
        let (error, is_about_rules) = match failure {
            Failure::Unknown(why) => return Error::unsettled(pending, &why, invocation),
            Failure::Ended(held) if held.reported_stage() == Stage::PartlyFailed => {
                let error = Error::new(
                    Exit::Unwanted,
                    format!("{id} is {}: what was delivered is billed", held.state),
                );
                return error.hint(invocation.on_request("describe", id));
            }
            Failure::Ended(held) => {
                let error = Error::failed(format!("{id} is {}", held.state));
                (
                    error.hint(format!(
                        "to use the name again: {}",
                        invocation.on_request("delete", id)
                    )),
                    false,
                )
            }
            Failure::NotAsSent(comparison) => {
                return Error::new(
                    Exit::Unwanted,
                    format!("{id} was created, but not as it was sent"),
                )
                .details([describe(comparison)])
                .hint(invocation.on_request("cancel", id));
            }
            Failure::Taken(words, comparison) => {
                let unread =
                    "the existing request cannot be read, so it is unknown whether it matches";
                let error =
                    Error::failed(words).details([comparison.map_or(unread.into(), describe)]);
                (error.hint(invocation.on_request("describe", id)), false)
            }
            Failure::Replayed(comparison) => {
                let error = Error::failed("Google has seen this request ID, and ignored the call");
                (
                    error
                        .details(comparison.map(describe))
                        .hint("give each change a --request-id of its own"),
                    false,
                )
            }
            Failure::Failed(errors) => {
                (Error::failed("the operation failed").details(errors), true)
            }
            Failure::Refused(error) if error.is(404) && self != Self::Create => {
                (Error::from(error).hint("`gcap status` shows every request with its zone"), false)
            }
            Failure::Refused(error) => {
                let is_about_rules = [400, 409, 412].into_iter().any(|status| error.is(status));
                (error.into(), is_about_rules)
            }
        };
        error.context(nothing).hints(self.rule().filter(|_| is_about_rules))
    }

    fn rule(self) -> Option<String> {
        match self {
            Self::Create | Self::Share => None,
            Self::Update => Some(UPDATE_RULE.into()),
            Self::Cancel => Some(cancel_rule()),
            Self::Delete => Some(DELETE_RULE.into()),
        }
    }

    fn done(self) -> &'static str {
        match self {
            Self::Create => "Created",
            Self::Update => "Updated",
            Self::Cancel => "Cancelled",
            Self::Delete => "Deleted",
            Self::Share => "Changed the sharing of",
        }
    }
}
