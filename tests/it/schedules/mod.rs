//! Under seeded random schedules of faults, lag, kills and rival runs, every promise about money
//! is kept.
//!
//! `GCAP_SCHEDULES` sets how many of each kind are run, or their seeds, as in `5000..10000`.

mod faults;
mod history;
mod play;
mod promises;
mod truth;

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use self::history::Terms;
use self::play::{Aftermath, Rival, play};
use self::promises::{BOUGHT_AGAIN, BUDGET, HELD_TWICE, Verdict};
use self::truth::Testimony;
use crate::support::CREATE;
use crate::support::lab::Lab;

const ROUTES: &[&str] = &["insert", "insert", "insert", "operation", "get", "list", "calendarMode"];
const LOCK_ROUTES: &[&str] = &["objectGet", "objectInsert", "objectInsert"];
const LOCK: &str = "gs://locks";
const V6E: &str = "--tpu-version=V6E --chip-count=64";
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

fn seeds() -> Range<u64> {
    let text = std::env::var("GCAP_SCHEDULES").unwrap_or("200".into());
    let (first, end) = text.split_once("..").unwrap_or(("0", &text));
    first.parse().unwrap()..end.parse().unwrap()
}

/// Plays every schedule of one kind. `judge` decides what becomes of a promise that is broken,
/// while a run that says something false always fails the test.
fn play_all(
    routes: &[&str],
    exits: &[i32],
    schedule: impl Fn(&Lab, &mut Rng) -> (Value, Vec<Rival>),
    mut judge: impl FnMut(Verdict) -> Verdict,
) {
    let (lab, mut counts) = (Lab::new("{}"), BTreeMap::<i32, u32>::new());
    for seed in seeds() {
        let rng = &mut Rng::with_seed(seed);
        lab.rewind();
        let (inventory, rivals) = schedule(&lab, rng);
        let scenario = faults::scenario(rng, routes, &inventory);
        lab.load(&scenario);
        let aftermath = play(&lab, rng, &rivals);
        if let Err(broken) = judge(aftermath.keeps_the_promises()) {
            panic!("seed {seed}: {broken}\n{scenario}\n{}", describe(&aftermath));
        }
        for course in &aftermath.courses {
            drop(std::fs::remove_dir_all(lab.path(&course.rival.machine)));
            let Some(end) = &course.end else { continue };
            let lag = faults::longest_lag(&scenario);
            if let Err(broken) = (Testimony { aftermath: &aftermath, course, end, lag }).is_true() {
                let (number, story) = (course.number, describe(&aftermath));
                panic!("seed {seed}, run {number}: {broken}\n{scenario}\n{story}");
            }
            *counts.entry(end.run.exit).or_default() += 1;
        }
    }
    println!("runs by exit status: {counts:?}");
    assert!(exits.iter().all(|exit| counts.contains_key(exit)), "{counts:?}");
}

fn check(routes: &[&str], exits: &[i32], schedule: impl Fn(&Lab, &mut Rng) -> (Value, Vec<Rival>)) {
    play_all(routes, exits, schedule, |verdict| verdict);
}

fn describe(Aftermath { courses, history }: &Aftermath) -> String {
    let mut text = String::from_iter(history.requests.iter().map(|one| format!("{one:?}\n")));
    for course in courses {
        let (number, line) = (course.number, &course.rival.line);
        text += &format!("\nrun {number}, from {:?}: {line}\n", course.began);
        let calls = course.calls.iter().map(|(step, call)| {
            format!("{step}:{}:{} ", call.route(), call.status().unwrap_or_default())
        });
        text += &String::from_iter(calls);
        let Some(end) = &course.end else { continue };
        let messages = end.run.err.lines().filter(|line| !line.contains("http://"));
        text += &format!("\nexit {} at {}\n{}", end.run.exit, end.time, end.run.out);
        text.extend(messages.flat_map(|line| [line, "\n"]));
    }
    text
}

fn stock(zone: &str, from: &str, until: &str) -> Value {
    json!({"zone": zone, "hardware": "V6E", "count": 1024, "from": from, "until": until})
}

/// Each zone has a window for a purchase of 7 days, for one buyer.
fn two_zones() -> Value {
    let stock = |zone, from| json!({"zone": zone, "hardware": "V6E", "count": 64, "from": from});
    json!([stock("us-east5-a", "+9d"), stock("us-east5-b", "+11d")])
}

