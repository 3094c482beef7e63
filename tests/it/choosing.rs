//! Asking in GPUs, and choosing among the offers.

use crate::policy::under;
use crate::support::lab::Lab;

const ANY: &str = "--gpu=H100,h200,nvidia-b200 --gpu-count=64 --duration=21d";
const THREE_MODELS: &str = "inventory: [
    {zone: us-east1-b, hardware: a4-highgpu-8g, count: 8},
    {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8, from: +8d},
    {zone: us-east4-a, hardware: a3-highgpu-8g, count: 8, from: +12d},
    {zone: asia-south1-c, hardware: a3-edgegpu-8g, count: 8, from: +9d}]";

#[test]
fn offers_rank_by_start_or_by_cost_with_unknown_prices_last() {
    let lab = Lab::new(THREE_MODELS);
    for (flags, models) in [
        ("", "B200 11.2775;H200 7.42;H100 ;H100 5.2;"),
        ("--prefer=cheapest", "H100 5.2;H200 7.42;B200 11.2775;H100 ;"),
        ("--max-cost=250000", "H200 7.42;H100 5.2;"),
    ] {
        let format =
            "--format='value[separator=\" \",terminator=;](accelerator,usdPerAcceleratorHour)'";
        lab.run(&format!("find {ANY} {flags} {format}")).exits(0).prints(models);
    }
    lab.run(&format!("find {ANY} --max-cost=9")).exits(2);
    lab.run(&format!("book t {ANY} --prefer=cheapest --yes"))
        .exits(0)
        .says("Booked t in us-east4-a");
}

#[test]
fn a_model_without_a_price_is_mentioned_only_where_it_is_sold() {
    let lab = Lab::new(THREE_MODELS);
    let find = |flags: &str| format!("find --gpu=h100 --gpu-count=8 --duration=2d {flags}");
    for places in ["--regions=us", "--regions=us-east4", "--zones=us-east4-a,asia-south1-a"] {
        lab.run(&find(&format!("{places} --max-cost=9000"))).exits(0).never_shows("edge");
        lab.run(&find(&format!("{places} --max-cost=9"))).exits(2).never_shows("edge");
        under(&lab, "max_cost: 9000", &find(places)).exits(0).never_shows("edge");
    }
    lab.run(&find("--regions=us-east1 --max-cost=9")).exits(2).says("costs about");
    let capped = find("--regions=asia --max-cost=9000");
    lab.run(&capped).exits(3).says("the price of a3-edgegpu-8g is unknown");
    under(&lab, "max_cost: 9000", &find("")).exits(0).says("no price for a3-edgegpu-8g");
}

#[test]
fn a_count_of_gpus_is_a_whole_number_of_vms() {
    for (count, nearest) in
        [(60, "56, 64"), (0, "8"), (3, "8"), (641, "640"), (2_000_000_000, "640")]
    {
        let find = format!("find --gpu=h100 --gpu-count={count} --duration=7d");
        Lab::new("{}").run(&find).exits(2).says("1 problem").says(&format!("(nearest: {nearest})"));
    }
    Lab::new("{}").run("find --gpu=h100 --duration=7d").exits(2).says("--gpu-count");
}

#[test]
fn cancellable_leaves_a_day_to_back_out() {
    let lab = Lab::new(THREE_MODELS);
    let booked =
        lab.run(&format!("book t {ANY} --cancellable --yes --format=json")).exits(0).json();
    assert_eq!(booked["timeWindow"]["startTime"], "2027-01-06T00:15:00Z");
    lab.advance("23h 59m");
    lab.run("future-reservations cancel t --zone=us-east1-b").exits(0);
}

#[test]
fn at_a_terminal_a_number_picks_an_offer_and_only_a_yes_buys_it() {
    let (lab, book) = (Lab::new(THREE_MODELS), format!("book t {ANY}"));
    for typed in ["2\n", "2\n\n", "9\ny\n", "0\ny\n"] {
        lab.run_typing(&book, typed).exits(1);
    }
    assert!(lab.calls("insert").is_empty());
    lab.run_typing(&book, "4\n2\ny\n").exits(0).says("Booked t in us-east4-b");
}

#[test]
fn with_nothing_found_the_largest_count_and_the_most_days_are_exact() {
    let lab = Lab::new(
        "inventory: [
        {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 13, from: +5d},
        {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 11},
        {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 30, from: +9d, until: +12d},
        {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 30, from: +20d, until: +33d 12h}]",
    );
    let run = lab
        .run("find --gpu=h200 --gpu-count=256 --duration=30d")
        .exits(3)
        .says("gcap map --gpu=h200");
    let near: Vec<_> = run
        .err
        .lines()
        .filter_map(|line| Some(line.strip_prefix("hint: ")?.split_once(" is on offer")?.0))
        .collect();
    assert_eq!(
        near,
        ["--gpu=h200 --gpu-count=104 --duration=30d", "--gpu=h200 --gpu-count=256 --duration=13d"]
    );
    near.iter().for_each(|flags| drop(lab.run(&format!("find {flags}")).exits(0)));
}

#[test]
fn the_best_offers_stay_on_a_small_screen() {
    let lab = Lab::new("{}");
    for flags in [
        "--gpu=h200 --gpu-count=64",
        "--gpu=h100,h200,b200 --gpu-count=8",
        "--tpu-version=v6e --chip-count=4",
    ] {
        let run = lab.run_typing(&format!("find {flags} --duration=2d "), "").exits(0);
        let screen = run.out + &run.err;
        assert!(
            screen.lines().count() < 24 && screen.lines().all(|line| line.chars().count() <= 80),
            "{screen}"
        );
    }
}
