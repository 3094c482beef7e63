//! Bounds on what a short expression can make of a small value.

use std::cell::Cell;

use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;

pub const MOST_KEYS: usize = 64;
const MOST_GROWTH: usize = 32 << 20;
/// Matching takes memory for each group in each state.
const MOST_GROUPS: usize = 50;
const LARGEST_PATTERN: usize = 1 << 20;

/// The bytes that transforms may still add to the data; nothing once they have asked for more.
///
/// A chain such as `sub().sub().sub()` can multiply at each step, and whether it does is known
/// only from the data.
pub struct Budget(Cell<Option<usize>>);

impl Default for Budget {
    fn default() -> Self {
        Self(Some(MOST_GROWTH).into())
    }
}

impl Budget {
    /// Runs a step that makes `value` at most `factor` times as large, if there is room for that.
    pub fn spend(
        &self,
        value: &Value,
        factor: usize,
        step: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        let before = weight(value);
        self.0.update(|left| left.filter(|left| before.saturating_mul(factor) <= *left));
        self.0.get()?;
        let result = step()?;
        let growth = weight(&result).saturating_sub(before);
        self.0.update(|left| left?.checked_sub(growth));
        Some(result)
    }

    pub fn is_exceeded(&self) -> bool {
        self.0.get().is_none()
    }
}

fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, it)| key.len() + weight(it)).sum(),
            _ => 0,
        }
}

pub fn regex(pattern: &mut RegexBuilder) -> Result<Regex, String> {
    let regex = pattern.size_limit(LARGEST_PATTERN).build().map_err(|error| error.to_string())?;
    // The whole match counts as a group.
    if regex.captures_len() > MOST_GROUPS + 1 {
        return Err(format!("a pattern has at most {MOST_GROUPS} groups; (?:...) is not counted"));
    }
    Ok(regex)
}
