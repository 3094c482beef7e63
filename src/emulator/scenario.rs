//! The scenario file: what the emulator starts with. `docs/emulator.md` describes the format.

use std::collections::BTreeMap;

use chrono::{DurationRound, TimeDelta};
use serde::Deserialize;

use super::faults::Fault;
use super::routes::Permission;
use super::scalars::{Checked, Entry, Moment, Span, Word, words};
use super::wire::Time;
use crate::yaml_value::{Version, text};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    #[serde(rename = "version", deserialize_with = "text")]
    _version: Version,
    pub(super) start: Option<Moment>,
    /// What offsets count from, where that is not the start.
    #[serde(skip)]
    pub(super) origin: Option<Time>,
    pub(super) approval: Span,
    pub(super) latency: Span,
    pub(super) read_lag: Span,
    pub(super) list_lag: Span,
    pub(super) denied: Vec<Permission>,
    /// Where this is given, every other permission is denied.
    pub(super) granted: Option<Vec<Permission>>,
    pub(super) unique_names: NameScope,
    /// Whether a calendar request can be cancelled before it is `PROCURING`.
    pub(super) early_cancel: bool,
    pub(super) rewrites: bool,
    /// Nobody has shown that a calendar request's description comes back.
    pub(super) drops_descriptions: bool,
    pub(super) habits: Vec<Habit>,
    pub(super) page_size: std::num::NonZeroUsize,
    pub(super) honour_request_ids: bool,
    /// These two are the demo's where they are left out.
    pub(super) inventory: Option<Vec<Checked<Stock>>>,
    pub(super) spot: Option<Vec<Checked<Pool>>>,
    pub(super) requests: Vec<Checked<Existing>>,
    pub(super) reservations: Vec<Checked<Standing>>,
    pub(super) quotas: Vec<Quota>,
    /// Whether the Cloud Quotas API is turned on.
    pub(super) cloud_quotas: bool,
    pub(super) instances: Vec<Checked<Instance>>,
    #[serde(rename = "use")]
    pub(super) usage: Vec<Checked<Usage>>,
    pub(super) unreachable: Vec<Word>,
    pub(super) closed_regions: Vec<Word>,
    /// Where this is given, no other bucket exists.
    pub(super) buckets: Option<Vec<String>>,
    pub(super) faults: Vec<Checked<Fault>>,
}

// Google's pages disagree on where a request's name must be unique.
words!(NameScope { Project = "project", Zone = "zone" });

// Ways in which advice might depart from what gcap assumes.
words!(Habit {
    IgnoresDeny = "ignores_deny",
    UndatedRunnerUp = "undated_runner_up",
    ShortestWindow = "shortest_window",
    NoExactWindow = "no_exact_window",
    NoLeadTime = "no_lead_time",
    LooksFurther = "looks_further",
});

words!(State {
    Drafting = "DRAFTING",
    PendingApproval = "PENDING_APPROVAL",
    Approved = "APPROVED",
    Procuring = "PROCURING",
    Provisioning = "PROVISIONING",
    Fulfilled = "FULFILLED",
    Cancelled = "CANCELLED",
    Declined = "DECLINED",
    Failed = "FAILED",
    PartlyFailed = "FAILED_PARTIALLY_FULFILLED",
});

/// Chips or VMs that a zone has for a time.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stock {
    pub zone: Word,
    pub hardware: Word,
    #[serde(deserialize_with = "text")]
    pub count: u32,
    pub from: Option<Moment>,
    pub until: Option<Moment>,
}

