//! A booking that was cancelled or has ended is bought again only with `--again`.

use crate::cancel::planned_later;
use crate::plans::{LOSE_THE_FIRST, PLAN, live, planned};
use crate::support::lab::{Lab, capture, http};
use crate::support::{BOOK, CREATE, TWO_ZONES};

const DAY: i64 = 86_400;
const DELETE: &str = "future-reservations delete train --zone=us-east5-a --quiet";

fn lab() -> Lab {
    Lab::new(&format!("{TWO_ZONES}\napproval: 0"))
}

fn names(lab: &Lab) -> Vec<String> {
    let both = |it: &serde_json::Value| format!("{} {}", it["name"], it["reservationName"]);
    lab.requests().iter().map(|request| both(request).replace('"', "")).collect()
}

#[test]
fn neither_a_cancel_nor_an_end_nor_a_delete_lets_it_be_bought_again() {
    let at_google = "/compute/beta/projects/lab/zones/us-east5-a/futureReservations/train";
    for (is_cancelled, deleter) in
        [true, false].into_iter().flat_map(|it| ["", "gcap", "gcloud"].map(|by| (it, by)))
    {
        let lab = lab();
        lab.run(BOOK).exits(0);
        match is_cancelled {
            true => drop(http(&lab.address, "POST", &format!("{at_google}/cancel"), "")),
            false => lab.sleep(18 * DAY),
        }
        match deleter {
            "gcap" => drop(lab.run(DELETE).exits(0)),
            "gcloud" => {
                http(&lab.address, "DELETE", at_google, "");
                lab.sleep(3600);
            }
            _ => {}
        }
        for flags in ["", "--once", "--dry-run", "--chip-count=8", "--wait-for-capacity=1h"] {
            lab.run(&format!("{BOOK} {flags}")).exits(1).says("add --again").never_shows("delete");
        }
        assert_eq!(lab.calls("insert").len(), 1);
        lab.run(&format!("{BOOK} --again")).exits(0).says("Booked train in us-east5-a");
        for flags in ["", "--again"] {
            lab.run(&format!("{BOOK} {flags}")).exits(0).says("booked already");
        }
    }
    lab().run(&format!("{BOOK} --once --again")).exits(2);
}

#[test]
fn a_request_past_its_window_is_expired_in_every_message() {
    let lab = lab();
    lab.run(BOOK).exits(0);
    lab.sleep(18 * DAY);
    let wait = "future-reservations wait train --for=APPROVED";
    for line in [BOOK, CREATE, wait, "status", "status train"] {
        let run = lab.run(line).never_shows("FULFILLED");
        assert!((run.out + &run.err).contains("EXPIRED"), "{line}: {}", run.err);
    }
}

#[test]
fn a_delete_is_remembered_whoever_bought_the_request_and_only_if_it_was_booked() {
    for (state, exit) in [("cancelled", 1), ("declined", 0)] {
        let request = format!(
            "{{name: train, zone: us-east5-a, hardware: V6E, count: 64, start: +40d, duration: 7d, state: {state}}}"
        );
        let lab = Lab::new(&format!("{TWO_ZONES}\nrequests: [{request}]"));
        lab.run(&format!("{DELETE} --lock=gs://locks")).exits(0);
        capture(lab.program_on("runner", &format!("{BOOK} --lock=gs://locks"))).exits(exit);
    }
}

#[test]
fn a_new_request_takes_a_free_name_and_its_reservation_keeps_the_bookings() {
    let lab = lab();
    for _ in 0..3 {
        lab.run(&format!("{BOOK} --again")).exits(0).says("in us-east5-a");
        lab.run("status train --filter=live=true").exits(0).shows("--reservation=train ");
        lab.run("cancel train --yes").exits(0);
    }
    assert_eq!(names(&lab), ["train train", "train-r2 train", "train-r3 train"]);

    let long = "x".repeat(63);
    let book = format!("{} --again", BOOK.replace("train", &long));
    lab.run(&book).exits(0);
    lab.run(&format!("cancel {long} --yes")).exits(0);
    lab.run(&book).exits(0).says(&format!("named {}-r2.", &long[..60]));
}

