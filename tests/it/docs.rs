//! The docs and the help say what the program does. `GCAP_BLESS=1` rewrites the generated pages.

use std::fs;
use std::path::PathBuf;

use crate::support::lab::{capture, program};
use crate::support::sandbox::Sandbox;

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), name].iter().collect()
}

/// The fenced blocks of one language in a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(path(page)).unwrap();
    text.split("```")
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.into()))
        .collect()
}

/// The help of `command` and of every command below it.
fn helps(command: &str) -> Vec<(String, String)> {
    let help = capture(program(&format!("{command} --help"))).exits(0).out;
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let below: Vec<_> = names.flat_map(|name| helps(&format!("{command} {name}"))).collect();
    [(command.into(), help)].into_iter().chain(below).collect()
}

#[track_caller]
fn assert_current(page: &str, text: &str) {
    if std::env::var_os("GCAP_BLESS").is_some() {
        fs::write(path(page), text).unwrap();
    }
    assert!(
        fs::read_to_string(path(page)).unwrap() == text,
        "{page} is stale: run GCAP_BLESS=1 cargo test docs"
    );
}

#[test]
fn the_command_reference_is_the_help() {
    let mut page =
        "# Commands\n\nThe help of each command. The global flags, shown once, apply to all.\n"
            .to_owned();
    for (command, help) in helps("") {
        let parts = help
            .split("\n\n")
            .filter(|part| command.is_empty() || !part.starts_with("Global flags:"));
        page += &format!(
            "\n## gcap{command}\n\n```text\n{}```\n",
            parts.collect::<Vec<_>>().join("\n\n")
        );
    }
    assert_current("docs/commands.md", &page);
}

#[test]
fn the_limits_page_is_the_table() {
    let page = fs::read_to_string(path("docs/limits.md")).unwrap();
    assert_current(
        "docs/limits.md",
        &page.replace(&blocks("docs/limits.md", "text")[0], &capture(program("limits")).out),
    );
}

#[test]
fn every_commands_help_has_examples_that_work() {
    for (command, help) in helps("") {
        let examples =
            help.split_once("Examples:\n").unwrap_or_else(|| panic!("none for{command}")).1;
        assert!(examples.lines().all(|line| line.len() <= 80), "too wide for{command}");
        let home = Sandbox::new();
        for example in examples.split("\n\n").next().unwrap().replace("\\\n", "").lines() {
            let arguments = example.strip_prefix("  gcap ").unwrap();
            let (name, flags) = arguments.split_once(' ').unwrap_or((arguments, ""));
            match name {
                "emulator" => assert!(home.emulator(flags).1.starts_with("127.0.0.1:")),
                "man" => drop(home.run(arguments).exits(0)),
                _ => drop(home.run(&format!("--demo {arguments}")).exits(0)),
            }
        }
    }
}

#[test]
fn the_readme_shows_real_output_and_commands_that_work() {
    let shown = &blocks("README.md", "console")[0];
    let (command, output) = shown.strip_prefix("$ gcap ").unwrap().split_once('\n').unwrap();
    let run = capture(program(command)).exits(0);
    let page = fs::read_to_string(path("README.md")).unwrap();
    assert_current("README.md", &page.replace(output, &run.out));
    assert!(run.out.lines().count() > 5);

    let script = blocks("README.md", "sh").concat().replace("\\\n", "");
    let demos: Vec<_> =
        script.lines().filter_map(|line| line.find("--demo ").map(|at| &line[at..])).collect();
    assert!(demos.len() > 1);
    for demo in demos {
        assert_ne!(Sandbox::new().run(demo).exits(0).out, "");
    }
}

#[test]
fn the_guides_commands_and_the_sample_catalog_work() {
    let home = Sandbox::new();
    let steps = blocks("docs/guide.md", "yaml").concat().replace("      - run: ", "");
    let script = blocks("docs/guide.md", "sh").concat() + &steps;
    // The demo holds no `train` but has a request of each kind, and would wait for ever.
    let lines = script.lines().filter_map(|line| line.strip_prefix("gcap ")?.split(" > ").next());
    for line in lines.filter(|line| !line.contains(" wait ")) {
        let line =
            line.replace("status train", "status eval").replace("share train", "share finetune");
        let consent = if line.starts_with("book") { "--yes" } else { "" };
        home.run(&format!("--demo {line} {consent}")).exits(0);
    }
    home.write("ours.yaml", &blocks("docs/limits.md", "yaml")[0]);
    home.run("limits --catalog=ours.yaml").exits(0).shows("4 R100");
}

#[cfg(unix)]
mod scripts {
    use super::*;
    use crate::support::Run;
    use crate::support::lab::Lab;
    use crate::support::sandbox::BINARY;

    /// Stands in for `curl -fsS URL -d BODY` on a machine that lacks it.
    const WITHOUT_CURL: &str = r#"command -v curl || curl() {
        IFS=/: read -r _ _ _ host port path <<< "$2"
        exec 3<> "/dev/tcp/$host/$port"
        printf 'POST /%s HTTP/1.0\r\nContent-Length: %s\r\n\r\n%s' "$path" "${#4}" "$4" >&3
        cat <&3
    }
    "#;

    fn bash(mut home: Sandbox, script: &str) -> Run {
        let folder = std::path::Path::new(BINARY).parent().unwrap().display();
        home.set("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
            .write("script.sh", script);
        home.command("bash", "script.sh").output().unwrap().into()
    }

    #[test]
    fn the_emulators_ci_recipe_passes() {
        let home = Sandbox::new();
        home.write("scenario.yaml", &blocks("docs/emulator.md", "yaml")[0]);
        bash(home, &(WITHOUT_CURL.to_owned() + &blocks("docs/emulator.md", "bash")[0]))
            .exits(0)
            .shows("The rehearsal passed.");
    }

    #[test]
    fn the_idle_alert_speaks_only_while_something_is_idle() {
        let held = "requests: [{name: tune, zone: us-east5-a, hardware: V6E, count: 4, start: -1d, duration: 7d}]";
        for (count, alert) in [(1, "tune: 1 of 4 in use, idle at $5.67 an hour\n"), (4, "")] {
            let lab = Lab::new(&format!("{held}\nuse: [{{reservation: tune, count: {count}}}]"));
            let mut home = Sandbox::at(&lab.address);
            home.set("GCAP_EMULATOR", 1);
            let run = bash(home, &blocks("docs/guide.md", "bash")[1]).exits(0).prints(alert);
            assert_eq!(run.err, "");
        }
    }

    #[test]
    fn the_line_that_links_gcap_as_gcloud_works() {
        let script = blocks("docs/gcloud.md", "bash")[0].clone()
            + "gcloud compute future-reservations list --dry-run";
        bash(Sandbox::new(), &script).exits(0).shows("GET http://127.0.0.1:9/");
    }

    #[test]
    fn the_script_for_exit_statuses_takes_the_right_branch() {
        for (scenario, exit, text) in [
            ("approval: 0", 0, "Booked"),
            ("inventory: []", 0, "No capacity"),
            ("faults: [{route: insert, status: 403}]", 1, "Nothing was bought"),
            ("faults: [{route: insert, outcome: pending}]", 4, "Unknown"),
        ] {
            let mut home = Sandbox::at(&Lab::new(scenario).address);
            home.set("GCAP_EMULATOR", 1).set("GCAP_TIMEOUT", if exit == 4 { "2" } else { "" });
            bash(home, &blocks("docs/promises.md", "bash")[0]).exits(exit).shows(text);
        }
    }
}
