//! `book` buys only what was agreed to, at the price that was meant.

use std::io::{self, Read};

use serde_json::json;

use crate::support::lab::{Lab, capture};
use crate::support::sandbox::Sandbox;
use crate::support::{BOOK, TWO_ZONES};

fn holding(fields: &str) -> Lab {
    let request = format!("{{name: train, hardware: V6E, count: 64, duration: 7d, {fields}}}");
    Lab::new(&format!("{TWO_ZONES}\nrequests: [{request}]"))
}

#[test]
fn one_price_for_several_models_lowers_none() {
    let lab = Lab::new("inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8}]");
    let book = "book t --machine-type=a3-ultragpu-8g,h4d-standard-192 --vm-count=8 --duration=14d --max-cost=30000 --yes";
    lab.run(&format!("{book} --hourly-price=8")).exits(3).says("lowers no known price");
    lab.run(&format!("{book} --hourly-price=a4-highgpu-8g=8")).exits(2).says("the models here");
    assert!(lab.calls("insert").is_empty());
    lab.run(&format!("{book} --hourly-price='A3-ultragpu-8g = $8'")).exits(0).shows("$21,504");
}

#[test]
fn a_cancel_during_approval_ends_the_run() {
    let cancelled = "{route: get, patch: {status: {procurementStatus: CANCELLED}}}";
    let lab = Lab::new(&format!("{TWO_ZONES}\nfaults: [{cancelled}]"));
    lab.run(&format!("{BOOK} --wait-for-capacity=1h")).exits(1).says("CANCELLED");
    assert_eq!(lab.calls("insert").len(), 1);
}

#[test]
fn an_adopted_request_names_each_difference() {
    for (fields, flags, differences) in [
        ("zone: us-east5-a, share_with: [a, b]", "--share-with=b,a", json!([])),
        ("zone: us-east5-b", "--start-after=+20d", json!(["dates"])),
        ("zone: us-east5-a, share_with: [a]", "--share-with=b", json!(["sharing"])),
        (
            "zone: us-east5-a, share_with: ['123']",
            "--share-with=b",
            json!(["sharing (cannot tell)"]),
        ),
    ] {
        let lab = holding(&format!("start: +12d, {fields}"));
        let run = lab.run(&format!("{BOOK} {flags} --format=json")).exits(0);
        let receipt = json!({"bought": false, "cancelBy": null, "estimatedCostUsd": 20322, "differences": differences});
        assert_eq!(run.json()["receipt"], receipt);
        assert_eq!(
            run.err.matches("differs from this run").count(),
            differences.as_array().unwrap().len()
        );
    }
}

#[test]
fn the_prompt_asks_again_when_the_right_to_cancel_has_passed() {
    struct Dawdler(std::sync::Arc<Lab>);

    impl Read for Dawdler {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            self.0.sleep(3 * 3600);
            Ok(0)
        }
    }

    let lab = std::sync::Arc::new(Lab::new(
        "inventory: [{zone: us-east5-a, hardware: V6E, count: 64, from: +98h}]",
    ));
    let typed = Dawdler(lab.clone()).chain(&b"y\nn\n"[..]);
    capture(lab.program(&format!("{BOOK} --no-yes")).terminal(typed))
        .exits(1)
        .says("until 2027-01-01 02:00")
        .says("The terms have changed")
        .says("never: it cannot be cancelled");
    assert!(lab.calls("insert").is_empty());
}

#[test]
fn long_names_get_reservation_names_of_their_own() {
    let lab = Lab::new(TWO_ZONES);
    let names = [1, 2].map(|day| {
        let book =
            BOOK.replace("train", &format!("speech-model-weekly-pretraining-run-2027030{day}"));
        let run = lab.run(&format!("{book} --format='value(reservationName)'")).exits(0);
        let name = run.out.trim().to_owned();
        run.says(&format!("the reservation {name}"));
        name
    });
    assert!(names[0] != names[1] && names.iter().all(|name| name.len() <= 38), "{names:?}");
}

#[test]
fn book_passes_on_the_warnings_of_its_checks() {
    let long = "r".repeat(39);
    Lab::new(TWO_ZONES)
        .run(&format!("{BOOK} --start-after=2026-01-05T00:00Z --reservation-name={long}"))
        .exits(0)
        .says("this is in the past")
        .says("over 38 characters");
}

#[test]
fn suggested_commands_keep_the_project_the_configuration_and_the_identity() {
    let (lab, home) = (Lab::new(TWO_ZONES), Sandbox::new());
    home.write("configurations/config_prod", "");
    let find =
        "find --tpu-version=V6E --chip-count=64 --duration=7d --configuration=prod --account='a b'";
    let find = lab.program(find).env("CLOUDSDK_CONFIG", home.path("").to_str().unwrap());
    capture(find.terminal(io::empty()))
        .exits(0)
        .says("--configuration=prod --account='a b' --project=lab");
}
