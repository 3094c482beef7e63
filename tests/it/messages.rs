//! `--message-format=json`: what a script can read of standard error.

use serde_json::{Value, json};

use crate::support::lab::{Lab, capture, program};
use crate::support::{BOOK, CREATE, Run, TWO_ZONES};

const JSON: &str = "--message-format=json";

#[track_caller]
pub fn last_message(run: &Run) -> Value {
    let all = run.err.lines().map(|line| serde_json::from_str::<Value>(line).expect(line));
    let mut all = Vec::from_iter(all);
    assert!(all.iter().all(|one| one["level"].is_string() && one["message"].is_string()));
    let last = all.pop().unwrap();
    assert!(all.iter().all(|one| one["level"] != "error"));
    assert_eq!(last["exit"].as_i64(), (run.exit != 0).then_some(run.exit.into()), "{last}");
    last
}

#[test]
fn a_usage_error_is_json_however_the_format_was_named() {
    let lab = Lab::new("{}");
    std::fs::write(lab.path("flags"), "--message-format: JSON").unwrap();
    for line in [
        format!("book --nonsense {JSON}"),
        "--message-format json nonsense".into(),
        format!("{JSON} status --flags-file=missing"),
        format!("{JSON} status --format='table(\u{202e}'"),
        format!("find --flags-file={}", lab.path("flags")),
        format!("{JSON} future-reservations"),
    ] {
        let run = capture(program(&line)).exits(2).never_shows("\u{202e}");
        assert_eq!(last_message(&run)["requests"], json!([]));
    }
    let under = |format, line| capture(program(line).env("GCAP_MESSAGE_FORMAT", format));
    last_message(&under("json", "status --nonsense"));
    under("json", "status --nonsense --message-format=text").says("error: ");
    under("xml", "status").exits(2).says("GCAP_MESSAGE_FORMAT");
}

#[test]
fn an_unknown_outcome_gives_the_request_and_its_id() {
    for line in [BOOK, CREATE] {
        let lab = Lab::new(&format!("{TWO_ZONES}\nfaults: [{{route: insert, outcome: pending}}]"));
        let last = last_message(&lab.run(&format!("{line} {JSON} --log-http")).exits(4));
        let id = &lab.calls("insert")[0]["query"]["requestId"];
        assert_eq!(
            last["requests"],
            json!([{"name": "train", "zone": "us-east5-a", "requestId": id}])
        );
        assert!(last["hints"][0].as_str().unwrap().contains("describe train"));
    }
}

#[test]
fn what_stays_held_is_listed() {
    let lab = Lab::new(
        "requests: [{name: soon, zone: us-east5-a, hardware: V6E, count: 4, start: +1d, duration: 7d}]",
    );
    let last = last_message(&lab.run(&format!("cancel soon --yes {JSON}")).exits(5));
    assert_eq!(last["requests"], json!([{"name": "soon", "zone": "us-east5-a"}]));
}

#[test]
fn standard_output_does_not_change() {
    for line in ["status", "find --gpu=h200 --gpu-count=64 --duration=7d", "map --gpu=h200"] {
        let [text, json] =
            ["", JSON].map(|format| capture(program(&format!("--demo {line} {format}"))));
        last_message(&json.prints(&text.out));
    }
}

#[test]
fn a_prompt_is_a_message_too() {
    let lab = Lab::new(TWO_ZONES);
    let run =
        lab.run_typing(&BOOK.replace("--yes", JSON), "n\n").exits(1).says(r#"{"level":"prompt""#);
    last_message(&run);
}
