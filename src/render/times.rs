//! The work of `date()` and `duration()`.

use std::fmt::Write;

use chrono::format::{Item, StrftimeItems};
use chrono::{DateTime, FixedOffset, Local};
use serde_json::Value;

use super::text::plain;

#[derive(Clone)]
pub struct DateStyle {
    pattern: String,
    zone: Zone,
}

#[derive(Clone)]
enum Zone {
    AsWritten,
    Utc,
    Local,
    Named(tz::TimeZone),
}

/// An RFC 3339 time or, as gcloud has it, seconds since the epoch.
pub fn instant(value: &Value) -> Option<DateTime<FixedOffset>> {
    let text = plain(value);
    let from_epoch = || DateTime::from_timestamp(text.parse().ok()?, 0).map(Into::into);
    DateTime::parse_from_rfc3339(&text).ok().or_else(from_epoch)
}

impl DateStyle {
    pub fn new(pattern: Option<&str>, zone: Option<&str>) -> Result<Self, String> {
        let pattern = pattern.unwrap_or("%Y-%m-%dT%H:%M:%S");
        let pattern = pattern.replace("%f", "%6f").replace("%Ez", "%:z").replace("%Oz", "%:z");
        if StrftimeItems::new(&pattern).any(|item| item == Item::Error) {
            return Err(format!("`{pattern}` is not a date pattern"));
        }
        let zone = match zone {
            None | Some("") => Zone::AsWritten,
            Some(name) if name.eq_ignore_ascii_case("local") => Zone::Local,
            Some(name) if ["UTC", "GMT", "Z"].contains(&name.to_uppercase().as_str()) => Zone::Utc,
            Some(name) => Zone::Named(named_zone(name).ok_or_else(|| {
                format!("no time zone is called `{name}` here; try UTC, LOCAL or Europe/Paris")
            })?),
        };
        Ok(Self { pattern, zone })
    }

    pub fn show(&self, value: &Value) -> Option<String> {
        let time = instant(value)?;
        let (offset, name) = match &self.zone {
            Zone::AsWritten => (time.offset().local_minus_utc(), None),
            Zone::Utc => (0, None),
            Zone::Local => (time.with_timezone(&Local).offset().local_minus_utc(), None),
            Zone::Named(zone) => {
                let local = zone.find_local_time_type(time.timestamp()).ok()?;
                (local.ut_offset(), Some(local.time_zone_designation()))
            }
        };
        let name = name.or((offset == 0).then_some("UTC")).unwrap_or("%Z");
        // gcloud prints `%s` as a float.
        let seconds = format!("{:?}", time.timestamp_micros() as f64 / 1e6);
        let pattern = self.pattern.replace("%Z", name).replace("%s", &seconds);
        let mut text = String::new();
        write!(text, "{}", time.with_timezone(&FixedOffset::east_opt(offset)?).format(&pattern))
            .ok()?;
        Some(text)
    }
}

fn named_zone(name: &str) -> Option<tz::TimeZone> {
    // The library would take a path for a file to open.
    let is_name = name.starts_with(char::is_alphabetic) && !name.contains('.');
    is_name.then(|| tz::TimeZone::from_posix_tz(name).ok())?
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
