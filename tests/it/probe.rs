//! `doctor` on buying, and `doctor --probe` against an emulator with each other habit.

use serde_json::Value;

use crate::support::Run;
use crate::support::lab::{Lab, capture};

const SUPPLY: &str = "inventory: [
  {zone: us-east5-a, hardware: V6E, count: 64, until: +20d},
  {zone: us-east5-b, hardware: V6E, count: 64},
  {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8},
  {zone: us-west4-a, hardware: h4d-standard-192, count: 8}]
requests: [{name: x, zone: us-east5-b, hardware: V6E, count: 4, start: +9d, duration: 7d}]";

fn doctor(lab: &Lab, flags: &str) -> Run {
    let root = format!("http://{}/", lab.address);
    let program = lab.program(&format!("doctor --format=json {flags}"));
    capture(program.env("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER", root))
}

/// The checks that have this status, each once.
fn with_status(run: &Run, status: &str) -> Vec<String> {
    let rows = run.json().as_array().unwrap().clone();
    let rows = rows.iter().filter(|row| row["status"] == status);
    let mut checks = Vec::from_iter(rows.map(|row| row["check"].as_str().unwrap().to_owned()));
    checks.sort();
    checks.dedup();
    checks
}

fn calls(lab: &Lab) -> Vec<Value> {
    let (_, log) = crate::support::lab::http(&lab.address, "GET", "/emulator/calls", "");
    log["calls"].as_array().unwrap().clone()
}

#[test]
fn doctor_says_whether_the_account_may_buy_and_cancel() {
    let denying = |permission| doctor(&Lab::new(&format!("denied: [{permission}]")), "");
    denying("futureReservations.create").exits(1).says("lacks compute.futureReservations.create");
    denying("reservations.create").exits(1).says("lacks compute.reservations.create");
    denying("futureReservations.cancel").exits(0).says("warning: may cancel");
}

#[test]
fn operations_that_do_not_answer_are_not_taken_to_be_readable() {
    let run = doctor(&Lab::with_faults("{route: operation, status: 503}"), "").exits(0);
    assert_eq!(with_status(&run, "unknown"), ["operations"]);
}

#[test]
fn the_right_to_buy_is_unknown_where_it_cannot_be_asked_about() {
    const BOTH: [&str; 2] = ["may buy", "may cancel"];
    for fault in ["status: 403", "status: 503", "patch: {permissions: null, hello: 1}"] {
        let lab = Lab::with_faults(&format!("{{route: testIamPermissions, {fault}}}"));
        assert_eq!(with_status(&doctor(&lab, "").exits(0), "unknown"), BOTH);
    }
    let off = "{route: testIamPermissions, status: 403, reason: accessNotConfigured}";
    let run = doctor(&Lab::with_faults(off), "").exits(0);
    let run = run.says("gcloud services enable cloudresourcemanager.googleapis.com --project=lab");
    assert_eq!(with_status(&run, "unknown"), BOTH);
    let lab = Lab::new("{}");
    lab.run("doctor").exits(0).says("may buy and may cancel are unknown");
    assert!(lab.calls("testIamPermissions").is_empty());
}

#[test]
fn every_assumption_holds_where_the_api_is_as_assumed() {
    let run = doctor(&Lab::new(SUPPLY), "--probe").exits(0);
    assert_eq!(with_status(&run, "unknown"), [""; 0]);
    assert_eq!(run.out.matches("\"assumed\"").count(), 14);
}

#[test]
fn each_other_habit_fails_its_own_row() {
    let status = "{recommendations: [{recommendationsPerSpec: {spec: {otherLocations: {zones/us-west3-b: {status: WAITLISTED}}}}}]}";
    let state = "{items: {zones/us-west3-b: {futureReservations: [{name: y, status: {procurementStatus: PAUSED}}]}}}";
    let extra_zone = SUPPLY.replacen('[', "[{zone: me-west1-a, hardware: V6E, count: 8},", 1);
    let with = |more: &str| format!("{SUPPLY}\n{more}");
    for (scenario, check, leans) in [
        (with("habits: [ignores_deny]"), "deny", "only one zone"),
        (with("habits: [undated_runner_up]"), "runner-up", "only one zone"),
        (with("habits: [shortest_window]"), "whole stretch", "map, plan"),
        (with("habits: [no_exact_window]"), "exact window", "plan and apply"),
        (with("habits: [no_lead_time]"), "lead time", "soonest starts"),
        (with("habits: [looks_further]"), "look-ahead", "span of starts"),
        (extra_zone, "zones", "V6E in me-west1-a"),
        (
            with(&format!(
                "faults: [{{route: calendarMode, location: us-west3, patch: {status}}}]"
            )),
            "statuses",
            "WAITLISTED",
        ),
        (with(&format!("faults: [{{route: list, patch: {state}}}]")), "states", "PAUSED"),
        (with("faults: [{route: calendarMode, delay: 11s}]"), "call time", "--timeout"),
    ] {
        let run = doctor(&Lab::new(&scenario), "--probe --timeout=1h").exits(1).says(leans);
        assert_eq!(with_status(&run, "FAILED"), [check]);
    }
}

#[test]
fn any_model_that_is_on_offer_will_do() {
    let catalog = capture(crate::support::lab::program("limits --format=json")).json();
    for row in catalog.as_array().unwrap().iter().filter(|row| row["hardware"] != "TPU7X") {
        let (hardware, zone) = (&row["hardware"], row["zones"].as_array().unwrap().last().unwrap());
        let stock = format!("inventory: [{{zone: {zone}, hardware: {hardware}, count: 16}}]");
        let run = doctor(&Lab::new(&format!("{stock}\nhabits: [ignores_deny]")), "--probe");
        assert_eq!(with_status(&run, "FAILED"), ["deny"], "{hardware}");
    }
}

#[test]
fn what_cannot_be_tested_is_unknown() {
    let run = doctor(&Lab::new("inventory: []"), "--probe --filter=assumed:*").exits(0);
    assert_eq!(with_status(&run, "ok"), ["call time"]);
    doctor(&Lab::with_faults("{route: calendarMode, status: 400}"), "--probe")
        .never_shows("on offer");
    let late = "inventory: [{zone: us-east5-a, hardware: V6E, count: 8, from: +9d, until: +10d}]";
    let run = doctor(&Lab::new(late), "--probe --filter=assumed:*").exits(0);
    assert_eq!(with_status(&run, "ok"), ["call time", "deny", "exact window", "statuses", "zones"]);
}

#[test]
fn the_probe_makes_at_most_120_calls_and_none_changes_anything() {
    for scenario in ["{}", "inventory: []", SUPPLY, "faults: [{route: calendarMode, status: 503}]"]
    {
        let lab = Lab::new(scenario);
        doctor(&lab, "--probe");
        let (calls, changes) = (calls(&lab), ["insert", "update", "cancel", "delete", "share"]);
        assert!((20..=120).contains(&calls.len()), "{}", calls.len());
        assert!(calls.iter().all(|call| changes.iter().all(|route| call["route"] != *route)));
    }
}
