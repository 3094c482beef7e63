//! Offers as rows and as a timeline, and the account of a market that has none.

pub mod idle;
pub mod misses;
pub mod timeline;
pub mod trade_off;

use chrono::SubsecRound;
use serde::Serialize;

use crate::cli::output::Table;
use crate::cli::output::row::row;
use crate::context::Context;
use crate::domain::purchase::plan::Part;
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::values::names::{Project, Region, Zone};
use crate::domain::values::time::{Time, rfc3339};
use crate::suggestion::Suggestion;

const HARDWARE: &str = "_cells.hardware:label=HARDWARE";
const BRIEF_HARDWARE: &str = "_cells.brief:label=HARDWARE";
pub const START: &str = "startTime.date('%b %d %H:%M', tz=CHOSEN):label=START";
const START_DAY: &str = "startTime.date('%b %d', tz=CHOSEN):label=START";
const END: &str = "endTime.date('%b %d %H:%M', tz=CHOSEN):label=END";
const END_DAY: &str = "endTime.date('%b %d', tz=CHOSEN):label=END";
pub const COST: &str = "estimatedCostUsd.format('${0:,}').yesno(no=unknown):label=COST:align=right";
const CANCEL_BY: &str = "cancelBy.date('%b %d %H:%M', tz=CHOSEN, undefined=never):label=CANCEL_BY";

/// `first` is the table's first column or columns.
pub fn table(first: &str, need: &Need) -> Table {
    let unit = need.alternatives[0].hardware.accelerator_noun().to_uppercase();
    let rate = format!(
        "usdPerAcceleratorHour.format('${{0:.2f}}'):label={unit}_HOUR:align=right:optional"
    );
    let table = Table::from(first).before(2, HARDWARE).since(2, BRIEF_HARDWARE);
    // Work is ranked by its end, and a length by its start. The other date matters less.
    let table = match need.work {
        Some(_) => table.before(2, START).during(2..3, START_DAY).always(END),
        None => table.always(START).before(3, END_DAY),
    };
    table.always(COST).before(1, &rate).always(CANCEL_BY)
}

/// Keeps the user's bounds, not the offer's dates: the soonest start moves on with the clock.
pub fn book_command(
    offer: &Offer,
    need: &Need,
    project: &Project,
    context: &Context,
) -> Suggestion {
    let need = Need { is_in_gpus: false, prefer: None, ..need.narrowed_to(offer) };
    let command = context.settings.invocation.in_project("book NAME", project);
    if need.follows.is_some() {
        return command.search(&need);
    }
    command.need(&need).flag("zones", &offer.zone).dates(need.bounds).choosing(&need)
}

row! {
    pub struct OfferRow<'a> {
        zone: &'a Zone,
        region: Region,
        hardware: &'a str,
        count: u32,
        accelerator: Option<&'a str>,
        accelerator_count: Option<u32>,
        usd_per_accelerator_hour: Option<f64>,
        start_time: String,
        end_time: String,
        estimated_cost_usd: Option<u64>,
        pub cancel_by: Option<Time>,
        #[serde(rename = "_cells")]
        _cells: Cells,
    }
}

row! {
    pub struct PartRow<'a> {
        ..offer: OfferRow<'a>;
        pub name: &'a str,
    }
}

#[derive(Serialize)]
struct Cells {
    hardware: String,
    brief: String,
}

impl<'a> OfferRow<'a> {
    pub fn new(offer: &'a Offer, now: Time) -> Self {
        Self {
            zone: &offer.zone,
            region: offer.zone.region(),
            hardware: offer.hardware.model(),
            count: offer.hardware.count(),
            accelerator: offer.accelerators.as_ref().map(|each| &*each.name),
            accelerator_count: offer.accelerator_count(),
            usd_per_accelerator_hour: offer.accelerator_hour_price().map(|price| price.dollars()),
            start_time: rfc3339(offer.window.start),
            end_time: rfc3339(offer.window.end),
            estimated_cost_usd: offer.cost().map(|cost| cost.amount.whole_dollars()),
            cancel_by: offer.cancel_by(now).map(|time| time.round_subsecs(3)),
            _cells: Cells { hardware: offer.what(), brief: offer.briefly() },
        }
    }
}

impl<'a> PartRow<'a> {
    pub fn new(part: &'a Part, now: Time) -> Self {
        let offer = OfferRow { cancel_by: part.cancel_by(now), ..OfferRow::new(&part.offer, now) };
        Self { offer, name: &part.order.name }
    }
}
