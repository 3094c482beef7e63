//! `future-reservations wait`

use clap::Args;
use futures_util::future::try_join_all;

use crate::api::{Call, Collection, Resource};
use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::target::Target;
use crate::cli::flags::values::choice;
use crate::cli::output::Output;
use crate::cli::resolve::requests;
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::compute::request::Request;
use crate::domain::values::choice::Milestone;
use crate::domain::values::names::{Id, Name};
use crate::error::{Error, Exit, Result};
use crate::workflow::Job;
use crate::workflow::fleet::wait::{self, NotFound, Stop};
use crate::workflow::purchase::lookup;
use crate::workflow::purchase::store::{Access, Store};

const EXAMPLES: &str = "\
Examples:
  gcap future-reservations wait finetune --for=FULFILLED
  gcap future-reservations wait eval --zone=us-east5-a --for=APPROVED \\
    --timeout=10m

A later state satisfies an earlier one. It waits for as long as it takes, unless
--timeout is given (exit 4). A request that is cancelled, declined, failed,
deleted or over is exit 1 at once. For a booking in parts it waits until each is
approved, and for PROVISIONING or FULFILLED until the next one is that. It exits
1 if any part has failed or was cancelled.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Wait {
    #[command(flatten)]
    target: Target,
    /// The state to wait for
    #[arg(long = "for", value_name = "STATE", value_parser = choice::<Milestone>())]
    goal: Milestone,
    #[command(flatten)]
    lock: LockFlag,
}

impl Wait {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "none")?;
        if self.target.has_zone() {
            let id = self.target.id(context)?;
            if context.settings.dry_run {
                return output.dry_run(&[Call::get(Collection::Requests, &id)]);
            }
            let reached = context
                .online(async |job| wait::until(job, &id, self.goal, NotFound::IsFinal).await)?;
            return self.report(&id, reached, &output, context);
        }
        let (project, _, name) = self.target.booking(context)?;
        if context.settings.dry_run {
            return output.dry_run(&[Call::list(Collection::Requests, &project, None)]);
        }
        let store = self.lock.store_or_folder(&project, Access::Read, context);
        let parts = self.locate(&store, &name, context)?;
        // By the time the last part starts, the first is over.
        let awaited = if self.goal >= Milestone::Provisioning { &parts[..1] } else { &parts };
        let waits = async |job: Job<'_>| {
            let each = awaited.iter().map(async |id| {
                wait::until(job, id, self.goal, NotFound::IsFinal).await.map_err(|stop| (id, stop))
            });
            try_join_all(each).await
        };
        let reached = match context.online(waits)? {
            Ok(reached) => reached,
            Err((id, stop)) => return self.report(id, Err(stop), &output, context),
        };
        if parts.len() > 1 {
            // A part may have failed since it was last read.
            self.locate(&store, &name, context)?;
        }
        let mut each = awaited.iter().zip(reached);
        each.try_for_each(|(id, resource)| self.report(id, Ok(resource), &output, context))
    }

    /// The booking's live requests, or else one that has ended. It fails if a part is lost.
    fn locate(&self, store: &Store, name: &Name, context: &Context) -> Result<Vec<Id>> {
        let project = &store.project;
        // An outage ends the wait only when its time has run out.
        let out_of_time =
            |error: Error| Error { exit: Exit::Unsettled, ..error }.context("time ran out");
        let found = match context.online(async |job| lookup::patiently(job, store, name).await)? {
            Err(error) if error.cause.is_transient() => return Err(out_of_time(error.into())),
            found => found?,
        };
        let booking = found.booking();
        let now = context.now();
        if let Some(lost) = booking.lost_part(now) {
            let status = context.settings.invocation.in_project(&format!("status {name}"), project);
            return Err(self.dead_end(lost, context).hint(format!("see what is held: {status}")));
        } else if found.may_lack_part(now) {
            return Err(out_of_time(Error::unreachable(&found.unreachable)));
        } else if let Some(awaited) = found.awaited(now) {
            return Err(out_of_time(Error::failed(requests::not_shown(awaited))));
        } else if booking.live(now).is_empty() {
            let ended = booking.requests.last().and_then(|ended| ended.id(project));
            return Ok(vec![ended.ok_or_else(|| requests::not_found(project, name, context))?]);
        }
        Ok(requests::live(&found, project, context)?.into_iter().map(|(id, _)| id).collect())
    }

    fn dead_end(&self, request: &Request, context: &Context) -> Error {
        let Request { name, zone, .. } = request;
        let state = request.state_at(context.now());
        Error::failed(format!("{name} in {zone} is {state}, so the wait for {} is over", self.goal))
    }

    fn report(
        &self,
        id: &Id,
        reached: std::result::Result<Resource, Stop>,
        output: &Output,
        context: &Context,
    ) -> Result {
        let goal = self.goal;
        let again = context.settings.invocation.on_request("wait", id);
        let out_of_time = |why: String| {
            Error::new(Exit::Unsettled, format!("time ran out; {why}"))
                .hint(format!("to go on waiting: {again} --for={goal}"))
                .about(&id.name, &id.zone, None)
        };
        let resource = reached.map_err(|stop| match stop {
            Stop::DeadEnd(request) => self.dead_end(&request, context),
            Stop::Failed(error) if error.is(404) => {
                Error::failed(format!("{id} was deleted, or never existed"))
            }
            Stop::Failed(error) => error.into(),
            Stop::Pending(request) => {
                out_of_time(format!("{id} was still {} when last read", request.state))
            }
            Stop::Unseen(error) => out_of_time(format!("{id} cannot be read: {error}")),
        })?;
        context.ui.note(format!("{id} is {}.", resource.request(context.catalog()).state));
        output.one(resource.0)
    }
}
