//! JSON values in, text out, in gcloud's languages and to gcloud's bytes. Knows nothing of Compute.
//!
//! A [`Renderer`] is compiled before any request, so that a typo cannot fail after a purchase.

mod compare;
mod delimited;
mod filter;
mod flattened;
mod format;
mod growth;
mod json;
mod key;
mod list;
pub mod markdown;
#[cfg(test)]
mod properties;
mod reshape;
mod scanner;
mod table;
mod template;
mod text;
mod times;
mod transform;
mod yaml;

use std::rc::Rc;

use chrono::{DateTime, Utc};
use serde_json::Value;

use self::filter::Filter;
use self::format::Format;
use self::growth::{Budget, MOST_KEYS};
use self::key::Key;
use self::reshape::SortKey;
use self::scanner::Scanner;
pub use self::scanner::SyntaxError;

/// The present, and how to read a time relative to it.
#[derive(Clone, Copy)]
pub struct TimeReader {
    pub now: DateTime<Utc>,
    pub read: fn(&str, DateTime<Utc>) -> Option<DateTime<Utc>>,
}

/// A key of gcap's own rows.
pub struct RowKey {
    pub name: String,
    /// Its value is no list, and so fits one cell.
    pub is_plain: bool,
}

/// What an expression is compiled against.
#[derive(Clone, Copy)]
struct Env<'a> {
    time: TimeReader,
    /// Every key that a row can have; empty where any may come.
    row_keys: &'a [RowKey],
    budget: &'a Rc<Budget>,
}

impl Env<'_> {
    fn below_rows(self) -> Self {
        Self { row_keys: &[], ..self }
    }
}

#[derive(Default)]
pub struct OutputFlags<'a> {
    /// Every key that a row can have, where the rows are not the API's own.
    pub row_keys: &'a [RowKey],
    pub format: Option<&'a str>,
    pub flatten: &'a [String],
    pub sort_by: &'a [String],
    pub filter: Option<&'a str>,
    pub limit: Option<usize>,
    pub uri: bool,
}

pub struct Renderer {
    format: Format,
    flatten: Vec<Key>,
    sort_by: Vec<SortKey>,
    filter: Option<Filter>,
    limit: usize,
    uri: bool,
    budget: Rc<Budget>,
}

type Items<'a> = Box<dyn Iterator<Item = Value> + 'a>;

impl Renderer {
    /// `default` is the command's own format, whose column labels serve as keys everywhere.
    pub fn compile(
        default: &str,
        options: &OutputFlags,
        time: TimeReader,
    ) -> Result<Self, SyntaxError> {
        for (flag, keys) in [("--flatten", options.flatten), ("--sort-by", options.sort_by)] {
            if let Some(extra) = keys.get(MOST_KEYS) {
                return Scanner::new(flag, extra).fail(format!("give at most {MOST_KEYS} keys"));
            }
        }
        let budget = Rc::default();
        let env = Env { time, row_keys: options.row_keys, budget: &budget };
        let default = Format::parse(default, &Format::YAML, env.below_rows())?;
        let key = |flag, text: &str| {
            let key = default.resolve(Key::parse_whole(flag, text, env)?, env);
            key.or_else(|why| Scanner::new(flag, text).fail(why))
        };
        let flatten = options.flatten.iter().map(|text| key("--flatten", text));
        let sort_by = options.sort_by.iter().map(|text| {
            let name = text.trim_start_matches('~');
            Ok(SortKey { key: key("--sort-by", name)?, descending: name.len() < text.len() })
        });
        Ok(Self {
            flatten: flatten.collect::<Result<_, _>>()?,
            sort_by: sort_by.collect::<Result<_, _>>()?,
            filter: options.filter.map(|text| Filter::parse(text, &default, env, 0)).transpose()?,
            format: match options.format {
                Some(text) => Format::parse(text, &default, env)?,
                None if options.uri => Format::whole_values(),
                None => default,
            },
            limit: options.limit.unwrap_or(usize::MAX),
            uri: options.uri,
            budget,
        })
    }

    pub fn page_tables(&mut self, rows: usize) {
        self.format.page_size = rows;
    }

    pub fn label_each_cell(&mut self) {
        self.format.is_for_screen_reader = true;
    }

    /// Whether transforms have asked for too much memory, so that the text is not to be trusted.
    pub fn has_overgrown(&self) -> bool {
        self.budget.is_exceeded()
    }

    pub fn one(&self, item: Value) -> String {
        self.print(self.select([item]), !self.flatten.is_empty()).concat()
    }

    /// Gives the text in pieces, to be written in order.
    pub fn print(&self, items: impl Iterator<Item = Value>, as_list: bool) -> Vec<String> {
        self.format.print(items, as_list)
    }

    /// Flattens, sorts, filters and limits, in gcloud's order. Only sorting holds every item.
    pub fn select<'a>(&'a self, items: impl IntoIterator<Item = Value> + 'a) -> Items<'a> {
        let mut items: Items = Box::new(items.into_iter());
        for key in &self.flatten {
            items = Box::new(items.flat_map(|item| reshape::flatten(item, key)));
        }
        // Filtering before sorting gives the same result for less work.
        if let Some(filter) = &self.filter {
            items = Box::new(items.filter(|item| filter.matches(item)));
        }
        if !self.sort_by.is_empty() {
            let ranked = items.map(|item| (reshape::ranks(&item, &self.sort_by), item));
            items = Box::new(reshape::sort(ranked, &self.sort_by));
        }
        let items = items.take(self.limit);
        if self.uri { Box::new(items.map(|item| transform::uri(&item))) } else { Box::new(items) }
    }

    /// Filters, sorts and limits `items` by their rows.
    pub fn choose<'t, T>(&self, items: &'t [T], row: impl Fn(&'t T) -> Value) -> Vec<&'t T> {
        let ranked = items.iter().filter_map(|item| {
            let row = row(item);
            let matches = self.filter.as_ref().is_none_or(|filter| filter.matches(&row));
            matches.then(|| (reshape::ranks(&row, &self.sort_by), item))
        });
        reshape::sort(ranked, &self.sort_by).take(self.limit).collect()
    }

    /// The filter's keys that were in none of the items it has seen.
    pub fn absent_keys(&self) -> Vec<&str> {
        self.filter.as_ref().map(Filter::absent_keys).unwrap_or_default()
    }

    pub fn is_markdown(&self) -> bool {
        self.format.printer == format::Printer::Markdown
    }

    /// Whether an item is printed with all its fields, and not by columns.
    pub fn prints_whole_items(&self) -> bool {
        self.format.columns.is_empty()
    }

    /// Whether the format is JSON or YAML of whole items, and so suits any data.
    pub fn is_verbatim(&self) -> bool {
        self.format.is_verbatim() && self.flatten.is_empty()
    }
}
