//! A catalog of the user's own.

use proptest::prelude::*;

use crate::support::damage::{damaged, seeded};
use crate::support::lab::{Lab, capture, program};
use crate::support::sandbox::Sandbox;

const OURS: &str = "version: 1
hardware:
  a3-ultragpu-8g: {hourly_price: 40, zones: [me-west1-a]}
  a5-highgpu-4g:
    gpu: R100
    gpus_per_vm: 4
    hourly_price: '$1,000.50'
    zones: [us-east4-b]
  v9x: {vm_family: VM_FAMILY_NEW, zones: [us-east5-a]}
";
const WORLD: &str = "inventory: [
    {zone: me-west1-a, hardware: a3-ultragpu-8g, count: 8}, {zone: us-east4-b, hardware: a5-highgpu-4g, count: 8}]
requests: [{name: tune, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 12, start: -3d, duration: 14d}]";

fn with_catalog(lab: &Lab, text: &str, line: &str) -> crate::support::Run {
    std::fs::write(lab.path("ours.yaml"), text).unwrap();
    capture(lab.program(line).env("GCAP_CATALOG", lab.path("ours.yaml")))
}

#[test]
fn it_adds_prices_zones_and_models_for_every_command() {
    let lab = Lab::new(WORLD);
    let saved_otherwise = format!(
        "\u{feff}{}",
        OURS.replace('\n', " \r\n").replace("a3-ultragpu", "A3-UltraGPU").replace("me-w", "ME-W")
    );
    for text in [OURS, &saved_otherwise] {
        let run = |line: &str| with_catalog(&lab, text, line).exits(0);
        let offer = "--duration=1d --format='value(zone,estimatedCostUsd)'";
        run(&format!("find --gpu=h200 --gpu-count=64 {offer}")).prints("me-west1-a\t7680\n");
        run(&format!("find --gpu=r100 --gpu-count=8 {offer}")).prints("us-east4-b\t48024\n");
        run("find --tpu-version=V9X --chip-count=8 --duration=1d --dry-run").shows("VM_FAMILY_NEW");
        run("status").shows("$161,280").says("the prices in ").says("ours.yaml");
        run("limits").shows("$40.00 a VM-hour (from").shows("me-west1-a (from");
        run("--demo spend").says("ours.yaml");
    }
    with_catalog(&lab, OURS, "status --catalog=").shows("$239,340");
}

#[test]
fn a_mistake_gets_its_line_and_cause() {
    let lab = Lab::new("{}");
    for (entry, cause) in [
        ("a3-ultragpu-8: {hourly_price: 4}", "nearest known model: a3-ultragpu-8g"),
        ("a4-highgpu-8g: {hourly_price: '59,36'}", "a comma may only separate thousands"),
        ("a4-highgpu-8g: {hourly_price: -1}", "write US dollars"),
        ("a4-highgpu-8g: {hourly_price: }", "hourly_price: the value is empty"),
        ("a4-highgpu-8g: {hourly_price: ''}", "hourly_price: the value is empty"),
        ("a4-highgpu-8g: {hourly_price: null}", "hourly_price: the value is empty"),
        ("a4-highgpu-8g: {price: 1}", "unknown field `price`"),
        ("a4-highgpu-8g: {zones: [us-east1]}", "this is a region"),
        ("a4-highgpu-8g: {gpu: H100}", "knows this model as something else"),
        ("a4-highgpu-8g: 5", "expected keys with their values"),
        ("v6e: {}", "here twice"),
        ("v9: {zones: [us-east1-b]}", "needs `vm_family`"),
        ("a9-x: {zones: [us-east1-b], gpu: X}", "go together"),
        ("a9-x: {zones: [us-east1-b], class: TPU}", "GPU or H4D"),
    ] {
        let text = format!("version: 1\nhardware:\n  V6E: {{hourly_price: 1}}\n  {entry}\n");
        with_catalog(&lab, &text, "limits").exits(2).says(cause).says("line 4");
    }
    with_catalog(&lab, "version: 2", "status").exits(2).says("reads version 1");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_catalog_opens_or_is_refused_by_name(text in damaged(OURS)) {
        let home = Sandbox::new();
        let run = capture(program("limits").env("GCAP_CATALOG", home.write("ours.yaml", text)));
        let is_refused = run.exit == 2 && run.err.contains("cannot use the catalog");
        prop_assert!(is_refused || run.out.contains("a3-ultragpu-8g"), "{}", run.err);
    }
}
