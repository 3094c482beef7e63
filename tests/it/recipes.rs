//! What `status NAME --for=TOOL` prints, for each kind of hardware.

use std::collections::BTreeSet;

use crate::series::TOOLS;
use crate::support::Run;
use crate::support::lab::Lab;

const HELD: &str = "requests: [
    {name: gpus, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 12, start: -1d, duration: 7d},
    {name: one, zone: us-east4-a, hardware: a3-highgpu-8g, count: 1, start: +9d, duration: 7d, share_with: [team]},
    {name: host, zone: us-east5-a, hardware: V6E, count: 4, start: +9d, duration: 7d},
    {name: slices, zone: us-east5-a, hardware: V6E, count: 512, start: +9d, duration: 7d},
    {name: cube, zone: us-central1-c, hardware: TPU7X, count: 64, start: +9d, duration: 7d},
    {name: dense, zone: us-central1-a, hardware: h4d-standard-192, count: 2, start: +70d, duration: 7d, calendar: false}]
reservations: [{name: infer, zone: us-east1-c, hardware: n1-standard-8, count: 4, gpus: {nvidia-tesla-t4: 2},
    local_ssds: [NVME, NVME], min_cpu_platform: Intel Skylake, placement_policy: close}]";

#[test]
fn each_tool_gets_a_recipe_or_is_said_not_to_work() {
    let (lab, mut text) = (Lab::new(HELD), String::new());
    for tool in TOOLS {
        for name in ["gpus", "one", "host", "slices", "cube", "dense", "infer"] {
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
    for tool in TOOLS {
        let run = recipe(&lab, "x", tool).never_shows("--reservation").never_shows("reservations/");
        run.never_shows("reservation_name")
            .never_shows("RESERVATION_BOUND")
            .never_shows("SPECIFIC");
    }
}

fn running(hardware: &str, count: u32, in_use: u32) -> Lab {
    Lab::new(&format!(
        "requests: [{{name: x, zone: us-east4-b, hardware: {hardware}, count: {count}, start: -1d, duration: 7d}}]
use: [{{reservation: x, count: {in_use}}}]"
    ))
}

/// The numbers that follow this text.
fn numbers(run: &Run, after: &str) -> Vec<u32> {
    let digits = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    run.out.split(after).skip(1).filter_map(digits).collect()
}

#[test]
fn a_command_starts_what_is_free_and_a_pool_is_declared_whole() {
    let (half, full) = (running("a3-ultragpu-8g", 32, 12), running("a3-ultragpu-8g", 32, 32));
    for (tool, text, count) in [
        ("vm", "--count=", 20),
        ("mig", "--resize-by=", 20),
        ("gke", "--num-nodes=", 20),
        ("vertex", "may have ", 20),
        ("skypilot", "--num-nodes=", 20),
        ("slurm", "node_count_static: ", 32),
        ("xpk", "--num-nodes=", 32),
        ("terraform", "count        = ", 32),
    ] {
        assert_eq!(numbers(&recipe(&half, "x", tool), text), [count], "{tool}");
        match recipe(&full, "x", tool) {
            run if count == 32 => run.shows(&format!("{text}32")).shows("32 in use"),
            run => run.prints("# All of x is in use, so there is nothing to start.\n"),
        };
    }
}

#[test]
fn free_chips_go_into_slices_whose_names_are_not_taken() {
    let run = recipe(&running("V6E", 64, 12), "x", "vm");
    assert_eq!(numbers(&run, "--size="), [8, 4]);
    let run = run.shows("create x-from-12-1 ").shows("create x-from-44-1 ");
    run.shows("--name-pattern='x-####' --count=1 ").never_shows("create x-1 ");
}

#[test]
fn each_reservation_of_a_request_gets_a_command() {
    let lab = Lab::new(
        "requests: [{name: x, zone: us-east4-b, hardware: n2-standard-4, count: 7, start: +1d, duration: 7d,
            calendar: false, state: procuring, delivered_as: [4, 2]}]",
    );
    recipe(&lab, "x", "vm").shows("# The size of x-0002 is not known yet.").never_shows("gcloud");
    let lab = Lab::new(
        "requests: [{name: x, zone: us-east4-b, hardware: n2-standard-4, count: 7, start: -1d, duration: 7d,
            calendar: false, state: fulfilled, delivered_as: [4, 2]}]
use: [{reservation: x-0001, count: 1}]",
    );
    let run = recipe(&lab, "x", "vm").shows("--reservation=x-0001").shows("--reservation=x-0002");
    assert_eq!(numbers(&run, "--count="), [3, 2]);
    lab.run("status --format='value(name,inUse,idle)'").prints("x\t1\t5\n");
}

#[test]
fn before_it_has_a_reservation_a_request_says_what_a_vm_must_match() {
    let lab = Lab::new("{}");
    lab.run(
        "future-reservations create x --zone=us-east4-b --machine-type=n1-standard-8 --total-count=2 \
         --accelerator=type=nvidia-tesla-t4,count=1 --local-ssd=interface=scsi,size=375 \
         --min-cpu-platform='Intel Haswell' --start-time=+70d --duration=7d --reservation-name=x \
         --auto-delete-auto-created-reservations",
    )
    .exits(0);
    let run = recipe(&lab, "x", "vm").shows("--accelerator='type=nvidia-tesla-t4,count=1'");
    run.shows("--local-ssd=interface=SCSI").shows("--min-cpu-platform='Intel Haswell'");
    recipe(&lab, "x", "gke").shows("--local-ssd-count=1");
    recipe(&lab, "x", "slurm").never_shows("settings");
    recipe(&lab, "x", "terraform").shows("Until then, these VMs are billed on demand");
}

