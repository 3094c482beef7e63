//! How users have seen Google rewrite a request as it stores it.

use std::ops::Range;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::wire::{Time, number, stamp};

pub fn apply(request: &mut Value, window: &Range<Time>) {
    request["timeWindow"] = json!({"startTime": stamp(window.start), "endTime": stamp(window.end)});
    if let Some(seconds) = number(&request["autoCreatedReservationsDuration"]["seconds"]) {
        let end = window.start + TimeDelta::seconds(seconds.into());
        request["autoCreatedReservationsDeleteTime"] = stamp(end).into();
    }
    if let Some(Value::Object(projects)) = request.pointer_mut("/shareSettings/projectMap") {
        let numbers = projects.keys().map(|id| project_number(id));
        *projects = numbers.map(|number| (number.clone(), json!({"projectId": number}))).collect();
    }
    let dropped = ["autoDeleteAutoCreatedReservations", "autoCreatedReservationsDuration"];
    if let Value::Object(fields) = request {
        fields.retain(|name, value| *value != false && !dropped.contains(&name.as_str()));
    }
}

/// Made up from the ID, and the same on every run.
pub fn project_number(id: &str) -> String {
    if id.parse::<u64>().is_ok() {
        return id.into();
    }
    let hash =
        id.bytes().fold(0_u64, |hash, byte| (hash * 131 + u64::from(byte)) % 899_999_999_999);
    (100_000_000_000 + hash).to_string()
}
