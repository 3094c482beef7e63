//! The flags that say what to search for, and where.

use std::time::Duration;

use chrono::TimeDelta;
use clap::{ArgGroup, Args};

use super::hardware::Tpus;
use super::prices::Prices;
use super::values::{List, count, pause};
use crate::api::{Call, Collection, Resource};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::hardware::Hardware;
use crate::domain::names::{Id, MachineType, Name, Project, Reference, Region};
use crate::domain::need::{Alternative, Bounds, Need};
use crate::domain::problems::{Field, Problems, listed};
use crate::domain::rules::Purpose;
use crate::domain::scope::Scope;
use crate::domain::time::{Range, When, parse_duration};
use crate::error::{Error, Result};

use crate::workflow::{Job, PollSchedule, holdings};

#[derive(Args)]
#[command(next_help_heading = "Where")]
pub struct Places {
    /// Regions, or what their names begin with, such as us,europe-west4
    #[arg(long, visible_alias = "region", value_name = "REGION,...")]
    regions: Option<List>,
    /// These zones and no others
    #[arg(long, visible_alias = "zone", value_name = "ZONE,...")]
    zones: Option<List>,
    /// Every region that the project can see, not only those in gcap's table
    #[arg(long, conflicts_with = "zones")]
    all_regions: bool,
}

impl Places {
    pub fn scope(&self, problems: &mut Problems) -> Scope {
        Scope::new(
            self.regions.as_deref().unwrap_or_default(),
            self.zones.as_deref().unwrap_or_default(),
            problems,
        )
    }

    pub fn visible(&self, context: &Context, project: &Project) -> Result<Option<Vec<Region>>> {
        if !self.all_regions {
            return Ok(None);
        }
        let mut listing =
            context.online(async |job| job.list(Call::regions(project), usize::MAX).await)??;
        let regions: Vec<_> = listing.drain().collect::<std::result::Result<_, _>>()?;
        Ok(Some(regions.iter().filter_map(|region| region.name().parse().ok()).collect()))
    }
}

#[derive(Args)]
#[command(next_help_heading = "What", group = ArgGroup::new("hardware").required(true))]
pub struct SearchFlags {
    /// The machine type, or several of which any will do
    #[arg(
        long,
        visible_alias = "machine-types",
        value_name = "TYPE,...",
        group = "hardware",
        requires = "vm_count"
    )]
    machine_type: Option<List>,
    /// The machine type of this VM: its name, path or URL
    #[arg(long, value_name = "NAME", group = "hardware")]
    like_vm: Option<String>,
    /// How many VMs [default with --like-vm: 1]
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "tpu_version")]
    vm_count: Option<u32>,
    #[command(flatten)]
    tpus: Tpus,
    /// US dollars an hour for one VM or chip, in place of the list price
    #[arg(long, value_name = "USD|MODEL=USD,...")]
    hourly_price: Option<Prices>,
    /// How long the window lasts, such as 14d
    #[arg(long, help_heading = "When", value_parser = parse_duration)]
    duration: TimeDelta,
    /// The earliest start: 2027-03-01T09:00:00Z, a local date, or +10d
    #[arg(long, help_heading = "When", value_name = "TIME")]
    start_after: Option<When>,
    /// The latest start
    #[arg(long, help_heading = "When", value_name = "TIME")]
    start_before: Option<When>,
    /// The latest end
    #[arg(long, help_heading = "When", value_name = "TIME")]
    end_before: Option<When>,
    /// With no window on offer, keep looking for this long
    #[arg(long, help_heading = "When", value_name = "DURATION", value_parser = pause)]
    pub wait_for_capacity: Option<Duration>,
    /// The time between two looks, give or take a tenth
    #[arg(long, help_heading = "When", value_name = "DURATION", value_parser = pause)]
    #[arg(default_value = "5m")]
    interval: Duration,
    #[command(flatten)]
    places: Places,
}

