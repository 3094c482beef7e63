//! The flags of `spot` that say where to ask, and the questions that they come to.

use std::collections::BTreeSet;

use clap::Args;

use super::fleets::Fleets;
use crate::api;
use crate::commands::flags::places::Places;
use crate::commands::flags::values::choice;
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::choice::Shape;
use crate::domain::names::{Project, Region, Zone};
use crate::domain::problems::Field;
use crate::domain::scope::selects;
use crate::domain::spot::Question;
use crate::error::Result;
use crate::workflow::lookup;

#[derive(Args)]
pub struct Wanted {
    #[command(flatten)]
    fleets: Fleets,
    /// How they may be spread over a region's zones
    #[arg(long, value_name = "SHAPE", value_parser = choice::<Shape>(), default_value = "ANY")]
    target_distribution_shape: Shape,
    /// A row for each zone, not for each region
    #[arg(long)]
    per_zone: bool,
    #[command(flatten)]
    places: Places,
}

pub struct Questions {
    pub project: Project,
    pub all: Vec<(Region, Question)>,
    pub regions: BTreeSet<Region>,
    /// Why the catalog's regions were asked in place of the project's.
    pub unlisted: Option<api::Error>,
}

impl Wanted {
    pub fn questions(&self, context: &Context) -> Result<Questions> {
        let catalog = context.catalog();
        let flag = (Field::MachineType, "--machine-types");
        let (project, mut scope, fleets) = context.check_with_flag(flag, |problems| {
            let fleets = self.fleets.questions(catalog, problems);
            let scope = self.places.scope(catalog, problems);
            Some((context.project(problems)?, scope, fleets))
        })?;
        let is_open =
            scope.zones.is_empty() && (scope.regions.is_empty() || !scope.prefixes.is_empty());
        let mut unlisted = None;
        scope.visible = Some(catalog.regions().into_iter().collect());
        if is_open && (!context.settings.dry_run || self.places.all_regions) {
            match context.online(async |job| lookup::regions(job, &project).await)? {
                Ok(regions) => scope.visible = Some(regions),
                Err(error) if error.refusal().is_none() && !error.cause.is_transient() => {
                    return Err(error.into());
                }
                Err(error) => unlisted = Some(error),
            }
        }
        let regions = scope.regions([]);
        context.check(|problems| {
            for prefix in scope.unused_prefixes(&regions) {
                let rule = "no known region begins so; name one in full";
                // A place that exists and that the project cannot see is no slip.
                match catalog.regions().iter().any(|known| selects(prefix, known)) {
                    true if !regions.is_empty() => {}
                    true => problems
                        .refuse(Field::Regions.with(prefix), "the project sees no such region"),
                    false => problems.refuse(Field::Regions.with(prefix), rule),
                }
            }
            Some(())
        })?;

        let mut all = Vec::new();
        for region in &regions {
            let named = scope.zones.iter().filter(|zone| zone.region() == *region);
            for zones in self.zone_groups(named.cloned().collect(), region, catalog) {
                let here = |fleet: &Question| Question {
                    zones: zones.clone(),
                    shape: self.target_distribution_shape,
                    ..fleet.clone()
                };
                all.extend(fleets.iter().map(|fleet| (region.clone(), here(fleet))));
            }
        }
        Ok(Questions { project, all, regions, unlisted })
    }

    /// The zones that are asked about together. None at all stands for the whole region.
    fn zone_groups(
        &self,
        named: BTreeSet<Zone>,
        region: &Region,
        catalog: &Catalog,
    ) -> Vec<Vec<Zone>> {
        if !self.per_zone {
            return vec![Vec::from_iter(named)];
        }
        let zones = if named.is_empty() { catalog.zones_in(region) } else { named };
        zones.into_iter().map(|zone| vec![zone]).collect()
    }
}
