//! What is left of a budget in each month, and the starts that this allows.

use chrono::TimeDelta;

use super::proposal::Charge;
use super::{Policies, cost_in};
use crate::domain::values::money::Usd;
use crate::domain::values::months::{in_months, month_from};
use crate::domain::values::time::{Time, Window};

/// No run that a search can find ends later than this from now.
const AHEAD: TimeDelta = TimeDelta::days(366);

/// The lowest of the policies' budgets, less what is held.
#[derive(Clone)]
pub struct Budget {
    pub file: String,
    /// Each month in order, with what may still be spent in it.
    left: Vec<(Window, Usd)>,
}

impl Budget {
    /// `held` has the charges of the project's billed requests. A month in which one of them has no
    /// price has nothing left.
    pub fn of(policies: &Policies, held: &[Charge], now: Time) -> Option<Self> {
        let (limit, file) = policies.lowest_budget()?;
        let mut left = Vec::new();
        for (first_day, _) in in_months(Window::lasting(now, AHEAD)) {
            let spent = cost_in(first_day, held).unwrap_or(Usd::MAX);
            left.push((month_from(first_day)?, limit.saturating_sub(spent)));
        }
        Some(Self { file: file.into(), left })
    }

    /// Those of `starts` from which a window of this length and hourly cost keeps every month
    /// within the budget. Each range is a first and a last start, and they are in order.
    pub fn starts(&self, starts: Window, length: TimeDelta, hourly_cost: Usd) -> Vec<Window> {
        let mut allowed = Vec::new();
        let mut first = starts.start;
        for (month, left) in &self.left {
            let room = left.time_at(hourly_cost);
            if room < length.min(month.length()) {
                // The window may have its last `room` in this month, or its first.
                let last = month.start + room - length;
                allowed.push(Window { start: first, end: last.min(starts.end) });
                first = first.max(month.end - room);
            }
        }
        allowed.push(Window { start: first, ..starts });
        allowed.retain(|range| range.start <= range.end);
        allowed
    }
}
