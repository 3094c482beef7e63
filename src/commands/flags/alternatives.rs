//! The flags that say what hardware will do.

use clap::{ArgGroup, Args};

use super::gpus;
use super::hardware::tpu_version;
use super::values::{List, choice, count};
use crate::api::{Call, Collection, Resource};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::choice::Workload;
use crate::domain::hardware::Hardware;
use crate::domain::names::{Id, MachineType, Name, Project, Reference};
use crate::domain::need::Alternative;
use crate::domain::problems::{Field, Problems, listed};
use crate::domain::rules;
use crate::error::{Error, Result};
use crate::workflow::holdings;

#[derive(Args)]
#[command(next_help_heading = "What", group = ArgGroup::new("hardware").required(true))]
pub struct HardwareFlags {
    /// The GPU, or several of which any will do, such as h100,h200,b200
    #[arg(long, visible_alias = "gpus", value_name = "GPU,...", group = "hardware")]
    gpu: Option<List>,
    /// How many GPUs in all
    #[arg(long, value_name = "N", value_parser = count, conflicts_with_all = ["tpu_version", "vm_count"])]
    gpu_count: Option<u32>,
    /// The machine type, or several
    #[arg(long, visible_alias = "machine-types", value_name = "TYPE,...", group = "hardware")]
    machine_type: Option<List>,
    /// The machine type of this VM: its name, path or URL
    #[arg(long, value_name = "NAME", group = "hardware")]
    like_vm: Option<String>,
    /// How many VMs [default with --like-vm: 1]
    #[arg(long, value_name = "N", value_parser = count, conflicts_with = "tpu_version")]
    vm_count: Option<u32>,
    /// The generation of TPU, or several, such as V6E,V5P
    #[arg(long, value_name = "VERSION,...", group = "hardware")]
    tpu_version: Option<List>,
    /// How many TPU chips; `gcap limits` lists the counts
    #[arg(long, value_name = "N", value_parser = count)]
    #[arg(conflicts_with_all = ["gpu", "machine_type", "like_vm"])]
    chip_count: Option<u32>,
    /// What the TPUs are for; V5E needs it
    #[arg(long, value_name = "TYPE", value_parser = choice::<Workload>(), conflicts_with = "gpu")]
    workload_type: Option<Workload>,
}

impl HardwareFlags {
    pub fn is_in_gpus(&self) -> bool {
        self.gpu.is_some()
    }

    pub fn has_count(&self) -> bool {
        self.gpu_count.or(self.vm_count).or(self.chip_count).is_some()
    }

    pub fn require_count(&self, problems: &mut Problems) {
        let counts = [
            (&self.gpu, "--gpu-count"),
            (&self.machine_type, "--vm-count"),
            (&self.tpu_version, "--chip-count"),
        ];
        for (_, flag) in
            counts.into_iter().filter(|(given, _)| given.is_some() && !self.has_count())
        {
            problems.refuse(flag, "say how many; `gcap map` shows every size");
        }
    }

    /// Those that the flags name by themselves.
    pub fn named(&self, catalog: &Catalog, problems: &mut Problems) -> Vec<Alternative> {
        let mut types = problems
            .parse_all(Field::MachineType, self.machine_type.as_deref().unwrap_or_default());
        let with_gpus =
            gpus::machine_types(self.gpu.as_deref().unwrap_or_default(), catalog, problems);
        types.extend(with_gpus.into_iter().map(|(machine_type, _)| machine_type));
        let mut hardware: Vec<_> =
            types.into_iter().filter_map(|one| self.machines(one, catalog, problems)).collect();
        for name in self.tpu_version.as_deref().unwrap_or_default() {
            let tpus = |version| Hardware::Tpu {
                version,
                chips: self.chip_count.unwrap_or(1),
                workload: self.workload_type,
            };
            hardware.extend(
                tpu_version(name, catalog, problems)
                    .map(tpus)
                    .filter(|new| !hardware.contains(new)),
            );
        }
        hardware.into_iter().map(|hardware| Alternative::new(hardware, catalog)).collect()
    }

    /// The one that `--like-vm` stands for.
    pub fn look_up(&self, context: &Context, project: &Project) -> Result<Option<Alternative>> {
        let Some(vm) = &self.like_vm else { return Ok(None) };
        let machine_type = machine_type_of(vm, context, project)?;
        let hardware =
            context.check(|problems| self.machines(machine_type, context.catalog(), problems))?;
        Ok(Some(Alternative::new(hardware, context.catalog())))
    }

    fn machines(
        &self,
        machine_type: MachineType,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<Hardware> {
        let hardware =
            catalog.machines(machine_type, self.vm_count.unwrap_or(1), self.workload_type);
        if self.workload_type.is_some() && hardware.workload().is_none() {
            problems.refuse(
                Field::Workload,
                format!("this is for TPUs, and {} has none", hardware.model()),
            );
        }
        let Some(total) = self.gpu_count else { return Some(hardware) };
        let Some(each) = catalog.offering(&hardware).and_then(|offering| offering.gpus.as_ref())
        else {
            if !rules::refuse_gpu_name(hardware.model(), catalog, problems) {
                problems.refuse(
                    "--gpu-count",
                    format!("no GPU is known in {}; give --vm-count", hardware.model()),
                );
            }
            return None;
        };
        let most = catalog.class(&hardware).counts.all().last()?;
        gpus::vm_count("--gpu-count", total, each.count, most, problems)
            .map(|count| hardware.with_count(count))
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
