//! A booking is one thing, however many parts it has, and what was reviewed is what is bought.

use std::io::{self, Read};
use std::sync::Arc;

use serde_json::json;

use crate::plans::{PLAN, THREE_WEEKS, live, planned, planned_in};
use crate::support::CREATE;
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};

const BOOK: &str = "book train --tpu-version=V6E --chip-count=64 --yes --duration";

fn holding(requests: &[&str], more: &str) -> Lab {
    let request = |fields| format!("{{zone: us-east5-a, count: 64, duration: 7d, {fields}}}");
    let requests = Vec::from_iter(requests.iter().map(request)).join(", ");
    Lab::new(&format!("approval: 0\nrequests: [{requests}]\n{more}"))
}

/// `train` in three parts, of which the first is over, beside the booking `train-4`.
fn in_parts() -> Lab {
    let more = "{zone: europe-west4-a, hardware: V6E, count: 64, from: +24d}]";
    let (lab, apply) = planned_in(&THREE_WEEKS.replace(']', &format!(", {more}")), "");
    lab.run(&apply).exits(0);
    lab.run(&format!("{}=7d --start-after=+40d", BOOK.replace("train", "train-4"))).exits(0);
    lab.sleep(10 * 86_400);
    lab
}

/// Lets time pass, or a command run, while a prompt waits.
struct Meanwhile<F>(F);

impl<F: FnMut() + Send> Read for Meanwhile<F> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        std::thread::scope(|scope| drop(scope.spawn(&mut self.0)));
        Ok(0)
    }
}

#[test]
fn book_takes_parts_that_meet_its_need_and_buys_nothing_beside_others() {
    let lab = in_parts();
    let request = lab.run(&format!("{BOOK}=21d --format=json")).exits(0).json();
    assert_eq!(request["name"], "train-2");
    assert_eq!(request["receipt"]["parts"], json!(["train-1", "train-2", "train-3"]));
    assert_eq!(request["receipt"]["estimatedCostUsd"], 60964);
    lab.run(&format!("{BOOK}=9d")).exits(1).says("train-2: 64x V6E").says("train-3: 64x V6E");
    // The last two parts make 14 days, and are not all of their purchase.
    lab.run(&format!("{BOOK}=14d")).exits(1);
    assert_eq!(lab.calls("insert").len(), 4);
}

#[test]
fn a_description_ends_in_the_mark_and_no_imitation_moves_a_request() {
    let lab = Lab::new("approval: 0");
    let book = |name, text: &str| {
        let line =
            format!("{}=7d --cancellable --description='{text}'", BOOK.replace("train", name));
        lab.run(&format!("{line} --format='value(description)'")).exits(0).out
    };
    let description = book("train", "cost centre 41");
    assert!(description.starts_with("cost centre 41 [gcap booking=train purchase="));
    book("copy", &description);
    let create = format!("{} --start-time=+40d", CREATE.replace("train", "made"));
    lab.run(&format!("{create} --description='{description}'")).exits(0);
    lab.run("status train --format='value(name)'").prints("train\n");
    lab.run("cancel train --yes").exits(0);
    assert_eq!(live(&lab), 2);
    lab.run("cancel copy --yes").exits(0);
    lab.run("cancel made --yes").exits(0);
    assert_eq!(live(&lab), 0);
}

#[test]
fn one_part_can_be_named_and_no_booking_is_bought_under_its_name() {
    let (lab, apply) = planned("");
    lab.run(&apply).exits(0);
    lab.run(&format!("{}=7d", BOOK.replace("train", "train-2")))
        .exits(1)
        .says("belongs to the booking train")
        .never_shows("future-reservations cancel");
    lab.run("status train-2 --format='value(name)'").prints("train-2\n");
    lab.run("cancel train-2 --yes").exits(0);
    assert_eq!(live(&lab), 2);
}

