//! `--like-vm`: the machine type of a VM that exists.

use crate::api::{Call, Collection, Resource};
use crate::cli::flags::alternatives::HardwareFlags;
use crate::context::Context;
use crate::domain::values::names::{Id, MachineType, Name, Project, Reference};
use crate::domain::values::problems::listed;
use crate::error::{Error, Result};
use crate::workflow::job::lists;

/// The machine type that `--like-vm` stands for, if the flag is given.
pub fn machine_type(flags: &HardwareFlags, context: &Context) -> Result<Option<MachineType>> {
    let Some(vm) = &flags.like_vm else { return Ok(None) };
    let project = context.check(|problems| context.project(problems))?;
    look_up(vm, &project, context).map(Some)
}

fn look_up(vm: &str, project: &Project, context: &Context) -> Result<MachineType> {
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
            .online(async |job| lists::matching(job, call, |vm| *vm.name() == *name).await)??;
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
