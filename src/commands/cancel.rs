//! `cancel`

use clap::Args;

use super::Examples;
use super::flags::lock::Lock;
use super::flags::target::Target;
use super::output::{Output, Rows};
use super::purchase::closing::{self, list_held};
use super::purchase::consent::Consent;
use super::row::row;
use crate::api::Call;
use crate::context::{Context, describe_lookup};
use crate::domain::lifecycle::{Request, Stage};
use crate::domain::names::{Id, Name, Project};
use crate::domain::status::Status;
use crate::error::{Error, Exit, Result};
use crate::workflow::change::{Failure, PendingChange};
use crate::workflow::claims::{Slot, Store};
use crate::workflow::receipt::{LookupError, Setback};
use crate::workflow::release;

const EXAMPLES: &str = "\
Examples:
  gcap cancel pretrain --dry-run
  gcap cancel pretrain --yes

It finds the request NAME, or else the parts NAME-1 to NAME-8, in any zone.
Exit 0 means that nothing stays held, and 5 that something does.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Cancel {
    /// The booking
    name: String,
    /// Cancel without asking. --quiet does not mean this
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    lock: Lock,
}

row! {
    struct Row<'a> {
        name: &'a str,
        zone: &'a str,
        /// `cancelled`, `held` or `unknown`.
        outcome: &'static str,
    }
}

struct Part {
    status: Status,
    /// There is none for a request that gcap takes to be past cancelling.
    id: Option<Id>,
    failure: Option<(PendingChange, Failure)>,
}

impl Cancel {
    pub fn run(self, context: &Context) -> Result {
        let output =
            Output::of_rows::<Row>(context, &["name, zone, outcome"], &Rows::default(), None)?;
        let consent = Consent::new(self.yes, context)?;
        let (project, name, live) = self.look_up(context)?;
        let mut parts = Vec::from_iter(live.into_iter().map(|it| Part::new(it, &project, context)));
        let ids = Vec::from_iter(parts.iter().filter_map(|part| part.id.clone()));
        if parts.is_empty() {
            context.ui.note(format!("Nothing is held under {name}."));
        }
        show(&parts, context);
        match consent {
            Consent::DryRun => {
                return output.dry_run(&Vec::from_iter(ids.iter().map(Call::cancel)));
            }
            _ if ids.is_empty() => {}
            Consent::Missing => {
                let error = Error::usage("nobody can be asked, so nothing was cancelled");
                return Err(error.hint("--yes cancels without asking"));
            }
            Consent::ToBeAsked
                if !context.confirm("Cancel? The capacity may not come back.")? =>
            {
                return Err(Error::failed("nothing was cancelled"));
            }
            Consent::ToBeAsked | Consent::Given => {}
        }
        context.online(async |job| {
            for part in &mut parts {
                if let Some(id) = &part.id {
                    part.failure = release::cancel(job, id).await.err();
                }
            }
        })?;
        let printed = output.rows(parts.iter().map(Part::row)).map(drop);
        close(&parts, &project, &name, context)?;
        printed.map_err(|error| Error { exit: Exit::Unsettled, ..error }.context("it is cancelled"))
    }

    /// A draft holds nothing, and is left out.
    fn look_up(&self, context: &Context) -> Result<(Project, Name, Vec<Request>)> {
        let target = Target::new(self.name.clone(), None);
        let (project, zone, name) = target.booking(context)?;
        let find = |stores: Vec<Store>| {
            let slot = Slot { stores: &stores, project: &project, name: &name };
            context.online(async |job| release::find(job, slot).await)
        };
        let mut found = find(self.lock.stores(&context.settings)?)?;
        // A policy never stops a cancel, so neither does its lock.
        if let Err(Setback::Lookup(why @ LookupError::Lock { .. })) = &found
            && context.settings.policies.any(|policy| policy.lock.is_some())
        {
            context
                .ui
                .warn(format!("a purchase under way may be missed: {}", describe_lookup(why)));
            found = find(self.lock.stores_without_policies(&context.settings)?)?;
        }
        let mut requests = found.map_err(|setback| {
            closing::cause(&setback, &project, context).context("nothing was cancelled")
        })?;
        requests.retain(|held| zone.as_ref().is_none_or(|zone| held.zone == **zone));
        if requests.is_empty() {
            return Err(Target::not_found(&project, &name, context));
        }
        let now = context.now();
        requests.retain(|held| held.is_live(now) && held.stage(now) != Stage::Draft);
        requests.sort_by_key(|held| held.window.map(|window| window.start));
        Ok((project, name, requests))
    }
}

impl Part {
    fn new(held: Request, project: &Project, context: &Context) -> Self {
        let status = Status::new(project.clone(), held, &[], context.catalog(), context.now());
        let id = status.id().filter(|_| status.may_yet_be_cancelled());
        Self { status, id, failure: None }
    }

    fn row(&self) -> Row<'_> {
        let outcome = match (&self.id, &self.failure) {
            (Some(_), None) => "cancelled",
            (_, Some((_, Failure::Unknown(_)))) => "unknown",
            _ => "held",
        };
        Row { name: &self.status.held.name, zone: &self.status.held.zone, outcome }
    }
}

fn show(parts: &[Part], context: &Context) {
    for (heading, is_released) in [("To be released:", true), ("Cannot be cancelled:", false)] {
        let mut group = parts.iter().filter(|part| part.id.is_some() == is_released).peekable();
        if group.peek().is_some() {
            context.ui.say(heading);
        }
        for Part { status: Status { held, cost, .. }, .. } in group {
            let cost = cost.as_ref().map(|cost| format!(", about {}", cost.amount));
            context.ui.say(&format!("  {}{}", context.describe(held), cost.unwrap_or_default()));
        }
    }
}

fn close(parts: &[Part], project: &Project, name: &Name, context: &Context) -> Result {
    let staying = Vec::from_iter(parts.iter().filter(|part| part.row().outcome == "held"));
    let mut error = Error::new(Exit::Unwanted, format!("not all of {name} could be cancelled"));
    let mut is_over = staying.is_empty();
    for (change, failure) in parts.iter().filter_map(|part| part.failure.as_ref()) {
        is_over = false;
        error = match failure {
            Failure::Unknown(why) => {
                Error::unsettled(change, why, &context.settings.invocation).and(error)
            }
            Failure::Refused(refusal) => error.causes([(&change.id, refusal)]),
            _ => error.details([format!("{}: {}", change.id, failure.words())]),
        };
    }
    if is_over {
        context.ui.note(format!("Nothing stays held under {name}."));
        return Ok(());
    }
    let staying = Vec::from_iter(staying.into_iter().map(|part| &part.status.held));
    Err(list_held(error, "Still held:", &staying, project, context))
}
