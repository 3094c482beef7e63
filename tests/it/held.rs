//! A purchase heeds what the project holds already.

use crate::plans::{THREE_WEEKS, live, planned};
use crate::policy::{PLAN, saved_plan};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture};
use crate::support::{BOOK, CREATE, Run, TWO_ZONES};

const PLENTY: &str = "approval: 0
inventory: [{zone: us-east5-a, hardware: V6E, count: 512, from: +10d}]";
const POOL: &str = "reservations: [{name: train, zone: us-east5-a, hardware: V6E, count: 4}]";

fn on(lab: &Lab, machine: &str, line: &str) -> Run {
    capture(lab.program_on(machine, line))
}

#[test]
fn a_second_laptop_sees_the_first_while_the_list_lags() {
    let one_zone =
        "inventory: [{zone: us-east5-a, hardware: V6E, count: 64, from: +10d, until: +17d}]";
    for inventory in [TWO_ZONES, one_zone, PLENTY] {
        let lab = Lab::new(&format!("{inventory}\nlist_lag: 1h"));
        lab.run(BOOK).exits(0);
        on(&lab, "other", BOOK).exits(0).says("booked already");
        assert_eq!(lab.calls("insert").len(), 1);
    }

    let lab = Lab::new(&format!("{TWO_ZONES}\nlist_lag: 1h\nunique_names: zone"));
    let apply = saved_plan(&lab, &format!("{PLAN} --zones=us-east5-b"));
    lab.run(BOOK).exits(0);
    on(&lab, "other", &apply).exits(1).says("train: 64x V6E in us-east5-a");
    lab.run("cancel train --yes").exits(0);
    lab.sleep(3600);
    for machine in ["desk", "third"] {
        on(&lab, machine, &format!("{BOOK} --again")).exits(0).shows("train-r2");
    }
    assert_eq!(lab.calls("insert").len(), 2);
}

#[test]
fn a_read_of_its_name_that_fails_stops_nothing() {
    for status in [403, 503] {
        let fault = format!("{{route: get, location: us-east5-b, status: {status}}}");
        let lab = Lab::new(&format!("{TWO_ZONES}\napproval: 0\nfaults: [{fault}]"));
        lab.run(BOOK).exits(0).never_shows("warning");
        assert!(lab.elapsed() < 2.0);
    }
}

#[test]
fn a_window_is_followed_once() {
    let lab = Lab::new(PLENTY);
    let follow = |name| format!("book {name} --after=train --duration=3d --yes");
    for name in ["train", "twin"] {
        lab.run(&BOOK.replace("train", name)).exits(0);
    }
    let apply = saved_plan(&lab, "plan planned --after=train --duration=2d");
    lab.run(&follow("more")).exits(0);
    for line in [
        &follow("again"),
        &apply,
        "plan again --after=train --duration=1d",
        "find --after=train --duration=1d",
    ] {
        on(&lab, "colleague", line).exits(1).says("followed by more").says("--after=more");
    }
    on(&lab, "colleague", &follow("more")).exits(0).says("booked already");
    lab.run("status train").shows("more follows it").never_shows("--after");
    lab.run("status train --format='value(followOnBy,followedBy)'").prints("\tmore\n");
    let calendar = lab.run("status train --format=ics").never_shows("book a follow-on").out;
    let event = calendar.split("BEGIN:VEVENT").find(|event| event.contains("UID:follow-on"));
    assert!(event.is_some_and(|it| it.contains("STATUS:CANCELLED") && !it.contains("VALARM")));

    // The twin ends at the same moment, and has no follow-on yet.
    lab.run("status twin").shows("--after=twin");
    lab.run("book twin-more --after=twin --duration=3d --yes").exits(0);
    lab.run("cancel more --yes").exits(0);
    lab.run(&follow("again")).exits(0);
}

#[test]
fn a_request_that_starts_at_the_end_follows_unless_it_says_otherwise() {
    for (flags, exit) in
        [("", 1), ("--start-time=2027-01-18T00:00:01Z", 0), ("--tpu-version=V5P", 0)]
    {
        let lab = Lab::new(&PLENTY.replace(']', ", {zone: us-east5-a, hardware: V5P, count: 64}]"));
        lab.run(BOOK).exits(0);
        let create = CREATE.replace("train", "next");
        lab.run(&format!("{create} --start-time=2027-01-18T00:00:00Z {flags}")).exits(0);
        lab.run("find --after=train --duration=1d").exits(exit);
    }
}

