//! `status`: all reserved capacity, as a table, a report on one name, or a calendar file.

use std::collections::BTreeSet;

use clap::Args;

use super::Examples;
use crate::api::Collection;
use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::projects::Projects;
use crate::cli::flags::target::Target;
use crate::cli::flags::values::choice;
use crate::cli::fleet::recipes::User;
use crate::cli::fleet::row::{Details, Item, Row};
use crate::cli::fleet::{calendar, notes, report, table};
use crate::cli::output::{Output, Rows, has_format};
use crate::cli::resolve::fleet::{check_answered, check_complete};
use crate::context::Context;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::values::choice::Consumer;
use crate::domain::values::names::{Project, Reference, Zone};
use crate::domain::values::problems::{Field, Problems, listed};
use crate::error::Result;
use crate::workflow::fleet::{Query, Wanted};
use crate::workflow::purchase::billed;
use crate::workflow::purchase::store::Access;
use crate::workflow::search::quota;

const EXAMPLES: &str = "\
Examples:
  gcap status
  gcap status pretrain --for=gke
  gcap status projects/demo-project/reservations/finetune --project=team-vision
  gcap status --projects=demo-project,team-vision --filter='idle>0'
  gcap status --format=ics

--format=ics prints the windows, deadlines and maintenance as a calendar file.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Status {
    /// One booking or reservation to explain: its name, path or URL. One that another project shares is projects/OWNER/reservations/NAME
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
    lock: LockFlag,
    #[command(flatten)]
    rows: Rows,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        let query = context.check(|problems| self.query(context, problems))?;
        // A reservation's path says whose it is, and the project that is set says who will use it.
        let own_project = match query.wanted {
            Wanted::Reservation(_) => Some(context.check(|problems| context.project(problems))?),
            Wanted::All | Wanted::Named(_) => None,
        };
        let table = table::table(query.projects.len() > 1);
        let output = Output::of_rows::<Row>(context, table, &self.rows, Some("ics"))?;
        if context.settings.dry_run {
            return output.dry_run(&query.first_calls());
        }

        let store = |project| self.lock.store_or_folder(project, Access::Read, context);
        let stores = Vec::from_iter(query.projects.iter().map(store));
        let fleet = context.online(async |job| billed::fleet(job, &query, &stores).await)?;
        check_answered(&fleet, &query)?;
        let complete = check_complete(&fleet, &query);
        let unread = notes::unread(&fleet, &query);
        let items = match query.wanted.name() {
            None => {
                Vec::from_iter(fleet.capacity.into_iter().map(|it| Item::new(it, None, context)))
            }
            Some(name) if fleet.capacity.is_empty() => {
                // It may be in a project or zone that did not answer.
                let error =
                    complete.err().unwrap_or_else(|| notes::not_found(name, &query, context));
                return Err(error.details(unread));
            }
            Some(_) => self.explain(fleet.capacity, own_project.as_ref(), context)?,
        };

        let chosen = || output.choose(&items, Item::row);
        if has_format(context, "ics") {
            output.text(&calendar::write(&chosen(), &listed(&query.projects), context.now()))?;
        } else if output.is_default && query.wanted.name().is_some() {
            let report = |it: &Item| Some(report::write(it, it.details.as_ref()?, context));
            output.text(&Vec::from_iter(chosen().into_iter().filter_map(report)).join("\n"))?;
        } else if output.is_default || output.is_markdown() {
            table::print(&items, &output, context)?;
            if items.is_empty() && complete.is_ok() {
                notes::nothing_to_show(context);
            }
        } else {
            output.rows(items.iter().map(Item::row))?;
        }

        let instructions = items.iter().filter_map(|it| it.details.as_ref()?.instructions.as_ref());
        instructions.flat_map(|it| &it.shortages).for_each(|it| context.ui.warn(it.to_string()));
        unread.iter().for_each(|line| context.ui.note(line));
        complete
    }

    fn query(&self, context: &Context, problems: &mut Problems) -> Option<Query> {
        let text = self.name.as_deref().unwrap_or_default();
        let path = Reference::new(text, Collection::Reservations.name());
        if path.project.is_some() || path.zone.is_some() {
            let owner = match path.project {
                Some(owner) => problems.parse(Field::Project, owner),
                None => context.project(problems),
            };
            let zone = path.zone.or(self.zone.as_deref());
            let zone = zone.and_then(|zone| problems.parse(Field::Zone, zone));
            let name = path.name.parse().map_err(|rule| problems.refuse(text, rule)).ok()?;
            return Some(Query { projects: vec![owner?], zone, wanted: Wanted::Reservation(name) });
        }
        let target = Target::new(text.into(), self.zone.clone());
        let zone = target.has_zone().then(|| target.zone(context, problems)).flatten();
        let name = self.name.as_ref().and_then(|_| target.name(str::parse, problems));
        let projects =
            self.projects.or_else(problems, |problems| target.project(context, problems))?;
        Some(Query { projects, zone, wanted: name.map_or(Wanted::All, Wanted::Named) })
    }

    /// With how to start VMs on each: in the user's own project if there is one, else in the owner's.
    fn explain(
        &self,
        all: Vec<Capacity>,
        own_project: Option<&Project>,
        context: &Context,
    ) -> Result<Vec<Item>> {
        let project_for = |it: &Capacity| own_project.unwrap_or(it.project()).clone();
        let place =
            |it: &Capacity| Some((project_for(it), it.zone().parse::<Zone>().ok()?.region()));
        let places = BTreeSet::from_iter(all.iter().filter(|it| it.is_live()).filter_map(place));
        let quotas = context.online(async |job| quota::read(job, places).await)?;

        let tool = self.consumer.unwrap_or(Consumer::Vm);
        let mut details = Vec::new();
        for capacity in &all {
            let user = User { project: &project_for(capacity), tool, quotas: &quotas, all: &all };
            notes::warn_if_not_shared(capacity, user.project, context);
            details.push(Details::new(capacity, &user, context));
        }
        let explained = all.into_iter().zip(details);
        Ok(explained.map(|(it, details)| Item::new(it, Some(details), context)).collect())
    }
}
