//! What the requests commit to, shared out over the months of their windows by the hour.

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
    pub locked: Usd,
    /// The part of what is locked that has run already.
    pub spent: Usd,
    pub cancellable: Usd,
    /// The requests and reservations that are billed in it, at a price that is unknown.
    pub unpriced: Vec<String>,
}

/// By project, and by the first day of the month in UTC. Of the reservations that no request made,
/// it is known only that they are billed now.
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
    /// `share` is the part of the request's window that lies in this month.
    fn add(&mut self, status: &Status, share: Window, now: Time) {
        let cost_until = |end: Time| Some(status.cost_of(end - share.start)?.amount);
        let add = |total: &mut Usd, cost| *total = [*total, cost].into_iter().sum();
        match cost_until(share.end) {
            None => self.unpriced.push(status.request.name.clone()),
            Some(cost) if status.deadline.is_some() => add(&mut self.cancellable, cost),
            Some(cost) => {
                add(&mut self.locked, cost);
                let spent = cost_until(now.clamp(share.start, share.end));
                add(&mut self.spent, spent.unwrap_or_default());
            }
        }
    }
}
