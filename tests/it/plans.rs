//! `plan`, `apply` and `--after`. The choice of parts is tested against brute force beside its code.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::damage::{damaged, seeded};
use crate::support::interleave::Runner;
use crate::support::lab::{Lab, capture, program, program_at};
use crate::support::sandbox::Sandbox;
use crate::support::server::{Server, reply};

pub const PLAN: &str = "plan train --tpu-version=V6E --chip-count=64 --duration=21d --max-parts=3";
/// Only the first part starts too soon to be cancelled.
pub const THREE_WEEKS: &str = "inventory: [
    {zone: us-east5-a, hardware: V6E, count: 64, from: +1d, until: +8d},
    {zone: us-east1-d, hardware: V6E, count: 64, from: +9d, until: +16d},
    {zone: europe-west4-a, hardware: V6E, count: 64, from: +17d, until: +24d}]";
pub const LOSE_THE_FIRST: &str = "{route: insert, location: us-east5-a, outcome: error}";

/// A lab with a saved plan, and the command that applies it.
pub fn planned(more: &str) -> (Lab, String) {
    planned_in(THREE_WEEKS, more)
}

pub fn planned_in(inventory: &str, more: &str) -> (Lab, String) {
    let approval = if more.contains("approval") { "" } else { "approval: 0" };
    let lab = Lab::new(&format!("{inventory}\n{approval}\n{more}"));
    let file = lab.path("train.plan");
    lab.run(&format!("{PLAN} --out={file}")).exits(0);
    assert!(lab.calls("insert").is_empty());
    (lab, format!("apply {file} --yes --format='value[terminator=;](outcome)'"))
}

pub fn live(lab: &Lab) -> usize {
    lab.holdings().iter().filter(|held| !held.ends_with("CANCELLED")).count()
}

#[test]
fn a_plan_of_version_1_is_still_written_and_applied() {
    let stored =
        format!("{}/tests/fixtures/version-1.plan", env!("CARGO_MANIFEST_DIR")).replace('\\', "/");
    let (lab, _) = planned("");
    assert_eq!(
        std::fs::read_to_string(lab.path("train.plan")).unwrap(),
        std::fs::read_to_string(&stored).unwrap()
    );
    lab.run(&format!("apply '{stored}' --yes")).exits(0);
    assert_eq!(live(&lab), 3);
}

#[test]
fn apply_buys_what_can_be_cancelled_first_and_a_rerun_buys_nothing() {
    let (lab, apply) = planned("list_lag: 1h");
    lab.run(&format!("{apply} --no-yes")).exits(2).says("--yes");
    lab.run_typing(&format!("{apply} --no-yes"), "\n").exits(1).says("train-1 cannot be cancelled");
    lab.run(&format!("{apply} --max-cost=60000")).exits(2).says("about $60,964");
    assert_eq!(lab.run(&format!("{apply} --dry-run")).exits(0).out.matches("POST ").count(), 3);
    assert!(lab.calls("insert").is_empty());

    lab.run(&format!("{apply} --max-cost=61000")).exits(0).prints("bought;bought;bought;");
    assert_eq!(lab.calls("insert")[2]["body"]["name"], "train-1");
    capture(lab.program_on("runner", &apply)).exits(0).prints("held;held;held;");
    lab.sleep(9 * 86400);
    lab.run(&apply).exits(0).prints("held;held;held;");
    assert_eq!(lab.calls("insert").len(), 3);
}

#[test]
fn a_stale_plan_buys_nothing_and_says_how_to_plan_again() {
    let (lab, apply) = planned("");
    lab.load(
        &serde_yaml::from_str(&THREE_WEEKS.replace("+16d", "+15d").replace("+24d", "+25d"))
            .unwrap(),
    );
    let run = lab.run(&apply).exits(3).says("train-2 in us-east1-d is gone");
    assert!(lab.calls("insert").is_empty());
    lab.run(run.err.split_once("plan again: gcap ").unwrap().1).exits(0);
    lab.sleep(18 * 3600);
    lab.run(&apply).exits(3).says("too close to its start");

    let (lab, apply) = planned("");
    lab.load(&json!({"faults": [{"route": "calendarMode", "status": 500}]}));
    lab.run(&apply).exits(1).says("could not be confirmed");
}

#[test]
fn what_cannot_be_undone_is_exit_5() {
    let (lab, apply) =
        planned(&format!("denied: [futureReservations.cancel]\nfaults: [{LOSE_THE_FIRST}]"));
    lab.run(&apply)
        .exits(5)
        .says("train-2: 64x V6E")
        .says("train-3: 64x V6E")
        .says("about $20,322");
    assert_eq!(live(&lab), 2);
}

