//! `find`

use serde_json::json;

use crate::support::lab::Lab;

const FIND: &str = "find --machine-type=a3-megagpu-8g --vm-count=8 --duration=14d";
const ZONES: &str = "--format='value(zone)'";
const STOCK: &str = "inventory: [
    {zone: us-central1-a, hardware: a3-megagpu-8g, count: 8, from: +20d},
    {zone: us-central1-b, hardware: a3-megagpu-8g, count: 8, from: +10d},
    {zone: us-central1-c, hardware: a3-megagpu-8g, count: 4},
    {zone: us-central1-f, hardware: a3-megagpu-8g, count: 8, from: +40d},
    {zone: us-central1-a, hardware: a3-highgpu-8g, count: 64, from: +15d},
    {zone: europe-west1-b, hardware: a3-megagpu-8g, count: 16, until: +18d},
    {zone: me-west1-a, hardware: a3-megagpu-8g, count: 8, from: +5d}]
instances: [{name: vm, zone: us-west1-a, machine_type: a3-highgpu-8g}]";

#[test]
fn every_zone_with_a_window_gets_a_row_earliest_first() {
    let lab = Lab::new(STOCK);
    let run = lab
        .run(&format!("{FIND} --format=json --verbosity=info"))
        .exits(0)
        .says("no capacity: ")
        .says("us-central1-c");
    let first = json!({
        "zone": "europe-west1-b", "region": "europe-west1", "hardware": "a3-megagpu-8g", "count": 8,
        "startTime": "2027-01-04T15:15:00Z", "endTime": "2027-01-18T15:15:00Z",
        "estimatedCostUsd": 118_272, "cancelBy": null,
        "accelerator": "H100", "acceleratorCount": 64, "usdPerAcceleratorHour": 5.5,
    });
    assert_eq!(
        (&run.json()[0], &run.json()[1]["cancelBy"]),
        (&first, &json!("2027-01-02T00:00:00Z"))
    );
    let range =
        &lab.calls("calendarMode")[0]["body"]["futureResourcesSpecs"]["spec"]["timeRangeSpec"];
    assert_eq!(range["minDuration"], range["maxDuration"]);
}

#[test]
fn flags_narrow_and_widen_the_search() {
    let lab = Lab::new(STOCK);
    for (flags, zones) in [
        ("", "europe-west1-b us-central1-b us-central1-a us-central1-f"),
        ("--regions=US", "us-central1-b us-central1-a us-central1-f"),
        ("--regions=europe,me-west1", "europe-west1-b me-west1-a"),
        ("--all-regions --start-before=+9d", "europe-west1-b me-west1-a"),
        ("--zones=us-central1-a", "us-central1-a"),
        ("--zones=us-central1-f,us-central1-b", "us-central1-b us-central1-f"),
        ("--regions=us --end-before=2027-01-30", "us-central1-b"),
        ("--start-after=+30d --start-before=+35d", "us-central1-a us-central1-b"),
        (
            "--machine-type=a3-megagpu-8g,a3-highgpu-8g --zones=us-central1-a",
            "us-central1-a us-central1-a",
        ),
        ("--filter='ZONE:us-*' --sort-by=~startTime --limit=1", "us-central1-f"),
    ] {
        lab.run(&format!("{FIND} {ZONES} {flags}"))
            .exits(0)
            .prints(&(zones.replace(' ', "\n") + "\n"));
    }
}

#[test]
fn a_pinned_zone_is_reached_past_winners_that_no_answer_named() {
    let silent = "{recommendations: [{recommendationsPerSpec: {spec: {location: zones/us-central1-X, \
        startTime: '2027-01-09T00:00:00Z', endTime: '2027-01-23T00:00:00Z'}}}]}";
    let [first, second] = ["y", "z"].map(|zone| silent.replace('X', zone));
    let find = format!("{FIND} {ZONES} --zones=us-central1-a");
    let faults = format!("{{attempts: [1], patch: {first}}}, {{attempts: [2], patch: {second}}}");
    Lab::new(&format!("{STOCK}\nfaults: [{faults}]")).run(&find).exits(0).prints("us-central1-a\n");
    Lab::with_faults(&format!("{{patch: {first}}}")).run(&find).exits(1).says("no dates");
}

#[test]
fn the_hardware_can_come_from_a_vm() {
    let (lab, find) = (Lab::new(STOCK), "find --duration=2d --format='value(count,hardware)'");
    lab.run(&format!("{find} --like-vm=vm")).exits(0).prints("1\ta3-highgpu-8g\n");
    lab.run(&format!("{find} --like-vm=zones/us-west1-a/instances/vm --vm-count=3"))
        .prints("3\ta3-highgpu-8g\n");
    lab.run(&format!("{find} --like-vm=other")).exits(1).says("no VM named other");
}

