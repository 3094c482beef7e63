//! `spot`: odds, price and preemption.

use crate::support::lab::{Lab, capture};

const SPOT: &str = "spot --machine-types=a-1,b-1,c-1,d-1,e-1,f-1,a-1 --size=10 --regions=us-east1,us-west1,us-west4";
const POOLS: &str = "spot: [
    {zone: us-east1-b, machine_type: a, obtainability: 0.7, uptime: 10m, count: 6},
    {zone: us-east1-c, machine_type: b, obtainability: 0.7, uptime: 1h},
    {zone: us-west1-a, machine_type: f, obtainability: 0.7, uptime: 1h},
    {zone: us-west1-b, machine_type: c, obtainability: 0.3, uptime: 1m}]";

#[test]
fn it_ranks_by_score_then_uptime_and_splits_at_five_types() {
    let lab = Lab::new(POOLS);
    let format = "--format='value(region,obtainability,obtainabilityLevel,uptimeLevel,shards.zone,shards.instanceCount)'";
    lab.run(&format!("{SPOT} {format} --verbosity=info"))
        .exits(0)
        .says("not offered in us-west4")
        .prints(
            "us-west1\t0.7\thigh\thigh\tus-west1-a\t10\n\
         us-east1\t0.7\thigh\tmedium\tus-east1-b;us-east1-c\t6;4\n\
         us-west1\t0.3\tlow\tlow\tus-west1-b\t10\n",
        );
    assert_eq!(lab.calls("capacity").len(), 6);
}

#[test]
fn it_is_a_gate_that_a_failure_cannot_close() {
    let lab = Lab::new(POOLS);
    lab.run(&format!("{SPOT} --min-obtainability=0.7 --format='value(region)'"))
        .exits(0)
        .prints("us-west1\nus-east1\n");
    lab.run(&format!("{SPOT} --min-obtainability=0.8")).exits(3).says("the best is 0.7");
    lab.run(&format!("{SPOT} --machine-types=z-1")).exits(3);
    lab.run(&format!("{SPOT} --machine-types=ct5lp-hightpu-4t")).exits(2);
    let lab = Lab::new(&format!("{POOLS}\nfaults: [{{location: us-west4, status: 400}}]"));
    lab.run(&format!("{SPOT} --min-obtainability=0.8")).exits(1).says("us-west4: ");
}

const PRICED: &str = "spot: [
    {zone: us-central1-a, machine_type: n2, obtainability: 0.9, count: 60,
     prices: {n2: 0.06, n2-standard-2: 0.025}},
    {zone: us-central1-b, machine_type: n2-standard-2, obtainability: 0.5, prices: {n2: 1.25}},
    {zone: us-central1-ai1a, machine_type: a3, obtainability: 0.6, prices: {a3: 20}},
    {zone: us-east1-b, machine_type: n2-standard-4, obtainability: 0.8, prices: {n2: 0.04}},
    {zone: us-west1-a, machine_type: n2-standard-4, obtainability: 1, count: 10, prices: {n2: 0.04}}]";
const FIFTY: &str = "spot --machine-types=n2-standard-4 --vm-count=50 \
    --regions=us-central1,us-east1,us-west1 --format='value(region,usdPerHour,preemptionRate)'";

#[test]
fn the_cheapest_comes_first_among_those_with_all_the_vms() {
    let lab = Lab::new(PRICED);
    let [central, east, part] =
        ["us-central1\t3.0\t0.1\n", "us-east1\t2.0\t0.2\n", "us-west1\t0.4\t0.0\n"];
    lab.run(FIFTY).exits(0).prints(&[central, east, part].concat());
    lab.run(&format!("{FIFTY} --prefer=cheapest")).exits(0).prints(&[east, central, part].concat());
    lab.run(&format!("{FIFTY} --prefer=cheapest --min-obtainability=0.85"))
        .exits(0)
        .prints(central);
}

#[test]
fn history_that_cannot_be_had_is_null_with_one_note() {
    let bare = "us-central1\t\t\nus-east1\t\t\nus-west1\t\t\n";
    let lab = Lab::new(&format!("{PRICED}\nfaults: [{{route: capacityHistory, status: 403}}]"));
    lab.run(FIFTY).exits(0).prints(bare).says("price or preemption is unknown for 3 rows: ");
    let lab = Lab::new(PRICED);
    lab.run(&format!("{FIFTY} --no-history")).exits(0).prints(bare);
    lab.run(&format!("{FIFTY} --accelerator=type=nvidia-l4")).prints(bare).says("attached GPUs");
    assert!(lab.calls("capacityHistory").is_empty());
}

#[test]
fn equal_totals_are_compared_and_shards_are_weighed() {
    let lab = Lab::new(PRICED);
    let ask = "spot --regions=us-central1 --format='value(shards.instanceCount,usdPerHour,preemptionRate)'";
    lab.run(&format!("{ask} --machine-types=n2-standard-2,n2-standard-4 --vcpus=200"))
        .exits(0)
        .prints("50\t3.0\t0.1\n60;40\t51.5\t0.26\n");
    lab.run(&format!("{ask} --machine-types=n2-standard-4 --vcpus=10")).says("3 VMs, or 12 vCPUs");
    lab.run(&format!("{ask} --machine-types=e2-micro --vcpus=8")).exits(2).says("give --size");
    lab.run(&format!("{ask} --machine-types=n2-standard-4 --vcpus=0")).exits(2);
}

