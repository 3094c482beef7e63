//! The flags that say what hardware will do.

use std::ops::RangeInclusive;

use clap::{ArgGroup, Args};

use super::gpus;
use super::values::{List, choice, counts};
use crate::api::{Call, Collection, Resource};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::choice::Workload;
use crate::domain::hardware::Hardware;
use crate::domain::machines::TpuName;
use crate::domain::names::{Id, MachineType, Name, Project, Reference};
use crate::domain::need::Alternative;
use crate::domain::problems::{Field, Problems, Rule, listed};
use crate::domain::rules;
use crate::error::{Error, Result};
use crate::workflow::lookup;

#[derive(Args)]
#[command(next_help_heading = "What", group = ArgGroup::new("hardware").required(true))]
pub struct HardwareFlags {
    /// One GPU, or any of several, such as h100,h200
    #[arg(long, visible_alias = "gpus", value_name = "GPU,...", group = "hardware")]
    gpu: Option<List>,
    /// How many GPUs; with --gpu-hours, a range such as 32-128 will do
    #[arg(long, value_name = "N", value_parser = counts, conflicts_with = "vm_count")]
    gpu_count: Option<RangeInclusive<u32>>,
    /// The machine type, or several
    #[arg(long, visible_alias = "machine-types", value_name = "TYPE,...", group = "hardware")]
    machine_type: Option<List>,
    /// The machine type of this VM: its name, path or URL
    #[arg(long, value_name = "NAME", group = "hardware")]
    like_vm: Option<String>,
    /// How many VMs [default with --like-vm: 1]
    #[arg(long, value_name = "N", value_parser = counts)]
    vm_count: Option<RangeInclusive<u32>>,
    /// TPUs by their usual name, such as v6e-8. That of V5P and TPU7X counts two cores to a chip
    #[arg(long, value_name = "NAME,...", group = "hardware")]
    #[arg(conflicts_with_all = ["tpu_version", "chip_count"])]
    tpu: Option<List>,
    /// The generation of TPU, or several, such as V6E,V5P
    #[arg(long, value_name = "VERSION,...", group = "hardware")]
    tpu_version: Option<List>,
    /// How many TPU chips; `gcap limits` lists the counts
    #[arg(long, value_name = "N", value_parser = counts)]
    chip_count: Option<RangeInclusive<u32>>,
    /// V5E needs this
    #[arg(long, value_name = "TYPE", value_parser = choice::<Workload>())]
    workload_type: Option<Workload>,
}

/// What a count that is left out stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Uncounted {
    Mistake,
    SizesOfAMap,
    EveryCount,
}

impl HardwareFlags {
    pub fn is_in_gpus(&self) -> bool {
        self.gpu.is_some()
    }

    pub fn has_count(&self) -> bool {
        self.tpu.is_some() || self.counts().iter().any(|(_, given)| given.is_some())
    }

