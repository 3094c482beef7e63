//! `compare` counts what is paid for already: later windows, and what other projects share.

use crate::support::lab::Lab;

const ROW: &str = "--filter=way=reserved --format=\"value[separator=' '](startTime.date('%b %d', tz=UTC),command)\"";
const WINDOW_FROM_DAY_6: &str =
    "inventory: [{zone: europe-west4-b, hardware: a3-highgpu-8g, count: 8, from: +6d}]";

/// A calendar request for H100s in one zone.
fn request(name: &str, count: u32, more: &str) -> String {
    format!("{{name: {name}, zone: us-east4-a, hardware: a3-highgpu-8g, count: {count}, {more}}}")
}

fn reserved(lab: &Lab, flags: &str) -> String {
    lab.run(&format!("compare --gpu=h100 --gpu-count=16 {flags} {ROW}")).out.trim().into()
}

#[test]
fn a_booked_window_serves_a_run_within_its_days() {
    let ours = request("ours", 2, "start: +20d, duration: 10d");
    let lab = Lab::new(&format!("{WINDOW_FROM_DAY_6}\nrequests: [{ours}]"));
    for (flags, start) in [
        ("--duration=7d --start-after=+19d", Some("Jan 21")),
        ("--duration=7d --start-after=+23d", Some("Jan 24")),
        ("--duration=7d --start-after=+24d", None),
        ("--duration=10d --end-before=+30d", Some("Jan 21")),
        ("--duration=11d --end-before=+40d", None),
        ("--duration=7d --start-before=+19d", None),
        ("--duration=7d --start-after=+19d --regions=eu", None),
        ("--duration=7d --start-after=+19d --max-cost=1", Some("Jan 21")),
    ] {
        let row = start.map(|start| format!("{start} gcap status ours --project=lab"));
        assert_eq!(reserved(&lab, flags), row.unwrap_or_default(), "{flags}");
    }
    let ask = "compare --gpu=h100 --gpu-count=16 --duration=7d";
    lab.run(&format!("{ask} --start-after=+19d"))
        .shows("$0  booked; ends Jan 31")
        .says("To see the first");
    lab.run(&format!("{ask} --start-before=+19d")).says("reserved: ours has room only from Jan 21");
    lab.run("status ours --project=lab").exits(0).shows("bulk create");
}

#[test]
fn without_dates_it_counts_unless_a_new_window_would_start_sooner() {
    let lab = |start: &str, market: &str| {
        let ours = request("ours", 2, &format!("start: {start}, duration: 10d"));
        Lab::new(&format!("{market}\nrequests: [{ours}]"))
    };
    assert!(reserved(&lab("+6d", WINDOW_FROM_DAY_6), "--duration=7d").starts_with("Jan 07"));
    assert!(reserved(&lab("+20d", "inventory: []"), "--duration=7d").starts_with("Jan 21"));
    // No window is so short, and other ways can start now.
    assert_eq!(reserved(&lab("+20d", "inventory: []"), "--duration=6h"), "");
    assert!(
        reserved(&lab("+20d", "inventory: []"), "--duration=6h --max-cost=1").starts_with("Jan 21")
    );

    let later = lab("+7d", WINDOW_FROM_DAY_6);
    let hint = "--start-after=2027-01-08T00:00:00Z";
    later
        .run("compare --gpu=h100 --gpu-count=16 --duration=7d")
        .says(&format!("ours has room later; see {hint}"));
    assert_eq!(reserved(&later, "--duration=7d"), "");
    assert_eq!(reserved(&later, "--duration=7d --start-after=2026-12-25"), "");
    assert!(reserved(&later, &format!("--duration=7d {hint}")).starts_with("Jan 08"));
}

