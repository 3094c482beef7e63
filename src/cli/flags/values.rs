//! The syntax of flags' values: choices, lists, `key=value` pairs and ranges.

use std::ffi::OsStr;
use std::marker::PhantomData;
use std::ops::{Deref, RangeInclusive};
use std::str::FromStr;
use std::time::Duration;

use chrono::TimeDelta;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::domain::search::prices::Prices;
use crate::domain::values::choice::Choice;
use crate::domain::values::money::Usd;
use crate::domain::values::problems::listed;
use crate::domain::values::time::{Range, When, parse_duration};

/// Takes a choice in either case, with dashes or underscores.
pub fn choice<T: Choice>() -> impl TypedValueParser<Value = T> {
    Choices(PhantomData)
}

#[derive(Clone)]
struct Choices<T>(PhantomData<T>);

impl<T: Choice> TypedValueParser for Choices<T> {
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        flag: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<T, clap::Error> {
        text.to_str().and_then(T::read).ok_or_else(|| {
            let words = PossibleValuesParser::new(T::ALL.iter().map(|choice| choice.word()));
            words.parse_ref(command, flag, text).expect_err("an exact word would have been read")
        })
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(T::ALL.iter().map(|choice| choice.word().into())))
    }
}

/// A choice inside a larger value.
pub fn word<T: Choice>(text: &str) -> Result<T, String> {
    T::read(text).ok_or_else(|| format!("`{text}` is not one of {}", listed(T::ALL)))
}

/// Items between commas, or between what a leading `^DELIMITER^` names.
#[derive(Clone, Default)]
pub struct List(pub Vec<String>);

impl FromStr for List {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let own = text.strip_prefix('^').and_then(|rest| rest.split_once('^'));
        let (delimiter, items) = own.unwrap_or((",", text));
        if delimiter.is_empty() {
            return Err("name a delimiter between the carets, as in ^:^a:b".into());
        }
        let items: Vec<_> =
            items.split(delimiter).map(str::trim).filter(|item| !item.is_empty()).collect();
        // An unset shell variable must not widen `--zones=$ZONES` to every zone.
        if items.is_empty() {
            return Err("the list is empty".into());
        }
        Ok(Self(items.into_iter().map(Into::into).collect()))
    }
}

impl Deref for List {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

#[derive(Clone, Default)]
pub struct Pairs(pub Vec<(String, String)>);

impl FromStr for Pairs {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pair = |item: &String| match item.split_once('=') {
            Some((key, value)) if !key.is_empty() => Ok((key.trim().into(), value.trim().into())),
            _ => Err(format!("`{}` is not KEY=VALUE", item.escape_debug())),
        };
        text.parse::<List>()?.iter().map(pair).collect::<Result<_, _>>().map(Self)
    }
}

impl Pairs {
    /// Reads pairs whose keys are among `known`.
    pub fn with_keys(text: &str, known: &[&str]) -> Result<Self, String> {
        let pairs = Self::with_any_keys(text)?;
        if let Some(key) = pairs.unknown(known).next() {
            return Err(format!("the keys are {}, not `{}`", listed(known), key.escape_debug()));
        }
        Ok(pairs)
    }

    /// Keys may be typed in either case, with dashes or underscores.
    pub fn with_any_keys(text: &str) -> Result<Self, String> {
        let Self(mut pairs) = text.parse()?;
        pairs.iter_mut().for_each(|(key, _)| *key = key.to_lowercase().replace('_', "-"));
        Ok(Self(pairs))
    }

    pub fn unknown(&self, known: &[&str]) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str()).filter(|key| !known.contains(key))
    }

    pub fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(known, _)| known == key).map(|(_, value)| value.as_str())
    }

    /// The last value for `key`, read by `parse`.
    pub fn get<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        self.all(key).last().map(parse).transpose().map_err(|why| format!("{key}: {why}"))
    }
}

pub fn count(text: &str) -> Result<u32, String> {
    let count = text.trim().parse().ok().filter(|count| i32::try_from(*count).is_ok());
    count.ok_or_else(|| "write a whole number, such as 8".into())
}

/// One count, or a range such as `32-128`.
pub fn counts(text: &str) -> Result<RangeInclusive<u32>, String> {
    let (least, most) =
        text.split_once(['-', '–']).or(text.split_once("..")).unwrap_or((text, text));
    let range = count(least)?..=count(most)?;
    if range.is_empty() { Err("write the smaller count first".into()) } else { Ok(range) }
}

/// A number above zero, perhaps with commas between its thousands.
pub fn amount(text: &str) -> Result<f64, String> {
    let amount = text.parse::<Usd>().ok().filter(|_| !text.contains('$')).map(Usd::dollars);
    amount
        .filter(|amount| *amount > 0.0)
        .ok_or("write a number above 0, such as 40000 or 1.5".into())
}

pub fn limit(text: &str) -> Result<usize, String> {
    match text.trim() {
        word if word.eq_ignore_ascii_case("unlimited") => Ok(usize::MAX),
        number => number
            .parse()
            .ok()
            .filter(|n| *n > 0)
            .ok_or_else(|| "write a number from 1, or unlimited".into()),
    }
}

pub fn prices(text: &str) -> Result<Prices, String> {
    if !text.contains('=') {
        return Ok(Prices { bare: Some(text.parse()?), by_model: Vec::new() });
    }
    let price = |(model, amount): (String, String)| Ok((model, amount.parse()?));
    let by_model =
        text.parse::<Pairs>()?.0.into_iter().map(price).collect::<Result<_, String>>()?;
    Ok(Prices { bare: None, by_model })
}

/// A duration that gcap itself waits out.
pub fn pause(text: &str) -> Result<Duration, String> {
    let length = parse_duration(text)?.to_std().ok().filter(|length| !length.is_zero());
    length.ok_or_else(|| "this must be longer than 0".into())
}

pub fn time_range(text: &str) -> Result<Range<When>, String> {
    range(text, ["from", "to"], str::parse)
}

pub fn duration_range(text: &str) -> Result<Range<TimeDelta>, String> {
    range(text, ["min", "max"], parse_duration)
}

fn range<T>(
    text: &str,
    keys: [&str; 2],
    parse: fn(&str) -> Result<T, String>,
) -> Result<Range<T>, String> {
    let pairs = Pairs::with_keys(text, &keys)?;
    Ok(Range { from: pairs.get(keys[0], parse)?, to: pairs.get(keys[1], parse)? })
}

/// A switch with a `--no-` form of its own, of which clap keeps the last.
pub fn either(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_delimiter_protects_commas(items in prop::collection::vec("[a-cé,=^]{1,5}", 1..5)) {
            let list: List = format!("^;;^{}", items.join(" ;; ")).parse().unwrap();
            prop_assert_eq!(list.0, items);
        }

        #[test]
        fn an_accepted_range_or_amount_can_be_used(text in "[0-9,. e-]{0,7}") {
            prop_assert!(counts(&text).iter().all(|range| range.start() <= range.end()));
            prop_assert!(amount(&text).iter().all(|amount| amount.is_normal() && *amount > 0.0));
        }

        #[test]
        fn pairs_keep_only_known_keys(text in "(min|MAX|[é,=^ 1]){0,8}") {
            if let Ok(Pairs(pairs)) = Pairs::with_keys(&text, &["min", "max"]) {
                prop_assert!(pairs.iter().all(|(key, _)| key == "min" || key == "max"));
            }
        }
    }
}
