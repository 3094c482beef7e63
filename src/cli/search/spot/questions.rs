//! The questions that some VMs and some places come to, and the asking of them.

use std::collections::BTreeSet;

use crate::api::{self, Advice, Call};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::scope::{Scope, selects};
use crate::domain::search::spot::{Placement, Question};
use crate::domain::values::names::{Project, Region, Zone};
use crate::domain::values::problems::{Field, counted, listed};
use crate::error::{Error, Result};
use crate::ui::wrap;
use crate::workflow::Job;
use crate::workflow::search::quota::{self, Reading};
use crate::workflow::search::regions;
use crate::workflow::search::spot::{self, Answers};

pub struct Questions {
    pub project: Project,
    pub regions: BTreeSet<Region>,
    /// The VMs whose quota is to be read.
    pub vms: Vec<Machines>,
    all: Vec<(Region, Question)>,
    /// Why the catalog's regions are asked in place of the project's.
    unlisted: Option<api::Error>,
    /// What the list of regions has told of it.
    quota: Reading,
}

/// What one question covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Per {
    Region,
    Zone,
}

impl Questions {
    /// None yet, for the regions of `scope`. Unless it names them all, the project's are listed. A
    /// dry run does that only for `all_regions`.
    pub fn new(
        project: Project,
        scope: &Scope,
        all_regions: bool,
        context: &Context,
    ) -> Result<Self> {
        let is_open =
            scope.zones.is_empty() && (scope.regions.is_empty() || !scope.prefixes.is_empty());
        let mut visible = Vec::from_iter(context.catalog().regions());
        let mut unlisted = None;
        let mut quota = Reading::default();
        if is_open && (!context.settings.dry_run || all_regions) {
            let list = context.online(async |job| regions::visible(job, &project).await)?;
            quota = Reading::of_list(&project, &list);
            match list {
                Ok(regions) => visible = regions.into_keys().collect(),
                Err(error) if error.refusal().is_none() && !error.cause.is_transient() => {
                    return Err(error.into());
                }
                Err(error) => unlisted = Some(error),
            }
        }
        let regions = Scope { visible: Some(visible), ..scope.clone() }.regions([]);
        check_prefixes(scope, &regions, context)?;
        Ok(Self { project, regions, vms: Vec::new(), all: Vec::new(), unlisted, quota })
    }

    /// Adds each of the questions in `wanted`, for each place.
    pub fn add(&mut self, wanted: &[Question], scope: &Scope, per: Per, catalog: &Catalog) {
        self.vms.extend(wanted.iter().flat_map(|question| question.machines(catalog)));
        for region in &self.regions {
            let named = scope.zones.iter().filter(|zone| zone.region() == *region);
            for zones in zone_groups(named.cloned().collect(), region, per, catalog) {
                let here =
                    |question: &Question| Question { zones: zones.clone(), ..question.clone() };
                self.all.extend(wanted.iter().map(|question| (region.clone(), here(question))));
            }
        }
    }

    /// The regions, unless the project's could not be listed.
    pub fn listed_regions(&self) -> Result<Vec<Region>> {
        self.unlisted
            .as_ref()
            .map_or(Ok(self.regions.iter().cloned().collect()), |it| Err(it.into()))
    }

    pub fn calls(&self) -> impl Iterator<Item = Call<Advice>> {
        self.all.iter().map(|(region, asked)| Call::capacity(&self.project, region, asked))
    }

    pub async fn read_quota(&self, job: Job<'_>, context: &Context) -> Reading {
        let wanted = quota::Wanted {
            project: &self.project,
            regions: &self.regions,
            vms: &self.vms,
            cloud_quotas: context.settings.cloud_quotas(),
        };
        self.quota.clone().complete(job, wanted).await
    }

    pub async fn ask(&self, job: Job<'_>, wants_history: impl Fn(&Placement) -> bool) -> Answers {
        spot::ask_all(job, &self.project, &self.all, wants_history).await
    }

    /// What keeps the answers from covering every region that there is.
    pub fn warnings(&self, answers: &Answers) -> Vec<String> {
        let unlisted = self.unlisted.iter().map(|error| {
            let asked = listed(&self.regions);
            format!("the regions cannot be listed, so only {asked} were asked: {error}")
        });
        let failed =
            answers.failures.iter().map(|(region, error)| format!("{region} failed: {error}"));
        unlisted.chain(failed).collect()
    }

    /// "No capacity" needs an answer from every region that there is.
    pub fn check_complete(&self, Answers { failures, .. }: &Answers) -> Result {
        let asked = counted(self.regions.len(), "region");
        let message = match &self.unlisted {
            Some(_) => "the regions cannot be listed, so there may be capacity".into(),
            None if failures.is_empty() => return Ok(()),
            None => format!("{} of {asked} failed, so there may be capacity", failures.len()),
        };
        let error = Error::failed(message).causes(self.unlisted.iter().map(|it| ("regions", it)));
        let asked = self.unlisted.iter().flat_map(|_| wrap("asked: ", &listed(&self.regions)));
        Err(error.details(asked).causes(failures))
    }
}

fn check_prefixes(scope: &Scope, regions: &BTreeSet<Region>, context: &Context) -> Result {
    context.check(|problems| {
        for prefix in scope.unused_prefixes(regions) {
            let subject = Field::Regions.with(prefix);
            // A place that exists and that the project cannot see is no slip.
            match context.catalog().regions().iter().any(|known| selects(prefix, known)) {
                true if !regions.is_empty() => {}
                true => problems.refuse(subject, "the project sees no such region"),
                false => problems.refuse(subject, "no known region begins so; name one in full"),
            }
        }
        Some(())
    })
}

/// The zones that are asked about together. None at all stands for the whole region.
fn zone_groups(
    named: BTreeSet<Zone>,
    region: &Region,
    per: Per,
    catalog: &Catalog,
) -> Vec<Vec<Zone>> {
    if per == Per::Region {
        return vec![Vec::from_iter(named)];
    }
    let zones = if named.is_empty() { catalog.zones_in(region) } else { named };
    zones.into_iter().map(|zone| vec![zone]).collect()
}
