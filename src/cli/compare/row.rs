//! A way's row as `--format`, `--filter` and the default table see it.

use chrono::SubsecRound;
use serde::Serialize;

use super::command;
use crate::cli::output::Table;
use crate::cli::output::row::row;
use crate::cli::search::offers::COST;
use crate::context::Context;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::compare::{Candidate, Case, Supply};
use crate::domain::search::spot::{BEST_UPTIME, Placement};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Id, Region, Zone, reservation_path};
use crate::domain::values::time::{rfc3339, show_duration};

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
        accelerator: Option<String>,
        accelerator_count: Option<u32>,
        start_time: Option<String>,
        estimated_cost_usd: Option<u64>,
        quota: &'static str,
        reservation: Option<String>,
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

impl<'a> Row<'a> {
    pub fn new(row: &'a Candidate, case: Case, context: &Context) -> Self {
        let hardware = &row.lineup.hardware;
        let accelerators = match hardware {
            Hardware::Tpu { .. } => case.catalog.accelerators(hardware),
            Hardware::Vm { .. } => row.lineup.gpus(case.catalog),
        };
        let (mut reservation, mut cancel_by) = (None, None);
        match &row.supply {
            Supply::Reserved(idle) => {
                let Id { project, zone, name } = &idle.id;
                reservation = Some(reservation_path(project, zone, name));
            }
            Supply::Calendar(offer) => cancel_by = offer.cancel_by(case.now).map(rfc3339),
            Supply::Spot(_) | Supply::FlexStart(..) | Supply::OnDemand { .. } => {}
        }
        Self {
            way: row.way().to_string(),
            zone: row.zone.as_ref(),
            region: &row.region,
            hardware: hardware.model(),
            count: hardware.count(),
            accelerator_count: accelerators
                .as_ref()
                .and_then(|it| it.count.checked_mul(hardware.count())),
            accelerator: accelerators.map(|it| it.name),
            start_time: row.start.map(|start| rfc3339(start.trunc_subsecs(0))),
            estimated_cost_usd: row.cost.map(Usd::whole_dollars),
            quota: row.quota.word(),
            reservation,
            obtainability: row.placement().map(|it| it.obtainability),
            estimated_uptime_seconds: row.placement().and_then(|it| Some(it.uptime?.num_seconds())),
            cancel_by,
            command: command::script(row, case, context).line(),
            _cells: Cells::new(row, case, context),
        }
    }
}

impl Cells {
    fn new(row: &Candidate, case: Case, context: &Context) -> Self {
        let hardware = &row.lineup.hardware;
        let catch = catch(row, case, context);
        Self {
            place: row.zone.as_deref().unwrap_or(&row.region).into(),
            hardware: match row.lineup.gpus(case.catalog) {
                Some(gpus) => format!("{}x{} {}", hardware.count(), gpus.count, gpus.name),
                None => hardware.to_string(),
            },
            start: match row.start {
                None => "unknown".into(),
                Some(start) if start <= case.now => "now".into(),
                Some(start) => context.show_day(start),
            },
            folded: folded(&catch),
            catch,
        }
    }
}

fn catch(row: &Candidate, case: Case, context: &Context) -> String {
    let lacks_quota = row.quota.bars_start();
    match &row.supply {
        // A window is billed whether or not its VMs can start, so quota does not hide its terms.
        Supply::Calendar(offer) => {
            let can_cancel = offer.cancel_by(case.now).is_some();
            let terms = if can_cancel { "billed even if unused" } else { "cannot be cancelled" };
            format!("{terms}{}", if lacks_quota { "; short of quota" } else { "" })
        }
        _ if lacks_quota => "quota is short".into(),
        Supply::Reserved(idle) => {
            let state = if idle.is_delivered { "idle now" } else { "booked" };
            match idle.until {
                Some(end) => format!("{state}; ends {}", context.show_day(end)),
                None => format!("{state}; paid for"),
            }
        }
        Supply::Spot(placement) => risk(placement),
        Supply::FlexStart(_, sale) if sale.is_allow_listed => {
            "allow-listed; waits in a queue".into()
        }
        Supply::FlexStart(..) => "waits in a queue".into(),
        Supply::OnDemand { .. } => "only if there is room".into(),
    }
}

/// Google has no better grade than an hour, so only a shorter uptime is a warning.
fn risk(placement: &Placement) -> String {
    let odds = (placement.obtainability * 100.0).round() / 100.0;
    match placement.uptime.filter(|uptime| *uptime < BEST_UPTIME) {
        Some(uptime) => format!("odds {odds:?}; uptime {}", show_duration(uptime)),
        None => format!("odds {odds:?}; preemptible"),
    }
}

/// In two lines, broken at the space that is nearest to the middle.
fn folded(text: &str) -> String {
    let spaces = text.match_indices(' ').map(|(at, _)| at);
    match spaces.min_by_key(|at| at.abs_diff(text.len() / 2)) {
        Some(at) => format!("{}\n{}", &text[..at], &text[at + 1..]),
        None => text.into(),
    }
}
