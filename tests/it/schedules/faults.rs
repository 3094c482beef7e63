//! The troubles of one schedule, drawn from its seed.

use fastrand::Rng;
use serde_json::{Value, json};

pub fn scenario(rng: &mut Rng, routes: &[&str], inventory: &Value) -> Value {
    json!({
        "inventory": inventory,
        "faults": Value::from_iter((0..rng.usize(..5)).map(|_| fault(rng, routes))),
        "approval": rng.choice([0, 2, 2, 20]),
        "honour_request_ids": rng.bool(),
        "unique_names": rng.choice(["project", "zone"]),
        "early_cancel": rng.u8(..4) == 0,
        "read_lag": rng.choice([0, 0, 2, 20, 400]),
        "list_lag": rng.choice([0, 2, 60, 900]),
        "rewrites": rng.bool(),
        "denied": Vec::from_iter((rng.u8(..5) == 0).then_some("zoneOperations.get")),
        "drops_descriptions": rng.u8(..4) == 0,
    })
}

/// Faults that a real server or network could have. None reports a refusal of something it did.
fn fault(rng: &mut Rng, routes: &[&str]) -> Value {
    let route = *rng.choice(routes).unwrap();
    let mut fault = match rng.u8(..if route == "insert" { 15 } else { 9 }) {
        0 | 1 => json!({"status": rng.choice([408, 499, 500, 502, 503]), "commit": rng.bool()}),
        2 => {
            json!({"status": rng.choice([403, 429]), "reason": "rateLimitExceeded", "retry_after": rng.u32(..90)})
        }
        3 => json!({"status": rng.choice([400, 401, 403]), "reason": "refused"}),
        4..=6 => json!({"drop": rng.choice(["before", "after"])}),
        7 => json!({"body": rng.choice(["cut", "empty", "html"])}),
        8 => json!({"delay": rng.u32(..400)}),
        9 => json!({"outcome": "internal", "commit": rng.bool()}),
        10 | 11 => json!({"commit_after": rng.u32(1..400), "drop": rng.bool().then_some("after")}),
        _ => json!({"outcome": rng.choice(["error", "declined", "failed", "pending"])}),
    };
    fault["route"] = route.into();
    // A purchase begins with a read of its name in each zone, which must not use up every fault.
    let latest = if route == "get" && rng.bool() { 30 } else { 4 };
    let (first, length) = (rng.usize(1..latest), *rng.choice(&[0, 1, 1, 2, 7, 12]).unwrap());
    fault["attempts"] = (first..first + length).collect();
    fault
}

/// The most seconds for which the scenario itself can keep a new request from showing.
pub fn longest_lag(scenario: &Value) -> i64 {
    let seconds = |value: &Value| value.as_i64().unwrap_or_default();
    let faults = scenario["faults"].as_array().unwrap().iter();
    let commit = faults.map(|fault| seconds(&fault["commit_after"])).max().unwrap_or_default();
    commit + seconds(&scenario["read_lag"]).max(2 * seconds(&scenario["approval"]))
}
