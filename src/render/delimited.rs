//! The `csv`, `value` and `get` printers.

use std::borrow::Cow;

use serde_json::Value;

use super::format::{Format, Printer};
use super::text::parts;

pub fn print(format: &Format, items: impl Iterator<Item = Value>, out: &mut String) {
    let csv = format.printer == Printer::Csv;
    let separator = format.attribute("separator").unwrap_or(if csv { "," } else { "\t" });
    let delimiter = format.attribute("delimiter").unwrap_or(";");
    let terminator = format.attribute("terminator").unwrap_or("\n");
    let quoting = csv || format.has("quote");
    let special = [separator, delimiter, terminator, "\"", "\n", "\r"];

    let cell = |parts: &[Cow<str>]| {
        let mut cell = parts.join(delimiter);
        if csv && is_formula(&cell) {
            cell.insert(0, '\'');
        }
        let needs_quotes = |part: &Cow<str>| {
            part.trim() != part
                || special.iter().any(|mark| !mark.is_empty() && part.contains(mark))
        };
        let splits = parts.len() > 1 && delimiter.contains(separator);
        if quoting && (splits || parts.iter().any(needs_quotes)) {
            cell = format!("\"{}\"", cell.replace('"', "\"\""));
        }
        cell
    };
    let mut row = |cells: Vec<String>| out.extend([&cells.join(separator), terminator]);

    let columns = format.columns.iter();
    let mut items = items.peekable();
    if csv && !format.has("no-heading") && items.peek().is_some() {
        row(columns.clone().map(|column| cell(&[column.label.to_lowercase().into()])).collect());
    }
    for item in items {
        row(columns.clone().map(|column| cell(&parts(&column.key.get(&item)))).collect());
    }
}

/// Whether a spreadsheet would run the cell. A signed number or a lone dash is harmless.
fn is_formula(cell: &str) -> bool {
    let text = cell.trim_start();
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite);
    cell.starts_with(['\t', '\r'])
        || (text.starts_with(['=', '+', '-', '@']) && text != "-" && !is_number)
}
