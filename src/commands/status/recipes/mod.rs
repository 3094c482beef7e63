//! How each tool is told to run on a reservation: a command or a piece of configuration, in which
//! capitals mark what the user fills in.

mod machines;

use self::machines::{Machines, Slices};
use crate::context::Context;
use crate::domain::choice::{Consumer, Deployment};
use crate::domain::names::{Id, Name, Project, Zone};
use crate::domain::status::Status;
use crate::suggestion::continued;

/// 1,024 chips make four of the largest flat slices. A reply may claim any number.
const MOST_SLICES: u32 = 4;

struct Recipe<'a> {
    owner: &'a Project,
    zone: Zone,
    name: Name,
    machines: Machines,
    is_shared: bool,
    is_bound: bool,
}

/// The names come from a server and go into a shell, so there is no recipe unless all are valid.
pub fn write(status: &Status, consumer: Consumer, context: &Context) -> Option<String> {
    let (held, Id { zone, name: request, .. }) = (&status.held, status.id()?);
    let reservation = status.reservations.first();
    let recipe = Recipe {
        owner: &status.project,
        zone,
        name: held.reservation_name.as_ref()?.parse().ok()?,
        machines: Machines::of(held.hardware.as_ref()?, context.catalog()),
        is_shared: reservation.map_or(held.shared, |it| !it.shared_with.is_empty()),
        is_bound: held.calendar || held.deployment == Some(Deployment::Dense),
    };
    let steps = match consumer {
        Consumer::Vm => recipe.vms(),
        Consumer::Gke => recipe.gke(),
        Consumer::Vertex => {
            let share = context
                .settings
                .invocation
                .in_project(&format!("share {request}"), &status.project);
            let is_allowed = reservation.is_some_and(|it| it.allows_vertex);
            let allow = (!is_allowed)
                .then(|| format!("# First, once: {}", share.switch_if("vertex", true)));
            allow.into_iter().chain([recipe.vertex()]).collect()
        }
        Consumer::Slurm => vec![recipe.slurm()],
        Consumer::Xpk => vec![recipe.xpk()],
        Consumer::SkyPilot => vec![recipe.skypilot()],
    };
    Some(steps.join("\n"))
}

