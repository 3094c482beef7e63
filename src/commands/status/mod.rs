//! `status`: what is held, as a table, a report on one request, or a calendar file.

mod calendar;
mod recipes;
mod report;
mod row;

use clap::Args;

use self::row::{Details, Entry};

use super::Examples;
use super::flags::target::Target;
use super::flags::values::choice;
use super::output::{Output, Rows};
use crate::api::{Call, Collection};
use crate::context::Context;
use crate::domain::choice::Consumer;
use crate::domain::names::Name;
use crate::domain::problems::listed;
use crate::domain::status::{self, ERRS_EARLY};
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gcap status
  gcap status pretrain --for=gke
  gcap status --format=ics

--format=ics prints the windows and cancel deadlines as a calendar file.";

const TABLE: &str = "table(name, format('{0}x {1}', count, hardware):label=HARDWARE, \
    zone, state, next, cancelBy.date('%b %d %H:%M', tz=UTC, undefined=-):label=CANCEL_BY, \
    estimatedCostUsd.format('${0:,}').yesno(no=-):label=COST:align=right)";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Status {
    /// One request to explain: its name, path or URL
    name: Option<String>,
    /// Look in this zone only
    #[arg(long)]
    zone: Option<String>,
    /// The tool to show how to use it with [default: vm]
    #[arg(long = "for", value_name = "TOOL", value_parser = choice::<Consumer>())]
    #[arg(requires = "name")]
    consumer: Option<Consumer>,
    #[command(flatten)]
    rows: Rows,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        let format = context.settings.config.value("core/format");
        let as_calendar = format.as_ref().is_some_and(|format| format.eq_ignore_ascii_case("ics"));
        let output = Output::in_format(
            context,
            TABLE,
            &self.rows,
            format.as_deref().filter(|_| !as_calendar),
        )?
        .fitted();
        let target = Target::new(self.name.clone().unwrap_or_default(), self.zone.clone());
        let (project, zone, name): (_, _, Option<Name>) = context.check(|problems| {
            let zone = target.has_zone().then(|| target.zone(context, problems)).flatten();
            let name = self.name.as_ref().and_then(|_| target.name(str::parse, problems));
            Some((target.project(context, problems)?, zone, name))
        })?;
        let call = Call::list(Collection::Requests, &project, zone.as_ref());
        if context.settings.dry_run {
            return output.dry_run(&[call]);
        }

        let mut listing = context.online(async |job| job.list(call, usize::MAX).await)??;
        let (catalog, now, mut entries) = (context.catalog(), context.now(), Vec::new());
        for resource in listing.drain() {
            let resource = resource?;
            if name.as_ref().is_some_and(|name| **name != *resource.name()) {
                continue;
            }
            let status =
                status::Status::new(project.clone(), resource.holding(catalog), catalog, now);
            let details = name.is_some().then(|| {
                let recipe =
                    recipes::recipe(&status.held, &project, self.consumer.unwrap_or(Consumer::Vm));
                Details::new(
                    &status,
                    recipe.filter(|_| status.stage.is_live()),
                    &context.settings.invocation,
                )
            });
            entries.push(Entry { status, link: resource.link(), details });
        }
        entries.sort_by_cached_key(|entry| entry.status.held.urgency(now));

        match &name {
            Some(_) if entries.is_empty() && !listing.unreachable.is_empty() => {}
            Some(name) if entries.is_empty() => {
                let error = Error::failed(format!("{project} has no request named {name}"));
                return Err(error.hint(format!(
                    "`{}` lists them all",
                    context.settings.invocation.command("status")
                )));
            }
            _ if as_calendar => output.text(&calendar::write(
                &output.choose(&entries, Entry::row),
                &project,
                now,
            ))?,
            Some(_) if output.is_default => {
                let reports = output.choose(&entries, Entry::row).into_iter().map(report::write);
                output.text(&reports.collect::<Vec<_>>().join("\n"))?;
            }
            _ => table(&entries, &output, context)?,
        }
        if listing.unreachable.is_empty() {
            Ok(())
        } else {
            Err(Error::unreachable(&listing.unreachable))
        }
    }
}

fn table(entries: &[Entry], output: &Output, context: &Context) -> Result {
    let count = output.list(entries.iter().map(Entry::row))?;
    if output.is_default && count == 0 {
        context.ui.note("There are no requests to show.");
    } else if output.is_default {
        context.ui.note(format!(
            "Times are UTC. Costs are estimates, at {}.",
            context.catalog().list_prices()
        ));
        let statuses = entries.iter().map(|entry| &entry.status);
        let early = statuses.filter(|status| status.deadline.is_some_and(|it| it.errs_early));
        let early = listed(early.map(|status| &status.held.name));
        if !early.is_empty() {
            context.ui.note(format!("For {early} the deadline {ERRS_EARLY}."));
        }
    }
    Ok(())
}
