//! A receipt as data: the table that `book` and `apply` share, and what each gives to `--format`.

use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::fleet::table::CANCEL_BY;
use crate::cli::output::Table;
use crate::cli::output::row::row;
use crate::cli::search::offers::{COST, PartRow, START};
use crate::context::Context;
use crate::domain::compute::request::Request;
use crate::domain::purchase::plan::Part;
use crate::domain::purchase::receipt::{Line, Outcome};
use crate::domain::search::need::Need;
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::time::{Time, rfc3339};
use crate::workflow::purchase::Receipt;

pub fn table() -> Table {
    Table::from("name, zone").before(1, START).always(COST).before(2, CANCEL_BY).always("outcome")
}

row! {
    /// A part of the plan that `apply` was given.
    pub struct AppliedRow<'a> {
        ..part: PartRow<'a>;
        /// Whether this run bought the part and holds it. Null where that is unknown.
        bought: Option<bool>,
        outcome: &'static str,
        differences: Vec<String>,
    }
}

impl<'a> AppliedRow<'a> {
    pub fn new(part: &'a Part, line: &'a Line, now: Time) -> Self {
        let mut part = PartRow::new(part, now);
        part.name = &line.id.name;
        part.offer.cancel_by = line.billed().and_then(|part| cancel_by(&part.request, now));
        let differences = line.billed().into_iter().flat_map(|part| &part.differences);
        let bought = match &line.outcome {
            Outcome::Unknown(_) => None,
            _ => Some(line.billed().is_some_and(|part| part.bought)),
        };
        let differences = differences.map(ToString::to_string).collect();
        Self { part, bought, outcome: outcome(line), differences }
    }
}

row! {
    /// A request that `book` bought or found, for the default table alone.
    pub struct BookedRow<'a> {
        name: &'a str,
        zone: &'a str,
        start_time: Option<String>,
        estimated_cost_usd: Option<u64>,
        cancel_by: Option<Time>,
        outcome: &'static str,
    }
}

impl<'a> BookedRow<'a> {
    /// Only a line that is billed has a row.
    pub fn new(line: &'a Line, need: &Need, context: &Context) -> Option<Self> {
        let request = &line.billed()?.request;
        Some(Self {
            name: &line.id.name,
            zone: &line.id.zone,
            start_time: request.window.map(|window| rfc3339(window.start)),
            estimated_cost_usd: cost(request, need, context).map(Usd::whole_dollars),
            cancel_by: cancel_by(request, context.now()),
            outcome: outcome(line),
        })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    bought: bool,
    estimated_cost_usd: Option<u64>,
    cancel_by: Option<String>,
    differences: Vec<String>,
    /// The names of the requests, where the booking is held in several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    parts: Vec<&'a str>,
}

/// What `book` gives to `--format`: Google's JSON of the request that is running or comes next,
/// with a summary of the whole booking under the key `receipt`.
pub fn booked_request(receipt: &Receipt, need: &Need, context: &Context) -> Option<Value> {
    let now = context.now();
    let parts = Vec::from_iter(receipt.billed().map(|(_, part)| part));
    let shown = parts.iter().find(|part| part.request.is_live(now))?;
    let total: Option<Usd> = parts.iter().map(|part| cost(&part.request, need, context)).sum();
    let deadlines = parts.iter().map(|part| cancel_by(&part.request, now));
    let mut differences = Vec::from_iter(parts.iter().flat_map(|part| &part.differences));
    differences.sort();
    differences.dedup();
    let names = Vec::from_iter(parts.iter().map(|part| &*part.request.name));
    let mut request = shown.reply.clone()?;
    request["receipt"] = json!(Summary {
        bought: shown.bought,
        estimated_cost_usd: total.map(Usd::whole_dollars),
        cancel_by: deadlines.min().flatten().map(rfc3339),
        differences: differences.iter().map(ToString::to_string).collect(),
        parts: if names.len() > 1 { names } else { Vec::new() },
    });
    Some(request)
}

fn outcome(line: &Line) -> &'static str {
    match &line.outcome {
        Outcome::Billed(part) if part.bought => "bought",
        Outcome::Billed(_) => "held",
        Outcome::Undone => "cancelled",
        Outcome::Lost => "lost",
        Outcome::Skipped => "skipped",
        Outcome::Unknown(..) => "unknown",
    }
}

/// The part at the price that it is held at.
pub fn as_booked(part: &Part, line: &Line, context: &Context) -> Part {
    let mut part = part.clone();
    if let Some(price) = line.billed().and_then(|it| booked_price(&it.request, context)) {
        part.offer.hourly_price = Some(price);
    }
    part
}

/// A request that was bought at a given price keeps it, whatever this run's is.
fn booked_price(request: &Request, context: &Context) -> Option<Quote> {
    request.booked_price.and_then(|_| request.unit_price(context.catalog()))
}

fn cost(request: &Request, need: &Need, context: &Context) -> Option<Usd> {
    let hardware = request.hardware.as_ref()?;
    let of_this_run = || need.alternative_for(hardware)?.hourly_price.clone();
    let price = booked_price(request, context).or_else(of_this_run)?;
    Some(price.for_hours(hardware.count(), request.window?.length())?.amount)
}

fn cancel_by(request: &Request, now: Time) -> Option<Time> {
    request.cancel_deadline(now).map(|deadline| deadline.at)
}
