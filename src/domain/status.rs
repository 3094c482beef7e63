//! Where a request stands, and what can be done with it, by gcap's reading of Google's rules.

use chrono::TimeDelta;

use super::catalog::Catalog;
use super::choice::Milestone;
use super::lifecycle::{
    DELETE_RULE, Deadline, LOCK_RULE, Request, Stage, UPDATE_RULE, cancel_rule,
};
use super::money::{Quote, Usd};
use super::names::{Id, Project};
use super::need::Need;
use super::reservation::Reservation;
use super::time::{Time, show_roughly};
use crate::timezone::TimeZone;

pub const ERRS_EARLY: &str = "errs early, counted from creation";

pub struct Status {
    pub project: Project,
    pub held: Request,
    pub stage: Stage,
    /// The procurement status, or `EXPIRED`.
    pub state: String,
    pub deadline: Option<Deadline>,
    pub cost: Option<Quote>,
    /// The last moment to book a window that starts at this one's end.
    pub follow_on_by: Option<Time>,
    pub hourly_price: Option<Quote>,
    /// Those that it has made, as far as they could be read.
    pub reservations: Vec<Reservation>,
    now: Time,
}

pub struct Action {
    pub verb: &'static str,
    pub is_possible: bool,
    /// Until when it is possible, or why it is not.
    pub note: String,
}

impl Status {
    pub fn new(
        project: Project,
        held: Request,
        reservations: &[Reservation],
        catalog: &Catalog,
        now: Time,
    ) -> Self {
        let hourly_price = held.hourly_price(catalog, now);
        let cost = || hourly_price.as_ref()?.times(held.units(), held.window?.length());
        Self {
            stage: held.stage(now),
            state: held.state_at(now).into(),
            deadline: held.cancel_deadline(now),
            cost: cost(),
            hourly_price,
            reservations: reservations
                .iter()
                .filter(|one| one.belongs_to(&held, &project))
                .cloned()
                .collect(),
            follow_on_by: follow_on_by(&held, catalog).filter(|by| *by >= now),
            project,
            held,
            now,
        }
    }

    /// Whether the capacity is there now, to be used.
    pub fn is_delivered(&self) -> bool {
        let has_started = self.held.window.is_some_and(|window| window.start <= self.now);
        self.stage.has_reached(Milestone::Fulfilled)
            || (has_started && self.stage == Stage::PartlyFailed)
    }

    pub fn in_use(&self) -> Option<u32> {
        self.total(|reservation| reservation.in_use)
    }

    /// Those that are paid for, and that Google cannot supply just now.
    pub fn unavailable(&self) -> Option<u32> {
        let usable = self.total(|it| Some(it.assured?.max(it.in_use.unwrap_or_default())))?;
        Some(self.held.count()?.saturating_sub(usable))
    }

    pub fn usable(&self) -> Option<u32> {
        Some(self.held.count()? - self.unavailable().unwrap_or_default())
    }

    pub fn idle_per_hour(&self) -> Option<Usd> {
        let idle = self.usable()?.saturating_sub(self.in_use()?);
        self.hourly_price.as_ref()?.amount.times(idle)
    }

    /// Unknown until it is delivered, and unless every one of its reservations has been read.
    fn total(&self, figure: impl Fn(&Reservation) -> Option<u32>) -> Option<u32> {
        let is_read = !self.reservations.is_empty()
            && self.reservations.len() == self.held.reservations().count();
        let counts = self.reservations.iter().map(|reservation| figure(reservation).map(u64::from));
        counts.sum::<Option<u64>>().filter(|_| is_read && self.is_delivered())?.try_into().ok()
    }

    /// The worst among its reservations.
    pub fn health(&self) -> Option<&str> {
        let known =
            self.reservations.iter().filter_map(|reservation| reservation.health.as_deref());
        known.max_by_key(|health| *health != "HEALTHY").filter(|_| self.is_delivered())
    }

    pub fn id(&self) -> Option<Id> {
        self.held.id(&self.project)
    }

    pub fn is_billed(&self) -> bool {
        self.held.is_billed(self.now)
    }

    pub fn cost_of(&self, length: TimeDelta) -> Option<Quote> {
        self.hourly_price.as_ref()?.times(self.held.units(), length)
    }

    /// Whether a cancel is worth sending. gcap's deadline errs early, and Google has the last word.
    pub fn may_yet_be_cancelled(&self) -> bool {
        let is_undecided =
            !self.stage.has_reached(Milestone::Approved) && !self.stage.is_dead_end();
        is_undecided
            || self.cancel(&TimeZone::Utc).is_ok()
            || self.held.cancel_deadline(self.now - TimeDelta::hours(1)).is_some()
    }

    /// `starts in 9d`
    pub fn next_event(&self) -> Option<String> {
        let window = self.held.window.filter(|_| self.stage.is_live())?;
        Some(if self.stage == Stage::Draft {
            "not submitted".into()
        } else if window.start > self.now {
            format!("starts in {}", show_roughly(window.start - self.now))
        } else {
            format!("ends in {}", show_roughly(window.end - self.now))
        })
    }

    pub fn actions(&self, zone: &TimeZone) -> [Action; 3] {
        let action = |verb, ruling: Result<String, String>| {
            let is_possible = ruling.is_ok();
            let (Ok(note) | Err(note)) = ruling;
            Action { verb, is_possible, note }
        };
        [
            action("cancel", self.cancel(zone)),
            action("delete", self.delete()),
            action("update", self.update()),
        ]
    }

    fn cancel(&self, zone: &TimeZone) -> Result<String, String> {
        match self.deadline {
            Some(Deadline { at, errs_early: true }) => {
                Ok(format!("until {} ({ERRS_EARLY})", zone.show(at)))
            }
            Some(Deadline { at, .. }) => Ok(format!("until {}", zone.show(at))),
            None if self.is_declined_outside_calendar_mode() => Ok("now".into()),
            None if self.stage.is_dead_end() => Err(format!("it is {}", self.state)),
            None if self.held.calendar => Err(cancel_rule()),
            None if self.stage == Stage::Draft => Err("a draft holds nothing".into()),
            None if self.held.is_locked(self.now) => Err("it is past its lock time".into()),
            None => Ok("until Google locks it".into()),
        }
    }

    fn delete(&self) -> Result<String, String> {
        if !self.stage.is_live() || self.stage == Stage::Draft {
            Ok("now".into())
        } else if self.held.calendar {
            Err(DELETE_RULE.into())
        } else if self.held.is_locked(self.now) || self.stage.is_dead_end() {
            Err(LOCK_RULE.into())
        } else {
            Ok("until Google locks it".into())
        }
    }

    fn update(&self) -> Result<String, String> {
        if self.held.calendar {
            Err(UPDATE_RULE.into())
        } else if self.stage == Stage::Draft {
            Ok("now; a draft does nothing until it is submitted".into())
        } else if self.stage.is_dead_end() && !self.is_declined_outside_calendar_mode() {
            Err(format!("it is {}", self.state))
        } else {
            Ok("now, subject to approval".into())
        }
    }

    fn is_declined_outside_calendar_mode(&self) -> bool {
        self.stage == Stage::Declined && !self.held.calendar
    }
}

fn follow_on_by(held: &Request, catalog: &Catalog) -> Option<Time> {
    let hardware =
        held.hardware.as_ref().filter(|_| held.calendar && held.reported_stage().is_live())?;
    Some(held.window?.end - Need::default().notice(hardware, catalog))
}
