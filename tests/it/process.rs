//! What only a real process shows: signals and pipes.

#[cfg(unix)]
use crate::support::CREATE;
use crate::support::Run;
use crate::support::lab::Lab;
use crate::support::sandbox::{BINARY, Sandbox};

#[cfg(unix)]
fn send(signal: &str, child: &std::process::Child) {
    let kill = format!("kill -{signal} {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_ends_a_run_whose_messages_nobody_reads_and_nohup_is_respected() {
    let message = "x".repeat(500_000);
    let lab = Lab::with_faults(&format!("{{status: 503, message: {message}}}"));
    let ignoring = format!(r#"-c 'trap "" HUP; exec "$0" status --log-http' {BINARY}"#);
    let sandbox = Sandbox::at(&lab.address);
    let mut child = sandbox.command("/bin/sh", &ignoring).spawn().unwrap();
    // The reply is far larger than the pipe, so the run is stuck once it has begun to log it.
    std::io::Read::read_exact(child.stderr.as_mut().unwrap(), &mut [0; 4096]).unwrap();
    send("HUP", &child);
    send("TERM", &child);
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[cfg(unix)]
#[test]
fn a_signal_says_what_may_be_under_way() {
    // A child inherits a signal that is ignored, as under `nohup`, but not one that is handled.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let hangup = tokio::signal::unix::SignalKind::hangup();
    let _handler = runtime.block_on(async { tokio::signal::unix::signal(hangup) }).unwrap();
    let interrupt = |command: &str, route, signal| {
        let lab = Lab::with_faults(
            "{route: insert, outcome: pending}, {route: list, status: 503, retry_after: 60}",
        );
        let mut sandbox = Sandbox::at(&lab.address);
        let child = sandbox.set("GCAP_EMULATOR", 1).command(BINARY, command).spawn().unwrap();
        while lab.calls(route).is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        send(signal, &child);
        Run::from(child.wait_with_output().unwrap())
    };
    interrupt(CREATE, "get", "INT").exits(130).says("describe train --zone=us-east5-a");
    interrupt(CREATE, "insert", "TERM").exits(143).says("may have been made");
    let hung_up = interrupt(&format!("{CREATE} --message-format=json"), "insert", "HUP").exits(129);
    assert_eq!(crate::messages::last_message(&hung_up)["requests"][0]["name"], "train");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("run.har");
    let status = format!("status --record={}", file.display());
    interrupt(&status, "list", "INT").exits(130).says("no change is under way");
    assert!(std::fs::read_to_string(file).unwrap().contains("aggregated/futureReservations"));
}

#[test]
fn a_closed_standard_output_ends_quietly_and_hides_no_failure() {
    let run = |lab: Lab| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let sandbox = Sandbox::at(&lab.address);
        Run::from(
            sandbox
                .command(BINARY, "future-reservations list --format=json")
                .stdout(writer)
                .output()
                .unwrap(),
        )
    };
    assert_eq!(run(Lab::new("{}")).exits(0).err, "");
    run(Lab::new("unreachable: [us-east5-a]")).exits(1);
    Lab::with_faults("{drop: before}")
        .run("future-reservations list")
        .exits(1)
        .says("no complete reply");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_after_a_purchase_is_not_exit_1() {
    let (sandbox, full) = (Sandbox::new(), || std::fs::File::create("/dev/full").unwrap());
    let run =
        |line: &str| Run::from(sandbox.command(BINARY, line).stdout(full()).output().unwrap());
    run(&format!("--demo {CREATE} --format=json")).exits(4).says("the change was made");
    run("--demo status").exits(1).says("cannot write");
}
