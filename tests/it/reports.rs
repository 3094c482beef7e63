//! What others have reported of the live API, each taught to the emulator or to a server.

use serde_json::json;

use crate::support::lab::{Lab, capture, program_at};
use crate::support::sandbox::Sandbox;
use crate::support::server::{Server, refusal, reply};
use crate::support::{BOOK, CREATE, TWO_ZONES};

#[test]
fn a_plain_text_refusal_by_cloud_storage_names_the_role() {
    let lab = Lab::new(&format!("{TWO_ZONES}\ndenied: [storage.objects.get]"));
    let run = lab.run(&format!("{BOOK} --lock=gs://locks")).exits(1);
    run.says("roles/storage.objectUser").never_shows("network");
}

#[test]
fn a_token_with_too_few_scopes_gets_a_remedy_and_is_not_kept() {
    let server = Server::new(|seen| match seen.path.rsplit('/').next() {
        Some("email") => reply(200, "vm@lab.iam.gserviceaccount.com"),
        Some("token") => reply(200, json!({"access_token": "made-up", "expires_in": 3600})),
        _ => refusal(
            403,
            "insufficientPermissions",
            "Request had insufficient authentication scopes.",
        ),
    });
    let mut home = Sandbox::at(&server.address);
    home.unset("CLOUDSDK_AUTH_ACCESS_TOKEN").set("GCE_METADATA_HOST", &server.address);
    home.unset("CLOUDSDK_CORE_CHECK_GCE_METADATA");
    for tokens in [1, 2] {
        home.run("future-reservations list").exits(1).says("--scopes=cloud-platform");
        assert_eq!(server.seen("/token").len(), tokens);
    }
}

#[test]
fn the_metadata_server_is_asked_for_a_project_only_where_none_is_set() {
    let server = Server::new(|seen| {
        let mut reply =
            reply(200, if seen.path.ends_with("/project-id") { "of-the-vm" } else { "{}" });
        reply.headers_mut().insert("Metadata-Flavor", "Google".try_into().unwrap());
        reply
    });
    let run = |project: &str, may_ask: &str, line| {
        let program = program_at(&server.address, line).env("GCE_METADATA_HOST", &server.address);
        let program = program.env("CLOUDSDK_CORE_PROJECT", project);
        capture(program.env("CLOUDSDK_CORE_CHECK_GCE_METADATA", may_ask))
    };
    run("lab", "", "status").exits(0);
    run("", "", "status --projects=lab").exits(0);
    run("", "false", "status").exits(2).says("--project");
    assert!(server.seen("/project-id").is_empty());
    run("", "", "future-reservations list").exits(0);
    assert_eq!(server.seen("/of-the-vm/aggregated/futureReservations").len(), 1);
}

#[test]
fn a_refusal_to_share_names_the_organization_policy() {
    let held = "requests: [{name: x, zone: us-east5-a, hardware: V6E, count: 4, start: +9d, duration: 7d}]";
    let refusing = |message| {
        Lab::new(&format!(
            "{held}\nfaults: [{{route: share, status: 412}}, {{route: insert, status: 400, message: {message}}}]"
        ))
    };
    let (policy, lab) =
        ("compute.sharedReservationsOwnerProjects", refusing("May not own shared reservations"));
    lab.run("share x --add-projects=team").exits(1).says(policy);
    lab.run(&format!("{BOOK} --share-with=team")).exits(1).says(policy);
    refusing("overlapping shared projects is not allowed").run(CREATE).exits(1).never_shows(policy);
}

#[test]
fn a_workload_type_goes_only_to_the_tpus_that_take_one() {
    let lab = Lab::new(TWO_ZONES);
    let book = BOOK.replace("V6E", "V5E,V6E").replace("us-east5", "us");
    lab.run(&format!("{book} --workload-type=BATCH")).exits(0).never_shows("failed");
    for call in lab.calls("calendarMode").iter().chain(&lab.calls("insert")) {
        let body = call["body"].to_string();
        assert_eq!(body.contains("BATCH"), body.contains("CT5LP"), "{body}");
    }
    lab.run(&format!("{CREATE} --workload-type=BATCH --zone=us-east5-b"))
        .exits(1)
        .says("leave it out");
}

#[test]
fn vms_that_are_not_assured_are_neither_idle_nor_started() {
    let held = "requests: [{name: x, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8, start: -1d, duration: 7d}]";
    for (in_use, idle, recipe) in [(6, 0.0, "nothing to start"), (5, 59.36, "--count=1 ")] {
        let lab =
            Lab::new(&format!("{held}\nuse: [{{reservation: x, count: {in_use}, assured: 6}}]"));
        let row = &lab.run("status x --format=json").exits(0).shows(recipe).json()[0];
        assert_eq!((&row["unavailable"], &row["idleUsdPerHour"]), (&json!(2), &json!(idle)));
        lab.run("status").shows("in use, 2 unavailable");
    }
}

#[test]
fn a_reservations_name_leads_to_its_request() {
    let lab = Lab::new("approval: 0");
    lab.run(&format!("{CREATE} --reservation-name=pool")).exits(0);
    lab.run("status pool --format='value(name)'").exits(0).prints("train\n");
    lab.run("share pool --vertex").exits(0).says("train in us-east5-a");
    lab.run("cancel pool --yes").exits(1);
    let elsewhere =
        CREATE.replace("create train", "create other").replace("us-east5-a", "us-central1-b");
    lab.run(&format!("{elsewhere} --reservation-name=pool")).exits(0);
    lab.run("share pool --no-vertex").exits(2).says("--zone");
    lab.run("share pool --no-vertex --zone=us-east5-a").exits(0);
}
