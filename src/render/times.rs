//! The work of `date()` and `duration()`.

use std::fmt::Write;

use chrono::format::{Item, StrftimeItems};
use chrono::{DateTime, Datelike, FixedOffset};
use serde_json::Value;

use super::text::plain;
use crate::timezone::TimeZone;

#[derive(Clone)]
pub struct DateStyle {
    pattern: String,
    /// Without one, a time keeps the offset that it was written with.
    zone: Option<TimeZone>,
}

/// An RFC 3339 time or, as gcloud has it, seconds since the epoch.
pub fn instant(value: &Value) -> Option<DateTime<FixedOffset>> {
    let text = plain(value);
    let from_epoch = || DateTime::from_timestamp(text.parse().ok()?, 0).map(Into::into);
    let time = DateTime::parse_from_rfc3339(&text).ok().or_else(from_epoch);
    time.filter(|time| (0..=9999).contains(&time.year()))
}

impl DateStyle {
    pub fn new(pattern: Option<&str>, zone: Option<&str>) -> Result<Self, String> {
        let pattern = pattern.unwrap_or("%Y-%m-%dT%H:%M:%S");
        let pattern = pattern.replace("%f", "%6f").replace("%Ez", "%:z").replace("%Oz", "%:z");
        if StrftimeItems::new(&pattern).any(|item| item == Item::Error) {
            return Err(format!("`{pattern}` is not a date pattern"));
        }
        let zone = zone.filter(|name| !name.is_empty()).map(zone_or_rule).transpose()?;
        Ok(Self { pattern, zone })
    }

    pub fn show(&self, value: &Value) -> Option<String> {
        let time = instant(value)?;
        let (offset, name) = match &self.zone {
            Some(zone) => zone.at(time.to_utc())?,
            None => (*time.offset(), None),
        };
        let name = name.or((offset.local_minus_utc() == 0).then_some("UTC")).unwrap_or("%Z");
        // gcloud prints `%s` as a float.
        let seconds = format!("{:?}", time.timestamp_micros() as f64 / 1e6);
        let pattern = self.pattern.replace("%Z", name).replace("%s", &seconds);
        let mut text = String::new();
        write!(text, "{}", time.with_timezone(&offset).format(&pattern)).ok()?;
        Some(text)
    }
}

/// gcloud also takes a POSIX rule, such as `CET-1CEST,M3.5.0,M10.5.0/3`.
fn zone_or_rule(text: &str) -> Result<TimeZone, String> {
    // The library would take a path for a file to open.
    let is_rule = text.starts_with(char::is_alphabetic) && !text.contains("..");
    text.parse().or_else(|why| {
        let rules = is_rule.then(|| tz::TimeZone::from_posix_tz(text).ok()).flatten();
        rules.map(|rules| TimeZone::Named(text.into(), rules)).ok_or(why)
    })
}

/// ISO 8601, with at most `parts` units. Outside a `calendar`, hours are the largest.
pub fn iso_duration(seconds: f64, calendar: bool, parts: usize) -> String {
    const UNITS: [(f64, char); 4] =
        [(365.2425 * 86400.0, 'Y'), (86400.0, 'D'), (3600.0, 'H'), (60.0, 'M')];
    let mut rest = seconds.abs();
    let mut amounts = Vec::new();
    for (size, unit) in &UNITS[if calendar { 0 } else { 2 }..] {
        amounts.push(((rest / size).floor(), *unit));
        rest %= size;
    }
    amounts.push(((rest * 1000.0).round() / 1000.0, 'S'));
    let mut text = String::from(if seconds < 0.0 { "-P" } else { "P" });
    for (amount, unit) in amounts.into_iter().filter(|(amount, _)| *amount > 0.0).take(parts) {
        if "HMS".contains(unit) && !text.contains('T') {
            text.push('T');
        }
        text += &format!("{amount}{unit}");
    }
    if text.ends_with('P') { "P0".into() } else { text }
}
