//! `spot` weighs each row with GPUs against the project's quota.

use serde_json::Value;

use crate::support::lab::{Lab, capture};

const POOLS: &str =
    "spot: [{zone: us-central1-a, obtainability: 0.9}, {zone: europe-west4-a, obtainability: 0.8}]";
const L4S: &str = "spot --machine-types=g2-standard-4 --size=4 --format='value(region,quota)'";
const H100S: &str = "spot --machine-types=a3-highgpu-8g --size=2 --format='value(region,quota)'";
const ONE_REGION: &str = "--regions=us-central1 --format='value(quota)'";

fn lab(quotas: &str, more: &str) -> Lab {
    Lab::new(&format!("{POOLS}\nquotas: [{quotas}]\n{more}"))
}

#[test]
fn a_short_row_ranks_last_and_a_line_gives_its_figures() {
    let lab = lab(
        "{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8}, {metric: NVIDIA_L4_GPUS, limit: 16},
         {metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 4, usage: 1, region: us-central1}",
        "",
    );
    for more in ["", "--regions=us-central1,europe-west4", "--prefer=cheapest"] {
        lab.run(&format!("{L4S} {more}"))
            .exits(0)
            .prints("europe-west4\tenough\nus-central1\tshort\n")
            .says("in us-central1, PREEMPTIBLE_NVIDIA_L4_GPUS is at 1 of 4")
            .says("iam-admin/quotas?project=lab");
    }
    assert_eq!([lab.calls("region").len(), lab.calls("quotaInfo").len()], [2, 0]);
    let alone = lab.run_typing("spot --gpu=l4 --gpu-count=4 --regions=us-central1", "");
    alone.exits(0).says("though its quota is short").never_shows("To start the first");
}

#[test]
fn the_quota_in_force_is_the_preemptible_one_unless_that_is_zero() {
    let (l4, h100, mega) = ("g2-standard-48", "a3-highgpu-4g", "a3-megagpu-8g");
    let t4 = "n1-standard-8 --accelerator=type=nvidia-tesla-t4,count=4";
    for (machine, quotas, verdict) in [
        (l4, "P_L4_GPUS 4", "enough"),
        (l4, "P_L4_GPUS -1", "enough"),
        (l4, "P_L4_GPUS 3; NVIDIA_L4_GPUS 8", "short"),
        (l4, "P_L4_GPUS 0; NVIDIA_L4_GPUS 4", "enough"),
        (l4, "P_L4_GPUS 0; NVIDIA_L4_GPUS 3", "short"),
        (l4, "P_L4_GPUS 0; NVIDIA_L4_GPUS 0", "short"),
        (l4, "P_L4_GPUS 0", "unknown"),
        (l4, "NVIDIA_L4_GPUS 8", "unknown"),
        (l4, "P_L4_GPUS 8; GPUS_ALL_REGIONS 3", "short"),
        (l4, "GPUS_ALL_REGIONS 3", "short"),
        (l4, "P_L4_GPUS 8; GPUS_ALL_REGIONS 4", "enough"),
        (l4, "P_L4_GPUS 8; SSD_TOTAL_GB 99", "short"),
        (t4, "P_T4_GPUS 4; PREEMPTIBLE_CPUS 8", "enough"),
        (t4, "P_T4_GPUS 4; PREEMPTIBLE_CPUS 7; CPUS 8", "short"),
        (t4, "P_T4_GPUS 4; PREEMPTIBLE_CPUS 0; CPUS 8", "enough"),
        (t4, "P_T4_GPUS 4; PREEMPTIBLE_CPUS 0; CPUS 7", "short"),
        (t4, "P_T4_GPUS 4; PREEMPTIBLE_CPUS 8; CPUS_ALL_REGIONS 7", "short"),
        (t4, "P_T4_GPUS 4", "unknown"),
        (l4, "P_L4_GPUS 4; PREEMPTIBLE_CPUS 1; CPUS_ALL_REGIONS 1", "enough"),
        (t4, "P_T4_GPUS 2; P_L4_GPUS 8", "short"),
        ("a2-ultragpu-1g", "P_A100_GPUS 8", "unknown"),
        ("a2-ultragpu-1g", "P_A100_80GB_GPUS 1", "enough"),
        (h100, "P_H100_GPUS 4", "enough"),
        (h100, "P_H100_GPUS 2; NVIDIA_H100 8", "short"),
        (h100, "NVIDIA_H100 4", "enough"),
        (h100, "NVIDIA_H100_MEGA 8", "short"),
        (mega, "P_H100_GPUS 8; NVIDIA_H100 8", "short"),
        (mega, "P_H100_MEGA_GPUS -1", "enough"),
        ("g4-standard-48", "P_RTX_PRO_6000_GPUS 1", "enough"),
        ("a4-highgpu-8g", "NVIDIA_B200 8", "short"),
        ("a4x-highgpu-4g", "INSTANCES 8", "unknown"),
        ("n2-standard-2", "INSTANCES 0", ""),
    ] {
        let entry = |text: &str| {
            let (metric, limit) = text.trim().split_once(' ').unwrap();
            let metric = metric
                .strip_prefix("P_")
                .map_or(metric.into(), |it| format!("PREEMPTIBLE_NVIDIA_{it}"));
            format!("{{metric: {metric}, limit: {limit}}}")
        };
        let lab =
            lab(&Vec::from_iter(quotas.split(';').map(entry)).join(","), "cloud_quotas: true");
        let run =
            lab.run(&format!("spot --size=1 --machine-types={machine} {ONE_REGION}")).exits(0);
        assert_eq!(run.out.trim(), verdict, "{machine}: {quotas}");
    }
}

