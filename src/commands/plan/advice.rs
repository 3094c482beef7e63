//! What would make a plan, where there is none.

use chrono::TimeDelta;

use crate::commands::offers::misses;
use crate::context::Context;
use crate::domain::limits::LONGEST;
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::planner::{MOST_PARTS, Splitting};
use crate::domain::problems::counted;
use crate::domain::time::show_duration;
use crate::error::{Error, Exit};
use crate::workflow::near_misses;
use crate::workflow::planning::Supply;

pub fn no_plan(supply: &Supply, need: &Need, project: &Project, context: &Context) -> Error {
    if let Some(error) = misses::incomplete(&supply.market, need) {
        return error;
    }
    let hints = context.online(async |job| {
        // Shorter parts need stretches that have not been asked for yet.
        let loosest = Need {
            splitting: Splitting { max_parts: MOST_PARTS, ..Splitting::default() },
            ..need.clone()
        };
        let is_finer = loosest.for_any_part().length < need.for_any_part().length;
        let finer =
            if is_finer { Some(Supply::survey(job, project, &loosest).await) } else { None };
        let supply = finer.as_ref().unwrap_or(supply);
        let mut hints = looser_splits(supply, need);
        hints.extend(shorter_run(supply, need));
        if hints.is_empty() || need.follows.is_some() {
            let whole = Need { length: need.length.min(LONGEST), ..need.clone() };
            let offers = near_misses::find(job, project, &whole).await;
            hints.extend(offers.iter().map(|offer| misses::on_offer(offer, need)));
        }
        hints
    });
    let (length, parts) =
        (show_duration(need.length), counted(need.splitting.max_parts as usize, "part"));
    Error::new(
        Exit::NoCapacity,
        format!("no plan of {length} for {} in {parts}", misses::wanted(need)),
    )
    .hints(hints.unwrap_or_default())
    .hint(misses::map_hint(need, context))
}

/// Each one change that makes a plan, or else all of them together.
fn looser_splits(supply: &Supply, need: &Need) -> Vec<String> {
    let (asked, free) = (need.splitting, Splitting::default());
    let works = |splitting: &Splitting| {
        supply.best(&Need { splitting: *splitting, ..need.clone() }).is_some()
    };
    let fewest_parts = |splitting: Splitting| {
        (asked.max_parts..=MOST_PARTS)
            .map(|max_parts| Splitting { max_parts, ..splitting })
            .find(works)
    };
    let mut changes =
        Vec::from_iter(fewest_parts(asked).map(|it| format!("--max-parts={}", it.max_parts)));
    for (splitting, change) in [
        (Splitting { min_part: free.min_part, ..asked }, "--min-part=1d"),
        (Splitting { max_gap: None, ..asked }, "leaving out --max-gap"),
        (Splitting { one_zone: false, ..asked }, "leaving out --one-zone"),
    ] {
        if splitting != asked && works(&splitting) {
            changes.push(change.into());
        }
    }
    if changes.is_empty()
        && let Some(Splitting { max_parts, .. }) = fewest_parts(free)
    {
        changes.push(format!("--max-parts={max_parts}, without the other limits on parts,"));
    }
    changes.into_iter().map(|change| format!("{change} makes a plan")).collect()
}

fn shorter_run(supply: &Supply, need: &Need) -> Option<String> {
    let days = Vec::from_iter(
        (1..=need.length.num_days())
            .map(TimeDelta::days)
            .filter(|it| *it >= need.splitting.min_part),
    );
    let works =
        |length: &TimeDelta| supply.best(&Need { length: *length, ..need.clone() }).is_some();
    let longest = days[..days.partition_point(works)].last().filter(|length| works(length))?;
    Some(format!("--duration={} makes a plan", show_duration(*longest)))
}
