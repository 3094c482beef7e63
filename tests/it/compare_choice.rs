//! `compare`: which row each way gets, within one set of bounds, and which of them comes first.

use crate::support::Run;
use crate::support::lab::{Lab, capture};

const MARKET: &str = "
inventory: [{zone: europe-west4-b, hardware: a3-highgpu-8g, count: 8},
            {zone: us-east4-a, hardware: a3-highgpu-8g, count: 8, from: +9d}]
spot: [{zone: us-central1-a, machine_type: a3-highgpu-8g, obtainability: 0.9, uptime: 1h, prices: {a3: 20}},
       {zone: europe-west4-b, machine_type: a3-highgpu-8g, obtainability: 0.5, uptime: 10m, prices: {a3: 15}}]";
const ASK: &str = "compare --gpu=h100 --gpu-count=16";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{MARKET}\n{more}"))
}

/// The flag that prints these keys of each row, with a comma after each row.
fn keys(keys: &str) -> String {
    format!("--format=\"value[separator=' ',terminator=','](way,{keys})\"")
}

fn under_policy(lab: &Lab, rule: &str, line: &str) -> Run {
    let policy = lab.path("policy.yaml");
    std::fs::write(&policy, format!("version: 1\n{rule}")).unwrap();
    capture(lab.program(line).env("GCAP_POLICY", &policy))
}

#[test]
fn one_line_says_why_the_first_is_first_and_how_to_get_another() {
    let lab = lab("");
    for (flags, why, another) in [
        ("--duration=6h", "Spot is first: a short run at high odds.", "flex-start"),
        ("--duration=6h --regions=eu", "Flex-start is first: cheap and undisturbed.", "on-demand"),
        ("--duration=3d", "Flex-start is first: cheap and undisturbed.", "calendar"),
        ("--duration=35d", "Calendar is first: sure and undisturbed.", "on-demand"),
        ("--duration=3d --end-before=+12d", "Calendar is first: it fixes the dates.", "on-demand"),
        ("--duration=3d --start-before=+1d", "On-demand is first: it can start now.", "spot"),
        ("--duration=99d", "On-demand is first: it runs undisturbed.", "spot"),
        ("--duration=35d --prefer=cheapest", "Spot is first: it costs least.", "calendar"),
    ] {
        let filter = format!("--filter=way={another}");
        let run = lab.run(&format!("{ASK} {flags}")).exits(0);
        assert!(run.err.lines().all(|line| line.len() <= 80), "{}", run.err);
        run.says(&format!("\n{why} For another: {filter}\n"));
        lab.run(&format!("{ASK} {flags} {filter}")).says(" the first").never_shows("is first");
    }
    lab.run(&format!("{ASK} --duration=3d --start-after=+1d")).says("Calendar is the only way");
    let unpriced = "compare --gpu=t4 --gpu-count=1 --duration=3d";
    Lab::new("spot: [{zone: us-central1-a, obtainability: 1}]")
        .run(unpriced)
        .says("Flex-start is first: it runs undisturbed.");
}

#[test]
fn dates_that_rule_out_every_way_say_when_to_ask_again() {
    let ask = "compare --gpu=l4 --gpu-count=4 --duration=6h";
    lab("").run(&format!("{ask} --start-after=+9d")).exits(3).says("ask again on that day");
    lab("").run(ask).exits(3).never_shows("ask again");
}

#[test]
fn an_hour_of_uptime_is_no_threat() {
    let run = |places| lab("").run(&format!("{ASK} --duration=6h --regions={places}"));
    run("us").shows("odds 0.9; preemptible").never_shows("1h");
    run("eu").shows("odds 0.5; uptime 10m");
}

#[test]
fn cheapest_also_chooses_each_ways_row() {
    let lab = lab("");
    let spot = format!("{ASK} --duration=2d --filter=way=spot {}", keys("region"));
    lab.run(&spot).prints("spot us-central1,");
    lab.run(&format!("{spot} --prefer=cheapest")).prints("spot europe-west4,");

    let lab = Lab::new(
        "inventory: [{zone: us-east4-a, hardware: a3-megagpu-8g, count: 8},
                     {zone: us-east5-a, hardware: a3-highgpu-8g, count: 8, from: +9d}]",
    );
    let calendar = format!("{ASK} --duration=2d --filter=way=calendar {}", keys("region"));
    lab.run(&calendar).prints("calendar us-east4,");
    lab.run(&format!("{calendar} --prefer=cheapest")).prints("calendar us-east5,");
}

