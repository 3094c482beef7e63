//! `compare`'s row for on-demand VMs: its cost, its place, its quota and its command.

use crate::support::lab::Lab;

const POOLS: &str =
    "spot: [{zone: europe-west4-a, obtainability: 1}, {zone: us-central1-f, obtainability: 0.2}]";

fn row(flags: &str, keys: &str) -> String {
    format!("compare {flags} --filter=way=on-demand --format=\"value[separator=' ']({keys})\"")
}

#[test]
fn its_cost_is_a_list_price_or_null() {
    let lab = Lab::new(POOLS);
    for (hardware, expected) in [
        ("--gpu=a100 --gpu-count=8", "a2-highgpu-8g 1 2939"),
        ("--gpu=a100 --gpu-count=3", "a2-highgpu-1g 3 1102"),
        ("--gpu=a100 --gpu-count=16", "a2-megagpu-16g 1"),
        ("--gpu=a100-80gb --gpu-count=4", "a2-ultragpu-4g 1 2028"),
        ("--gpu=h100 --gpu-count=8", "a3-highgpu-8g 1 8849"),
        ("--gpu=l4 --gpu-count=1", "g2-standard-4 1 71"),
        ("--gpu=l4 --gpu-count=4", "g2-standard-48 1 400"),
        ("--gpu=l4 --gpu-count=8", "g2-standard-96 1"),
        ("--gpu=t4 --gpu-count=4", "n1-standard-32 1"),
        ("--gpu=h100 --gpu-count=4", ""),
        ("--gpu=h200 --gpu-count=8", ""),
        ("--gpu=b200 --gpu-count=8", ""),
        ("--machine-type=n2-standard-4 --vm-count=1", ""),
        ("--machine-type=g2-standard-4 --vm-count=60001", ""),
    ] {
        let run = lab
            .run(&row(&format!("{hardware} --duration=100h"), "hardware,count,estimatedCostUsd"));
        assert_eq!(run.out.trim(), expected, "{hardware}");
    }
}

#[test]
fn google_chooses_the_zone_unless_zones_were_given() {
    let lab = Lab::new(POOLS);
    let run = |places| {
        lab.run(&row(&format!("--gpu=l4 --gpu-count=1 --duration=9d {places}"), "zone,command"))
    };
    run("")
        .shows(" --region=us-central1 --target-distribution-shape=ANY_SINGLE_ZONE ")
        .never_shows("--zone")
        .never_shows("most regions cost more");
    run("--regions=eu").shows("--region=europe-west4").says("most regions cost more");
    run("--zones=europe-west4-a")
        .shows("europe-west4-a gcloud")
        .shows("--zone=europe-west4-a")
        .never_shows("--region");
}

#[test]
fn its_vms_stop_at_the_end_and_keep_their_disks() {
    let lab = Lab::new(POOLS);
    let run = |flags| lab.run(&row(flags, "command"));
    run("--gpu=a100 --gpu-count=8 --duration=10d")
        .shows("--instance-termination-action=STOP --max-run-duration=10d ")
        .says("billed until you delete them")
        .never_shows("local-ssds")
        .never_shows("erased");
    run("--gpu=a100-80gb --gpu-count=8 --duration=200d")
        .shows("--max-run-duration=120d --discard-local-ssds-at-termination-timestamp=true ")
        .says("Local SSDs are erased")
        .says("the most that Google allows");
}

#[test]
fn it_goes_by_the_standard_quota() {
    for (gpus, quotas, expected) in [
        ("l4", "{metric: NVIDIA_L4_GPUS, limit: 8}", "us-central1 enough"),
        ("l4", "{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8}", "us-central1 unknown"),
        (
            "l4",
            "{metric: NVIDIA_L4_GPUS, limit: 0}, {metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8}",
            "us-central1 short",
        ),
        ("h100", "{metric: NVIDIA_H100, limit: 8, region: europe-west4}", "europe-west4 enough"),
        ("h100", "{metric: PREEMPTIBLE_NVIDIA_H100_GPUS, limit: 8}", "us-central1 short"),
        (
            "v100",
            "{metric: NVIDIA_V100_GPUS, limit: 8}, {metric: CPUS, limit: 64}",
            "us-central1 enough",
        ),
        (
            "v100",
            "{metric: CPUS, limit: 63}, {metric: PREEMPTIBLE_CPUS, limit: 64}",
            "us-central1 short",
        ),
    ] {
        let lab = Lab::new(&format!("{POOLS}\ncloud_quotas: true\nquotas: [{quotas}]"));
        let run =
            lab.run(&row(&format!("--gpu={gpus} --gpu-count=8 --duration=9d"), "region,quota"));
        assert_eq!(run.out.trim(), expected, "{quotas}");
    }
}
