//! A question about Spot or Flex-start capacity, and how answers rank.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde_json::{Map, Value};

use super::quota::{Headroom, Quotas, Tier};
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware, LocalSsd};
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::Series;
use crate::domain::catalog::{Catalog, limits};
use crate::domain::values::choice::{Interface, Provisioning, Shape, SpotPrefer};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{MachineType, Project, Region, Zone};
use crate::domain::values::problems::{Field, Problems, Rule, listed};
use crate::domain::values::time::show_duration;

/// What Spot advice is asked about some VMs in one region.
#[derive(Clone)]
pub struct Question {
    pub model: Provisioning,
    pub size: u32,
    pub shape: Shape,
    pub zones: Vec<Zone>,
    pub selections: BTreeMap<String, Selection>,
    /// The accelerators and the local SSDs are for each VM, whatever its selection.
    pub accelerators: Vec<Accelerator>,
    pub local_ssds: u32,
    pub max_run: Option<TimeDelta>,
    pub topology: Option<String>,
}

/// A group of machine types that the VMs may have, which the API calls an instance selection.
#[derive(Clone, Default)]
pub struct Selection {
    pub machine_types: Vec<MachineType>,
    /// Further fields of the API's selection, passed on as they were given.
    pub rest: Map<String, Value>,
}

impl Selection {
    /// What gcloud calls a selection that has no name.
    pub fn name(number: u32) -> String {
        format!("instance-selection-{number}")
    }
}

impl Question {
    /// Asks about Spot VMs of these types, anywhere in a region.
    pub fn new(machine_types: Vec<MachineType>, size: u32) -> Self {
        Self {
            model: Provisioning::Spot,
            size,
            shape: Shape::Any,
            zones: Vec::new(),
            selections: [(Selection::name(1), Selection { machine_types, rest: Map::new() })]
                .into(),
            accelerators: Vec::new(),
            local_ssds: 0,
            max_run: None,
            topology: None,
        }
    }

    pub fn machine_types(&self) -> impl Iterator<Item = &MachineType> {
        self.selections.values().flat_map(|selection| &selection.machine_types)
    }

    /// The zones that it names, or else those that the region is known to have.
    pub fn zones_in(&self, region: &Region, catalog: &Catalog) -> Vec<Zone> {
        if self.zones.is_empty() {
            Vec::from_iter(catalog.zones_in(region))
        } else {
            self.zones.clone()
        }
    }

    pub fn has_type(&self, machine_type: &str) -> bool {
        self.machine_types().any(|it| **it == *machine_type)
    }

    /// True if `other` is about the same VMs, of some or all of these types.
    pub fn includes(&self, other: &Self) -> bool {
        (self.size, &self.accelerators) == (other.size, &other.accelerators)
            && other.machine_types().all(|it| self.has_type(it))
    }

    /// The hardware for each machine type, as if all the VMs were of that type.
    pub fn hardware(&self) -> impl Iterator<Item = Hardware> {
        self.machine_types()
            .map(|name| Hardware::Vm { machine_type: name.clone(), count: self.size })
    }

    /// The VMs for each machine type, as if all were of that type.
    pub fn machines(&self, catalog: &Catalog) -> Vec<Machines> {
        let attachments =
            Attachments { accelerators: self.accelerators.clone(), ..Attachments::default() };
        self.hardware().flat_map(|it| Machines::with(&it, &attachments, catalog)).collect()
    }

    pub fn check(&self, problems: &mut Problems) {
        if self.size == 0 {
            problems.limit(Field::SpotSize.with(0), "ask for at least 1 VM (nearest: 1)");
        }
        let types: BTreeSet<_> = self.machine_types().collect();
        let most = limits::MOST_SPOT_MACHINE_TYPES;
        if types.is_empty() {
            problems.refuse(Field::MachineType, "name at least one machine type");
        } else if types.len() > most {
            let rule = format!("at most {most} machine types a call, not {}", types.len());
            problems.limit(
                Field::MachineType,
                Rule::naming(format!("{rule}; `{{}}` takes any number"), &[Field::Command("spot")]),
            );
        }
        match (self.model, self.max_run) {
            (Provisioning::Spot, _) => {
                for tpu in types.iter().filter(|name| is_tpu_host(name)) {
                    let rule = Rule::naming(
                        "Spot advice does not cover TPUs; `{}` does",
                        &[Field::Command("find")],
                    );
                    problems.limit(Field::MachineType.with(tpu), rule);
                }
            }
            (Provisioning::FlexStart, None) => {
                problems.refuse(Field::MaxRun, "FLEX_START needs this, such as 1d");
            }
            (Provisioning::FlexStart, Some(run)) if run > limits::LONGEST_FLEX_START_RUN => {
                let [run, longest] = [run, limits::LONGEST_FLEX_START_RUN].map(show_duration);
                let rule = format!("Flex-start VMs run for at most {longest}");
                problems.warn(Field::MaxRun.with(run), rule);
            }
            (Provisioning::FlexStart, Some(_)) => {}
        }
    }

