//! How values read as plain text, and how text is padded.

use std::borrow::Cow;

use serde_json::{Number, Value};
use unicode_width::UnicodeWidthStr;

/// A value on one line. A list or an object comes out as JSON.
pub fn plain(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(value) => number(value).into(),
        Value::String(text) => text.into(),
        Value::Array(_) | Value::Object(_) => value.to_string().into(),
    }
}

/// The items of a list, an object's fields as `name=value`, or a single value.
pub fn parts(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| format!("{name}={}", plain(value)).into()).collect()
        }
        _ => vec![plain(value)],
    }
}

/// Floats get six significant digits, and always a point.
pub fn number(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else {
        return number.to_string();
    };
    let rounded = if float.abs() < 1e5 { format!("{float:.5e}") } else { format!("{float:.1}") };
    format!("{:?}", rounded.parse().unwrap_or(float))
}

/// Python's idea of nothing, which gcloud's transforms test for.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// `startTime` as `START_TIME`.
pub fn shout(name: &str) -> String {
    let mut label = String::new();
    let mut previous = '_';
    for c in name.chars() {
        if c.is_uppercase() && (previous.is_lowercase() || previous.is_numeric()) {
            label.push('_');
        }
        label.extend(c.to_uppercase());
        previous = c;
    }
    label
}

#[derive(Clone, Copy, Default)]
pub enum Align {
    #[default]
    Left,
    Centre,
    Right,
}

impl Align {
    pub fn pad(self, text: &str, width: usize, fill: char, out: &mut String) {
        let spare = width.saturating_sub(text.width());
        let before = match self {
            Self::Left => 0,
            // An odd space goes where Python's `center` puts it.
            Self::Centre => spare / 2 + (spare & width & 1),
            Self::Right => spare,
        };
        out.extend(std::iter::repeat_n(fill, before));
        out.push_str(text);
        out.extend(std::iter::repeat_n(fill, spare - before));
    }
}
