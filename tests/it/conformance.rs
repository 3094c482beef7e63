//! Replays the cases in `tests/conformance`, whose README describes them.

use std::sync::LazyLock;

use chrono::{DateTime, TimeDelta, Utc};
use regex_lite::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;
use crate::support::server::{Seen, Server};
use crate::support::stub::Stub;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{(today|now)([+-]\d+)\}\}").unwrap());

fn read(name: &str, now: DateTime<Utc>) -> Value {
    let text = std::fs::read_to_string(format!(
        "{}/tests/conformance/{name}.json",
        env!("CARGO_MANIFEST_DIR")
    ));
    let fill = |found: &Captures| match (&found[1], found[2].parse().unwrap()) {
        ("today", days) => (now + TimeDelta::days(days)).format("%F").to_string(),
        (_, minutes) => (now + TimeDelta::minutes(minutes)).format("%FT%TZ").to_string(),
    };
    serde_json::from_str(&PLACEHOLDER.replace_all(&text.unwrap(), fill)).unwrap()
}

/// Spells one way what the API takes as the same: instants, links and empty parts.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name.clone(), canonical(field)));
            fields.filter(|(_, field)| *field != json!({}) && *field != json!([])).collect()
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::String(text) => match text.parse::<DateTime<Utc>>() {
            Ok(time) => time.to_rfc3339().into(),
            Err(_) => text.trim_start_matches("https://www.googleapis.com/compute/beta/").into(),
        },
        other => other.clone(),
    }
}

/// The cases leave out the `deploymentType: DENSE` that gcloud sends with every question for
/// advice. gcap sends it for VMs alone.
fn expected_write(recorded: &Value) -> Value {
    let mut write = canonical(recorded);
    if let Some(spec) = write.pointer_mut("/body/futureResourcesSpecs/spec")
        && spec["targetResources"]["specificSkuResources"].is_object()
    {
        spec["deploymentType"] = "DENSE".into();
    }
    write
}

fn write(seen: &Seen) -> Value {
    let path = seen.path.trim_start_matches("/compute/beta/");
    let mut write = json!({"method": seen.method, "path": path, "body": seen.json()});
    if let Some(mask) = seen.query.get("updateMask") {
        write["updateMask"] =
            mask.split(',').collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    }
    for name in ["authorization", "x-goog-user-project"]
        .into_iter()
        .filter(|name| seen.headers.contains_key(*name))
    {
        write[name] = seen.header(name).into();
    }
    canonical(&write)
}

fn complaint(case: &Value, world: &Value) -> Option<String> {
    let mut stub = Stub::new(world.clone());
    let server = Server::new(move |seen| stub.answer(seen));
    let mut sandbox = Sandbox::at(&server.address);
    for (name, value) in case["env"].as_object().into_iter().flatten() {
        match value.as_str() {
            // Windows takes its time zone from the system alone.
            Some(_) if name == "TZ" && cfg!(windows) => return None,
            Some(value) => sandbox.set(name, value),
            None => sandbox.unset(name),
        };
    }
    for (name, text) in case["files"].as_object().into_iter().flatten() {
        sandbox.write(name, text.as_str().unwrap());
    }

    let run = sandbox.run(case["args"].as_str().unwrap());
    let is_write = |seen: &&Seen| seen.method != "GET" && !seen.path.contains("/operations/");
    let writes: Vec<_> = server.seen("").iter().filter(is_write).map(write).collect();
    let says = |field: &str| run.err.contains(case[field].as_str().unwrap_or_default());
    let holds = if let Some(pieces) = case["accept"].as_array() {
        let sent = json!(writes).to_string();
        let has = |piece: String| sent.contains(&piece[1..piece.len() - 1]);
        run.exit == 0
            && writes.len() == 1
            && says("warn")
            && pieces.iter().map(Value::to_string).all(has)
    } else if case["refuse"].is_string() {
        run.exit == 2 && writes.is_empty() && says("refuse")
    } else {
        let expected = &case["expect"];
        (0..=2).contains(&run.exit)
            && expected["ok"] == (run.exit == 0)
            && expected["stdout"] == Value::from_iter(run.out.split('\n'))
            && expected["writes"].as_array().unwrap().iter().map(expected_write).eq(writes.clone())
    };
    (!holds).then(|| {
        format!("{}: exit {}\n{}{}{}", case["name"], run.exit, run.out, run.err, json!(writes))
    })
}

fn replay(file: &str, at_least: usize) {
    let now = Utc::now();
    let (cases, world) = (read(file, now), read("world", now));
    let cases = cases.as_array().unwrap();
    let complaints: Vec<_> = cases.iter().filter_map(|case| complaint(case, &world)).collect();
    assert!(cases.len() >= at_least && complaints.is_empty(), "{}", complaints.join("\n\n"));
}

#[test]
fn the_main_commands_match_gcloud() {
    replay("core", 51);
}

#[test]
fn each_limit_holds_on_both_sides() {
    replay("limits", 70);
}

#[test]
fn flags_match_gcloud() {
    replay("flags", 54);
}

#[test]
fn output_matches_gcloud() {
    replay("output", 78);
}

#[test]
fn forms_from_public_scripts_match_gcloud() {
    replay("field", 31);
}

#[test]
fn further_cases_match_gcloud() {
    replay("more", 160);
}
