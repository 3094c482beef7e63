//! Answers in forms that can be passed on, and the choice at the prompt.

use crate::support::lab::{Lab, capture, program};

#[test]
fn a_map_finds_the_largest_block_and_gives_empty_places_one_line() {
    let stock =
        "inventory: [{zone: us-east1-b, hardware: a4-highgpu-8g, count: 7, from: +6d, until: +30d},
        {zone: us-east5-a, hardware: V6E, count: 8}]";
    let run = Lab::new(stock).run("map --gpu=b200 --tpu-version=V6E").exits(0);
    assert_eq!(run.out.matches("Nothing free in").count(), 2);
    run.shows("Largest: 56 B200").shows("$11.28 a GPU-hour").shows("chips free, at least");
}

#[test]
fn the_picture_tells_unknown_from_none_and_says_that_it_is_simulated() {
    let map = "map --gpu=h200 --format=svg";
    let whole = Lab::new("{}").run(map).exits(0).shows("SIMULATED").shows("us-east4-b");
    whole.shows("Asked at 2027-01-01 00:00 UTC").never_shows("url(#unknown)");
    Lab::with_faults("{location: us-east4, status: 403}").run(map).exits(1).shows("url(#unknown)");
}

#[test]
fn a_users_text_stays_text_in_a_picture_and_in_markdown() {
    let lab = Lab::new("{}");
    let catalog = lab.path("c.yaml");
    let model = "x-1: {gpu: '<b>&', gpus_per_vm: 1, zones: [us-east4-b]}";
    std::fs::write(&catalog, format!("version: 1\nhardware: {{{model}}}")).unwrap();
    lab.run(&format!("map --machine-type=x-1 --catalog={catalog} --format=svg"))
        .shows("&lt;B&gt;&amp;");
    let plan = "plan t --gpu=h200 --gpu-count=64 --duration=7d --format=markdown";
    lab.run(&format!("{plan} --description='a|b\n# <i>[x](y) *z* @all'"))
        .exits(0)
        .shows("| t | asia-south2-c |")
        .shows(r"a\|b \# &lt;i&gt;\[x\](y) \*z\* \@all")
        .shows("**Shared:** with no other project")
        .shows("**Apply by:** 2027-01-01 01:00 UTC");
}

#[test]
fn every_table_prints_as_markdown_and_as_csv_with_its_plain_keys() {
    let lab = Lab::new(
        "requests: [{name: a, zone: us-east5-a, hardware: V6E, count: 4, start: +9d, duration: 7d}]",
    );
    for line in [
        "map --tpu-version=V6E",
        "find --gpu=h200 --gpu-count=8 --duration=1d",
        "plan t --gpu=h200 --gpu-count=8 --duration=1d",
        "status a",
        "spend",
        "spot --machine-types=n2-standard-2 --size=1",
        "limits",
    ] {
        lab.run(&format!("{line} --format=markdown")).exits(0).shows("\n| --- | --- |");
        let row = lab.run(&format!("{line} --format=json")).exits(0).json()[0].clone();
        let csv = lab.run(&format!("{line} --format=csv")).exits(0).out;
        let heading =
            Vec::from_iter(csv.lines().next().unwrap().split(',').map(|it| it.replace('_', "")));
        for (key, value) in row.as_object().unwrap() {
            assert_eq!(heading.contains(&key.to_lowercase()), !value.is_array(), "{line}: {key}");
        }
        lab.run(&format!("{line} --format='value(nothing)'")).exits(2).says("have no `nothing`");
    }
}

#[test]
fn costs_in_markdown_are_said_to_be_estimates() {
    for line in ["find --gpu=h200 --gpu-count=8 --duration=1d", "status", "spend"] {
        let run = capture(program(&format!("--demo {line} --format=markdown"))).exits(0);
        let run = run.says("Times are UTC. Costs are estimates");
        assert!(run.out.lines().all(|line| line.starts_with('|')), "{}", run.out);
    }
}

#[test]
fn the_picker_holds_the_best_offer_that_can_be_cancelled() {
    let soon = ["us-central1-a", "us-central1-b", "us-central1-c", "us-east4-a", "us-east4-b"];
    let stock = |zone: &str, model, from| {
        format!("{{zone: {zone}, hardware: {model}, count: 1, from: {from}}}")
    };
    let mut all = Vec::from_iter(soon.map(|zone| stock(zone, "a3-highgpu-8g", "+0d")));
    all.push(stock("asia-south1-c", "a3-edgegpu-8g", "+0d"));
    all.push(stock("us-west1-a", "a3-highgpu-8g", "+9d"));
    Lab::new(&format!("inventory: [{}]", all.join(",")))
        .run_typing("book t --gpu=h100 --gpu-count=8 --duration=1d --timezone=Asia/Tokyo", "5\nn\n")
        .exits(1)
        .never_shows("asia-south1-c")
        .says("5  us-west1-a")
        .says("until 2027-01-02 09:00 JST");
}

#[test]
fn a_failed_follow_on_suggests_a_map_that_shows_something() {
    let lab = Lab::new(
        "requests: [{name: run, zone: us-east5-a, hardware: V6E, count: 64, start: -2d, duration: 7d}]
inventory: [{zone: us-east5-b, hardware: V6E, count: 64, from: +9d}]",
    );
    let run = lab.run("find --after=run --duration=7d").exits(3);
    let map = run.err.split_once("elsewhere: gcap ").unwrap().1.lines().next().unwrap();
    lab.run(map).exits(0).shows("us-east5-b");
}

#[test]
fn reports_of_a_size_count_only_where_advice_does_not_offer_it() {
    let lab = Lab::new("approval: 0");
    let want = "--tpu-version=V6E --chip-count=512 --duration=7d";
    lab.run(&format!("find {want} --regions=europe")).exits(3).says("users report");
    lab.run(&format!("book t {want} --yes")).exits(0).never_shows("users report");
}
