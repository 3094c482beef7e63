//! What the filter's operators mean.

use std::cmp::Ordering;

use chrono::{DateTime, Utc};
use regex_lite::{Regex, RegexBuilder};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::key::Key;
use super::scanner::{Parsed, Scanner};
use super::text::{is_blank, plain};
use super::{Env, growth};

#[derive(Clone, Copy)]
pub enum Operator {
    Equals,
    Has,
    Matches,
    Order(fn(Ordering) -> bool),
}

impl Operator {
    /// The operator, and whether it is negated.
    pub fn parse(scanner: &mut Scanner) -> Parsed<(Self, bool)> {
        let start = scanner.at;
        Ok(match scanner.take_while(|c| "=!:~<>".contains(c)) {
            "=" => (Self::Equals, false),
            "!=" => (Self::Equals, true),
            ":" => (Self::Has, false),
            "~" => (Self::Matches, false),
            "!~" => (Self::Matches, true),
            "<" => (Self::Order(Ordering::is_lt), false),
            "<=" => (Self::Order(Ordering::is_le), false),
            ">" => (Self::Order(Ordering::is_gt), false),
            ">=" => (Self::Order(Ordering::is_ge), false),
            _ => return scanner.fail_at(start, "expected one of = != : ~ !~ < <= > >="),
        })
    }
}

/// An operator and its operand, read in every way that a value might call for.
pub struct Test {
    operator: Operator,
    text: String,
    folded: String,
    pattern: Option<Regex>,
    time: Option<DateTime<Utc>>,
    /// gcloud lets the link in a top-level `zone` or `region` match by its last segment.
    by_last_segment: bool,
    /// gcloud orders a missing value as empty text, by which an unknown cost would be a low one.
    orders_missing: bool,
}

impl Test {
    pub fn new(operator: Operator, text: &str, key: &Key, env: Env) -> Result<Self, String> {
        let pattern = match operator {
            Operator::Matches => Some(growth::regex(&mut RegexBuilder::new(text))?),
            Operator::Has if text.matches('*').count() > 1 => {
                return Err("`:` takes one `*` at most; use `~` for a regular expression".into());
            }
            _ => None,
        };
        let time = (env.time.read)(text, env.time.now);
        let names_a_time = key.fields().last().is_some_and(|field| {
            key.transforms.is_empty()
                && ["Time", "Timestamp"].iter().any(|end| field.ends_with(end))
        });
        // A year or a month alone compares well enough as text.
        let starts_with_year = text.get(..4).is_some_and(|year| year.parse::<u16>().is_ok());
        if matches!(operator, Operator::Order(_))
            && names_a_time
            && time.is_none()
            && !starts_with_year
        {
            return Err("expected a time, such as 2027-03-01 or -P1W".into());
        }
        let by_last_segment = matches!(key.fields().collect::<Vec<_>>()[..], ["zone" | "region"]);
        // No time is neither before nor after a time.
        let orders_missing = time.is_none() && env.row_keys.is_empty();
        let (text, folded) = (text.into(), fold(text));
        Ok(Self { operator, text, folded, pattern, time, by_last_segment, orders_missing })
    }

    pub fn passes(&self, value: &Value) -> bool {
        match (self.operator, value) {
            (Operator::Has, _) if self.text == "*" => {
                value.is_boolean() || value.is_number() || !is_blank(value)
            }
            (_, Value::Array(items)) if !items.is_empty() => items.iter().any(|v| self.passes(v)),
            (_, Value::Object(fields)) if !fields.is_empty() => {
                fields.iter().any(|(name, value)| self.passes_text(name) || self.passes(value))
            }
            (Operator::Order(_), Value::Null) if !self.orders_missing => false,
            (_, Value::Array(_) | Value::Object(_)) => self.passes_text(""),
            (Operator::Equals | Operator::Has, Value::Bool(value)) => {
                [["false", "0"], ["true", "1"]][usize::from(*value)].contains(&self.folded.as_str())
            }
            _ => self.passes_text(&plain(value)),
        }
    }

    fn passes_text(&self, text: &str) -> bool {
        let by_meaning = self.order_by_meaning(text);
        let last_segment = text.rsplit('/').next().filter(|_| self.by_last_segment);
        let mut spellings = [text].into_iter().chain(last_segment).map(fold);
        match self.operator {
            Operator::Matches => {
                self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
            }
            Operator::Order(accepts) => accepts(by_meaning.unwrap_or_else(|| text.cmp(&self.text))),
            _ if by_meaning.is_some_and(Ordering::is_eq) => true,
            Operator::Equals => {
                spellings.any(|text| text == self.folded || text.lines().any(|l| l == self.folded))
            }
            Operator::Has => spellings.any(|text| match self.folded.split_once('*') {
                Some((head, tail)) => {
                    text.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail))
                }
                None => text.contains(&self.folded),
            }),
        }
    }

    /// Compares as numbers or as times, if both sides are one.
    fn order_by_meaning(&self, text: &str) -> Option<Ordering> {
        // IDs have more digits than a float holds.
        let whole = || Some(text.parse::<i128>().ok()?.cmp(&self.text.parse().ok()?));
        let finite = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
        let float = || finite(text)?.partial_cmp(&finite(&self.text)?);
        let time = || Some(self.time?.cmp(&text.parse().ok()?).reverse());
        whole().or_else(float).or_else(time)
    }
}

/// Whether any value inside `item` holds the folded `word`.
pub fn mentions(item: &Value, word: &str) -> bool {
    match item {
        Value::Array(items) => items.iter().any(|item| mentions(item, word)),
        Value::Object(fields) => fields.values().any(|item| mentions(item, word)),
        _ => fold(&plain(item)).contains(word),
    }
}

/// Drops case and accents.
pub fn fold(text: &str) -> String {
    text.to_lowercase().nfkd().filter(|c| !is_combining_mark(*c)).collect()
}