#[test]
fn too_few_addresses_are_short_and_the_command_does_without() {
    lab("{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8}, {metric: IN_USE_ADDRESSES, limit: 2}", "")
        .run(&format!("{L4S} --format='value(quota,command)'"))
        .shows("short\t")
        .shows("--no-address")
        .says("Cloud NAT");
}

#[test]
fn too_few_addresses_do_not_lower_a_row() {
    let quotas = "{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8},
                  {metric: IN_USE_ADDRESSES, limit: 2, region: us-central1}";
    lab(quotas, "").run(L4S).prints("us-central1\tshort\neurope-west4\tenough\n");
    lab(quotas, "").run_typing("spot --gpu=l4 --gpu-count=4", "").says("To start the first:");
}

#[test]
fn what_cannot_be_read_is_unknown_with_one_note_and_no_second_attempt() {
    let enough = "{metric: PREEMPTIBLE_NVIDIA_H100_GPUS, limit: 16}";
    for (trouble, remedy) in [
        ("cloud_quotas: false", "gcloud services enable cloudquotas.googleapis.com --project=lab"),
        ("denied: [cloudquotas.quotas.get]", "permission cloudquotas.quotas.get"),
        ("denied: [projects.get]", "permission compute.projects.get"),
        ("denied: [regions.get]", "permission compute.regions.get"),
        ("faults: [{route: quotaInfo, status: 503}]", "try again: "),
        ("faults: [{route: quotaInfo, body: html}]", "try again: "),
        ("faults: [{route: region, patch: {quotaStatusWarning: {code: X}}}]", "iam-admin/quotas"),
    ] {
        let on = if trouble.starts_with("cloud") { "" } else { "cloud_quotas: true" };
        let lab = lab(enough, &format!("{trouble}\n{on}"));
        let run =
            lab.run(&format!("{H100S} {ONE_REGION}")).exits(0).prints("unknown\n").says(remedy);
        assert_eq!(run.err.matches("Quota is unknown").count(), 1);
        assert!(lab.elapsed() < 0.1 && lab.calls("quotaInfo").len() == 2, "{trouble}");
    }
}

#[test]
fn cloud_quotas_is_not_asked_beside_another_compute() {
    let lab = lab("", "cloud_quotas: true");
    for (line, shown) in [(H100S, "us-central1\tunknown"), ("doctor", "unknown")] {
        let program = lab.program(line).env("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDQUOTAS", "");
        capture(program).exits(0).shows(shown).says("api_endpoint_overrides/cloudquotas");
    }
}

#[test]
fn the_doctor_has_a_row_for_quota() {
    let doctor = "doctor --filter=check=quota --format='value(status)'";
    lab("", "cloud_quotas: true").run(doctor).exits(0).prints("ok\n");
    lab("", "").run(doctor).exits(0).prints("optional\n").says("services enable cloudquotas");
    let denied = lab("", "cloud_quotas: true\ndenied: [projects.get]");
    denied.run(doctor).exits(0).prints("optional\n").says("compute.projects.get");
}

#[test]
fn a_recording_keeps_the_figures() {
    let lab = lab(
        "{metric: NVIDIA_H100, limit: 16, region: us-central1}, {metric: GPUS_ALL_REGIONS, limit: 24}",
        "cloud_quotas: true",
    );
    let file = lab.path("run.har");
    lab.run(&format!("{H100S} --record={file}")).exits(0).shows("us-central1\tenough");
    let har: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
    let reply_to = |ending: &str| {
        let mut entries = har["log"]["entries"].as_array().unwrap().iter();
        let entry = entries.find(|it| it["request"]["url"].as_str().unwrap().ends_with(ending));
        serde_json::from_str::<Value>(
            entry.unwrap()["response"]["content"]["text"].as_str().unwrap(),
        )
        .unwrap()
    };
    let families =
        reply_to("/compute.googleapis.com/quotaInfos/GPUS-PER-GPU-FAMILY-per-project-region");
    assert_eq!(
        families["dimensionsInfos"][0],
        serde_json::json!({
            "applicableLocations": ["us-central1"], "details": {"value": "16"},
            "dimensions": {"gpu_family": "NVIDIA_H100", "region": "us-central1"},
        })
    );
    assert_eq!(reply_to("quotas")["quotas"][0]["metric"], "GPUS_ALL_REGIONS");
}

#[test]
fn a_small_screen_has_each_zones_best_row_and_keeps_the_short_ones() {
    let zones = ["us-east1-b", "us-east4-a", "us-west1-a", "us-west4-a", "us-central1-a"];
    let pools = zones.map(|zone| format!("{{zone: {zone}, obtainability: 0.9}}")).join(",");
    let lab = Lab::new(&format!(
        "spot: [{pools}]\nquotas: [{{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 8}},
         {{metric: PREEMPTIBLE_NVIDIA_L4_GPUS, limit: 1, region: us-central1}}]"
    ));
    let first_column = |text: &str| {
        Vec::from_iter(text.lines().skip(1).map(|line| line.split(' ').next().unwrap().to_owned()))
    };
    let ask = "spot --gpu=l4 --gpu-count=8";
    let shown = first_column(&lab.run_typing(ask, "").says("more; --limit").out);
    assert_eq!(shown[..4], zones[..4]);
    assert_eq!(shown.last().unwrap(), zones[4]);
    assert_eq!(first_column(&lab.run(ask).out)[..4], [zones[0]; 4]);
}
