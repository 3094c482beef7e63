//! Searches on an API that is slow, or hangs in one region.

use crate::support::lab::Lab;

const H200S: &str = "--gpu=h200 --gpu-count=64 --duration=7d";
const STOCK: &str = "inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8}]";

/// On the simulated clock, this is how a call looks that was given up after `delay`.
fn hanging(place: &str, delay: &str) -> Lab {
    Lab::new(&format!("{STOCK}\nfaults: [{{location: {place}, delay: {delay}, drop: before}}]"))
}

fn calls_in(lab: &Lab, region: &str) -> usize {
    lab.calls("calendarMode").iter().filter(|call| call.to_string().contains(region)).count()
}

#[test]
fn a_region_that_hangs_is_named_and_not_waited_for_again() {
    for command in ["find", "book train --yes", "plan train", "compare"] {
        let lab = hanging("asia-south2", "15s");
        let run = lab.run(&format!("{command} {H200S}")).exits(0);
        run.says("asia-south2").says("no answer came in 15s");
        assert_eq!(calls_in(&lab, "asia-south2"), 1, "{command}");
    }
}

#[test]
fn a_region_that_hangs_is_never_no_capacity() {
    for command in ["find", "book train --yes", "plan train", "map"] {
        let run = hanging("us-east4", "15s").run(&format!("{command} {H200S}")).exits(1);
        run.says("us-east4: no answer came in 15s").says("--timeout allows longer");
    }
}

#[test]
fn a_longer_timeout_gives_each_call_longer() {
    let lab = hanging("us-east4", "15s");
    let find = format!("find {H200S} --regions=us-east4 --timeout=20m");
    lab.run(&find).exits(1).says("no answer came in 60s, after 4 attempts");
}

#[test]
fn the_questions_that_wait_behind_a_hung_one_are_not_sent() {
    let lab = hanging("us-east4", "15s");
    let types = Vec::from_iter((1..=40).map(|cpus| format!("n2-standard-{cpus}"))).join(",");
    let spot = format!("spot --machine-types={types} --vcpus=1 --regions=us-east4");
    lab.run(&spot).exits(1).says("no answer came in 15s");
    assert!(lab.calls("capacity").len() <= 16);
}

#[test]
fn the_next_look_asks_a_region_that_hung() {
    let fault = "{route: calendarMode, attempts: [1], delay: 15s, drop: before}";
    let lab = Lab::new(&format!("{STOCK}\nfaults: [{fault}]"));
    lab.run(&format!("find {H200S} --regions=us-east4 --wait-for-capacity=1h")).exits(0);
}

#[test]
fn a_rate_limit_is_waited_out_however_slowly_it_is_told() {
    let limit = "attempts: [1, 2, 3, 4, 5, 6], status: 403, reason: rateLimitExceeded, delay: 3s";
    let lab = Lab::new(&format!("{STOCK}\nfaults: [{{{limit}, retry_after: 10}}]"));
    lab.run(&format!("find {H200S} --regions=us-east4")).exits(0).never_shows("failed");
    assert!(lab.elapsed() > 60.0);
}

/// One region takes 16 calls at a time, so the last of these waits long in gcap's own queue.
#[test]
fn slow_advice_does_not_cost_the_prices() {
    let pool = "{zone: us-east4-b, machine_type: n2, obtainability: 0.9}";
    let lab = Lab::new(&format!("spot: [{pool}]\nlatency: 3s"));
    let types = Vec::from_iter((1..=80).map(|cpus| format!("n2-standard-{cpus}"))).join(",");
    let spot = format!("spot --machine-types={types} --vcpus=1 --regions=us-east4 --format=json");
    let rows = lab.run(&format!("{spot} --timeout=1h")).exits(0).json();
    let priced = rows.as_array().unwrap().iter().filter(|row| row["usdPerHour"].is_number());
    assert_eq!(priced.count(), 80);
}
