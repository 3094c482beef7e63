//! The way that is paid for already: what is idle in a reservation, or booked.

use chrono::TimeDelta;

use super::{Candidate, Case, Lack, Supply, Way};
use crate::domain::fleet::capacity::Capacity;
use crate::domain::fleet::idle::{self, Idle};
use crate::domain::values::money::Usd;
use crate::domain::values::time::Window;

pub(super) fn candidates(fleet: &[Capacity], case: Case) -> Result<Vec<Candidate>, Lack> {
    let Case { demand, project, catalog, now, .. } = case;
    let idle_for = |run| idle::find(demand, fleet, project, run, catalog);

    let mut lasting = idle_for(Window::lasting(demand.earliest_start(now), demand.need.length));
    lasting.retain(Idle::is_enough);
    if lasting.is_empty() {
        return Err(nearest_miss(idle_for(Window::lasting(now, TimeDelta::zero()))));
    }
    Ok(lasting.into_iter().map(|idle| candidate(idle, case)).collect())
}

/// Without dates, a run is wanted soon. So what is held for later counts only if a new window would
/// start no sooner or, for a run that calendar mode cannot serve, if no other way can.
pub(super) fn is_worth_the_wait(held: &Candidate, rows: &[Candidate], case: Case) -> bool {
    let Case { demand, catalog, now, .. } = case;
    if demand.has_dates(now) || held.start <= Some(now) {
        return true;
    }
    match rows.iter().find(|row| row.way() == Way::Calendar) {
        Some(calendar) => held.start <= calendar.start,
        None => !demand.is_beyond_calendar(catalog, now) || rows.len() == 1,
    }
}

fn candidate(idle: Idle, Case { project, quotas, catalog, .. }: Case) -> Candidate {
    let region = idle.id.zone.region();
    Candidate {
        quota: quotas.for_reserved(project, &region, &idle.machines(catalog)),
        region,
        zone: Some(idle.id.zone.clone()),
        lineup: idle.lineup.clone(),
        start: Some(idle.from),
        cost: Some(Usd::default()),
        supply: Supply::Reserved(idle.into()),
    }
}

/// `idle` is what there is at any time, however briefly.
fn nearest_miss(idle: Vec<Idle>) -> Lack {
    let (enough, too_few): (Vec<_>, Vec<_>) = idle.into_iter().partition(Idle::is_enough);
    if let Some(last) = enough.into_iter().max_by_key(|it| it.until) {
        Lack::EndsTooSoon(last.into())
    } else if let Some(most) = too_few.into_iter().max_by_key(Idle::count) {
        Lack::TooFewIdle(most.into())
    } else {
        Lack::NoneIdle
    }
}
