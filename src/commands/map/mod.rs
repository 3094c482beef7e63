//! `map`

mod picture;

use chrono::TimeDelta;
use clap::Args;
use serde::Serialize;

use super::Examples;
use super::flags::search::Territory;
use super::flags::values::limit;
use super::offers::misses;
use super::output::{Output, Rows};
use crate::context::Context;
use crate::domain::limits::SHORTEST;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::problems::{counted, listed};
use crate::domain::rules::Purpose;
use crate::domain::survey::Depth;
use crate::domain::time::{parse_duration, rfc3339};
use crate::error::{Error, Exit, Result};
use crate::workflow::survey;

const EXAMPLES: &str = "\
Examples:
  gcap map --gpu=h200
  gcap map --tpu-version=V6E --chip-count=64 --duration=7d --format=json

A count keeps the map to that size. Asking is free, and takes about 15 calls a
zone. Exit 1 means that part of the map is unknown, and 3 that it is empty.";

const TABLE: &str = "table(zone, hardware, count, startTime.date('%b %d %H:%M', tz=CHOSEN):label=START, \
    endTime.date('%b %d %H:%M', tz=CHOSEN):label=END)";

const KEYS: &[&str] = &["zone", "hardware", "count", "startTime", "endTime"];

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Map {
    /// Stop after this many calls, and draw the rest as unknown
    #[arg(long, value_name = "N", value_parser = limit, default_value = "1000")]
    max_calls: usize,
    #[command(flatten)]
    territory: Territory,
    /// Only stretches that are at least this long [default: 1d]
    #[arg(long, help_heading = "When", value_parser = parse_duration)]
    duration: Option<TimeDelta>,
    #[command(flatten)]
    rows: Rows,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    zone: &'a str,
    hardware: &'a str,
    count: u32,
    start_time: String,
    end_time: String,
}

impl Map {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, KEYS, &self.rows)?;
        let (catalog, now) = (context.catalog(), context.now());
        let need = Need { length: self.duration.unwrap_or(SHORTEST), ..Need::default() };
        let every_size = |need: &mut Need| {
            if !self.territory.hardware.has_count() {
                need.alternatives.iter_mut().for_each(|one| one.take_every_size(catalog));
            }
        };
        let (project, need, ()) =
            self.territory.resolve(context, Purpose::Ask, need, every_size, |_, _| Some(()))?;
        if context.settings.dry_run {
            return output.dry_run(&survey::first_calls(
                &project,
                &need,
                Depth::EveryStretch,
                catalog,
                now,
            ));
        }

        let market = context.online(async |job| {
            survey::to_depth(job.with_calls(self.max_calls), &project, &need, Depth::EveryStretch)
                .await
        })?;
        let mut stretches = market.offers(&need);
        stretches.sort_by_key(|stretch| (stretch.zone.clone(), stretch.window.start));
        if output.is_default && self.rows.are_all_as_given() && !context.ui.is_read_aloud() {
            if !stretches.is_empty() || !market.failures().is_empty() {
                output.text(&picture::draw(&market, &stretches, &need, now, context))?;
            }
        } else if !stretches.is_empty() || market.is_complete() {
            output.rows(stretches.iter().map(row))?;
        }

        if !market.refused_sizes.is_empty() {
            let sizes = market
                .refused_sizes
                .iter()
                .map(|(at, size)| need.alternatives[*at].hardware.with_count(*size));
            context.ui.note(format!("The API refused to be asked about {}.", listed(sizes)));
        }
        if let Some(error) = misses::incomplete(&market, &need) {
            return Err(error.context("part of the map is unknown"));
        } else if stretches.is_empty() {
            let asked = counted(market.asked().len(), "region");
            let message = format!("nothing of {} is free in {asked}", misses::wanted(&need));
            return Err(
                Error::new(Exit::NoCapacity, message).details(misses::reasons(&market, &need))
            );
        }
        Ok(())
    }
}

fn row(Offer { zone, hardware, window, .. }: &Offer) -> Row<'_> {
    Row {
        zone,
        hardware: hardware.model(),
        count: hardware.count(),
        start_time: rfc3339(window.start),
        end_time: rfc3339(window.end),
    }
}