/// Spot VMs in a zone.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub zone: Word,
    /// Or the start of one, such as `n2`. Any type, if left out.
    #[serde(default)]
    pub machine_type: Word,
    #[serde(deserialize_with = "text")]
    pub obtainability: f64,
    pub uptime: Option<Span>,
    pub count: Option<u32>,
    /// Dollars for an hour of one VM, by machine type or the start of one.
    #[serde(default)]
    pub prices: BTreeMap<String, f64>,
    /// The same for each vCPU or GPU that a name counts, as `n2-standard-4` and `a2-highgpu-2g` do.
    #[serde(default)]
    pub unit_prices: BTreeMap<String, f64>,
    /// What the machine types begin with, where there are several.
    pub families: Option<Vec<Word>>,
}

/// A request that is there from the start.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Existing {
    pub name: Word,
    pub zone: Word,
    pub hardware: Word,
    #[serde(deserialize_with = "text")]
    pub count: u32,
    pub start: Moment,
    pub duration: Span,
    /// Every project sees it, where this is left out.
    pub project: Option<String>,
    pub created: Option<Moment>,
    pub state: Option<State>,
    /// False makes it a draft outside calendar mode.
    pub calendar: Option<bool>,
    #[serde(default)]
    pub share_with: Vec<String>,
    pub description: Option<String>,
    /// The sizes of its reservations, where that is not one of its whole count. The rest is taken
    /// to have been running already.
    #[serde(default)]
    pub delivered_as: Vec<u32>,
}

/// A reservation that no request made.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standing {
    pub name: Word,
    pub zone: Word,
    pub hardware: Word,
    #[serde(deserialize_with = "text")]
    pub count: u32,
    /// Every project sees it, where this is left out.
    pub project: Option<String>,
    pub until: Option<Moment>,
    /// False lets any VM that matches use it.
    pub specific: Option<bool>,
    #[serde(default)]
    pub share_with: Vec<String>,
    pub description: Option<String>,
    /// How many of each type a VM has.
    #[serde(default)]
    pub gpus: BTreeMap<String, u32>,
    #[serde(default)]
    pub local_ssds: Vec<Interface>,
    pub min_cpu_platform: Option<String>,
    pub placement_policy: Option<Word>,
    /// The fields that say who may use it, once they have been changed.
    #[serde(skip)]
    pub sharing: Option<serde_json::Value>,
}

words!(Interface { Nvme = "NVME", Scsi = "SCSI" });

/// It holds in every project and region, unless it names one.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quota {
    #[serde(deserialize_with = "text")]
    pub metric: String,
    #[serde(deserialize_with = "text")]
    pub limit: f64,
    #[serde(default, deserialize_with = "text")]
    pub usage: f64,
    pub project: Option<String>,
    pub region: Option<Word>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Instance {
    pub name: Word,
    pub zone: Word,
    pub machine_type: Word,
}

words!(Health { Healthy = "HEALTHY", Degraded = "DEGRADED" });

/// How much of a reservation is in use for a time. Of several entries, the last counts.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub reservation: Word,
    #[serde(deserialize_with = "text")]
    pub count: u32,
    /// How many VMs can be used, where that is not all.
    pub assured: Option<u32>,
    pub health: Option<Health>,
    /// The start of four hours of planned maintenance.
    pub maintenance: Option<Moment>,
    pub from: Option<Moment>,
    pub until: Option<Moment>,
}

impl Pool {
    pub fn has(&self, machine_type: &str) -> bool {
        let begins = |start: &Word| machine_type.starts_with(&**start);
        begins(&self.machine_type)
            && self.families.as_ref().is_none_or(|all| all.iter().any(begins))
    }

    pub fn price(&self, machine_type: &str) -> f64 {
        let closest = |prices: &BTreeMap<String, f64>| {
            prices.iter().rfind(|(start, _)| machine_type.starts_with(*start)).map(|(_, it)| *it)
        };
        let units =
            machine_type.split('-').find_map(|it| it.trim_end_matches('g').parse::<u16>().ok());
        let by_unit = closest(&self.unit_prices).map(|price| price * f64::from(units.unwrap_or(1)));
        closest(&self.prices).or(by_unit).unwrap_or(1.0)
    }
}

