//! The name and zone of one future reservation.

use clap::Args;

use crate::context::Context;
use crate::domain::findings::Findings;
use crate::domain::names::{Id, Name, Project, Reference, Zone};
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
        context.check(|found| self.find(context, found))
    }

    pub fn find(&self, context: &Context, found: &mut Findings) -> Option<Id> {
        let (project, zone) = (self.project(context, found), self.zone(context, found));
        Some(Id { name: self.name(Name::existing, found)?, project: project?, zone: zone? })
    }

    /// Whether the command line itself gives the zone.
    pub fn has_zone(&self) -> bool {
        self.zone.is_some() || self.reference().zone.is_some()
    }

    pub fn project(&self, context: &Context, found: &mut Findings) -> Option<Project> {
        context.required("--project", self.reference().project, "core/project", found)
    }

    /// A zone in the path wins over the flag, as in gcloud.
    pub fn zone(&self, context: &Context, found: &mut Findings) -> Option<Zone> {
        context.required(
            "--zone",
            self.reference().zone.or(self.zone.as_deref()),
            "compute/zone",
            found,
        )
    }

    pub fn name(
        &self,
        parse: fn(&str) -> std::result::Result<Name, String>,
        found: &mut Findings,
    ) -> Option<Name> {
        parse(self.reference().name).map_err(|rule| found.refuse(&self.name, rule)).ok()
    }

    pub fn new(name: String, zone: Option<String>) -> Self {
        Self { name, zone }
    }

    fn reference(&self) -> Reference<'_> {
        Reference::new(&self.name, "futureReservations")
    }
}
