//! The ledger and its lock, which keep runs from buying one booking twice.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::plans::{live, planned};
use crate::policy::{PLAN, saved_plan, under};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};
use crate::support::sandbox::{BINARY, Sandbox};
use crate::support::{BOOK, CREATE, Run, TWO_ZONES};

const LOCK: &str = "--lock=gs://locks/ci";
const UNSEEN: &str = "read_lag: 2h\nlist_lag: 2h";
/// The first run's insert is never answered, and never arrives.
const LOST: &str = "{route: insert, attempts: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], drop: before}";
const WILD: &str = r#"{"version": 1, "entries": [],
    "holder": {"run": "22222222-2222-4222-8222-222222222222", "renewedAt": "-262143-01-01T00:00:00Z"}}"#;

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{TWO_ZONES}\n{more}"))
}

pub fn ledger_file(lab: &Lab) -> PathBuf {
    let files = fs::read_dir(lab.path("desk/.local/state/gcap/rehearsals")).unwrap();
    files.map(|file| file.unwrap().path()).find(|it| it.extension().unwrap() == "json").unwrap()
}

#[test]
fn a_rerun_reads_its_entry_past_a_lagging_list() {
    for (machine, lock) in [("desk", ""), ("runner", LOCK), ("desk", "--lock=local")] {
        let lab = lab("list_lag: 3h");
        lab.run(&format!("{BOOK} {}", if machine == "desk" { LOCK } else { lock })).exits(0);
        for later in [0, 7200] {
            lab.sleep(later);
            capture(lab.program_on(machine, &format!("{BOOK} {lock}")))
                .exits(0)
                .says("booked already");
        }
        assert_eq!(lab.calls("insert").len(), 1);
    }
}

#[test]
fn with_an_open_entry_book_sends_the_same_call_again_if_that_fits_its_flags() {
    let lab = lab(&format!("faults: [{LOST}]"));
    lab.run(&format!("{BOOK} --zones=us-east5-b --description=first")).exits(4);
    lab.run_typing(&format!("{BOOK} --no-yes"), "n\n").exits(4).never_shows("us-east5-a");
    lab.run(BOOK).exits(0).says("Booked train in us-east5-b").shows("  bought\n");
    let inserts = lab.calls("insert");
    assert!(inserts.len() == 11 && inserts.iter().all(|insert| *insert == inserts[0]));
}

#[test]
fn with_an_open_entry_any_other_run_waits_for_up_to_an_hour() {
    for flags in [
        "--zones=us-east5-b",
        "--duration=8d",
        "--chip-count=32",
        "--start-after=+12d",
        "--share-with=team",
        "--reservation-name=pool",
        "--description=x --end-before=+16d --duration=5d",
    ] {
        let lab = lab(&format!("faults: [{LOST}]"));
        lab.run(BOOK).exits(4);
        let other = format!("{BOOK} {flags}");
        lab.run(&other).exits(4).says("another run may have bought it").says("lapses at");
        assert_eq!(lab.calls("insert").len(), 10, "{flags}");
        lab.run(&format!("{other} --wait-for-capacity=2h")).exits(0);
        assert!(lab.elapsed() > 3600.0);
    }
}

#[test]
fn a_refusal_closes_only_an_entry_that_this_run_opened() {
    let elsewhere = format!("{BOOK} --zones=us-east5-b --timeout=10");
    let refused = lab("faults: [{route: insert, attempts: [1], status: 403}]");
    refused.run(BOOK).exits(1);
    refused.run(&elsewhere).exits(0);

    let lab =
        lab(&format!("faults: [{LOST}, {{route: insert, location: us-east5-a, status: 400}}]"));
    lab.run(BOOK).exits(4);
    // However often the repeat is refused, the entry lapses an hour after the attempt in doubt.
    for _ in 0..5 {
        lab.run(BOOK).exits(4).says("a repeat was refused");
        lab.run(&elsewhere).exits(4);
        lab.sleep(11 * 60 + 40);
    }
    lab.run(&elsewhere).exits(0);
}

