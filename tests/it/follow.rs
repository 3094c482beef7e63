//! After the purchase: `status` and `wait`.

use crate::support::CREATE;
use crate::support::lab::{Lab, capture, program};

const HELD: &str = "requests: [
    {name: gone, zone: us-east5-a, hardware: V6E, count: 8, start: +9d, duration: 7d, state: cancelled},
    {name: far, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 8, start: +45d, duration: 14d, share_with: [team]},
    {name: over, zone: us-east5-a, hardware: V6E, count: 8, start: -9d, duration: 7d},
    {name: running, zone: us-east5-b, hardware: V6E, count: 8, start: -1d, duration: 3d},
    {name: fresh, zone: us-east5-a, hardware: V6E, count: 64, start: +9d, duration: 7d, created: -20h}]";

#[test]
fn status_puts_what_is_urgent_first() {
    Lab::new(HELD).run("status").exits(0).says("For fresh the deadline errs early").prints(
        "\
NAME     HARDWARE           ZONE        STATE      USE         NEXT           CANCEL_BY         COST
fresh    64x V6E            us-east5-a  PROCURING              starts in 9d   Jan 01 04:00   $20,322
running  8x V6E             us-east5-b  FULFILLED  0/8 in use  ends in 2d     -               $1,089
far      8x a3-ultragpu-8g  us-east4-b  PROCURING              starts in 45d  Jan 16 00:00  $159,560
gone     8x V6E             us-east5-a  CANCELLED                             -                    -
over     8x V6E             us-east5-a  EXPIRED                               -               $2,541
",
    );
}

#[test]
fn only_our_own_default_table_is_narrowed_to_fit_a_terminal() {
    let lab = Lab::new(HELD);
    lab.run_typing("status --filter=name:f", "").exits(0).prints(
        "\
NAME   HARDWARE           ZONE        NOW            CANCEL_BY         COST
fresh  64x V6E            us-east5-a  starts in 9d   Jan 01 04:00   $20,322
far    8x a3-ultragpu-8g  us-east4-b  starts in 45d  Jan 16 00:00  $159,560
",
    );
    for line in ["status --format='table(name,selfLink,zone)'", "future-reservations list"] {
        let piped = lab.run(line).exits(0).out;
        assert!(piped.lines().any(|line| line.len() > 80));
        lab.run_typing(line, "").prints(&piped);
    }
}

#[test]
fn status_of_one_says_what_can_be_done_and_google_agrees() {
    for name in ["gone", "far", "over", "running", "fresh"] {
        let status = Lab::new(HELD).run(&format!("status {name} --format=json")).exits(0).json();
        for action in status[0]["actions"].as_array().unwrap() {
            let (verb, zone) =
                (action["action"].as_str().unwrap(), status[0]["zone"].as_str().unwrap());
            let flags = if verb == "update" { "--description=x" } else { "-q" };
            let run = Lab::new(HELD)
                .run(&format!("future-reservations {verb} {name} --zone={zone} {flags}"));
            assert_eq!(action["possible"], run.exit == 0, "{verb} {name}");
        }
    }
}

#[test]
fn a_command_that_the_demo_suggests_stays_in_the_demo() {
    let status = capture(program("--demo status pretrain --format=json")).exits(0).json();
    let cancel = status[0]["actions"][0]["command"].as_str().unwrap();
    capture(program(&format!("{} --yes", cancel.strip_prefix("gcap ").unwrap())))
        .exits(0)
        .says("simulated")
        .says("Nothing stays held under pretrain");
    capture(program(&format!("--demo {CREATE} --async")))
        .exits(0)
        .says("gcap --demo future-reservations describe train");
}

