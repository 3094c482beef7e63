//! Asking for an amount of work. The search is tested against brute force beside its code.

use crate::support::lab::{Lab, capture};

const WORK: &str = "--gpu=h200,b200 --speed=h200=1.3,B200=2.2 --gpu-hours=40,000";
const ROWS: &str = "--format='value(accelerator,count,endTime)'";
/// The B200s do the work for less, and the H200s finish first.
const TWO_MODELS: &str = "approval: 0\ninventory: [
    {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 23, from: +5d, until: +30d},
    {zone: europe-north1-c, hardware: a4-highgpu-8g, count: 7, from: +6d, until: +30d},
    {zone: us-east5-a, hardware: V6E, count: 200, from: +5d}]";
const H200: &str = "H200\t23\t2027-01-13T00:00:00Z\n";
const B200: &str = "B200\t7\t2027-01-20T13:00:00Z\n";

#[test]
fn rows_come_by_their_end_or_by_the_price_of_the_work() {
    let lab = Lab::new(TWO_MODELS);
    for (flags, rows) in [
        ("", [H200, B200].concat()),
        ("--prefer=cheapest", [B200, H200].concat()),
        ("--max-cost=210000", B200.into()),
        ("--end-before=+14d", H200.into()),
        ("--regions=eu", B200.into()),
        ("--gpu-count=60-130", "H200\t16\t2027-01-16T01:00:00Z\n".into()),
    ] {
        lab.run(&format!("find {WORK} {ROWS} {flags}")).exits(0).prints(&rows);
    }
    lab.run(&format!("find --tpu-version=V6E --chip-hours=100 {ROWS}"))
        .prints("V6E\t4\t2027-01-07T01:00:00Z\n");
}

#[test]
fn it_says_what_it_assumes_and_compares_the_soonest_with_the_cheapest() {
    let lab = Lab::new(TWO_MODELS);
    let run = lab.run(&format!("find {WORK}")).exits(0).never_shows("is taken to be 1");
    assert_eq!(run.err.matches("scale evenly").count(), 1);
    run.says("Soonest:  184 H200").says("Cheapest: 56 B200").says("7d13h longer saves $24,117");
    lab.run("find --gpu=h200,b200 --gpu-hours=900").says("speed of B200, H200 is taken to be 1");
}

#[test]
fn with_nothing_in_time_it_gives_the_most_work_and_the_earliest_date() {
    for (command, deadline, most) in [("find", "+10d", "28,704"), ("plan t", "+6d", "5,740")] {
        Lab::new(TWO_MODELS)
            .run(&format!("{command} {WORK} --end-before={deadline}"))
            .exits(3)
            .says(&format!("is {most} GPU-hours, with 184 H200"))
            .says("all of it is 2027-01-13 00:00 UTC");
    }
}

#[test]
fn work_that_is_unclear_is_refused() {
    for (flags, cause) in [
        ("--gpu=h200 --gpu-hours=0", "above 0"),
        ("--gpu=h200 --gpu-hours=9 --duration=1d", "cannot be used with"),
        ("--gpu=h200 --gpu-hours=9 --speed=b200=2", "the models here are H200"),
        ("--gpu=h200 --gpu-hours=9 --speed=h200=fast", "above 0"),
        ("--gpu=h200 --gpu-hours=9 --gpu-count=9-15", "8 to a VM"),
        ("--gpu=h200 --gpu-hours=9,000,000", "--max-parts"),
        ("--gpu=h200 --chip-hours=9", "give --gpu-hours"),
        ("--gpu=h200 --gpu-count=8-16 --duration=1d", "a range needs"),
        ("--gpu=h200 --chip-count=8 --duration=1d", "TPUs are counted"),
        ("--machine-type=h4d-standard-192 --gpu-hours=9", "no GPU is known"),
    ] {
        Lab::new("{}").run(&format!("find {flags}")).exits(2).says(cause);
    }
}

#[test]
fn work_is_booked_once() {
    let (lab, book) = (Lab::new(TWO_MODELS), format!("book paper {WORK} --yes"));
    lab.run(&format!("{book} --format=yaml")).exits(0).shows("totalCount: '23'");
    capture(lab.program_on("runner", &book)).exits(0).says("booked already");
    lab.run(&format!("{book} --gpu-hours=30000")).exits(0).says("booked already");
    lab.run(&format!("{book} --gpu-hours=41000")).exits(1);
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn the_parts_of_a_plan_share_the_count_that_finishes_first() {
    let lab = Lab::new(
        "approval: 0\ninventory: [
        {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 13, from: +5d, until: +9d},
        {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 11, from: +9d, until: +40d}]",
    );
    let file = lab.path("p");
    lab.run(&format!("plan t --gpu=h200 --gpu-hours=21120 --max-parts=2 --out={file} {ROWS}"))
        .exits(0)
        .prints("H200\t11\t2027-01-10T00:00:00Z\nH200\t11\t2027-01-16T00:00:00Z\n");
    lab.run(&format!("apply {file} --yes")).exits(0);
    lab.run("book t --gpu=h200 --gpu-hours=21120 --yes").exits(0).says("booked already");
}

