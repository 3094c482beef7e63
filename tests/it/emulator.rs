//! The emulator as a feature of its own.

use std::io::{Read, Write};

use crate::support::lab::{Lab, capture, http};
use crate::support::sandbox::Sandbox;
use crate::support::{CREATE, TWO_ZONES};

#[test]
fn the_real_binary_goes_from_advice_to_delete() {
    let home = Sandbox::new();
    home.write(
        "scenario.yaml",
        "\u{feff}approval: 0\r\nstart: 2031-01-01 09:00\r\npage_size: 1\r\n",
    );
    let (_emulator, address) = home.emulator("--scenario=scenario.yaml");
    let mut user = Sandbox::at(&address);
    user.set("GCAP_EMULATOR", 1).set("CLOUDSDK_COMPUTE_ZONE", "us-east5-a");

    let advice = user.run(
        "advice calendar-mode --tpu-version=V6E --chip-count=64 --region=us-east5 --format=json \
         --duration-range=min=7d,max=7d --start-time-range=from=+35d,to=+60d",
    );
    let window = &advice.exits(0).json()[0]["recommendations"][0]["recommendationsPerSpec"]["spec"];
    assert_eq!(window["location"], "zones/us-east5-a");
    user.run(&format!("{CREATE} --start-time={}", window["startTime"]))
        .exits(0)
        .says("2031-02-05 09:00");
    let list = "future-reservations list --format='value(name,status.procurementStatus)'";
    user.run(list).exits(0).prints("train\tPROCURING\n");
    user.run("future-reservations cancel train").exits(0).shows("procurementStatus: CANCELLED");
    user.run("future-reservations delete train --quiet").exits(0);
    user.run(list).exits(0).prints("");
}

#[test]
fn sixty_four_clients_racing_for_the_last_block_leave_one_winner() {
    let lab = Lab::new("inventory: [{zone: us-east5-a, hardware: V6E, count: 64}]");
    let start = std::sync::Barrier::new(64);
    let exits: Vec<_> = std::thread::scope(|scope| {
        let race = |number| {
            let (program, start) =
                (lab.program(&CREATE.replace("train", &format!("train-{number}"))), &start);
            scope.spawn(move || {
                start.wait();
                capture(program).exit
            })
        };
        (0..64)
            .map(race)
            .collect::<Vec<_>>()
            .into_iter()
            .map(|client| client.join().unwrap())
            .collect()
    });
    let count = |exit| exits.iter().filter(|got| **got == exit).count();
    assert_eq!((count(0), count(1), lab.holdings().len()), (1, 63, 1));
}

#[test]
fn bookings_use_the_inventory_up_and_cancelling_gives_it_back() {
    let lab = Lab::new("inventory: [{zone: us-east5-a, hardware: V6E, count: 64, from: +10d}]");
    let start = || {
        lab.run("find --tpu-version=V6E --chip-count=64 --duration=7d --format='value(startTime)'")
            .out
    };
    lab.run(CREATE).exits(0);
    assert_eq!(start(), "2027-01-18T00:00:00Z\n");
    lab.run("future-reservations cancel train --zone=us-east5-a").exits(0);
    assert_eq!(start(), "2027-01-11T00:00:00Z\n");
}

#[test]
fn it_has_checks_of_its_own() {
    let lab = Lab::new("{}");
    for flags in [
        "--chip-count=48",
        "--duration=91d",
        "--start-time=+5h",
        "--planning-status=DRAFT",
        "--share-setting=projects --share-with=lab",
    ] {
        lab.run(&format!("{CREATE} {flags} --skip-validation")).exits(1).says("HTTP 400");
    }
    lab.run("advice calendar-mode --tpu-version=V6E --chip-count=8 --region=us-east5")
        .exits(1)
        .says("fully specified");
}

#[test]
fn a_mistake_in_a_scenario_gets_its_line_and_cause() {
    let home = Sandbox::new();
    let stock = "inventory:\n- {zone: us-east5-a, hardware: V6E, count: 1}\n";
    for (third_line, cause) in [
        ("aproval: 2s", "unknown field `aproval`"),
        ("approval: soon", "not a length of time"),
        ("start: 01/02/2027", "not a time"),
        ("version: 2", "reads version 1, not 2"),
        ("faults: [{route: insret}]", "not one of calendarMode"),
        ("faults: [{status: 200}]", "from 300 to 599"),
        ("- {zone: us-east5, hardware: V6E, count: 1}", "a zone looks like"),
        ("- {zone: us-east5-a, hardware: V7, count: 1}", "hardware is a machine type"),
        ("- {zone: us-east5-a, hardware: V6E, count: 1, from: +2d, until: +1d}", "must come after"),
        ("- {zone: us-east5-a, hardware: V6E}", "missing field `count`"),
    ] {
        home.write("s.yaml", format!("{stock}{third_line}\n"));
        home.run("emulator --scenario=s.yaml").exits(2).says(cause).says("line 3");
    }
}