fn standing(fields: &str) -> Lab {
    Lab::new(&format!("reservations: [{{name: x, zone: us-east4-b, {fields}}}]"))
}

#[test]
fn what_comes_with_the_machine_type_is_not_asked_for_again() {
    let lab = standing(
        "hardware: a3-highgpu-8g, count: 2, gpus: {nvidia-h100-80gb: 8}, local_ssds: [NVME, NVME],
         min_cpu_platform: Any CPU Platform",
    );
    recipe(&lab, "x", "vm")
        .never_shows("--accelerator")
        .never_shows("--local-ssd")
        .never_shows("cpu");
    recipe(&lab, "x", "xpk").shows("--device-type=h100-80gb-8");
    recipe(&standing("hardware: e2-standard-4, count: 2"), "x", "vm").never_shows("TERMINATE");
}

#[test]
fn attached_gpus_reach_the_tools_that_take_nothing_more() {
    let lab = standing("hardware: n1-standard-8, count: 2, gpus: {nvidia-tesla-t4: 2}");
    let run = recipe(&lab, "x", "vertex").shows("NVIDIA_TESLA_T4\n  acceleratorCount: 2");
    run.shows("gcloud compute reservations update x").never_shows("gcap share");
    recipe(&lab, "x", "skypilot").shows("--gpus=T4:2").shows("specific_reservations");
}

#[test]
fn any_count_gives_a_recipe_that_is_short_and_says_what_it_leaves_out() {
    let run = recipe(&standing("hardware: n2-standard-4, count: 7000"), "x", "vm");
    assert_eq!(numbers(&run, "--count="), [5000, 2000]);
    for hardware in ["n2-standard-4", "V6E"] {
        let lab = standing(&format!("hardware: {hardware}, count: {}", u32::MAX));
        assert!(recipe(&lab, "x", "vm").shows("This leaves out").out.len() < 100_000);
    }
}

#[test]
fn a_servers_text_reaches_no_recipe_and_forges_no_line() {
    for field in [r#"gpus: {"t4,count=9": 1}"#, r#"min_cpu_platform: "a'$(x)\"${y}""#] {
        let lab = standing(&format!("hardware: n1-standard-8, count: 2, {field}"));
        for tool in TOOLS {
            recipe(&lab, "x", tool).prints("\n");
        }
    }
    let lab = standing(r#"hardware: n1-standard-8, count: 2, description: "a\ngcloud b""#);
    lab.run("status x").exits(0).shows(r"a\ngcloud b");
}

#[test]
fn one_name_in_several_places_makes_nothing_twice() {
    let held = |zone: &str, start: &str| {
        format!(
            "{{name: x, zone: {zone}, hardware: a3-highgpu-8g, count: 2, start: {start}, duration: 7d}}"
        )
    };
    let [new, old] = [held("us-east4-a", "+9d"), held("us-east4-b", "-1d")];
    let standing = "{name: x, zone: us-east4-c, hardware: a3-highgpu-8g, count: 2}";
    let lab = Lab::new(&format!("requests: [{new}, {old}]\nreservations: [{standing}]"));
    for (tool, before, count) in [
        ("vm", "--name-pattern=", 3),
        ("mig", "instance-templates create ", 2),
        ("gke", "node-pools create ", 3),
        ("terraform", "\"google_compute_instance\" ", 3),
    ] {
        let out = recipe(&lab, "x", tool).out;
        let names = out.split(before).skip(1).filter_map(|rest| rest.split(' ').next());
        assert_eq!(BTreeSet::from_iter(names).len(), count, "{out}");
    }

    // A namesake that is booked later leaves the recipe of what runs as it was.
    let alone = recipe(&Lab::new(&format!("requests: [{old}]")), "x", "terraform");
    recipe(&Lab::new(&format!("requests: [{new}, {old}]")), "x", "terraform").shows(&alone.out);
}

#[test]
fn names_that_differ_only_past_a_tools_limit_are_told_apart() {
    let name = "a".repeat(40);
    let lab = Lab::new(&format!(
        "requests: [{{name: {name}, zone: us-east4-b, hardware: n2-standard-4, count: 6, start: -1d,
            duration: 7d, calendar: false, state: fulfilled, delivered_as: [4, 2]}}]"
    ));
    let run = recipe(&lab, &name, "gke").shows(&format!("create {}-1 ", &name[..37]));
    run.shows(&format!("create {}-no2-1 ", &name[..33]));
}

#[test]
fn skypilot_gets_no_recipe_where_it_would_start_vms_on_demand() {
    let lab = Lab::new(
        "requests: [{name: x, zone: us-east4-b, hardware: a3-highgpu-8g, count: 2, start: +5d,
            duration: 7d, project: lab, share_with: [team]}]",
    );
    let early = recipe(&lab, "x", "skypilot").shows("on demand, as the reservation is not ready");
    early.never_shows("specific_reservations").never_shows("sky launch");
    lab.advance("6d");
    recipe(&lab, "x", "skypilot")
        .shows("specific_reservations:\n    - projects/lab/reservations/x\n");
    let shared = recipe(&lab, "projects/lab/reservations/x --project=team", "skypilot");
    shared.shows("its own project").never_shows("specific_reservations").never_shows("sky launch");
    let open = standing("hardware: a3-highgpu-8g, count: 2, specific: false");
    recipe(&open, "x", "skypilot").shows("No setting is needed").shows("four further networks");
    let by_number = standing("hardware: a3-highgpu-8g, count: 2");
    recipe(&by_number, "x --project=123456", "skypilot")
        .shows("Give the ID")
        .never_shows("sky launch");
}
