//! Quota that would keep VMs from starting is warned of, and never stands in a purchase's way.

use crate::policy::saved_plan;
use crate::support::lab::Lab;
use crate::support::sandbox::Sandbox;

const STOCK: &str = "approval: 0
inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 12, from: +5d},
            {zone: us-west1-c, hardware: a3-ultragpu-8g, count: 12, from: +6d},
            {zone: us-east5-a, hardware: V6E, count: 64}]";
const SEARCH: &str = "tune --gpu=h200 --gpu-count=96 --duration=7d --format=none";
const FEW_ADDRESSES: &str = "quotas: [{metric: IN_USE_ADDRESSES, limit: 8, usage: 1}]";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{STOCK}\n{more}"))
}

#[test]
fn each_metric_is_weighed_against_what_the_vms_take() {
    for (quota, room) in [
        ("IN_USE_ADDRESSES, limit: 16, usage: 5", Some(11)),
        ("IN_USE_ADDRESSES, limit: 16, usage: 4", None),
        ("IN_USE_ADDRESSES, limit: 0", Some(0)),
        ("IN_USE_ADDRESSES, limit: 8, usage: 9", Some(0)),
        ("IN_USE_ADDRESSES, limit: -1", None),
        ("IN_USE_ADDRESSES, limit: 8, region: us-west1", None),
        ("INSTANCES, limit: 24, usage: 20", Some(4)),
        ("HDB_TOTAL_GB, limit: 500, usage: 100", Some(4)),
        ("SSD_TOTAL_GB, limit: 0", None),
        ("CPUS, limit: 0", None),
    ] {
        let lab = lab(&format!("quotas: [{{metric: {quota}}}]"));
        let drops_addresses = room.is_some() && quota.contains("ADDRESSES");
        let booked = lab.run(&format!("book {SEARCH} --yes")).exits(0);
        let status = lab.run("status tune").exits(0);
        assert_eq!(status.out.contains("--no-address"), drops_addresses, "{quota}");
        assert_eq!(status.out.contains("Cloud NAT"), drops_addresses, "{quota}");
        for run in [booked, status] {
            match room {
                Some(room) => run.says(&format!("room for {room} of 12 VMs")).says(&quota[..9]),
                None => run.never_shows("quota"),
            };
        }
    }
}

#[test]
fn tpus_are_counted_by_their_hosts() {
    lab(FEW_ADDRESSES)
        .run("book tune --tpu-version=V6E --chip-count=64 --duration=7d --yes")
        .says("room for 7 of 16 VMs");
}

#[test]
fn the_warning_comes_before_the_question_and_is_for_the_offer_that_is_shown() {
    let lab = lab("quotas: [{metric: IN_USE_ADDRESSES, limit: 8, region: us-west1}]");
    lab.run_typing(&format!("book {SEARCH}"), "n\n").exits(1).never_shows("quota");
    let run = lab.run_typing(&format!("book {SEARCH}"), "2\ny\n").exits(0);
    assert!(run.err.find("quota in us-west1").unwrap() < run.err.rfind("Buy it?").unwrap());
    assert_eq!(lab.holdings(), ["us-west1-c PROCURING"]);
}

#[test]
fn apply_and_a_dry_run_warn_too() {
    let lab = lab(FEW_ADDRESSES);
    lab.run(&format!("book {SEARCH} --dry-run")).exits(0).says("IN_USE_ADDRESSES");
    let apply = saved_plan(&lab, &format!("plan {SEARCH}"));
    lab.run_typing(&apply.replace("--yes", ""), "n\n").exits(1).says("IN_USE_ADDRESSES");
    lab.run(&apply).exits(0).says("IN_USE_ADDRESSES");
}

#[test]
fn only_free_vms_count_and_in_the_project_that_starts_them() {
    let lab =
        lab("requests: [{name: tune, project: owner, zone: us-east4-b, hardware: a3-ultragpu-8g,
            count: 12, start: -1d, duration: 7d, share_with: [lab]}]
use: [{reservation: tune, count: 9}]
quotas: [{project: owner, metric: IN_USE_ADDRESSES, limit: 12, usage: 9},
         {project: lab, metric: IN_USE_ADDRESSES, limit: 2}]");
    lab.run("status tune --project=owner").exits(0).never_shows("address");
    let status = |tool| lab.run(&format!("status projects/owner/reservations/tune --for={tool}"));
    status("vm").says("room for 2 of 3 VMs").shows("--no-address");
    status("mig").shows("--no-address");
    status("gke").shows("--enable-private-nodes");
    status("terraform").shows("Cloud NAT").never_shows("access_config");
    status("slurm").never_shows("quota");
    status("vertex").never_shows("quota");
}

#[test]
fn quota_that_cannot_be_read_is_asked_for_once_and_passed_over() {
    for fault in [
        "status: 403",
        "status: 403, reason: rateLimitExceeded, retry_after: 1",
        "status: 503",
        "drop: before",
        "body: html",
        "patch: {quotas: [{metric: IN_USE_ADDRESSES}, 7]}",
    ] {
        let lab = lab(&format!("{FEW_ADDRESSES}\nfaults: [{{route: region, {fault}}}]"));
        lab.run(&format!("book {SEARCH} --yes")).exits(0).never_shows("warning");
        lab.run("status tune").exits(0).never_shows("warning").never_shows("--no-address");
        assert_eq!((lab.calls("region").len(), lab.elapsed()), (2, 0.0), "{fault}");
    }
}

#[test]
fn a_purchase_with_consent_does_not_wait_for_the_quota() {
    let home = Sandbox::new();
    let slow = "faults: [{route: region, delay: 1h}]";
    home.write("scenario.yaml", format!("{STOCK}\n{FEW_ADDRESSES}\n{slow}"));
    let is_bought_first = || {
        let (_emulator, address) = home.emulator("--scenario=scenario.yaml");
        let book = format!("book {SEARCH} --yes --verbosity=info");
        let log = Sandbox::at(&address).run(&book).exits(0).err;
        log.find("/futureReservations?requestId").unwrap() < log.find("/regions/us-east4:").unwrap()
    };
    // A run that waited would never buy before it gave up on the quota. A busy machine may not either.
    assert!((0..5).any(|_| is_bought_first()));
}
