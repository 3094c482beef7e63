//! Searches on an API that is slow, or hangs in one region.

use crate::support::lab::{Lab, http};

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

/// The largest machines are in two regions of the catalog's and one other, and L4s in a fourth.
const POOLS: &str = "
inventory: [{zone: us-east4-a, hardware: a3-highgpu-8g, count: 8}]
spot: [{zone: us-east4-a, machine_type: a3-highgpu, obtainability: 0.8, prices: {a3: 20}},
       {zone: us-west1-a, machine_type: a3-highgpu, obtainability: 0.7, prices: {a3: 15}},
       {zone: me-west1-a, machine_type: a3-highgpu, obtainability: 0.9, prices: {a3: 30}},
       {zone: us-west9-a, machine_type: g2, obtainability: 0.9}]";
const SPOT_ROW: &str = "compare --gpu=h100 --gpu-count=8 --duration=2d --filter=way=spot \
    --format='value(zone,estimatedCostUsd)'";

#[test]
fn compare_asks_about_no_small_machine_and_no_price_that_cannot_matter() {
    for (flags, row, prices) in [
        ("", "me-west1-a\t1440\n", 1),
        ("--max-cost=1000", "us-east4-a\t960\n", 3),
        ("--prefer=cheapest", "us-west1-a\t720\n", 3),
    ] {
        let lab = Lab::new(POOLS);
        lab.run(&format!("{SPOT_ROW} {flags}")).exits(0).prints(row);
        assert_eq!(lab.calls("capacityHistory").len(), prices, "{flags}");
        let calls = lab.calls("capacity");
        assert!(calls.iter().all(|call| call["body"]["size"] == 1), "{flags}");
        assert_eq!(calls.iter().filter(|call| call.to_string().contains("us-west9")).count(), 1);
    }
}

#[test]
fn a_refusal_of_a_shared_call_costs_no_machine_its_answer() {
    let refusal = "{route: capacity, location: me-west1, attempts: [1], status: 400}";
    let lab = Lab::new(&format!("{POOLS}\nfaults: [{refusal}]"));
    lab.run(SPOT_ROW).exits(0).prints("me-west1-a\t1440\n").never_shows("could not ask");
}

#[test]
fn compare_asks_the_catalogs_regions_while_the_list_is_awaited() {
    let busy = "{route: regions, attempts: [1, 2, 3, 4, 5], status: 503}";
    let lab = Lab::new(&format!("{POOLS}\nfaults: [{busy}]"));
    lab.run(SPOT_ROW).exits(0).prints("me-west1-a\t1440\n");
    let (_, log) = http(&lab.address, "GET", "/emulator/calls", "");
    let routes = Vec::from_iter(log["calls"].as_array().unwrap().iter().map(|it| &it["route"]));
    let listed = routes.iter().rposition(|route| *route == "regions").unwrap();
    for route in ["capacity", "calendarMode"] {
        assert!(routes[..listed].iter().any(|it| *it == route), "{route}");
    }
}

#[test]
fn smaller_machines_get_the_row_where_a_larger_that_is_not_first_is_over_the_cap() {
    let lab = Lab::new(
        "spot: [{zone: us-east4-a, machine_type: g4-standard-384, obtainability: 0.8, prices: {g4: 10}},
       {zone: us-east4-a, machine_type: a3-megagpu, obtainability: 0.6, prices: {a3: 45}},
       {zone: us-west1-a, machine_type: a3-highgpu-4g, obtainability: 0.9, prices: {a3: 5}}]",
    );
    let ask = SPOT_ROW.replace("h100", "h100,rtx-pro-6000");
    lab.run(&format!("{ask} --max-cost=500")).exits(0).prints("us-west1-a\t480\n");
}

#[test]
fn compare_asks_again_in_the_zones_that_do_not_lack_the_hardware() {
    let lab = Lab::new(POOLS);
    let zones = "--zones=me-west1-a,me-west1-b,us-east4-a,us-east4-b";
    lab.run(&format!("{SPOT_ROW} {zones}")).exits(0).prints("me-west1-a\t1440\n");
}
