//! gcap under gcloud's name, and gcloud's words under gcap's.

use crate::support::sandbox::Sandbox;

const CAPACITY: &str = "advice capacity --provisioning-model=FLEX_START --size=1 --region=us-east5 \
    --target-distribution-shape=ANY --max-run-duration=1d --dry-run";

#[cfg(unix)]
mod linked {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use crate::support::Run;
    use crate::support::sandbox::{BINARY, Sandbox};

    /// With these folders on the PATH. gcap is in `link`, and behind a script in `wrapper`.
    fn run(folders: &[&str], line: &str) -> Run {
        let mut home = Sandbox::new();
        let link = home.path("link/gcloud");
        fs::create_dir(home.path("link")).unwrap();
        symlink(BINARY, &link).unwrap();
        home.write("plain/gcloud", "not a program");
        for (name, script) in [
            ("real/gcloud", "printf '<%s>' \"$@\"; exit 42".into()),
            ("wrapper/gcloud", format!("'{}' \"$@\"", link.display())),
        ] {
            let file = home.write(name, format!("#!/bin/sh\n{script}\n"));
            fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let path = std::env::join_paths(folders.iter().map(|name| home.path(name))).unwrap();
        home.set("PATH", path.display());
        home.command(link.to_str().unwrap(), line).output().unwrap().into()
    }

    #[test]
    fn what_gcap_lacks_goes_on_untouched() {
        let folders = ["link", "plain", "wrapper", "real"];
        run(&folders, "config get-value 'a b' ''").exits(42).prints("<config><get-value><a b><>");
        for line in [
            "",
            "--version",
            "status",
            "future-reservations list",
            "beta compute advice unheard-of",
            "compute future-reservations --help",
            "--project advice compute instances list",
            "compute instances list --flags-file=missing.yaml",
        ] {
            run(&folders, line).exits(42);
        }
    }

    #[test]
    fn what_gcap_has_it_serves() {
        let line = "--project lab beta compute --quiet future-reservations list --dry-run";
        run(&["link", "real"], line).exits(0).shows("/projects/lab/aggregated/");
    }

    #[test]
    fn a_read_with_a_format_that_gcap_lacks_goes_on_and_a_change_never_does() {
        let advice = "advice calendar-mode --tpu-version=V6E --region=us-east5 --chip-count";
        let on_one = "x --zone=us-east5-a --format=object";
        for (line, exit) in [
            ("future-reservations list --format=object".into(), 42),
            ("future-reservations list --filter='name~(?=a)'".into(), 42),
            (format!("future-reservations describe {on_one}"), 42),
            (format!("{advice}=4 --format=object"), 42),
            (format!("{advice}=3 --format=object"), 2),
            ("future-reservations list --format=object --demo".into(), 2),
            (format!("future-reservations cancel {on_one}"), 2),
            (format!("future-reservations delete {on_one} --quiet"), 2),
            (format!("future-reservations update {on_one} --description=x"), 2),
            (format!("{} --format=object", crate::support::CREATE), 2),
        ] {
            run(&["link", "real"], &format!("beta compute {line}")).exits(exit);
        }
        run(&["link"], "compute future-reservations list --format=object")
            .exits(2)
            .says("--format");
    }

    #[test]
    fn it_never_calls_itself() {
        run(&["link", "wrapper", "link"], "config list").exits(127).says("no other gcloud");
        run(&["link"], "compute future-reservations list").exits(1).says("no credentials");
    }
}

#[test]
fn under_its_own_name_it_says_whose_command_it_is() {
    let home = Sandbox::new();
    for line in ["compute instances list", "beta compute tpus list", "config get-value project"] {
        home.run(&format!("{line} --quiet")).exits(2).says(&format!("not have `gcloud {line}`"));
    }
    home.run("compute future-reservation list").exits(2).says("`compute future-reservations`");
}

#[test]
fn alpha_calls_the_alpha_api_unless_the_endpoint_is_overridden() {
    let mut home = Sandbox::new();
    let ask = format!("{CAPACITY} --instance-selection=machine-type=g2-standard-8,rank=1");
    home.run(&format!("alpha compute {ask}")).shows("127.0.0.1:9/compute/beta/");
    home.unset("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE");
    home.run(&format!("alpha compute {ask}")).shows(".com/compute/alpha/").never_shows("warning");
    home.run(&format!("beta compute {ask}"))
        .shows(".com/compute/beta/")
        .says("--max-run-duration: only the alpha API")
        .says("rank: only the alpha API");
}

#[test]
fn a_selection_takes_any_key_as_gcloud_does() {
    let (home, selection) =
        (Sandbox::new(), "--instance-selection=name=a,machine-type=n1-standard-8");
    home.run(&format!("{CAPACITY} {selection},colour=red")).exits(0).says("`colour` is left out");
    home.run(&format!("{CAPACITY} {selection} {selection}")).exits(2).says("the same name");
    home.run(&format!("{CAPACITY} {selection},accelerator-count=2")).exits(2);
}
