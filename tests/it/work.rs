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
        .prints("V6E\t8\t2027-01-07T00:00:00Z\n");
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
    lab.run(&book).exits(0).shows("totalCount: '23'");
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
