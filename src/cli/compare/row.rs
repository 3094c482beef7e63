//! The best that one way has, and how `--format`, `--filter` and the default table see it.

use std::fmt;

use chrono::{SubsecRound, TimeDelta};
use serde::Serialize;

use crate::cli::output::Table;
use crate::cli::output::row::row;
use crate::cli::search::offers::COST;
use crate::context::Context;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::{AcceleratorSet, Catalog};
use crate::domain::search::demand::Lineup;
use crate::domain::search::quota::Headroom;
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::{Time, rfc3339};
use crate::suggestion::Script;

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Reserved,
    Spot,
    FlexStart,
    Calendar,
}

pub struct Candidate {
    pub way: Way,
    pub region: Region,
    /// Spot VMs may be spread over several.
    pub zone: Option<Zone>,
    pub hardware: Hardware,
    /// Those of one VM.
    pub gpus: Option<AcceleratorSet>,
    pub quota: Headroom,
    pub script: Script,
    pub catch: String,
    pub start: Option<Time>,
    pub cost: Option<Usd>,
    /// The price behind that cost, where it is not Google's answer.
    pub price: Option<Quote>,
    /// Each of the rest belongs to one way.
    pub reservation: Option<String>,
    pub obtainability: Option<f64>,
    pub uptime: Option<TimeDelta>,
    pub cancel_by: Option<Time>,
}

pub fn table() -> Table {
    Table::from("way, _cells.place:label=WHERE")
        .before(1, "_cells.hardware:label=HARDWARE")
        .always("_cells.start:label=START")
        .always(COST)
        .before(2, "_cells.catch:label=CATCH")
        .since(2, "_cells.folded:label=CATCH")
}

row! {
    pub struct Row<'a> {
        way: String,
        zone: Option<&'a Zone>,
        region: &'a Region,
        hardware: &'a str,
        count: u32,
        accelerator: Option<&'a str>,
        accelerator_count: Option<u32>,
        start_time: Option<String>,
        estimated_cost_usd: Option<u64>,
        quota: &'static str,
        reservation: Option<&'a str>,
        obtainability: Option<f64>,
        estimated_uptime_seconds: Option<i64>,
        cancel_by: Option<String>,
        command: Option<String>,
        #[serde(rename = "_cells")]
        _cells: Cells,
    }
}

#[derive(Serialize)]
struct Cells {
    place: String,
    hardware: String,
    start: String,
    catch: String,
    /// The catch in two lines.
    folded: String,
}

impl Candidate {
    /// With no start and no cost.
    pub fn new(
        way: Way,
        zone: Zone,
        lineup: &Lineup,
        quota: Headroom,
        script: Script,
        catch: String,
        catalog: &Catalog,
    ) -> Self {
        Self {
            way,
            region: zone.region(),
            zone: Some(zone),
            hardware: lineup.hardware.clone(),
            gpus: lineup.gpus(catalog),
            quota,
            script,
            catch,
            start: None,
            cost: None,
            price: None,
            reservation: None,
            obtainability: None,
            uptime: None,
            cancel_by: None,
        }
    }

    pub fn row(&self, context: &Context) -> Row<'_> {
        let model = self.hardware.model();
        let count = self.hardware.count();
        let (accelerator, each) = match (&self.hardware, &self.gpus) {
            (Hardware::Tpu { .. }, _) => (Some(model), Some(1)),
            (Hardware::Vm { .. }, gpus) => gpus.as_ref().map(|it| (&*it.name, it.count)).unzip(),
        };
        Row {
            way: self.way.to_string(),
            zone: self.zone.as_ref(),
            region: &self.region,
            hardware: model,
            count,
            accelerator,
            accelerator_count: each.and_then(|each| each.checked_mul(count)),
            start_time: self.start.map(|start| rfc3339(start.trunc_subsecs(0))),
            estimated_cost_usd: self.cost.map(Usd::whole_dollars),
            quota: self.quota.word(),
            reservation: self.reservation.as_deref(),
            obtainability: self.obtainability,
            estimated_uptime_seconds: self.uptime.map(|uptime| uptime.num_seconds()),
            cancel_by: self.cancel_by.map(rfc3339),
            command: self.script.line(),
            _cells: self.cells(context),
        }
    }

    fn cells(&self, context: &Context) -> Cells {
        let catch = if self.quota.bars_start() { "quota is short" } else { &self.catch };
        let middle = catch
            .match_indices(' ')
            .map(|(at, _)| at)
            .min_by_key(|at| at.abs_diff(catch.len() / 2));
        Cells {
            place: self.zone.as_deref().unwrap_or(&self.region).into(),
            hardware: match &self.gpus {
                Some(gpus) => format!("{}x{} {}", self.hardware.count(), gpus.count, gpus.name),
                None => self.hardware.to_string(),
            },
            start: match (self.way, self.start) {
                (_, None) => "unknown".into(),
                (Way::Calendar, Some(start)) => context.show_day(start),
                (_, Some(_)) => "now".into(),
            },
            catch: catch.into(),
            folded: middle
                .map_or(catch.into(), |at| format!("{}\n{}", &catch[..at], &catch[at + 1..])),
        }
    }
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reserved => "reserved",
            Self::Spot => "spot",
            Self::FlexStart => "flex-start",
            Self::Calendar => "calendar",
        })
    }
}
