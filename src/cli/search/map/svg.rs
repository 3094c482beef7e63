//! The map as a picture: zones down, dates across, and the largest free size as shade.
//!
//! It brings its own white ground, so it reads the same on a light page and on a dark one.

use std::collections::BTreeSet;

use chrono::{DurationRound, TimeDelta};
use svg::node::element::{Definitions, Line, Pattern, Rectangle, Text, Title};
use svg::{Document, Node};

use super::chart::{Bar, Chart, Charts};
use crate::context::Context;
use crate::domain::purchase::plan_file::Backend;
use crate::domain::search::market::Stretch;
use crate::domain::values::time::{Time, Window};
use crate::error::Result;
use crate::ui::escape;

const WIDTH: i32 = 960;
const MARGIN: i32 = 24;
/// The bars run from here to the margin.
const LEFT: i32 = 196;
const ROW: i32 = 24;
const LINE: i32 = 20;

const INK: &str = "#1f2328";
const GREY: &str = "#59636e";
const NOTHING: &str = "#eff1f3";
const UNKNOWN: &str = "url(#unknown)";
const WARNING: &str = "#b35900";

/// A page that is filled from the top.
struct Page<'a> {
    document: Document,
    y: i32,
    context: &'a Context,
}

pub fn draw(charts: &Charts, asked: Time, context: &Context) -> Result<String> {
    let title = "Calendar-mode capacity that is free";
    let mut page = Page { document: Document::new(), y: MARGIN + 16, context };
    page.add(text(title, MARGIN, page.y, INK).set("font-size", 20).set("font-weight", 600));
    if context.settings.backend()? != Backend::Google {
        let mark = text("SIMULATED: this capacity is made up", WIDTH - MARGIN, page.y, WARNING);
        page.add(mark.set("text-anchor", "end").set("font-weight", 600));
    }
    page.line(&format!("Asked at {}. Prices are estimates.", context.show_time(asked)), GREY);
    charts.0.iter().for_each(|chart| page.chart(chart));
    page.y += LINE / 2;
    page.line(&format!("Dates are {}.", context.settings.timezone), GREY);

    let height = page.y + MARGIN;
    let stripe = Line::new().set("y2", 8).set("stroke", WARNING).set("stroke-width", 4);
    let stripes = Pattern::new().set("id", "unknown").set("width", 8).set("height", 8);
    let stripes =
        stripes.set("patternUnits", "userSpaceOnUse").set("patternTransform", "rotate(45)");
    let ground = rectangle((0, WIDTH), 0, height, "#ffffff").set("rx", 8).set("stroke", "#d1d9e0");
    let mut picture = Document::new()
        .set("viewBox", (0, 0, WIDTH, height))
        .set("width", WIDTH)
        .set("height", height)
        .set("role", "img")
        .set("font-family", "Helvetica, Arial, sans-serif")
        .set("font-size", 13)
        .add(Title::new(title))
        .add(Definitions::new().add(stripes.add(stripe)))
        .add(ground);
    page.document.get_children().into_iter().flatten().for_each(|it| picture.append(it.clone()));
    Ok(format!("{picture}\n"))
}

