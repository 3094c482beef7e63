//! A rule is about a request as a change would leave it, and never keeps one from being cut down.

use crate::policy::{refused, under};
use crate::support::lab::{Lab, capture};

/// It breaks each of the [`RULES`].
const CREATE: &str = "future-reservations create big --zone=us-east4-b --machine-type=n1-standard-8 \
    --accelerator=type=nvidia-tesla-v100,count=4 --total-count=500 --start-time=+3d --duration=14d \
    --share-setting=projects --share-with=friend,stranger,other \
    --no-auto-delete-auto-created-reservations";
const UPDATE: &str = "future-reservations update big --zone=us-east4-b";
const RULES: [&str; 8] = [
    "max_cost: 100000\nhardware: {n1-standard-8: {hourly_price: 0.38}}",
    "max_cost: 100000\nhardware: {n1-standard-8: {hourly_price: 0.38}, nvidia-tesla-v100: {hourly_price: 2}}",
    "monthly_budget: 100000\nhardware: {n1-standard-8: {hourly_price: 0.38}, nvidia-tesla-v100: {hourly_price: 2}}",
    "monthly_budget: 1e9",
    "cancellable: true",
    "share_with: [friend]",
    "regions: [eu]",
    "max_cots: 5",
];

fn holding(planning: &str) -> Lab {
    let lab = Lab::new("approval: 0");
    lab.run(&format!("{CREATE} --planning-status={planning}")).exits(0);
    lab
}

#[test]
fn submitting_a_draft_is_refused_in_the_very_words_that_refuse_its_create() {
    let lab = holding("DRAFT");
    let reasons =
        |run: crate::support::Run| Vec::from_iter(run.err.lines().skip(1).map(String::from));
    for rules in RULES {
        let created = refused(&lab, rules, &format!("{CREATE} --planning-status=SUBMITTED"));
        for flags in ["", "--dry-run"] {
            let submit = format!("{UPDATE} --planning-status=SUBMITTED {flags}");
            let reasons = reasons(refused(&lab, rules, &submit));
            assert!(reasons.iter().eq(created.err.lines().skip(1)), "{reasons:?}\n{}", created.err);
        }
        refused(&lab, rules, &format!("{UPDATE} --planning-status=SUBMITTED --total-count=499"));
    }
}

#[test]
fn a_change_that_adds_anything_is_held_to_every_rule() {
    let lab = holding("SUBMITTED");
    for flags in [
        "--total-count=501",
        "--duration=15d",
        "--start-time=+2d --duration=1d --accelerator=type=nvidia-tesla-v100,count=8",
        "--total-count=499 --accelerator=type=nvidia-tesla-v100,count=8",
        "--machine-type=n1-standard-96",
        "--total-count=499 --local-ssd=size=375,interface=nvme",
        "--commitment-name=three --commitment-plan=THIRTY_SIX_MONTH",
        "--share-setting=projects --share-with=newcomer",
    ] {
        for rules in RULES {
            refused(&lab, &rules.replace("100000", "1000"), &format!("{UPDATE} {flags}"));
        }
    }
}

#[test]
fn a_change_that_only_lowers_the_cost_or_the_sharing_is_allowed() {
    for rules in RULES {
        let lab = holding("SUBMITTED");
        for flags in [
            "--total-count=400",
            "--total-count=399 --planning-status=SUBMITTED",
            "--duration=13d",
            "--accelerator=type=nvidia-tesla-v100,count=2",
            "--share-setting=projects --share-with=stranger,other",
            "--description=smaller",
            "--clear-accelerator --clear-share-settings",
        ] {
            under(&lab, rules, &format!("{UPDATE} {flags} --dry-run")).exits(0);
            under(&lab, rules, &format!("{UPDATE} {flags}")).exits(0);
        }
        assert_eq!(lab.calls("update").len(), 7);
    }
    let prices = "n1-standard-8: {hourly_price: 2}, n1-standard-4: {hourly_price: 1}";
    let rules =
        format!("max_cost: 1\nhardware: {{{prices}, nvidia-tesla-v100: {{hourly_price: 2}}}}");
    under(&holding("SUBMITTED"), &rules, &format!("{UPDATE} --machine-type=n1-standard-4"))
        .exits(0);
}

#[test]
fn a_reservation_can_be_shared_less_under_any_policy() {
    let lab = Lab::new(
        "requests: [{name: x, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 7d,
                     share_with: [a, b, c]}]",
    );
    under(&lab, "share_with: []", "share x --remove-projects=a").exits(0);
    under(&lab, "max_cots: 5", "share x --remove-projects=b --no-vertex").exits(0);
    refused(&lab, "max_cots: 5", "share x --vertex --dry-run");
}

#[test]
fn neither_an_outage_nor_a_missing_lock_keeps_a_request_from_shrinking() {
    let lab = Lab::new("approval: 0\ndenied: [futureReservations.list, storage.objects.get]");
    lab.run(&format!("{CREATE} --planning-status=SUBMITTED")).exits(0);
    let shrink = |count| format!("{UPDATE} --total-count={count}");
    under(&lab, "monthly_budget: 1\nlock: gs://ours", &shrink(400)).exits(0).says("gs://ours");
    under(&lab, "monthly_budget: 1", &shrink(300)).exits(0).says("cannot list");
    let in_ci = |line: &str| {
        capture(
            lab.program(line)
                .env("GCAP_POLICY", lab.path("policy.yaml"))
                .env("CI", "true")
                .env("GCAP_LOCK", ""),
        )
    };
    in_ci(&shrink(200)).exits(0);
    in_ci(&shrink(201)).exits(2);
}
