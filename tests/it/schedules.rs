//! Under seeded random schedules of faults, nothing is bought twice and the exit status is true.
//!
//! `GCAP_SCHEDULES` sets how many are run.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::CREATE;
use crate::support::lab::Lab;

/// Faults that a real server or network could have. None reports a refusal of something it did.
fn fault(rng: &mut Rng, routes: &[&str]) -> Value {
    let route = *rng.choice(routes).unwrap();
    let mut fault = match rng.u8(..if route == "insert" { 12 } else { 9 }) {
        0 | 1 => json!({"status": rng.choice([500, 502, 503]), "commit": rng.bool()}),
        2 => {
            json!({"status": rng.choice([403, 429]), "reason": "rateLimitExceeded", "retry_after": rng.u32(..90)})
        }
        3 => json!({"status": rng.choice([400, 401, 403]), "reason": "refused"}),
        4..=6 => json!({"drop": rng.choice(["before", "after"])}),
        7 => json!({"body": rng.choice(["cut", "empty", "html"])}),
        8 => json!({"delay": rng.u32(..400)}),
        _ => json!({"outcome": rng.choice(["error", "declined", "failed", "pending"])}),
    };
    fault["route"] = route.into();
    let (first, length) = (rng.usize(1..4), *rng.choice(&[0, 1, 1, 2, 7, 12]).unwrap());
    fault["attempts"] = (first..first + length).collect();
    fault
}

/// Runs `command` `runs` times in each schedule, and checks what is held after each run.
fn check(command: &str, runs: usize, routes: &[&str]) {
    let schedules = std::env::var("GCAP_SCHEDULES").map_or(200, |count| count.parse().unwrap());
    let (lab, mut exits) = (Lab::new("{}"), BTreeMap::<i32, u32>::new());
    for seed in 0..schedules {
        // The program draws its jitter from the generator of this thread.
        fastrand::seed(seed);
        let rng = &mut Rng::with_seed(seed);
        let faults: Vec<_> = (0..rng.usize(1..6)).map(|_| fault(rng, routes)).collect();
        let scenario = json!({"faults": faults, "honour_request_ids": rng.bool()});
        lab.load(&scenario);
        let mut before = 0;
        for _ in 0..runs {
            let run = lab.run(command);
            let live: Vec<_> = lab
                .holdings()
                .into_iter()
                .filter(|held| !held.ends_with("DECLINED") && !held.ends_with("FAILED"))
                .collect();
            let is_true = match run.exit {
                0 => live.len() == 1 && !live[0].ends_with("PENDING_APPROVAL"),
                // The command is sound and there is capacity, so 2 and 3 would be false.
                1 => live.len() == before,
                4 => live.len() <= 1,
                _ => false,
            };
            assert!(
                is_true,
                "seed {seed}: exit {} with {live:?}\n{scenario}\n{}",
                run.exit, run.err
            );
            before = live.len();
            *exits.entry(run.exit).or_default() += 1;
        }
    }
    println!("runs by exit status: {exits:?}");
    assert!([0, 1, 4].iter().all(|exit| exits.contains_key(exit)), "{exits:?}");
}

#[test]
fn create_buys_at_most_once_and_says_whether_it_did() {
    check(CREATE, 1, &["insert", "insert", "operation", "get"]);
}

#[test]
fn book_never_leaves_two_live_requests_even_when_rerun() {
    let book = "book train --tpu-version=V6E --chip-count=64 --duration=7d --regions=us-east5,us-central1 --yes";
    check(book, 2, &["insert", "insert", "insert", "operation", "get", "list", "calendarMode"]);
}
