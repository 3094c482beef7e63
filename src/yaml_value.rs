//! Reads the values in users' YAML files: catalogs, policies and scenarios.
//!
//! serde_yaml gives an error its key and its line only if the error is raised while that value is
//! being read. So each type here runs its check inside the reading, and not after it.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::str::FromStr;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

const EMPTY: &str = "the value is empty";

/// One value, parsed from its text whether or not that is quoted. Spaces around it do not count.
pub struct Text<T>(pub T);

/// A YAML list of values, or values between commas as a flag takes them.
pub struct List<T>(pub Vec<T>);

/// The `version` of a file. Every format is at version 1.
pub struct Version;

/// Reads a [`Text`] into a field of type `T`, as `#[serde(deserialize_with = "text")]`.
pub fn text<'de, T, D>(from: D) -> Result<T, D::Error>
where
    T: FromStr<Err: Display>,
    D: Deserializer<'de>,
{
    Text::deserialize(from).map(|Text(value)| value)
}

/// Reads a key that may be left out, but not left empty as by a template with a missing variable.
pub fn filled<'de, T, D>(from: D) -> Result<Option<T>, D::Error>
where
    T: Deserialize<'de>,
    D: Deserializer<'de>,
{
    T::deserialize(from).map(Some)
}

/// Reads a map as the fields of `T`, and gives what `check` makes of them.
pub fn checked<'de, T, U, D>(
    from: D,
    check: impl FnOnce(T) -> Result<U, String>,
) -> Result<U, D::Error>
where
    T: Deserialize<'de>,
    D: Deserializer<'de>,
{
    Fields(check, PhantomData).deserialize(from)
}

/// Reads a map from names to the fields of `T`, and hands each entry to `take`.
pub fn entries<'de, T, D>(
    from: D,
    take: impl FnMut(&str, T) -> Result<(), String>,
) -> Result<(), D::Error>
where
    T: Deserialize<'de>,
    D: Deserializer<'de>,
{
    from.deserialize_any(Entries(take, PhantomData))
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(1.0) => Ok(Self),
            _ => Err(format!("this gcap reads version 1, not {text}")),
        }
    }
}

fn parse<T: FromStr<Err: Display>, E: de::Error>(text: &str) -> Result<T, E> {
    match text.trim() {
        "" => Err(E::custom(EMPTY)),
        text => text.parse().map_err(E::custom),
    }
}

/// The methods of a visitor that takes any scalar as the text that it stands for.
macro_rules! scalars_as_text {
    () => {
        scalars_as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

        fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
            self.visit_str("")
        }
    };
    ($($visit:ident: $kind:ty),+) => {$(
        fn $visit<E: de::Error>(self, scalar: $kind) -> Result<Self::Value, E> {
            self.visit_str(&scalar.to_string())
        }
    )+};
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(OneValue(PhantomData)).map(Self)
    }
}

struct OneValue<T>(PhantomData<T>);

impl<T: FromStr<Err: Display>> Visitor<'_> for OneValue<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one value")
    }

    scalars_as_text!();

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        parse(text)
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Values(PhantomData)).map(Self)
    }
}

struct Values<T>(PhantomData<T>);

impl<'de, T: FromStr<Err: Display>> Visitor<'de> for Values<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    scalars_as_text!();

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        text.split(',').map(parse).collect()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        let items = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        Ok(items.into_iter().map(|Text(item)| item).collect())
    }
}

struct Fields<Check, T>(Check, PhantomData<T>);

impl<'de, T: Deserialize<'de>, U, Check> DeserializeSeed<'de> for Fields<Check, T>
where
    Check: FnOnce(T) -> Result<U, String>,
{
    type Value = U;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<U, D::Error> {
        from.deserialize_map(self)
    }
}

impl<'de, T: Deserialize<'de>, U, Check> Visitor<'de> for Fields<Check, T>
where
    Check: FnOnce(T) -> Result<U, String>,
{
    type Value = U;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("keys with their values")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<U, A::Error> {
        let Self(check, _) = self;
        check(T::deserialize(MapAccessDeserializer::new(fields))?).map_err(de::Error::custom)
    }
}

struct Entries<Take, T>(Take, PhantomData<T>);

impl<'de, T: Deserialize<'de>, Take> Visitor<'de> for Entries<Take, T>
where
    Take: FnMut(&str, T) -> Result<(), String>,
{
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an entry for each name")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        Err(E::custom(EMPTY))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self(mut take, _) = self;
        while let Some(Text::<String>(name)) = entries.next_key()? {
            entries.next_value_seed(Fields(|fields| take(&name, fields), PhantomData))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(serde::Deserialize)]
    struct File {
        #[serde(default, deserialize_with = "filled")]
        counts: Option<List<u32>>,
    }

    fn counts(text: &str) -> Result<Option<Vec<u32>>, String> {
        let file: File = serde_yaml::from_str(text).map_err(|why| why.to_string())?;
        Ok(file.counts.map(|List(counts)| counts))
    }

    #[test]
    fn a_mistake_is_given_its_key_and_its_line() {
        assert_eq!(counts("other: 1"), Ok(None));
        for empty in ["", "~", "' '", "1,,2"] {
            let why = counts(&format!("other: 1\ncounts: {empty}")).unwrap_err();
            assert!(why.starts_with("counts: the value is empty at line 2"), "{why}");
        }
        let why = counts("counts:\n- 1\n- many").unwrap_err();
        assert!(why.starts_with("counts[1]: invalid digit") && why.contains("line 3"), "{why}");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_list_reads_alike_however_it_is_written(a: u32, b: u32) {
            for list in [format!("[{a}, ' {b} ']"), format!("{a} , {b}"), format!("\n- {a}\n- \"{b}\"")] {
                prop_assert_eq!(counts(&format!("counts: {list}")), Ok(Some(vec![a, b])));
            }
        }
    }
}