#[test]
fn a_plan_leaves_a_neighbour_its_name_and_its_reservation() {
    let (lab, apply) = planned_in(&THREE_WEEKS.replace("count: 64", "count: 128"), "");
    lab.run(&format!("{}=7d --zones=us-east1-d", BOOK.replace("train", "train-2"))).exits(0);
    lab.run(&apply).exits(1).says("belongs to the booking train-2");
    lab.run(&format!("{PLAN} --out={}", lab.path("train.plan"))).exits(0).never_shows("warning");
    lab.run(&apply).exits(0).never_shows("warning");
    assert_eq!(lab.requests()[1]["reservationName"], "train-2-r2");
    for _ in 0..2 {
        lab.run("cancel train --yes").exits(5).never_shows("train-2 ");
    }
    assert_eq!(lab.holdings()[0], "us-east1-d PROCURING");
}

#[test]
fn a_request_that_is_only_named_like_a_part_is_a_booking_of_its_own() {
    let lab = holding(&["name: train-1, hardware: V6E, start: +40d"], "");
    for line in [
        "status train",
        "cancel train --yes",
        "share train --vertex",
        "future-reservations wait train --for=APPROVED",
        "find --after=train --duration=1d",
    ] {
        lab.run(line).exits(1).never_shows("train-1");
    }
    for name in ["train", "train-2", "train"] {
        lab.run(&format!("{}=7d --cancellable", BOOK.replace("train", name))).exits(0);
    }
    lab.run("status train --format='value(name)'").prints("train\n");
    lab.run("cancel train --yes").exits(0).never_shows("train-");
    assert_eq!((lab.calls("insert").len(), live(&lab)), (2, 2));
}

#[test]
fn a_plan_knows_its_unmarked_parts_by_name_and_terms() {
    let beside = |fields: &str| {
        let (lab, apply) = planned("");
        let part = format!("name: train-2, zone: us-east1-d, hardware: V6E, count: 64, {fields}");
        let scenario = format!("{THREE_WEEKS}\nrequests: [{{{part}}}]");
        lab.load(&serde_yaml::from_str(&scenario).unwrap());
        (lab, apply)
    };
    let (lab, apply) = beside("start: +9d, duration: 7d");
    lab.run(&apply).exits(0).prints("bought;held;bought;");
    lab.run(&apply).exits(0).prints("held;held;held;");

    let (lab, apply) = beside("start: +9d, duration: 6d");
    lab.run(&apply).exits(1).says("belongs to the booking train-2");

    let (lab, apply) = beside("start: +9d, duration: 7d, state: cancelled");
    lab.run(&apply).exits(1).says("was booked before").says("add --again");
    lab.run(&format!("{apply} --again")).exits(0);
}

