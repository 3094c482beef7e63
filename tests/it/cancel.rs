//! `cancel`: nothing stands in its way, and it says what it cannot be sure of.

use crate::plans::{THREE_WEEKS, live, planned, planned_in};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};

const CANCEL: &str = "cancel train --yes --format='value[terminator=;](outcome)'";
const LOCK: &str = "--lock=gs://locks";

fn holding(trouble: &str) -> Lab {
    let request =
        "name: train, zone: us-east5-a, hardware: V6E, count: 64, start: +40d, duration: 7d";
    Lab::new(&format!("requests: [{{{request}}}]\n{trouble}"))
}

/// Three parts that can all be cancelled.
pub fn planned_later(more: &str) -> (Lab, String) {
    planned_in(&THREE_WEEKS.replace("+1d, until: +8d", "+25d, until: +32d"), more)
}

#[test]
fn it_asks_and_says_what_stays_held() {
    let (lab, apply) = planned("list_lag: 1h");
    lab.run(&apply).exits(0);
    lab.run("cancel train").exits(2).says("To be released:\n  train-2").says("--yes");
    lab.run("cancel train --quiet").exits(2);
    lab.run_typing("cancel train", "n\n").exits(1).says("Cannot be cancelled:\n  train-1");
    assert_eq!(lab.run("cancel train --dry-run").exits(0).out.matches("POST ").count(), 2);
    assert!(lab.calls("cancel").is_empty());
    lab.run(CANCEL).exits(5).prints("held;cancelled;cancelled;").says("Still held:\n  train-1");
    assert_eq!(live(&lab), 1);
    lab.run("cancel nothing --yes").exits(1).says("no request named nothing");
}

#[test]
fn it_cancels_what_it_can_see_and_has_a_true_exit_status() {
    for (trouble, exit, left) in [
        ("", 0, 0),
        ("denied: [futureReservations.cancel]", 5, 1),
        ("denied: [futureReservations.list]", 1, 1),
        ("faults: [{route: cancel, drop: before}]", 4, 1),
        ("faults: [{route: list, status: 503}]", 4, 1),
        ("faults: [{route: list, attempts: [1, 2, 3, 4, 5, 6, 7, 8], status: 503}]", 0, 0),
        ("unreachable: [us-east1-d]", 4, 0),
        ("unreachable: [us-east5-a]", 4, 1),
        ("denied: [storage.objects.get]", 4, 0),
        ("denied: [storage.objects.create]", 4, 0),
        ("faults: [{route: objectGet, status: 503}]", 4, 0),
    ] {
        let lab = holding(trouble);
        for _ in 0..2 {
            let began = lab.elapsed();
            lab.run(&format!("{CANCEL} {LOCK}")).exits(exit);
            assert!(live(&lab) == left && lab.elapsed() - began <= 360.0, "{trouble}");
        }
    }
    capture(holding("").program(CANCEL).env("HOME", "")).exits(0);
}

#[test]
fn a_list_that_fails_at_first_does_not_leave_it_waiting_for_the_lock() {
    let lab = holding("faults: [{route: list, attempts: [1, 2, 3, 4, 5, 6], status: 503}]");
    let mut cancelling = Runner::start(&lab, "runner", &format!("{CANCEL} {LOCK}"));
    cancelling.run_until(&lab, "cancel", 1);
    assert!(lab.calls("objectInsert").is_empty());
    cancelling.finish(&lab).exits(0);
}

#[test]
fn it_looks_again_if_the_lock_was_taken_over_during_a_look() {
    let lab = Lab::new("list_lag: 1h");
    let mut stalled = Runner::start(&lab, "runner", &format!("{CANCEL} {LOCK}"));
    stalled.run_until(&lab, "objectInsert", 1);
    let book = "book train --tpu-version=V6E --chip-count=8 --duration=7d --cancellable --yes";
    lab.run(&format!("{book} {LOCK}")).exits(0);
    stalled.finish(&lab).exits(0).prints("cancelled;");
}

#[test]
fn the_ledger_shows_it_what_no_list_does() {
    let (lab, apply) = planned_later("faults: [{route: list, attempts: [7, 8, 9], status: 403}]");
    lab.run(&apply).exits(0);
    lab.run(CANCEL).exits(4).prints("cancelled;cancelled;cancelled;").says("more of train may be");
}

