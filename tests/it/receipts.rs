//! A receipt says what is true of each part, whatever went wrong on the way.

use std::fs;

use serde_json::json;

use crate::plans::{live, planned};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};
use crate::support::{BOOK, TWO_ZONES};

const LOCK: &str = "--lock=gs://locks";
const BOOK_PART: &str = "book train-2 --tpu-version=V6E --chip-count=64 --duration=7d --yes";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{TWO_ZONES}\n{more}"))
}

fn claim_file(lab: &Lab) -> std::path::PathBuf {
    let mut files = fs::read_dir(lab.path("desk/.local/state/gcap/claims")).unwrap();
    files.next().unwrap().unwrap().path()
}

#[test]
fn an_outage_between_two_parts_undoes_nothing() {
    for (route, first) in [("list", 4), ("objectInsert", 3)] {
        for (calls, exit, outcomes) in
            [(20, 0, "bought;bought;bought;"), (230, 5, "skipped;bought;skipped;")]
        {
            let attempts = Vec::from_iter(first..first + calls);
            let (lab, apply) = planned(&format!(
                "faults: [{{route: {route}, attempts: {attempts:?}, status: 503}}]"
            ));
            let apply = format!("{apply} {LOCK} --timeout=2m");
            lab.run(&apply).exits(exit).prints(outcomes).never_shows("nothing was bought");
            lab.run(&format!("{apply} --timeout=1h")).exits(0);
            assert!(lab.calls("cancel").is_empty() && live(&lab) == 3);
        }
    }
}

#[test]
fn a_partial_delivery_was_bought() {
    let partial = "patch: {status: {procurementStatus: FAILED_PARTIALLY_FULFILLED}}";
    let (lab, apply) =
        planned(&format!("faults: [{{route: get, location: us-east5-a, {partial}}}]"));
    let apply = format!("{apply} --format='value[terminator=;](bought,differences)'");
    lab.run(&apply).exits(5).prints("True\tdelivery;True\t;True\t;");
    lab.run(&apply).exits(5).prints("False\tdelivery;False\t;False\t;");
}

#[test]
fn a_rerun_that_leaves_parts_billed_is_exit_5() {
    let (lab, apply) = planned(
        "denied: [futureReservations.cancel]\nfaults: [{route: insert, attempts: [3], outcome: declined}]",
    );
    lab.run(&apply).exits(5).prints("lost;bought;bought;");
    lab.run(&apply).exits(5).prints("lost;held;held;").says("train-2: 64x V6E");
}

#[test]
fn no_run_undoes_a_part_that_another_counts_on() {
    let (lab, apply) = planned("faults: [{route: insert, location: us-east5-a, outcome: error}]");
    let apply = format!("{apply} {LOCK}");
    let mut buyer = Runner::start(&lab, "buyer", &apply, 0);
    while lab.calls("operation").len() < 2 {
        buyer.step(&lab);
    }
    lab.run(&apply).exits(5).prints("lost;held;held;");
    while !buyer.has_ended() {
        buyer.step(&lab);
    }
    buyer.finish().exits(5).prints("lost;bought;bought;").says("another run counts on it");
    assert!(lab.calls("cancel").is_empty());
}

#[test]
fn a_part_that_was_taken_for_a_booking_of_its_own_is_not_undone() {
    let (lab, apply) = planned("faults: [{route: insert, location: us-east5-a, outcome: error}]");
    let mut buyer = Runner::start(&lab, "buyer", &format!("{apply} {LOCK}"), 0);
    while lab.calls("operation").len() < 2 {
        buyer.step(&lab);
    }
    lab.run(&format!("{BOOK_PART} {LOCK}")).exits(0).says("booked already");
    while !buyer.has_ended() {
        buyer.step(&lab);
    }
    buyer.finish().exits(5).prints("lost;bought;cancelled;").says("another run counts on it");
}

#[test]
fn a_booking_waits_for_an_open_part_of_its_name_and_no_longer_than_the_timeout() {
    let (lab, apply) = planned("faults: [{route: insert, drop: before}]");
    lab.run(&apply).exits(4).prints("skipped;unknown;skipped;");
    let (inserts, began) = (lab.calls("insert").len(), lab.elapsed());
    let shorter = BOOK_PART.replace("7d", "5d");
    lab.run(&format!("{shorter} --timeout=1m")).exits(4).says("another run may have bought it");
    assert!(lab.calls("insert").len() == inserts && lab.elapsed() - began < 90.0);
}

