//! Under seeded random schedules of faults, lag and rival runs, nothing is bought twice and every
//! exit status is true.
//!
//! `GCAP_SCHEDULES` sets how many are run.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::interleave::Runner;
use crate::support::lab::Lab;
use crate::support::{BOOK, CREATE, Run};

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

/// Each zone has a window for any one purchase. A run of 14 days takes `parts` of them.
fn scenario(rng: &mut Rng, routes: &[&str], parts: usize) -> Value {
    let stock = |zone, from, until| json!({"zone": zone, "hardware": "V6E", "count": 64, "from": from, "until": (parts > 1).then_some(until)});
    json!({
        "inventory": [stock("us-east5-a", "+9d", "+19d"), stock("us-east5-b", "+11d", "+24d")],
        "faults": Value::from_iter((0..rng.usize(..5)).map(|_| fault(rng, routes))),
        "honour_request_ids": rng.bool(),
        "read_lag": rng.choice([0, 0, 2, 20, 400]),
        "list_lag": rng.choice([0, 2, 60, 900]),
        "rewrites": rng.bool(),
        "denied": Vec::from_iter((rng.u8(..5) == 0).then_some("zoneOperations.get")),
    })
}

/// A run that came to its end.
struct Ended {
    run: Run,
    /// How many live requests its own inserts made.
    made: usize,
    /// How many parts other runs bought and then undid, perhaps after this one counted on them.
    undone_by_others: usize,
}

struct Aftermath {
    runs: Vec<Ended>,
    /// The state of each live request, once every slow commit has landed.
    live: Vec<String>,
}

/// Starts the runs at random moments and interleaves their calls. Where there are several, some
/// are killed.
fn play(lab: &Lab, rng: &mut Rng, runs: &[(String, String)]) -> Aftermath {
    let mut runners: Vec<Option<Runner>> = runs.iter().map(|_| None).collect();
    let mut steps_left: Vec<_> = runs
        .iter()
        .map(|_| if runs.len() > 1 && rng.u8(..4) == 0 { rng.usize(1..16) } else { usize::MAX })
        .collect();
    let mut going: Vec<_> = (0..runs.len()).collect();
    while let Some(&at) = rng.choice(&going) {
        let (machine, line) = &runs[at];
        let runner =
            runners[at].get_or_insert_with(|| Runner::start(lab, machine, line, rng.u64(..)));
        // Mostly short turns, and now and then a whole run, which makes the next one a rerun.
        for _ in 0..*rng.choice(&[1, 1, 1, 2, 4, 1000]).unwrap() {
            if runner.has_ended() || steps_left[at] == 0 {
                going.retain(|other| *other != at);
                break;
            }
            runner.step(lab);
            steps_left[at] -= 1;
        }
    }
    lab.sleep(400);
    let is_live = |request: &Value| {
        !["CANCELLED", "DECLINED", "FAILED"]
            .iter()
            .any(|end| request["status"]["procurementStatus"] == *end)
    };
    let live: Vec<_> = lab.requests().into_iter().filter(is_live).collect();
    let mut ended = Vec::new();
    for (at, runner) in runners.into_iter().flatten().enumerate() {
        let (was_killed, run) = (!runner.has_ended(), runner.finish());
        let made =
            live.iter().filter(|request| request["description"] == format!("run {at}")).count();
        let is_undone = |request: &&Value| {
            request["status"]["procurementStatus"] == "CANCELLED"
                && request["description"] != format!("run {at}")
        };
        let undone_by_others = lab.requests().iter().filter(is_undone).count();
        ended.extend((!was_killed).then_some(Ended { run, made, undone_by_others }));
    }
    let states = live.iter().map(|request| request["status"]["procurementStatus"].to_string());
    Aftermath { runs: ended, live: states.collect() }
}

/// Whether the exit status is true of what is held, where `wanted` requests make a purchase.
fn is_true(ended: &Ended, live: &[String], wanted: usize) -> bool {
    let Ended { run, made, undone_by_others } = ended;
    let held = live.len() + undone_by_others;
    let approved = live.iter().filter(|state| !state.contains("PENDING_APPROVAL")).count();
    match run.exit {
        0 => approved + undone_by_others >= wanted,
        1 => *made == 0,
        4 => true,
        5 => held > 0 && (held > wanted || wanted > 1),
        // The command is sound and there is capacity, so 2 and 3 would be false.
        _ => false,
    }
}