    /// Those that the flags name by themselves.
    pub fn named(
        &self,
        uncounted: Uncounted,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Vec<Alternative> {
        let has_vms = self.gpu.is_some() || self.machine_type.is_some() || self.like_vm.is_some();
        self.check_counts([has_vms, has_vms, self.tpu_version.is_some()], uncounted, problems);
        let named = self.machine_type.as_deref().unwrap_or_default();
        let mut types = problems.parse_all(Field::MachineType, named);
        let gpus = gpus::machine_types(self.gpu.as_deref().unwrap_or_default(), catalog, problems);
        types.retain(|named| !gpus.contains(named));
        types.extend(gpus);
        let machines = |one| self.machines(one, uncounted, catalog, problems);
        let mut alternatives = Vec::from_iter(types.into_iter().filter_map(machines));

        for (name, chips) in self.tpus(catalog, problems) {
            let Some(version) = rules::tpu_version(&name, catalog, problems) else { continue };
            if alternatives.iter().all(|known| known.hardware.model() != version.name) {
                let tpus = Hardware::Tpu { version, chips: 1, workload: self.workload_type };
                let tpus = Alternative::new(tpus, catalog);
                alternatives.push(sized(tpus, chips, uncounted, catalog));
            }
        }
        alternatives
    }

    /// Each version of TPU with its chips, from either of the two ways to name them.
    fn tpus(
        &self,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Vec<(String, Option<RangeInclusive<u32>>)> {
        let mut tpus = Vec::new();
        for version in self.tpu_version.as_deref().unwrap_or_default() {
            match version.parse::<TpuName>() {
                Ok(name) => {
                    problems.refuse(Field::TpuVersion.with(version), format!("write --tpu={name}"))
                }
                Err(_) => tpus.push((version.clone(), self.chip_count.clone())),
            }
        }
        for text in self.tpu.as_deref().unwrap_or_default() {
            let Some(name) = problems.parse::<TpuName>("--tpu", text) else { continue };
            let (subject, chips) = (format!("--tpu={text}"), Some(name.chips..=name.chips));
            if tpus.iter().any(|(_, others)| *others != chips) {
                problems
                    .refuse(&*subject, format!("this is {} chips, unlike the first", name.chips));
            } else if rules::tpu_name(&subject, &name, catalog, problems) {
                tpus.push((name.version, chips));
            }
        }
        tpus
    }

    /// The hardware of a booking that is followed, at the count that is given or else at its own.
    pub fn resized(
        &self,
        held: Alternative,
        uncounted: Uncounted,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<Alternative> {
        let has_vms = matches!(held.hardware, Hardware::Vm { .. });
        self.check_counts([has_vms, has_vms, !has_vms], uncounted, problems);
        match &held.hardware {
            _ if !self.has_count() => Some(held),
            Hardware::Vm { machine_type, .. } => {
                self.machines(machine_type.clone(), uncounted, catalog, problems)
            }
            Hardware::Tpu { .. } => Some(sized(held, self.chip_count.clone(), uncounted, catalog)),
        }
    }

    /// The one that `--like-vm` stands for.
    pub fn look_up(
        &self,
        uncounted: Uncounted,
        project: &Project,
        context: &Context,
    ) -> Result<Option<Alternative>> {
        let Some(vm) = &self.like_vm else { return Ok(None) };
        let machine_type = machine_type_of(vm, context, project)?;
        let catalog = context.catalog();
        context
            .check(|problems| self.machines(machine_type, uncounted, catalog, problems))
            .map(Some)
    }

    fn counts(&self) -> [(&'static str, &Option<RangeInclusive<u32>>); 3] {
        [
            ("--gpu-count", &self.gpu_count),
            ("--vm-count", &self.vm_count),
            ("--chip-count", &self.chip_count),
        ]
    }

    /// `applies` says of each of [`Self::counts`] whether there is hardware that it could count.
    fn check_counts(&self, applies: [bool; 3], uncounted: Uncounted, problems: &mut Problems) {
        let is_named =
            [self.gpu.is_some(), self.machine_type.is_some(), self.tpu_version.is_some()];
        for (at, (flag, given)) in self.counts().into_iter().enumerate() {
            match given {
                Some(_) if !applies[at] => problems.refuse(
                    flag,
                    "TPUs are counted by --chip-count, and the rest by --gpu-count or --vm-count",
                ),
                Some(range)
                    if range.start() < range.end() && uncounted != Uncounted::EveryCount =>
                {
                    problems
                        .refuse(flag, "a range needs --gpu-hours or --chip-hours; give one count")
                }
                None if is_named[at] && !self.has_count() && uncounted == Uncounted::Mistake => {
                    problems.refuse(
                        flag,
                        Rule::naming(
                            "say how many; `{}` shows every size",
                            &[Field::Command("map")],
                        ),
                    )
                }
                _ => {}
            }
        }
    }

    fn machines(
        &self,
        machine_type: MachineType,
        uncounted: Uncounted,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<Alternative> {
        let one = Alternative::new(catalog.machines(machine_type, 1, self.workload_type), catalog);
        let model = one.hardware.model();
        let is_for_tpus = self.tpu_version.is_some()
            || self.tpu.is_some()
            || matches!(one.hardware, Hardware::Tpu { .. });
        if self.workload_type.is_some() && !is_for_tpus {
            problems.refuse(Field::Workload, format!("this is for TPUs, and {model} has none"));
        }
        let Some(total) = &self.gpu_count else {
            // A host of TPUs is counted in chips.
            let scaled = |vms: &u32| vms.saturating_mul(one.hardware.count());
            let given = self.vm_count.as_ref().map(|vms| scaled(vms.start())..=scaled(vms.end()));
            return Some(sized(one, given, uncounted, catalog));
        };
        let Some(each) = catalog.offering(&one.hardware).and_then(|it| it.gpus.as_ref()) else {
            if !rules::refuse_gpu_name(model, catalog, problems) {
                problems
                    .refuse("--gpu-count", format!("no GPU is known in {model}; give --vm-count"));
            }
            return None;
        };
        let most = catalog.class(&one.hardware).counts.all().last()?;
        let mut vms = total.start().div_ceil(each.count)..=(total.end() / each.count).min(most);
        if vms.is_empty() || *vms.end() == 0 {
            let only = gpus::vm_count("--gpu-count", *total.start(), each.count, most, problems)?;
            vms = only..=only;
        }
        Some(sized(one, Some(vms), uncounted, catalog))
    }
}

fn sized(
    one: Alternative,
    given: Option<RangeInclusive<u32>>,
    uncounted: Uncounted,
    catalog: &Catalog,
) -> Alternative {
    let counts = &catalog.class(&one.hardware).counts;
    let sizes = match (given, uncounted) {
        (Some(range), _) => {
            let within = Vec::from_iter(counts.all().filter(|count| range.contains(count)));
            // The check refuses a count that is not allowed, and names the nearest.
            if within.is_empty() { vec![*range.start()] } else { within }
        }
        (None, Uncounted::Mistake) => return one,
        (None, Uncounted::SizesOfAMap) => counts.sizes().collect(),
        (None, Uncounted::EveryCount) => counts.all().collect(),
    };
    one.with_sizes(sizes, catalog)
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
        let matches = context
            .online(async |job| lookup::matching(job, call, |vm| *vm.name() == *name).await)??;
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
