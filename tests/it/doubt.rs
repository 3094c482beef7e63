//! "Nothing was bought", "done" and "no capacity" each need proof.

use serde_json::json;

use crate::support::lab::{Lab, capture, program_at};
use crate::support::server::{Server, reply};
use crate::support::{BOOK, CREATE, TWO_ZONES};

const FIND: &str = "find --tpu-version=V6E --chip-count=64 --duration=7d --regions=us-east5";
const ONCE: &str = "--request-id=0d3f005d-f952-4fce-96f2-6af25e1591eb";

fn lab(more: &str) -> Lab {
    Lab::new(&format!("{TWO_ZONES}\n{more}"))
}

#[test]
fn doubt_is_exit_0_or_4_and_never_leads_to_a_second_zone() {
    let faults = [
        "{route: insert, status: 408, commit: X}",
        "{route: insert, status: 499, commit: X}",
        "{route: insert, outcome: internal, commit: X}",
        "{route: insert, attempts: [1], status: 500, commit: X}, {route: insert, status: 400}",
    ];
    for (fault, commits) in faults.into_iter().flat_map(|fault| [(fault, true), (fault, false)]) {
        let faults = fault.replace('X', &commits.to_string());
        let lab = lab(&format!("read_lag: 9s\nfaults: [{faults}]"));
        lab.run(BOOK)
            .exits(if commits { 0 } else { 4 })
            .never_shows("nothing was bought")
            .never_shows("us-east5-b");
    }
}

#[test]
fn a_reused_request_id_is_no_success() {
    let lab = lab("");
    lab.run(&format!("{CREATE} {ONCE}")).exits(0);
    lab.sleep(3600);
    lab.run(&format!("{CREATE} {ONCE}")).exits(0);
    for other in
        ["--chip-count=8", "--start-time=+11d", "--description=new", "--reservation-name=b"]
    {
        lab.run(&format!("{CREATE} {ONCE} {other}")).exits(1).says("seen this request ID");
    }
    lab.run(&format!("{} {ONCE}", CREATE.replace("train", "other"))).exits(1);
    lab.run(&format!("{} {ONCE} --zones=us-east5-a", BOOK.replace("train", "other"))).exits(1);

    let lab = Lab::new(
        "requests: [{name: d, zone: us-west1-a, hardware: n2-standard-4, count: 8, start: +70d, duration: 7d, calendar: false}]",
    );
    let update = format!("future-reservations update d --zone=us-west1-a {ONCE} --total-count");
    lab.run(&format!("{update}=9")).exits(0);
    lab.run(&format!("{update}=10")).exits(1).says("was not updated");
}

#[test]
fn a_request_that_is_stored_otherwise_or_partly_delivered_is_exit_5() {
    for patch in
        ["reservationName: other", "status: {procurementStatus: FAILED_PARTIALLY_FULFILLED}"]
    {
        lab(&format!("faults: [{{route: get, patch: {{{patch}}}}}]")).run(BOOK).exits(5);
    }
}

#[test]
fn a_proxys_json_is_no_answer() {
    for body in [json!({"message": "Sign in"}), json!({"kind": "Status", "items": []})] {
        let proxy = Server::new(move |_| reply(200, &body));
        let spot = "spot --machine-types=n2-standard-2 --size=1 --regions=us-east5";
        for line in [FIND, BOOK, spot, "status", "future-reservations list", "doctor"] {
            capture(program_at(&proxy.address, line)).exits(1).says("unusable");
        }
    }
}

