//! A refusal is read by its fields, and a closed region is an answer.

use crate::support::lab::Lab;
use crate::support::{BOOK, CREATE, TWO_ZONES};

const CLOSED: &str = "closed_regions: [us-east5]
inventory: [{zone: us-east5-a, hardware: V6E, count: 64},
            {zone: us-east1-d, hardware: V6E, count: 8}]
spot: [{zone: us-east5-a, obtainability: 0.9}, {zone: us-east1-d, obtainability: 0.2}]";

#[test]
fn a_users_names_do_not_make_a_refusal_hold_in_every_zone() {
    for message in [
        "violates constraints/gcp.resourceLocations on projects/ml-shared-prod/zones/us-east5-a",
        "No room for billing-organization in project ml-shared-prod",
    ] {
        for reply in [
            format!("route: insert, status: 412, message: '{message}'"),
            format!(
                "route: operation, attempts: [1], \
                 patch: {{error: {{errors: [{{code: CONDITION_NOT_MET, message: '{message}'}}]}}}}"
            ),
        ] {
            let nothing_is_made = "{route: insert, location: us-east5-a, outcome: error}";
            let faults = format!("faults: [{{location: us-east5-a, {reply}}}, {nothing_is_made}]");
            let lab = Lab::new(&format!("{TWO_ZONES}\n{faults}"));
            let run = lab.run(&format!("{BOOK} --project=ml-shared-prod")).exits(0);
            run.says(message).says("Booked train in us-east5-b").never_shows("sharing is denied");
        }
    }
}

#[test]
fn a_closed_region_is_named_once_and_has_nothing() {
    let (lab, places) = (Lab::new(CLOSED), "--regions=us-east5,us-east1");
    let tpus = |count| format!("--tpu-version=V6E --chip-count={count} --duration=7d");
    let spot = "spot --machine-types=n2-standard-2 --size=1 --min-obtainability";
    for (line, exit) in [
        (format!("find {}", tpus(64)), 3),
        (format!("find {}", tpus(8)), 0),
        (format!("map {}", tpus(64)), 3),
        (format!("map {}", tpus(8)), 0),
        (format!("plan t {}", tpus(64)), 3),
        (format!("book t {} --yes --wait-for-capacity=1h", tpus(64)), 3),
        (format!("{spot}=0.7"), 3),
        (format!("{spot}=0.1"), 0),
    ] {
        let run = lab.run(&format!("{line} {places}")).exits(exit);
        assert_eq!(run.err.matches("us-east5 is closed").count(), 1, "{line}: {}", run.err);
        run.never_shows("failed");
    }
    lab.run(CREATE).exits(1).says("closed to this account");
}

#[test]
fn a_region_that_is_closed_to_a_purchase_gives_way_to_the_next() {
    let refusal = "location: us-east5-a, status: 403, reason: LOCATION_POLICY_VIOLATED";
    let lab = Lab::new(&format!("{TWO_ZONES}\nfaults: [{{route: insert, {refusal}}}]"));
    lab.run(BOOK).exits(0).says("Booked train in us-east5-b");
}

#[test]
fn a_search_says_when_a_rate_limit_took_its_time() {
    let limit = "{location: us-east5, status: 403, reason: rateLimitExceeded, delay: 4s}";
    for line in ["plan t --duration=7d", "find --duration=7d", "map"] {
        let lab = Lab::with_faults(limit);
        let search = "--tpu-version=V6E,V5P --chip-count=64 --regions=us-east5 --timeout=20";
        lab.run(&format!("{line} {search}")).exits(1).says("rate limit");
    }
    // The limit has lifted long before the time runs out.
    let lifted = "{attempts: [1, 2], status: 403, reason: rateLimitExceeded}, {delay: 7s}";
    let plan = "plan t --gpu=h200 --gpu-hours=40000 --max-parts=8 --timeout=20";
    Lab::with_faults(lifted).run(plan).exits(1).says("rate limit had held calls back");
    let slow = Lab::with_faults("{location: us-east5, delay: 30s}");
    let plan = "plan t --tpu-version=V6E --chip-count=64 --duration=7d --timeout=20";
    slow.run(plan).never_shows("rate limit");
}
