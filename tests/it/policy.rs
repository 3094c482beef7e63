//! A company's rules bind every way to buy, and stop nothing else.

use std::fs;

use crate::support::lab::{Lab, capture};
use crate::support::{BOOK, CREATE, Run};

/// Either purchase costs $20,322.
pub const MARKET: &str = "approval: 0
inventory: [{zone: us-east5-a, hardware: V6E, count: 128, from: +1d},
            {zone: europe-west4-a, hardware: V6E, count: 64, from: +40d}]";
pub const FIND: &str = "find --tpu-version=V6E --chip-count=64 --duration=7d";
pub const PLAN: &str = "plan train --tpu-version=V6E --chip-count=64 --duration=7d";
const HELD: &str = "requests: [
  {name: old, zone: us-east5-b, hardware: V6E, count: 64, start: +2d, duration: 7d},
  {name: late, zone: us-east5-b, hardware: V6E, count: 8, start: +70d, duration: 7d},
  {name: draft, zone: us-east4-b, hardware: n2-standard-8, count: 10, start: +70d, duration: 10d, calendar: false}]";

pub fn under(lab: &Lab, rules: &str, line: &str) -> Run {
    let file = lab.path("policy.yaml");
    fs::write(&file, format!("version: 1\n{rules}\n")).unwrap();
    capture(lab.program(line).env("GCAP_POLICY", file))
}

fn changes(lab: &Lab) -> usize {
    ["insert", "update", "share"].iter().map(|route| lab.calls(route).len()).sum()
}

#[track_caller]
pub fn refused(lab: &Lab, rules: &str, line: &str) -> Run {
    let before = changes(lab);
    let key = rules.split(':').next().unwrap();
    let run = under(lab, rules, line).exits(2).says("policy.yaml").says(key);
    assert_eq!(changes(lab), before, "{line}");
    run
}

pub fn saved_plan(lab: &Lab, line: &str) -> String {
    lab.run(&format!("{line} --out={}", lab.path("plan"))).exits(0);
    format!("apply {} --yes", lab.path("plan"))
}

/// Every example in the help is run, so a new command is tried without being listed here.
#[test]
fn no_command_can_buy_without_the_policy() {
    let demo = include_str!("../../src/emulator/demo.yaml");
    let mut buyers = Vec::new();
    for (command, help) in crate::docs::helps("") {
        let sends = |rules: &str| {
            let lab = Lab::new(demo);
            for example in crate::docs::examples(&help) {
                let line = example.replace("train.plan", &lab.path("train.plan"));
                let line = line.replace("--dry-run", "--yes");
                if !["emulator", "man"].iter().any(|local| line.starts_with(local)) {
                    under(&lab, rules, &line.replace("run.har", &lab.path("run.har")));
                }
            }
            changes(&lab)
        };
        if sends("") > 0 {
            assert_eq!(sends("broken: true"), 0, "gcap{command} passes the policy by");
            buyers.push(command);
        }
    }
    let expected =
        [" book", " apply", " share", " future-reservations create", " future-reservations update"];
    assert_eq!(buyers, expected);
}

#[test]
fn regions_bind_every_way_to_buy() {
    let (lab, rules) = (Lab::new(&format!("{MARKET}\n{HELD}")), "regions: [eu]");
    let update = "future-reservations update draft --zone=us-east4-b --total-count=20";
    for line in [CREATE, BOOK, &saved_plan(&lab, PLAN), update, &format!("{FIND} --regions=us")] {
        refused(&lab, rules, line).says("is outside eu");
        refused(&lab, rules, &format!("{line} --dry-run"));
    }
    under(&lab, rules, FIND).exits(0).says("leaves out 6 regions").never_shows("us-east5-a");
    under(&lab, rules, PLAN).exits(0).shows("europe-west4-a");
    under(&lab, rules, &BOOK.replace("us-east5", "us,eu")).exits(0).says("in europe-west4-a");
}

#[test]
fn nothing_lowers_the_price_but_the_policy_and_a_higher_one_wins() {
    let (lab, cap) = (Lab::new(MARKET), "max_cost: 20000");
    fs::write(lab.path("cheap"), "version: 1\nhardware: {V6E: {hourly_price: 1}}").unwrap();
    let cheap = format!("--catalog={}", lab.path("cheap"));
    for flags in ["", "--max-cost=99999", "--hourly-price=1", &cheap, "--skip-validation"] {
        refused(&lab, cap, &format!("{BOOK} {flags}")).says("$20,322, and the cap is $20,000");
    }
    refused(&lab, cap, &format!("{CREATE} {cheap}"));
    refused(&lab, cap, &format!("{} {cheap}", saved_plan(&lab, &format!("{PLAN} {cheap}"))));
    let contract = format!("{cap}\nhardware: {{v6e: {{hourly_price: 1.5}}}}");
    refused(&lab, &contract, &format!("{BOOK} --hourly-price=2")).says("$21,504");
    under(&lab, &contract, BOOK).exits(0);
}

#[test]
fn the_cap_is_for_the_whole_booking() {
    let lab = Lab::new(crate::plans::THREE_WEEKS);
    let apply = "apply tests/fixtures/version-1.plan --yes";
    refused(&lab, "max_cost: 60000", apply).says("64x V6E for 21d costs about $60,964");
    under(&lab, "max_cost: 61000", apply).exits(0);
}