impl Scenario {
    pub fn demo() -> Self {
        serde_yaml::from_str(include_str!("demo.yaml")).expect("the demo is a valid scenario")
    }

    pub fn since(self, time: Time) -> Self {
        Self { origin: time.duration_trunc(TimeDelta::hours(1)).ok(), ..self }
    }

    pub(super) fn denies(&self, permission: &str) -> bool {
        let is_among = |list: &[Permission]| list.iter().any(|one| one.name() == permission);
        is_among(&self.denied) || self.granted.as_ref().is_some_and(|list| !is_among(list))
    }

    pub(super) fn has_bucket(&self, name: &str) -> bool {
        let is_it = |bucket: &String| bucket.trim().eq_ignore_ascii_case(name);
        self.buckets.as_ref().is_none_or(|buckets| buckets.iter().any(is_it))
    }

    pub(super) fn stock(&self) -> impl Iterator<Item = &Stock> {
        self.inventory.iter().flatten().map(|Checked(stock)| stock)
    }

    pub(super) fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.spot.iter().flatten().map(|Checked(pool)| pool)
    }
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            _version: Version,
            start: None,
            origin: None,
            approval: Span(TimeDelta::seconds(2)),
            latency: Span::default(),
            read_lag: Span::default(),
            list_lag: Span::default(),
            denied: Vec::new(),
            granted: None,
            unique_names: NameScope::Project,
            early_cancel: false,
            rewrites: false,
            drops_descriptions: false,
            habits: Vec::new(),
            page_size: 500.try_into().expect("not zero"),
            honour_request_ids: true,
            inventory: None,
            spot: None,
            requests: Vec::new(),
            reservations: Vec::new(),
            quotas: Vec::new(),
            cloud_quotas: false,
            instances: Vec::new(),
            usage: Vec::new(),
            unreachable: Vec::new(),
            closed_regions: Vec::new(),
            buckets: None,
            faults: Vec::new(),
        }
    }
}

fn zone_mistake(zone: &str) -> Option<&'static str> {
    (zone.matches('-').count() < 2).then_some("a zone looks like us-central1-a")
}

fn hardware_mistake(hardware: &str) -> Option<&'static str> {
    let is_known = hardware.contains('-') || super::rules::family(hardware).is_some();
    (!is_known).then_some("hardware is a machine type, or V5E, V5P, V6E or TPU7X")
}

fn order_mistake(from: Option<Moment>, until: Option<Moment>) -> Option<&'static str> {
    from?.is_not_before(until?).then_some("`until` must come after `from`")
}

impl Entry for Stock {
    fn mistake(&self) -> Option<&'static str> {
        zone_mistake(&self.zone)
            .or(hardware_mistake(&self.hardware))
            .or(order_mistake(self.from, self.until))
    }
}

impl Entry for Usage {
    fn mistake(&self) -> Option<&'static str> {
        order_mistake(self.from, self.until)
    }
}

impl Entry for Pool {
    fn mistake(&self) -> Option<&'static str> {
        let is_score = (0.0..=1.0).contains(&self.obtainability);
        zone_mistake(&self.zone).or((!is_score).then_some("`obtainability` is from 0 to 1"))
    }
}

impl Entry for Existing {
    fn mistake(&self) -> Option<&'static str> {
        let delivered: u64 = self.delivered_as.iter().copied().map(u64::from).sum();
        let is_too_many = delivered > self.count.into();
        zone_mistake(&self.zone)
            .or(hardware_mistake(&self.hardware))
            .or(is_too_many.then_some("`delivered_as` adds up to more than `count`"))
    }
}

impl Entry for Standing {
    fn mistake(&self) -> Option<&'static str> {
        zone_mistake(&self.zone).or(hardware_mistake(&self.hardware))
    }
}

impl Entry for Instance {
    fn mistake(&self) -> Option<&'static str> {
        zone_mistake(&self.zone)
    }
}