#[test]
fn advice_that_does_not_answer_the_question_is_a_failure() {
    let window = |zone, start, end| {
        format!(
            "location: zones/{zone}, startTime: '2027-{start}T00:00:00Z', endTime: '2027-{end}T00:00:00Z'"
        )
    };
    for spec in [
        "otherLocations: {zones/us-east5-a: {status: PONDERING}}".into(),
        "otherLocations: {zones/us-east5-a: {}}".into(),
        "startTime: '2027-02-01T00:00:00Z'".into(),
        window("us-east5-a", "12-01", "12-08"),
        window("us-east5-a", "01-01", "01-08"),
        window("us-east5-a", "02-01", "02-03"),
        window("us-west1-a", "02-01", "02-08"),
    ] {
        let lab = Lab::with_faults(&format!(
            "{{route: calendarMode, patch: {{recommendations: [{{recommendationsPerSpec: {{spec: {{{spec}}}}}}}]}}}}"
        ));
        for line in [FIND, BOOK] {
            lab.run(line).exits(1).says("there may be capacity").prints("");
        }
    }
}

#[test]
fn an_outage_that_outlasts_the_last_start_is_a_failure() {
    let wait = "--start-before=+7h --wait-for-capacity=12h";
    Lab::with_faults("{status: 503}").run(&format!("{FIND} {wait}")).exits(1);
    let outage: Vec<_> = (1..1500).collect();
    Lab::with_faults(&format!("{{route: list, attempts: {outage:?}, status: 503}}"))
        .run(&format!("{BOOK} {wait}"))
        .exits(1);
    Lab::new("inventory: []").run(&format!("{FIND} {wait}")).exits(3);
}

#[test]
fn without_the_right_to_read_operations_the_request_is_followed() {
    let denied = "denied: [zoneOperations.get]";
    lab(&format!("{denied}\nread_lag: 4m")).run(BOOK).exits(0).says("compute.zoneOperations.get");
    let failing = lab(&format!("{denied}\nfaults: [{{route: insert, outcome: error}}]"));
    failing.run(BOOK).exits(4).says("without compute.zoneOperations.get");
    assert_eq!((failing.calls("operation").len(), failing.elapsed().round()), (1, 300.0));
}

#[test]
fn a_refusal_that_no_zone_can_cure_ends_the_run() {
    for refusal in [
        "status: 412, message: You are not eligible for using the Future Reservations feature",
        "status: 400, message: The project must belong to an organization",
        "status: 400, message: Invalid value for field 'resource.shareSettings.projectMap'",
    ] {
        let lab = lab(&format!("faults: [{{route: insert, {refusal}}}]"));
        lab.run(&format!("{BOOK} --wait-for-capacity=1h")).exits(1);
        assert_eq!(lab.calls("insert").len(), 1, "{refusal}");
    }
}

#[test]
fn one_refused_model_does_not_end_the_wait_for_the_others() {
    let lab = Lab::new(
        "inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8, from: +60d 1h}]
faults: [{route: calendarMode, attempts: [1], status: 400}]",
    );
    lab.run("find --machine-type=a4-highgpu-8g,a3-ultragpu-8g --vm-count=8 --duration=7d --regions=us-east4 --wait-for-capacity=2h").exits(0);
}

#[test]
fn wait_without_a_zone_outlasts_an_outage() {
    let (outage, wait) = (Vec::from_iter(1..100), "future-reservations wait train --for=APPROVED");
    let lab = lab(&format!("faults: [{{route: list, attempts: {outage:?}, status: 503}}]"));
    lab.run(CREATE).exits(0);
    lab.run(&format!("{wait} --timeout=10")).exits(4);
    lab.run(wait).exits(0);
}

#[test]
fn a_request_that_is_stored_otherwise_after_a_lost_reply_is_exit_4() {
    for lost in ["drop: after", "status: 503, commit: true", "outcome: internal, commit: true"] {
        for stored in ["reservationName: other", "timeWindow: {duration: {seconds: '90000'}}"] {
            let faults = format!("{{route: insert, {lost}}}, {{route: get, patch: {{{stored}}}}}");
            let lab = lab(&format!("honour_request_ids: false\nfaults: [{faults}]"));
            lab.run(CREATE).exits(4).says("not as it was sent").never_shows("nothing was bought");
        }
    }
}
