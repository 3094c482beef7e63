//! `share`

use clap::{ArgGroup, Args};

use super::Examples;
use super::flags::target::Target;
use super::flags::values::{List, either};
use super::output::Output;
use super::reservations::change::{Sending, Verb};
use crate::api::{Call, Collection};
use crate::context::Context;
use crate::domain::names::{Id, Project};
use crate::domain::problems::Field;
use crate::domain::reservation::{Reservation, ShareChange};
use crate::domain::rules;
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gcap share finetune --vertex
  gcap share pretrain --add-projects=team-speech --remove-projects=team-vision

This changes the reservation that the request has made, not the request.";

#[derive(Args)]
#[command(examples = EXAMPLES, group = ArgGroup::new("change").required(true).multiple(true))]
pub struct Share {
    #[command(flatten)]
    target: Target,
    /// Let Vertex AI use it
    #[arg(long, group = "change", overrides_with = "no_vertex")]
    vertex: bool,
    /// Stop that
    #[arg(long, group = "change")]
    no_vertex: bool,
    /// Let these projects use it too
    #[arg(long, value_name = "PROJECT,...", group = "change")]
    add_projects: Option<List>,
    /// Stop sharing it with these
    #[arg(long, value_name = "PROJECT,...", group = "change")]
    remove_projects: Option<List>,
    #[command(flatten)]
    sending: Sending,
}

impl Share {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "none")?;
        let (project, add, remove) =
            context.check_with_flag((Field::SharedProjects, "--add-projects"), |problems| {
                let project = self.target.project(context, problems);
                let add = problems.parse_all(
                    Field::SharedProjects,
                    self.add_projects.as_deref().unwrap_or_default(),
                );
                let remove: Vec<Project> = problems.parse_all(
                    Field::RemovedProjects,
                    self.remove_projects.as_deref().unwrap_or_default(),
                );
                rules::sharing(project.as_ref(), &add, problems);
                for both in remove.iter().filter(|project| add.contains(project)) {
                    problems.refuse(Field::RemovedProjects.with(both), "this is being added too");
                }
                Some((project?, add, remove))
            })?;
        let (request, id, reservation) = self.look_up(project, context)?;
        let change = context.check(|problems| {
            Some(ShareChange {
                reservation: id,
                vertex: either(self.vertex, self.no_vertex),
                add,
                remove: remove
                    .iter()
                    .filter_map(|project| reservation.key_of(project, problems))
                    .collect(),
                was_local: !reservation.is_shared,
            })
        })?;
        if change.is_empty() {
            context.ui.note("There is nothing to change.");
            return Ok(());
        } else if context.settings.dry_run {
            return self.sending.dry_run(&output, Call::share(&change));
        }
        self.sending.carry_out(&output, context, (Verb::Share, &request), async |sender| {
            sender.target = (Collection::Reservations, change.reservation.clone());
            sender.share(&change).await
        })
    }

    /// The request, and the reservation that it has made.
    fn look_up(&self, project: Project, context: &Context) -> Result<(Id, Id, Reservation)> {
        let (request, held) = self.target.live(project, context)?;
        let names: Vec<_> = held.reservations().collect();
        let [name] = names[..] else {
            return Err(Error::failed(format!(
                "{request} has made {} reservations, not one",
                names.len()
            )));
        };
        let id = Id { name: name.parse().map_err(Error::failed)?, ..request.clone() };
        let missing = || {
            Error::failed(format!(
                "{request} has no reservation yet; one appears soon after approval"
            ))
        };
        let resource =
            context.online(async |job| job.get(Collection::Reservations, &id).await)??;
        Ok((request.clone(), id, resource.ok_or_else(missing)?.reservation()))
    }
}