/// A run of 14 days fits whole in the last zone, and in two parts in either pair of the others.
/// There is room for every rival, so only gcap can keep them from all buying.
fn five_zones() -> Value {
    json!([
        stock("us-east5-a", "+9d", "+19d"),
        stock("us-east5-b", "+11d", "+24d"),
        stock("us-east1-b", "+10d", "+16d"),
        stock("us-east1-d", "+16d", "+26d"),
        stock("us-central1-b", "+20d", "+40d"),
    ])
}

/// A run of 14 days is soonest in two parts. Half the time, the first cannot be cancelled.
fn two_weeks(rng: &mut Rng) -> Value {
    let (start, middle) = rng.choice([("+2d", "+9d"), ("+9d", "+16d")]).unwrap();
    json!([
        stock("us-east5-a", start, middle),
        stock("us-east5-b", middle, "+200d"),
        {"zone": "us-east5-a", "hardware": "V5P", "count": 1024, "from": "+40d"},
    ])
}

/// A run on a machine of its own, with the lock that all share.
fn runner(rng: &mut Rng, booking: &str, line: String) -> Rival {
    let (machine, variables) =
        (format!("runner-{}", rng.u32(..)), vec![("GCAP_LOCK", LOCK.into())]);
    Rival { machine, line, booking: booking.into(), variables, ..Rival::default() }
}

/// Now and then the answer at the prompt is no.
fn yes(rng: &mut Rng) -> &'static str {
    if rng.u8(..8) == 0 { "" } else { " --yes" }
}

fn booker(rng: &mut Rng, booking: &str, flags: &str) -> Rival {
    let line = format!("book {booking} {flags}{}", yes(rng));
    runner(rng, booking, line)
}

/// The plan is made before the faults begin.
fn applier(lab: &Lab, rng: &mut Rng, inventory: &Value, split: &str) -> Rival {
    lab.load(&json!({"inventory": inventory}));
    let file = lab.path(&format!("{}.plan", split.len()));
    let plan = format!("plan train {V6E} --duration=14d {split} --out={file} --format=json");
    let rows = lab.run(&plan).exits(0).json();
    let line = format!("apply {file}{}", yes(rng));
    let parts = rows.as_array().unwrap().iter().map(Terms::of_row).collect();
    Rival { parts, ..runner(rng, "train", line) }
}

/// Another booking, named as a part of `train` would be, and ending after it.
fn neighbour(rng: &mut Rng) -> Rival {
    let hardware = ["--tpu-version=V5P --chip-count=32", "--tpu-version=V6E --chip-count=8"];
    let flags = format!("{} --duration=7d --start-after=+40d", rng.choice(hardware).unwrap());
    booker(rng, "train-3", &format!("{flags} --regions=us-east5"))
}

fn after(pause: i64, rival: Rival) -> Rival {
    Rival { pause: Some(pause), ..rival }
}

fn bookers_of_a_week(rng: &mut Rng) -> Vec<Rival> {
    let count = rng.usize(2..=3);
    let rival = |_| {
        let place = ["--regions=us-east5", "--zones=us-east5-a", "--zones=us-east5-b"];
        let place = rng.choice(place).unwrap();
        booker(rng, "train", &format!("{V6E} --duration=7d --share-with=team {place}"))
    };
    (0..count).map(rival).collect()
}

/// Their lengths differ, which gives each its own file.
const SPLITS: [&str; 4] = [
    "--max-parts=2 --regions=us-east5",
    "--max-parts=2 --regions=us-east5 --min-part=5d",
    "--max-parts=2 --zones=us-east1-b,us-east1-d",
    "--regions=us-central1",
];

/// Buys `train` for 14 days, whole or in parts.
fn buyer_of_a_fortnight(lab: &Lab, rng: &mut Rng, inventory: &Value) -> Rival {
    match rng.bool() {
        true => applier(lab, rng, inventory, SPLITS[0]),
        false => booker(rng, "train", &format!("{V6E} --duration=14d --zones=us-east5-b")),
    }
}

fn deleter(rng: &mut Rng, name: &str, zone: &str) -> Rival {
    runner(rng, name, format!("future-reservations delete {name} --zone={zone} --quiet"))
}

fn gclouds_cancel(rng: &mut Rng, zone: &str) -> Rival {
    runner(rng, "train", format!("future-reservations cancel train --zone={zone}"))
}

/// The same change, made in the console.
fn behind_its_back(rival: Rival) -> Rival {
    Rival { variables: Vec::new(), is_outsider: true, ..rival }
}