#[test]
fn the_terms_name_what_is_held_of_that_model_on_the_same_days() {
    let request = |name, fields| {
        format!("{{name: {name}, zone: us-east5-b, count: 8, duration: 7d, {fields}}}")
    };
    let requests = [
        request("vision", "hardware: V6E, start: +4d"),
        request("before", "hardware: V6E, start: +3d"),
        request("after", "hardware: V6E, start: +17d"),
        request("other", "hardware: V5P, start: +10d"),
        request("dropped", "hardware: V6E, start: +10d, state: cancelled"),
    ];
    let pool = POOL.replace("train", "pool");
    let lab = Lab::new(&format!("{PLENTY}\n{pool}\nrequests: [{}]", requests.join(", ")));
    let held = "Held on these days already: vision (8x V6E in us-east5-b, Jan 05 to Jan 12); \
        pool (4x V6E in us-east5-a)";
    let apply = saved_plan(&lab, PLAN);
    for line in [PLAN, &format!("{apply} --dry-run"), BOOK] {
        let said = lab.run(line).exits(0).err;
        assert!(Vec::from_iter(said.split_whitespace()).join(" ").contains(held), "{said}");
    }
    Lab::new(PLENTY).run(BOOK).exits(0).never_shows("Held");
}

#[test]
fn a_booking_outside_the_places_or_a_given_date_is_no_success() {
    let lab = Lab::new(PLENTY);
    lab.run(BOOK).exits(0);
    let moved = format!("{BOOK} --start-after=2027-01-21T00:00Z");
    for (line, broken) in [
        (moved.clone(), "dates"),
        (format!("{BOOK} --start-before=2027-01-10T00:00Z"), "dates"),
        (format!("{BOOK} --end-before=2027-01-17T00:00Z"), "dates"),
        (format!("{BOOK} --regions=eu"), "place"),
        (format!("{BOOK} --zones=us-east5-b"), "place"),
    ] {
        let run = lab.run(&line).exits(1).prints("").says(&format!("this run's {broken}."));
        run.says("to move it, run `gcap cancel train --project=lab`").says("--again");
    }
    lab.run(&format!("{BOOK} --start-after=+20d")).exits(0).says("warning");
    lab.run("cancel train --yes").exits(0);
    lab.run(&format!("{moved} --again")).exits(0).shows("Jan 21");
    lab.sleep(18 * 86_400);
    lab.run(&format!("{BOOK} --regions=eu")).exits(1).never_shows("to move it");
    assert_eq!(live(&lab), 1);

    // The dates bound a run as a whole, and not each of its parts.
    let (lab, apply) = planned("");
    lab.run(&apply).exits(0);
    let book = "book train --tpu-version=V6E --chip-count=64 --duration=21d";
    lab.run(&format!("{book} --start-before=2027-01-03T00:00Z")).exits(0).never_shows("warning");
    lab.run(&format!("{book} --end-before=2027-01-20T00:00Z")).exits(1);
}

#[test]
fn a_purchase_is_not_added_to_a_reservation_unasked() {
    let of_a_request = "requests: [{name: old, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 3d}]";
    let lab = Lab::new(&format!("{PLENTY}\n{POOL}\n{of_a_request}"));
    lab.run(PLAN).exits(0).says("has a reservation named train");
    let apply = saved_plan(&lab, PLAN);
    for line in [BOOK, &format!("{BOOK} --dry-run"), &apply] {
        lab.run(line).exits(1).says("--reservation-name=train").never_shows("To be booked");
    }
    assert!(lab.calls("insert").is_empty());
    lab.run(&format!("{} --reservation-name=old", BOOK.replace("train", "added"))).exits(0);
    lab.run(&saved_plan(&lab, &format!("{PLAN} --reservation-name=train"))).exits(0);

    // Another booking's request tells of its reservation, where those may not be listed.
    let lab = Lab::new(&format!("{PLENTY}\ndenied: [reservations.list]"));
    lab.run(&format!("{} --reservation-name=train", BOOK.replace("train", "first"))).exits(0);
    lab.run(BOOK).exits(1).says("has a reservation named train");

    let elsewhere = POOL.replace("us-east5-a", "us-east5-b");
    Lab::new(&format!("{TWO_ZONES}\n{elsewhere}")).run(BOOK).exits(0).never_shows("warning");
    let down = Lab::new(&format!("{THREE_WEEKS}\nfaults: [{{route: reservations, status: 503}}]"));
    down.run(BOOK).exits(0).says("warning: cannot list reservations");
}

#[test]
fn the_reservation_of_a_rival_run_is_no_neighbours() {
    let lab = Lab::new(&format!("{PLENTY}\nlist_lag: 1h\nread_lag: 1m"));
    let line = format!("{BOOK} --lock=gs://locks");
    let mut second = Runner::start(&lab, "second", &line);
    second.run_until(&lab, "calendarMode", 1);
    let mut first = Runner::start(&lab, "first", &line);
    first.run_until(&lab, "insert", 1);
    first.kill();
    second.finish(&lab).exits(0).never_shows("has a reservation");
    assert_eq!(live(&lab), 1);
}
