//! `status` shows all that is reserved, each VM once, to its owner and to those it is shared with.

use serde_json::json;

use crate::policy::under;
use crate::support::BOOK;
use crate::support::lab::{Lab, capture};

const H200: &str = "zone: us-east4-b, hardware: a3-ultragpu-8g";
const ROWS: &str = "status --sort-by=name,kind --format='value(name,kind,count,inUse,idle)'";

fn lab(scenario: &str) -> Lab {
    Lab::new(&scenario.replace("H200", H200))
}

/// A request outside calendar mode that adds to the reservation `pool`, from day `start`.
fn add_to_pool(lab: &Lab, name: &str, count: u32, start: u32) {
    let create = format!(
        "future-reservations create {name} --zone=us-east4-b --machine-type=a3-ultragpu-8g \
         --total-count={count} --start-time=+{start}d --duration=10d --reservation-name=pool \
         --planning-status=SUBMITTED --auto-delete-auto-created-reservations"
    );
    lab.run(&create).exits(0);
}

#[test]
fn a_reservation_that_no_request_made_has_a_row_and_no_price() {
    let lab =
        lab("reservations: [{name: pool, H200, count: 8, description: for research, until: +9d}]
use: [{reservation: pool, count: 2, maintenance: +2d}]");
    let mut row = lab.run("status --format=json").exits(0).json()[0].take();
    row.as_object_mut().unwrap().retain(|key, value| !value.is_null() && key != "selfLink");
    let expected = json!({
        "project": "lab", "name": "pool", "kind": "reservation", "description": "for research",
        "zone": "us-east4-b", "hardware": "a3-ultragpu-8g", "count": 8, "state": "READY",
        "live": true, "startTime": "2026-12-02T00:00:00Z", "endTime": "2027-01-10T00:00:00Z",
        "next": "ends in 9d", "reservation": "projects/lab/zones/us-east4-b/reservations/pool",
        "inUse": 2, "idle": 6, "unavailable": 0, "maintenanceAt": "2027-01-03T00:00:00Z",
    });
    assert_eq!(row, expected);
    lab.run("status")
        .shows("2/8 in use")
        .says("idle in pool is billed")
        .says("Maintenance of pool");
    lab.run("status pool").shows("--count=6 ").shows("2027-01-03 00:00 to 2027-01-03 04:00");
}

#[test]
fn spend_names_it_and_a_budget_passes_over_it() {
    let lab = lab("reservations: [{name: pool, H200, count: 80}]");
    let budget = "monthly_budget: 30000";
    under(&lab, budget, BOOK).exits(0);
    under(&lab, budget, "spend --format='value(month,unpriced,budgetLeftUsd)'")
        .exits(0)
        .prints("2027-01\tpool\t9678.72\n")
        .says("not counted, as no request made them: pool");
}

#[test]
fn a_row_names_its_booking_and_keeps_the_mark_out_of_its_description() {
    let lab = lab("approval: 0");
    let look_alike = "run [gcap booking=x purchase=1a2b3c4d part=1/1 check=00000000]";
    lab.run(&format!("{BOOK} --cancellable --reservation-name=pool")).exits(0);
    lab.run("cancel train --yes").exits(0);
    lab.run(&format!("{BOOK} --again --description='{look_alike}'")).exits(0);
    lab.run("status --format='value(name,booking,description,reservation)'").prints(&format!(
        "train-r2\ttrain\t{look_alike}\tprojects/lab/zones/us-east5-a/reservations/train\n\
         train\ttrain\t\t\n"
    ));
}

#[test]
fn requests_that_add_to_a_reservation_share_it_out() {
    let lab = lab("approval: 0
reservations: [{name: pool, H200, count: 8}]
use: [{reservation: pool, count: 5}]");
    add_to_pool(&lab, "a", 4, 1);
    add_to_pool(&lab, "b", 2, 2);
    lab.run(ROWS).prints("a\trequest\t4\t\t\nb\trequest\t2\t\t\npool\treservation\t8\t5\t3\n");
    lab.sleep(3 * 86400);
    lab.run(ROWS).prints("a\trequest\t4\t4\t0\nb\trequest\t2\t1\t1\npool\treservation\t8\t0\t8\n");
}

#[test]
fn a_reservation_that_outlives_its_request_is_still_shown() {
    let lab = lab("approval: 0");
    lab.run(
        "future-reservations create x --zone=us-east4-b --machine-type=n2-standard-4 --total-count=2 \
         --start-time=+1d --duration=7d --reservation-name=x --planning-status=SUBMITTED \
         --no-auto-delete-auto-created-reservations",
    )
    .exits(0);
    lab.run(ROWS).prints("x\trequest\t2\t\t\n");
    lab.sleep(9 * 86400);
    lab.run(ROWS).prints("x\trequest\t2\t\t\nx\treservation\t2\t0\t2\n");
}

#[test]
fn vms_that_ran_before_are_not_unavailable_but_a_short_calendar_window_is() {
    for (mode, unavailable) in [("calendar: false, state: fulfilled", 0), ("calendar: true", 2)] {
        let held = "name: x, H200, count: 6, start: -1d, duration: 7d, delivered_as: [4]";
        lab(&format!("requests: [{{{held}, {mode}}}]"))
            .run("status --format='value(idle,unavailable)'")
            .prints(&format!("4\t{unavailable}\n"));
    }
}

#[test]
fn a_request_takes_no_share_for_vms_that_ran_before() {
    let lab = lab("requests: [{name: x, H200, count: 6, start: -1d, duration: 7d, calendar: false,
      state: fulfilled, delivered_as: [4]}]
reservations: [{name: x, H200, count: 3}]");
    lab.run(ROWS).prints("x\trequest\t6\t0\t4\nx\treservation\t3\t0\t3\n");
}

#[test]
fn a_request_that_has_no_lock_time_yet_is_not_locked() {
    let lab =
        lab("requests: [{name: x, H200, count: 1, start: +35d, duration: 1d, calendar: false,
      state: pending_approval}]");
    let spend = "spend --format='value(lockedUsd,cancellableUsd)'";
    under(&lab, "hardware: {a3-ultragpu-8g: {hourly_price: 10}}", spend).prints("0.0\t240.0\n");
}

