//! One price serves every table, prompt, cap and plan, and `spend`.

use std::fs;

use crate::policy::{FIND, MARKET, PLAN, refused, saved_plan, under};
use crate::support::lab::Lab;
use crate::support::{BOOK, CREATE};

/// At this price a purchase costs $32,256, and at the list price $20,322.
const CONTRACT: &str = "hardware: {V6E: {hourly_price: 3}}";

#[test]
fn the_policys_price_is_shown_everywhere_unless_the_user_gives_a_higher_one() {
    for (own, shown, hourly) in
        [(None, "$32,256", "$3.00"), (Some(1), "$32,256", "$3.00"), (Some(4), "$43,008", "$4.00")]
    {
        let lab = Lab::new(MARKET);
        let entry = own.map(|price| format!("V6E: {{hourly_price: {price}}}")).unwrap_or_default();
        fs::write(lab.path("ours"), format!("version: 1\nhardware: {{{entry}}}")).unwrap();
        let run = |line: &str| {
            under(&lab, CONTRACT, &format!("{line} --catalog={}", lab.path("ours"))).exits(0)
        };
        run(FIND).shows(shown).never_shows("list price");
        run(PLAN).shows(shown);
        run("limits").shows(&format!("{hourly} a chip-hour (from"));
        run("map --tpu-version=V6E").shows(hourly);
        run(&format!("{CREATE} --dry-run")).says(shown);
        run(&format!("{BOOK} --cancellable")).says(shown).shows(shown);
        run("status train").shows(shown);
        run("spend").shows(shown);
        run("cancel train --yes").says(shown);
    }
}

#[test]
fn a_cap_holds_at_the_policys_price() {
    let lab = Lab::new(MARKET);
    for flags in ["", "--hourly-price=1", "--hourly-price=v6e=1"] {
        under(&lab, CONTRACT, &format!("{BOOK} --max-cost=30000 {flags}")).exits(2).says("$32,256");
    }
    under(&lab, CONTRACT, &format!("{FIND} --hourly-price=1")).says("counts V6E at $3.00");
    under(&lab, CONTRACT, &format!("{FIND} --hourly-price=4")).shows("$43,008");
    let given = saved_plan(&lab, &format!("{PLAN} --hourly-price=1"));
    under(&lab, CONTRACT, &format!("{given} --max-cost=30000")).exits(2).says("$32,256");
    under(&lab, CONTRACT, &saved_plan(&lab, PLAN)).exits(2).says("plan again");
    assert!(lab.calls("insert").is_empty());

    let (cheap, cap) = ("hardware: {V6E: {hourly_price: 1}}", "--max-cost=11000");
    under(&lab, cheap, &format!("{} {cap}", saved_plan(&lab, PLAN))).exits(0).shows("$10,752");
}

#[test]
fn a_repeated_price_or_speed_adds_to_the_first() {
    let (lab, find) = (Lab::new("{}"), "find --gpu=h200,b200 --gpu-hours=40000 --format=json");
    let rows = |flags: &str| lab.run(&format!("{find} {flags}")).exits(0).json();
    for (apart, together) in [
        ("--speed=h200=1.3 --speed=b200=2.2", "--speed=h200=1.3,b200=2.2"),
        ("--speed=h200=9,b200=2.2 --speed=h200=1.3", "--speed=h200=1.3,b200=2.2"),
        (
            "--hourly-price=a3-ultragpu-8g=70 --hourly-price=a4-highgpu-8g=99",
            "--hourly-price=a3-ultragpu-8g=70,a4-highgpu-8g=99",
        ),
        (
            "--hourly-price=a3-ultragpu-8g=70 --hourly-price=99",
            "--hourly-price=a3-ultragpu-8g=70,a4-highgpu-8g=99",
        ),
    ] {
        assert_eq!(rows(apart), rows(together), "{apart}");
        assert_ne!(rows(apart), rows(apart.split(' ').next_back().unwrap()), "{apart}");
    }
}

/// Follows each hint to the letter, at $1 an hour.
#[test]
fn every_unknown_cost_names_a_key_that_mends_it() {
    let create = "future-reservations create other --zone=us-east4-b --total-count=2 --start-time=+9d \
        --duration=1d --planning-status=SUBMITTED --no-auto-delete-auto-created-reservations";
    for (machines, keys, cost) in [
        ("--source-instance-template=big", "templates/big", "$48"),
        ("--machine-type=n2-standard-8", "n2-standard-8", "$48"),
        (
            "--machine-type=g2-standard-8 --accelerator=type=nvidia-l4,count=1",
            "g2-standard-8",
            "$48",
        ),
        (
            "--machine-type=n1-standard-8 --accelerator=type=nvidia-tesla-t4,count=4",
            "n1-standard-8, nvidia-tesla-t4",
            "$240",
        ),
    ] {
        let (lab, budget) = (Lab::new(MARKET), "monthly_budget: 30000");
        lab.run(&format!("{create} {machines}")).exits(0);
        under(&lab, budget, "spend")
            .exits(0)
            .says(&format!("{}: {{hourly", keys.split(',').next().unwrap()));
        let run = refused(&lab, budget, CREATE).says(&format!("no price for {keys},"));
        let (_, hint) = run.err.split_once("policy.yaml: hardware: ").unwrap();
        let mended =
            format!("{budget}\nhardware: {}", hint.lines().next().unwrap().replace("USD", "1"));
        under(&lab, &mended, "spend").exits(0).shows(cost).never_shows("not counted");
        under(&lab, &mended, CREATE).exits(0);

        // The ledger knows what a request that is over and deleted was billed for.
        lab.sleep(11 * 86_400);
        lab.run("future-reservations delete other --zone=us-east4-b --quiet").exits(0);
        let spent = under(&lab, &mended, "spend --format='value(lockedUsd)'").exits(0);
        spent.prints(&format!("{}.3\n", 20_321 + cost[1..].parse::<u32>().unwrap()));
    }
}

#[test]
fn a_request_of_which_nothing_is_known_is_priced_by_its_name_for_the_whole_month() {
    let odd = "{name: odd, zone: us-east4-b, status: {procurementStatus: APPROVED}}";
    let list = format!(
        "{{route: list, patch: {{items: {{zones/us-east4-b: {{futureReservations: [{odd}]}}}}}}}}"
    );
    let (lab, budget) = (Lab::new(&format!("{MARKET}\nfaults: [{list}]")), "monthly_budget: 30000");
    refused(&lab, budget, CREATE).says("hardware: {requests/odd: {hourly_price: USD}}");
    let at = |price| format!("{budget}\nhardware: {{requests/odd: {{hourly_price: {price}}}}}");
    refused(&lab, &at(20), CREATE).says("to the $14,880 held");
    under(&lab, &at(1), CREATE).exits(0);
}
