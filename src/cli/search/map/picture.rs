//! The map as text: a line for each zone, time across, and the largest free size as height.

use super::chart::{Bar, Chart, Charts};
use crate::context::Context;
use crate::domain::search::market::Stretch;
use crate::domain::values::time::{Time, Window};
use crate::ui::wrap;

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const NOTHING: char = '·';
const UNKNOWN: char = '?';
const COLUMNS_PER_DATE: usize = 10;

/// Time across the page.
struct Axis {
    span: Window,
    columns: usize,
    last_start: Time,
}

/// The sizes that are drawn, smallest first.
struct Legend<'a>(&'a [u32]);

pub fn draw(charts: &Charts, context: &Context) -> String {
    let places = charts.0.iter().flat_map(|chart| &chart.bars).map(|bar| bar.place.len());
    let label = places.max().unwrap_or_default() + 2;
    let drawn = Vec::from_iter(charts.0.iter().map(|chart| lines(chart, label, context)));
    let mut lines = drawn.join(&String::new());
    lines.push(charts.footnote(context));
    lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

fn lines(chart: &Chart, label: usize, context: &Context) -> Vec<String> {
    let width = context.ui.width().unwrap_or(80);
    let columns = width.saturating_sub(label).max(COLUMNS_PER_DATE);
    let axis = Axis { span: chart.span, columns, last_start: chart.last_start };
    let legend = Legend(&chart.sizes);
    let mut lines = vec![chart.title.clone()];
    if !chart.bars.is_empty() {
        lines.push(format!("{:label$}{}", "", axis.scale(context)));
    }
    lines.extend(
        chart.bars.iter().map(|bar| format!("{:label$}{}", bar.place, axis.bar(bar, &legend))),
    );
    lines.extend(chart.empty_places(width));
    if !chart.bars.is_empty() {
        let unknown =
            if chart.has_unknown() { format!("  {UNKNOWN} unknown") } else { String::new() };
        lines.push(format!(
            "{} free, at least: {}  {NOTHING} none{unknown}",
            chart.unit,
            legend.text()
        ));
    }
    lines.extend(chart.records.iter().flat_map(|(label, text)| wrap(&format!("{label}: "), text)));
    lines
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

    fn bar(&self, bar: &Bar, legend: &Legend) -> String {
        let middle = |window: Window| window.start + window.length() / 2;
        let holds = |window: Window, time: Time| (window.start..window.end).contains(&time);
        let glyph = |column: Window| {
            // A stretch that is narrower than a column still gets one.
            let is_here = |one: &&Stretch| {
                holds(one.window, middle(column)) || holds(column, middle(one.window))
            };
            match bar.stretches.iter().filter(is_here).map(|stretch| stretch.count).max() {
                Some(size) => legend.glyph(size),
                None if column.start > self.last_start => ' ',
                None if bar.is_unknown => UNKNOWN,
                None => NOTHING,
            }
        };
        (0..self.columns).map(|at| glyph(self.column(at))).collect()
    }
}

impl Legend<'_> {
    /// The largest size is a full block. Where there are over eight, some share a height.
    fn glyph(&self, size: u32) -> char {
        let rank = self.0.partition_point(|known| *known <= size).max(1);
        HEIGHTS[(rank * HEIGHTS.len() / self.0.len()).max(1) - 1]
    }

    fn text(&self) -> String {
        let entry = |sizes: &[u32]| format!("{} {}", self.glyph(sizes[0]), sizes[0]);
        self.0
            .chunk_by(|a, b| self.glyph(*a) == self.glyph(*b))
            .map(entry)
            .collect::<Vec<_>>()
            .join("  ")
    }
}
