//! The four ways to get hardware, side by side. Each way has a file that picks its best row.

pub mod calendar;
pub mod flex_start;
pub mod report;
pub mod reserved;
pub mod row;
pub mod spot;

use crate::context::Context;
use crate::domain::search::demand::Demand;
use crate::domain::search::quota::Quotas;
use crate::domain::values::money::Usd;
use crate::domain::values::names::Project;
use crate::domain::values::time::Time;

const NOT_NOW: &str = "it would start now, which the dates rule out";

/// What each way is judged by.
pub struct Case<'a> {
    pub demand: &'a Demand,
    pub project: &'a Project,
    pub quotas: &'a Quotas,
    pub now: Time,
    pub context: &'a Context,
}

impl Case<'_> {
    /// An unknown cost is over any cap.
    fn can_afford(&self, cost: Option<Usd>) -> bool {
        self.demand.need.max_cost.is_none_or(|cap| cost.is_some_and(|cost| cost <= cap))
    }
}

fn too_dear(costs: impl Iterator<Item = Option<Usd>>) -> String {
    match costs.flatten().min() {
        Some(cost) => format!("it costs about {cost}, which is over --max-cost"),
        None => "its cost is unknown, so --max-cost leaves it out".into(),
    }
}
