//! Splits a run across the stretches that are free, so that it finishes first.
//!
//! A *run* is one count of one model, held for long enough to meet a need. Its *parts* are windows
//! that follow one another, each within one stretch. Its *finish* is the end of its last part, with
//! the number of parts. A *rival* is the finish of the best run so far, and another run must end no
//! later. A *sizing* is a count with the time that it needs, and a *prospect* is what a question
//! that the survey has not yet asked could show to be free.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Planner`], which picks the best run over every model and count |
//! | `search.rs` | The search for the best run of one sizing |
//! | `contest.rs` | [`Contest`], which picks the prospects that are worth asking about |
//! | `tests.rs` | A comparison of the planner with brute force |

mod contest;
mod search;

pub use self::contest::Contest;
use self::search::{Finish, Run, Search};
use super::need::{Alternative, Need, Sizing};
use super::offer::Offer;
use crate::domain::values::time::Time;

pub struct Planner<'a> {
    pub stretches: &'a [Offer],
    /// No part may start after this.
    pub last_start: Time,
    pub is_out_of_time: &'a dyn Fn() -> bool,
}

#[derive(Debug)]
pub struct OutOfTime;

impl Planner<'_> {
    /// The parts of the best run, all of one model and count, or `None` if no run meets the need.
    ///
    /// Each model puts up the run that wastes least and then finishes first. Those runs are ranked
    /// by the need's preference, then by the finish, the fewest VMs (for work only), the fewest
    /// parts, and the fewest changes of zone.
    pub fn best(&self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        let mut runs = Vec::new();
        for model in &need.alternatives {
            let sizings = in_search_order(need, model);
            if let Some((sizing, finish)) = self.best_sizing(need, &sizings)? {
                let Run { parts, zone_changes } =
                    Search::new(self, need, sizing, []).with_fewest_changes(finish)?;
                let count = need.work.map(|_| sizing.count());
                let preference = need.preference(&Vec::from_iter(&parts));
                runs.push(((preference, finish.at, count, finish.parts, zone_changes), parts));
            }
        }
        Ok(runs.into_iter().min_by(|a, b| a.0.cmp(&b.0)).map(|(_, parts)| parts))
    }

    pub fn can_meet(&self, need: &Need) -> Result<bool, OutOfTime> {
        for sizing in need.alternatives.iter().flat_map(|model| in_search_order(need, model)) {
            if Search::new(self, need, &sizing, []).first_finish(None)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The sizing whose run wastes least and then finishes first, with that finish. `sizings` must
    /// be [`in_search_order`]. On a tie the later sizing wins, which has fewer VMs.
    fn best_sizing<'w>(
        &self,
        need: &Need,
        sizings: &'w [Sizing],
    ) -> Result<Option<(&'w Sizing, Finish)>, OutOfTime> {
        let mut best: Option<(&Sizing, Finish)> = None;
        for sizing in sizings {
            if best.is_some_and(|(best, _)| best.waste < sizing.waste) {
                break;
            }
            let rival = best.map(|(_, finish)| finish);
            if let Some(finish) = Search::new(self, need, sizing, []).first_finish(rival)? {
                best = Some((sizing, finish));
            }
        }
        Ok(best)
    }
}

/// One model's sizings, by their waste and then the shortest first. The first is likely to finish
/// first, which spares the others most of their search.
fn in_search_order(need: &Need, model: &Alternative) -> Vec<Sizing> {
    let mut sizings = need.sizings(model);
    sizings.sort_by_key(|sizing| (sizing.waste, sizing.length));
    sizings
}

#[cfg(test)]
mod tests;