#[test]
fn an_unknown_outcome_undoes_nothing_and_a_rerun_cancels_only_its_own() {
    let lost: Vec<_> = (1..=10).collect();
    let unknown =
        format!("{{route: insert, location: europe-west4-a, attempts: {lost:?}, drop: before}}");
    let (lab, apply) = planned(&format!("faults: [{unknown}, {LOSE_THE_FIRST}]"));
    lab.run(&apply).exits(4).prints("skipped;bought;unknown;");
    assert!(lab.calls("cancel").is_empty());
    lab.run(&apply).exits(5).prints("lost;held;cancelled;");
}

#[test]
fn the_prompt_says_when_not_everything_could_be_undone() {
    let lab =
        Lab::new(&THREE_WEEKS.replace("+8d", "+2d").replace("+9d", "+3d").replace("+24d", "+30d"));
    let file = lab.path("p");
    lab.run(&format!("{PLAN} --out={file}")).exits(0);
    lab.run_typing(&format!("apply {file}"), "n\n").exits(1).says("not everything can be undone");
}

#[test]
fn a_mistake_in_the_file_is_exit_2_and_names_its_key() {
    let (lab, apply) = planned("");
    let (file, saved) =
        (lab.path("train.plan"), std::fs::read_to_string(lab.path("train.plan")).unwrap());
    for (place, value, key) in [
        ("/version", json!(2), "version"),
        ("/project", json!("other"), "project"),
        ("/createdAt", json!("2027-01-01T01:00:00Z"), "createdAt"),
        ("/parts/1/name", json!("other-2"), "parts[1].name"),
        ("/parts/1/name", json!("other-2-r2"), "parts[1].name"),
        ("/madeAgainst", json!("google"), "madeAgainst"),
        ("/estimatedCostUsd", json!(1), "estimatedCostUsd"),
        ("/shareWith", json!(["lab"]), "shareWith"),
        ("/parts", json!([]), "parts"),
        ("/parts/1/zone", json!("../x"), "parts[1].zone"),
        ("/parts/1/name", json!("train-1"), "parts[1].name"),
        ("/parts/1/count", json!(128), "parts[1].count"),
        ("/parts/1/count", json!("many"), "parts[1].count"),
        ("/parts/1/startTime", json!("2027-01-02T00:00:00Z"), "parts[1].startTime"),
        ("/parts/1/endTime", json!("01/02/2027"), "parts[1].endTime"),
        ("/parts/1/estimatedCostUsd", json!(1), "parts[1].estimatedCostUsd"),
        ("/parts/0/cancelBy", json!("2027-01-02T00:00:00Z"), "parts[0].cancelBy"),
        ("/parts/2/reservationName", json!(null), "parts[2].reservationName"),
    ] {
        let mut edited: Value = serde_json::from_str(&saved).unwrap();
        *edited.pointer_mut(place).unwrap() = value;
        std::fs::write(&file, edited.to_string()).unwrap();
        lab.run(&apply).exits(2).says(key);
    }
    let halved = saved.replace("1.89", "0.945").replace("20322", "10161").replace("60964", "30482");
    for (text, cause) in [
        (halved.clone(), "parts[0].hourlyPriceUsd"),
        (halved.replace("list", "given"), "the plan's total is about $60,964"),
        (saved.replace("\"count\": 64", "\"count\": 8, \"count\": 64"), "duplicate field `count`"),
        (saved.replace("shareWith", "sharewith"), "unknown field `sharewith`"),
    ] {
        std::fs::write(&file, text).unwrap();
        lab.run(&format!("{apply} --max-cost=40000")).exits(2).says(cause);
    }
    assert!(lab.calls("insert").is_empty());
    std::fs::write(
        &file,
        format!("\u{feff}{}", saved.replace('\n', "\r\n").replace("V6E", "v6e ")),
    )
    .unwrap();
    lab.run(&apply).exits(0);
}

#[test]
fn a_plan_stays_in_the_world_that_made_it() {
    let (lab, apply) = planned("");
    capture(lab.program(&apply).env("GCAP_EMULATOR", "1")).exits(2).says("madeAgainst");
    capture(program(&format!("--demo {apply}"))).exits(2).says("madeAgainst");
    // Only the proxy could be reached, were the guard broken.
    let proxy = Server::new(|_| reply(403, ""));
    let real = program_at(&lab.address, &apply)
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", "https://api.test");
    capture(real.env("https_proxy", &proxy.address)).exits(2).says("this is Google's API");
}