#[test]
fn gpus_are_counted_and_priced_beside_the_other_ways_to_buy() {
    let lab = Lab::new(PRICED);
    lab.run("spot --gpu=h200 --gpu-count=16 --regions=us-central1 --format='value(usdPerHour)'")
        .exits(0)
        .prints("40.0\n")
        .says("2x a3-ultragpu-8g at list prices: calendar $118.72/h, flex-start $84.80/h");
    lab.run("spot --gpu=h200 --gpu-count=12").exits(2).says("nearest: 8, 16");
    lab.run("spot --machine-types=h100 --size=8").exits(2).says("--gpu=h100");
}

#[test]
fn each_zone_gets_a_row_and_an_ai_zone_is_marked() {
    let ask = "spot --machine-types=a3-ultragpu-8g,n2-standard-2 --size=2 --regions=us-central1";
    Lab::new(PRICED)
        .run(&format!("{ask} --per-zone --verbosity=info --format='value(zone,aiZone)'"))
        .exits(0)
        .prints("us-central1-a\tFalse\nus-central1-ai1a\tTrue\nus-central1-b\tFalse\n")
        .says("must be turned on")
        .says("not offered in us-central1-c, us-central1-f");
}

#[test]
fn zones_that_lack_the_hardware_are_left_out_and_the_rest_asked_again() {
    let (lab, ask) = (Lab::new(PRICED), "spot --machine-types=n2-standard-4 --size=2 --no-history");
    lab.run(&format!(
        "{ask} --zones=us-central1-a,us-central1-b --format='value(zone)' --verbosity=info"
    ))
    .exits(0)
    .prints("us-central1-a\n")
    .says("not offered in us-central1-b\n");
    assert_eq!(lab.calls("capacity").len(), 2);
    lab.run(&format!("{ask} --zones=us-central1-b,us-central1-c"))
        .exits(3)
        .says("not offered in 2 places");
    lab.run(&format!("{ask} --regions=us-cental1")).exits(3).says("(nearest: us-central1)");
}

#[test]
fn each_way_to_make_up_a_count_of_gpus_is_asked_about() {
    let lab = Lab::new("spot: [{zone: us-east1-b, obtainability: 0.9}]");
    let catalog = lab.path("c.yaml");
    std::fs::write(&catalog, "version: 1\nhardware: {g9-big-2: {gpu: L9, gpus_per_vm: 2}}")
        .unwrap();
    for (flags, ways) in [
        ("--gpu=L4 --gpu-count=4", "4 g2-standard-4;2 g2-standard-24;1 g2-standard-48;"),
        ("--gpu=h100 --gpu-count=3", "3 a3-highgpu-1g;"),
        ("--gpu=nvidia-a100-80gb --gpu-count=2", "2 a2-ultragpu-1g;1 a2-ultragpu-2g;"),
        ("--gpu='rtx pro 6000' --gpu-count=1", "1 g4-standard-48;"),
        (
            "--gpu=t4 --machine-types=n1-standard-8 --gpu-count=2",
            "2 n1-standard-8;1 n1-standard-8;",
        ),
        (
            "--gpu=v100 --gpu-count=8",
            "8 n1-standard-8;4 n1-standard-16;2 n1-standard-32;1 n1-standard-64;",
        ),
        ("--machine-types=g2-standard-96 --gpu-count=16", "2 g2-standard-96;"),
        (&format!("--gpu=l9 --gpu-count=4 --catalog={catalog}"), "2 g9-big-2;"),
    ] {
        let format = "value[separator=' ',terminator=;](shards.instanceCount,shards.machineType)";
        lab.run(&format!("spot {flags} --format=\"{format}\"")).exits(0).prints(ways);
    }
    lab.run("spot --gpu=p100 --gpu-count=1").exits(2).says("the catalog has A100, ");
    for command in ["find --duration=1d", "map", "book t --duration=1d", "plan t --duration=1d"] {
        lab.run(&format!("{command} --gpu=l4 --gpu-count=4")).exits(2).says("gcap spot --gpu=l4");
    }
}

#[test]
fn every_region_is_asked_and_an_unknown_list_of_them_is_no_exit_3() {
    let pool = "spot: [{zone: xy-new1-a, machine_type: n2, obtainability: 0.9}]";
    let ask = "spot --machine-types=n2-standard-4 --size=1 --format='value(region)'";
    let lab = Lab::new(pool);
    lab.run(ask).exits(0).prints("xy-new1\n");
    lab.run(&format!("{ask} --regions=xy")).exits(0);
    lab.run(&format!("{ask} --regions=europe")).exits(3);
    let blind = Lab::new(&format!("{pool}\ndenied: [regions.list]"));
    blind.run(ask).exits(1).says("asked: africa-south1").says("compute.regions.list");
    blind.run(&format!("{ask} --regions=us-east1")).exits(3);
}

