//! `find`

use clap::Args;
use serde_json::json;

use super::Examples;
use super::flags::search::{SearchFlags, Waiting};
use super::offers::{self, OfferRow, misses, timeline};
use super::output::{Output, Rows, footnote};
use crate::context::Context;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::rules::Purpose;
use crate::domain::survey::Depth;
use crate::error::Result;
use crate::workflow::survey;

const EXAMPLES: &str = "\
Examples:
  gcap find --gpu=h100,h200,b200 --gpu-count=64 --duration=21d --prefer=cheapest
  gcap find --tpu-version=V6E --chip-count=256 --duration=7d --end-before=+30d \\
    --regions=us --format=json
  gcap find --like-vm=trainer-1 --vm-count=4 --duration=3d \\
    --wait-for-capacity=12h

Asking is free. Exit 3 means that every region answered and none has a window.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Find {
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    rows: Rows,
}

impl Find {
    pub fn run(self, context: &Context) -> Result {
        let (project, need, ()) =
            self.search.resolve(context, Purpose::Ask, Need::default(), |_, _| Some(()))?;
        let table = format!("table({})", offers::columns(&need));
        let output = Output::of_rows(context, &table, offers::KEYS, &self.rows)?;
        if context.settings.dry_run {
            return output.dry_run(&survey::first_calls(
                &project,
                &need,
                Depth::FirstWindow,
                context.catalog(),
                context.now(),
            ));
        }

        let market = context.online(async |job| {
            survey::watch(job, &project, &need, self.waiting.schedule(job)).await
        })?;
        let offers = market.offers(&need);
        if offers.is_empty() {
            if market.is_complete() {
                output.list([])?;
            }
            return Err(misses::nothing_found(&market, &need, &project, context));
        }

        let mut notes = if context.settings.is_verbose {
            misses::reasons(&market, &need)
        } else {
            Vec::from_iter(misses::summary(&market, &offers))
        };
        let row = |offer: &Offer| json!(OfferRow::new(offer, context.now()));
        if output.is_default {
            notes.push(footnote(offers.iter().map(|offer| &offer.hourly_price), context));
            let chosen = output.choose(&offers, row);
            if let Some(first) = chosen.first().filter(|_| context.ui.is_watched()) {
                notes.push("To book the first:".into());
                notes.extend(book_command(first, &need, &project, context));
            }
            self.show(chosen, notes.len() + market.failures().len(), &output, context)?;
        } else {
            output.list(offers.iter().map(row))?;
        }
        notes.iter().for_each(|line| context.ui.note(line));
        for (region, error) in market.failures() {
            context.ui.warn(format!("{region} failed, and may have a window too: {error}"));
        }
        Ok(())
    }

    /// The best offers must stay on a terminal's screen, with this many lines still to come. So the
    /// timeline gives way first, and then the worst offers.
    fn show(
        &self,
        mut offers: Vec<&Offer>,
        lines_to_come: usize,
        output: &Output,
        context: &Context,
    ) -> Result {
        // The demo's notice, the note on what was left out and the shell's prompt take a line each.
        let room = context
            .ui
            .height()
            .map_or(usize::MAX, |height| height.saturating_sub(lines_to_come + 3).max(8));
        let (all, mut table) = (offers.len(), offers::table(&offers, &[], output, context));
        while table.lines().count() > room && self.rows.are_all_as_given() {
            offers.pop();
            table = offers::table(&offers, &[], output, context);
        }
        output.text(&table)?;
        let timeline = timeline::lines(&offers, context);
        if offers.len() < all {
            context
                .ui
                .note(format!("And {} more; --limit=unlimited shows all.", all - offers.len()));
        } else if context.ui.is_watched()
            && all > 0
            && table.lines().count() + timeline.len() <= room
        {
            timeline.iter().for_each(|line| context.ui.note(line));
        }
        Ok(())
    }
}

/// Keeps the user's bounds, not the offer's dates: the soonest start moves on with the clock.
fn book_command(offer: &Offer, need: &Need, project: &Project, context: &Context) -> Vec<String> {
    let need = Need { is_in_gpus: false, prefer: None, ..need.narrowed_to(offer) };
    let command = context.settings.invocation.in_project("book NAME", project);
    if need.follows.is_some() {
        return command.search(&need).block();
    }
    command.need(&need).flag("zones", &offer.zone).dates(need.bounds).choosing(&need).block()
}
