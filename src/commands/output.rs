//! The one path from data to standard output.

use std::collections::BTreeSet;
use std::io;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use super::flags::values::{List, limit};
use crate::api::Call;
use crate::context::Context;
use crate::domain::money::Quote;
use crate::domain::time::When;
use crate::error::{Error, Result};
use crate::render::{self, Renderer, TimeReader};

/// The key under which a row holds text for its default table. It is no part of the data.
const CELLS: &str = "_cells";

#[derive(Args, Default)]
#[command(next_help_heading = "Choosing rows")]
pub struct Rows {
    /// Keep the rows that match, such as 'zone:us-* AND NOT name~test'
    #[arg(long, value_name = "EXPRESSION")]
    filter: Option<String>,
    /// Sort by these keys; ~KEY sorts downwards
    #[arg(long, value_name = "KEY,...")]
    sort_by: Option<List>,
    /// Print at most this many rows
    #[arg(long, value_name = "N", value_parser = limit)]
    limit: Option<usize>,
    /// Print each row's URL alone
    #[arg(long)]
    uri: bool,
}

impl Rows {
    /// Whether rows are shown in an order, or a selection, of the user's.
    pub fn are_rearranged(&self) -> bool {
        self.filter.is_some() || self.sort_by.is_some()
    }

    pub fn are_all_as_given(&self) -> bool {
        !self.are_rearranged() && self.limit.is_none()
    }

    /// How many items are enough to fill the output.
    pub fn enough(&self, context: &Context) -> usize {
        self.limit
            .filter(|_| !self.are_rearranged() && context.settings.flatten.is_empty())
            .unwrap_or(usize::MAX)
    }
}

pub struct Output<'a> {
    context: &'a Context,
    renderer: Renderer,
    /// No format was asked for.
    pub is_default: bool,
}

impl<'a> Output<'a> {
    /// Made before any request, so that a typo cannot fail after a purchase.
    ///
    /// In `default`, `tz=CHOSEN` stands for the zone of `--timezone`.
    pub fn new(context: &'a Context, default: &str) -> Result<Self> {
        Self::of_rows(context, default, &[], &Rows::default())
    }

    /// `keys` are all that a row can have. The API's own resources have no such list.
    pub fn of_rows(
        context: &'a Context,
        default: &str,
        keys: &[&str],
        rows: &Rows,
    ) -> Result<Self> {
        let format = context.settings.config.value("core/format");
        Self::in_format(context, default, keys, rows, format.as_deref())
    }

    pub fn in_format(
        context: &'a Context,
        default: &str,
        keys: &[&str],
        rows: &Rows,
        format: Option<&str>,
    ) -> Result<Self> {
        if rows.uri && !keys.is_empty() && !keys.contains(&"selfLink") {
            let hint = format!("--format='value({})' prints one key", keys[0]);
            return Err(Error::usage("--uri: these rows have no URL").hint(hint));
        }
        let replaced =
            context.settings.config.value("core/default_format").filter(|_| default == "yaml");
        let options = render::OutputFlags {
            row_keys: keys,
            format: format.or(replaced.as_deref()),
            flatten: &context.settings.flatten,
            sort_by: rows.sort_by.as_deref().unwrap_or_default(),
            filter: rows.filter.as_deref(),
            limit: rows.limit,
            uri: rows.uri,
        };
        let at = TimeReader {
            now: context.now(),
            read: |text, now| Some(text.parse::<When>().ok()?.at(now)),
        };
        let is_default = options.format.is_none() && options.flatten.is_empty() && !rows.uri;
        let default = default.replace("tz=CHOSEN", &format!("tz={}", context.settings.timezone));
        let mut renderer = Renderer::compile(&default, &options, at)?;
        if context.ui.is_read_aloud() {
            renderer.label_each_cell();
        }
        Ok(Self { context, renderer, is_default })
    }

    /// gcloud prints a table for each page that `--page-size` asks for.
    pub fn in_pages(mut self, size: Option<usize>) -> Self {
        self.renderer.page_tables(size.unwrap_or(usize::MAX));
        self
    }