#[test]
fn part_of_a_fleet_is_marked_and_ranks_last() {
    let lab = Lab::new(
        "spot: [{zone: us-east1-b, obtainability: 1, count: 80}, {zone: us-west1-a, obtainability: 0.3}]",
    );
    let ask = "spot --machine-types=n2-standard-4 --size=100";
    lab.run(&format!("{ask} --format='value(region,shortfall)'"))
        .prints("us-west1\t0\nus-east1\t20\n");
    lab.run(ask).shows("(only 80 of 100)");
}

#[test]
fn the_best_rows_and_their_command_fit_one_screen() {
    let run = Lab::new("{}").run_typing("spot --gpu=h100,a100,l4,t4 --gpu-count=8", "").exits(0);
    let lines = Vec::from_iter(run.out.lines().chain(run.err.lines()));
    assert!(lines.len() < 24 && lines.iter().all(|line| line.len() <= 80), "{lines:#?}");
    run.shows("SCORE").says("To start the first:\n  gcloud compute instances bulk create");
}

#[test]
fn a_command_boots_an_image_that_fits_its_machine() {
    let lab = Lab::new("spot: [{zone: us-east1-b, obtainability: 0.9}]");
    let command =
        |flags: &str| lab.run(&format!("spot {flags} --format='value(command)'")).exits(0);
    command("--gpu=v100 --gpu-count=1 --local-ssd-count=2").prints(
        "gcloud compute instances bulk create --name-pattern='spot-###' --count=1 --zone=us-east1-b \
         --machine-type=n1-standard-8 --accelerator='type=nvidia-tesla-v100,count=1' \
         --local-ssd=interface=NVME --local-ssd=interface=NVME --image-family=ubuntu-2404-lts-amd64 \
         --image-project=ubuntu-os-cloud --boot-disk-size=100GB \
         --metadata='startup-script=apt update; apt install -y nvidia-driver-580' \
         --scopes='default,storage-rw' --provisioning-model=SPOT --instance-termination-action=DELETE \
         --on-host-maintenance=TERMINATE --project=lab\n",
    );
    for (machine, family) in [
        ("g2-standard-8", "ubuntu-accelerator-2404-amd64-with-nvidia-580"),
        ("g4-standard-48", "ubuntu-accelerator-2404-amd64-with-nvidia-580"),
        (
            "n1-highmem-4 --accelerator=type=nvidia-tesla-t4",
            "ubuntu-accelerator-2404-amd64-with-nvidia-580",
        ),
        ("n1-highmem-4 --accelerator=type=nvidia-tesla-p4", "ubuntu-2404-lts-amd64"),
        ("c4a-standard-16", "debian-12-arm64"),
        ("n4a-highcpu-2", "debian-12-arm64"),
        ("t2a-standard-1", "debian-12-arm64"),
        ("t2d-standard-1", "debian-12"),
    ] {
        command(&format!("--size=1 --machine-types={machine}"))
            .shows(&format!("--image-family={family} "));
    }
}

#[test]
fn a_command_starts_at_most_5000_vms_and_a_cluster_is_told_of_rdma() {
    let lab = Lab::new("spot: [{zone: us-east1-b, obtainability: 0.9}]");
    let command =
        |flags: &str| lab.run(&format!("spot {flags} --format='value(command)'")).exits(0);
    let large = command("--machine-types=e2-micro --size=12001").out;
    let counts = Vec::from_iter(large.split(' ').filter_map(|it| it.strip_prefix("--count=")));
    assert_eq!(counts, ["5000", "5000", "2001"]);
    command("--machine-types=e2-micro --size=60001").prints("\n");
    command("--gpu=b200 --gpu-count=16").says("there is no RDMA");
    command("--gpu=b200 --gpu-count=8").never_shows("RDMA");
    command("--gpu=l4 --gpu-count=16").never_shows("RDMA");
}

#[test]
fn low_odds_are_named_above_the_command() {
    Lab::new("spot: [{zone: us-east1-b, obtainability: 0.3}]")
        .run_typing("spot --machine-types=n2-standard-4 --size=1", "")
        .says("though its odds are low:\n  gcloud compute")
        .never_shows("To start the first");
}

#[test]
fn a_policys_regions_bind_spot() {
    let lab = Lab::new(
        "spot: [{zone: us-east1-b, obtainability: 0.9}, {zone: europe-west4-a, obtainability: 0.5}]",
    );
    let policy = lab.path("policy.yaml");
    std::fs::write(&policy, "version: 1\nregions: [eu]").unwrap();
    let spot = |flags: &str| {
        let line = format!("spot --gpu=l4 --gpu-count=1 {flags} --format='value(region)'");
        capture(lab.program(&line).env("GCAP_POLICY", &policy))
    };
    spot("").exits(0).prints("europe-west4\n").says("The policy leaves out ");
    for places in ["--regions=us", "--zones=us-east1-b"] {
        spot(places).exits(2).says("the policy forbids every place");
    }
    assert!(lab.calls("capacity").iter().all(|call| call.to_string().contains("/europe-")));
}
