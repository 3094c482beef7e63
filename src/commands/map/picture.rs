//! The map as text: a line for each zone, time across, and the largest free size as height.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use chrono::TimeDelta;

use crate::context::Context;
use crate::domain::hardware::Hardware;
use crate::domain::limits::LONGEST;
use crate::domain::market::{Cell, Stretch};
use crate::domain::need::{Alternative, Need};
use crate::domain::offer::Offer;
use crate::domain::time::{Time, Window, show_roughly};
use crate::ui::wrap;
use crate::workflow::Market;

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const NOTHING: char = '·';
const UNKNOWN: char = '?';
/// Stretches run on long after the last start that advice can see, and would squeeze the rest.
const PAST_LAST_START: TimeDelta = TimeDelta::days(10);
const COLUMNS_PER_DATE: usize = 10;

/// Time across the page.
struct Axis {
    span: Window,
    columns: usize,
    last_start: Time,
}

/// The sizes that are drawn, smallest first.
struct Legend(Vec<u32>);

pub fn draw(
    market: &Market,
    stretches: &[Offer],
    need: &Need,
    now: Time,
    context: &Context,
) -> String {
    let is_shown =
        |cell: &Cell<_>| !matches!(cell, Cell::Unavailable(status) if status.is_not_offered());
    let cells: Vec<_> = market.cells().filter(|(_, cell)| is_shown(cell)).collect();
    let label =
        cells.iter().map(|(key, _)| key.place.to_string().len()).max().unwrap_or_default() + 2;
    let first = &need.alternatives[0].hardware;
    let starts =
        need.starts(first, context.catalog(), now).unwrap_or(Window::lasting(now, need.length));
    let last_end = stretches.iter().map(|stretch| stretch.window.end).max().unwrap_or(starts.end);
    let axis = Axis {
        span: Window {
            end: last_end
                .clamp(starts.end, starts.end + PAST_LAST_START)
                .max(starts.start + need.length),
            ..starts
        },
        columns: context.ui.width().unwrap_or(80).saturating_sub(label).max(COLUMNS_PER_DATE),
        last_start: starts.end,
    };
    let sizes: BTreeSet<_> = stretches.iter().map(|stretch| stretch.hardware.count()).collect();
    let legend = Legend(sizes.into_iter().collect());

    let mut lines = Vec::new();
    for section in cells.chunk_by(|(a, _), (b, _)| a.alternative == b.alternative) {
        lines.push(title(&need.alternatives[section[0].0.alternative]));
        lines.push(format!("{:label$}{}", "", axis.scale(context)));
        let mut rows: Vec<_> = section
            .iter()
            .map(|(key, cell)| {
                format!("{:label$}{}", key.place.to_string(), axis.bar(cell, &legend))
            })
            .collect();
        rows.sort();
        lines.extend(rows.into_iter().chain([String::new()]));
    }
    let unknown =
        if market.failures().is_empty() { String::new() } else { format!("  {UNKNOWN} unknown") };
    let unit = &context.catalog().class(first).unit;
    lines.push(format!("{unit} free: {}  {NOTHING} none{unknown}", legend.text()));
    let size = |stretch: &Offer| (stretch.hardware.count(), stretch.window.length());
    let largest = stretches.iter().min_by_key(|stretch| Reverse(size(stretch)));
    let longest =
        stretches.iter().min_by_key(|stretch| Reverse((size(stretch).1, size(stretch).0)));
    for (lead, stretch) in [("Largest: ", largest), ("Longest: ", longest)] {
        lines.extend(
            stretch
                .into_iter()
                .flat_map(|stretch| wrap(lead, &in_words(stretch, starts.end, context))),
        );
    }
    lines.push(format!(
        "Dates are {}. Starts after {} were not asked about.",
        context.settings.timezone,
        context.show_day(starts.end)
    ));
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn title(alternative: &Alternative) -> String {
    match (&alternative.hardware, &alternative.accelerators) {
        (Hardware::Vm { machine_type, .. }, Some(gpus)) => {
            format!("{machine_type}, with {} {} to a VM", gpus.count, gpus.name)
        }
        (hardware, _) => hardware.model().into(),
    }
}

fn in_words(stretch: &Offer, last_start: Time, context: &Context) -> String {
    let Window { start, end } = stretch.window;
    let length = if end >= last_start + LONGEST {
        format!("{}d or more", (end - start).num_days())
    } else {
        show_roughly(end - start)
    };
    format!("{} in {}, {length} from {}", stretch.what(), stretch.zone, context.show_day(start))
}

impl Axis {
    fn column(&self, at: usize) -> Window {
        let edge =
            |at: usize| self.span.start + self.span.length() * at as i32 / self.columns as i32;
        Window { start: edge(at), end: edge(at + 1) }
    }

    fn scale(&self, context: &Context) -> String {
        let marks = (0..self.columns.saturating_sub(6)).step_by(COLUMNS_PER_DATE);
        marks
            .map(|at| {
                format!("|{:1$}", context.show_day(self.column(at).start), COLUMNS_PER_DATE - 1)
            })
            .collect()
    }

    fn bar<E>(&self, cell: &Cell<E>, legend: &Legend) -> String {
        let middle = |window: Window| window.start + window.length() / 2;
        let holds = |window: Window, time: Time| (window.start..window.end).contains(&time);
        let glyph = |column: Window| {
            // A stretch that is narrower than a column still gets one.
            let is_here = |one: &&Stretch| {
                holds(one.window, middle(column)) || holds(column, middle(one.window))
            };
            match cell.stretches().iter().filter(is_here).map(|stretch| stretch.count).max() {
                Some(size) => legend.glyph(size),
                None if column.start > self.last_start => ' ',
                None if matches!(cell, Cell::Failed(..)) => UNKNOWN,
                None => NOTHING,
            }
        };
        (0..self.columns).map(|at| glyph(self.column(at))).collect()
    }
}

impl Legend {
    /// The largest size is a full block. Where there are over eight, some share a height.
    fn glyph(&self, size: u32) -> char {
        let rank = self.0.partition_point(|known| *known <= size).max(1);
        HEIGHTS[(rank * HEIGHTS.len() / self.0.len()).max(1) - 1]
    }

    fn text(&self) -> String {
        let entry = |sizes: &[u32]| match sizes {
            [first, .., last] => format!("{} {first}-{last}", self.glyph(*first)),
            _ => format!("{} {}", self.glyph(sizes[0]), sizes[0]),
        };
        self.0
            .chunk_by(|a, b| self.glyph(*a) == self.glyph(*b))
            .map(entry)
            .collect::<Vec<_>>()
            .join("  ")
    }
}
