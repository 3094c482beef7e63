//! The recipe for Terraform and OpenTofu, laid out as `terraform fmt` would.

use std::fmt::{self, Debug, Display};

use super::gcloud::LONGEST_BASE;
use super::recipe::{Recipe, SCOPES};
use crate::domain::catalog::machines::Slices;

/// A block of HCL. Every value that goes into one has been found plain, and needs no escapes.
struct Block {
    header: String,
    attributes: Vec<(&'static str, String)>,
    blocks: Vec<Block>,
}

impl Recipe<'_> {
    pub(super) fn terraform(&self) -> Vec<String> {
        let resources = match self.machines.linked() {
            Some(slices) => self.groups(slices),
            None => vec![self.instances()],
        };
        resources.iter().map(|resource| resource.to_string().trim_end().into()).collect()
    }

    fn instances(&self) -> Block {
        let machines = self.machines;
        let region = format!("projects/{}/regions/{}", self.id.project, self.id.zone.region());
        let path = |name| format!("{region}/resourcePolicies/{name}");
        let policies = Vec::from_iter(machines.placement_policies.iter().map(path));
        let disk = Block::new("initialize_params")
            .text("image", self.image_path())
            .text_if("type", machines.disk_to_name())
            .raw("size", machines.boot_disk_gb);
        let mut vms = self
            .numbered("google_compute_instance", machines.count)
            .text("machine_type", &machines.machine_type)
            .text_if("min_cpu_platform", machines.min_cpu_platform.as_ref())
            .list("resource_policies", &policies)
            .with(Block::new("boot_disk").with(disk));
        for gpu in machines.attached_gpus() {
            vms = vms.with(
                Block::new("guest_accelerator").text("type", &gpu.kind).raw("count", gpu.count),
            );
        }
        for disk in &machines.local_ssds {
            let block = Block::new("scratch_disk").text("interface", disk.interface());
            vms = vms.with(match disk.unusual_size_gb() {
                Some(size) => block.raw("size", size),
                None => block,
            });
        }
        // Otherwise the next apply replaces VMs whose machine type brings local SSDs, or whose image
        // is not named after its family.
        let unmanaged = "[scratch_disk, boot_disk[0].initialize_params[0].image]";
        self.with_placement(vms).with(Block::new("lifecycle").raw("ignore_changes", unmanaged))
    }

    /// A slice of several hosts is a group of its own.
    fn groups(&self, slices: &Slices) -> Vec<Block> {
        let base = self.base(LONGEST_BASE);
        let template = self
            .resource("google_compute_instance_template")
            .text("name_prefix", format!("{}-", self.base(30)))
            .text("project", self.project)
            .text("machine_type", &self.machines.machine_type)
            .with(
                Block::new("disk")
                    .text("source_image", self.image_path())
                    .text_if("disk_type", self.machines.disk_type())
                    .raw("disk_size_gb", self.machines.boot_disk_gb),
            );
        let workload = Block::new("workload_policy")
            .text("type", "HIGH_THROUGHPUT")
            .text("accelerator_topology", &slices.topology);
        let policy = self
            .resource("google_compute_resource_policy")
            .text("name", &base)
            .text("project", self.project)
            .text("region", self.id.zone.region())
            .with(workload);
        let link = |kind: &str| format!("google_compute_{kind}.{base}.self_link");
        let groups = self
            .numbered("google_compute_instance_group_manager", slices.count)
            .text("base_instance_name", &base)
            .raw("target_size", slices.hosts_each)
            .with(Block::new("version").raw("instance_template", link("instance_template")))
            .with(Block::new("resource_policies").raw("workload_policy", link("resource_policy")))
            .with(Block::new("target_size_policy").text("mode", "BULK"))
            .with(
                Block::new("instance_lifecycle_policy")
                    .text("default_action_on_failure", "DO_NOTHING"),
            );
        vec![self.with_placement(template), policy, groups]
    }

    fn resource(&self, kind: &str) -> Block {
        Block::new(format!("resource \"{kind}\" \"{}\"", self.base(LONGEST_BASE)))
    }

    /// `count` resources in the zone.
    fn numbered(&self, kind: &str, count: u32) -> Block {
        self.resource(kind)
            .raw("count", count)
            .text("name", format!("{}-${{count.index + 1}}", self.base(LONGEST_BASE)))
            .text("project", self.project)
            .text("zone", &self.id.zone)
    }

    /// Adds the blocks that a VM and a template have alike.
    fn with_placement(&self, vm: Block) -> Block {
        let mut network = Block::new("network_interface").text("network", "default");
        if self.has_addresses {
            network = network.with(Block::new("access_config"));
        }
        // Without this block a VM has no account. Without an `email` it has the default one.
        let account = Block::new("service_account").list("scopes", &SCOPES);
        let maintenance = if self.machines.series.must_migrate { "MIGRATE" } else { "TERMINATE" };
        let mut scheduling = Block::new("scheduling").text("on_host_maintenance", maintenance);
        if self.is_bound() {
            scheduling = scheduling
                .text("provisioning_model", "RESERVATION_BOUND")
                .text("instance_termination_action", "DELETE");
        }
        let vm = vm.with(network).with(account).with(scheduling);
        let Some(name) = self.target() else { return vm };
        let target = Block::new("specific_reservation")
            .text("key", "compute.googleapis.com/reservation-name")
            .list("values", &[name]);
        vm.with(
            Block::new("reservation_affinity").text("type", "SPECIFIC_RESERVATION").with(target),
        )
    }

    fn image_path(&self) -> String {
        let (project, family) = self.machines.image_names();
        format!("projects/{project}/global/images/family/{family}")
    }
}

impl Block {
    fn new(header: impl Into<String>) -> Self {
        Self { header: header.into(), attributes: Vec::new(), blocks: Vec::new() }
    }

    fn raw(mut self, name: &'static str, value: impl Display) -> Self {
        self.attributes.push((name, value.to_string()));
        self
    }

    fn text(self, name: &'static str, value: impl Display) -> Self {
        self.raw(name, format!("\"{value}\""))
    }

    fn text_if(self, name: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.text(name, value),
            None => self,
        }
    }

    /// An empty list is left out, and one of several items has a line for each.
    fn list(self, name: &'static str, values: &[impl Debug]) -> Self {
        match values {
            [] => self,
            [_] => self.raw(name, format!("{values:?}")),
            _ => {
                let items = values.iter().map(|value| format!("  {value:?},\n"));
                self.raw(name, format!("[\n{}]", String::from_iter(items)))
            }
        }
    }

    fn with(mut self, block: Self) -> Self {
        self.blocks.push(block);
        self
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.attributes.is_empty() && self.blocks.is_empty() {
            return writeln!(f, "{} {{}}", self.header);
        }
        writeln!(f, "{} {{", self.header)?;
        let width = self.attributes.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
        for (name, value) in &self.attributes {
            writeln!(f, "  {name:width$} = {}", value.replace('\n', "\n  "))?;
        }
        for block in &self.blocks {
            block.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        writeln!(f, "}}")
    }
}
