//! `book`: consent, the cap, reruns, and when a second window may be tried.

use crate::support::lab::{Lab, capture};

const BOOK: &str = "book train --machine-type=a3-ultragpu-8g --vm-count=8 --duration=14d";
const STOCK: &str = "inventory: [
    {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8},
    {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 8, from: +10d},
    {zone: us-central1-a, hardware: h4d-standard-192, count: 8},
    {zone: us-west9-a, hardware: V6E, count: 8}]";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{STOCK}\n{more}"))
}

#[test]
fn it_fills_in_calendar_mode_and_prints_the_approved_request() {
    let lab = lab("");
    let run = lab.run(&format!("{BOOK} --yes --share-with=team-a --format=json")).exits(0);
    let request = run.says("$159,560").says("cannot be cancelled").json();
    assert_eq!(request["reservationName"], "train");
    assert_eq!(request["shareSettings"]["projectMap"]["team-a"]["projectId"], "team-a");
    assert_eq!(lab.holdings(), ["us-east4-b APPROVED"]);
}

#[test]
fn nothing_is_bought_without_consent() {
    let lab = lab("");
    lab.run(BOOK).exits(2).says("$159,560").says("--yes");
    lab.run(&format!("{BOOK} --quiet")).exits(2);
    lab.run(&format!("{BOOK} --yes --no-yes")).exits(2);
    lab.run(&format!("{BOOK} --wait-for-capacity=1h")).exits(2);
    lab.run(&format!("{BOOK} --yes --dry-run")).exits(0).says("us-east4-b").shows("POST http://");
    lab.run(&format!("{BOOK} --yes --format='table(name'")).exits(2);
    lab.run_typing(&format!("{BOOK} --quiet"), "y\n").exits(2);
    for answer in ["", "\n", "n\n", "sure\n"] {
        lab.run_typing(BOOK, answer).exits(1).says("[y/N]");
    }
    assert!(lab.calls("insert").is_empty());
    lab.run_typing(BOOK, "y\n").exits(0);
}

#[test]
fn the_cap_refuses_dearer_and_unknown_prices() {
    let (lab, h4d) =
        (lab(""), format!("{BOOK} --yes --machine-type=h4d-standard-192 --max-cost=$10,000"));
    lab.run(&format!("{BOOK} --yes --max-cost=159559.67")).exits(2).says("about $159,560");
    lab.run(&format!("{BOOK} --yes --max-cost=159560 --hourly-price=60")).exits(2);
    lab.run(&h4d).exits(2).says("price of h4d-standard-192 is unknown");
    assert!(lab.calls("insert").is_empty());
    lab.run(&format!("{BOOK} --max-cost=159559.68 --dry-run")).exits(0);
    lab.run(&format!("{h4d} --machine-type=a3-ultragpu-8g,h4d-standard-192 --hourly-price=1"))
        .exits(0)
        .says("$2,688");
}

