//! What `status NAME --for=TOOL` prints, for each kind of hardware.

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
    for tool in ["vm", "gke", "vertex", "slurm", "xpk", "skypilot"] {
        for name in ["gpus", "one", "host", "slices", "cube", "dense"] {
            let run = lab.run(&format!("status {name} --for={tool} --format='value(consume)'"));
            text += &format!("## {name} for {tool}\n{}\n", run.exits(0).out);
        }
    }
    insta::with_settings!({omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!("recipes", text);
    });
}
