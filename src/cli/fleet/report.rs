//! The report on one request or reservation: where it stands, what can be done, and how to use it.

use super::row::{Details, Item};
use crate::context::Context;
use crate::domain::compute::reservation::Maintenance;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::fleet::status::Status;
use crate::domain::values::choice::{Choice, Consumer, Milestone};
use crate::domain::values::money::Usd;
use crate::domain::values::names::Id;
use crate::domain::values::problems::listed;
use crate::domain::values::time::{Window, show_duration};
use crate::ui::{escape, wrap};

pub fn write(item: &Item, details: &Details, context: &Context) -> String {
    let capacity = &item.capacity;
    let mut lines = vec![format!("{}: {}", capacity.name(), item.summary())];
    lines.extend(item.description().into_iter().flat_map(|it| field("Note", &escape(it, &[]))));
    lines.extend(field("State", &life_cycle(item.state())));
    lines.extend(dates_and_cost(item, context));
    if let Some(usage) = item.usage() {
        let idle = capacity.idle_per_hour().filter(|idle| *idle > Usd::default());
        let idle = idle.map(|idle| format!("; what is idle costs about {idle} an hour"));
        lines.extend(field("Use", &(usage + &idle.unwrap_or_default())));
    }
    if let Some(maintenance) = capacity.maintenance() {
        lines.extend(field("Upkeep", &format!("maintenance {}", when(maintenance, context))));
    }
    lines.extend(sharing(capacity, details, context));
    if let Some(status) = capacity.status()
        && !details.is_borrowed
    {
        lines.extend(actions(status, details));
        lines.extend(follow_on(item, status, context));
    }
    if let Some(instructions) = &details.instructions {
        let is_due = capacity.is_delivered() || details.tool == Consumer::Mig;
        let when = if is_due { "To use it:" } else { "To use it, once it is FULFILLED:" };
        lines.extend([String::new(), when.into(), String::new(), instructions.text.clone()]);
    }
    lines.join("\n") + "\n"
}

/// `is planned for 2027-01-03 00:00 to 2027-01-03 04:00 UTC`
pub fn when(Maintenance { start, end, is_under_way }: Maintenance, context: &Context) -> String {
    match (start, end) {
        (_, Some(end)) if is_under_way => format!("is under way until {}", context.show_time(end)),
        _ if is_under_way => "is under way".into(),
        (Some(start), Some(end)) => {
            format!("is planned for {}", context.show_window(Window { start, end }))
        }
        (Some(start), None) => format!("is planned from {}", context.show_time(start)),
        (None, _) => "is planned, and has no time yet".into(),
    }
}

fn field(label: &str, value: &str) -> Vec<String> {
    wrap(&format!("  {label:8}"), value)
}

/// A command stays on one line, to be copied.
fn command_line(command: impl std::fmt::Display) -> String {
    format!("{:10}{command}", "")
}

fn dates_and_cost(item: &Item, context: &Context) -> Vec<String> {
    let next = item.next_event().map(|next| format!(", {next}")).unwrap_or_default();
    let (dates, cost) = match &item.capacity {
        Capacity::Requested(status, _) => {
            let dates = status.request.window.map(|window| {
                let length = show_duration(window.length());
                field("Window", &format!("{} ({length}){next}", context.show_window(window)))
            });
            (dates, status.cost.as_ref().map(ToString::to_string))
        }
        Capacity::Standing(_, reservation) => {
            let dates =
                reservation.ends.map(|end| field("Until", &(context.show_time(end) + &next)));
            (dates, Some("unknown; it is billed while it exists, used or not".into()))
        }
    };
    dates.into_iter().chain(cost.map(|cost| field("Cost", &cost))).flatten().collect()
}

/// A reservation can be shared anew, and its request does not follow it.
fn sharing(capacity: &Capacity, details: &Details, context: &Context) -> Vec<String> {
    let Some(reservation) = capacity.to_use().into_iter().next() else { return Vec::new() };
    let projects = reservation.shared_with.iter().map(ToString::to_string);
    let users = listed(projects.chain(reservation.allows_vertex.then(|| "Vertex AI".into())));
    if users.is_empty() {
        return Vec::new();
    }
    let mut lines = field("Shared", &format!("with {users}"));
    let is_lent = !reservation.shared_with.is_empty() && !details.is_borrowed;
    if is_lent && let Ok(name) = reservation.name.parse() {
        let command = context.settings.invocation.status_of_shared(capacity.project(), &name);
        lines.push(command_line(format!("There: {command}")));
    }
    lines
}

fn actions(status: &Status, details: &Details) -> Vec<String> {
    let mut lines = Vec::new();
    for (action, label) in details.actions.iter().zip(["Cancel", "Delete", "Update"]) {
        // That it cannot be cancelled is worth knowing. The rest is shown only with a command.
        if action.command.is_some() || (action.action == "cancel" && status.stage.is_live()) {
            let answer = if action.possible { "yes" } else { "no" };
            lines.extend(field(label, &format!("{answer}: {}", action.note)));
            lines.extend(action.command.iter().map(command_line));
        }
    }
    lines
}

fn follow_on(item: &Item, status: &Status, context: &Context) -> Vec<String> {
    let (true, Some(last)) = (status.stage.is_live(), item.follow_on_by) else { return Vec::new() };
    if let Some(next) = item.followed_by() {
        let note = format!("{next} follows it; VMs stop at the end, and must be made again");
        return field("Extend", &note);
    }
    let last = context.show_time(last);
    if item.open_follow_on().is_none() {
        let note = format!("too late: the last moment to book a follow-on passed at {last}");
        return field("Extend", &note);
    }
    let note = format!("book a follow-on by {last}; VMs stop at the end, and must be made again");
    let mut lines = field("Extend", &note);
    if let Some((Id { project, name, .. }, window)) = status.id().zip(status.request.window) {
        let book = context.settings.invocation.in_project("book NAME", &project);
        let book = book.flag("after", name).flag("duration", show_duration(window.length()));
        lines.push(command_line(book));
    }
    lines
}

/// The usual path with this state marked, or the state alone if it is off the path.
fn life_cycle(state: &str) -> String {
    let Some(current) = Milestone::read(state) else { return state.into() };
    let step = |step: &Milestone| {
        if *step == current { format!("[{step}]") } else { step.word().to_lowercase() }
    };
    Milestone::ALL.iter().map(step).collect::<Vec<_>>().join(" > ")
}
