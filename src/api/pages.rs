//! Lists, page by page. Items stay as text until they are used, which keeps a long list small.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;

use reqwest::header::HeaderMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::call::Reply;
use super::resource::{named_object, not_json};
use super::{Allowance, Call, Client, Error, Resource};
use crate::domain::values::names::last_segment;

// A page has up to 500 items, so no real list comes near these.
const MOST_PAGES: usize = 1000;
const MOST_ITEMS: usize = 100_000;
const MOST_BYTES: usize = 128 << 20;

#[derive(Default)]
pub struct Listing {
    items: Vec<Box<RawValue>>,
    /// The zones that did not answer, whose items are missing.
    pub unreachable: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Page {
    kind: Option<String>,
    items: Option<Listing>,
    next_page_token: Option<String>,
    unreachables: Vec<String>,
    warning: Warning,
    error: Option<IgnoredAny>,
    #[serde(skip)]
    bytes: usize,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Scope {
    #[serde(rename = "futureReservations", alias = "instances", alias = "reservations")]
    items: Vec<Box<RawValue>>,
    warning: Warning,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Warning {
    code: String,
}

impl Warning {
    fn means_missing_items(&self) -> bool {
        ["UNREACHABLE", "PARTIAL_SUCCESS"].contains(&self.code.as_str())
    }
}

#[cfg(test)]
impl Page {
    pub(super) fn into_items(self) -> Listing {
        self.items.unwrap_or_default()
    }
}

impl Reply for Page {
    fn decode(body: &str, _: &HeaderMap) -> Result<Self, String> {
        let page: Self = serde_json::from_str(body).map_err(not_json)?;
        // serde would read `[]` as a page too, and a proxy's own JSON as an empty one.
        let fields = body.trim_start().strip_prefix('{');
        let is_empty = fields.is_some_and(|fields| fields.trim() == "}");
        let is_ours = match &page.kind {
            Some(kind) => kind.starts_with("compute#") && kind.contains("List"),
            None => {
                is_empty
                    || page.items.is_some()
                    || page.next_page_token.is_some()
                    || !page.unreachables.is_empty()
            }
        };
        let is_page = fields.is_some() && is_ours && page.error.is_none();
        is_page
            .then_some(Self { bytes: body.len(), ..page })
            .ok_or_else(|| "it is not a page of a list".into())
    }
}

impl Client {
    /// Reads pages until the last, or until there are `enough` items.
    pub async fn list(
        &self,
        mut call: Call<Page>,
        enough: usize,
        allowance: Allowance,
    ) -> Result<Listing, Error> {
        let mut listing = Listing::default();
        let mut tokens = HashSet::new();
        let mut bytes = 0;
        loop {
            let page = self.send(&call, allowance).await?;
            listing.append(page.items.unwrap_or_default());
            bytes += page.bytes;
            if tokens.len() == MOST_PAGES || listing.items.len() > MOST_ITEMS || bytes > MOST_BYTES
            {
                return Err(Error::garbled(
                    "the list is over 1,000 pages, 100,000 items or 128 MiB",
                ));
            }
            listing
                .unreachable
                .extend(page.unreachables.iter().map(|zone| last_segment(zone).into()));
            if page.warning.means_missing_items() && listing.unreachable.is_empty() {
                listing.unreachable.insert("zones that the API does not name".into());
            }
            match page
                .next_page_token
                .filter(|token| !token.is_empty() && listing.items.len() < enough)
            {
                None => return Ok(listing),
                Some(token) if tokens.insert(token.clone()) => call = call.with("pageToken", token),
                Some(_) => {
                    return Err(Error::garbled("a page token repeats, so the list never ends"));
                }
            }
        }
    }
}

impl Listing {
    pub fn append(&mut self, mut other: Self) {
        self.items.append(&mut other.items);
        self.unreachable.append(&mut other.unreachable);
    }

    /// Parses each item as it is taken.
    pub fn drain(&mut self) -> impl Iterator<Item = Result<Resource, Error>> + use<> {
        let items = std::mem::take(&mut self.items).into_iter();
        items.map(|item| named_object(item.get()).map(Resource).map_err(Error::garbled))
    }
}

/// `items` is a list, or in an aggregated page a map of them by zone.
impl<'de> Deserialize<'de> for Listing {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Listing {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list, or lists by zone")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        Ok(Self { items: Vec::deserialize(SeqAccessDeserializer::new(items))?, ..self })
    }

    fn visit_map<A: MapAccess<'de>>(mut self, scopes: A) -> Result<Self, A::Error> {
        for (zone, scope) in
            BTreeMap::<String, Scope>::deserialize(MapAccessDeserializer::new(scopes))?
        {
            self.items.extend(scope.items);
            if scope.warning.means_missing_items() {
                self.unreachable.insert(last_segment(&zone).into());
            }
        }
        Ok(self)
    }
}