#[test]
fn no_insert_is_attempted_on_an_entry_that_lapsed_while_the_machine_slept() {
    let lab = lab("");
    let mut sleeper = Runner::start_with(0, lab.program(BOOK).env("GCAP_EMULATOR", "1"));
    while !sleeper.is_about_to("POST /compute/beta/projects/lab/zones") {
        sleeper.step(&lab);
    }
    // The emulator's date moves and no timer does, as on a machine that sleeps.
    lab.load(&json!({"start": "+2h", "faults": [{"route": "insert", "status": 503}]}));
    sleeper.finish(&lab).exits(4);
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn nothing_is_bought_without_a_ledger_that_lasts() {
    let lab = lab("");
    let run = |line: &str, name: &str, value: &str| capture(lab.program(line).env(name, value));
    fs::write(lab.path("file"), "").unwrap();
    for home in [&*lab.path("file"), "", "~"] {
        run(BOOK, "HOME", home).exits(1).says("cannot keep a ledger").says("--lock=gs://");
        for rehearsal in ["--dry-run", "--demo"] {
            run(&format!("{BOOK} {rehearsal}"), "HOME", home).exits(0);
        }
    }
    run(&format!("{BOOK} --dry-run"), "HOME", "").says("would be refused");
    assert!(lab.calls("insert").is_empty());

    let book = |name| format!("{} --chip-count=8", BOOK.replace("train", name));
    run(&format!("{} --lock=' Local'", book("a")), "CI", "true").exits(0);
    run(&format!("{} {LOCK}", book("b")), "HOME", &lab.path("file")).exits(0).says("warning");
    capture(lab.program(&book("c")).env("CI", "1").env("GCAP_LOCK", "gs://locks")).exits(0);
    capture(lab.program(&book("d")).env("CI", "1").env("HOME", "").env("GCAP_EMULATOR", "1"))
        .exits(0);
}

#[test]
fn a_run_names_its_lock_unless_the_folder_is_known_to_last() {
    let lab = lab("approval: 0");
    let unnamed = |line: &str, ci: &str| lab.program(line).env("GCAP_LOCK", "").env("CI", ci);
    let book = |name| format!("{} --chip-count=8", BOOK.replace("train", name));
    let apply = saved_plan(&lab, PLAN);
    // gcloud's own commands need no ledger, and what they write is no booking.
    capture(unnamed(&format!("{CREATE} --chip-count=8"), "true")).exits(0);
    capture(unnamed("cancel train --yes", "true")).exits(0);
    for ci in ["", "true", "False", "0"] {
        for line in [&book("a"), &apply] {
            capture(unnamed(line, ci)).exits(2).says("no lock is named").says("--lock=local");
        }
        let rehearsals = [
            unnamed(&(book("a") + " --dry-run"), ci),
            unnamed("doctor", ci).env("GCAP_EMULATOR", "1"),
        ];
        for rehearsal in rehearsals {
            capture(rehearsal).exits(0).says("a real purchase would be refused");
        }
    }
    capture(unnamed("doctor", "")).exits(0).says("there is no terminal");
    capture(unnamed("doctor", "1")).exits(1).says("CI is set");
    assert_eq!(lab.calls("insert").len(), 1);

    capture(unnamed(&book("a"), "").terminal(&b""[..])).exits(0);
    for (name, ci, exit) in [("b", "", 0), ("c", "FALSE", 0), ("d", "0", 0), ("e", "true", 2)] {
        capture(unnamed(&book(name), ci)).exits(exit).never_shows("warning");
    }
}

#[test]
fn a_projects_number_starts_no_second_ledger() {
    let lab = lab("approval: 0");
    let by_number = |line: &str| format!("{line} --project=123456789012");
    let file = lab.path("p");
    lab.run(&by_number(&format!("{PLAN} --out={file}"))).exits(0).says("will refuse");
    for line in [BOOK, &format!("apply {file} --yes"), "doctor"] {
        lab.run(&by_number(line)).exits(if line == "doctor" { 1 } else { 2 }).says("second ledger");
    }
    under(&lab, "monthly_budget: 90000", &by_number(CREATE)).exits(2).says("second ledger");
    assert!(lab.calls("insert").is_empty());
    lab.run(&by_number(CREATE)).exits(0);
}

#[test]
fn a_state_folder_that_is_not_absolute_is_passed_over() {
    let lab = lab("list_lag: 1h");
    capture(lab.program(BOOK).env("XDG_STATE_HOME", "~/.state")).exits(0);
    lab.run(BOOK).exits(0).says("booked already");
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn a_bucket_that_does_not_exist_is_no_empty_ledger() {
    let lab = lab("buckets: [locks]");
    lab.run(&format!("spend {LOCK}")).exits(0);
    for line in ["spend", BOOK] {
        lab.run(&format!("{line} --lock=gs://lokcs"))
            .exits(1)
            .says("gs://lokcs/")
            .says("not exist");
    }
    let proxied = Lab::with_faults("{route: objectGet, status: 404, body: html}");
    proxied.run(&format!("spend {LOCK}")).exits(1).says("does not say what is missing");
}

#[test]
fn rehearsals_hold_nobody_up() {
    let lab = lab(UNSEEN);
    for rehearsal in ["--demo", "--dry-run"] {
        lab.run(&format!("{BOOK} {rehearsal}")).exits(0);
        lab.run(&format!("{BOOK} {rehearsal} {LOCK}")).exits(0);
    }
    assert!(lab.calls("objectInsert").is_empty() && fs::read_dir(lab.path("desk")).is_err());
    lab.run(BOOK).exits(4);
    lab.load(&json!({"denied": ["storage.objects.get"]}));
    lab.run(&format!("{BOOK} --dry-run {LOCK}")).exits(0).says("warning: cannot use the lock");
    lab.run(&format!("{BOOK} --zones=us-east5-b")).exits(0);
}

#[test]
fn a_lock_that_cannot_be_had_stops_the_purchase_and_doctor_says_so() {
    for trouble in [
        "buckets: [others]",
        "denied: [storage.objects.create]",
        "denied: [storage.objects.get]",
        "denied: [storage.objects.delete]",
        "faults: [{route: objectInsert, status: 412}]",
        "faults: [{route: objectInsert, status: 404}]",
    ] {
        let lab = lab(trouble);
        capture(lab.program(BOOK).env("GCAP_LOCK", "gs://locks"))
            .exits(1)
            .says("nothing was bought");
        assert!(lab.calls("insert").is_empty(), "{trouble}");
        lab.run(&format!("doctor {LOCK}")).exits(1).says("lock: ");
    }
    let doctor = format!("doctor {LOCK}");
    lab("").run(&doctor).exits(0).shows("gs://locks/ci/").shows("state/gcap");
    capture(lab("").program("doctor").env("HOME", "")).exits(1).says("no home folder");
    lab("denied: [zoneOperations.get]").run(&doctor).exits(0).says("other parts stay held");
    lab("denied: [reservations.list]").run(&doctor).exits(0).says("reservations (optional");
    for fault in ["status: 503", "body: html"] {
        let failing = lab(&format!("faults: [{{route: reservations, {fault}}}]"));
        failing.run(&doctor).exits(1).says("reservations: ");
    }
    lab("").run(&format!("{BOOK} --lock=locks")).exits(2).says("gs://BUCKET");
}

#[test]
fn a_lost_reply_from_the_bucket_is_not_another_runs_write() {
    for write in 1..=4 {
        let lab =
            lab(&format!("faults: [{{route: objectInsert, attempts: [{write}], drop: after}}]"));
        lab.run(&format!("{BOOK} {LOCK}")).exits(0).shows("  bought\n").never_shows("warning");
        assert!(lab.elapsed() < 10.0);
    }
}

#[test]
fn a_purchase_takes_six_calls_to_the_bucket_and_a_rerun_writes_nothing() {
    let lab = lab("approval: 0");
    for calls in [(2, 4), (3, 4)] {
        lab.run(&format!("{BOOK} {LOCK}")).exits(0);
        assert_eq!((lab.calls("objectGet").len(), lab.calls("objectInsert").len()), calls);
    }
}

#[test]
fn a_lock_is_taken_over_once_it_has_stood_still_and_its_holder_then_does_nothing() {
    let (lab, apply) = planned("faults: [{route: insert, attempts: [3], status: 400}]");
    let apply = format!("{apply} {LOCK}");
    let mut stalled = Runner::start(&lab, "stalled", &apply);
    stalled.run_until(&lab, "insert", 3);
    lab.run(&apply).exits(0).prints("bought;held;held;");
    assert!((20.0..30.0).contains(&lab.elapsed()));
    stalled.finish(&lab).exits(4).says("taken the lock over").prints("held;bought;bought;");
    assert!(lab.calls("cancel").is_empty() && live(&lab) == 3);
}

#[test]
fn a_holder_that_renews_keeps_the_lock_and_one_that_died_long_ago_holds_nobody_up() {
    let lab = lab("approval: 2m");
    let mut holder = Runner::start(&lab, "holder", &format!("{BOOK} {LOCK}"));
    holder.run_until(&lab, "insert", 1);
    let other = format!("{} {LOCK} --zones=us-east5-b", BOOK.replace("train", "other"));
    let mut waiter = Runner::start(&lab, "waiter", &other);
    while !holder.has_ended() {
        assert_eq!(lab.calls("insert").len(), 1);
        waiter.step(&lab);
        holder.step(&lab);
    }
    holder.finish(&lab).exits(0);
    waiter.run_until(&lab, "insert", 2);
    waiter.kill();

    lab.sleep(3600);
    lab.run(&format!("cancel other --yes {LOCK} --timeout=5")).exits(0);
}

#[test]
fn the_timeout_starts_afresh_whenever_the_lock_changes_hands() {
    let lab = lab("approval: 0");
    lab.run("cancel nothing --yes").exits(1);
    let file = ledger_file(&lab);
    let guard = fs::File::create(file.with_extension("lock")).unwrap();
    guard.lock().unwrap();
    let book = format!("{BOOK} --timeout=10");
    lab.run(&book).exits(1).says("another run has had the lock");
    assert!(lab.elapsed() <= 10.0);

    let mut waiter = Runner::start(&lab, "desk", &book);
    for turn in 0..30 {
        let holder = json!({"run": uuid::Uuid::from_u128(turn), "renewedAt": lab.now()});
        fs::write(&file, json!({"version": 1, "holder": holder, "entries": []}).to_string())
            .unwrap();
        waiter.step(&lab);
    }
    assert!(lab.elapsed() > 30.0);
    drop(guard);
    waiter.finish(&lab).exits(0);
}

#[test]
fn a_prompt_and_a_wait_for_capacity_do_not_hold_the_lock() {
    let lab = lab("approval: 0");
    let waiting = format!("{BOOK} {LOCK} --chip-count=128 --wait-for-capacity=1h");
    let mut waiting = Runner::start(&lab, "desk", &waiting);
    waiting.run_until(&lab, "calendarMode", 2);
    lab.run_typing(&format!("{BOOK} {LOCK} --no-yes"), "n\n").exits(1);
    assert!(lab.calls("objectInsert").is_empty());
    lab.run(&format!("{} {LOCK} --timeout=3", BOOK.replace("train", "other"))).exits(0);
    waiting.kill();
}

#[test]
fn a_ledger_that_cannot_be_read_is_left_as_it_is_and_stops_no_cancel() {
    for (text, why) in [
        (&b"{"[..], "EOF"),
        (b"", "EOF"),
        (b"{\"\xff\": 1}", "invalid unicode"),
        (br#"{"version": 2}"#, "version 1, not 2"),
        (WILD.as_bytes(), "holds the time -262143"),
    ] {
        let lab = lab("");
        lab.run(BOOK).exits(0);
        fs::write(ledger_file(&lab), text).unwrap();
        lab.run(&BOOK.replace("train", "other"))
            .exits(1)
            .says("_lab.json cannot be read")
            .says(why);
        lab.run("cancel train --yes").exits(4);
        assert_eq!(lab.holdings(), ["us-east5-a CANCELLED"]);
        assert_eq!(fs::read(ledger_file(&lab)).unwrap(), text);
    }
}

#[cfg(unix)]
#[test]
fn a_copy_that_cannot_be_opened_is_not_replaced_by_the_buckets() {
    let lab = lab("");
    lab.run(BOOK).exits(0);
    let file = ledger_file(&lab);
    fs::remove_file(&file).unwrap();
    // Not even root can read a link to itself.
    std::os::unix::fs::symlink(&file, &file).unwrap();
    lab.run(&format!("{} {LOCK}", BOOK.replace("train", "other"))).exits(0).says("warning");
    assert!(file.is_symlink());
}

#[test]
fn without_a_shared_ledger_a_second_purchase_is_exit_5() {
    let lab = lab("unique_names: zone");
    let mut slow = Runner::start(&lab, "runner", &format!("{BOOK} --zones=us-east5-b"));
    while !slow.is_about_to("POST /compute/beta/projects/lab/zones") {
        slow.step(&lab);
    }
    lab.run(BOOK).exits(0);
    for run in [slow.finish(&lab), lab.run(BOOK)] {
        run.exits(5)
            .says("can be cancelled until")
            .says("cancel train --zone=us-east5-a")
            .says("cancel train --zone=us-east5-b");
    }
    assert!(lab.calls("cancel").is_empty() && lab.holdings().len() == 2);
}

#[test]
fn a_name_that_is_taken_unseen_is_waited_for_and_then_heeded() {
    let lab = lab("list_lag: 1m\nread_lag: 1m");
    lab.run(&format!("{BOOK} --timeout=1")).exits(4);
    capture(lab.program_on("runner", BOOK)).exits(0).says("booked already");
    assert_eq!((lab.calls("insert").len(), lab.holdings().len()), (2, 1));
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
            let line = format!("{BOOK} {lock} --start-after=+{}d --format=json", 9 + number);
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
