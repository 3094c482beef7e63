//! `map`. What it asks is tested against a known supply beside the code that decides it.

use crate::support::lab::Lab;

const MAP: &str = "map --tpu-version=V6E";
const ROWS: &str = "--format='value(zone,count,startTime.date(%d),endTime.date(%d))'";
const STOCK: &str = "inventory: [
    {zone: us-east5-a, hardware: V6E, count: 64, from: +4d, until: +24d},
    {zone: us-east5-a, hardware: V6E, count: 64, from: +9d, until: +12d},
    {zone: us-east1-d, hardware: V6E, count: 8, from: +2d, until: +5d}]";
const ALL: &str = "us-east1-d\t8\t03\t06\nus-east5-a\t64\t05\t25\nus-east5-a\t128\t10\t13\n";

fn lab(faults: &str) -> Lab {
    Lab::new(&format!("{STOCK}\nfaults: [{faults}]"))
}

#[test]
fn rows_keep_to_a_size_a_length_and_dates() {
    for (flags, rows) in [
        ("", ALL),
        ("--chip-count=32", "us-east5-a\t32\t05\t25\n"),
        ("--duration=4d", "us-east5-a\t64\t05\t25\n"),
        ("--start-after=+14d --end-before=+20d", "us-east5-a\t64\t15\t21\n"),
        ("--start-before=+3d", "us-east1-d\t8\t03\t06\n"),
    ] {
        lab("").run(&format!("{MAP} {ROWS} {flags}")).exits(0).prints(rows);
    }
    lab("").run(&format!("{MAP} --chip-count=256 --format=json")).exits(3).prints("[]\n");
}

#[test]
fn a_hole_is_drawn_and_named() {
    let lab = lab("{location: us-east1, status: 403}");
    lab.run(MAP).exits(1).says("us-east1: ").shows("us-east1  ").shows("????").shows("█");
    lab.run(&format!("{MAP} {ROWS}")).exits(1).shows("us-east5-a\t128");
    lab.run(&format!("{MAP} --regions=us-east1 --format=json")).exits(1).prints("");
}

#[test]
fn a_refused_size_is_no_failure_unless_every_size_is() {
    let map = format!("{MAP} {ROWS} --regions=us-east1");
    lab("{attempts: [1], status: 400}").run(&map).exits(0).says("about 1x V6E").shows("\t8\t");
    lab("{status: 400}").run(&map).exits(1);
    // This size has been answered, so the refusal is about something else.
    lab("{attempts: [2], status: 400}").run(&format!("{map} --chip-count=8")).exits(1);
}

#[test]
fn it_stops_at_the_most_calls_with_retries_counted() {
    let lab = lab("{attempts: [2, 3, 4], status: 503}");
    lab.run(&format!("{MAP} --max-calls=12")).exits(1).says("--max-calls").shows("?");
    assert_eq!(lab.calls("calendarMode").len(), 12);
}

#[test]
fn it_outlasts_a_rate_limit() {
    let limited = format!(
        "{{attempts: {:?}, status: 403, reason: rateLimitExceeded}}",
        Vec::from_iter(5..20)
    );
    lab(&limited).run(&format!("{MAP} {ROWS}")).exits(0).prints(ALL);
}

#[test]
fn the_picture_fits_80_columns() {
    for hardware in
        ["--gpu=h100,h200,b200", "--tpu-version=V6E,V5P", "--machine-type=h4d-standard-192"]
    {
        let picture = Lab::new("{}").run(&format!("map {hardware}")).exits(0).shows("Largest").out;
        assert!(picture.lines().all(|line| line.chars().count() <= 80), "{picture}");
    }
}
