//! `status`: what is held, as a table, a report on one request, or a calendar file.

mod calendar;
pub mod recipes;
mod report;
mod row;
mod table;

use clap::Args;

use self::row::{Details, Entry, Row};
use super::Examples;
use super::flags::projects::{Projects, check_complete, read_fleet};
use super::flags::target::Target;
use super::flags::values::choice;
use super::output::{Output, Rows, has_format};
use crate::context::Context;
use crate::domain::choice::Consumer;
use crate::domain::problems::{counted, listed};
use crate::error::Result;
use crate::workflow::fleet::Query;

const EXAMPLES: &str = "\
Examples:
  gcap status
  gcap status pretrain --for=gke
  gcap status --projects=demo-project,team-vision --filter='idleUsdPerHour>0'
  gcap status --format=ics

--format=ics prints the windows and cancel deadlines as a calendar file.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Status {
    /// One booking to explain: its name, its reservation's name, or a request's path or URL
    name: Option<String>,
    /// Look in this zone only
    #[arg(long)]
    zone: Option<String>,
    #[command(flatten)]
    projects: Projects,
    /// The tool to show how to use it with [default: vm]
    #[arg(long = "for", value_name = "TOOL", value_parser = choice::<Consumer>(), requires = "name")]
    consumer: Option<Consumer>,
    #[command(flatten)]
    rows: Rows,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        let as_calendar = has_format(context, "ics");
        let query = self.query(!as_calendar, context)?;
        let layouts = table::layouts(query.projects.len() > 1);
        let output = Output::of_rows::<Row>(context, &layouts, &self.rows, Some("ics"))?;
        if context.settings.dry_run {
            return output.dry_run(&query.first_calls());
        }

        let fleet = read_fleet(&query, context)?;
        let complete = check_complete(&fleet, &query);

        let details =
            |status: &_| Details::new(status, self.consumer.unwrap_or(Consumer::Vm), context);
        let entry = |(status, link)| Entry {
            details: query.name.as_ref().map(|_| details(&status)),
            status,
            link,
        };
        let entries: Vec<_> = fleet.requests.into_iter().map(entry).collect();
        let projects = listed(&query.projects);
        match &query.name {
            Some(name) if entries.is_empty() => {
                // It may be in a project or zone that did not answer.
                complete?;
                return Err(Target::not_found(&projects, name, context));
            }
            _ if as_calendar => output.text(&calendar::write(
                &output.choose(&entries, Entry::row),
                &projects,
                context.now(),
            ))?,
            _ if output.is_markdown() => table::print(&entries, &output, context)?,
            _ if !output.is_default => {
                output.rows(entries.iter().map(Entry::row))?;
            }
            Some(_) => {
                let reports = output
                    .choose(&entries, Entry::row)
                    .into_iter()
                    .map(|entry| report::write(entry, context));
                output.text(&reports.collect::<Vec<_>>().join("\n"))?;
            }
            None => table::print(&entries, &output, context)?,
        }

        let unread = entries
            .iter()
            .filter(|entry| entry.status.is_delivered() && entry.status.in_use().is_none())
            .count();
        if query.with_use && unread > 0 {
            let why = match fleet.unread_use {
                Some(error) if error.is(403) => {
                    format!("it takes compute.reservations.list ({error})")
                }
                Some(error) => error.to_string(),
                None => "the list of reservations lacks it".into(),
            };
            context.ui.note(format!("The use of {} is unknown: {why}", counted(unread, "request")));
        }
        complete
    }

    fn query(&self, with_use: bool, context: &Context) -> Result<Query> {
        let target = Target::new(self.name.clone().unwrap_or_default(), self.zone.clone());
        context.check(|problems| {
            let zone = target.has_zone().then(|| target.zone(context, problems)).flatten();
            let name = self.name.as_ref().and_then(|_| target.name(str::parse, problems));
            let projects =
                self.projects.or_else(problems, |problems| target.project(context, problems))?;
            Some(Query { projects, zone, name, with_use })
        })
    }
}