#[test]
fn a_limited_region_is_asked_by_one_call_at_a_time_until_it_answers() {
    let limit = "location: us-east5, status: 403, reason: rateLimitExceeded";
    let lab = Lab::with_faults(&format!("{{{limit}, attempts: {:?}}}", Vec::from_iter(1..=12)));
    lab.run("map --tpu-version=V6E,V5P --gpu=h100").exits(0);
    // Its four first calls would use those attempts up within two seconds, were each to retry.
    assert!(lab.elapsed() > 25.0, "{}", lab.elapsed());
}

const TPU_WORK: &str = "--tpu-version=V5P --workload-type=BATCH --chip-hours=12800";

/// 1,024 chips do the work in 13 hours and are billed for 24, and 512 do it in 25.
#[test]
fn no_command_pays_for_idle_hours_while_anything_fits_the_work() {
    let for_a_day = "{zone: us-east5-a, hardware: V5P, count: 1024, from: +5d, until: +6d}";
    let longer = "{zone: us-east5-a, hardware: V5P, count: 1024, from: +5d}";
    let elsewhere =
        format!("{for_a_day}, {{zone: us-central1-a, hardware: V5P, count: 512, from: +9d}}");
    for (inventory, cost) in [(longer, "$37,632"), (&elsewhere, "$37,632"), (for_a_day, "$72,254")]
    {
        for prefer in ["earliest", "cheapest"] {
            let lab = Lab::new(&format!("inventory: [{inventory}]"));
            let run = |line| lab.run(&format!("{line} {TPU_WORK} --prefer={prefer}")).exits(0);
            for line in ["find --limit=1", "plan t", "plan t --max-parts=3", "book t --yes"] {
                let run = run(line);
                let said = run.err.split_whitespace().collect::<Vec<_>>().join(" ");
                assert!(said.contains(cost), "{line}: {said}");
                let is_told = said.contains("billed for 92% more than the work, or about $34,621");
                assert_eq!(is_told, inventory == for_a_day, "{line}: {said}");
            }
        }
    }
}

#[test]
fn the_earliest_date_in_a_hint_is_one_that_a_search_accepts_however_much_is_idle() {
    let lab = Lab::new(
        "inventory: [{zone: us-east5-a, hardware: V5P, count: 1024, from: +5d, until: +6d},
                     {zone: us-east5-a, hardware: V5P, count: 512, from: +20d}]",
    );
    let by = |deadline| lab.run(&format!("find {TPU_WORK} --end-before={deadline}"));
    by("+4d").exits(3).says("all of it is 2027-01-07 00:00 UTC, with 1024x V5P");
    by("2027-01-07T00:00:00Z").exits(0);
}

#[test]
fn the_cheapest_is_the_least_cost_in_the_table() {
    let lab = Lab::new(
        "inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 80, from: +6d},
                     {zone: us-east1-b, hardware: a4-highgpu-8g, count: 80, from: +5d}]",
    );
    // A B200 does this work for less, were it not billed for a whole day.
    let find = "find --gpu=h200,b200 --speed=h200=1.3,b200=2.2 --gpu-hours=200 --prefer=cheapest";
    lab.run(&format!("{find} --format='value(estimatedCostUsd)'")).prints("1425\n2166\n");
    let run = lab.run(find).says("Cheapest: 8 H200").says("saves $741");
    run.says("2 rows are billed for 25% to 112% more than the work");
    let unpriced = "inventory: [{zone: asia-south1-c, hardware: a3-edgegpu-8g, count: 8}]";
    let find = "find --gpu=h100 --gpu-hours=800";
    Lab::new(unpriced).run(find).says("Soonest: ").never_shows("heapest");
}

#[test]
fn a_split_plan_takes_at_most_twice_the_calls_of_a_map() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut block = |zone| {
        let (count, from) = (rng.u32(1..=20), rng.u32(..60 * 24));
        let until = from + rng.u32(36..=400);
        format!(
            "{{zone: {zone}, hardware: a3-ultragpu-8g, count: {count}, from: +{from}h, until: +{until}h}}"
        )
    };
    let zones = ["us-central1-b", "us-east4-b", "us-south1-b", "us-west1-c", "europe-west1-b"];
    let blocks = Vec::from_iter(zones.repeat(12).into_iter().map(&mut block)).join(",");
    let lab = Lab::new(&format!("inventory: [{blocks}]"));
    let calls = |line: &str, exit| {
        let run = lab.run(&format!("{line} --gpu=h200 --verbosity=info")).exits(exit);
        run.err.matches("advice/calendarMode: 200").count()
    };
    let map = calls("map", 0);
    for (flags, exit) in [
        ("--gpu-hours=100000 --max-parts=8", 0),
        ("--gpu-hours=50000 --max-parts=2", 0),
        ("--gpu-hours=900000 --max-parts=8", 3),
        ("--gpu-hours=900000", 3),
    ] {
        let plan = calls(&format!("plan t {flags}"), exit);
        assert!(0 < plan && plan <= 2 * map, "{flags}: {plan} calls, and the map {map}");
    }
}