#[test]
fn a_rerun_buys_nothing() {
    let lab = lab("");
    lab.run(&format!("{BOOK} --yes")).exits(0);
    lab.run(&format!("{BOOK} --yes --regions=us"))
        .exits(0)
        .says("booked already")
        .shows("us-east4-b");
    lab.run(BOOK).exits(0);
    lab.run(&format!("{BOOK} --yes --duration=7d")).exits(1).says("differs");
    lab.run(&format!("{BOOK} --yes --vm-count=4")).exits(1).says("differs");
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn an_incomplete_list_stops_it() {
    for trouble in [
        "unreachable: [asia-south1-b]",
        "faults: [{route: list, status: 403}]",
        "faults: [{route: list, attempts: [2], status: 403}]",
    ] {
        let lab = lab(trouble);
        lab.run(&format!("{BOOK} --yes")).exits(1).says("may be booked already");
        assert!(lab.calls("insert").is_empty());
    }
}

#[test]
fn a_booking_made_during_the_prompt_is_noticed() {
    struct Rival(Option<gcap::Program>);

    impl std::io::Read for Rival {
        fn read(&mut self, _: &mut [u8]) -> std::io::Result<usize> {
            let rival = self.0.take().unwrap();
            std::thread::spawn(|| capture(rival).exits(0)).join().unwrap();
            Ok(0)
        }
    }

    let lab = lab("");
    let rival = Rival(Some(lab.program(&format!("{BOOK} --yes --zones=us-west1-c"))));
    capture(lab.program(BOOK).terminal(std::io::Read::chain(rival, &b"y\n"[..])))
        .exits(0)
        .says("booked already");
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn a_lost_window_gives_way_to_the_next() {
    for fault in ["outcome: error", "outcome: declined", "status: 400"] {
        let faults = format!("faults: [{{route: insert, location: us-east4-b, {fault}}}]");
        let (booked, asked) = (lab(&faults), lab(&faults));
        booked.run(&format!("{BOOK} --yes")).exits(0).says("Booked train in us-west1-c");
        let inserts = booked.calls("insert");
        assert_ne!(inserts[0]["query"]["requestId"], inserts[1]["query"]["requestId"]);
        // A yes at the prompt was for that window alone.
        asked.run_typing(BOOK, "y\nn\n").exits(1);
        assert_eq!(asked.calls("insert").len(), 1);
    }
    lab("faults: [{route: insert, outcome: error}]")
        .run(&format!("{BOOK} --yes"))
        .exits(1)
        .says("nothing was bought");
}

#[test]
fn an_unknown_outcome_or_a_refused_caller_ends_the_run() {
    for (fault, exit) in [("drop: before", 4), ("outcome: pending", 4), ("status: 403", 1)] {
        let lab = lab(&format!("faults: [{{route: insert, {fault}}}]"));
        lab.run(&format!("{BOOK} --yes --wait-for-capacity=1h")).exits(exit);
        assert!(
            lab.calls("insert")
                .iter()
                .all(|call| call["path"].as_str().unwrap().contains("us-east4-b"))
        );
    }
}

#[test]
fn a_refusal_after_a_lost_reply_is_not_certain_enough_for_a_second_zone() {
    let lab =
        lab("faults: [{route: insert, attempts: [1], drop: before}, {route: insert, status: 400}]");
    lab.run(&format!("{BOOK} --yes")).exits(4);
    assert_eq!(lab.calls("insert").len(), 2);
}

#[test]
fn a_window_outside_the_bounds_is_not_bought() {
    let spec = "{location: zones/us-east4-b, startTime: '2027-02-20T00:00:00Z', endTime: '2027-03-06T00:00:00Z'}";
    let lab = lab(&format!(
        "faults: [{{route: calendarMode, patch: {{recommendations: [{{recommendationsPerSpec: {{spec: {spec}}}}}]}}}}]"
    ));
    lab.run(&format!("{BOOK} --yes --end-before=2027-03-01"))
        .exits(1)
        .says("not what was asked for");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn a_recommended_zone_outranks_the_table() {
    lab("")
        .run("book t --tpu-version=v6e --chip-count=8 --duration=1d --regions=us-west9 --yes")
        .exits(0);
}

#[test]
fn near_misses_are_never_booked() {
    let lab = lab("");
    lab.run(&format!("{BOOK} --yes --vm-count=16")).exits(3).says("--vm-count=8 ");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn it_can_wait_for_capacity_through_an_outage_of_the_list() {
    let outage = Vec::from_iter(2..300);
    let lab = Lab::new(&format!(
        "inventory: [{{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8, from: +60d 2h}}]
faults: [{{route: list, attempts: {outage:?}, status: 503}}]",
    ));
    lab.run(&format!("{BOOK} --yes --wait-for-capacity=12h")).exits(0).says("cannot list");
    assert_eq!(lab.holdings().len(), 1);
}
