//! Replies and clocks past their limits.

use serde_json::json;

use crate::support::BOOK;
use crate::support::lab::{Lab, http};
use crate::support::sandbox::Sandbox;
use crate::support::server::{Server, reply};

#[test]
fn a_reply_with_too_many_values_is_refused_unparsed() {
    for (value, times, exit) in [("{},", 249_000, 0), ("{},", 250_000, 1), ("0,", 2_000_001, 1)] {
        let body = format!(r#"{{"name":"x","a":[{}0]}}"#, value.repeat(times));
        let server = Server::new(move |_| reply(200, &body));
        let describe = "future-reservations describe x --zone=us-east5-a --format=none";
        Sandbox::at(&server.address).run(describe).exits(exit);
    }
}

#[test]
fn pages_with_ever_new_tokens_come_to_an_end() {
    let mut page = 0;
    let server = Server::new(move |_| {
        page += 1;
        reply(200, json!({"nextPageToken": page.to_string()}))
    });
    Sandbox::at(&server.address).run("status").exits(1).says("over 1,000 pages").prints("");
}

#[test]
fn an_uptime_that_overflows_is_unknown() {
    let scores =
        json!({"obtainability": 1, "estimatedUptime": "18446744073709551615s1000000000ns"});
    let server = Server::new(move |_| reply(200, json!({"recommendations": [{"scores": scores}]})));
    let spot = "spot --machine-types=g2-standard-8 --size=1 --regions=us-east5 --format=json";
    let rows = Sandbox::at(&server.address).run(spot).exits(0).json();
    assert_eq!(rows[0]["estimatedUptimeSeconds"], json!(null));
}

#[test]
fn transforms_that_overgrow_print_nothing() {
    let format = format!("--format='value(name{})'", ".split(\"\")".repeat(30));
    Sandbox::new().run(&format!("--demo status {format}")).exits(1).says("32 MiB").prints("");
}

#[test]
fn the_emulators_clock_stops_at_either_end() {
    let lab = Lab::new("{}");
    let moved = |body: serde_json::Value| {
        http(&lab.address, "POST", "/emulator/clock", &body.to_string()).0
    };
    assert_eq!(moved(json!({"advance": "18446744073709551615s1000000000ns"})), 400);
    assert_eq!(moved(json!({"set": "-99y"})), 400);
    assert_eq!(moved(json!({"set": "8999-01-01"})), 200);
    assert_eq!(moved(json!({"advance": "99y"})), 400);
    lab.run(&format!("{BOOK} --dry-run")).exits(3);
}