#[test]
fn a_demo_plan_is_applied_in_the_demo_an_hour_later() {
    let (lab, home) = (Lab::new("{}"), Sandbox::new());
    let file = home.path("demo.plan").display().to_string().replace('\\', "/");
    lab.sleep(3500);
    lab.run(&format!(
        "--demo plan t --gpu=h200 --gpu-count=128 --duration=45d --max-parts=3 --out={file}"
    ))
    .exits(0);
    lab.sleep(3500);
    lab.run(&format!("--demo apply {file} --yes")).exits(0).says("Booked t (2 parts)");
    lab.run(&format!("apply {file} --yes --project=demo-project")).exits(2).says("the demo");
}

#[test]
fn with_no_plan_it_says_what_would_make_one() {
    let lab = Lab::new(THREE_WEEKS);
    for (flags, hint) in [
        ("--max-parts=2", "--max-parts=3 makes"),
        ("--max-parts=2", "--duration=14d makes"),
        ("--one-zone", "leaving out --one-zone"),
        ("--max-gap=23h", "leaving out --max-gap"),
        ("--min-part=8d", "--min-part=1d makes"),
        ("--chip-count=128 --duration=7d", "--chip-count=64"),
    ] {
        lab.run(&format!("{PLAN} {flags}")).exits(3).says(hint);
    }
    Lab::with_faults("{status: 403}").run(PLAN).exits(1);
}

#[test]
fn the_cheapest_model_wins_only_when_it_is_preferred() {
    let lab = Lab::new(
        "inventory: [{zone: us-east1-b, hardware: a4-highgpu-8g, count: 1},
        {zone: us-east4-a, hardware: a3-highgpu-8g, count: 1, from: +9d}]",
    );
    let plan = "plan t --gpu=h100,b200 --gpu-count=8 --duration=100d12h --max-parts=2 --format='value(name,accelerator,startTime)'";
    lab.run(&format!("{plan} --valid-for=1d"))
        .prints("t-1\tB200\t2027-01-05T15:15:00Z\nt-2\tB200\t2027-03-01T15:15:00Z\n");
    lab.run(&format!("{plan} --prefer=cheapest")).shows("t-1\tH100\t2027-01-10T00:00:00Z");
}

#[test]
fn a_follow_on_starts_at_the_end_or_says_what_can() {
    let lab = |from: &str| {
        Lab::new(&format!("requests: [{{name: run, zone: us-east5-a, hardware: V6E, count: 64, start: -2d, duration: 7d}}]
inventory: [{{zone: us-east5-a, hardware: V6E, count: 64, from: {from}}}, {{zone: us-east5-b, hardware: V6E, count: 64}}]"))
    };
    let book = "book run-2 --after=run --duration=7d --yes --format='value(zone.basename(),timeWindow.startTime)'";
    lab("-5d").run(book).exits(0).says("made again").prints("us-east5-a\t2027-01-06T00:00:00Z\n");
    lab("+8d")
        .run(book)
        .exits(3)
        .says("in us-east5-a from 2027-01-09")
        .says("in us-east5-b from 2027-01-06");
    lab("-5d").run(&format!("{book} --zones=us-east5-b")).exits(2);
    lab("-5d").run(&book.replace("=run", "=other")).exits(1).says("no live request named other");

    let late = lab("-5d");
    let deadline = late.run("status run --format='value(followOnBy)'").out;
    assert_eq!(deadline, "2027-01-05T17:45:00Z\n");
    late.sleep(5 * 86400 - 6 * 3600 - 15 * 60);
    late.run(&format!("{book} --dry-run")).exits(0);
    late.sleep(1);
    late.run(book).exits(2).says("is on offer in us-east5-a from");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_plan_never_gets_under_the_cap(
        text in damaged(include_str!("../fixtures/version-1.plan")),
    ) {
        let lab = Lab::new("inventory: [{zone: us-east5-a, hardware: V6E, count: 1024}]");
        std::fs::write(lab.path("train.plan"), text).unwrap();
        let file = lab.path("train.plan").replace('\\', "/");
        // The whole plan costs more than this, and no slip may make it look cheaper.
        lab.run(&format!("apply '{file}' --max-cost=60000 --yes")).exits(2);
        prop_assert!(lab.calls("insert").is_empty());
    }
}

#[test]
fn a_part_that_is_undone_meanwhile_does_not_count_as_held() {
    let (lab, apply) = planned(
        "faults: [{route: insert, attempts: [2], status: 403}, {route: cancel, attempts: [1], status: 403}]",
    );
    lab.run(&apply).exits(5);
    let earlier = lab.requests()[0]["selfLink"].as_str().unwrap().to_owned();
    let mut rival = Runner::start(&lab, "rival", &apply);
    rival.run_until(&lab, "insert", 3);
    lab.run(&format!("future-reservations cancel {earlier} --project=lab")).exits(0);
    rival.finish(&lab).exits(1).prints("skipped;lost;cancelled;").says("CANCELLED");
    assert_eq!(live(&lab), 0);
}
