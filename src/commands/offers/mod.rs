//! Offers as rows, as a table and as a timeline, and the account of a market that has none.

pub mod misses;
pub mod timeline;

use serde::Serialize;

use super::output::Output;
use crate::context::Context;
use crate::domain::hardware::Hardware;
use crate::domain::names::{Region, Zone};
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::time::{Time, rfc3339};

const COLUMNS: &str = "zone, _cells.hardware:label=HARDWARE, \
    startTime.date('%b %d %H:%M', tz=CHOSEN):label=START, endTime.date('%b %d', tz=CHOSEN):label=END, \
    estimatedCostUsd.format('${0:,}').yesno(no=unknown):label=COST:align=right, \
    usdPerAcceleratorHour.format('${0:.2f}'):label=GPU_HOUR:align=right:optional, \
    cancelBy.date('%b %d %H:%M', tz=CHOSEN, undefined=never):label=CANCEL_BY";

pub const KEYS: &[&str] = &[
    "zone",
    "region",
    "hardware",
    "count",
    "accelerator",
    "acceleratorCount",
    "usdPerAcceleratorHour",
    "startTime",
    "endTime",
    "estimatedCostUsd",
    "cancelBy",
];

/// Those of the default table.
pub fn columns(need: &Need) -> String {
    let is_of_tpus = matches!(need.alternatives[0].hardware, Hardware::Tpu { .. });
    if is_of_tpus { COLUMNS.replace("GPU_HOUR", "CHIP_HOUR") } else { COLUMNS.into() }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OfferRow<'a> {
    /// Of a part of a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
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
    pub cancel_by: Option<String>,
    #[serde(rename = "_cells")]
    cells: Cells,
}

#[derive(Serialize)]
struct Cells {
    hardware: String,
}

impl<'a> OfferRow<'a> {
    pub fn new(offer: &'a Offer, now: Time) -> Self {
        Self {
            name: None,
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
            cancel_by: offer.cancel_by(now).map(rfc3339),
            cells: Cells { hardware: offer.what() },
        }
    }

    pub fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }
}

/// The default table, with `names` for the parts of a plan. Where that is wider than the terminal,
/// each hardware gets a heading with its price, and its offers keep their order below that.
pub fn table(offers: &[&Offer], names: &[&str], output: &Output, context: &Context) -> String {
    let (now, name) = (context.now(), |at: usize| names.get(at).copied());
    let rows = offers
        .iter()
        .enumerate()
        .map(|(at, offer)| OfferRow { name: name(at), ..OfferRow::new(offer, now) });
    let whole = output.render(rows.map(|row| serde_json::json!(row))).concat();
    if context.ui.width().is_none_or(|width| whole.lines().all(|line| line.len() <= width)) {
        return whole;
    }
    let zone_width = offers.iter().map(|offer| offer.zone.len()).max().unwrap_or_default();
    let name_width = names.iter().map(|name| name.len().max(4) + 2).max().unwrap_or_default();
    let label =
        |name: &str, zone: &str| format!("  {name:name_width$.name_width$}{zone:zone_width$}");
    let mut lines = vec![label("NAME", "ZONE") + "  START         END           CANCEL_BY"];
    let mut rest: Vec<_> = offers.iter().copied().enumerate().collect();
    while let Some(&(_, first)) = rest.first() {
        let group: Vec<_> =
            rest.extract_if(.., |(_, offer)| offer.hardware == first.hardware).collect();
        // The parts of a plan differ in cost, and its summary has their total.
        let cost =
            first.cost().filter(|_| names.is_empty()).map(|cost| format!(": {}", cost.amount));
        let rate = first.rate().map(|rate| format!(", at {rate}"));
        let price = if first.hourly_price.is_some() {
            String::from_iter(cost.into_iter().chain(rate))
        } else {
            ": the price is unknown".into()
        };
        lines.push(first.what() + &price);
        for (at, offer) in group {
            let [start, end] =
                [offer.window.start, offer.window.end].map(|time| context.show_briefly(time));
            let cancel =
                offer.cancel_by(now).map_or("never".into(), |time| context.show_briefly(time));
            lines.push(format!(
                "{}  {start}  {end}  {cancel}",
                label(name(at).unwrap_or_default(), &offer.zone)
            ));
        }
    }
    lines.join("\n") + "\n"
}