#[test]
fn a_terminal_gets_a_timeline_and_a_command_that_books_the_first() {
    let lab = Lab::new(STOCK);
    let run = lab.run_typing(&format!("{FIND} --start-after=+8d"), "").exits(0).says("━━");
    assert!(run.out.lines().all(|line| line.len() <= 80));
    let command =
        run.err.split_once("gcap book").unwrap().1.replace("\\\n", "").replace("NAME", "train");
    lab.run(&format!("book {command} --yes")).exits(0).says("Booked train in us-central1-b");
    lab.run(FIND).never_shows("━").never_shows("gcap book");
}

#[test]
fn a_failure_is_never_no_capacity() {
    for fault in [
        "status: 403",
        "status: 500",
        "body: html",
        "patch: {recommendations: 5}",
        "patch: {error: {code: 500}}",
    ] {
        let lab = Lab::new(&format!("{STOCK}\nfaults: [{{location: europe-west1, {fault}}}]"));
        lab.run(FIND).exits(0).says("europe-west1 failed");
        lab.run(&format!("{FIND} --vm-count=80 --format=json"))
            .exits(1)
            .says("europe-west1: ")
            .prints("");
    }
}

#[test]
fn with_nothing_found_near_misses_are_suggested() {
    let lab = Lab::new(STOCK);
    lab.run(&format!("{FIND} --vm-count=16 --duration=20d --format=json"))
        .exits(3)
        .prints("[]\n")
        .says("a3-megagpu-8g --vm-count=8 --duration=20d is on offer in me-west1-a")
        .says("a3-megagpu-8g --vm-count=16 --duration=14d is on offer in europe-west1-b")
        .says("a3-highgpu-8g --vm-count=16 --duration=20d is on offer in us-central1-a");
    assert!(lab.calls("calendarMode").len() <= 15 + 60);
}

#[test]
fn asking_nowhere_is_an_error() {
    let lab = Lab::new(STOCK);
    lab.run(&format!("{FIND} --regions=mars")).exits(2).says("us-central1-a");
    lab.run(&format!("{FIND} --start-before=+1d")).exits(2).says("no window fits");
    lab.run(&format!("{FIND} --zones=")).exits(2);
    assert!(lab.calls("calendarMode").is_empty());
}

#[test]
fn waiting_outlives_outages_and_reports_only_changes() {
    let outage: Vec<_> = (3..=14).collect();
    let lab = Lab::new(&format!(
        "inventory: [{{zone: us-west1-a, hardware: a3-megagpu-8g, count: 8, from: +60d 6h}}]
faults: [{{attempts: {outage:?}, status: 503}}, {{attempts: [20, 21], status: 403, reason: rateLimitExceeded}}]"
    ));
    let run = lab
        .run(&format!("{FIND} {ZONES} --regions=us-west1 --wait-for-capacity=12h"))
        .exits(0)
        .prints("us-west1-a\n");
    assert_eq!(run.err.matches("still looking").count(), 3, "{}", run.err);
    assert!((6.0..6.2).contains(&(lab.elapsed() / 3600.0)));
    assert!((70..100).contains(&lab.calls("calendarMode").len()));
}

#[test]
fn waiting_ends_at_its_deadline_or_at_a_refusal() {
    let (lab, wait) =
        (Lab::new("inventory: []"), format!("{FIND} --wait-for-capacity=1h --interval=10m"));
    lab.run(&wait).exits(3);
    assert_eq!(lab.elapsed().round(), 3600.0);
    let lab = Lab::with_faults("{status: 403}");
    lab.run(&wait).exits(1);
    assert_eq!(lab.elapsed(), 0.0);
}

#[test]
fn tpus_go_by_their_usual_names() {
    let lab = Lab::new("{}");
    let find = |flags: &str| {
        lab.run(&format!("find {flags} --duration=2d --limit=1 --format='value(hardware,count)'"))
    };
    for (flags, hardware) in [
        ("--tpu=v6e-8", "V6E\t8\n"),
        ("--tpu=' V5P-8 '", "V5P\t4\n"),
        ("--tpu=tpu7x-16", "TPU7X\t8\n"),
        ("--tpu=v5litepod-16 --workload-type=batch", "V5E\t16\n"),
        ("--tpu=v5p-16,v6e-8", "V5P\t8\n"),
    ] {
        find(flags).exits(0).prints(hardware);
    }
    for (flags, rule) in [
        ("--tpu=v5p-12", "(nearest: v5p-8, v5p-16)"),
        ("--tpu=v5p-7", "counts cores, 2 to a chip"),
        ("--tpu=v6e", "--tpu-version=V6E"),
        ("--tpu=v4-8", "the generations are"),
        ("--tpu=v6e-8,v5p-8", "4 chips, unlike the first"),
        ("--tpu=v6e-8 --chip-count=8", "cannot be used with"),
        ("--tpu=v6e-8 --vm-count=2", "--vm-count"),
        ("--tpu-version=v6e-8", "write --tpu=v6e-8"),
    ] {
        find(flags).exits(2).says(rule).never_shows("--chip-count=6");
    }
    for command in
        ["map", "plan t --duration=2d", "book t --duration=2d --dry-run", "find --chip-hours=400"]
    {
        lab.run(&format!("{command} --tpu=v6e-8")).exits(0);
    }
}
