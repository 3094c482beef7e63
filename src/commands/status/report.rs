//! The report on one request: where it stands, what can be done, and how to use it.

use serde_json::{Value, json};

use super::{ERRS_EARLY, text, time, what};
use crate::context::Context;
use crate::domain::choice::{Choice, Consumer, Milestone};
use crate::domain::consume::recipe;
use crate::domain::lifecycle::{DELETE_RULE, Holding, Stage, UPDATE_RULE, cancel_rule};
use crate::domain::limits::AS_OF;
use crate::domain::money::Usd;
use crate::domain::names::{Id, Project};
use crate::domain::time::{Window, show_duration, show_time};
use crate::ui::wrap;

/// Adds `actions` and `consume` to a row, by gcap's reading of the rules.
pub fn add_advice(
    row: &mut Value,
    held: &Holding,
    project: &Project,
    consumer: Consumer,
    context: &Context,
) {
    let (now, program) = (context.now(), context.program());
    let stage = held.stage(now);
    let ended = || format!("it is {}", held.state_at(now));
    let cancel = match held.cancel_deadline(now) {
        Some(deadline) if deadline.errs_early => {
            Ok(format!("until {} ({ERRS_EARLY})", show_time(deadline.at)))
        }
        Some(deadline) => Ok(format!("until {}", show_time(deadline.at))),
        None if stage.is_dead_end() => Err(ended()),
        None if held.calendar => Err(cancel_rule()),
        None if held.locks.is_some() => Err("it is past its lock time".into()),
        None => Ok("until Google locks it".into()),
    };
    let delete = if !stage.is_live() || stage == Stage::Draft {
        Ok("now".into())
    } else {
        Err(DELETE_RULE.into())
    };
    let update = match () {
        () if held.calendar => Err(UPDATE_RULE.into()),
        () if stage.is_dead_end() => Err(ended()),
        () => Ok("now, subject to approval".into()),
    };
    let id = held.zone.parse().ok().zip(held.name.parse().ok()).map(|(zone, name)| Id {
        project: project.clone(),
        zone,
        name,
    });
    let action = |(verb, verdict): (&str, Result<String, String>)| {
        let command = id.as_ref().filter(|_| verdict.is_ok()).map(|id| id.command(program, verb));
        json!({
            "action": verb,
            "possible": verdict.is_ok(),
            "note": verdict.unwrap_or_else(|why| why),
            "command": command,
        })
    };
    row["actions"] =
        [("cancel", cancel), ("delete", delete), ("update", update)].map(action).into();
    row["consume"] = recipe(held, project, consumer).filter(|_| stage.is_live()).into();
}

pub fn write(row: &Value) -> String {
    let mut lines = vec![format!("{}: {}", text(row, "name"), what(row))];
    let field = |label: &str, value: &str| wrap(&format!("  {label:8}"), value);
    lines.extend(field("State", &life_cycle(text(row, "state"))));
    if let Some((start, end)) = time(row, "startTime").zip(time(row, "endTime")) {
        let (window, length) = (Window { start, end }, show_duration(end - start));
        let next = row["next"].as_str().map(|next| format!(", {next}")).unwrap_or_default();
        lines.extend(field("Window", &format!("{window} ({length}){next}")));
    }
    if let Some(cost) = row["estimatedCostUsd"].as_u64().map(|dollars| Usd::cents(dollars * 100)) {
        lines.extend(field("Cost", &format!("about {cost} at the list price of {AS_OF}")));
    }
    let actions = row["actions"].as_array().into_iter().flatten();
    for (action, label) in actions.zip(["Cancel", "Delete", "Update"]) {
        let verdict = if action["possible"] == true { "yes" } else { "no" };
        lines.extend(field(label, &format!("{verdict}: {}", text(action, "note"))));
        // A command stays on one line, to be copied.
        lines.extend(action["command"].as_str().map(|command| format!("{:10}{command}", "")));
    }
    if let Some(recipe) = row["consume"].as_str() {
        let when = if row["state"] == "FULFILLED" {
            "To use it:"
        } else {
            "To use it, once it is FULFILLED:"
        };
        lines.extend([String::new(), when.into(), String::new(), recipe.into()]);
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
