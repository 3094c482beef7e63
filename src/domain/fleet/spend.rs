//! Adds up what the fleet costs in each month. A request's cost is spread evenly over the hours of
//! its window.

use std::collections::BTreeMap;

use chrono::{Datelike, NaiveDate};

use super::capacity::Capacity;
use super::status::Status;
use crate::domain::values::money::Usd;
use crate::domain::values::months::in_months;
use crate::domain::values::names::Project;
use crate::domain::values::time::{Time, Window};

#[derive(Default)]
pub struct Month {
    /// The cost of the requests that cannot be cancelled.
    pub locked: Usd,
    /// The part of `locked` that is for time already past.
    pub spent: Usd,
    pub cancellable: Usd,
    /// The names of the requests and reservations that are billed this month at an unknown price.
    pub unpriced: Vec<String>,
}

/// The costs, keyed by project and by the first day of the month in UTC. All that is known of a
/// standing reservation is that it is billed at present, so it is unpriced in the current month.
pub fn by_month<'a>(
    billed: &[&'a Status],
    standing: &[&'a Capacity],
    now: Time,
) -> BTreeMap<(&'a Project, NaiveDate), Month> {
    let mut months = BTreeMap::<_, Month>::new();
    for status in billed {
        for (first_day, share) in status.request.window.into_iter().flat_map(in_months) {
            months.entry((&status.project, first_day)).or_default().add(status, share, now);
        }
    }
    let this_month = now.date_naive().with_day(1).expect("every month has a first day");
    for reservation in standing {
        let month = months.entry((reservation.project(), this_month)).or_default();
        month.unpriced.push(reservation.name().into());
    }
    months
}

impl Month {
    /// Adds the cost of `share`, the part of the request's window that lies in this month.
    fn add(&mut self, status: &Status, share: Window, now: Time) {
        let cost_until = |end: Time| Some(status.cost_of(end - share.start)?.amount);
        let add = |total: &mut Usd, cost| *total = [*total, cost].into_iter().sum();
        match cost_until(share.end) {
            None => self.unpriced.push(status.request.name.clone()),
            Some(cost) if status.is_cancellable() => add(&mut self.cancellable, cost),
            Some(cost) => {
                add(&mut self.locked, cost);
                let spent = cost_until(now.clamp(share.start, share.end));
                add(&mut self.spent, spent.unwrap_or_default());
            }
        }
    }
}
