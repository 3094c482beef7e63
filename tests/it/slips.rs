//! What a newcomer types by mistake, and how rows are shown to those who read them otherwise.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::sandbox::Sandbox;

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
        "--demo doctor",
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
