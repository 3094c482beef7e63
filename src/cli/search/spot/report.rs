//! Which rows of `spot` reach the screen, and the notes under them.

use std::collections::BTreeSet;

use super::row::{self};
use crate::api;
use crate::context::Context;
use crate::domain::catalog::machines::series::Series;
use crate::domain::search::spot::Placement;
use crate::domain::values::choice::SpotPrefer;
use crate::domain::values::money::Usd;
use crate::domain::values::problems::{counted, listed};
use crate::error::{Error, Exit};
use crate::ui::wrap;
use crate::workflow::search::spot::Answers;

/// Says for how many rows the history is missing, and why.
pub fn missing_history(
    placements: &[Placement],
    error: Option<&api::Error>,
    prefer: SpotPrefer,
) -> Vec<String> {
    let lacks_history =
        |one: &&Placement| one.hourly_cost().is_none() || one.preemption_rate().is_none();
    let gaps = Vec::from_iter(placements.iter().filter(lacks_history));
    let Some(first) = gaps.first() else { return Vec::new() };
    let why = match error {
        Some(error) => error.to_string(),
        None if !first.accelerators.is_empty() => "history leaves out attached GPUs".into(),
        None => "Google has no history of the hardware there".into(),
    };
    let rows = counted(gaps.len(), "row");
    let order = if prefer == SpotPrefer::Cheapest { "; no price ranks last" } else { "" };
    wrap("", &format!("price or preemption is unknown for {rows}{order}: {why}"))
}

/// Where the screen lacks `room` for the lines of all, each place's best row gets there before a
/// second shape of any.
pub fn spread(ranked: &[Placement], room: Option<usize>) -> Vec<&Placement> {
    let mut seen = BTreeSet::new();
    let (mut rows, repeats): (Vec<_>, Vec<_>) =
        ranked.iter().partition(|it| seen.insert(it.place()));
    rows.extend(repeats);

    let mut lines = 0;
    let overflows = |placement: &&Placement| {
        lines += row::vms(placement).lines().count();
        room.is_some_and(|room| lines > room)
    };
    let Some(shown) = rows.iter().position(overflows) else { return ranked.iter().collect() };
    rows[..shown].sort_by_key(|placement| placement.flaws());
    rows
}

pub fn nothing_found(
    poor: &[Placement],
    least: f64,
    answers: &Answers,
    context: &Context,
) -> Error {
    let message = match poor.iter().max_by(|a, b| a.obtainability.total_cmp(&b.obtainability)) {
        Some(Placement { region, obtainability, .. }) => {
            format!("no score reaches {least}; the best is {obtainability}, in {region}")
        }
        None => "this hardware is not offered as Spot in any place that answered".into(),
    };
    Error::new(Exit::NoCapacity, message).details(unoffered(answers, context))
}

pub fn unoffered(Answers { unoffered, .. }: &Answers, context: &Context) -> Vec<String> {
    if unoffered.is_empty() {
        Vec::new()
    } else if context.settings.is_verbose {
        wrap("not offered in ", &listed(unoffered))
    } else {
        vec![format!(
            "It is not offered in {}; --verbosity=info lists them.",
            counted(unoffered.len(), "place")
        )]
    }
}

/// What the same VMs cost in the two other ways to buy them.
pub fn other_ways(placement: &Placement, context: &Context) -> Option<String> {
    let catalog = context.catalog();
    let count = placement.size;
    let machine_type = &placement.shards.first()?.machine_type;
    let offering = catalog.offering(&catalog.machines(machine_type.parse().ok()?, count, None))?;
    offering.gpus.as_ref()?;
    let hourly = |price: Option<Usd>| match price.and_then(|price| price.times(count)) {
        Some(cost) => format!("${:.2}/h", cost.rounded_dollars()),
        None => "unknown".into(),
    };
    let price = catalog.price_of(offering);
    let calendar = hourly(price.as_ref().map(|price| price.amount));
    let sale = Series::of(machine_type, &[]).and_then(|series| series.flex_start.as_ref());
    let flex_start = hourly(sale.and_then(|sale| sale.hourly_prices.get(machine_type)).copied());
    let own = price.filter(|price| price.source.file().is_some());
    let own = own.map(|price| format!(" (at {})", price.source)).unwrap_or_default();
    Some(format!(
        "{count}x {machine_type} at list prices: calendar {calendar}{own}, flex-start {flex_start}"
    ))
}
