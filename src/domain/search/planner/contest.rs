//! Which counts could still give the best run, while some of the market is unknown.
//!
//! A count stays in the contest if it would do as well as the best run that is known, were every
//! prospect to turn out free. A prospect *bears on* a count if it could hold a part of such a run.
//! Once no prospect bears on any count that stays, the best known run is the best there is.

use super::search::{Finish, Search};
use super::{OutOfTime, Planner, in_search_order};
use crate::domain::search::need::{Need, Sizing};
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Prospect;

pub struct Contest<'a> {
    need: &'a Need,
    /// Models are ranked by their best runs, so each has a contest of its own.
    sizings_by_model: Vec<Vec<Sizing>>,
}

/// A count that could still win, and the indices of the prospects that bear on it.
struct Contender {
    count: u32,
    prospects: Vec<usize>,
}

impl<'a> Contest<'a> {
    pub fn new(need: &'a Need) -> Self {
        let sizings_by_model =
            need.alternatives.iter().map(|model| in_search_order(need, model)).collect();
        Self { need, sizings_by_model }
    }

    /// Drops the counts that can no longer win, given what the planner knows to be free. For each
    /// prospect, it gives the counts that are worth asking about next.
    pub fn narrow(
        &mut self,
        planner: &Planner,
        prospects: &[&Prospect],
    ) -> Result<Vec<Vec<u32>>, OutOfTime> {
        let mut wanted = vec![Vec::new(); prospects.len()];
        for sizings in &mut self.sizings_by_model {
            for Contender { count, prospects } in narrow(self.need, sizings, planner, prospects)? {
                prospects.iter().for_each(|at| wanted[*at].push(count));
            }
        }
        Ok(wanted)
    }
}

/// Drops from `sizings`, which are of one model, those that cannot win, and gives the rest on which
/// a prospect still bears. If there are none, it gives the best count, with the prospects that
/// could spare it a change of zone.
fn narrow(
    need: &Need,
    sizings: &mut Vec<Sizing>,
    planner: &Planner,
    prospects: &[&Prospect],
) -> Result<Vec<Contender>, OutOfTime> {
    let best = planner
        .best_sizing(need, sizings)?
        .map(|(sizing, finish)| (sizing.waste, sizing.count(), finish));
    let mut contenders = Vec::new();
    let mut for_zones = None;
    for sizing in std::mem::take(sizings) {
        if best.is_some_and(|(waste, ..)| waste < sizing.waste) {
            break;
        }
        // A sizing that wastes less than the best wins however late it ends, so it has no rival.
        let rival = best.filter(|(waste, ..)| *waste == sizing.waste).map(|(.., finish)| finish);
        let count = sizing.count();
        let mut open = bearing_on(&sizing, rival, prospects);
        if best.is_some_and(|(_, best, _)| best == count) {
            for_zones = Some(Contender { count, prospects: open.clone() });
        }
        // A prospect whose time is known to be free in some zone cannot bring the finish forward,
        // unless the run must keep to one zone. At most it saves a change of zone.
        let known = Vec::from_iter(planner.stretches.iter().filter(|it| sizing.fits_in(it)));
        let is_new = |prospect: &Offer| !known.iter().any(|it| it.window.covers(prospect.window));
        open.retain(|at| need.splitting.one_zone || is_new(&prospects[*at].stretch));

        // A prospect is of no use unless the other parts could make up the rest of the run.
        let hoped = open.iter().map(|at| &prospects[*at].stretch);
        let longest = known.iter().copied().chain(hoped).map(|it| it.window.length()).max();
        let rest = longest.unwrap_or_default() * (need.splitting.max_parts as i32 - 1);
        open.retain(|at| prospects[*at].stretch.window.length() + rest >= sizing.length);

        let at_best =
            Search::new(planner, need, &sizing, open.iter().map(|at| &prospects[*at].stretch));
        if at_best.first_finish(rival)?.is_some() {
            sizings.push(sizing);
            contenders.extend((!open.is_empty()).then_some(Contender { count, prospects: open }));
        }
    }
    // Changes of zone only break a tie, so they are settled last, and only for the winner.
    Ok(if contenders.is_empty() { for_zones.into_iter().collect() } else { contenders })
}

/// The indices of the prospects that could have this sizing's count free before the rival ends.
fn bearing_on(sizing: &Sizing, rival: Option<Finish>, prospects: &[&Prospect]) -> Vec<usize> {
    let bears = |Prospect { stretch, counts }: &Prospect| {
        let is_in_time = rival.is_none_or(|it| stretch.window.start.timestamp_millis() < it.at);
        is_in_time && sizing.fits_in(stretch) && counts.contains(&sizing.count())
    };
    (0..prospects.len()).filter(|at| bears(prospects[*at])).collect()
}