impl SearchFlags {
    /// Checks the flags, with the command's `own`; then looks up and checks what they refer to.
    pub fn resolve<T>(
        &self,
        context: &Context,
        purpose: Purpose,
        own: impl FnOnce(Option<&Project>, &mut Problems) -> Option<T>,
    ) -> Result<(Project, Need, T)> {
        let (catalog, now) = (context.catalog(), context.now());
        let (project, mut need, own) = context.check(|problems| {
            let project = context.settings.project(problems);
            let types = problems
                .parse_all(Field::MachineType, self.machine_type.as_deref().unwrap_or_default());
            let machines =
                types.into_iter().map(|machine_type| self.machines(machine_type, catalog));
            let hardware = machines.chain(self.tpus.hardware(catalog, problems));
            let need = Need {
                alternatives: hardware
                    .map(|hardware| Alternative::new(hardware, catalog))
                    .collect(),
                length: self.duration,
                bounds: Bounds {
                    start: Range { from: self.start_after, to: self.start_before }.at(now),
                    end_before: self.end_before.map(|end| end.at(now)),
                },
                scope: self.places.scope(problems),
                max_cost: None,
            };
            need.check(purpose, catalog, now, problems);
            let own = own(project.as_ref(), problems);
            Some((project?, need, own?))
        })?;

        if let Some(vm) = &self.like_vm {
            let hardware = self.machines(machine_type_of(vm, context, &project)?, catalog);
            need.alternatives = vec![Alternative::new(hardware, catalog)];
        }
        need.scope.visible = self.places.visible(context, &project)?;
        context.check(|problems| {
            if self.like_vm.is_some() {
                need.check(purpose, catalog, now, problems);
            }
            need.check_places(catalog, problems);
            if let Some(prices) = &self.hourly_price {
                prices.apply(&mut need.alternatives, problems);
            }
            Some((project, need, own))
        })
    }

    pub fn schedule(&self, job: Job) -> PollSchedule {
        PollSchedule::new(job, self.wait_for_capacity.unwrap_or_default(), self.interval)
    }

    fn machines(&self, machine_type: MachineType, catalog: &Catalog) -> Hardware {
        catalog.machines(machine_type, self.vm_count.unwrap_or(1), self.tpus.workload_type)
    }
}

fn machine_type_of(vm: &str, context: &Context, project: &Project) -> Result<MachineType> {
    let reference = Reference::new(vm, "instances");
    let (project, zone, name): (_, _, Name) = context.check(|problems| {
        let project =
            reference.project.map_or(Some(project.clone()), |own| problems.parse("--like-vm", own));
        let zone = reference.zone.and_then(|zone| problems.parse("--like-vm", zone));
        Some((project?, zone, problems.parse("--like-vm", reference.name)?))
    })?;
    let vms = if let Some(zone) = zone {
        let call = Call::get(Collection::Instances, &Id { project, zone, name: name.clone() });
        vec![context.online(async |job| job.send(&call).await)??]
    } else {
        let call = Call::list(Collection::Instances, &project, None).named(&name);
        let matches = context.online(async |job| holdings::named(job, call, &name).await)??;
        if !matches.unreachable.is_empty() {
            return Err(Error::unreachable(&matches.unreachable)
                .hint(format!("or write zones/ZONE/instances/{name}")));
        }
        matches.resources
    };
    let mut types: Vec<_> = vms.iter().filter_map(Resource::machine_type).collect();
    types.dedup();
    match <[_; 1]>::try_from(types) {
        Ok([machine_type]) => Ok(machine_type),
        Err(types) if types.is_empty() => {
            Err(Error::failed(format!("there is no VM named {name}")))
        }
        Err(_) => Err(Error::usage(format!(
            "VMs named {name} differ: in {}",
            listed(vms.iter().map(Resource::zone))
        ))
        .hint(format!("choose one with --like-vm=zones/ZONE/instances/{name}"))),
    }
}
