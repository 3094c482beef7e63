//! The name and zone of one future reservation.

use clap::Args;

use crate::api::{Call, Collection};
use crate::context::Context;
use crate::domain::lifecycle::Holding;
use crate::domain::names::{Id, Name, Project, Reference, Zone};
use crate::domain::problems::{Field, Problems, listed};
use crate::error::{Error, Result};
use crate::workflow::holdings;

#[derive(Args)]
pub struct Target {
    /// The request: its name, path or URL
    name: String,
    /// The request's zone
    #[arg(long)]
    zone: Option<String>,
}

impl Target {
    /// A request that exists.
    pub fn id(&self, context: &Context) -> Result<Id> {
        context
            .check(|problems| self.find(context, problems))
            .map_err(|error| self.point_to_status(error, context))
    }

    /// As in gcloud, a zone is needed, and `status` knows it.
    pub fn point_to_status(&self, error: Error, context: &Context) -> Error {
        let lacks_zone = !self.has_zone() && context.settings.config.get("compute/zone").is_none();
        let name = self.reference().name.parse::<Name>().ok().filter(|_| lacks_zone);
        let status =
            name.map(|name| context.settings.invocation.command(&format!("status {name}")));
        error.hints(
            status.map(|status| format!("`{status}` finds the zone, and prints the whole command")),
        )
    }

    /// The one live request of this name, in any zone unless the command line gives one.
    pub fn live(&self, project: Project, context: &Context) -> Result<(Id, Holding)> {
        let (zone, name): (_, Name) = context.check(|problems| {
            let zone = self.has_zone().then(|| self.zone(context, problems)).flatten();
            Some((zone, self.name(str::parse, problems)?))
        })?;
        let list = Call::list(Collection::Requests, &project, zone.as_ref());
        let (mut live, unreachable) = context.online(async |job| {
            let matches = holdings::named(job, list, &name).await;
            matches.map(|matches| (matches.live_and_ended(job).0, matches.unreachable))
        })??;
        if live.len() > 1 {
            let error = Error::usage(format!(
                "{name} is live in {}",
                listed(live.iter().map(|held| &held.zone))
            ));
            return Err(error.hint(format!("name one as zones/ZONE/futureReservations/{name}")));
        }
        match live.pop() {
            Some(held) => {
                Ok((Id { project, zone: held.zone.parse().map_err(Error::failed)?, name }, held))
            }
            None if unreachable.is_empty() => {
                Err(Error::failed(format!("{project} has no live request named {name}")))
            }
            None => Err(Error::unreachable(unreachable)),
        }
    }

    pub fn find(&self, context: &Context, problems: &mut Problems) -> Option<Id> {
        let (project, zone) = (self.project(context, problems), self.zone(context, problems));
        Some(Id { name: self.name(Name::existing, problems)?, project: project?, zone: zone? })
    }

    /// Whether the command line itself gives the zone.
    pub fn has_zone(&self) -> bool {
        self.zone.is_some() || self.reference().zone.is_some()
    }

    pub fn project(&self, context: &Context, problems: &mut Problems) -> Option<Project> {
        context.settings.required(
            Field::Project,
            self.reference().project,
            "core/project",
            problems,
        )
    }

    /// A zone in the path wins over the flag, as in gcloud.
    pub fn zone(&self, context: &Context, problems: &mut Problems) -> Option<Zone> {
        context.settings.required(
            Field::Zone,
            self.reference().zone.or(self.zone.as_deref()),
            "compute/zone",
            problems,
        )
    }

    pub fn name(
        &self,
        parse: fn(&str) -> std::result::Result<Name, String>,
        problems: &mut Problems,
    ) -> Option<Name> {
        parse(self.reference().name).map_err(|rule| problems.refuse(&*self.name, rule)).ok()
    }

    pub fn new(name: String, zone: Option<String>) -> Self {
        Self { name, zone }
    }

    fn reference(&self) -> Reference<'_> {
        Reference::new(&self.name, Collection::Requests.name())
    }
}
