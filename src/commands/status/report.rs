//! The report on one request: where it stands, what can be done, and how to use it.

use super::row::{Details, Entry};
use crate::context::Context;
use crate::domain::choice::{Choice, Consumer, Milestone};
use crate::domain::money::Usd;
use crate::domain::problems::listed;
use crate::domain::time::show_duration;
use crate::ui::wrap;

pub fn write(entry: &Entry, context: &Context) -> String {
    let status = &entry.status;
    let mut lines = vec![format!("{}: {}", status.held.name, entry.summary())];
    let field = |label: &str, value: &str| wrap(&format!("  {label:8}"), value);
    lines.extend(field("State", &life_cycle(&status.state)));
    if let Some(window) = status.held.window {
        let next = status.next_event().map(|next| format!(", {next}")).unwrap_or_default();
        lines.extend(field(
            "Window",
            &format!("{} ({}){next}", context.show_window(window), show_duration(window.length())),
        ));
    }
    if let Some(cost) = &status.cost {
        lines.extend(field("Cost", &cost.to_string()));
    }
    if let Some(usage) = entry.usage() {
        let idle = status.idle_per_hour().filter(|idle| *idle > Usd::default());
        let idle = idle
            .map(|idle| format!("; what is idle costs about {idle} an hour"))
            .unwrap_or_default();
        lines.extend(field("Use", &(usage + &idle)));
    }
    // The reservation can be shared anew, and the request does not follow it.
    let reservation = status.reservations.first();
    let projects = reservation
        .map_or(&status.held.shared_with, |it| &it.shared_with)
        .iter()
        .map(ToString::to_string);
    let users = listed(
        projects.chain(reservation.filter(|it| it.allows_vertex).map(|_| "Vertex AI".into())),
    );
    if !users.is_empty() {
        lines.extend(field("Shared", &format!("with {users}")));
    }
    let actions = entry.details.iter().flat_map(|details| &details.actions);
    for (action, label) in actions.zip(["Cancel", "Delete", "Update"]) {
        // That it cannot be cancelled is worth knowing. The other refusals leave nothing to do.
        if !action.possible && (action.action != "cancel" || !status.stage.is_live()) {
            continue;
        }
        let answer = if action.possible { "yes" } else { "no" };
        lines.extend(field(label, &format!("{answer}: {}", action.note)));
        // A command stays on one line, to be copied.
        lines.extend(action.command.iter().map(|command| format!("{:10}{command}", "")));
    }
    if let Some(deadline) = status.follow_on_by {
        let note = format!(
            "book a follow-on by {}; VMs stop at the end, and must be made again",
            context.show_time(deadline)
        );
        lines.extend(field("Extend", &note));
        if let Some((id, window)) = status.id().zip(status.held.window) {
            let book = context
                .settings
                .invocation
                .in_project("book NAME", &id.project)
                .flag("after", &id.name);
            lines.push(format!(
                "{:10}{}",
                "",
                book.flag("duration", show_duration(window.length()))
            ));
        }
    }
    if let Some(Details { consume: Some(recipe), consumer, .. }) = &entry.details {
        let is_due = status.is_delivered() || *consumer == Consumer::Mig;
        let when = if is_due { "To use it:" } else { "To use it, once it is FULFILLED:" };
        lines.extend([String::new(), when.into(), String::new(), recipe.clone()]);
    }
    lines.join("\n") + "\n"
}

/// The usual path with this state marked, or the state alone if it is off the path.
fn life_cycle(state: &str) -> String {
    let Some(current) = Milestone::read(state) else { return state.into() };
    let step = |step: &Milestone| {
        if *step == current { format!("[{step}]") } else { step.word().to_lowercase() }
    };
    Milestone::ALL.iter().map(step).collect::<Vec<_>>().join(" > ")
}
