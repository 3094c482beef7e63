//! The flags of `spot` that say what to ask, and the questions that they come to.

use std::collections::BTreeSet;

use clap::{ArgGroup, Args};

use crate::commands::flags::gpus;
use crate::commands::flags::hardware::SpotAttachmentFlags;
use crate::commands::flags::places::Places;
use crate::commands::flags::values::{List, choice, count};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::choice::Shape;
use crate::domain::names::{MachineType, Project, Region, Zone};
use crate::domain::problems::{Field, Problems};
use crate::domain::spot::{self, Question};
use crate::domain::{limits, rules};
use crate::error::Result;

#[derive(Args)]
#[command(group = ArgGroup::new("hardware").required(true).multiple(true))]
#[command(group = ArgGroup::new("total").required(true))]
pub struct Wanted {
    /// The machine types, of which any will do; they are asked about five at a time
    #[arg(long, visible_alias = "machine-type", value_name = "TYPE,...", group = "hardware")]
    machine_types: Option<List>,
    /// Every machine type that holds one of these GPUs, such as h100
    #[arg(long, value_name = "GPU,...", group = "hardware")]
    gpu: Option<List>,
    /// How many VMs
    #[arg(long, visible_alias = "vm-count", value_name = "N", value_parser = count, group = "total")]
    size: Option<u32>,
    /// How many vCPUs in all; each machine type gets a row of its own
    #[arg(long, value_name = "N", value_parser = count, group = "total")]
    vcpus: Option<u32>,
    /// How many GPUs in all; each machine type gets a row of its own
    #[arg(long, value_name = "N", value_parser = count, group = "total")]
    gpu_count: Option<u32>,
    /// How they may be spread over a region's zones
    #[arg(long, value_name = "SHAPE", value_parser = choice::<Shape>(), default_value = "ANY")]
    target_distribution_shape: Shape,
    /// A row for each zone, not for each region
    #[arg(long)]
    per_zone: bool,
    #[command(flatten)]
    attachments: SpotAttachmentFlags,
    #[command(flatten)]
    places: Places,
}

pub struct Questions {
    pub project: Project,
    pub all: Vec<(Region, Question)>,
    /// How many VMs of each type, where the question was put in GPUs.
    pub gpu_machines: Vec<(MachineType, u32)>,
}

impl Wanted {
    /// History prices a machine type alone, which would be a fraction of the cost with GPUs added.
    pub fn attaches_gpus(&self) -> bool {
        !self.attachments.accelerator.is_empty()
    }

    pub fn questions(&self, context: &Context) -> Result<Questions> {
        let catalog = context.catalog();
        let flag = (Field::MachineType, "--machine-types");
        let (project, mut scope, sized, batches) = context.check_with_flag(flag, |problems| {
            let sized = self.sized_types(catalog, problems);
            let together = if self.size.is_some() { limits::MOST_SPOT_MACHINE_TYPES } else { 1 };
            let batches: Vec<_> = sized.chunks(together).map(|it| self.question(it)).collect();
            batches.iter().for_each(|question| question.check(problems));
            let scope = self.places.scope(catalog, problems);
            Some((context.settings.project(problems)?, scope, sized, batches))
        })?;
        scope.visible = self.places.visible(context, &project)?;
        let regions = scope.regions(catalog.all_zones());
        context.check(|problems| {
            let rule = "no known region begins so; name one in full, or add --all-regions";
            scope
                .unused_prefixes(&regions)
                .for_each(|prefix| problems.refuse(Field::Regions.with(prefix), rule));
            if regions.is_empty() {
                problems.refuse("--regions", "there is no region to ask");
            }
            Some(())
        })?;

        let mut all = Vec::new();
        for region in regions {
            let named = scope.zones.iter().filter(|zone| zone.region() == region);
            for zones in self.zone_groups(named.cloned().collect(), &region, catalog) {
                let here = |batch: &Question| Question { zones: zones.clone(), ..batch.clone() };
                all.extend(batches.iter().map(|batch| (region.clone(), here(batch))));
            }
        }
        let is_in_gpus = self.gpu.is_some() || self.gpu_count.is_some();
        Ok(Questions { project, all, gpu_machines: if is_in_gpus { sized } else { Vec::new() } })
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

    /// Each machine type, with the number of VMs that makes the total.
    fn sized_types(&self, catalog: &Catalog, problems: &mut Problems) -> Vec<(MachineType, u32)> {
        let named = self.machine_types.as_deref().unwrap_or_default();
        let mut types: Vec<MachineType> = problems.parse_all(Field::MachineType, named);
        for machine_type in &types {
            rules::refuse_gpu_name(machine_type, catalog, problems);
        }
        let with_gpus =
            gpus::machine_types(self.gpu.as_deref().unwrap_or_default(), catalog, problems);
        types.retain(|named| with_gpus.iter().all(|(name, _)| name != named));
        types.extend(with_gpus.into_iter().map(|(name, _)| name));

        let sized =
            |name: MachineType| Some((name.clone(), self.vm_count(name, catalog, problems)?));
        types.into_iter().filter_map(sized).collect()
    }

    fn vm_count(
        &self,
        name: MachineType,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<u32> {
        let mut unknown = |unit| {
            let rule = format!("gcap cannot tell how many {unit} this has; give --size");
            problems.refuse(Field::MachineType.with(&name), rule);
            None
        };
        if let Some(total) = self.gpu_count {
            let Some(each) = catalog.accelerators(&catalog.machines(name.clone(), 1, None)) else {
                return unknown("GPUs");
            };
            return gpus::vm_count("--gpu-count", total, each.count, u32::MAX, problems);
        }
        let Some(total) = self.vcpus else { return self.size };
        let Some(each) = spot::vcpus(&name) else { return unknown("vCPUs") };
        let count = total.div_ceil(each);
        if total == 0 {
            problems.refuse("--vcpus=0", "ask for at least 1");
            return None;
        } else if total % each != 0 {
            let asked = u64::from(count) * u64::from(each);
            problems.warn("--vcpus", format!("{name} is asked for {count} VMs, or {asked} vCPUs"));
        }
        Some(count)
    }

    /// Types that are asked about together are all of one size.
    fn question(&self, sized: &[(MachineType, u32)]) -> Question {
        let types = sized.iter().map(|(name, _)| name.clone()).collect();
        Question {
            shape: self.target_distribution_shape,
            accelerators: self.attachments.accelerator.clone(),
            local_ssds: self.attachments.local_ssd_count,
            ..Question::new(types, sized[0].1)
        }
    }
}
