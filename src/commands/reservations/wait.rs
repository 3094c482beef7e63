//! `future-reservations wait`

use clap::Args;

use crate::api::{Call, Collection};
use crate::commands::Examples;
use crate::commands::flags::target::Target;
use crate::commands::flags::values::choice;
use crate::commands::output::Output;
use crate::context::Context;
use crate::domain::choice::Milestone;
use crate::domain::names::{Id, Name, Project};
use crate::domain::problems::listed;
use crate::error::{Error, Exit, Result};
use crate::workflow::wait::{self, Stop};

const EXAMPLES: &str = "\
Examples:
  gcap future-reservations wait finetune --for=FULFILLED
  gcap future-reservations wait eval --zone=us-east5-a --for=APPROVED \\
    --timeout=10m

A later state satisfies an earlier one. It waits for as long as it takes, unless
--timeout is given (exit 4). A request that is cancelled, declined, failed,
deleted or over is exit 1 at once.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Wait {
    #[command(flatten)]
    target: Target,
    /// The state to wait for
    #[arg(long = "for", value_name = "STATE", value_parser = choice::<Milestone>())]
    goal: Milestone,
}

impl Wait {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "none")?;
        let id = if self.target.has_zone() {
            self.target.id(context)?
        } else {
            let (project, name) = context.check(|problems| {
                self.target.project(context, problems).zip(self.target.name(str::parse, problems))
            })?;
            if context.settings.dry_run {
                return output.dry_run(&[Call::list(Collection::Requests, &project, None)]);
            }
            locate(context, project, name)?
        };
        if context.settings.dry_run {
            return output.dry_run(&[Call::get(Collection::Requests, &id)]);
        }

        let goal = self.goal;
        let reached = context.online(async |job| wait::until(job, &id, goal, false).await)?;
        let again = context.settings.invocation.on_request("wait", &id);
        let out_of_time = |why: String| {
            Error::new(Exit::Unsettled, format!("time ran out; {why}"))
                .hint(format!("to go on waiting: {again} --for={goal}"))
        };
        let resource = reached.map_err(|stop| match stop {
            Stop::DeadEnd(held) => Error::failed(format!(
                "{id} is {}, so the wait for {goal} is over",
                held.state_at(context.now())
            )),
            Stop::Failed(error) if error.is(404) => {
                Error::failed(format!("{id} was deleted, or never existed"))
            }
            Stop::Failed(error) => error.into(),
            Stop::Pending(held) => {
                out_of_time(format!("{id} was still {} when last read", held.state))
            }
            Stop::Unseen(error) => out_of_time(format!("{id} cannot be read: {error}")),
        })?;
        context.ui.note(format!("{id} is {}.", resource.holding(context.catalog()).state));
        output.one(resource.0)
    }
}

/// The one request of this name; a live one wins over those that have ended.
fn locate(context: &Context, project: Project, name: Name) -> Result<Id> {
    let located = context.online(async |job| {
        let matches = wait::locate(job, &project, &name).await;
        matches.map(|matches| (matches.live_and_ended(job), matches.unreachable))
    })?;
    // An outage ends the wait only when its time has run out.
    let out_of_time =
        |error: Error| Error { exit: Exit::Unsettled, ..error }.context("time ran out");
    let ((live, ended), unreachable) = match located {
        Err(error) if error.cause.is_transient() => return Err(out_of_time(error.into())),
        located => located?,
    };
    let held = match (&live[..], ended.first()) {
        ([held], _) => held,
        ([], _) if !unreachable.is_empty() => {
            return Err(out_of_time(Error::unreachable(&unreachable)));
        }
        ([], Some(held)) => held,
        ([], None) => return Err(Error::failed(format!("{project} has no request named {name}"))),
        _ => {
            let zones = listed(live.iter().map(|held| &held.zone));
            return Err(
                Error::usage(format!("{name} is live in {zones}")).hint("choose one with --zone")
            );
        }
    };
    Ok(Id { project, zone: held.zone.parse().map_err(Error::failed)?, name })
}
