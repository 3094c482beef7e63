//! The default table of `status`, and the notes under it.

use super::row::Entry;
use crate::commands::output::{Output, footnote};
use crate::context::Context;
use crate::domain::money::Usd;
use crate::domain::problems::counted;
use crate::domain::status::ERRS_EARLY;
use crate::error::Result;

const HARDWARE: &str = "format('{0}x {1}', count, hardware):label=HARDWARE";
const STATE: &str = "state, _cells.usage:label=USE:optional, next";
const NOW: &str = "_cells.now:label=NOW";
const CANCEL_BY: &str = "cancelBy.date('%b %d %H:%M', tz=CHOSEN, undefined=-):label=CANCEL_BY";
const COST: &str = "estimatedCostUsd.format('${0:,}').yesno(no=-):label=COST:align=right";

/// From the whole table to the least. A terminal gets the first that fits it.
const LAYOUTS: [&[&str]; 6] = [
    &[HARDWARE, "zone", STATE, CANCEL_BY, COST],
    &[HARDWARE, "zone", NOW, CANCEL_BY, COST],
    &[HARDWARE, "zone", NOW, CANCEL_BY],
    &[HARDWARE, NOW, CANCEL_BY],
    &[NOW, CANCEL_BY],
    &[NOW],
];

pub fn layouts(has_projects: bool) -> [String; 6] {
    let lead = if has_projects { "name, project" } else { "name" };
    LAYOUTS.map(|columns| format!("{lead}, {}", columns.join(", ")))
}

pub fn print(entries: &[Entry], output: &Output, context: &Context) -> Result {
    let printed = output.rows(entries.iter().map(Entry::row))?;
    let entries = output.choose(entries, Entry::row);
    if entries.is_empty() {
        context.ui.note("There are no requests to show.");
        return Ok(());
    }

    let statuses = || entries.iter().map(|entry| &entry.status);
    let idle: Usd = statuses().filter_map(|status| status.idle_per_hour()).sum();
    if idle > Usd::default() {
        context.ui.note(format!("What is idle costs about {idle} an hour."));
    }
    context.ui.note(footnote(statuses().map(|status| &status.cost), context));
    let early: Vec<_> =
        statuses().filter(|status| status.deadline.is_some_and(|it| it.errs_early)).collect();
    match early[..] {
        [] => {}
        [only] => context.ui.note(format!("For {} the deadline {ERRS_EARLY}.", only.held.name)),
        _ => context
            .ui
            .note(format!("For {} the deadline {ERRS_EARLY}.", counted(early.len(), "request"))),
    }
    if printed.is_narrowed {
        context.ui.note(format!(
            "`{}` shows the rest.",
            context.settings.invocation.command("status NAME")
        ));
    }
    Ok(())
}
