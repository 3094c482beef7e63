//! Windows and cancel deadlines as an iCalendar file.

use chrono::TimeDelta;
use icalendar::{Calendar, Component, Event, EventLike};

use super::row::Entry;
use crate::domain::lifecycle::{Holding, Stage};
use crate::domain::status::{ERRS_EARLY, Status};
use crate::domain::time::{Time, Window};
use crate::ui::escape;

/// An event's ID depends on the request's path alone, so importing again updates it.
pub fn write(entries: &[&Entry], projects: &str, now: Time) -> String {
    let mut calendar = Calendar::new();
    calendar.name(&format!("Reservations in {projects}"));
    for entry in entries {
        let Status { project, stage, state, deadline, .. } = &entry.status;
        let Holding { name, zone, window, .. } = &entry.status.held;
        if !stage.is_live() && *stage != Stage::Expired {
            continue;
        }
        let event = |kind: &str, summary: String, description: String, window: Window| {
            Event::new()
                .uid(&escape(&format!("{kind}.{name}.{zone}.{project}@gcap"), &[]))
                .timestamp(now)
                .summary(&escape(&summary, &[]))
                .description(&escape(&description, &[]))
                .starts(window.start)
                .ends(window.end)
                .done()
        };
        if let Some(window) = *window {
            let summary = format!("{name}: {}", entry.summary());
            calendar.push(event("window", summary, format!("{state} in {project}"), window));
        }
        if let Some(deadline) = deadline {
            let mut description = entry.summary();
            if deadline.errs_early {
                description += &format!("; the deadline {ERRS_EARLY}");
            }
            let moment = Window { start: deadline.at, end: deadline.at + TimeDelta::seconds(1) };
            calendar.push(event(
                "cancel",
                format!("Last moment to cancel {name}"),
                description,
                moment,
            ));
        }
    }
    calendar.to_string()
}
