//! Under seeded random schedules of faults, lag and rival runs, nothing is bought twice and every
//! exit status is true.
//!
//! `GCAP_SCHEDULES` sets how many are run.

mod promises;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use self::promises::{Aftermath, Ended, Request};
use crate::support::interleave::Runner;
use crate::support::lab::Lab;
use crate::support::{BOOK, CREATE};

/// Faults that a real server or network could have. None reports a refusal of something it did.
fn fault(rng: &mut Rng, routes: &[&str]) -> Value {
    let route = *rng.choice(routes).unwrap();
    let mut fault = match rng.u8(..if route == "insert" { 15 } else { 9 }) {
        0 | 1 => json!({"status": rng.choice([408, 499, 500, 502, 503]), "commit": rng.bool()}),
        2 => {
            json!({"status": rng.choice([403, 429]), "reason": "rateLimitExceeded", "retry_after": rng.u32(..90)})
        }
        3 => json!({"status": rng.choice([400, 401, 403]), "reason": "refused"}),
        4..=6 => json!({"drop": rng.choice(["before", "after"])}),
        7 => json!({"body": rng.choice(["cut", "empty", "html"])}),
        8 => json!({"delay": rng.u32(..400)}),
        9 => json!({"outcome": "internal", "commit": rng.bool()}),
        10 | 11 => json!({"commit_after": rng.u32(1..400), "drop": rng.bool().then_some("after")}),
        _ => json!({"outcome": rng.choice(["error", "declined", "failed", "pending"])}),
    };
    fault["route"] = route.into();
    let (first, length) = (rng.usize(1..4), *rng.choice(&[0, 1, 1, 2, 7, 12]).unwrap());
    fault["attempts"] = (first..first + length).collect();
    fault
}

/// Each zone has a window for a purchase of 7 days.
fn two_zones() -> Value {
    let stock = |zone, from| json!({"zone": zone, "hardware": "V6E", "count": 64, "from": from});
    json!([stock("us-east5-a", "+9d"), stock("us-east5-b", "+11d")])
}

/// A run of 14 days fits whole in the last zone, and in two parts in either pair of the others.
/// There is room for every rival, so only gcap can keep them from all buying.
fn five_zones() -> Value {
    let stock = |zone, from, until| json!({"zone": zone, "hardware": "V6E", "count": 256, "from": from, "until": until});
    json!([
        stock("us-east5-a", "+9d", "+19d"),
        stock("us-east5-b", "+11d", "+24d"),
        stock("us-east1-b", "+10d", "+16d"),
        stock("us-east1-d", "+16d", "+26d"),
        stock("us-central1-b", "+20d", "+40d"),
    ])
}

fn scenario(rng: &mut Rng, routes: &[&str], inventory: &Value) -> Value {
    json!({
        "inventory": inventory,
        "faults": Value::from_iter((0..rng.usize(..5)).map(|_| fault(rng, routes))),
        "honour_request_ids": rng.bool(),
        "read_lag": rng.choice([0, 0, 2, 20, 400]),
        "list_lag": rng.choice([0, 2, 60, 900]),
        "rewrites": rng.bool(),
        "denied": Vec::from_iter((rng.u8(..5) == 0).then_some("zoneOperations.get")),
    })
}

struct Rival {
    machine: String,
    line: String,
    /// The parts of its plan, if it has one.
    parts: Vec<Request>,
}

/// Starts the runs at random moments and interleaves their calls. Where there are several, some
/// are killed.
fn play(lab: &Lab, rng: &mut Rng, rivals: &[Rival], scenario: &Value) -> Aftermath {
    let requests = || Vec::from_iter(lab.requests().iter().map(Request::new));
    let mut runners: Vec<Option<Runner>> = rivals.iter().map(|_| None).collect();
    let lifetime = |_| match rivals.len() > 1 && rng.u8(..4) == 0 {
        true => rng.usize(1..60),
        false => usize::MAX,
    };
    let mut steps_left: Vec<_> = rivals.iter().map(lifetime).collect();
    let (mut going, mut ended) = (Vec::from_iter(0..rivals.len()), Vec::<Ended>::new());
    // The runs that have seen another start and not come to a certain end.
    let mut overlapped = BTreeSet::new();
    while let Some(&at) = rng.choice(&going) {
        if runners[at].is_none() {
            let mut open = Vec::from_iter((0..rivals.len()).filter(|it| runners[*it].is_some()));
            open.extend(
                ended
                    .iter()
                    .filter(|it| it.run.exit == 4 || (it.run.exit != 0 && it.has_met_trouble))
                    .map(|it| it.number),
            );
            overlapped.extend(open.iter().flat_map(|other| [at, *other]));
        }
        let Rival { machine, line, .. } = &rivals[at];
        let runner =
            runners[at].get_or_insert_with(|| Runner::start(lab, machine, line, rng.u64(..)));
        // Mostly short turns, and now and then a whole run, which makes the next one a rerun.
        for _ in 0..*rng.choice(&[1, 1, 2, 4, 12, 5000]).unwrap() {
            if runner.has_ended() || steps_left[at] == 0 {
                break;
            }
            runner.step(lab);
            steps_left[at] -= 1;
        }
        if runner.has_ended() || steps_left[at] == 0 {
            going.retain(|other| *other != at);
        }
        if let Some(runner) = runners[at].take_if(|runner| runner.has_ended()) {
            let is_slow = scenario["read_lag"].as_u64() > Some(30)
                || ["delay", "commit_after"].iter().any(|key| scenario.to_string().contains(key));
            ended.push(Ended {
                number: at,
                may_doubt: runner.has_met_trouble || is_slow || overlapped.contains(&at),
                has_met_trouble: runner.has_met_trouble,
                run: runner.finish(),
                seen: requests(),
            });
        }
    }
    lab.sleep(400);
    runners.into_iter().flatten().for_each(|killed| drop(killed.finish()));
    Aftermath { runs: ended, requests: requests() }
}

