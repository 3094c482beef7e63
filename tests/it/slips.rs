//! What a newcomer types by mistake, and how rows are shown to those who read them otherwise.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::CREATE;
use crate::support::lab::{capture, program};
use crate::support::sandbox::Sandbox;
use crate::support::server::{Server, reply};

const FIND: &str =
    "--demo find --machine-type=a3-ultragpu-8g,a4-highgpu-8g --vm-count=8 --duration=14d";

#[test]
fn a_label_matches_in_any_case() {
    let home = Sandbox::new();
    let first = |flags| home.run(&format!("{FIND} {flags} --limit=1 --format='value(hardware)'"));
    first("--sort-by=cost").prints("a3-ultragpu-8g\n");
    first("--sort-by=~Cost").prints("a4-highgpu-8g\n");
    first("--filter='cost>200000'").prints("a4-highgpu-8g\n");
    first("--sort-by=~ESTIMATED_COST_USD").prints("a4-highgpu-8g\n");
    home.run("--demo status eval --filter='inUse>0'").exits(0).never_shows("warning");
    // The cost of `peak` is unknown, which is not low.
    home.run("--demo status --filter='cost<30000' --format='value(name)'").prints("eval\n");
}

#[test]
fn a_key_that_rows_cannot_have_is_refused_with_those_that_they_do() {
    let home = Sandbox::new();
    for command in [
        FIND,
        "--demo map --gpu=h200",
        "--demo spot --gpu=h200 --size=1",
        "--demo status finetune",
        "--demo spend",
        "--demo doctor --probe",
        "limits",
    ] {
        for flag in ["--filter=prise=1", "--format='value(prise)'", "--flatten=prise"] {
            home.run(&format!("{command} {flag}")).exits(2).says("the rows have no `prise`");
        }
        let refusal = home.run(&format!("{command} --sort-by=prise")).exits(2).err;
        let offered = refusal.split("; use ").nth(1).unwrap().lines().next().unwrap().split(", ");
        // Labels are in capitals, and only a check that fails has a problem.
        let is_key = |key: &&str| key.starts_with(char::is_lowercase) && *key != "problem";
        let rows: Vec<Value> =
            serde_json::from_str(&home.run(&format!("{command} --format=json")).out).unwrap();
        let held = rows.iter().flat_map(|row| row.as_object().unwrap().keys().map(String::as_str));
        assert_eq!(BTreeSet::from_iter(offered.filter(is_key)), held.collect(), "{command}");
        home.run(&format!("{command} --uri")).exits(if command.contains("status") { 0 } else { 2 });
    }
}

#[test]
fn tables_follow_the_time_zone_and_data_does_not() {
    let mut home = Sandbox::new();
    let find = "--demo find --machine-type=a3-ultragpu-8g --vm-count=1 --duration=1d --limit=1";
    let day = (chrono::Utc::now() + chrono::TimeDelta::days(25)).format("%F");
    let find = format!("{find} --start-after='{day} 09:00 Asia/Tokyo'");
    let table = home.run(&format!("{find} --timezone=asia/kolkata")).exits(0);
    assert!(table.says("Times are Asia/Kolkata.").out.contains(" 05:30 "));
    home.set("GCAP_TIMEZONE", "Asia/Tokyo");
    assert!(home.run(&find).out.contains(" 09:00 "));
    home.run(&format!("{find} --format='value(startTime)'")).prints(&format!("{day}T00:00:00Z\n"));
    home.set("GCAP_TIMEZONE", "Tokyo").run(&find).exits(2).says("GCAP_TIMEZONE");
}

#[test]
fn a_screen_reader_gets_lines_for_tables_and_pictures() {
    let mut home = Sandbox::new();
    home.set("CLOUDSDK_ACCESSIBILITY_SCREEN_READER", "true");
    for command in [FIND, "--demo map --gpu=h200", "--demo status"] {
        let out = home.run(command).exits(0).out;
        assert!(out.contains("ZONE: ") && out.is_ascii(), "{out}");
    }
}

#[test]
fn a_slip_is_answered_with_what_to_type() {
    let home = Sandbox::new();
    let ask = "advice calendar-mode --tpu-version=V6E --chip-count=64 --region=us-east5 --dry-run";
    for (line, exit, advice) in [
        (&*format!("{FIND} --duration=14"), 2, "for days write 14d"),
        (&format!("{ask} --duration-range=min=7,max=7"), 2, "for days write 7d"),
        (&format!("{FIND} --duration=1month"), 0, "30.44 days; for whole days write 30d"),
        (&format!("{FIND} --end-before=+10d"), 2, "so the earliest end is 20"),
        (&format!("{FIND} --regions=us-cental1"), 3, "(nearest: us-central1)"),
        (&format!("{FIND} --zones=us-east4-z"), 3, "(nearest: us-east4-a)"),
        (&format!("{FIND} --json"), 2, "--format=json"),
        ("list", 2, "gcap future-reservations list"),
        ("delete train", 2, "gcap future-reservations delete"),
        ("capacity", 2, "gcap advice capacity"),
    ] {
        home.run(line).exits(exit).says(advice);
    }
}

#[test]
fn a_tpu_host_takes_the_workload_type_that_it_asks_for() {
    let home = Sandbox::new();
    for command in ["find --vm-count=4 --duration=7d", "map"] {
        let line = format!("{command} --machine-type=ct5lp-hightpu-4t --dry-run");
        home.run(&line).exits(2).says("--workload-type");
        home.run(&format!("{line} --workload-type=BATCH")).exits(0).shows("BATCH");
    }
}

#[test]
fn json_on_a_terminal_is_still_json() {
    let text = "a\u{7f}\u{9b}\u{202e}\u{1b}z";
    let create = format!("--demo {CREATE} --description={text} --dry-run --format=json");
    let shown = capture(program(&create).terminal(std::io::empty())).exits(0);
    assert!(shown.out.is_ascii());
    assert_eq!(shown.json()["body"]["description"], text);
}

#[test]
fn a_demo_booking_suggests_a_command_that_works() {
    let home = Sandbox::new();
    let booked = home.run("--demo book train --gpu=h200 --gpu-count=64 --duration=14d --yes");
    let said = booked.exits(0).err;
    let suggested = said.lines().last().unwrap().split('`').nth(1).unwrap();
    home.run(suggested.strip_prefix("gcap ").unwrap()).exits(0).shows("pretrain");
}

#[test]
fn a_count_of_gpus_does_not_overflow_in_a_message() {
    // The emulator would refuse the count.
    let server = Server::new(|_| reply(200, r#"{"recommendations": []}"#));
    Sandbox::at(&server.address)
        .run("find --gpu=h200 --vm-count=2000000000 --duration=2d --skip-validation --regions=us-east4")
        .exits(3)
        .says("for 16000000000 H200");
}