#[test]
fn what_is_there_is_idle_whatever_the_requests_state_says() {
    lab("requests: [{name: x, H200, count: 6, start: -1h, duration: 7d, state: provisioning}]")
        .run(ROWS)
        .prints("x\trequest\t6\t0\t6\n");
}

#[test]
fn a_list_of_reservations_that_fails_is_never_taken_for_an_empty_one() {
    for (trouble, exit) in [
        ("denied: [reservations.list]", 0),
        ("faults: [{route: reservations, status: 503}]", 1),
        ("faults: [{route: reservations, status: 403, reason: rateLimitExceeded}]", 1),
        (
            "faults: [{route: reservations, patch: {unreachables: [zones/us-west1-a], items: null}}]",
            1,
        ),
    ] {
        let lab = lab(&format!(
            "requests: [{{name: tune, H200, count: 4, start: +9d, duration: 7d}}]
reservations: [{{name: pool, H200, count: 8}}]
{trouble}"
        ));
        for line in ["status", "status --format=json", "status --format=ics"] {
            lab.run(line).exits(exit).shows("tune").says("Reservations may be missing");
        }
        lab.run("status tune").exits(0);
        let run = lab.run("status pool").exits(1).says("Reservations may be missing");
        assert_eq!(run.err.contains("has no request or reservation"), exit == 0);
        lab.run("status projects/lab/reservations/pool").exits(1).never_shows("has no reservation");
        lab.run("spend").exits(exit).says("may be billed too");
    }
    let run = lab("faults: [{route: reservations, status: 503}]").run("status").exits(1);
    assert!(!run.err.contains("nothing to show"), "{}", run.err);
}

#[test]
fn a_project_that_is_named_twice_or_lists_anothers_reservation_adds_no_row() {
    let link =
        "https://www.googleapis.com/compute/beta/projects/other/zones/us-west1-a/reservations/x";
    let foreign =
        format!("{{zones/us-west1-a: {{reservations: [{{name: x, selfLink: '{link}'}}]}}}}");
    lab(&format!(
        "requests: [{{name: tune, H200, count: 4, start: -1d, duration: 7d}}]
reservations: [{{name: pool, H200, count: 8}}]
faults: [{{route: reservations, attempts: [1], patch: {{items: {foreign}}}}}]"
    ))
    .run(&format!("{ROWS} --projects=lab,alias"))
    .prints("pool\treservation\t8\t0\t8\ntune\trequest\t4\t0\t4\n");
}

#[test]
fn a_plain_status_makes_two_calls_for_a_project() {
    let lab = lab("requests: [{name: tune, H200, count: 4, start: -1d, duration: 7d}]");
    let run = lab.run("status --verbosity=info").exits(0);
    assert_eq!(run.err.matches("200 OK").count(), 2, "{}", run.err);
}

const SHARED: &str = "requests: [
  {name: tune, project: owner, H200, count: 12, start: -3d, duration: 14d, share_with: [old]}]
use: [{reservation: tune, count: 9}]";

#[test]
fn the_command_that_share_prints_starts_vms_in_the_other_project() {
    let lab = lab(SHARED);
    let path = "projects/owner/reservations/tune";
    lab.run(&format!("status {path}")).exits(0).says("tune is not shared with lab");
    let shared = lab.run("share tune --add-projects=lab --project=owner").exits(0);
    let shared = shared.says("compute.reservations.list in owner");
    let command = shared.err.lines().find_map(|line| line.strip_prefix("  gcap ")).unwrap();

    let url =
        "https://www.googleapis.com/compute/v1/projects/owner/zones/us-east4-b/reservations/tune";
    for line in [command, &format!("status {url}"), &format!("status {path} --zone=us-east4-b")] {
        let run = lab.run(line).exits(0).shows("ends in 11d").shows("--count=3 ");
        let run = run.shows(&format!("--reservation={path} ")).shows("--project=lab");
        assert_eq!(run.never_shows("--project=owner").never_shows("Extend").err, "");
    }
    lab.run(&format!("status {path} --zone=us-east5-a")).exits(1).says("no reservation named tune");
    lab.run("status projects/owner/reservations/Tune").exits(2).says("nearest: tune");
    lab.run("share tune --vertex --project=owner").exits(0).never_shows("gcap status");
}

#[test]
fn the_other_team_need_not_see_the_owners_requests() {
    let lab = lab(&format!("{SHARED}\ngranted: [reservations.list]"));
    let line = "status projects/owner/reservations/tune";
    lab.run(&format!("{line} --project=old"))
        .exits(0)
        .shows("RESERVATION_BOUND")
        .shows("--reservation=projects/owner/reservations/tune ")
        .shows("Until   2027-01-12")
        .says("compute.futureReservations.list");
    capture(lab.program(line).env("CLOUDSDK_CORE_PROJECT", "")).exits(2).says("--project");
}

#[test]
fn finding_nothing_points_to_the_owners_project() {
    let lab = lab(SHARED);
    for (line, exit) in [("status", 0), ("status tune", 1)] {
        let run = lab.run(line).exits(exit).says("only in its owner's project");
        run.says("gcap status projects/OWNER/reservations/NAME");
    }
}