/// Plays every schedule, and gives the seeds in which more was bought than one booking.
fn check(
    routes: &[&str],
    inventory: Value,
    exits: &[i32],
    rivals: impl Fn(&Lab, &mut Rng) -> Vec<Rival>,
) -> BTreeSet<u64> {
    check_that(routes, inventory, exits, rivals, |aftermath, rivals| {
        aftermath.holds_one_booking(rivals.iter().map(|rival| &rival.parts[..]))
    })
}

fn check_that(
    routes: &[&str],
    inventory: Value,
    exits: &[i32],
    rivals: impl Fn(&Lab, &mut Rng) -> Vec<Rival>,
    is_bought_once: impl Fn(&Aftermath, &[Rival]) -> bool,
) -> BTreeSet<u64> {
    let schedules = std::env::var("GCAP_SCHEDULES").map_or(200, |count| count.parse().unwrap());
    let lab = Lab::new("{}");
    let (mut counts, mut doubled) = (BTreeMap::<i32, u32>::new(), BTreeSet::new());
    for seed in 0..schedules {
        let rng = &mut Rng::with_seed(seed);
        let scenario = scenario(rng, routes, &inventory);
        // A plan is made before the faults begin.
        lab.load(&json!({"inventory": inventory}));
        let rivals = rivals(&lab, rng);
        lab.load(&scenario);
        let aftermath = play(&lab, rng, &rivals, &scenario);
        for ended in &aftermath.runs {
            if let Err(broken) = aftermath.judge(ended, &rivals[ended.number].parts) {
                let (number, exit, held) = (ended.number, ended.run.exit, &aftermath.requests);
                let (out, err) = (&ended.run.out, &ended.run.err);
                panic!(
                    "seed {seed}, run {number}, exit {exit}: {broken}\n{held:#?}\n{scenario}\n{out}{err}"
                );
            }
            *counts.entry(ended.run.exit).or_default() += 1;
        }
        if !is_bought_once(&aftermath, &rivals) {
            doubled.insert(seed);
        }
        for rival in &rivals {
            drop(std::fs::remove_dir_all(lab.path(&rival.machine)));
        }
    }
    let seconds = doubled.len();
    println!("runs by exit status: {counts:?}; schedules with a second purchase: {seconds}");
    assert!(exits.iter().all(|exit| counts.contains_key(exit)), "{counts:?}");
    doubled
}

const BOOK_ROUTES: &[&str] =
    &["insert", "insert", "insert", "operation", "get", "list", "calendarMode"];
const LOCK_ROUTES: &[&str] = &["objectGet", "objectInsert", "objectDelete"];
const LOCK: &str = "--lock=gs://locks";

/// A description shows whose purchase a request is.
fn bookers(rng: &mut Rng, machine: impl Fn(usize) -> String, flags: &[&str]) -> Vec<Rival> {
    let rival = |at| {
        let zones = rng.choice(["", "--zones=us-east5-a", "--zones=us-east5-b"]).unwrap();
        let flags = rng.choice(flags).unwrap();
        let own = format!("--share-with=team --description='run {at}' --format=json");
        Rival { machine: machine(at), line: format!("{BOOK} {flags} {zones} {own}"), parts: vec![] }
    };
    let mut all = Vec::from_iter((0..3).map(rival));
    all.truncate(rng.usize(2..=3));
    all
}

