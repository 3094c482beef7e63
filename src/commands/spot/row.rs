//! A placement as `--format`, `--filter` and the default table see it.

use serde::Serialize;

use crate::domain::money::Usd;
use crate::domain::names::Region;
use crate::domain::spot::{Placement, Shard};

pub const TABLE: &str = "table(region, obtainability.format('{0:.2f}'):label=SCORE, \
    obtainabilityLevel:label=CHANCE, \
    format('{0:>4}s {1}', estimatedUptimeSeconds, uptimeLevel):label=UPTIME, \
    usdPerHour.format('${0:,.2f}/h'):label=COST:align=right:optional, \
    preemptionRate.format('{0:.2f}'):label=PREEMPTED:optional, \
    shards.map().format('{0}x {1} in {2}', instanceCount, machineType, zone)\
    .list(separator='\\n'):label=VMS, aiZone.yesno('AI zone', ''):label=NOTE:optional)";

pub const KEYS: &[&str] = &[
    "region",
    "zone",
    "aiZone",
    "obtainability",
    "obtainabilityLevel",
    "estimatedUptimeSeconds",
    "uptimeLevel",
    "usdPerHour",
    "preemptionRate",
    "shards",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row<'a> {
    region: &'a Region,
    zone: Option<&'a str>,
    ai_zone: bool,
    obtainability: f64,
    obtainability_level: &'static str,
    estimated_uptime_seconds: Option<i64>,
    uptime_level: Option<&'static str>,
    usd_per_hour: Option<Usd>,
    preemption_rate: Option<f64>,
    shards: Vec<ShardRow<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShardRow<'a> {
    zone: &'a str,
    machine_type: &'a str,
    instance_count: u32,
}

impl<'a> Row<'a> {
    pub fn new(placement: &'a Placement) -> Self {
        let shard_row = |Shard { zone, machine_type, count, .. }: &'a Shard| ShardRow {
            zone,
            machine_type,
            instance_count: *count,
        };
        Self {
            region: &placement.region,
            zone: placement.zone(),
            ai_zone: placement.shards.iter().any(Shard::is_in_ai_zone),
            obtainability: placement.obtainability,
            obtainability_level: placement.obtainability_level(),
            estimated_uptime_seconds: placement.uptime.map(|uptime| uptime.num_seconds()),
            uptime_level: placement.uptime_level(),
            usd_per_hour: placement.hourly_cost(),
            preemption_rate: placement.preemption_rate().map(|rate| (rate * 1e4).round() / 1e4),
            shards: placement.shards.iter().map(shard_row).collect(),
        }
    }
}
