//! The name and zone of one future reservation.

use clap::Args;

use crate::api::Collection;
use crate::context::Context;
use crate::domain::names::{Id, Name, Project, Reference, Zone};
use crate::domain::problems::{Field, Problems};
use crate::error::Result;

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
        context.check(|problems| self.find(context, problems))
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