#[test]
fn only_what_google_has_approved_and_nobody_uses_counts() {
    for (state, counts) in
        [("APPROVED", true), ("PENDING_APPROVAL", false), ("CANCELLED", false), ("DECLINED", false)]
    {
        let ours = request("ours", 2, &format!("start: +20d, duration: 10d, state: {state}"));
        let lab = Lab::new(&format!("requests: [{ours}]"));
        assert_eq!(
            !reserved(&lab, "--duration=7d --start-after=+19d").is_empty(),
            counts,
            "{state}"
        );
    }
    let running = request("ours", 4, "start: -1d, duration: 10d");
    let lab = |used| {
        Lab::new(&format!("requests: [{running}]\nuse: [{{reservation: ours, count: {used}}}]"))
    };
    assert_eq!(
        reserved(&lab(2), "--duration=2d --start-after=+3d"),
        "Jan 04 gcap status ours --project=lab"
    );
    lab(4)
        .run("compare --gpu=h100 --gpu-count=16 --duration=2d --start-after=+3d")
        .says("reserved: ours has 0 idle");
}

#[test]
fn requests_that_add_to_one_reservation_count_while_both_last() {
    let lab = Lab::new("inventory: [{zone: us-east4-a, hardware: a3-highgpu-8g, count: 2}]");
    for (name, start) in [("first", "2027-01-06"), ("second", "2027-01-16")] {
        lab.run(&format!(
            "book {name} --machine-type=a3-highgpu-8g --vm-count=1 --duration=20d \
             --start-after={start}T00:00:00Z --reservation-name=pool --yes"
        ))
        .exits(0);
    }
    assert!(reserved(&lab, "--duration=10d --end-before=+40d").starts_with("Jan 16 gcap status"));
    assert_eq!(reserved(&lab, "--duration=11d --end-before=+40d"), "");
}

#[test]
fn what_another_project_shares_starts_in_ones_own() {
    let later =
        request("later", 2, "start: +20d, duration: 10d, project: owner, share_with: [lab]");
    let scenario = format!(
        "requests: [{later}]
reservations:
  - {{name: private, zone: us-east4-a, hardware: a3-highgpu-8g, count: 8, project: owner}}
  - {{name: others, zone: us-east4-a, hardware: a3-highgpu-8g, count: 8, project: owner, share_with: [third]}}
  - {{name: pool, zone: us-east4-b, hardware: a3-highgpu-8g, count: 2, until: +9d, project: owner, share_with: [lab]}}"
    );
    let lab = Lab::new(&scenario);
    assert_eq!(reserved(&lab, "--duration=2d"), "");
    for owners in ["owner", "lab,owner,owner"] {
        let row = reserved(&lab, &format!("--duration=2d --projects={owners}"));
        assert!(row.contains("--reservation=projects/owner/reservations/pool "), "{row}");
        assert!(row.ends_with("--project=lab"), "{row}");
    }
    assert_eq!(reserved(&lab, "--duration=2d --gpu-count=24 --projects=owner"), "");
    let status = "status projects/owner/reservations/later --project=lab";
    assert_eq!(
        reserved(&lab, "--duration=2d --start-after=+19d --projects=owner"),
        format!("Jan 21 gcap {status}")
    );
    lab.run(status).exits(0).shows("--project=lab");
}

#[test]
fn an_owner_that_does_not_answer_is_no_lack_of_capacity() {
    let ask =
        "compare --gpu=h200 --gpu-count=16 --duration=10d --regions=europe-west4 --projects=owner";
    Lab::new(WINDOW_FROM_DAY_6).run(ask).exits(3);
    for attempt in [1, 2] {
        let fault = format!("{{route: reservations, attempts: [{attempt}], status: 403}}");
        Lab::new(&format!("{WINDOW_FROM_DAY_6}\nfaults: [{fault}]"))
            .run(ask)
            .exits(1)
            .says("reserved: ");
    }
}

#[test]
fn sharing_that_names_projects_by_number_is_said_to_be_unsure() {
    let pool = "{name: pool, zone: us-east4-b, hardware: a3-highgpu-8g, count: 2, project: owner, share_with: ['1234']}";
    Lab::new(&format!("reservations: [{pool}]"))
        .run("compare --gpu=h100 --gpu-count=16 --duration=2d --projects=owner")
        .says("Reserved is first")
        .says("ask owner whether pool is shared with lab");
}
