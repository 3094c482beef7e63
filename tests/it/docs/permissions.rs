//! The permissions that the docs name are enough, against an emulator that denies all others.

use super::{blocks, path};
use crate::support::lab::Lab;

/// What Google's roles hold of the permissions that the emulator knows, as listed in August 2026.
fn in_role(role: &str) -> Vec<String> {
    let names = match role {
        "roles/compute.futureReservationAdmin" => {
            "compute.advice.calendarMode compute.reservations.create \
             compute.futureReservations.create .get .list .update .cancel .delete"
        }
        "roles/storage.objectUser" => "storage.objects.get .create .delete",
        "roles/storage.objectViewer" => "storage.objects.get",
        other => panic!("{other} is not known here"),
    };
    spelt_out(names.split_whitespace())
}

/// `.list` is short for the name before it, with another ending.
fn spelt_out<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut all = Vec::<String>::new();
    for name in names {
        match all.last().and_then(|last| last.rsplit_once('.')) {
            Some((start, _)) if name.starts_with('.') => all.push(format!("{start}{name}")),
            _ if name.starts_with("roles/") => all.extend(in_role(name)),
            _ => all.push(name.into()),
        }
    }
    all
}

/// What the page on signing in lists, in the rows that begin with these words.
pub fn to(rows: &[&str]) -> Vec<String> {
    let page = std::fs::read_to_string(path("docs/signing-in.md")).unwrap();
    let in_row = |row: &&str| {
        let line = page.lines().find(|line| line.starts_with(&format!("| {row}"))).unwrap();
        let quoted = line.split('|').nth(2).unwrap().split('`').skip(1).step_by(2);
        spelt_out(quoted.filter(|name| !name.starts_with("constraints/")))
    };
    rows.iter().flat_map(in_row).collect()
}

/// What the commands on the policy page grant to this member.
pub fn in_policy_page(member: &str) -> Vec<String> {
    let script = blocks("docs/policy.md", "sh").concat().replace("\\\n", "");
    let flag = |in_line_with: &str, name: &str| {
        let lines = script.lines().filter(|line| line.contains(in_line_with));
        Vec::from_iter(lines.map(|line| line.split_once(name).unwrap().1.trim()))
    };
    let of_role = |role: &str| match role.strip_prefix("projects/my-project/roles/") {
        Some(own) => spelt_out(flag(&format!("create {own} "), "--permissions=")[0].split(',')),
        None => in_role(role),
    };
    flag(&format!("--member={member}"), "--role=").into_iter().flat_map(of_role).collect()
}

#[test]
fn each_row_of_the_table_is_enough_for_its_job() {
    const HELD: &str = "See what is held";
    let requests = "requests:
      - {name: soon, zone: us-east5-a, hardware: V6E, count: 4, start: +40d, duration: 7d}
      - {name: now, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 7d}
      - {name: over, zone: us-east5-a, hardware: V6E, count: 4, start: -9d, duration: 7d}";
    let search = "--tpu-version=V6E --chip-count=8 --duration=7d";
    let book = format!("book train {search} --yes");
    for (rows, line) in [
        (&["Search"][..], &*format!("find {search}")),
        (&["Search", HELD], &format!("plan train {search}")),
        (&["Search", HELD, "Buy"], &book),
        (&["Search", HELD, "Buy", "Keep the ledger"], &format!("{book} --lock=gs://locks")),
        (&[HELD, "Read that ledger"], "spend --lock=gs://locks"),
        (&[HELD, "Cancel"], "cancel soon --yes"),
        (&[HELD, "Delete"], "future-reservations delete over --zone=us-east5-a --quiet"),
        (&[HELD, "See what is in use"], "status"),
        (&["See a reservation"], "status projects/lab/reservations/now"),
        (&[HELD, "Share"], "share now --vertex"),
        (&["Compare Spot"], "spot --gpu=l4 --gpu-count=4 --regions=eu"),
        (
            &["Search", HELD, "See what is in use", "Compare Spot"],
            "compare --gpu=h100 --gpu-count=8 --duration=2d",
        ),
    ] {
        let run = Lab::new(&format!("granted: {:?}\n{requests}", to(rows))).run(line).exits(0);
        assert!(!run.err.contains("warning"), "{line}: {}", run.err);
    }
}

#[test]
fn the_buyer_of_either_page_undoes_a_plan_that_loses_a_part() {
    let lost = "faults: [{route: insert, attempts: [2], outcome: error}]
inventory:
  - {zone: us-east4-b, hardware: a3-ultragpu-8g, count: 16, from: +10d, until: +40d}
  - {zone: europe-west1-b, hardware: a3-ultragpu-8g, count: 16, from: +40d}";
    let apply = |granted: Vec<String>| {
        let lab = Lab::new(&format!("granted: {granted:?}\n{lost}"));
        let file = lab.path("train.plan");
        let search = "--gpu=h200 --gpu-count=128 --duration=45d --max-parts=3";
        lab.run(&format!("plan train {search} --out={file}")).exits(0);
        (lab.run(&format!("apply {file} --yes")).exit, lab.holdings())
    };
    for granted in [in_policy_page("$booker"), to(&["Search", "See what is held", "Buy", "Cancel"])]
    {
        assert_eq!(apply(granted), (1, vec!["europe-west1-b CANCELLED".into()]));
    }
    assert_eq!(apply(in_role("roles/compute.futureReservationAdmin")).0, 4);
}

#[test]
fn the_row_on_quota_is_enough_to_read_it() {
    let granted = to(&["Compare Spot", "Read [quota"]);
    let quota = "quotas: [{metric: PREEMPTIBLE_NVIDIA_H100_GPUS, limit: 8}]";
    Lab::new(&format!("granted: {granted:?}\ncloud_quotas: true\n{quota}"))
        .run("spot --gpu=h100 --gpu-count=8 --regions=us-east4 --limit=1 --format='value(quota)'")
        .prints("enough\n");
}
