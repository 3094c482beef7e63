//! The values in a scenario, and the rule that each is read by.

use std::ops::Deref;
use std::str::FromStr;

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use serde::{Deserialize, Deserializer};

use super::wire::Time;
use crate::clock::parse_spelled;
use crate::yaml_value::checked;

/// A length of time: seconds, or a number with units.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Span(pub TimeDelta);

/// A time, or an offset from another.
#[derive(Clone, Copy)]
pub enum Moment {
    At(Time),
    After(TimeDelta),
}

/// The name of a zone, a request or a machine type, or a TPU version, in lower case.
#[derive(Clone, Default)]
pub struct Word(String);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = &text.to_lowercase();
        let unit = if text.parse::<f64>().is_ok() { "s" } else { "" };
        let length = parse_spelled(&format!("{text}{unit}"));
        let length = length.and_then(|length| TimeDelta::from_std(length).ok());
        let length = length.filter(|length| length.num_days() <= 36_500).map(Self);
        length.ok_or_else(|| format!("`{text}` is not a length of time such as 90s or 14d"))
    }
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = &text.to_lowercase();
        let in_utc = || {
            let mut dates = ["%F", "%Y/%m/%d", "%d %B %Y", "%B %d, %Y"].iter();
            let (date, rest) =
                dates.find_map(|form| NaiveDate::parse_and_remainder(text, form).ok())?;
            let clock = rest.trim_matches(['t', 'z', ' ']);
            let clock = if clock.is_empty() { NaiveTime::MIN } else { clock.parse().ok()? };
            Some(date.and_time(clock).and_utc())
        };
        match text.split_at_checked(1) {
            Some(("+", length)) => length.parse().map(|Span(length)| Self::After(length)),
            Some(("-", length)) => length.parse().map(|Span(length)| Self::After(-length)),
            _ => (text.parse().ok().or_else(in_utc))
                .filter(|time| (1970..9000).contains(&chrono::Datelike::year(time)))
                .map(Self::At)
                .ok_or_else(|| {
                    format!(
                        "`{text}` is not a time such as 2027-03-01, 2027-03-01T09:00:00Z or +10d"
                    )
                }),
        }
    }
}

impl Moment {
    pub fn from(self, origin: Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::After(offset) => origin + offset,
        }
    }

    /// False where that depends on the origin.
    pub fn is_not_before(self, other: Self) -> bool {
        match (self, other) {
            (Self::At(a), Self::At(b)) => a >= b,
            (Self::After(a), Self::After(b)) => a >= b,
            _ => false,
        }
    }
}

impl FromStr for Word {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = &text.to_lowercase();
        let is_word = text.len() < 64
            && text.starts_with(|c: char| c.is_ascii_lowercase())
            && !text.ends_with('-')
            && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let rule = || format!("`{text}` is not a name of letters, digits and dashes");
        is_word.then(|| Self(text.into())).ok_or_else(rule)
    }
}

impl Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

macro_rules! scalars {
    ($($name:ty),+) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                crate::yaml_value::text(from)
            }
        }
    )+};
}

/// An enum whose variants a scenario writes as words, in either case.
macro_rules! words {
    ($(#[$note:meta])* $name:ident { $($variant:ident = $word:literal),+ $(,)? }) => {
        $(#[$note])*
        #[derive(Clone, Copy, PartialEq, serde::Serialize)]
        pub enum $name {
            $(#[serde(rename = $word)] $variant),+
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                let known = [$(($word, Self::$variant)),+];
                let found = known.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
                let words = known.map(|(word, _)| word);
                let mistake = || format!("`{text}` is not one of {}", words.join(", "));
                found.map(|(_, variant)| *variant).ok_or_else(mistake)
            }
        }

        super::scalars::scalars!($name);
    };
}

pub(super) use {scalars, words};

scalars!(Span, Moment, Word);

/// An entry whose fields must agree with each other.
pub trait Entry {
    fn mistake(&self) -> Option<&'static str>;
}

#[derive(Clone)]
pub struct Checked<T>(pub T);

impl<'de, T: Entry + Deserialize<'de>> Deserialize<'de> for Checked<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        checked(from, |entry: T| match entry.mistake() {
            Some(mistake) => Err(mistake.into()),
            None => Ok(Self(entry)),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_accepted_moment_has_a_time(text in "([+-]|2027-03-01|99999999|[0-9dtyzé:. ]){0,7}") {
            if let Ok(moment) = text.parse::<Moment>() {
                prop_assert!(moment.from(Time::UNIX_EPOCH).timestamp().abs() < 300_000_000_000);
            }
        }
    }
}
