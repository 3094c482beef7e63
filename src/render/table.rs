//! The `table` printer.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::format::{Column, Format};
use super::reshape::{Rank, compare};
use super::text::{Align, parts};

struct Layout<'a> {
    /// The columns that are shown: each one's place in a row, and its width.
    columns: Vec<(usize, &'a Column, usize)>,
    boxed: bool,
    gap: &'a str,
}

pub fn print(format: &Format, items: impl Iterator<Item = Value>, out: &mut String) {
    let mut items = items.peekable();
    let mut title = format.attribute("title");
    while items.peek().is_some() {
        out.push_str(if out.is_empty() { "" } else { "\n" });
        let rows = rows(&format.columns, items.by_ref().take(format.page_size));
        if format.is_for_screen_reader {
            labelled_lines(format, title.take(), &rows, out);
        } else {
            page(format, title.take(), &rows, out);
        }
    }
}

/// A paragraph for each row, since columns cannot be heard.
fn labelled_lines(format: &Format, title: Option<&str>, rows: &[Vec<String>], out: &mut String) {
    let shown: Vec<_> = shown_columns(format, rows).collect();
    let paragraph = |row: &Vec<String>| {
        let line = |(at, column): &(usize, &Column)| match &*column.label {
            label if label.is_empty() || format.has("no-heading") => format!("{}\n", row[*at]),
            label => format!("{label}: {}\n", row[*at]),
        };
        shown.iter().map(line).collect::<String>()
    };
    let title = title.map(|title| format!("{title}\n"));
    *out += &Vec::from_iter(title.into_iter().chain(rows.iter().map(paragraph))).join("\n");
}

/// Each with its place in a row.
pub fn shown_columns<'a>(
    format: &'a Format,
    rows: &[Vec<String>],
) -> impl Iterator<Item = (usize, &'a Column)> {
    let is_used = |at: usize| rows.iter().any(|row| !row[at].is_empty());
    format.columns.iter().enumerate().filter(move |(at, column)| !column.optional || is_used(*at))
}

fn page(format: &Format, title: Option<&str>, rows: &[Vec<String>], out: &mut String) {
    let labels = format.columns.iter().map(|column| column.label.clone()).collect::<Vec<_>>();
    let heading = Some(&labels).filter(|_| !format.has("no-heading"));
    let ruled = format.has("all-box");
    let boxed = ruled || format.has("box");
    let pad = format.attribute("pad").and_then(|pad| pad.parse().ok()).unwrap_or(2);

    let shown = shown_columns(format, rows).map(|(at, column)| {
        let lines = rows.iter().chain(heading).flat_map(|row| row[at].lines());
        (at, column, lines.map(str::width).max().unwrap_or_default())
    });
    let gap = if boxed { " │ ".into() } else { " ".repeat(pad) };
    let mut layout = Layout { columns: shown.collect(), boxed, gap: &gap };

    match title {
        Some(title) => layout.title(title, out),
        None => layout.rule(['┌', '┬', '┐'], out),
    }
    if let Some(heading) = heading {
        layout.row(heading, boxed.then_some(Align::Centre), out);
        layout.rule(['├', '┼', '┤'], out);
    }
    for (at, row) in rows.iter().enumerate() {
        if ruled && at > 0 {
            layout.rule(['├', '┼', '┤'], out);
        }
        layout.row(row, None, out);
    }
    layout.rule(['└', '┴', '┘'], out);
}

/// The cells of each row, in the order that `sort` and `reverse` ask for.
pub fn rows(columns: &[Column], items: impl Iterator<Item = Value>) -> Vec<Vec<String>> {
    let mut order: Vec<_> = columns.iter().filter(|c| c.sort.is_some() || c.reverse).collect();
    order.sort_by_key(|column| column.sort.unwrap_or(u32::MAX));
    let row = |item| {
        let ranks: Vec<_> = order.iter().map(|c| Rank::of(&c.key.get(&item), "")).collect();
        (ranks, columns.iter().map(|column| parts(&column.key.get(&item)).join(",")).collect())
    };
    let mut rows: Vec<_> = items.map(row).collect();
    rows.sort_by(|(a, _), (b, _)| compare(a, b, order.iter().map(|column| column.reverse)));
    rows.into_iter().map(|(_, cells)| cells).collect()
}

impl Layout<'_> {
    fn width(&self) -> usize {
        let gaps = self.gap.width() * self.columns.len().saturating_sub(1);
        let margins = if self.boxed { 2 } else { 0 };
        self.columns.iter().map(|(.., width)| width).sum::<usize>() + gaps + margins
    }

    fn title(&mut self, title: &str, out: &mut String) {
        if self.boxed && title.width() > self.width() {
            let extra = title.width().div_ceil(self.columns.len().max(1));
            self.columns.iter_mut().for_each(|(.., width)| *width += extra);
        }
        self.rule(['┌', '─', '┐'], out);
        let mut line = String::new();
        Align::Centre.pad(title, self.width(), ' ', &mut line);
        out.extend(if self.boxed { ["│", &line, "│\n"] } else { ["", line.trim_end(), "\n"] });
        self.rule(['├', '┬', '┤'], out);
    }

    fn rule(&self, [left, joint, right]: [char; 3], out: &mut String) {
        if self.boxed {
            let spans: Vec<_> =
                self.columns.iter().map(|(.., width)| "─".repeat(width + 2)).collect();
            *out += &format!("{left}{}{right}\n", spans.join(&joint.to_string()));
        }
    }

    fn row(&self, cells: &[String], align: Option<Align>, out: &mut String) {
        let height = cells.iter().map(|cell| cell.lines().count()).fold(1, usize::max);
        let mut lines: Vec<_> = cells.iter().map(|cell| cell.lines()).collect();
        for _ in 0..height {
            let mut line = String::new();
            for (place, (at, column, width)) in self.columns.iter().enumerate() {
                line += if place == 0 { "" } else { self.gap };
                let text = lines[*at].next().unwrap_or_default();
                align.unwrap_or(column.align).pad(text, *width, ' ', &mut line);
            }
            let trimmed = line.trim_end_matches(' ');
            out.extend(if self.boxed { ["│ ", &line, " │\n"] } else { ["", trimmed, "\n"] });
        }
    }
}