#[test]
fn a_plan_buys_nothing_beside_a_whole_booking() {
    let held = "name: train, zone: us-east5-b, hardware: V6E, count: 64, start: +9d, duration: 21d";
    let (lab, apply) = planned(&format!("requests: [{{{held}}}]"));
    lab.run(PLAN).exits(0).says("warning: train is in use by").says("will buy nothing");
    lab.run(&apply).exits(1).says("train: 64x V6E");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn status_wait_share_and_after_take_the_bookings_name() {
    let lab = in_parts();
    lab.run("status train --format='value(name)' --sort-by=name")
        .prints("train-1\ntrain-2\ntrain-3\n");
    lab.run("future-reservations wait train --for=APPROVED").exits(0).says("train-3 in");
    lab.run("future-reservations wait train --for=FULFILLED").exits(0).never_shows("train-3");
    lab.run("share train --vertex").exits(0);
    assert_eq!(lab.calls("share").len(), 2);
    lab.run("find --after=train --duration=3d --format='value(startTime)'")
        .prints("2027-01-25T00:00:00Z\n");
}

#[test]
fn wait_fails_if_any_part_has() {
    let wait = |goal| format!("future-reservations wait train --for={goal}");
    let (lab, apply) = planned("");
    lab.run(&apply).exits(0);
    let mut waiting = Runner::start(&lab, "runner", &wait("FULFILLED"));
    waiting.run_until(&lab, "get", lab.calls("get").len() + 1);
    lab.run("cancel train-3 --yes").exits(0);
    waiting.finish(&lab).exits(1).says("train-3 in europe-west4-a is CANCELLED");

    for outcome in ["declined", "failed"] {
        let (lab, apply) = planned(&format!(
            "faults: [{{route: insert, attempts: [3], outcome: {outcome}}}, {{route: cancel, status: 403}}]"
        ));
        lab.run(&apply).exits(5);
        for goal in ["APPROVED", "FULFILLED"] {
            lab.run(&wait(goal)).exits(1).says(&outcome.to_uppercase());
        }
    }
}

#[test]
fn nothing_follows_a_booking_whose_last_part_does_not_show() {
    let (lab, apply) = planned("faults: [{route: insert, location: europe-west4-a, drop: before}]");
    lab.run(&apply).exits(4);
    lab.run("find --after=train --duration=1d").exits(1).says("--after=train-2");
}

#[test]
fn nothing_follows_a_draft_or_what_is_cancelled_meanwhile() {
    let follow = "book more --after=train --duration=3d";
    let draft = holding(&["name: train, hardware: V6E, start: +40d, calendar: false"], "");
    draft.run(&format!("{follow} --yes")).exits(2).says("is a draft");

    let lab = Arc::new(holding(&["name: train, hardware: V6E, start: +40d"], ""));
    let file = lab.path("p");
    lab.run(&format!("plan more --after=train --duration=3d --out={file}")).exits(0);
    let other = lab.clone();
    let typed = Meanwhile(move || drop(other.run("cancel train --yes").exits(0)));
    capture(lab.program(follow).terminal(typed.chain(&b"y\n"[..]))).exits(1).says("meanwhile");
    lab.run(&format!("apply {file} --yes")).exits(1).says("nothing to follow");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn a_right_to_cancel_that_was_reviewed_binds() {
    let lab = Lab::new("inventory: [{zone: us-east5-a, hardware: V6E, count: 64, from: +100h}]");
    let file = lab.path("p");
    let plan = format!("plan t --tpu-version=V6E --chip-count=64 --duration=7d --out={file}");
    lab.run(&format!("{plan} --valid-for=8h --share-with=team"))
        .says("never: it cannot be cancelled")
        .says("Shared  with team");
    lab.run(&plan).exits(0).says("Apply it by 2027-01-01 03:45");
    // As the last release wrote it.
    let text = std::fs::read_to_string(&file).unwrap();
    std::fs::write(&file, text.replace("2027-01-01T03:45", "2027-01-04T21:45")).unwrap();
    lab.sleep(5 * 3600);
    lab.run(&format!("apply {file} --yes")).exits(3).says("was shown as cancellable");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn apply_by_is_checked_again_after_the_prompt() {
    let (lab, apply) = planned("");
    let lab = Arc::new(lab);
    let clock = lab.clone();
    let typed = Meanwhile(move || clock.sleep(17 * 3600 + 50 * 60)).chain(&b"y\n"[..]);
    capture(lab.program(&format!("{apply} --no-yes")).terminal(typed)).exits(3).says("applyBy");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn the_cap_holds_at_the_higher_of_the_files_price_and_the_runs() {
    let lab = Lab::new(THREE_WEEKS);
    let file = lab.path("p");
    lab.run(&format!("{PLAN} --hourly-price=2.50 --out={file}")).exits(0);
    for (price, total) in
        [("", "$80,640"), ("--hourly-price=1", "$80,640"), ("--hourly-price=3", "$96,768")]
    {
        lab.run(&format!("apply {file} --yes --max-cost=65000 {price}")).exits(2).says(total);
    }
}

#[test]
fn a_gpus_price_is_not_taken_for_a_vms() {
    let (lab, find) = (Lab::new("{}"), "find --gpu=h200 --gpu-count=64 --duration=14d");
    lab.run(&format!("{find} --hourly-price=7.42")).exits(2).says("write a3-ultragpu-8g=59.36");
    lab.run(&format!("{find} --hourly-price=20")).exits(0).says("under half the list price");
    lab.run(&format!("{find} --hourly-price=40")).exits(0).never_shows("warning");
}