#[test]
fn each_way_takes_the_fewest_vms_that_are_offered() {
    let lab = Lab::new(
        "spot: [{zone: us-central1-a, machine_type: a2-highgpu-1g, obtainability: 1, prices: {a2: 1}},
                {zone: us-central1-b, machine_type: a2-highgpu-4g, obtainability: 0.9, prices: {a2: 9}},
                {zone: us-east1-b, machine_type: a2-highgpu-8g, obtainability: 0.8, prices: {a2: 20}},
                {zone: us-west1-a, machine_type: a2-highgpu-8g, obtainability: 1, count: 0}]",
    );
    for (flags, row) in [
        ("", "a2-highgpu-8g 1"),
        ("--prefer=cheapest", "a2-highgpu-8g 1"),
        ("--regions=us-central1", "a2-highgpu-4g 2"),
        ("--zones=us-central1-a", "a2-highgpu-1g 8"),
    ] {
        let ask = format!("compare --gpu=a100 --gpu-count=8 --duration=6h --sort-by=way {flags}");
        let run = lab.run(&format!("{ask} {}", keys("hardware,count"))).exits(0);
        assert_eq!(run.out, format!("flex-start {row},on-demand {row},spot {row},"), "{flags}");
    }
}

#[test]
fn a_policy_binds_every_way_that_costs_something() {
    let lab =
        lab("reservations: [{name: ours, zone: us-east4-a, hardware: a3-highgpu-8g, count: 2}]");
    let ask = format!("{ASK} --duration=2d {}", keys("region"));
    under_policy(&lab, "regions: [eu]", &ask)
        .prints(
            "reserved us-east4,flex-start europe-west4,calendar europe-west4,on-demand europe-west4,spot europe-west4,",
        )
        .says("The policy leaves out ")
        .says("reserved: it is paid for, so the policy's regions do not rule it out");
    for route in ["capacity", "capacityHistory", "calendarMode"] {
        assert!(lab.calls(route).iter().all(|call| call.to_string().contains("/europe-")));
    }
    under_policy(&lab, "max_cost: 1500", &ask)
        .prints("reserved us-east4,spot europe-west4,")
        .says("flex-start: it costs about $3,679, which is over the policy's max_cost")
        .says("calendar: it costs about $3,994, which is over the policy's max_cost");
    under_policy(&lab, "max_cost: 9000", &format!("{ask} --max-cost=1500")).says("over --max-cost");
    under_policy(&lab, "monthly_budget: 100", &ask)
        .shows("flex-start")
        .says("calendar: the policy");

    under_policy(&lab, "regions: [eu]", &format!("{ask} --regions=us"))
        .prints("reserved us-east4,")
        .says("the policy forbids every place");
    under_policy(&lab, "regions: [eu]", &format!("{ask} --regions=us-central1")).exits(2);
    under_policy(&lab, "max_cost: 1", &format!("{ask} --regions=us-central1")).exits(3);
}

#[test]
fn cancellable_moves_the_window_as_in_find() {
    let lab = lab("");
    let ask = format!("{ASK} --duration=35d");
    lab.run(&ask).shows("Jan 04").shows("cannot be cancelled");
    lab.run(&format!("{ask} --cancellable")).shows("Jan 06").says(" --cancellable");
    under_policy(&lab, "cancellable: true", &ask).shows("Jan 06").shows("billed even if unused");
}

#[test]
fn quota_lowers_a_row_and_hides_no_terms_but_a_lack_of_addresses_does_neither() {
    let ask = format!("{ASK} --duration=35d --regions=eu");
    let quota = |metric| format!("quotas: [{{metric: {metric}, limit: 1}}]");
    let run = lab(&quota("IN_USE_ADDRESSES")).run(&ask);
    assert!(run.out.lines().nth(1).unwrap().ends_with("cannot be cancelled"), "{}", run.out);
    run.says("Calendar is first").says("IN_USE_ADDRESSES is").says("without addresses");

    lab(&quota("INSTANCES")).run(&ask).shows("cannot be cancelled; short of quota");
    lab(&quota("GPUS_ALL_REGIONS"))
        .run(&format!("{ask} --prefer=cheapest"))
        .says("Calendar is first: spot lacks quota.");
}

#[test]
fn flex_start_says_what_google_must_allow() {
    let tpu7x = "compare --tpu=tpu7x-8 --duration=6h";
    Lab::new("{}").run(tpu7x).shows("allow-listed; waits").says("TPU7X is allow-listed");
    Lab::new("quotas: []\ncloud_quotas: true").run(tpu7x).exits(3).says("TPU7X is allow-listed");
    Lab::new("{}").run("compare --tpu=v6e-8 --duration=6h").never_shows("allow-listed");
    lab("")
        .run(
            "compare --machine-type=a3-megagpu-8g --vm-count=1 --duration=6h --zones=us-central1-b",
        )
        .says("flex-start: Google restricts it in us-central1-b");
}
