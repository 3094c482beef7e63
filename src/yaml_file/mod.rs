//! Reads a YAML file that a person wrote, within bounds on its size and nesting.

mod brackets;

use std::cell::Cell;
use std::fmt;
use std::path::Path;

use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor,
};

use crate::config::{FILE_LIMIT, read_text};

pub const DEEPEST: usize = 64;
const TOO_DEEP: &str = "it is nested deeper than 64";

/// The content, and its size once aliases are spelled out.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<(T, usize), String> {
    parse(&read_text(path).map_err(|error| error.to_string())?)
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<(T, usize), String> {
    if brackets::depth(text) > DEEPEST {
        return Err(TOO_DEEP.into());
    }
    let size = Cell::new(0);
    let measured =
        SizeLimit { size: &size, depth: 0 }.deserialize(serde_yaml::Deserializer::from_str(text));
    let content =
        measured.and_then(|()| serde_yaml::from_str(text)).map_err(|error| error.to_string())?;
    Ok((content, size.get().max(text.len())))
}

/// Measures a document against the limits without building it.
#[derive(Clone, Copy)]
struct SizeLimit<'a> {
    size: &'a Cell<usize>,
    depth: usize,
}

impl SizeLimit<'_> {
    fn add<E: de::Error>(self, bytes: usize) -> Result<(), E> {
        self.size.update(|size| size + bytes);
        if self.size.get() > FILE_LIMIT {
            Err(E::custom("its aliases make it larger than 1 MiB"))
        } else {
            Ok(())
        }
    }

    fn inside<E: de::Error>(self) -> Result<Self, E> {
        self.add(1)?;
        if self.depth == DEEPEST {
            Err(E::custom(TOO_DEEP))
        } else {
            Ok(Self { depth: self.depth + 1, ..self })
        }
    }
}

impl<'de> DeserializeSeed<'de> for SizeLimit<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! one_byte {
    ($($visit:ident($($kind:ty)?)),+) => {$(
        fn $visit<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            self.add(1)
        }
    )+};
}

impl<'de> Visitor<'de> for SizeLimit<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("plain YAML")
    }

    one_byte!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len().max(1))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let inside = self.inside()?;
        while items.next_element_seed(inside)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let inside = self.inside()?;
        while fields.next_entry_seed(inside, inside)?.is_some() {}
        Ok(())
    }
}
