//! A receipt says what is true of each part, whatever went wrong on the way.

use crate::plans::{LOSE_THE_FIRST, live, planned};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};
use crate::support::{BOOK, TWO_ZONES};

const LOCK: &str = "--lock=gs://locks";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{TWO_ZONES}\n{more}"))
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
    lab.run(&format!("{apply} --again")).exits(0).prints("bought;held;held;");
}

#[test]
fn no_run_reports_as_held_a_part_that_another_is_undoing() {
    let (lab, apply) = planned(&format!("faults: [{LOSE_THE_FIRST}]"));
    let apply = format!("{apply} {LOCK}");
    let mut buyer = Runner::start(&lab, "buyer", &apply);
    while !buyer.is_about_to("POST /compute/beta/projects/lab/zones/us-east1-d/futureReservations/")
    {
        buyer.step(&lab);
    }
    lab.run(&apply).exits(4).prints("skipped;unknown;held;").says("may have cancelled it");
    buyer.finish(&lab).exits(4).prints("lost;unknown;bought;");
    assert_eq!((live(&lab), lab.calls("insert").len()), (1, 3));
}

#[test]
fn after_a_killed_run_the_one_whose_insert_was_accepted_has_bought() {
    let lost = Vec::from_iter(1..=10);
    let lab = lab(&format!(
        "denied: [zoneOperations.get]\nfaults: [{{route: insert, attempts: {lost:?}, drop: before}}]"
    ));
    lab.run(BOOK).exits(4);
    lab.run(BOOK).exits(0).says("Booked train").shows("  bought\n");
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
