//! The `markdown` printer: a table as GitHub reads one.

use serde_json::Value;

use super::format::{Column, Format};
use super::table::{rows, shown_columns};
use super::text::Align;

pub(super) fn print(format: &Format, items: impl Iterator<Item = Value>, out: &mut String) {
    let rows = rows(&format.columns, items);
    if rows.is_empty() {
        return;
    }
    let columns = Vec::from_iter(shown_columns(format, &rows));
    let mut line = |cell: &dyn Fn(usize, &Column) -> String| {
        let cells = Vec::from_iter(columns.iter().map(|(at, column)| cell(*at, column)));
        *out += &format!("| {} |\n", cells.join(" | "));
    };
    line(&|_, column| escape(&column.label));
    line(&|_, column| if matches!(column.align, Align::Right) { "---:" } else { "---" }.into());
    rows.iter().for_each(|row| line(&|at, _| escape(&row[at])));
}

/// Text that stays text, and stays on its line.
pub fn escape(text: &str) -> String {
    let chars = Vec::from_iter(text.chars());
    let is_word =
        |at: Option<usize>| at.and_then(|at| chars.get(at)).is_some_and(|c| c.is_alphanumeric());
    let escaped = |(at, c): (usize, &char)| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        // Neither of these opens or closes anything.
        '_' if is_word(at.checked_sub(1)) && is_word(Some(at + 1)) => c.to_string(),
        '$' if chars.get(at + 1).is_some_and(char::is_ascii_digit) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => format!("\\{c}"),
        _ if c.is_control() => " ".into(),
        _ => c.to_string(),
    };
    chars.iter().enumerate().map(escaped).collect()
}
