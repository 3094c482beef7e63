//! What `status NAME --for=TOOL` prints, for each kind of hardware.

use crate::support::Run;
use crate::support::lab::Lab;

const HELD: &str = "requests: [
    {name: gpus, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 12, start: +9d, duration: 7d},
    {name: one, zone: us-east4-a, hardware: a3-highgpu-8g, count: 1, start: +9d, duration: 7d, share_with: [team]},
    {name: host, zone: us-east5-a, hardware: V6E, count: 4, start: +9d, duration: 7d},
    {name: slices, zone: us-east5-a, hardware: V6E, count: 512, start: +9d, duration: 7d},
    {name: cube, zone: us-central1-c, hardware: TPU7X, count: 64, start: +9d, duration: 7d},
    {name: dense, zone: us-central1-a, hardware: h4d-standard-192, count: 2, start: +70d, duration: 7d, calendar: false}]";

#[test]
fn each_tool_gets_a_recipe_or_is_said_not_to_work() {
    let (lab, mut text) = (Lab::new(HELD), String::new());
    for tool in ["vm", "mig", "gke", "vertex", "slurm", "xpk", "skypilot"] {
        for name in ["gpus", "one", "host", "slices", "cube", "dense"] {
            let run = lab.run(&format!("status {name} --for={tool} --format='value(consume)'"));
            text += &format!("## {name} for {tool}\n{}\n", run.exits(0).out);
        }
    }
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("recipes", text);
    });
}

fn recipe(lab: &Lab, name: &str, tool: &str) -> Run {
    lab.run(&format!("status {name} --for={tool} --format='value(consume)'")).exits(0)
}

#[test]
fn what_cannot_work_is_one_line_that_says_so() {
    for (hardware, tool) in
        [("V5E", "xpk"), ("V5P", "vertex"), ("a3-edgegpu-8g", "vertex"), ("a3-edgegpu-8g", "mig")]
    {
        let held = format!(
            "{{name: x, zone: us-east5-a, hardware: {hardware}, count: 4, start: +9d, duration: 7d}}"
        );
        let out = recipe(&Lab::new(&format!("requests: [{held}]")), "x", tool).out;
        assert!(out.starts_with('#') && out.lines().count() == 1, "{out}");
    }
}

#[test]
fn no_tool_names_a_reservation_that_any_vm_may_use() {
    let lab = Lab::new("{}");
    lab.run(
        "future-reservations create x --zone=us-east4-b --machine-type=a3-highgpu-8g --total-count=2 \
         --start-time=+70d --duration=7d --reservation-name=open --planning-status=SUBMITTED \
         --auto-delete-auto-created-reservations",
    )
    .exits(0);
    for tool in ["vm", "mig", "gke", "vertex", "slurm", "xpk", "skypilot"] {
        let run = recipe(&lab, "x", tool).never_shows("--reservation").never_shows("reservations/");
        run.never_shows("reservation_name").never_shows("RESERVATION_BOUND");
    }
}
