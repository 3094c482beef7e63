//! Where a request stands, and what can be done with it, by gcap's reading of Google's rules.

use chrono::{DurationRound, TimeDelta};

use crate::domain::catalog::Catalog;
use crate::domain::compute::request::{
    CancelDeadline, DELETE_RULE, LOCK_RULE, Request, Stage, UPDATE_RULE, cancel_rule,
};
use crate::domain::policy::Policies;
use crate::domain::search::need::Need;
use crate::domain::values::choice::Milestone;
use crate::domain::values::money::Quote;
use crate::domain::values::names::{Id, Project};
use crate::domain::values::time::Time;
use crate::timezone::TimeZone;

/// Said of a deadline that gcap counts from a request's creation. Google counts from the approval,
/// whose time the API does not give, so the true deadline is a little later.
pub const ERRS_EARLY: &str = "errs early, counted from creation";

/// A request as it stands at one moment.
pub struct Status {
    pub project: Project,
    pub request: Request,
    pub stage: Stage,
    /// Google's procurement status, or `EXPIRED` if the window of a live request has ended.
    pub state: String,
    /// The last moment to cancel, if that is known and still to come.
    pub deadline: Option<CancelDeadline>,
    /// The cost of the whole window.
    pub cost: Option<Quote>,
    /// The price of one VM or chip, if the request is billed and its price is known.
    pub hourly_price: Option<Quote>,
    /// The booking that starts at its end, where the project's other requests have been read.
    pub followed_by: Option<String>,
    now: Time,
}

/// Whether a request can be cancelled, deleted or updated.
pub struct Action {
    pub verb: &'static str,
    pub is_possible: bool,
    /// Until when the action is possible, or why it is not.
    pub note: String,
}

impl Status {
    pub fn new(project: Project, request: Request, catalog: &Catalog, now: Time) -> Self {
        let hourly_price = request.hourly_price(catalog, now);
        let cost =
            || hourly_price.as_ref()?.for_hours(request.billed_count(), request.window?.length());
        Self {
            stage: request.stage(now),
            state: request.state_at(now).into(),
            deadline: request.cancel_deadline(now),
            cost: cost(),
            hourly_price,
            followed_by: None,
            project,
            request,
            now,
        }
    }

    /// Whether the capacity is there now, to be used.
    pub fn is_delivered(&self) -> bool {
        self.stage.has_reached(Milestone::Fulfilled)
            || (self.has_started() && self.stage == Stage::PartlyFailed)
    }

    /// Whether Google has begun to fill its reservations.
    pub fn is_filling(&self) -> bool {
        self.stage.has_reached(Milestone::Provisioning) || (self.has_started() && self.is_billed())
    }

    pub fn has_started(&self) -> bool {
        self.request.window.is_some_and(|window| window.start <= self.now)
    }

    /// The last moment to book a window that starts when this calendar request ends. The moment may
    /// have passed.
    pub fn follow_on_by(&self, catalog: &Catalog, policies: &Policies) -> Option<Time> {
        let (true, Some(hardware)) = (self.request.calendar, &self.request.hardware) else {
            return None;
        };
        let cancellable = policies.readable.iter().any(|policy| policy.cancellable);
        let notice = Need { cancellable, ..Need::default() }.notice(hardware, catalog);
        // The time is rounded down because a search counts its notice from the next whole minute.
        (self.request.window?.end - notice).duration_trunc(TimeDelta::minutes(1)).ok()
    }

    pub fn id(&self) -> Option<Id> {
        self.request.id(&self.project)
    }

    pub fn is_billed(&self) -> bool {
        self.request.is_billed(self.now)
    }

    pub fn cost_of(&self, length: TimeDelta) -> Option<Quote> {
        self.hourly_price.as_ref()?.for_hours(self.request.billed_count(), length)
    }

    /// True if the rules allow a cancel, which they may although no deadline is known yet.
    pub fn is_cancellable(&self) -> bool {
        self.cancel_ruling(&TimeZone::Utc).is_ok()
    }

    pub fn may_yet_be_cancelled(&self) -> bool {
        self.request.may_yet_be_cancelled(self.now)
    }

    pub fn actions(&self, time_zone: &TimeZone) -> [Action; 3] {
        let action = |verb, ruling: Result<String, String>| {
            let is_possible = ruling.is_ok();
            let (Ok(note) | Err(note)) = ruling;
            Action { verb, is_possible, note }
        };
        [
            action("cancel", self.cancel_ruling(time_zone)),
            action("delete", self.delete_ruling()),
            action("update", self.update_ruling()),
        ]
    }

    /// Says until when the request can be cancelled, or why it cannot.
    fn cancel_ruling(&self, time_zone: &TimeZone) -> Result<String, String> {
        match self.deadline {
            Some(CancelDeadline { at, errs_early: true }) => {
                Ok(format!("until {} ({ERRS_EARLY})", time_zone.show(at)))
            }
            Some(CancelDeadline { at, .. }) => Ok(format!("until {}", time_zone.show(at))),
            None if self.is_declined_outside_calendar_mode() => Ok("now".into()),
            None if self.stage.is_dead_end() => Err(format!("it is {}", self.state)),
            None if self.request.calendar => Err(cancel_rule()),
            None if self.stage == Stage::Draft => Err("a draft holds nothing".into()),
            None if self.request.is_locked(self.now) => Err("it is past its lock time".into()),
            None => Ok("until Google locks it".into()),
        }
    }

    fn delete_ruling(&self) -> Result<String, String> {
        if !self.stage.is_live() || self.stage == Stage::Draft {
            Ok("now".into())
        } else if self.request.calendar {
            Err(DELETE_RULE.into())
        } else if self.request.is_locked(self.now) || self.stage.is_dead_end() {
            Err(LOCK_RULE.into())
        } else {
            Ok("until Google locks it".into())
        }
    }

    fn update_ruling(&self) -> Result<String, String> {
        if self.request.calendar {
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
        self.stage == Stage::Declined && !self.request.calendar
    }
}
