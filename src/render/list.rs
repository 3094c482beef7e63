//! The `list` printer.

use serde_json::Value;

use super::format::Format;
use super::text::{parts, plain};

pub fn print(format: &Format, items: impl Iterator<Item = Value>, out: &mut String) {
    let mut items = items.peekable();
    if let Some(title) = format.attribute("title")
        && (items.peek().is_some() || format.has("always-display-title"))
    {
        out.extend([title, "\n"]);
    }
    let separator = if format.has("compact") { " " } else { "\n   " };
    for item in items {
        let lines: Vec<_> = match &item {
            _ if !format.columns.is_empty() => {
                let values = format.columns.iter().map(|column| column.key.get(&item));
                values.filter(|value| !value.is_null()).map(|it| parts(&it).join(",")).collect()
            }
            Value::Object(fields) => {
                fields.iter().map(|(name, value)| format!("{name}: {}", plain(value))).collect()
            }
            _ => parts(&item).into_iter().map(Into::into).collect(),
        };
        out.extend([" - ", &lines.join(separator), "\n"]);
    }
}