/// Plays every schedule, and gives the seeds in which more was bought than `wanted`.
fn check(
    routes: &[&str],
    wanted: usize,
    exits: &[i32],
    runs: impl Fn(&Lab, &mut Rng) -> Vec<(String, String)>,
) -> BTreeSet<u64> {
    let schedules = std::env::var("GCAP_SCHEDULES").map_or(200, |count| count.parse().unwrap());
    let (lab, mut counts, mut doubled) =
        (Lab::new("{}"), BTreeMap::<i32, u32>::new(), BTreeSet::new());
    for seed in 0..schedules {
        let rng = &mut Rng::with_seed(seed);
        let scenario = scenario(rng, routes, wanted);
        // A plan is made before the faults begin.
        lab.load(&json!({"inventory": scenario["inventory"]}));
        let runs = runs(&lab, rng);
        lab.load(&scenario);
        let Aftermath { runs: ended, live } = play(&lab, rng, &runs);
        for one in &ended {
            let Run { exit, err, .. } = &one.run;
            assert!(
                is_true(one, &live, wanted),
                "seed {seed}: exit {exit} with {live:?}\n{scenario}\n{err}"
            );
            *counts.entry(*exit).or_default() += 1;
        }
        doubled.extend((live.len() > wanted).then_some(seed));
    }
    println!(
        "runs by exit status: {counts:?}; schedules with a second purchase: {}",
        doubled.len()
    );
    assert!(exits.iter().all(|exit| counts.contains_key(exit)), "{counts:?}");
    doubled
}

const BOOK_ROUTES: &[&str] =
    &["insert", "insert", "insert", "operation", "get", "list", "calendarMode"];

fn rivals(rng: &mut Rng, machine: impl Fn(usize) -> String, flags: &str) -> Vec<(String, String)> {
    let mut run = |at| {
        let zones = rng.choice(["", "--zones=us-east5-a", "--zones=us-east5-b"]).unwrap();
        (machine(at), format!("{BOOK} {flags} {zones} --share-with=team --description='run {at}'"))
    };
    let all = [run(0), run(1), run(2)];
    all[..rng.usize(2..=3)].into()
}

#[test]
fn create_buys_at_most_once_and_says_whether_it_did() {
    let runs =
        |_: &Lab, _: &mut Rng| vec![("desk".into(), format!("{CREATE} --description='run 0'"))];
    assert_eq!(check(&["insert", "insert", "operation", "get"], 1, &[0, 1, 4], runs), [].into());
}

#[test]
fn runs_on_one_machine_buy_once() {
    let runs = |_: &Lab, rng: &mut Rng| rivals(rng, |_| "desk".into(), "");
    assert_eq!(check(BOOK_ROUTES, 1, &[0, 1, 4], runs), [].into());
}

#[test]
fn runs_that_share_a_lock_buy_once() {
    let routes = [BOOK_ROUTES, &["objectGet", "objectInsert", "objectDelete"]].concat();
    let runs =
        |_: &Lab, rng: &mut Rng| rivals(rng, |at| format!("runner-{at}"), "--lock=gs://locks");
    assert_eq!(check(&routes, 1, &[0, 1, 4], runs), [].into());
}

/// Each run has its own copy of the plan, with a description that shows whose purchase a part is.
#[test]
fn runs_of_one_plan_buy_each_part_once_and_undo_what_they_can() {
    let runs = |lab: &Lab, rng: &mut Rng| {
        let run = |at| {
            let file = lab.path(&format!("{at}.plan"));
            let plan = "plan train --tpu-version=V6E --chip-count=64 --duration=14d --max-parts=2 --regions=us-east5";
            lab.run(&format!("{plan} --description='run {at}' --out={file}")).exits(0);
            (format!("runner-{at}"), format!("apply {file} --yes --lock=gs://locks"))
        };
        (0..rng.usize(1..=3)).map(run).collect()
    };
    let routes = [BOOK_ROUTES, &["cancel", "objectInsert"]].concat();
    assert_eq!(check(&routes, 2, &[0, 1, 4, 5], runs), [].into());
}

/// With the claim taken out the schedules find second purchases, so the tests above can fail.
#[test]
fn runs_that_share_no_claim_do_buy_twice_and_still_tell_the_truth() {
    let runs = |_: &Lab, rng: &mut Rng| rivals(rng, |at| format!("runner-{at}"), "");
    assert!(!check(BOOK_ROUTES, 1, &[0, 1, 4, 5], runs).is_empty());
}
