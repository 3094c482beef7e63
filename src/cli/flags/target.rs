//! The name and zone of one future reservation.

use clap::Args;

use crate::api::Collection;
use crate::context::Context;
use crate::domain::values::names::{Id, Name, Project, Reference, Zone};
use crate::domain::values::problems::{Field, Problems};
use crate::error::{Error, Result};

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
        let name = if lacks_zone { self.reference().name.parse::<Name>().ok() } else { None };
        let status =
            name.map(|name| context.settings.invocation.command(&format!("status {name}")));
        error.hints(status.map(|status| format!("`{status}` shows the zone")))
    }

    /// The name of a booking, and the zone if the command line gives one.
    pub fn booking(&self, context: &Context) -> Result<(Project, Option<Zone>, Name)> {
        context.check(|problems| {
            let project = self.project(context, problems);
            let zone = self.has_zone().then(|| self.zone(context, problems)).flatten();
            let name = self.name(str::parse, problems);
            Some((project?, zone, name?))
        })
    }

    pub fn find(&self, context: &Context, problems: &mut Problems) -> Option<Id> {
        let project = self.project(context, problems);
        let zone = self.zone(context, problems);
        Some(Id { name: self.name(Name::existing, problems)?, project: project?, zone: zone? })
    }

    /// Whether the command line itself gives the zone.
    pub fn has_zone(&self) -> bool {
        self.zone.is_some() || self.reference().zone.is_some()
    }

    pub fn project(&self, context: &Context, problems: &mut Problems) -> Option<Project> {
        match self.reference().project {
            Some(in_path) => problems.parse(Field::Project, in_path),
            None => context.project(problems),
        }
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
