//! The default table of `status`, and the notes under it.

use super::report;
use super::row::Item;
use crate::cli::output::{Output, Table, footnote};
use crate::context::Context;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::fleet::status::ERRS_EARLY;
use crate::domain::values::money::Usd;
use crate::domain::values::problems::counted;
use crate::domain::values::time::Time;
use crate::error::Result;

pub const CANCEL_BY: &str = "cancelBy.date('%b %d %H:%M', tz=CHOSEN, undefined=-):label=CANCEL_BY";

pub fn table(has_projects: bool) -> Table {
    Table::from(if has_projects { "name, project" } else { "name" })
        .before(4, "format('{0}x {1}', count, hardware):label=HARDWARE")
        .before(3, "zone")
        .before(1, "state, _cells.usage:label=USE:optional, next")
        .since(1, "_cells.now:label=NOW")
        .before(5, CANCEL_BY)
        .before(2, "estimatedCostUsd.format('${0:,}').yesno(no=-):label=COST:align=right")
}

pub fn print(items: &[Item], output: &Output, context: &Context) -> Result {
    let printed = output.rows(items.iter().map(Item::row))?;
    let note = |line: String| context.ui.note(line);
    let shown = Vec::from_iter(output.choose(items, Item::row).iter().map(|it| &it.capacity));
    if shown.is_empty() {
        if !items.is_empty() {
            note("No row matches.".into());
        }
        return Ok(());
    }

    idle_cost(&shown).into_iter().for_each(note);
    let planned = shown.iter().filter_map(|it| Some((it.maintenance()?, it.name())));
    if let Some((next, name)) = planned.min_by_key(|(it, _)| it.start.unwrap_or(Time::MAX_UTC)) {
        note(format!("Maintenance of {name} {}.", report::when(next, context)));
    }
    note(footnote(shown.iter().filter_map(|it| Some(&it.status()?.cost)), context));
    let errs_early =
        |it: &Capacity| it.status().and_then(|it| it.deadline).is_some_and(|it| it.errs_early);
    if let Some(early) = named(&shown, errs_early, "request") {
        note(format!("For {early} the deadline {ERRS_EARLY}."));
    }
    if printed.is_narrowed {
        note(format!("`{}` shows the rest.", context.settings.invocation.command("status NAME")));
    }
    Ok(())
}

fn idle_cost(shown: &[&Capacity]) -> Option<String> {
    let cost: Usd = shown.iter().filter_map(|it| it.idle_per_hour()).sum();
    let is_unpriced = |it: &Capacity| {
        it.usage().is_some_and(|usage| usage.idle() > 0) && it.idle_per_hour().is_none()
    };
    match (cost > Usd::default(), named(shown, is_unpriced, "row")) {
        (true, None) => Some(format!("What is idle costs about {cost} an hour.")),
        (true, Some(unpriced)) => Some(format!(
            "What is idle costs about {cost} an hour, and an unknown sum in {unpriced}."
        )),
        (false, unpriced) => {
            Some(format!("What is idle in {} is billed too, at an unknown price.", unpriced?))
        }
    }
}

/// The name of the one that is such, or how many are.
fn named(all: &[&Capacity], is_such: impl Fn(&Capacity) -> bool, noun: &str) -> Option<String> {
    match Vec::from_iter(all.iter().filter(|it| is_such(it)))[..] {
        [] => None,
        [only] => Some(only.name().into()),
        ref several => Some(counted(several.len(), noun)),
    }
}
