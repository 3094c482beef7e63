//! The claim that keeps `book` from buying a name in two zones.

use crate::support::lab::{Lab, capture};
use crate::support::sandbox::{BINARY, Sandbox};
use crate::support::{BOOK, Run, TWO_ZONES};

const LOCK: &str = "--lock=gs://locks/ci";
const UNSEEN: &str = "read_lag: 2h\nlist_lag: 2h";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{TWO_ZONES}\n{more}"))
}

#[test]
fn a_rerun_reads_the_claimed_zone_past_a_lagging_list() {
    for (machine, lock) in [("desk", ""), ("runner", LOCK)] {
        let lab = lab("list_lag: 3h");
        lab.run(&format!("{BOOK} {lock}")).exits(0);
        for later in ["0s", "2h"] {
            lab.advance(later);
            let rerun =
                lab.program_on(machine, &format!("{BOOK} {lock}")).env("GCAP_EMULATOR", "1");
            capture(rerun).exits(0).says("booked already");
        }
        assert_eq!(lab.calls("insert").len(), 1);
    }
}

#[test]
fn an_open_claim_holds_a_run_to_its_zone_for_an_hour() {
    let lost = "faults: [{route: insert, location: us-east5-a, drop: before}]";
    let (lab, elsewhere) = (lab(lost), format!("{BOOK} --zones=us-east5-b"));
    lab.run(BOOK).exits(4);
    lab.run(&elsewhere).exits(4).says("another run may have bought it").says("lapses at");
    assert!(lab.holdings().is_empty());
    lab.run(&format!("{elsewhere} --wait-for-capacity=2h")).exits(0);
    assert!(lab.elapsed() > 3600.0);
}

#[test]
fn a_run_that_never_sent_blocks_nobody_in_the_claimed_zone() {
    let attempts: Vec<_> = (1..=10).collect();
    let lab = lab(&format!("faults: [{{route: insert, attempts: {attempts:?}, drop: before}}]"));
    lab.run(&format!("{BOOK} --zones=us-east5-b")).exits(4);
    lab.run(BOOK).exits(0).says("Booked train in us-east5-b");
}

#[test]
fn a_claim_ends_with_a_loss_a_cancel_or_a_delete() {
    let elsewhere = format!("{BOOK} --zones=us-east5-b");
    let refused = lab("faults: [{route: insert, attempts: [1], status: 403}]");
    refused.run(BOOK).exits(1);
    refused.run(&elsewhere).exits(0);
    for verbs in [&["cancel"][..], &["cancel", "delete"]] {
        let lab = lab("");
        lab.run(BOOK).exits(0);
        for verb in verbs {
            lab.run(&format!("future-reservations {verb} train --zone=us-east5-a -q")).exits(0);
        }
        lab.run(&elsewhere).exits(0).says("Booked train in us-east5-b");
        assert!(lab.elapsed() < 60.0);
    }
}

#[test]
fn rehearsals_hold_nobody_up() {
    let lab = lab(UNSEEN);
    for rehearsal in ["--demo", "--dry-run"] {
        lab.run(&format!("{BOOK} {rehearsal}")).exits(0);
        lab.run(&format!("{BOOK} {rehearsal} {LOCK}")).exits(0);
    }
    assert!(lab.calls("objectInsert").is_empty() && std::fs::read_dir(lab.path("desk")).is_err());
    lab.run(BOOK).exits(4);
    lab.load(&serde_yaml::from_str(TWO_ZONES).unwrap());
    lab.run(&format!("{BOOK} --zones=us-east5-b")).exits(0);
}

#[test]
fn a_lock_that_cannot_be_had_stops_the_purchase_and_doctor_says_so() {
    for trouble in [
        "denied: [storage.objects.create]",
        "denied: [storage.objects.get]",
        "faults: [{route: objectInsert, status: 412}]",
        "faults: [{route: objectInsert, status: 404}]",
    ] {
        let lab = lab(trouble);
        capture(lab.program(BOOK).env("GCAP_LOCK", "gs://locks"))
            .exits(1)
            .says("nothing was bought");
        assert!(lab.calls("insert").is_empty(), "{trouble}");
    }
    let doctor = format!("doctor {LOCK}");
    lab("").run(&doctor).exits(0).shows("gs://locks/ci/");
    lab("denied: [storage.objects.delete]").run(&doctor).exits(1).says("storage.objectUser");
    lab("denied: [zoneOperations.get]").run(&doctor).exits(0).says("operations (optional");
    lab("denied: [reservations.list]").run(&doctor).exits(0).says("reservations (optional");
    for fault in ["status: 503", "body: html"] {
        let failing = lab(&format!("faults: [{{route: reservations, {fault}}}]"));
        failing.run(&doctor).exits(1).says("reservations: ");
    }
    lab("").run(&format!("{BOOK} --lock=locks")).exits(2).says("gs://BUCKET");
}

#[test]
fn a_lost_reply_from_the_lock_is_not_another_runs_claim() {
    let lab = lab("faults: [{route: objectInsert, attempts: [1], drop: after}]");
    let run = lab.run(&format!("{BOOK} {LOCK} --format=json")).exits(0);
    assert_eq!(run.json()["receipt"]["bought"], true);
}

#[test]
fn a_state_folder_that_cannot_be_written_earns_a_warning() {
    let lab = lab("");
    std::fs::write(lab.path("desk"), "").unwrap();
    lab.run(BOOK).exits(0).says("no claim is kept");
}

#[test]
fn without_a_shared_claim_a_second_purchase_is_exit_5() {
    let lab = lab("faults: [{route: list, attempts: [4, 5], patch: {items: null}}]");
    lab.run(BOOK).exits(0);
    for _ in 0..2 {
        capture(lab.program_on("runner", BOOK))
            .exits(5)
            .says("can be cancelled until")
            .says("cancel train --zone=us-east5-a")
            .says("cancel train --zone=us-east5-b");
    }
    assert!(lab.calls("cancel").is_empty() && lab.holdings().len() == 2);
}

#[test]
fn real_processes_that_race_buy_once() {
    for lock in ["", LOCK] {
        let home = Sandbox::new();
        home.write("s.yaml", format!("{TWO_ZONES}\napproval: 0\nlist_lag: 1m\nlatency: 20ms"));
        let (_emulator, address) = home.emulator("--scenario=s.yaml");
        let machines = [Sandbox::at(&address), Sandbox::at(&address)];
        let start = |number: usize| {
            let machine = &machines[if lock.is_empty() { 0 } else { number % 2 }];
            let line =
                format!("{BOOK} {lock} --zones=us-east5-{} --format=json", ["a", "b"][number % 2]);
            machine.command(BINARY, &line).spawn().unwrap()
        };
        let children: Vec<_> = (0..6).map(start).collect();
        let finish = |child: std::process::Child| {
            Run::from(child.wait_with_output().unwrap()).exits(0).json()
        };
        let requests: Vec<_> = children.into_iter().map(finish).collect();
        assert!(requests.iter().all(|request| request["id"] == requests[0]["id"]));
        assert_eq!(
            requests.iter().filter(|request| request["receipt"]["bought"] == true).count(),
            1
        );
    }
}
