//! The planner against brute force, on markets small enough to try every run.

use chrono::TimeDelta;
use proptest::prelude::*;

use super::*;
use crate::domain::catalog::Catalog;
use crate::domain::search::need::{Alternative, Splitting};
use crate::domain::values::time::Window;

/// Every time and length in these tests is a whole number of ticks.
const TICK: TimeDelta = TimeDelta::hours(12);
const LAST_START: i32 = 20;

/// The finish, the number of parts, and the changes of zone.
type Rank = (Time, u32, u32);

fn at(ticks: i32) -> Time {
    Time::UNIX_EPOCH + TICK * ticks
}

fn rank(parts: &[Offer]) -> Rank {
    let changes = parts.windows(2).filter(|pair| pair[0].zone != pair[1].zone).count();
    (parts[parts.len() - 1].window.end, parts.len() as u32, changes as u32)
}

/// Whether these are the first parts of a run that keeps every rule.
fn is_allowed(parts: &[Offer], stretches: &[Offer], need: &Need) -> bool {
    let Splitting { max_parts, min_part, max_gap, one_zone } = need.splitting;
    let is_free = |part: &Offer| {
        stretches.iter().any(|it| it.zone == part.zone && it.window.covers(part.window))
    };
    let follows = |pair: &[Offer]| {
        let gap = pair[1].window.start - pair[0].window.end;
        gap >= TimeDelta::zero()
            && max_gap.is_none_or(|most| gap <= most)
            && (!one_zone || pair[0].zone == pair[1].zone)
    };
    let odd = parts.iter().filter(|part| part.window.length().num_hours() % 24 != 0).count() as i64;
    parts.len() <= max_parts as usize
        && odd <= need.length.num_hours() % 24 / 12
        && need.bounds.start.to.is_none_or(|to| parts[0].window.start <= to)
        && parts.iter().all(|part| {
            is_free(part) && part.window.length() >= min_part && part.window.start <= at(LAST_START)
        })
        && parts.windows(2).all(follows)
}

fn brute_force(
    parts: &mut Vec<Offer>,
    left: i32,
    stretches: &[Offer],
    need: &Need,
) -> Option<Rank> {
    if left == 0 {
        return Some(rank(parts));
    }
    let mut ranks = Vec::new();
    for stretch in stretches {
        for (start, length) in
            (0..=LAST_START).flat_map(|start| (1..=left).map(move |length| (start, length)))
        {
            let window = Window { start: at(start), end: at(start + length) };
            if stretch.window.covers(window) {
                parts.push(Offer { window, ..stretch.clone() });
                if is_allowed(parts, stretches, need) {
                    ranks.extend(brute_force(parts, left - length, stretches, need));
                }
                parts.pop();
            }
        }
    }
    ranks.into_iter().min()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_run_is_better(
        free in prop::collection::vec((0..3_usize, 0..22, 2..8), 2..7),
        length in 3..12,
        (max_parts, min_part, max_gap) in (1..5_u32, 2..5, prop::option::of(0..4)),
        (one_zone, start_before) in (prop::bool::weighted(0.2), prop::option::weighted(0.2, 0..10)),
    ) {
        let catalog = Catalog::built_in();
        let alternative =
            Alternative::new(catalog.machines("a4-highgpu-8g".parse().unwrap(), 1, None), &catalog);
        let stretch = |(zone, start, ticks): (usize, i32, i32)| {
            let zone = format!("us-east1-{}", ["a", "b", "c"][zone]).parse().unwrap();
            alternative.offer(zone, Window { start: at(start), end: at(start + ticks) })
        };
        let stretches: Vec<_> = free.into_iter().map(stretch).collect();
        let splitting = Splitting {
            max_parts,
            min_part: TICK * min_part,
            max_gap: max_gap.map(|gap| TICK * gap),
            one_zone,
        };
        let mut need = Need {
            alternatives: vec![alternative],
            length: TICK * length,
            splitting,
            ..Need::default()
        };
        need.bounds.start.to = start_before.map(at);

        let mut planner =
            Planner { stretches: &stretches, last_start: at(LAST_START), is_out_of_time: &|| true };
        prop_assert!(planner.best(&need).is_err());
        planner.is_out_of_time = &|| false;
        let planned = planner.best(&need).unwrap();
        prop_assert_eq!(
            planned.as_deref().map(rank),
            brute_force(&mut Vec::new(), length, &stretches, &need)
        );
        if let Some(parts) = planned {
            prop_assert!(is_allowed(&parts, &stretches, &need), "{parts:?}");
            prop_assert_eq!(
                parts.iter().map(|part| part.window.length()).sum::<TimeDelta>(),
                need.length
            );
        }
    }
}
