//! A budget narrows the starts of a search. The survey's own tests check that against brute force.

use crate::policy::{refused, under};
use crate::support::lab::Lab;

/// The run costs $4,800 a day, and January has room for ten days of it.
const RUN: &str = "--tpu-version=V6E --chip-count=64 --duration=20d";
const RULES: &str = "monthly_budget: 96000\nhardware: {V6E: {hourly_price: 3.125}}";
const HELD: &str = "requests: [{name: old, zone: us-east5-b, hardware: V6E, count: 64, start: +1d, duration: 10d}]";
const FIRST_ALLOWED: &str = "2027-01-22T00:00:00Z";

fn market(until: &str) -> Lab {
    let stock = format!("{{zone: us-east5-a, hardware: V6E, count: 64, until: {until}}}");
    Lab::new(&format!("approval: 0\ninventory: [{stock}]\n{HELD}"))
}

#[test]
fn every_search_gives_the_first_window_that_the_budget_allows() {
    let work = "--tpu-version=V6E --chip-count=64 --chip-hours=30720";
    for (command, amount) in [
        ("find", RUN),
        ("find", work),
        ("book train --yes", RUN),
        ("plan train", RUN),
        ("plan train", work),
        ("plan train --max-parts=3", RUN),
        ("compare --filter=way=calendar", RUN),
    ] {
        let run = under(&market("+200d"), RULES, &format!("{command} {amount} --format=json"));
        run.exits(0).shows(FIRST_ALLOWED).says("monthly_budget in");
    }
}

#[test]
fn only_the_allowed_starts_are_asked_about() {
    let lab = market("+200d");
    under(&lab, RULES, &format!("find {RUN}")).exits(0);
    for call in lab.calls("calendarMode") {
        let range = &call["body"]["futureResourcesSpecs"]["spec"]["timeRangeSpec"];
        assert!(range["startTimeNotEarlierThan"].as_str().unwrap().starts_with("2027-01-22"));
    }
    let lab = market("+200d");
    refused(&lab, "monthly_budget: 100", &format!("find {RUN}")).says("forbids every window");
    assert!(lab.calls("calendarMode").is_empty());
}

#[test]
fn a_window_that_only_the_budget_rules_out_is_not_no_capacity() {
    for command in ["find", "book train --yes", "plan train"] {
        let line = format!("{command} {RUN}");
        refused(&market("+30d"), RULES, &line).says("in 2027-01").never_shows("--start-after");
        under(&market("+10d"), RULES, &line).exits(3);
    }
}

#[test]
fn it_is_not_no_capacity_if_the_starts_beyond_the_budget_could_not_be_asked_about() {
    let stock = "inventory: [{zone: us-east5-a, hardware: V6E, count: 64, until: +30d}]";
    let faults = "faults: [{route: calendarMode, attempts: [2], status: 403}]";
    let lab = Lab::new(&format!("{stock}\n{HELD}\n{faults}"));
    under(&lab, RULES, &format!("find {RUN} --regions=us-east5")).exits(1).says("may be capacity");
}

#[test]
fn a_wait_goes_on_until_a_window_is_allowed() {
    let later = "{zone: us-east5-a, hardware: V6E, count: 64, from: +120d 3h}";
    let soon = "{zone: us-east5-a, hardware: V6E, count: 64, until: +30d}";
    let lab = Lab::new(&format!("inventory: [{soon}, {later}]\n{HELD}"));
    let find = format!("find {RUN} --regions=us-east5 --wait-for-capacity=12h --interval=1h");
    under(&lab, RULES, &find).exits(0).shows("May 01");
}

#[test]
fn a_booking_at_the_edge_of_the_budget_is_bought_once() {
    let (lab, book) = (market("+200d"), format!("book train {RUN} --yes"));
    under(&lab, RULES, &book).exits(0).says("Booked train");
    under(&lab, RULES, &book).exits(0).says("booked already");
    under(&lab, RULES, "spend --format='value(month,budgetLeftUsd)'").shows("2027-01\t0.0\n");
}
