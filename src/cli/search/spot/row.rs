//! A placement as `--format`, `--filter` and the default table see it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::command;
use crate::cli::output::Table;
use crate::cli::output::row::row;
use crate::domain::catalog::Catalog;
use crate::domain::search::quota::Headroom;
use crate::domain::search::spot::{Placement, Shard};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Project, Region};

pub fn table() -> Table {
    Table::from("_cells.place:label=WHERE, _cells.vms:label=VMS")
        .always("obtainability.format('{0:.2f}'):label=SCORE")
        .before(1, "estimatedUptimeSeconds.format('{0}s'):label=UPTIME:align=right")
        .before(3, "usdPerHour.format('${0:,.2f}/h'):label=COST:align=right:optional")
        .before(2, "preemptionRate.format('{0:.2f}'):label=PREEMPTED:optional")
        .always("quota:optional")
}

row! {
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
        shortfall: u32,
        quota: Option<&'static str>,
        command: Option<String>,
        #[serde(rename = "_cells")]
        _cells: Cells,
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ShardRow<'a> {
    zone: &'a str,
    machine_type: &'a str,
    instance_count: u32,
}

#[derive(Serialize)]
struct Cells {
    place: String,
    vms: String,
}

impl<'a> Row<'a> {
    pub fn new(placement: &'a Placement, project: &Project, catalog: &Catalog) -> Self {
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
            shortfall: placement.shortfall(),
            quota: placement.quota.as_ref().map(Headroom::word),
            command: command::start(placement, None, project, catalog).and_then(|it| it.line()),
            _cells: Cells { place: placement.place().into(), vms: vms(placement) },
        }
    }
}

/// A line for each machine type, and one for what is missing.
pub fn vms(placement: &Placement) -> String {
    let mut counts = BTreeMap::<_, u64>::new();
    for shard in &placement.shards {
        *counts.entry(&shard.machine_type).or_default() += u64::from(shard.count);
    }
    let attached = placement.accelerators.iter().map(|gpus| {
        let name = gpus.kind.trim_start_matches("nvidia-").trim_start_matches("tesla-");
        format!(" + {} {}", gpus.count, name.to_uppercase())
    });
    let attached = String::from_iter(attached);
    let mut lines =
        Vec::from_iter(counts.iter().map(|(name, count)| format!("{count}x {name}{attached}")));
    if placement.shortfall() > 0 {
        lines.push(format!("(only {} of {})", placement.count(), placement.size));
    }
    lines.join("\n")
}
