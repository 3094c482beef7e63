//! `--flatten` and `--sort-by`.

use std::cmp::Ordering;

use serde_json::Value;

use super::key::{Key, Step, field};
use super::text::parts;

pub struct SortKey {
    pub key: Key,
    pub descending: bool,
}

/// Where a value sorts. Numbers come before text.
#[derive(PartialEq, PartialOrd)]
pub enum Rank {
    Number(f64),
    Text(String),
}

impl Rank {
    pub fn of(value: &Value, missing: &str) -> Self {
        match value {
            Value::Null => Self::Text(missing.into()),
            _ => value.as_f64().map_or_else(|| Self::Text(parts(value).join(",")), Self::Number),
        }
    }
}

pub fn compare(a: &[Rank], b: &[Rank], descending: impl Iterator<Item = bool>) -> Ordering {
    let orders = a.iter().zip(b).zip(descending).filter_map(|((a, b), descending)| {
        if descending { b.partial_cmp(a) } else { a.partial_cmp(b) }
    });
    orders.fold(Ordering::Equal, Ordering::then)
}

pub fn ranks(item: &Value, by: &[SortKey]) -> Vec<Rank> {
    // gcloud sorts a missing value as this word: after digits, before lower case.
    by.iter().map(|by| Rank::of(&by.key.get(item), "None")).collect()
}

pub fn sort<T>(
    ranked: impl Iterator<Item = (Vec<Rank>, T)>,
    by: &[SortKey],
) -> impl Iterator<Item = T> {
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_by(|(a, _), (b, _)| compare(a, b, by.iter().map(|by| by.descending)));
    ranked.into_iter().map(|(_, item)| item)
}

/// One copy of `item` for each entry of the lists along `key`.
///
/// As in gcloud, a key that meets no list replaces the item with what it selects.
pub fn flatten(item: Value, key: &Key) -> Vec<Value> {
    let selected = key.get(&item).into_owned();
    copies(item, &key.path).unwrap_or_else(|| vec![selected])
}

fn copies(value: Value, path: &[Step]) -> Option<Vec<Value>> {
    match (value, path) {
        (Value::Array(entries), []) => Some(entries),
        // An index only leads to the list that is meant.
        (Value::Array(mut entries), [step @ Step::Index(_), rest @ ..]) => {
            let at = *step.indices(entries.len()).first()?;
            let inner = copies(entries[at].take(), rest)?;
            let with = |entry| [&entries[..at], &[entry], &entries[at + 1..]].concat().into();
            Some(inner.into_iter().map(with).collect())
        }
        (Value::Array(mut entries), [step, rest @ ..]) => {
            let rest = if matches!(step, Step::Field(_)) { path } else { rest };
            let chosen = step.indices(entries.len()).into_iter().map(|at| entries[at].take());
            Some(
                chosen
                    .flat_map(|entry| copies(entry.clone(), rest).unwrap_or(vec![entry]))
                    .collect(),
            )
        }
        (Value::Object(mut fields), [Step::Field(name), rest @ ..]) => {
            let name = field(&fields, name)?.0.clone();
            let inner = copies(fields.remove(&name)?, rest)?;
            let with = |entry| fields.clone().into_iter().chain([(name.clone(), entry)]).collect();
            Some(inner.into_iter().map(|entry| Value::Object(with(entry))).collect())
        }
        _ => None,
    }
}
