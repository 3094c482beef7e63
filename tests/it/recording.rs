//! `--record`: every call is in the file, and nothing that tells who made it.

use std::fs;

use serde_json::Value;

use crate::support::lab::{Lab, capture, http};
use crate::support::{BOOK, TWO_ZONES};

fn entries(path: &str) -> Vec<Value> {
    let har: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!(har["log"]["creator"]["version"], env!("CARGO_PKG_VERSION"));
    har["log"]["entries"].as_array().unwrap().clone()
}

#[test]
fn a_purchase_is_recorded_whole_with_stand_ins() {
    let echo = "{route: insert, attempts: [1], status: 503, message: made-up-token of Zebra ann@acme.example}";
    let lab = Lab::new(&format!("{TWO_ZONES}\nrewrites: true\npage_size: 1\nfaults: [{echo}]"));
    let (file, book) = (lab.path("run.har"), BOOK.replace("train", "moonshot"));
    let private = "--project=acme --share-with=partner --description='big launch' --lock=gs://vault/inner \
        --reservation-name=pool --trace-token=tracer";
    lab.run(&format!("{book} {private} --record={file}")).exits(0);

    let text = fs::read_to_string(&file).unwrap();
    for word in [
        "made-up", "ann@", "acme", "moonshot", "partner", "launch", "vault", "inner", "pool",
        "tracer", "Zebra",
    ] {
        assert!(!text.contains(word), "{word} in {text}");
    }
    for word in ["us-east5-a", "CT6E", "PENDING_APPROVAL", "2027-01-11T", "backendError"] {
        assert!(text.contains(word), "no {word} in {text}");
    }
    let calls =
        http(&lab.address, "GET", "/emulator/calls", "").1["calls"].as_array().unwrap().len();
    assert_eq!(entries(&file).len(), calls);
    let request = "/projects/project1/zones/us-east5-a/futureReservations/name";
    let links = text.split(request).skip(1).map(|rest| rest.split(['"', '\\', '?']).next());
    assert_eq!(std::collections::BTreeSet::from_iter(links).len(), 1);
}

#[test]
fn a_command_that_fails_is_recorded_too() {
    let lab = Lab::with_faults("{drop: before}");
    let file = lab.path("run.har");
    lab.run(&format!("status --record={file}")).exits(1);
    assert!(
        entries(&file).len() > 1 && entries(&file).iter().all(|it| it["response"]["status"] == 0)
    );
    lab.run(&format!("{BOOK} --chip-count=3 --record={file}")).exits(2);
    assert!(entries(&file).is_empty());
}

#[test]
fn a_file_that_cannot_be_written_stops_the_run_before_any_call() {
    let lab = Lab::new(TWO_ZONES);
    capture(lab.program(&format!("{BOOK} --record={}", lab.path("no/folder")))).exits(2);
    assert!(lab.calls("list").is_empty());
}
