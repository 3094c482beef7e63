//! The report on one request: where it stands, what can be done, and how to use it.

use super::row::Entry;
use crate::domain::choice::{Choice, Milestone};
use crate::domain::time::{show_duration, show_time};
use crate::ui::wrap;

pub fn write(entry: &Entry) -> String {
    let status = &entry.status;
    let mut lines = vec![format!("{}: {}", status.held.name, entry.summary())];
    let field = |label: &str, value: &str| wrap(&format!("  {label:8}"), value);
    lines.extend(field("State", &life_cycle(&status.state)));
    if let Some(window) = status.held.window {
        let next = status.next_event().map(|next| format!(", {next}")).unwrap_or_default();
        lines.extend(field(
            "Window",
            &format!("{window} ({}){next}", show_duration(window.length())),
        ));
    }
    if let Some(cost) = &status.cost {
        lines.extend(field("Cost", &cost.to_string()));
    }
    let actions = entry.details.iter().flat_map(|details| &details.actions);
    for (action, label) in actions.zip(["Cancel", "Delete", "Update"]) {
        let answer = if action.possible { "yes" } else { "no" };
        lines.extend(field(label, &format!("{answer}: {}", action.note)));
        // A command stays on one line, to be copied.
        lines.extend(action.command.iter().map(|command| format!("{:10}{command}", "")));
    }
    if let Some(deadline) = status.follow_on_by {
        let how =
            "with `gcap book NEW_NAME --after=NAME`. VMs stop at the end, and must be made again";
        lines.extend(field(
            "Extend",
            &format!("book a follow-on by {}, {how}", show_time(deadline)),
        ));
    }
    if let Some(recipe) = entry.details.as_ref().and_then(|details| details.consume.clone()) {
        let is_delivered = status.stage.has_reached(Milestone::Fulfilled);
        let when = if is_delivered { "To use it:" } else { "To use it, once it is FULFILLED:" };
        lines.extend([String::new(), when.into(), String::new(), recipe]);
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