impl Page<'_> {
    fn add(&mut self, node: impl Node) {
        self.document.append(node);
    }

    fn line(&mut self, words: &str, colour: &str) {
        self.y += LINE;
        self.add(text(words, MARGIN, self.y, colour));
    }

    fn chart(&mut self, chart: &Chart) {
        self.y += 2 * LINE;
        self.add(
            text(&chart.title, MARGIN, self.y, INK).set("font-size", 15).set("font-weight", 600),
        );
        if !chart.bars.is_empty() {
            self.scale(chart);
            chart.bars.iter().for_each(|bar| self.bar(bar, chart));
            self.legend(chart);
        }
        chart.records.iter().for_each(|(label, it)| self.line(&format!("{label}: {it}"), INK));
        chart.empty_places(130).iter().for_each(|places| self.line(places, GREY));
    }

    fn scale(&mut self, chart: &Chart) {
        self.y += LINE;
        let step = TimeDelta::days((chart.span.length().num_days() / 11 + 1).max(1));
        let clock = |time| self.context.settings.timezone.clock(time).and_utc();
        let first = clock(chart.span.start);
        let midnight = first.duration_round_up(TimeDelta::days(1)).unwrap_or(first);
        let mut time = chart.span.start + (midnight - first);
        while x(time, chart) < WIDTH - MARGIN - 44 {
            // Midday has the right date even where the clocks have changed meanwhile.
            let day = self.context.show_day(time + TimeDelta::hours(12));
            self.add(text(&day, x(time, chart) + 4, self.y, GREY).set("font-size", 12));
            self.add(rectangle((x(time, chart), x(time, chart) + 1), self.y - 10, 16, GREY));
            time += step;
        }
        self.y += 6;
    }

    fn bar(&mut self, bar: &Bar, chart: &Chart) {
        let top = self.y;
        let height = ROW - 3;
        self.add(text(&bar.place, MARGIN, top + 15, INK));
        let ground = if bar.is_unknown { UNKNOWN } else { NOTHING };
        self.add(rectangle((LEFT, x(chart.last_start, chart)), top, height, ground));
        for Stretch { count, window } in skyline(bar.stretches) {
            let from = x(window.start, chart);
            let to = x(window.end, chart);
            let (fill, ink) = shade(count, chart);
            self.add(rectangle((from, to.max(from + 1)), top, height, &fill));
            let figure = count.to_string();
            if to - from >= 7 * figure.len() as i32 + 2 {
                let figure = text(&figure, from.midpoint(to), top + 15, ink).set("font-size", 11);
                self.add(figure.set("text-anchor", "middle"));
            }
        }
        self.y += ROW;
    }

    fn legend(&mut self, chart: &Chart) {
        self.line(&format!("{} free, at least:", chart.unit), GREY);
        let mut keys =
            Vec::from_iter(chart.sizes.iter().map(|it| (shade(*it, chart).0, it.to_string())));
        keys.push((NOTHING.into(), "none".into()));
        keys.extend(chart.has_unknown().then(|| (UNKNOWN.into(), "unknown".into())));
        let mut left = LEFT;
        for (fill, label) in keys {
            self.add(rectangle((left, left + 14), self.y - 11, 14, &fill));
            self.add(text(&label, left + 18, self.y, GREY));
            left += 30 + 7 * label.len() as i32;
        }
        let day = self.context.show_day(chart.last_start);
        let note = text(&format!("Starts after {day} not asked"), WIDTH - MARGIN, self.y, GREY);
        self.add(note.set("text-anchor", "end"));
    }
}

/// The largest count at each time, in stretches that do not overlap.
fn skyline(stretches: &[Stretch]) -> Vec<Stretch> {
    let edges =
        BTreeSet::from_iter(stretches.iter().flat_map(|it| [it.window.start, it.window.end]));
    let step = |pair: &[Time]| {
        let window = Window { start: pair[0], end: pair[1] };
        let counts = stretches.iter().filter(|it| it.window.covers(window)).map(|it| it.count);
        Some(Stretch { count: counts.max()?, window })
    };
    Vec::from_iter(edges).windows(2).filter_map(step).collect()
}

fn x(time: Time, Chart { span, .. }: &Chart) -> i32 {
    let share = (time - span.start).as_seconds_f64() / span.length().as_seconds_f64();
    LEFT + (share.clamp(0.0, 1.0) * f64::from(WIDTH - MARGIN - LEFT)).round() as i32
}

/// A blue that darkens with the size, and the ink that can be read on it.
fn shade(count: u32, chart: &Chart) -> (String, &'static str) {
    let rank = chart.sizes.partition_point(|size| *size <= count);
    let depth = rank as f64 / chart.sizes.len() as f64;
    let [red, green, blue] = [(222.0, 8.0), (235.0, 62.0), (250.0, 145.0)]
        .map(|(light, dark): (f64, f64)| (light + (dark - light) * depth).round() as u8);
    (format!("#{red:02x}{green:02x}{blue:02x}"), if depth > 0.6 { "#ffffff" } else { INK })
}

fn text(words: &str, x: i32, y: i32, colour: &str) -> Text {
    Text::new(escape(words, &[])).set("x", x).set("y", y).set("fill", colour)
}

fn rectangle((left, right): (i32, i32), y: i32, height: i32, fill: &str) -> Rectangle {
    let sized = Rectangle::new().set("width", right - left).set("height", height);
    sized.set("x", left).set("y", y).set("fill", fill)
}
