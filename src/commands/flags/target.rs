//! The name and zone of one future reservation.

use std::fmt::Display;

use clap::Args;

use crate::api::Collection;
use crate::context::Context;
use crate::domain::lifecycle::Request;
use crate::domain::names::{Id, Name, Project, Reference, Zone};
use crate::domain::problems::{Field, Problems, listed};
use crate::error::{Error, Result};
use crate::workflow::lookup::{self, Found};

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

    /// The name of a booking, and the zone if the command line gives one.
    pub fn booking(&self, context: &Context) -> Result<(Project, Option<Zone>, Name)> {
        context.check(|problems| {
            let project = self.project(context, problems);
            let zone = self.has_zone().then(|| self.zone(context, problems)).flatten();
            let name = self.name(str::parse, problems);
            Some((project?, zone, name?))
        })
    }

    pub fn look_up(&self, context: &Context) -> Result<(Project, Found)> {
        let (project, zone, name) = self.booking(context)?;
        let found = context
            .online(async |job| lookup::booking(job, &project, zone.as_ref(), &name).await)??;
        Ok((project, found))
    }

    /// The live requests of a booking, in the order of their windows. There is at least one. It
    /// fails where a part may be missing from the list, or a name is live twice.
    pub fn live<'a>(
        found: &'a Found,
        project: &Project,
        context: &Context,
    ) -> Result<Vec<(Id, &'a Request)>> {
        let (booking, now) = (found.booking(), context.now());
        let live = booking.live(now);
        if found.may_lack_part(now) {
            return Err(Error::unreachable(&found.unreachable));
        } else if live.is_empty() {
            let strays = listed(booking.live_strays(now).iter().map(|stray| &stray.name));
            let hint =
                format!("without a mark, these may or may not be its parts; name one: {strays}");
            let error =
                Error::failed(format!("{project} has no live request named {}", found.name));
            return Err(error.hints((!strays.is_empty()).then_some(hint)));
        }
        for Request { name, .. } in live.iter().copied() {
            let twins = Vec::from_iter(live.iter().filter(|other| other.name == *name));
            if twins.len() > 1 {
                let zones = listed(twins.iter().map(|twin| &twin.zone));
                let error = Error::usage(format!("{name} is live in {zones}"));
                return Err(error.hint(format!("name one as zones/ZONE/futureReservations/{name}")));
            }
        }
        Self::with_ids(live, project)
    }

    pub fn with_ids<'a>(
        requests: Vec<&'a Request>,
        project: &Project,
    ) -> Result<Vec<(Id, &'a Request)>> {
        let malformed =
            |request: &Request| Error::failed(format!("{} is not a zone", request.zone));
        requests
            .into_iter()
            .map(|it| Ok((it.id(project).ok_or_else(|| malformed(it))?, it)))
            .collect()
    }

    pub fn not_found(projects: impl Display, name: &Name, context: &Context) -> Error {
        let all = context.settings.invocation.command("status");
        Error::failed(format!("{projects} has no request named {name}"))
            .hint(format!("`{all}` lists them all"))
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
