//! Weighs the ways to get some hardware against each other. `workflow/compare` does the asking.
//!
//! - A **way** is one manner in which Google sells hardware, or a reservation that is held already.
//! - The **evidence** is what Google has answered about a demand.
//! - A **candidate** is some hardware that one way has in one place. Each way's best is its
//!   **row**.
//! - A **finalist** is a candidate that keeps to the bounds, so that only its rank keeps it from
//!   being the row.
//! - A **lack** is why a way has no row.
//! - A **ground** is why the first row is first.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`compare`], which is the whole sequence |
//! | `candidate.rs`, `lack.rs` | What a way comes to |
//! | `reserved.rs`, `spot.rs`, `listed.rs`, [`calendar`] | The candidates of each way, best first |
//! | `best.rs` | The dates, the places and the cap, which choose a row among any way's candidates |
//! | [`shortlist`] | The questions to Spot advice that could still change a row |
//! | `order.rs` | The order of the rows |
//! | `tests.rs` | A shortlist against asking every question |

mod best;
pub mod calendar;
mod candidate;
mod lack;
mod listed;
mod order;
mod reserved;
pub mod shortlist;
mod spot;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use self::candidate::{Candidate, Supply, Way};
pub use self::lack::Lack;
pub use self::order::{Ground, Occasion};
use super::catalog::Catalog;
use super::fleet::capacity::Capacity;
use super::search::demand::Demand;
use super::search::offer::Offer;
use super::search::quota::Quotas;
use super::search::spot::Placement;
use super::values::names::{Project, Region};
use super::values::time::Time;

/// What each way is judged by.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub demand: &'a Demand,
    /// The project in which the VMs are to start.
    pub project: &'a Project,
    pub quotas: &'a Quotas,
    pub catalog: &'a Catalog,
    pub now: Time,
}

pub struct Evidence {
    pub fleet: Vec<Capacity>,
    pub placements: Vec<Placement>,
    /// The regions in which the project may start VMs, as far as is known.
    pub regions: BTreeSet<Region>,
    /// The windows that the policies allow, best first.
    pub offers: Result<Vec<Offer>, Lack>,
}

pub struct Comparison {
    /// The best comes first.
    pub rows: Vec<Candidate>,
    /// There is none without a row.
    pub ground: Option<Ground>,
    pub lacks: Vec<(Way, Lack)>,
}

pub fn compare(evidence: Evidence, case: Case) -> Comparison {
    let Evidence { fleet, placements, regions, offers } = evidence;
    let mut ways = vec![(Way::Reserved, reserved::candidates(&fleet, case))];
    ways.extend(acting_at_once(placements, &regions, case));
    ways.push((Way::Calendar, calendar::candidates(offers, case)));

    let mut rows = Vec::new();
    let mut lacks = Vec::new();
    for (way, candidates) in ways {
        match candidates.and_then(|all| best::choose(way, all, case)) {
            Ok(row) => rows.push(row),
            Err(lack) => lacks.push((way, lack)),
        }
    }

    let held = rows.iter().position(|row| row.way() == Way::Reserved);
    if let Some(at) = held.filter(|at| !reserved::is_worth_the_wait(&rows[*at], &rows, case)) {
        lacks.insert(0, (Way::Reserved, Lack::NotSoonest(rows.remove(at).into())));
    }

    let standings = rows.iter().map(Candidate::standing).collect();
    let (ways, ground) = order::order(standings, &case.demand.need);
    rows.sort_by_key(|row| ways.iter().position(|way| *way == row.way()));
    Comparison { rows, ground, lacks }
}

/// The candidates of the ways that go by Spot advice, which also tells where a machine is offered.
fn acting_at_once(
    mut placements: Vec<Placement>,
    regions: &BTreeSet<Region>,
    case: Case,
) -> [(Way, Result<Vec<Candidate>, Lack>); 3] {
    spot::sort(&mut placements, case);
    let mut places = case.demand.places(&placements, case.catalog);
    places.retain(|(zone, _)| regions.contains(&zone.region()));
    [
        (Way::Spot, spot::candidates(placements, case)),
        (Way::FlexStart, listed::flex_start(&places, case)),
        (Way::OnDemand, listed::on_demand(&places, case)),
    ]
}
