//! Calendar months in UTC, by which budgets and spending are counted.

use chrono::{Datelike, Months, NaiveDate, NaiveTime};

use super::time::Window;

/// The most months that a window is split into. No real window is as long, but a reply may say so.
const MOST_MONTHS: usize = 1200;

/// Splits a window by month, giving each month's first day and the window's share of that month.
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
