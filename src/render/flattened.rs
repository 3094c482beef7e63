//! The `flattened` and `text` printer: one line for each leaf of a value.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::format::Format;
use super::text::{Align, plain};

pub fn print(format: &Format, item: &Value, is_list: bool, out: &mut String) {
    if is_list {
        out.push_str("---\n");
    }
    let mut leaves = Vec::new();
    collect(String::new(), item, &mut leaves);
    for column in &format.columns {
        // A key that names a leaf is shown by its label.
        let path = column.key.spelled();
        if let Some((shown, _)) = leaves.iter_mut().find(|(leaf, _)| *leaf == path) {
            *shown = column.label.to_lowercase();
        }
    }
    let separator = format.attribute("separator").unwrap_or(": ");
    let widest = leaves.iter().map(|(path, _)| path.width()).max().unwrap_or_default();
    let width = if format.has("no-pad") { 0 } else { widest + separator.width() };
    for (path, text) in leaves {
        Align::Left.pad(&(path + separator), width, ' ', out);
        out.extend([&text, "\n"]);
    }
}

fn collect(path: String, value: &Value, leaves: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let dot = if path.is_empty() { "" } else { "." };
            fields
                .iter()
                .for_each(|(name, field)| collect(format!("{path}{dot}{name}"), field, leaves));
        }
        Value::Array(items) if !items.is_empty() => {
            (0..).zip(items).for_each(|(at, item)| collect(format!("{path}[{at}]"), item, leaves));
        }
        Value::Object(_) | Value::Null if path.is_empty() => {}
        Value::Null => leaves.push((path, "None".into())),
        Value::String(text) if text.contains('\n') || text.trim() != text => {
            leaves.push((path, value.to_string()));
        }
        _ => leaves.push((path, plain(value).into())),
    }
}