#[test]
fn it_refuses_a_body_over_one_mebibyte() {
    let lab = Lab::new("{}");
    let mut socket = std::net::TcpStream::connect(&lab.address).unwrap();
    write!(
        socket,
        "POST /emulator/clock HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n\r\n",
        (1 << 20) + 1
    )
    .unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
    let body = r#"{"set": "2040-01-01"}"#;
    let padded = body.to_owned() + &" ".repeat((1 << 20) - body.len());
    assert_eq!(
        http(&lab.address, "POST", "/emulator/clock", &padded).1["now"],
        "2040-01-01T00:00:00Z"
    );
}

#[test]
fn reads_and_lists_lag_and_a_commit_can_be_slow() {
    let lab =
        Lab::new("{read_lag: 10s, list_lag: 30s, faults: [{route: insert, commit_after: 1m}]}");
    lab.run(&format!("{CREATE} --async")).exits(0);
    let seen = |later| {
        lab.advance(later);
        let read = lab.run("future-reservations describe train --zone=us-east5-a").exit == 0;
        (lab.holdings().len(), read, lab.run("future-reservations list").out.contains("train"))
    };
    assert_eq!(
        ["59s", "1s", "10s", "20s"].map(seen),
        [(0, false, false), (1, false, false), (1, true, false), (1, true, true)]
    );
}

#[test]
fn it_denies_permissions_and_rewrites_requests() {
    let lab = Lab::new("{rewrites: true, denied: [FutureReservations.cancel]}");
    let create = format!("{CREATE} --share-setting=projects --share-with=team-a --format=json");
    lab.run(&create).exits(0).shows("endTime").never_shows("team-a").never_shows("autoDelete");
    lab.run("future-reservations cancel train --zone=us-east5-a")
        .exits(1)
        .says("Required 'compute.futureReservations.cancel' permission");
}

#[test]
fn an_object_changes_only_from_the_generation_that_was_read() {
    let lab = Lab::new("{}");
    let write = |generation| {
        let path = format!("/upload/storage/v1/b/b/o?name=a/b&ifGenerationMatch={generation}");
        http(&lab.address, "POST", &path, &format!("[{generation}]")).0
    };
    assert_eq!([1, 0, 0, 1, 1].map(write), [412, 200, 412, 200, 412]);
    let object = "/storage/v1/b/b/o/a%2Fb?alt=media";
    assert_eq!(http(&lab.address, "GET", object, ""), (200, serde_json::json!([1])));
    assert_eq!(http(&lab.address, "DELETE", &format!("{object}&ifGenerationMatch=1"), "").0, 412);
}

#[test]
fn inventory_offsets_count_from_the_very_start() {
    let home = Sandbox::new();
    home.write("s.yaml", "start: 2027-03-01T00:00:00Z\ninventory: [{zone: us-east5-a, hardware: V6E, count: 64, from: +10d}]");
    for _ in 0..24 {
        let (_emulator, address) = home.emulator("--scenario=s.yaml");
        let find = "find --tpu-version=V6E --chip-count=64 --duration=7d --regions=us-east5 --format='value(startTime)'";
        Sandbox::at(&address).set("GCAP_EMULATOR", 1).run(find).prints("2027-03-11T00:00:00Z\n");
    }
}

#[test]
fn a_name_is_unique_in_the_project_unless_the_scenario_says_zone() {
    for (scenario, exit) in [("", 1), ("unique_names: zone", 0)] {
        let lab = Lab::new(&format!("{TWO_ZONES}\n{scenario}"));
        lab.run(CREATE).exits(0);
        lab.run(&format!("{CREATE} --zone=us-east5-b --start-time=+12d")).exits(exit);
    }
}

#[test]
fn what_is_not_granted_is_denied() {
    let lab = Lab::new("granted: [futureReservations.list]");
    lab.run("future-reservations list").exits(0);
    lab.run(CREATE).exits(1).says("Required 'compute.futureReservations.create'");
}
