//! What a map shows of each model, whether it is drawn as text or as a picture.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::context::Context;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::limits::LONGEST;
use crate::domain::search::market::{Cell, Stretch};
use crate::domain::search::need::{Alternative, Need};
use crate::domain::search::offer::Offer;
use crate::domain::values::time::{Time, Window, show_roughly};
use crate::workflow::search::survey::Market;

/// Stretches run on long after the last start that advice can see, and would squeeze the rest.
const PAST_LAST_START: TimeDelta = TimeDelta::days(10);

pub struct Charts<'a>(pub Vec<Chart<'a>>);

pub struct Chart<'a> {
    pub title: String,
    /// `VMs` or `chips`.
    pub unit: &'a str,
    pub span: Window,
    pub last_start: Time,
    /// The places that have something free, or did not answer.
    pub bars: Vec<Bar<'a>>,
    pub empty: Vec<String>,
    /// Those that are drawn, smallest first.
    pub sizes: Vec<u32>,
    /// The largest block and the longest, each with its label.
    pub records: Vec<(&'static str, String)>,
}

pub struct Bar<'a> {
    pub place: String,
    pub stretches: &'a [Stretch],
    /// More may be free than is drawn.
    pub is_unknown: bool,
}

impl<'a> Charts<'a> {
    pub fn new(
        market: &'a Market,
        stretches: &[Offer],
        need: &Need,
        now: Time,
        context: &'a Context,
    ) -> Self {
        let chart = |(at, wanted): (usize, &Alternative)| {
            let starts = need.starts(&wanted.hardware, context.catalog(), now)?;
            let is_own = |stretch: &&Offer| stretch.hardware.model() == wanted.hardware.model();
            let own = Vec::from_iter(stretches.iter().filter(is_own));
            let last_end = own.iter().map(|stretch| stretch.window.end).max().unwrap_or(starts.end);
            let end = last_end.clamp(starts.end, starts.end + PAST_LAST_START);
            let (bars, empty) = places(market, at)?;
            let sizes = BTreeSet::from_iter(own.iter().map(|stretch| stretch.hardware.count()));
            Some(Chart {
                title: title(wanted),
                unit: &context.catalog().class(&wanted.hardware).unit,
                span: Window { end: end.max(starts.start + need.length), ..starts },
                last_start: starts.end,
                bars,
                empty,
                sizes: sizes.into_iter().collect(),
                records: records(&own, starts.end, context),
            })
        };
        Self(need.alternatives.iter().enumerate().filter_map(chart).collect())
    }

    pub fn footnote(&self, context: &Context) -> String {
        let last = BTreeSet::from_iter(self.0.iter().map(|chart| chart.last_start));
        let last = match Vec::from_iter(last)[..] {
            [only] => context.show_day(only),
            _ => "the end of each chart's dots".into(),
        };
        format!(
            "Dates are {}. Starts after {last} were not asked about.",
            context.settings.timezone
        )
    }
}

impl Chart<'_> {
    pub fn has_unknown(&self) -> bool {
        self.bars.iter().any(|bar| bar.is_unknown)
    }

    /// Names the places with nothing free if that takes at most `width` characters.
    pub fn empty_places(&self, width: usize) -> Option<String> {
        let named = format!("Nothing free in {}", self.empty.join(", "));
        let other = if self.bars.is_empty() { "" } else { "other " };
        let counted = format!("Nothing free in {} {other}places", self.empty.len());
        self.empty.first().map(|_| if named.len() <= width { named } else { counted })
    }
}

/// Gives nothing for a model that was asked about nowhere.
fn places(market: &Market, alternative: usize) -> Option<(Vec<Bar<'_>>, Vec<String>)> {
    let mut cells = market.cells().filter(|(key, _)| key.alternative == alternative).peekable();
    cells.peek()?;
    let mut bars = Vec::new();
    let mut empty = Vec::new();
    for (key, cell) in cells {
        let place = key.place.to_string();
        let is_unknown = matches!(cell, Cell::Failed(..));
        match cell {
            Cell::Unavailable(status) if status.is_not_offered() => {}
            _ if cell.stretches().is_empty() && !is_unknown => empty.push(place),
            _ => bars.push(Bar { place, stretches: cell.stretches(), is_unknown }),
        }
    }
    bars.sort_by(|a, b| a.place.cmp(&b.place));
    empty.sort();
    Some((bars, empty))
}

fn title(one: &Alternative) -> String {
    let price = one.hourly_price.as_ref().map(|price| price.amount);
    let (name, each, unit) = match (&one.hardware, &one.accelerators) {
        (Hardware::Vm { machine_type, .. }, Some(gpus)) => (
            format!("{machine_type}, with {} {} to a VM", gpus.count, gpus.name),
            gpus.count,
            "GPU",
        ),
        (Hardware::Vm { machine_type, .. }, None) => (machine_type.to_string(), 1, "VM"),
        (tpus, _) => (tpus.model().into(), 1, "chip"),
    };
    match price {
        Some(price) => format!("{name}, at about ${:.2} a {unit}-hour", price.each(each).dollars()),
        None => format!("{name}, at an unknown price"),
    }
}

fn records(
    stretches: &[&Offer],
    last_start: Time,
    context: &Context,
) -> Vec<(&'static str, String)> {
    let size = |stretch: &Offer| (stretch.hardware.count(), stretch.window.length());
    let largest = stretches.iter().min_by_key(|stretch| Reverse(size(stretch)));
    let longest = stretches.iter().min_by_key(|it| Reverse((size(it).1, size(it).0)));
    let in_words = |stretch: &Offer| {
        let Window { start, end } = stretch.window;
        let length = match end >= last_start + LONGEST {
            true => format!("{}d or more", (end - start).num_days()),
            false => show_roughly(end - start),
        };
        format!("{} in {}, {length} from {}", stretch.what(), stretch.zone, context.show_day(start))
    };
    let records = [("Largest", largest), ("Longest", longest.filter(|_| longest != largest))];
    records.into_iter().filter_map(|(label, it)| Some((label, in_words(it?)))).collect()
}