#[test]
fn create_buys_at_most_once_and_says_whether_it_did() {
    check(&["insert", "insert", "operation", "get"], &[0, 1, 4], |_, rng| {
        (two_zones(), vec![runner(rng, "train", CREATE.into())])
    });
}

#[test]
fn runs_on_one_machine_buy_once() {
    check(ROUTES, &[0, 1, 4], |_, rng| {
        let mut rivals = bookers_of_a_week(rng);
        for rival in &mut rivals {
            rival.machine = "desk".into();
            rival.variables.retain(|_| rng.u8(..3) == 0);
        }
        (two_zones(), rivals)
    });
}

#[test]
fn runs_that_share_a_lock_buy_once() {
    let routes = [ROUTES, LOCK_ROUTES].concat();
    check(&routes, &[0, 1, 4], |_, rng| (two_zones(), bookers_of_a_week(rng)));
}

#[test]
fn runs_of_one_plan_buy_each_part_once_and_undo_what_they_can() {
    check(&[ROUTES, LOCK_ROUTES, &["insert", "cancel"]].concat(), &[0, 1, 4, 5], |lab, rng| {
        let inventory = two_weeks(rng);
        let rivals = (0..rng.usize(1..=3)).map(|_| applier(lab, rng, &inventory, SPLITS[0]));
        let rivals = rivals.collect();
        (inventory, rivals)
    });
}

#[test]
fn runs_that_split_one_name_differently_hold_one_booking() {
    check(&[ROUTES, LOCK_ROUTES, &["cancel"]].concat(), &[0, 1, 4], |lab, rng| {
        let count = rng.usize(2..=3);
        let rival = |_| match SPLITS.get(rng.usize(..=SPLITS.len())) {
            Some(split) => applier(lab, rng, &five_zones(), split),
            None => booker(rng, "train", &format!("{V6E} --duration=14d --regions=us-central1")),
        };
        (five_zones(), (0..count).map(rival).collect())
    });
}

#[test]
fn a_part_and_a_booking_of_its_name_are_not_both_bought() {
    check(&[ROUTES, LOCK_ROUTES, &["cancel"]].concat(), &[0, 1, 4], |lab, rng| {
        let (name, length) = rng.choice([("train-1", "6d"), ("train-2", "8d")]).unwrap();
        let region = rng.choice(["us-central1", "us-east1"]).unwrap();
        let other = booker(rng, name, &format!("{V6E} --duration={length} --regions={region}"));
        (five_zones(), vec![applier(lab, rng, &five_zones(), SPLITS[2]), other])
    });
}

#[test]
fn a_cancel_releases_its_own_booking_and_nothing_else() {
    let routes = [ROUTES, LOCK_ROUTES, &["cancel", "cancel"]].concat();
    check(&routes, &[0, 1, 4, 5], |lab, rng| {
        let inventory = two_weeks(rng);
        let mut rivals = vec![neighbour(rng), buyer_of_a_fortnight(lab, rng, &inventory)];
        for _ in 0..2 {
            let line = format!("cancel train{}", yes(rng));
            let pause = rng.choice([None, Some(0), Some(HOUR / 2)]).unwrap();
            rivals.push(Rival { pause, ..runner(rng, "train", line) });
        }
        (inventory, rivals)
    });
}

#[test]
fn a_booking_that_was_cancelled_or_has_ended_is_bought_only_with_again() {
    let routes = [ROUTES, LOCK_ROUTES, &["cancel", "delete"]].concat();
    check(&routes, &[0, 1, 4], |lab, rng| {
        let inventory = two_weeks(rng);
        let mut rivals = vec![buyer_of_a_fortnight(lab, rng, &inventory)];
        let pause = if rng.bool() { 31 * DAY } else { 0 };
        if pause == 0 {
            rivals.push(after(0, runner(rng, "train", "cancel train --yes".into())));
        }
        let name = rng.choice(["train", "train-2"]).unwrap();
        rivals.push(after(pause, deleter(rng, name, "us-east5-b")));
        for pause in [rng.choice([0, 2 * HOUR]), None] {
            let mut nightly = buyer_of_a_fortnight(lab, rng, &inventory);
            nightly.line += rng.choice(["", "", " --again"]).unwrap();
            rivals.push(Rival { pause, ..nightly });
        }
        (inventory, rivals)
    });
}