#[test]
fn after_a_killed_run_the_one_whose_insert_was_accepted_has_bought() {
    let lost = Vec::from_iter(1..=10);
    let lab = lab(&format!(
        "denied: [zoneOperations.get]\nfaults: [{{route: insert, attempts: {lost:?}, drop: before}}]"
    ));
    lab.run(BOOK).exits(4);
    lab.run(BOOK).exits(0).says("Booked train").shows("bought: true");
}

#[test]
fn a_run_with_a_lock_keeps_the_local_claim_too() {
    let lab = lab("list_lag: 1h");
    lab.run(&format!("{BOOK} {LOCK}")).exits(0);
    lab.run(BOOK).exits(0).says("booked already");
}

#[test]
fn a_claim_that_the_last_release_left_on_a_part_is_heeded() {
    let lab = lab("faults: [{route: insert, drop: before}]");
    lab.run(&BOOK.replace("train", "train-2")).exits(4);
    let inserts = lab.calls("insert").len();
    lab.run(BOOK).exits(4).says("train-2 in us-east5-a");
    assert_eq!(lab.calls("insert").len(), inserts);
}

#[test]
fn no_insert_is_attempted_on_a_claim_that_lapsed_while_the_machine_slept() {
    let lab = lab("faults: [{route: insert, attempts: [1], drop: before}]");
    let mut sleeper = Runner::start_with(0, lab.program(BOOK).env("GCAP_EMULATOR", "1"));
    while lab.calls("insert").is_empty() {
        // The emulator's date moves and no timer does, as on a machine that sleeps.
        if sleeper.is_about_to("POST /compute/beta/projects/lab/zones") {
            lab.load(&json!({"start": "+2h", "faults": [{"route": "insert", "status": 503}]}));
        }
        sleeper.step(&lab);
    }
    while !sleeper.has_ended() {
        sleeper.step(&lab);
    }
    sleeper.finish().exits(4);
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn a_claim_that_cannot_be_used_gets_a_true_message_in_time() {
    let lab = lab("list_lag: 1h");
    lab.run(BOOK).exits(0);
    lab.run("future-reservations cancel train --zone=us-east5-a").exits(0);
    let (file, again) = (claim_file(&lab), format!("{BOOK} --zones=us-east5-b --timeout=20"));
    fs::write(&file, "{").unwrap();
    lab.run(&again).exits(1).says("_train.json cannot be read").says("delete it");

    fs::write(&file, "").unwrap();
    let guard = fs::File::create(lab.path("desk/.local/state/gcap/claims.lock")).unwrap();
    guard.lock().unwrap();
    let before = lab.elapsed();
    lab.run(&again).exits(1).says("another process holds");
    assert!(lab.elapsed() - before <= 20.0);
    drop(guard);
    lab.run(&again).exits(0).says("is empty");
    lab.run(&again).exits(0).says("booked already");
}

#[test]
fn a_retention_policy_shows_before_the_first_part_is_bought() {
    let refusal = "status: 403, reason: retentionPolicyNotMet";
    let (lab, apply) = planned(&format!(
        "faults: [{{route: objectInsert, attempts: [2, 3], {refusal}}}, {{route: objectDelete, {refusal}}}]"
    ));
    lab.run(&format!("{apply} {LOCK}")).exits(1).says("retention policy");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn a_refusal_of_overlapping_projects_is_for_one_zone() {
    let message = "A reservation with overlapping shared projects is not allowed";
    lab(&format!(
        "faults: [{{route: insert, location: us-east5-a, status: 400, message: {message}}}]"
    ))
    .run(BOOK)
    .exits(0)
    .says("Booked train in us-east5-b");
}

#[test]
fn a_reservations_name_that_is_taken_earns_a_warning_before_the_prompt() {
    lab("requests: [{name: pool, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 3d}]")
        .run_typing(&format!("{BOOK} --no-yes --reservation-name=pool"), "n\n")
        .exits(1)
        .says("warning: us-east5-a has a reservation named pool");
}

#[test]
fn a_request_is_counted_once_and_only_if_it_can_be_billed() {
    let request = |name, rest| {
        format!(
            "{{name: {name}, zone: us-east5-a, hardware: V6E, count: 64, duration: 7d, {rest}}}"
        )
    };
    let requests =
        [request("train", "start: +9d"), request("late", "start: -9d, state: pending_approval")];
    let first_page_twice = "{route: list, attempts: [1], patch: {nextPageToken: '0'}}";
    let lab = || lab(&format!("requests: [{}]\nfaults: [{first_page_twice}]", requests.join(",")));
    lab().run("spend --projects=lab,123456789012").exits(0).says("$20,322 locked");
    capture(lab().program(BOOK)).exits(0).says("booked already");
}