#[test]
fn again_on_a_plan_covers_only_what_had_ended_by_then() {
    let lab = lab();
    let file = lab.path("p");
    let plan = format!("plan train --tpu-version=V6E --chip-count=64 --duration=7d --out={file}");
    let apply = format!("apply {file} --yes");
    lab.run(BOOK).exits(0);
    lab.run(&format!("{plan} --again")).exits(0).says("will buy nothing under this name");
    lab.run("cancel train --yes").exits(0);
    lab.run(&apply).exits(1).says("was cancelled");

    lab.run(&plan).exits(0).says("unless you plan with --again").shows("train-r2");
    lab.run(&apply).exits(1);
    lab.run(&format!("{plan} --again")).exits(0).never_shows("warning");
    lab.run(&format!("{apply} --once")).exits(1);
    lab.run(&apply).exits(0);
    lab.run(&apply).exits(0).says("booked already");
    lab.run("cancel train --yes").exits(0);
    lab.run("future-reservations delete train-r2 --zone=us-east5-a --quiet").exits(0);
    lab.run(&apply).exits(1).says("was cancelled");
    lab.run(&format!("{apply} --again")).exits(0);
}

#[test]
fn a_receipt_names_the_request_that_is_held_and_not_its_cancelled_twin() {
    let (lab, apply) = planned_later("faults: [{route: insert, attempts: [5], status: 401}]");
    let apply = format!("{apply} --format='value[terminator=;](name,outcome)'");
    lab.run(&apply).exits(0);
    lab.run("cancel train --yes").exits(0);
    lab.run(&format!("{apply} --again")).exits(5);
    lab.run(&apply).exits(5).shows("train-1-r2\theld;");
}

#[test]
fn a_plan_is_held_until_its_last_part_ends() {
    let (lab, apply) = planned("");
    lab.run(&apply).exits(0);
    lab.sleep(9 * DAY);
    lab.run("future-reservations delete train-1 --zone=us-east5-a --quiet").exits(0);
    lab.run(&apply).exits(0).prints("held;held;held;");
    lab.sleep(16 * DAY);
    lab.run(&apply).exits(1).says("has ended");
}

#[test]
fn what_gcap_undid_was_never_booked() {
    let once = LOSE_THE_FIRST.replace('}', ", attempts: [1]}");
    let (lab, apply) = planned(&format!("faults: [{once}]"));
    lab.run(&apply).exits(1).prints("lost;cancelled;cancelled;").never_shows("delete");
    lab.run("future-reservations delete train-3 --zone=europe-west4-a --quiet").exits(0);
    lab.run(PLAN).exits(0).shows("train-2-r2").never_shows("warning");
    lab.run(&apply).exits(0).prints("bought;bought;bought;");
    assert_eq!(names(&lab)[1..], ["train-2-r2 train-2", "train-3 train-3", "train-1 train-1"]);
    lab.run("cancel train --yes").exits(5);
    assert_eq!(live(&lab), 1);
}

#[test]
fn a_rerun_finds_its_booking_before_it_checks_dates() {
    let lab = lab();
    let follow = "book more --after=train --duration=3d --yes";
    let books = ["--end-before=2027-01-19T00:00Z", "--start-before=2027-01-12T00:00Z"];
    let books = books.map(|bound| format!("{BOOK} {bound}"));
    lab.run(&books[0]).exits(0);
    lab.run(follow).exits(0);
    lab.sleep(16 * DAY + 20 * 3600);
    for line in [&books[0], &books[1], follow] {
        lab.run(line).exits(0).says("booked already").never_shows("warning");
        let new = line.replace("book train", "book new").replace("more", "new");
        lab.run(&new).exits(if line == follow { 1 } else { 2 });
    }

    lab.sleep(DAY);
    lab.run(follow).exits(0).says("booked already");
    lab.run(DELETE).exits(0);
    lab.run(follow).exits(0).says("booked already");
    lab.run(&follow.replace("more", "new")).exits(1).says("no live request named train");
    lab.run(&books[0]).exits(1).says("add --again");
    lab.run(&format!("{} --again", books[0])).exits(2).says("no window fits");
    assert_eq!(lab.calls("insert").len(), 2);
}
