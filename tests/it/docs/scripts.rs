//! The scripts and workflows in the docs, run by bash against an emulator.

use serde_yaml::Value;

use super::blocks;
use crate::support::Run;
use crate::support::lab::Lab;
use crate::support::sandbox::BINARY;
use crate::support::sandbox::Sandbox;

fn bash(mut home: Sandbox, script: &str) -> Run {
    let folder = std::path::Path::new(BINARY).parent().unwrap().display();
    home.set("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
        .write("script.sh", script);
    home.command("bash", "script.sh").output().unwrap().into()
}

#[test]
fn the_emulators_ci_recipe_passes() {
    let home = Sandbox::new();
    home.write("scenario.yaml", &blocks("docs/emulator.md", "yaml")[0]);
    bash(home, &blocks("docs/emulator.md", "bash")[0]).exits(0).shows("The rehearsal passed.");
}

#[test]
fn the_idle_alert_speaks_only_while_something_is_idle() {
    let held = "requests: [{name: tune, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 7d}]";
    for (count, alert) in [(1, "tune: 1 of 4 in use, idle at $5.67 an hour\n"), (4, "")] {
        let lab = Lab::new(&format!("{held}\nuse: [{{reservation: tune, count: {count}}}]"));
        let mut home = Sandbox::at(&lab.address);
        home.set("GCAP_EMULATOR", 1);
        let run = bash(home, &blocks("docs/scripts.md", "bash")[2]).exits(0).prints(alert);
        assert_eq!(run.err, "");
    }
}

/// The commands of a workflow, in order.
fn steps(workflow: &str) -> String {
    let workflow: Value = serde_yaml::from_str(workflow).unwrap();
    let steps = workflow["jobs"]
        .as_mapping()
        .unwrap()
        .values()
        .flat_map(|job| job["steps"].as_sequence().unwrap());
    Vec::from_iter(steps.filter_map(|step| step["run"].as_str())).join("\n")
}

/// Runs a recipe that buys twice over, first in a calm world and then after an exit 4.
fn run_twice(script: &str) -> [Run; 4] {
    let doubt = "read_lag: 1h\nlist_lag: 1h";
    let runs = ["", doubt].map(|trouble| {
        let lab = Lab::new(&format!("approval: 0\n{trouble}"));
        let run = |timeout| {
            let mut home = Sandbox::at(&lab.address);
            home.set("GCAP_EMULATOR", 1).set("GCAP_TIMEOUT", timeout).set("WEBHOOK_URL", "x");
            bash(home, &format!("curl() {{ echo \"told $5\"; }}\n{script}"))
        };
        let first = run(if trouble.is_empty() { "" } else { "1" });
        if !trouble.is_empty() {
            lab.advance("1h");
        }
        let runs = [first, run("")];
        assert_eq!(lab.holdings().len(), 1, "{:?}", lab.holdings());
        runs
    });
    let [[a, b], [c, d]] = runs;
    [a, b, c, d]
}

#[test]
fn the_nightly_job_tells_the_channel_once_and_keeps_exit_4() {
    let [first, second, doubtful, after] = run_twice(&blocks("docs/scripts.md", "bash")[1]);
    first.exits(0).shows("Booked train for about $20322");
    second.exits(0).prints("");
    doubtful.exits(4).shows("may have been bought");
    after.exits(0);
}

#[test]
fn the_workflow_that_plans_and_applies_holds_one_booking() {
    let script = steps(&blocks("docs/scripts.md", "yaml")[0]);
    let [first, second, doubtful, after] =
        run_twice(&format!("set -e\nexport GCAP_LOCK=gs://locks\n{script}"));
    first.exits(0);
    second.exits(1).says("No part of this purchase");
    doubtful.exits(4);
    after.exits(1);
}

#[test]
fn the_line_that_links_gcap_as_gcloud_works() {
    let script = blocks("docs/gcloud.md", "bash")[0].clone()
        + "gcloud compute future-reservations list --dry-run";
    bash(Sandbox::new(), &script).exits(0).shows("GET http://127.0.0.1:9/");
}

#[test]
fn the_script_for_exit_statuses_buys_once() {
    let runs = run_twice(&blocks("docs/scripts.md", "bash")[0]);
    assert_eq!(runs.map(|run| run.exit), [0, 0, 4, 0]);
}

#[test]
fn the_script_for_exit_statuses_takes_the_right_branch() {
    for (scenario, exit, text) in [
        ("approval: 0", 0, "Booked"),
        ("inventory: []", 0, "No capacity"),
        ("faults: [{route: insert, status: 403}]", 1, "Nothing was bought"),
        ("faults: [{route: insert, outcome: pending}]", 4, "Unknown"),
    ] {
        let mut home = Sandbox::at(&Lab::new(scenario).address);
        home.set("GCAP_EMULATOR", 1).set("GCAP_TIMEOUT", if exit == 4 { "2" } else { "" });
        bash(home, &blocks("docs/scripts.md", "bash")[0]).exits(exit).shows(text);
    }
}

#[test]
fn the_reviewed_purchase_is_made_once_under_the_policy() {
    let [policy, workflow] = &blocks("docs/policy.md", "yaml")[..] else { panic!("two blocks") };
    let (plan, apply) = (&blocks("docs/policy.md", "bash")[0], steps(workflow));
    let lab = Lab::new("approval: 0");
    let mut home = Sandbox::at(&lab.address);
    home.set("GCAP_EMULATOR", 1).set("GCAP_POLICY", "policy.yaml").write("policy.yaml", policy);
    let run = bash(home, &format!("set -e\n{plan}{apply}\n{apply}")).exits(0);
    run.shows("### Plan for train").says("Booked train").says("booked already");
    assert!(lab.holdings().len() == 1 && !lab.calls("objectInsert").is_empty());
}

#[test]
fn the_first_live_booking_costs_21_dollars_and_leaves_nothing() {
    let lab = Lab::new("approval: 0");
    for _ in 0..2 {
        let mut home = Sandbox::at(&lab.address);
        home.set("GCAP_EMULATOR", 1);
        bash(home, &blocks("docs/first-run.md", "bash")[0]).exits(0).says("about $21 for 1d");
        assert!(lab.holdings().is_empty());
    }
}

#[test]
fn the_recipes_for_signing_in_buy_once() {
    let [github, gitlab] = &blocks("docs/signing-in.md", "yaml")[..] else { panic!("two blocks") };
    let book = steps(github);
    assert!(gitlab.contains(&book));
    let runs = run_twice(&format!("GCAP_LOCK=gs://locks {book}"));
    assert_eq!(runs.map(|run| run.exit), [0, 0, 4, 0]);
}
