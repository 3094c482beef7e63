//! Every `console` block in the docs shows what the demo prints at a terminal of 80 by 24.

use std::fs;
use std::io::{self, Read, Write};

use super::{assert_current, blocks, path};
use crate::support::lab::{Capture, capture, program};

const POLICY: &str = "tests/fixtures/version-1.policy.yaml";

/// Answers a question with yes, and echoes that as a terminal does.
struct Typist {
    screen: Capture,
    keys: &'static [u8],
}

impl Read for Typist {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.keys.read(buffer)?;
        self.screen.write(&buffer[..count])
    }
}

/// The files that a command writes go into `folder`, and are shown without it.
fn screen(command: &str, folder: &str) -> String {
    let (variables, line) = command.split_once("gcap ").unwrap();
    let line = line.replace("\\\n", "").replace("train.plan", &format!("{folder}train.plan"));
    let line = line.replace("--record=", &format!("--record={folder}"));
    let policy = variables.contains("GCAP_POLICY").then_some(POLICY);
    let screen = Capture::default();
    let program = policy.iter().fold(program(&line), |program, it| program.env("GCAP_POLICY", *it));
    let typist = Typist { screen: screen.clone(), keys: b"y\n" };
    let exit = program.terminal(typist).streams(screen.clone(), screen.clone()).run();
    let shows_an_error = policy.is_some() || line.contains("--message-format");
    assert_eq!(exit != 0, shows_an_error, "{line}\n{}", screen.text());
    let text = screen.text().replace(folder, "").replace(POLICY, "policy.yaml");
    text.lines()
        .filter(|line| !line.contains("demo: this answer"))
        .flat_map(|it| [it, "\n"])
        .collect()
}

#[test]
fn the_output_in_the_docs_is_the_demos() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().to_str().unwrap().replace('\\', "/") + "/";
    let docs = fs::read_dir(path("docs"))
        .unwrap()
        .map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    for page in docs.chain(["README.md".into()]) {
        let mut text = fs::read_to_string(path(&page)).unwrap();
        for block in blocks(&page, "console") {
            let lines = block.lines().position(|line| !line.ends_with('\\')).unwrap() + 1;
            let command = String::from_iter(block.split_inclusive('\n').take(lines));
            assert!(command.contains("gcap --demo "), "{command}");
            text = text.replace(&block, &(command.clone() + &screen(&command, &folder)));
        }
        assert_current(&page, &text);
    }
}

#[test]
fn the_readmes_picture_is_the_demos() {
    let map = capture(program("--demo map --gpu=h200 --format=svg")).exits(0);
    assert_current("docs/map.svg", &map.out);
}

#[test]
fn the_sample_policy_is_the_one_that_the_output_was_made_with() {
    let rules = |text: &str| serde_yaml::from_str::<serde_yaml::Value>(text).unwrap();
    let fixture = fs::read_to_string(path(POLICY)).unwrap();
    assert_eq!(rules(&blocks("docs/policy.md", "yaml")[0]), rules(&fixture));
}
