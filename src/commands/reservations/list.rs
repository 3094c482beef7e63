//! `future-reservations list`

use std::collections::BTreeSet;

use clap::Args;
use regex_lite::Regex;

use crate::api::{Call, Collection, Listing, Resource};
use crate::cli::flags::values::{List, limit};
use crate::cli::output::{Output, Rows};
use crate::commands::Examples;
use crate::context::Context;
use crate::domain::values::names::{Zone, last_segment};
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gcap future-reservations list
  gcap future-reservations list \\
    --filter='status.procurementStatus!=CANCELLED AND zone:us-*' \\
    --sort-by=timeWindow.startTime --format='value(name,zone.basename())'";

const TABLE: &str = "table(name, specificSkuProperties.totalCount, timeWindow.startTime, \
                     timeWindow.endTime, status.procurementStatus, zone.basename())";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct ListRequests {
    /// Only the requests with these names
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only those whose whole name matches
    #[arg(long, short, value_parser = whole_match)]
    regexp: Option<Regex>,
    /// Only those in these zones
    #[arg(long, value_name = "ZONE,...")]
    zones: Option<List>,
    /// How many to fetch in one call, and to print in one table
    #[arg(long, value_name = "N", value_parser = limit)]
    page_size: Option<usize>,
    #[command(flatten)]
    rows: Rows,
}

impl ListRequests {
    pub fn run(self, context: &Context) -> Result {
        let calls: Vec<_> = context.check(|problems| {
            let zones = problems.parse_all("--zones", self.zones.as_deref().unwrap_or_default());
            let zones = BTreeSet::<Zone>::from_iter(zones);
            let project = context.project(problems)?;
            let list = |zone| match self.page_size {
                Some(size) => Call::list(Collection::Requests, &project, zone).page_size(size),
                None => Call::list(Collection::Requests, &project, zone),
            };
            if zones.is_empty() {
                return Some(vec![list(None)]);
            }
            Some(zones.iter().map(|zone| list(Some(zone))).collect())
        })?;
        let output = Output::of_resources(context, TABLE, &self.rows)?.in_pages(self.page_size);
        if context.settings.dry_run {
            return output.dry_run(&calls);
        }

        let takes_all = self.names.is_empty() && self.regexp.is_none();
        let enough = if takes_all { self.rows.enough(context) } else { usize::MAX };
        let pages = context.online(async |job| {
            futures_util::future::try_join_all(calls.into_iter().map(|call| job.list(call, enough)))
                .await
        })??;
        let mut listing = Listing::default();
        pages.into_iter().for_each(|page| listing.append(page));

        let wanted =
            listing.drain().filter(|item| item.as_ref().map_or(true, |item| self.wants(item)));
        let count = output.try_list(wanted.map(|item| Ok(item?.0)))?;
        if !listing.unreachable.is_empty() {
            return Err(Error::unreachable(&listing.unreachable));
        } else if count == 0 && output.is_default {
            context.ui.note("Listed 0 items.");
        }
        Ok(())
    }

    fn wants(&self, request: &Resource) -> bool {
        (self.names.is_empty()
            || self.names.iter().any(|name| last_segment(name) == request.name()))
            && self.regexp.as_ref().is_none_or(|pattern| pattern.is_match(request.name()))
    }
}

fn whole_match(pattern: &str) -> std::result::Result<Regex, regex_lite::Error> {
    Regex::new(&format!("^(?:{pattern})$"))
}