    /// Folds a default table that is wider than the terminal. Not for the commands that mirror gcloud.
    pub fn fitted(mut self) -> Self {
        if let Some(width) = self.context.ui.width().filter(|_| self.is_default) {
            self.renderer.fold_tables(width);
        }
        self
    }

    pub fn one(&self, item: Value) -> Result {
        self.text(&self.renderer.one(item))
    }

    /// Prints rows of gcap's own.
    pub fn rows(&self, rows: impl IntoIterator<Item = impl Serialize>) -> Result {
        self.list(rows.into_iter().map(|row| json!(row)))?;
        Ok(())
    }

    /// Gives the number of rows printed.
    pub fn list(&self, items: impl IntoIterator<Item = Value>) -> Result<usize> {
        self.try_list(items.into_iter().map(Ok))
    }

    /// Prints nothing if any item is an error: part of a list would pass for all of it.
    pub fn try_list(&self, items: impl Iterator<Item = Result<Value>>) -> Result<usize> {
        let (mut count, mut failure) = (0, None);
        let items = items.map_while(|item| item.map_err(|error| failure = Some(error)).ok());
        let pieces = self.render(self.renderer.select(items).inspect(|_| count += 1));
        failure.map_or_else(|| self.write(&pieces), Err)?;
        Ok(count)
    }

    /// The text for rows that have been chosen already.
    pub fn render(&self, rows: impl Iterator<Item = Value>) -> Vec<String> {
        let is_bare = self.renderer.prints_whole_items();
        let bare = |mut row: Value| {
            if let (Value::Object(fields), true) = (&mut row, is_bare) {
                fields.remove(CELLS);
            }
            row
        };
        self.renderer.print(rows.map(bare), true)
    }

    /// The items whose rows would be printed, for a command that lays them out itself.
    pub fn choose<'t, T>(&self, items: &'t [T], row: impl Fn(&T) -> Value) -> Vec<&'t T> {
        self.renderer.choose(items, row)
    }

    pub fn text(&self, text: &str) -> Result {
        self.write(&[text])
    }

    fn write(&self, pieces: &[impl AsRef<str>]) -> Result {
        if self.renderer.has_overgrown() {
            return Err(Error::failed("the transforms would add more than 32 MiB to the output"));
        }
        for key in self.renderer.absent_keys() {
            self.context.ui.warn(format!("--filter: no resource has the key {key}"));
        }
        pieces.iter().try_for_each(|piece| self.context.ui.print(piece.as_ref())).map_err(unwritten)
    }

    /// Prints calls in place of sending them.
    pub fn dry_run<T>(&self, calls: &[Call<T>]) -> Result {
        let endpoint = self.context.settings.endpoint()?;
        let shown =
            calls.iter().map(|call| (call.method.as_str(), call.url(&endpoint), &call.body));
        if self.is_default || !self.renderer.is_verbatim() {
            let lines = shown.map(|(method, url, body)| match body {
                Some(body) => format!("{method} {url}\n{body:#}\n"),
                None => format!("{method} {url}\n"),
            });
            return self.text(&lines.collect::<String>());
        }
        let items = shown.map(
            |(method, url, body)| json!({"method": method, "url": url.as_str(), "body": body}),
        );
        self.write(&self.renderer.print(items, calls.len() != 1))
    }
}

/// What a table's times and costs rest on.
pub fn footnote<'a>(prices: impl Iterator<Item = &'a Option<Quote>>, context: &Context) -> String {
    let sources: BTreeSet<_> = prices.flatten().map(|price| price.source.to_string()).collect();
    let sources = Vec::from_iter(sources).join(" and ");
    let sources =
        if sources.is_empty() { context.catalog().list_prices().to_string() } else { sources };
    format!("Times are {}. Costs are estimates, at {sources}.", context.settings.timezone)
}

pub fn unwritten(why: io::Error) -> Error {
    Error::failed(format!("cannot write to standard output: {why}"))
}