#[test]
fn book_heeds_what_gclouds_create_and_cancel_have_done() {
    check(&[ROUTES, LOCK_ROUTES, &["cancel"]].concat(), &[0, 1, 4], |_, rng| {
        let mut rivals = vec![runner(rng, "train", CREATE.into())];
        for mut rival in bookers_of_a_week(rng) {
            rival.pause = rng.choice([None, None, Some(0)]).unwrap();
            rivals.push(rival);
        }
        let cancel = gclouds_cancel(rng, "us-east5-a");
        rivals.insert(rng.usize(1..rivals.len()), cancel);
        (two_zones(), rivals)
    });
}

/// The first delete comes once every slow commit has landed, which the console does not wait for.
#[test]
fn a_delete_in_the_console_changes_neither_a_booking_nor_what_it_cost() {
    check(&[ROUTES, LOCK_ROUTES, &["cancel"]].concat(), &[0, 1, 4], |_, rng| {
        let week = format!("{V6E} --duration=7d --zones=us-east5-a");
        let first = if rng.bool() {
            booker(rng, "train", &week)
        } else {
            runner(rng, "train", CREATE.into())
        };
        let mut rivals = vec![first, after(60, booker(rng, "train", &week))];
        let cancel = after(0, gclouds_cancel(rng, "us-east5-a"));
        let pause = match rng.u8(..3) {
            0 => 20 * DAY,
            by => {
                rivals.push(if by == 1 { cancel } else { behind_its_back(cancel) });
                rng.choice([500, 2 * HOUR]).unwrap()
            }
        };
        rivals.push(after(pause, behind_its_back(deleter(rng, "train", "us-east5-a"))));
        if rng.bool() {
            let pause = rng.choice([0, 2 * HOUR]).unwrap();
            rivals.push(after(pause, booker(rng, "train", &week)));
        }
        rivals.push(after(40 * DAY, runner(rng, "", "spend".into())));
        (two_zones(), rivals)
    });
}

#[test]
fn a_follow_on_follows_its_own_booking() {
    check(&[ROUTES, LOCK_ROUTES].concat(), &[0, 1, 4], |lab, rng| {
        let inventory = two_weeks(rng);
        let mut rivals = vec![neighbour(rng), buyer_of_a_fortnight(lab, rng, &inventory)];
        for pause in [rng.choice([0, 30, HOUR]), None] {
            let name = rng.choice(["more", "more", "again"]).unwrap();
            rivals.push(Rival { pause, ..booker(rng, name, "--after=train --duration=3d") });
        }
        (inventory, rivals)
    });
}

/// The budget has room for two purchases, and every window lies in one month.
#[test]
fn a_month_never_passes_its_budget() {
    check(&[ROUTES, LOCK_ROUTES, &["delete"]].concat(), &[0, 1, 2, 4], |lab, rng| {
        let policy = format!("version: 1\nmonthly_budget: {BUDGET}\nlock: {LOCK}");
        std::fs::write(lab.path("policy.yaml"), policy).unwrap();
        let week = format!("{V6E} --duration=7d --zones=us-east5-a");
        let mut rivals = Vec::from(["a", "b", "c"].map(|name| booker(rng, name, &week)));
        rivals.push(runner(rng, "train", CREATE.into()));
        let name = rng.choice(["a", "b", "train"]).unwrap();
        rivals.push(after(18 * DAY, deleter(rng, name, "us-east5-a")));
        let (name, again) = rng.choice([("a", " --again"), ("d", "")]).unwrap();
        rivals.push(after(0, booker(rng, name, &format!("{week}{again}"))));
        for rival in &mut rivals {
            rival.variables = vec![("GCAP_POLICY", lab.path("policy.yaml"))];
        }
        (json!([stock("us-east5-a", "+9d", "+30d")]), rivals)
    });
}

/// With the lock taken out the schedules find second purchases, so the tests above can fail.
#[test]
fn runs_that_share_no_lock_do_buy_twice_and_still_tell_the_truth() {
    let schedule = |_: &Lab, rng: &mut Rng| {
        let mut rivals = bookers_of_a_week(rng);
        rivals.iter_mut().for_each(|rival| rival.variables.clear());
        (two_zones(), rivals)
    };
    let mut doubled = 0;
    play_all(ROUTES, &[0, 1, 4, 5], schedule, |verdict| {
        let is_doubled = matches!(verdict, Err(HELD_TWICE | BOUGHT_AGAIN));
        doubled += u32::from(is_doubled);
        if is_doubled { Ok(()) } else { verdict }
    });
    println!("schedules with a second purchase: {doubled}");
    assert!(doubled > 0);
}
