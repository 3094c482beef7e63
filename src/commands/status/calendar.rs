//! Windows and cancel deadlines as an iCalendar file.

use chrono::TimeDelta;
use icalendar::{Calendar, Component, Event, EventLike};
use serde_json::Value;

use super::{ERRS_EARLY, text, time, what};
use crate::domain::names::Project;
use crate::domain::time::Time;
use crate::ui::escape;

/// An event's ID depends on the request's path alone, so importing again updates it.
pub fn write(rows: &[Value], project: &Project, now: Time) -> String {
    let mut calendar = Calendar::new();
    calendar.name(&format!("Reservations in {project}"));
    for row in rows.iter().filter(|row| row["live"] == true || row["state"] == "EXPIRED") {
        let (name, zone) = (text(row, "name"), text(row, "zone"));
        let event = |kind: &str,
                     summary: String,
                     description: String,
                     (start, end): (Time, Time)| {
            let mut event = Event::new();
            event.uid(&escape(&format!("{kind}.{name}.{zone}.{project}@gcap"), &[])).timestamp(now);
            event
                .summary(&escape(&summary, &[]))
                .description(&escape(&description, &[]))
                .starts(start)
                .ends(end)
                .done()
        };
        if let Some(window) = time(row, "startTime").zip(time(row, "endTime")) {
            let state = format!("{} in {project}", text(row, "state"));
            calendar.push(event("window", format!("{name}: {}", what(row)), state, window));
        }
        if let Some(deadline) = time(row, "cancelBy") {
            let caveat = if row["cancelByErrsEarly"] == true {
                format!("; the deadline {ERRS_EARLY}")
            } else {
                String::new()
            };
            let (summary, description) =
                (format!("Last moment to cancel {name}"), what(row) + &caveat);
            calendar.push(event(
                "cancel",
                summary,
                description,
                (deadline, deadline + TimeDelta::seconds(1)),
            ));
        }
    }
    calendar.to_string()
}