const FORTNIGHT: &str = "train --tpu-version=V6E --chip-count=64 --duration=14d";
const SPLITS: [&str; 4] = [
    "--max-parts=2 --regions=us-east5",
    "--max-parts=2 --regions=us-east5 --min-part=5d",
    "--max-parts=2 --regions=us-east1",
    "--regions=us-central1",
];

fn applier(lab: &Lab, at: usize, split: &str) -> Rival {
    let file = lab.path(&format!("{at}.plan"));
    let plan = format!("plan {FORTNIGHT} {split} --description='run {at}' --out={file}");
    let rows = lab.run(&format!("{plan} --format=json")).exits(0).json();
    Rival {
        machine: format!("runner-{at}"),
        line: format!("apply {file} --yes {LOCK} --format=json"),
        parts: rows.as_array().unwrap().iter().map(Request::of_row).collect(),
    }
}

#[test]
fn create_buys_at_most_once_and_says_whether_it_did() {
    let line = format!("{CREATE} --description='run 0' --format=json");
    let alone = |_: &Lab, _: &mut Rng| {
        vec![Rival { machine: "desk".into(), line: line.clone(), parts: vec![] }]
    };
    let routes = ["insert", "insert", "operation", "get"];
    assert_eq!(check(&routes, two_zones(), &[0, 1, 4], alone), [].into());
}

#[test]
fn runs_on_one_machine_buy_once() {
    let rivals = |_: &Lab, rng: &mut Rng| bookers(rng, |_| "desk".into(), &["", "", LOCK]);
    assert_eq!(check(BOOK_ROUTES, two_zones(), &[0, 1, 4], rivals), [].into());
}

#[test]
fn runs_that_share_a_lock_buy_once() {
    let routes = [BOOK_ROUTES, LOCK_ROUTES].concat();
    let rivals = |_: &Lab, rng: &mut Rng| bookers(rng, |at| format!("runner-{at}"), &[LOCK]);
    assert_eq!(check(&routes, two_zones(), &[0, 1, 4], rivals), [].into());
}

#[test]
fn runs_of_one_plan_buy_each_part_once_and_undo_what_they_can() {
    let rivals = |lab: &Lab, rng: &mut Rng| {
        (0..rng.usize(1..=3)).map(|at| applier(lab, at, SPLITS[0])).collect()
    };
    let routes = [BOOK_ROUTES, LOCK_ROUTES, &["cancel"]].concat();
    assert_eq!(check(&routes, five_zones(), &[0, 1, 4, 5], rivals), [].into());
}

#[test]
fn runs_that_split_one_name_differently_hold_one_booking() {
    let rivals = |lab: &Lab, rng: &mut Rng| {
        let count = rng.usize(2..=3);
        let rival = |at| match SPLITS.get(rng.usize(..=SPLITS.len())) {
            Some(split) => applier(lab, at, split),
            None => {
                let own = format!("--regions=us-central1 --description='run {at}' --format=json");
                let line = format!("book {FORTNIGHT} --yes {LOCK} {own}");
                Rival { machine: format!("runner-{at}"), line, parts: vec![] }
            }
        };
        (0..count).map(rival).collect()
    };
    let routes = [BOOK_ROUTES, LOCK_ROUTES, &["cancel"]].concat();
    assert_eq!(check(&routes, five_zones(), &[0, 1, 4], rivals), [].into());
}

/// These are two bookings, with a claim each, that want one name.
#[test]
fn a_part_and_a_booking_of_its_name_are_not_both_bought() {
    let rivals = |lab: &Lab, rng: &mut Rng| {
        let (name, length) = rng.choice([("train-1", "6d"), ("train-2", "8d")]).unwrap();
        let region = rng.choice(["us-central1", "us-east1"]).unwrap();
        let line = format!(
            "book {name} --tpu-version=V6E --chip-count=64 --duration={length} --regions={region} \
             --yes {LOCK} --description='run 1' --format=json"
        );
        vec![applier(lab, 0, SPLITS[2]), Rival { machine: "runner-1".into(), line, parts: vec![] }]
    };
    let routes = [BOOK_ROUTES, LOCK_ROUTES, &["cancel"]].concat();
    let is_bought_once = |aftermath: &Aftermath, _: &[Rival]| aftermath.holds_each_name_once();
    assert_eq!(check_that(&routes, five_zones(), &[0, 1, 4], rivals, is_bought_once), [].into());
}

/// With the claim taken out the schedules find second purchases, so the tests above can fail.
#[test]
fn runs_that_share_no_claim_do_buy_twice_and_still_tell_the_truth() {
    let rivals = |_: &Lab, rng: &mut Rng| bookers(rng, |at| format!("runner-{at}"), &[""]);
    assert!(!check(BOOK_ROUTES, two_zones(), &[0, 1, 4, 5], rivals).is_empty());
}
