//! Windows and deadlines as an iCalendar file.

use chrono::TimeDelta;
use icalendar::{Alarm, Calendar, Component, Event, EventLike};

use super::row::Entry;
use crate::domain::lifecycle::{Request, Stage};
use crate::domain::status::{ERRS_EARLY, Status};
use crate::domain::time::{Time, Window};
use crate::ui::escape;

/// An event's ID depends on the request's path alone, so importing again updates it.
pub fn write(entries: &[&Entry], projects: &str, now: Time) -> String {
    let mut calendar = Calendar::new();
    calendar.name(&format!("Reservations in {projects}"));
    for entry in entries {
        let Status { project, stage, state, deadline, .. } = &entry.status;
        let Request { name, zone, window, .. } = &entry.status.held;
        if !stage.is_live() && *stage != Stage::Expired {
            continue;
        }
        let uid = |kind: &str| escape(&format!("{kind}.{name}.{zone}.{project}@gcap"), &[]);
        let moment = |time| Window::lasting(time, TimeDelta::seconds(1));
        let event = |kind: &str, summary: String, description: String, window: Window| {
            Event::new()
                .uid(&uid(kind))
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
            let summary = format!("Last moment to cancel {name}");
            let alarm = Alarm::display(&escape(&summary, &[]), -TimeDelta::days(1))
                .uid(&uid("alarm"))
                .timestamp(now)
                .done();
            let mut event = event("cancel", summary, description, moment(deadline.at));
            calendar.push(event.alarm(alarm).done());
        }
        if let Some(last) = entry.status.follow_on_by {
            let summary = format!("Last moment to book a follow-on to {name}");
            calendar.push(event("follow-on", summary, entry.summary(), moment(last)));
        }
    }
    calendar.to_string()
}