#[test]
fn after_an_interrupted_apply_it_releases_what_is_held_and_waits_for_the_rest() {
    for (fault, exit, last) in
        [("drop: before", 4, "unknown"), ("commit_after: 100", 0, "cancelled")]
    {
        let (lab, apply) =
            planned_later(&format!("faults: [{{route: insert, attempts: [3], {fault}}}]"));
        let mut applying = Runner::start(&lab, "runner", &format!("{apply} {LOCK}"));
        applying.run_until(&lab, "insert", 3);
        applying.kill();

        let mut cancelling = Runner::start(&lab, "desk", &format!("{CANCEL} {LOCK}"));
        cancelling.run_until(&lab, "cancel", 2);
        assert!(live(&lab) == 0 && lab.elapsed() < 5.0, "it waited before it cancelled");
        cancelling.finish(&lab).exits(exit).prints(&format!("cancelled;cancelled;{last};"));
        lab.sleep(3600);
        lab.run(&format!("{apply} {LOCK} --skip-validation")).exits(1).says("was cancelled");
        assert_eq!(live(&lab), 0);
    }
}

#[test]
fn an_apply_that_it_races_stops_and_undoes_the_rest() {
    for inserts in [2, 3] {
        let (lab, apply) = planned_later("");
        let mut applying = Runner::start(&lab, "runner", &format!("{apply} {LOCK}"));
        while lab.calls("insert").len() < inserts - 1
            || !applying.is_about_to("POST /compute")
            || lab.calls("operation").len() < inserts - 1
        {
            applying.step(&lab);
        }
        let mut cancelling = Runner::start(&lab, "desk", &format!("{CANCEL} {LOCK}"));
        cancelling.run_until(&lab, "cancel", inserts - 1);
        applying.finish(&lab).exits(1).says("was cancelled");
        cancelling.finish(&lab).exits(0);
        assert_eq!((live(&lab), lab.calls("insert").len()), (0, inserts));
    }
}

#[test]
fn a_cancel_and_an_undo_wait_until_google_takes_them() {
    let (lab, apply) = planned_in(
        THREE_WEEKS,
        "approval: 50s\nfaults: [{route: insert, attempts: [3], outcome: error}]",
    );
    lab.run(&apply).exits(1).prints("lost;cancelled;cancelled;");
    assert_eq!(lab.calls("cancel").len(), 3);
    lab.run("book x --tpu-version=V6E --chip-count=64 --duration=7d --cancellable --yes").exits(0);
    lab.run("cancel x --yes").exits(0);
    assert_eq!((live(&lab), lab.calls("cancel").len()), (0, 5));
}

#[test]
fn a_bucket_that_hangs_does_not_delay_it() {
    let lab = Lab::new("approval: 0\nlist_lag: 1h\nfaults: [{route: objectGet, status: 503}]");
    lab.run("book train --tpu-version=V6E --chip-count=8 --duration=7d --cancellable --yes")
        .exits(0);
    let mut cancelling = Runner::start(&lab, "desk", &format!("{CANCEL} {LOCK}"));
    cancelling.run_until(&lab, "cancel", 1);
    assert!(lab.calls("objectGet").is_empty());
    cancelling.finish(&lab).exits(4).prints("cancelled;");
}

#[test]
fn google_has_the_last_word() {
    let book =
        "book train --tpu-version=V6E --chip-count=64 --duration=7d --start-after=+10d --yes";
    for (hours, exit, sent, heading) in [
        (23, 0, 1, "To be released"),
        (26, 0, 1, "Probably too late"),
        (28, 5, 1, "Probably too late"),
        (7 * 24, 5, 0, "Cannot be cancelled"),
    ] {
        let lab = Lab::new("approval: 3h");
        lab.run(&format!("{book} --timeout=1")).exits(4);
        lab.sleep(hours * 3600);
        lab.run(CANCEL).exits(exit).says(heading);
        assert_eq!(lab.calls("cancel").len(), sent, "after {hours}h");
    }
}

#[test]
fn every_hint_names_the_cancel_that_asks_and_none_a_delete() {
    let (lab, apply) = planned_later("");
    lab.run(&apply).exits(0);
    let other = "book train --tpu-version=V6E --chip-count=64 --duration=9d --yes";
    let said = || {
        let runs = ["status train", "status train --format=json", other].map(|line| lab.run(line));
        String::from_iter(runs.map(|run| run.out + &run.err))
    };
    for left in [2, 1, 0] {
        let text = said();
        assert!(!text.contains("future-reservations"), "{text}");
        let hint = text.lines().find_map(|line| line.trim().strip_prefix("gcap cancel")).unwrap();
        lab.run_typing(&format!("cancel {hint}"), "y\n").exits(0).says("[y/N]");
        assert_eq!(live(&lab), left);
    }
    assert!(!said().contains("future-reservations"));
}