    /// Checks that the zones lie in one region: `region`, if one was named.
    pub fn check_zones(&self, region: Option<&Region>, problems: &mut Problems) {
        let regions: BTreeSet<_> =
            self.zones.iter().map(Zone::region).chain(region.cloned()).collect();
        if regions.len() > 1 {
            let rule = format!("one call covers one region, not {}", listed(regions));
            problems.limit(Field::Zones.with(listed(&self.zones).replace(' ', "")), rule);
        }
    }
}

/// Goes by the series, or else by a name that counts chips.
fn is_tpu_host(machine_type: &MachineType) -> bool {
    let series = Series::of(machine_type, &[]);
    series.map_or(machine_type.chips().is_some(), |series| series.tpu.is_some())
}

/// The vCPUs of a machine type: the first number in a name such as `n2-standard-4` or
/// `n2-custom-6-8192`.
pub fn vcpus(machine_type: &str) -> Option<u32> {
    machine_type.split('-').find_map(|part| part.parse().ok()).filter(|count| *count > 0)
}

/// One way to place the VMs in a region.
#[derive(Clone)]
pub struct Placement {
    pub region: Region,
    /// How many VMs were asked for. The shards may hold fewer.
    pub size: u32,
    /// Google's score, from 0 to 1, for how likely the VMs are to be had.
    pub obtainability: f64,
    /// How long Google expects the VMs to run before they are preempted.
    pub uptime: Option<TimeDelta>,
    pub shards: Vec<Shard>,
    /// The accelerators and the local SSDs are those that the question gave each VM.
    pub accelerators: Vec<Accelerator>,
    pub local_ssds: u32,
    /// [`rank`] sets the quota, and only for VMs with GPUs.
    pub quota: Option<Headroom>,
}

/// The VMs of a placement that share a zone and a machine type.
#[derive(Clone)]
pub struct Shard {
    pub zone: String,
    pub machine_type: String,
    pub count: u32,
    pub history: History,
}

/// What is known of one machine type in one zone.
#[derive(Clone, Copy, Default)]
pub struct History {
    /// The latest price, for an hour of one VM.
    pub price: Option<Usd>,
    /// The share of stopped VMs that were preempted, as a mean over [`HISTORY_SPAN`].
    pub preemption_rate: Option<f64>,
}

/// The least obtainability that Google calls medium. Anything below is low.
pub const LEAST_MEDIUM_ODDS: f64 = 0.4;
pub const LEAST_HIGH_ODDS: f64 = 0.7;
/// The longest uptime that advice gives, however long the VMs may run.
pub const BEST_UPTIME: TimeDelta = TimeDelta::hours(1);
pub const HISTORY_SPAN: TimeDelta = TimeDelta::days(30);

impl Shard {
    pub fn is_in_ai_zone(&self) -> bool {
        self.zone.parse().is_ok_and(|zone: Zone| zone.is_for_ai())
    }
}

/// Sets each placement's `quota` from the project's quota, and sorts the best placement first.
pub fn rank(
    placements: &mut [Placement],
    prefer: SpotPrefer,
    quotas: &Quotas,
    project: &Project,
    catalog: &Catalog,
) {
    placements.iter_mut().for_each(|placement| placement.weigh(quotas, project, catalog));
    placements.sort_by(|a, b| a.order(b, prefer));
}

