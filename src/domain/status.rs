//! Where a request stands, and what can be done with it, by gcap's reading of Google's rules.

use super::catalog::Catalog;
use super::lifecycle::{DELETE_RULE, Deadline, Holding, Stage, UPDATE_RULE, cancel_rule};
use super::money::Quote;
use super::names::{Id, Project};
use super::need::Need;
use super::time::{Time, show_roughly, show_time};

pub const ERRS_EARLY: &str = "errs early, counted from creation";

pub struct Status {
    pub project: Project,
    pub held: Holding,
    pub stage: Stage,
    /// The procurement status, or `EXPIRED`.
    pub state: String,
    pub deadline: Option<Deadline>,
    pub cost: Option<Quote>,
    /// The last moment to book a window that starts at this one's end.
    pub follow_on_by: Option<Time>,
    now: Time,
}

pub struct Action {
    pub verb: &'static str,
    pub is_possible: bool,
    /// Until when it is possible, or why it is not.
    pub note: String,
}

impl Status {
    pub fn new(project: Project, held: Holding, catalog: &Catalog, now: Time) -> Self {
        Self {
            project,
            stage: held.stage(now),
            state: held.state_at(now).into(),
            deadline: held.cancel_deadline(now),
            cost: held.cost(catalog),
            follow_on_by: follow_on_by(&held, catalog).filter(|by| *by >= now),
            held,
            now,
        }
    }

    /// There is none if the server gave a malformed name or zone.
    pub fn id(&self) -> Option<Id> {
        let (zone, name) = (self.held.zone.parse().ok()?, self.held.name.parse().ok()?);
        Some(Id { project: self.project.clone(), zone, name })
    }

    /// `starts in 9d`
    pub fn next_event(&self) -> Option<String> {
        let window = self.held.window.filter(|_| self.stage.is_live())?;
        Some(if window.start > self.now {
            format!("starts in {}", show_roughly(window.start - self.now))
        } else {
            format!("ends in {}", show_roughly(window.end - self.now))
        })
    }

    pub fn actions(&self) -> [Action; 3] {
        let action = |verb, ruling: Result<String, String>| {
            let is_possible = ruling.is_ok();
            let (Ok(note) | Err(note)) = ruling;
            Action { verb, is_possible, note }
        };
        [
            action("cancel", self.cancel()),
            action("delete", self.delete()),
            action("update", self.update()),
        ]
    }

    fn cancel(&self) -> Result<String, String> {
        match self.deadline {
            Some(Deadline { at, errs_early: true }) => {
                Ok(format!("until {} ({ERRS_EARLY})", show_time(at)))
            }
            Some(Deadline { at, .. }) => Ok(format!("until {}", show_time(at))),
            None if self.stage.is_dead_end() => Err(format!("it is {}", self.state)),
            None if self.held.calendar => Err(cancel_rule()),
            None if self.held.locks.is_some() => Err("it is past its lock time".into()),
            None => Ok("until Google locks it".into()),
        }
    }

    fn delete(&self) -> Result<String, String> {
        if !self.stage.is_live() || self.stage == Stage::Draft {
            Ok("now".into())
        } else {
            Err(DELETE_RULE.into())
        }
    }

    fn update(&self) -> Result<String, String> {
        if self.held.calendar {
            Err(UPDATE_RULE.into())
        } else if self.stage.is_dead_end() {
            Err(format!("it is {}", self.state))
        } else {
            Ok("now, subject to approval".into())
        }
    }
}

fn follow_on_by(held: &Holding, catalog: &Catalog) -> Option<Time> {
    let hardware =
        held.hardware.as_ref().filter(|_| held.calendar && held.reported_stage().is_live())?;
    Some(held.window?.end - Need::default().notice(hardware, catalog))
}