#[test]
fn status_shows_how_each_tool_uses_a_reservation() {
    let lab = Lab::new(HELD);
    lab.run("status fresh")
        .shows("[PROCURING]")
        .shows("errs early")
        .shows("RESERVATION_BOUND")
        .shows("--reservation=fresh ");
    for (tool, text) in [
        ("vm", "--reservation=projects/lab/reservations/far"),
        ("gke", "node-pools create"),
        ("slurm", "reservation_name: projects/lab/reservations/far\n  enable_placement: false"),
        ("xpk", "xpk cluster create"),
        ("SkyPilot", "the reservation is not ready"),
    ] {
        lab.run(&format!("status far --for={tool}")).exits(0).shows(text);
    }
    lab.run("status gone").exits(0).never_shows("gcloud compute");
    lab.run("status nothing").exits(1).says("no request or reservation named nothing");
    Lab::new(&format!("{HELD}\nunreachable: [us-east4-b]"))
        .run("status far")
        .exits(1)
        .says("incomplete");
}

#[test]
fn a_servers_text_stays_text_in_commands_and_calendars() {
    let item = r#"{name: "a;b,c\r\nEND:VEVENT", zone: us-east5-a, reservationName: "$(x)", timeWindow: {startTime: "2027-02-01T00:00:00Z", duration: {seconds: "9"}}}"#;
    let odd = "{name: odd, zone: us-east5-a, reservationName: '$(x)', specificSkuProperties: {totalCount: '1', instanceProperties: {machineType: n2}}}";
    let lab = Lab::with_faults(&format!(
        "{{route: list, patch: {{items: {{zones/us-east5-a: {{futureReservations: [{item}, {odd}]}}}}}}}}"
    ));
    lab.run("status odd").exits(0).never_shows("$(x)");
    let file = lab.run("status --format=ics").exits(0).shows(r"SUMMARY:a\;b\,c").out;
    assert_eq!(file.lines().filter(|line| *line == "END:VEVENT").count(), 1);
}

#[test]
fn wait_ends_at_once_on_a_later_state_or_a_dead_end() {
    let lab = Lab::new(HELD);
    lab.run("future-reservations wait running --for=approved").exits(0).says("FULFILLED");
    lab.run("future-reservations wait gone --for=approved").exits(1).says("CANCELLED");
    lab.run("future-reservations wait over --for=fulfilled").exits(1).says("EXPIRED");
    lab.run("future-reservations wait nothing --for=fulfilled --zone=us-east5-a")
        .exits(1)
        .says("deleted");
    assert_eq!(lab.elapsed(), 0.0);
}

#[test]
fn wait_polls_seldom_for_as_long_as_it_takes() {
    let outage: Vec<_> = (5..30).collect();
    let lab =
        Lab::new(&format!("{HELD}\nfaults: [{{route: get, attempts: {outage:?}, status: 503}}]"));
    let wait = lab.program("future-reservations wait fresh --for=FULFILLED");
    capture(wait.env("GCAP_TIMEOUT", "1m")).exits(0);
    assert!((0.0..=15.0).contains(&(lab.elapsed() - 9.0 * 86400.0)));
    assert!(lab.calls("get").len() < 9 * 24 + 50);
}

#[test]
fn wait_gives_up_at_its_deadline() {
    let lab = Lab::new(HELD);
    lab.run("future-reservations wait far --for=FULFILLED --timeout=2h")
        .exits(4)
        .says("still PROCURING");
    assert_eq!(lab.elapsed(), 7200.0);
}

#[test]
fn a_request_goes_from_book_to_delete_on_the_moved_clock() {
    let lab = Lab::new("start: 2030-06-01");
    let run = |line: &str| capture(lab.program(line).env("GCAP_EMULATOR", "1"));
    let state = || run("status train --format='value(state)'").out;
    let (wait, delete) = (
        "future-reservations wait train --for=FULFILLED",
        "future-reservations delete train --zone=us-east5-a -q",
    );
    run("book train --tpu-version=V6E --chip-count=512 --duration=90d --zones=us-east5-a --start-after=+10d --yes").exits(0).says("2030-06-11");
    run(&format!("{wait} --timeout=5")).exits(4);
    lab.advance("9d 23h 45m");
    assert_eq!(state(), "PROVISIONING\n");
    run("future-reservations cancel train --zone=us-east5-a").exits(1);
    lab.advance("15m");
    run(wait).exits(0);
    run(delete).exits(1);
    lab.advance("90d");
    assert_eq!(state(), "EXPIRED\n");
    run(wait).exits(1);
    run(delete).exits(0);
    assert!(lab.holdings().is_empty());
}
