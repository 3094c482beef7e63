//! `map`

use chrono::TimeDelta;
use clap::Args;

use super::Examples;
use crate::cli::flags::search::MarketFlags;
use crate::cli::flags::values::limit;
use crate::cli::output::row::row;
use crate::cli::output::{Output, Rows, has_format};
use crate::cli::resolve::need;
use crate::cli::search::map::chart::Charts;
use crate::cli::search::map::{picture, svg};
use crate::cli::search::offers::misses;
use crate::context::Context;
use crate::domain::catalog::limits::SHORTEST;
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Depth;
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::{parse_duration, rfc3339};
use crate::error::{Error, Result};
use crate::workflow::search::regions::Regions;
use crate::workflow::search::survey;

const EXAMPLES: &str = "\
Examples:
  gcap map --gpu=h200
  gcap map --gpu=h200,b200 --tpu-version=V6E --format=svg
  gcap map --tpu-version=V6E --chip-count=64 --duration=7d --format=json

A count keeps the map to that size. Asking is free, and takes about 15 calls a
zone. Exit 1 means that part of the map is unknown, and 3 that it is empty.";

const COLUMNS: &str = "zone, hardware, count, startTime.date('%b %d %H:%M', tz=CHOSEN):label=START, \
    endTime.date('%b %d %H:%M', tz=CHOSEN):label=END";

#[derive(Args)]
#[command(examples = EXAMPLES, mut_group("hardware", |group| group.multiple(true)))]
pub struct Map {
    /// Stop after this many calls, and draw the rest as unknown
    #[arg(long, value_name = "N", value_parser = limit, default_value = "1000")]
    max_calls: usize,
    #[command(flatten)]
    market: MarketFlags,
    /// Only stretches that are at least this long [default: 1d]
    #[arg(long, help_heading = "When", value_parser = parse_duration)]
    duration: Option<TimeDelta>,
    #[command(flatten)]
    rows: Rows,
}

row! {
    struct Row<'a> {
        zone: &'a str,
        hardware: &'a str,
        count: u32,
        start_time: String,
        end_time: String,
    }
}

impl Map {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows::<Row>(context, COLUMNS, &self.rows, Some("svg"))?;
        let catalog = context.catalog();
        let now = context.now();
        let is_svg = has_format(context, "svg");
        if is_svg && !self.rows.are_all_as_given() {
            return Err(Error::usage("a picture has no rows to filter, sort or limit")
                .hint("a count, --duration or --regions narrows it"));
        }
        let (project, need) =
            need::for_map(&self.market, self.duration.unwrap_or(SHORTEST), context)?;
        if context.settings.dry_run {
            return output.dry_run(&survey::first_calls(&project, &need, Depth::Map, catalog, now));
        }

        let market = context.online(async |job| {
            let job = job.with_calls(self.max_calls);
            survey::widely(job, &Regions::of(&project), &need, Depth::Map).await
        })?;
        let mut stretches = market.offers(&need);
        stretches.sort_by_key(|stretch| (stretch.zone.clone(), stretch.window.start));
        let charts = || Charts::new(&market, &stretches, &need, now, context);
        if is_svg {
            output.text(&svg::draw(&charts(), now, context)?)?;
        } else if output.is_default && self.rows.are_all_as_given() && !context.ui.is_read_aloud() {
            if !stretches.is_empty() || !market.failures().is_empty() {
                output.text(&picture::draw(&charts(), context))?;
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
                misses::no_capacity(message, &market).details(misses::reasons(&market, &need))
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