impl Placement {
    /// Orders the best first. Placements that lack quota come last, and before them those that lack
    /// some of their VMs. The odds are obtainability and then uptime, and they also settle a tie in
    /// price.
    fn order(&self, other: &Self, prefer: SpotPrefer) -> Ordering {
        let price = |one: &Self| one.hourly_cost().unwrap_or(Usd::MAX);
        let by_price = match prefer {
            SpotPrefer::Cheapest => price(self).cmp(&price(other)),
            SpotPrefer::Odds => Ordering::Equal,
        };
        self.flaws()
            .cmp(&other.flaws())
            .then(by_price)
            .then(other.obtainability.total_cmp(&self.obtainability))
            .then(other.uptime.cmp(&self.uptime))
            .then(self.region.cmp(&other.region))
    }

    /// A sort key for what ranks a placement low whatever its odds: too little quota, and then too
    /// few VMs.
    pub fn flaws(&self) -> impl Ord + use<> {
        (self.quota.as_ref().is_some_and(Headroom::bars_start), self.shortfall() > 0)
    }

    /// Sets `quota`, if the VMs have GPUs.
    fn weigh(&mut self, quotas: &Quotas, project: &Project, catalog: &Catalog) {
        let vms = Vec::from_iter(self.batches(catalog).into_iter().flatten().map(|(_, it)| it));
        if vms.iter().any(Machines::has_gpus) {
            self.quota =
                Some(quotas.for_unreserved(project, &self.region, &vms, Tier::Preemptible));
        }
    }

    /// How many of the VMs that were asked for are not placed.
    pub fn shortfall(&self) -> u32 {
        self.size.saturating_sub(self.count())
    }

    pub fn count(&self) -> u32 {
        self.shards.iter().fold(0, |sum, shard| sum.saturating_add(shard.count))
    }

    /// The VMs by zone, in batches that one command can start. The names come from a server and go
    /// into a shell, so this is `None` unless every name is valid and the batches hold every VM.
    pub fn batches(&self, catalog: &Catalog) -> Option<Vec<(Zone, Machines)>> {
        let local_ssd = LocalSsd { size_gb: None, interface: Some(Interface::Nvme) };
        let attachments = Attachments {
            accelerators: self.accelerators.clone(),
            local_ssds: vec![local_ssd; self.local_ssds as usize],
            min_cpu_platform: None,
        };
        let mut batches = Vec::new();
        for Shard { zone, machine_type, count, .. } in &self.shards {
            let zone: Zone = zone.parse().ok()?;
            let vms = Hardware::Vm { machine_type: machine_type.parse().ok()?, count: *count };
            let each = Machines::with(&vms, &attachments, catalog);
            batches.extend(each.into_iter().map(|machines| (zone.clone(), machines)));
        }
        let started: u64 = batches.iter().map(|(_, machines)| u64::from(machines.count)).sum();
        (started > 0 && started == u64::from(self.count())).then_some(batches)
    }

    /// The cost of all the VMs for an hour, which is unknown unless every shard has a price.
    pub fn hourly_cost(&self) -> Option<Usd> {
        let costs = self.shards.iter().map(|shard| shard.history.price?.times(shard.count));
        if self.count() > 0 { costs.sum() } else { None }
    }

    /// The shards' rates, weighted by their VMs.
    pub fn preemption_rate(&self) -> Option<f64> {
        let weighted =
            |shard: &Shard| Some(shard.history.preemption_rate? * f64::from(shard.count));
        let sum: f64 = self.shards.iter().map(weighted).sum::<Option<_>>()?;
        (self.count() > 0).then(|| sum / f64::from(self.count()))
    }

    /// The zone, if all the VMs are in one.
    pub fn zone(&self) -> Option<&str> {
        let (first, rest) = self.shards.split_first()?;
        rest.iter().all(|shard| shard.zone == first.zone).then_some(&first.zone)
    }

    /// The zone, or else the region.
    pub fn place(&self) -> &str {
        self.zone().unwrap_or(&self.region)
    }

    /// Google's bands: 0.7 and up, 0.4 to 0.6, and below.
    pub fn obtainability_level(&self) -> &'static str {
        match self.obtainability {
            LEAST_HIGH_ODDS.. => "high",
            LEAST_MEDIUM_ODDS.. => "medium",
            _ => "low",
        }
    }

    /// Google answers with an hour, ten minutes or one minute.
    pub fn uptime_level(&self) -> Option<&'static str> {
        Some(match self.uptime?.num_minutes() {
            60.. => "high",
            10.. => "medium",
            _ => "low",
        })
    }
}