#[test]
fn an_unknown_cost_breaks_a_cap_whatever_a_flag_says() {
    let (lab, cap) = (Lab::new(HELD), "max_cost: 1000");
    let edge =
        "book e --machine-type=a3-edgegpu-8g --vm-count=1 --duration=1d --hourly-price=1 --yes";
    refused(&lab, cap, edge).says("no price for a3-edgegpu-8g");
    let update = |flags| format!("future-reservations update draft --zone=us-east4-b {flags}");
    refused(&lab, cap, &update("--planning-status=SUBMITTED")).says("unknown");
    under(&lab, cap, &update("--description=free")).exits(0);
    let priced = format!("{cap}\nhardware: {{n2-standard-8: {{hourly_price: 0.40}}}}");
    refused(&lab, &priced, &update("--total-count=11")).says("$1,056");
    refused(&lab, &priced, &update("--duration=20d")).says("$1,920");
    under(&lab, &priced, &update("--planning-status=SUBMITTED")).exits(0);
}

#[test]
fn a_budget_counts_what_is_held_month_by_month() {
    let (lab, budget) = (Lab::new(&format!("{MARKET}\n{HELD}")), "monthly_budget: 30000");
    for line in [CREATE, &saved_plan(&lab, PLAN)] {
        refused(&lab, budget, line).says("in 2027-01 this adds about $20,322 to the $20,322 held");
    }
    for line in [FIND, PLAN, BOOK] {
        let run = refused(&lab, budget, &format!("{line} --end-before=2027-01-31"));
        run.says("in 2027-01 this adds about $20,322").never_shows("--start-after");
    }
    let book = BOOK.replace("us-east5", "eu");
    under(&lab, budget, &book).exits(0).says("Booked train in europe-west4-a");
    under(&lab, budget, &book).exits(0).says("booked already");
    let spend = under(&lab, budget, "spend --format='value(month,budgetUsd,budgetLeftUsd)'");
    spend.exits(0).shows("2027-01\t30000.0\t9678.72\n");
}

#[test]
fn a_budget_that_cannot_be_counted_stops_a_purchase_and_not_a_search() {
    for trouble in ["denied: [futureReservations.list]", "unreachable: [us-west1-a]"] {
        let (lab, budget) = (Lab::new(&format!("{MARKET}\n{trouble}")), "monthly_budget: 1e9");
        for line in [CREATE, BOOK] {
            under(&lab, budget, line).exits(1).says("nothing was bought");
        }
        assert_eq!(changes(&lab), 0);
        under(&lab, budget, FIND).exits(0).says("not counted against the budget");
    }
}

#[test]
fn cancellable_and_the_lock_need_no_flag() {
    let (lab, rules) = (Lab::new(MARKET), "cancellable: true\nlock: gs://ours");
    refused(&lab, rules, &CREATE.replace("+10d", "+4d"));
    refused(&lab, rules, &saved_plan(&lab, PLAN));
    let run = under(&lab, rules, &format!("{BOOK} --lock=gs://mine --format=json")).exits(0);
    assert!(run.json()["receipt"]["cancelBy"].is_string());
    let buckets = Vec::from_iter(lab.calls("objectInsert").iter().map(|it| it["path"].to_string()));
    assert!(["/mine/", "/ours/"].iter().all(|name| buckets.iter().any(|it| it.contains(name))));
    under(&lab, rules, &format!("{} --lock=gs://ours/", BOOK.replace("train", "two"))).exits(0);
}

#[test]
fn sharing_is_held_to_the_list() {
    let (lab, rules) = (Lab::new(&format!("{MARKET}\n{HELD}")), "share_with: [friend]");
    let with = "--share-with=friend,stranger";
    for line in [
        format!("{BOOK} {with}"),
        format!("{CREATE} --share-setting=projects {with}"),
        saved_plan(&lab, &format!("{PLAN} {with}")),
        format!(
            "future-reservations update draft --zone=us-east4-b --share-setting=projects {with}"
        ),
        "share old --add-projects=stranger".into(),
    ] {
        refused(&lab, rules, &line).says("it allows friend, not stranger");
    }
    under(&lab, rules, "share old --add-projects=friend").exits(0);
}

#[test]
fn a_broken_policy_stops_purchases_and_nothing_else() {
    let (lab, rules) = (Lab::new(&format!("{MARKET}\n{HELD}")), "max_cots: 5");
    for line in [CREATE, BOOK, &saved_plan(&lab, PLAN)] {
        refused(&lab, rules, line).says("unknown field `max_cots`");
    }
    under(&lab, rules, "doctor").exits(1).says("unknown field `max_cots`");
    let delete = "future-reservations delete late --zone=us-east5-b --quiet";
    for line in [FIND, PLAN, "status", "spend", "cancel late --yes", delete] {
        under(&lab, rules, line).exits(0);
    }
}

#[test]
fn a_variable_that_is_set_and_empty_names_a_missing_policy() {
    let lab = Lab::new(MARKET);
    for value in ["", " "] {
        let run = |line| capture(lab.program(line).env("GCAP_POLICY", value));
        for line in [BOOK, CREATE] {
            run(line).exits(2).says("GCAP_POLICY: the variable is set and empty");
        }
        run("doctor").exits(1);
        run("status").exits(0);
        run(FIND).exits(0).says("nothing can be bought");
    }
    assert_eq!(changes(&lab), 0);
}

#[test]
fn a_lock_that_cannot_be_read_does_not_stop_a_cancel() {
    let lab = Lab::new(&format!("{HELD}\ndenied: [storage.objects.get]"));
    under(&lab, "lock: gs://ours", "cancel late --yes").exits(4).shows("cancelled");
}

#[test]
fn doctor_shows_each_rule_and_create_its_cost() {
    let lab = Lab::new(MARKET);
    let doctor = under(&lab, "max_cost: 5\nregions: eu", "doctor --format='value(check,value)'");
    doctor.exits(0).shows("policy\tregions: eu\npolicy\tmax_cost: $5\n");
    lab.run(CREATE).exits(0).says("64x V6E for 7d costs about $20,322");
}