impl Recipe<'_> {
    fn vms(&self) -> Vec<String> {
        let (Self { zone, name, .. }, Machines { machine_type, count, disk, slices, .. }) =
            (self, &self.machines);
        if slices.as_ref().is_some_and(|slices| slices.tpu.lacks_vms) {
            return vec![
                "# Compute Engine does not offer these TPUs as plain VMs; see --for=gke.".into(),
            ];
        }
        let image = match slices {
            Some(Slices { tpu, .. }) => [
                format!("--image-family={}", tpu.image.as_deref().unwrap_or("IMAGE_FAMILY")),
                "--image-project=ubuntu-os-accelerator-images".into(),
            ],
            None => ["--image-family=IMAGE_FAMILY".into(), "--image-project=IMAGE_PROJECT".into()],
        };
        let mut vm = vec![format!("--machine-type={machine_type}")];
        vm.extend(
            image
                .into_iter()
                .chain(disk.iter().map(|disk| format!("--boot-disk-type={disk}")))
                .chain(self.affinity()),
        );
        if self.is_bound {
            vm.extend(
                ["--provisioning-model=RESERVATION_BOUND", "--instance-termination-action=DELETE"]
                    .map(Into::into),
            );
        }
        let (base, place, terminate) = (
            name.shortened(50),
            format!("--zone={zone}"),
            "--maintenance-policy=TERMINATE".to_owned(),
        );
        let Some(slices) = self.machines.linked() else {
            return vec![match count {
                1 => self.command(
                    &format!("gcloud compute instances create {base}-1"),
                    [place].into_iter().chain(vm).chain([terminate]),
                ),
                _ => {
                    let pattern =
                        format!("--name-pattern='{base}-{}'", "#".repeat(count.to_string().len()));
                    let flags = [pattern, format!("--count={count}"), place].into_iter().chain(vm);
                    self.command(
                        "gcloud compute instances bulk create",
                        flags.chain(["--on-host-maintenance=TERMINATE".into()]),
                    )
                }
            }];
        };
        let project = if self.is_shared { "YOUR_PROJECT" } else { self.owner };
        let group = |number| {
            let flags = [
                place.clone(),
                format!("--size={count}"),
                format!("--template={base}"),
                "--target-size-policy-mode=bulk".into(),
                "--default-action-on-vm-failure=do-nothing".into(),
                format!(
                    "--workload-policy=projects/{project}/regions/{}/resourcePolicies/{base}",
                    zone.region()
                ),
            ];
            self.command(
                &format!("gcloud compute instance-groups managed create {base}-{number}"),
                flags,
            )
        };
        let template = self.command(
            &format!("gcloud compute instance-templates create {base}"),
            vm.into_iter().chain([terminate]),
        );
        [template, self.workload_policy(slices)]
            .into_iter()
            .chain((1..=slices.count.min(MOST_SLICES)).map(group))
            .collect()
    }

    fn gke(&self) -> Vec<String> {
        let (Self { zone, name, .. }, Machines { machine_type, count, gpus, .. }) =
            (self, &self.machines);
        let (mut steps, mut flags) = (
            Vec::new(),
            vec![
                "--cluster=CLUSTER".into(),
                "--location=CLUSTER_LOCATION".into(),
                format!("--node-locations={zone}"),
                format!("--machine-type={machine_type}"),
                format!("--num-nodes={count}"),
            ],
        );
        flags.extend(gpus.iter().map(|(gpu, each)| {
            format!("--accelerator=type={},count={each},gpu-driver-version=latest", gpu.kind)
        }));
        match self.machines.linked() {
            Some(slices) if slices.tpu.takes_policy => {
                steps.push(self.workload_policy(slices));
                flags.push(format!("--placement-policy={}", name.shortened(50)));
            }
            Some(slices) => flags.push(format!("--tpu-topology={}", slices.topology)),
            None => {}
        }
        flags.extend(self.affinity());
        let pools = self.machines.linked().map_or(1, |slices| slices.count.min(MOST_SLICES));
        let pool = |number| {
            self.command(
                &format!("gcloud container node-pools create {}-{number}", name.shortened(37)),
                flags.clone(),
            )
        };
        steps.extend((1..=pools).map(pool));
        steps
    }

    fn vertex(&self) -> String {
        let (Self { owner, zone, name, .. }, Machines { machine_type, count, gpus, .. }) =
            (self, &self.machines);
        let mut lines = vec![
            format!(
                "# In a custom job in {}; its worker pools may have {count} replicas in all",
                zone.region()
            ),
            "machineSpec:".into(),
            format!("  machineType: {machine_type}"),
        ];
        if let Some((gpu, each)) = gpus {
            lines.push(format!("  acceleratorType: {}", gpu.kind.to_uppercase().replace('-', "_")));
            lines.push(format!("  acceleratorCount: {each}"));
        } else if let Some(slices) = &self.machines.slices {
            lines[0] = format!(
                "# In a custom job in {}, if Vertex AI trains on these TPUs there",
                zone.region()
            );
            lines.push(format!("  tpuTopology: {}", slices.topology));
        } else {
            return "# Vertex AI uses reservations of GPUs and TPUs, \
                    and gcap knows of none in these VMs."
                .into();
        }
        lines.extend([
            "  reservationAffinity:".into(),
            "    reservationAffinityType: SPECIFIC_RESERVATION".into(),
            "    key: compute.googleapis.com/reservation-name".into(),
            "    values:".into(),
            format!("    - projects/{owner}/zones/{zone}/reservations/{name}"),
        ]);
        lines.join("\n")
    }

    fn slurm(&self) -> String {
        let Machines { machine_type, count, disk, slices, .. } = &self.machines;
        if slices.is_some() {
            return "# Cluster Toolkit's Slurm cannot use a reservation of these TPUs; \
                    see --for=xpk."
                .into();
        }
        let settings = [
            format!("zone: {}", self.zone),
            format!("machine_type: {machine_type}"),
            format!("node_count_static: {count}"),
            "node_count_dynamic_max: 0".into(),
            format!("reservation_name: {}", self.reservation()),
            "enable_placement: false".into(),
        ];
        let settings =
            settings.into_iter().chain(disk.iter().map(|disk| format!("disk_type: {disk}")));
        format!(
            "# In the nodeset of a Cluster Toolkit blueprint\nsettings:\n  {}",
            Vec::from_iter(settings).join("\n  ")
        )
    }

    fn xpk(&self) -> String {
        let size = match (&self.machines.slices, &self.machines.gpus) {
            (Some(Slices { tpu, count, chips_each, .. }), _) => {
                let kind = tpu
                    .xpk
                    .as_ref()
                    .map_or("TPU_TYPE".into(), |name| format!("{name}-{}", chips_each * tpu.cores));
                [format!("--tpu-type={kind}"), format!("--num-slices={count}")]
            }
            (_, Some((machines::Gpu { xpk: Some(kind), .. }, _))) => {
                [format!("--device-type={kind}"), format!("--num-nodes={}", self.machines.count)]
            }
            _ => {
                return format!(
                    "# gcap knows of no xpk device type for {}; see --for=gke.",
                    self.machines.machine_type
                );
            }
        };
        let rest =
            [format!("--zone={}", self.zone), format!("--reservation={}", self.reservation())];
        self.command("xpk cluster create --cluster=CLUSTER", size.into_iter().chain(rest))
    }

    fn skypilot(&self) -> String {
        let (Self { owner, zone, name, .. }, Machines { machine_type, count, slices, .. }) =
            (self, &self.machines);
        if slices.is_some() {
            return "# SkyPilot matches a reservation by machine type, \
                    so it cannot use one of TPUs."
                .into();
        }
        format!(
            "# In ~/.sky/config.yaml; then launch {count} of {machine_type} in {zone}\ngcp:\n  \
             specific_reservations:\n    - projects/{owner}/reservations/{name}"
        )
    }

    fn workload_policy(&self, slices: &Slices) -> String {
        let flags = [
            format!("--region={}", self.zone.region()),
            "--type=HIGH_THROUGHPUT".into(),
            format!("--accelerator-topology={}", slices.topology),
        ];
        self.command(
            &format!(
                "gcloud compute resource-policies create workload-policy {}",
                self.name.shortened(50)
            ),
            flags,
        )
    }

    fn affinity(&self) -> [String; 2] {
        ["--reservation-affinity=specific".into(), format!("--reservation={}", self.reservation())]
    }

    fn reservation(&self) -> String {
        if self.is_shared {
            format!("projects/{}/reservations/{}", self.owner, self.name)
        } else {
            self.name.to_string()
        }
    }

    /// Whoever uses a shared reservation does so from a project of their own.
    fn command(&self, command: &str, flags: impl IntoIterator<Item = String>) -> String {
        let project = (!self.is_shared).then(|| format!("--project={}", self.owner));
        continued([command.into()].into_iter().chain(flags).chain(project), "").join("\n")
    }
}
