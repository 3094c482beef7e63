//! What the requests commit to, shared out over the months of their windows by the hour.

use std::collections::BTreeMap;

use chrono::{Datelike, Months, NaiveDate, NaiveTime};

use super::money::Usd;
use super::names::Project;
use super::status::Status;
use super::time::Window;

/// No window is this long, whatever a reply may say.
const MOST_MONTHS: usize = 1200;

#[derive(Default)]
pub struct Month {
    pub locked: Usd,
    pub cancellable: Usd,
    /// The requests that are billed in it, at a price that is unknown.
    pub unpriced: Vec<String>,
}

/// The requests that are `billed`, by project and by the first day of the month in UTC.
pub fn by_month<'a>(billed: &[&'a Status]) -> BTreeMap<(&'a Project, NaiveDate), Month> {
    let mut months = BTreeMap::<_, Month>::new();
    for status @ Status { project, held, deadline, .. } in billed.iter().copied() {
        for (first_day, share) in held.window.into_iter().flat_map(in_months) {
            let month = months.entry((project, first_day)).or_default();
            let total = if deadline.is_some() { &mut month.cancellable } else { &mut month.locked };
            match status.cost_of(share.length()) {
                Some(cost) => *total = [*total, cost.amount].into_iter().sum(),
                None => month.unpriced.push(held.name.clone()),
            }
        }
    }
    months
}

/// The share of a window in each month, with the first day of that month.
pub fn in_months(window: Window) -> impl Iterator<Item = (NaiveDate, Window)> {
    let next = |day: &NaiveDate| day.checked_add_months(Months::new(1));
    let first_days = std::iter::successors(window.start.date_naive().with_day(1), next);
    first_days.take(MOST_MONTHS).map_while(move |day| {
        let month = month_from(day)?;
        let share = Window { start: window.start.max(month.start), end: window.end.min(month.end) };
        (share.start < share.end).then_some((day, share))
    })
}

/// The month that begins on this day.
pub fn month_from(first_day: NaiveDate) -> Option<Window> {
    let start = first_day.and_time(NaiveTime::MIN).and_utc();
    Some(Window { start, end: start.checked_add_months(Months::new(1))? })
}
