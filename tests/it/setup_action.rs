//! The setup action's script, against a release on loopback. It needs curl and tar.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use ring::digest::{SHA256, digest};

use crate::support::Run;
use crate::support::sandbox::Sandbox;
use crate::support::server::{Reply, Server, reply};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.github/actions/setup/install.sh");

struct Release {
    home: Sandbox,
    name: String,
    archive: Vec<u8>,
    sum: String,
}

impl Release {
    fn new() -> Self {
        let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
        let name = format!("gcap-v1.2.3-{}-{system}", std::env::consts::ARCH);
        let mut home = Sandbox::new();
        home.set("PATH", std::env::var("PATH").unwrap());
        let program = home.write(&format!("{name}/bin/gcap"), "#!/bin/sh\necho gcap 1.2.3\n");
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
        let archive = home.command("tar", &format!("-czf - {name}")).output().unwrap().stdout;
        let sum = digest(&SHA256, &archive).as_ref().iter().map(|it| format!("{it:02x}")).collect();
        Self { home, name: name + ".tar.gz", archive, sum }
    }

    /// Serves the archive with this list of sums, and says whether the program was installed.
    fn install(&self, version: &str, sums: String) -> (Run, bool) {
        let (path, archive) = (format!("/v1.2.3/{}", self.name), self.archive.clone());
        let server = Server::new(move |seen| match &*seen.path {
            "/v1.2.3/SHA256SUMS" => reply(200, &sums),
            asked if asked == path => Reply::new(archive.clone().into()),
            _ => reply(404, ""),
        });
        let line = format!("'{SCRIPT}' http://{}/ '{version}' 'my tools'", server.address);
        let run = self.home.command("bash", &line).output().unwrap().into();
        (run, self.home.path("my tools/gcap").exists())
    }

    fn listed(&self, sum: &str) -> String {
        format!("{}  {}.other\n{sum}  {}\n", "0".repeat(64), self.name, self.name)
    }
}

#[test]
fn a_release_is_installed_however_its_version_is_spelled() {
    let release = Release::new();
    for version in ["1.2.3", " v1.2.3"] {
        let (run, is_installed) = release.install(version, release.listed(&release.sum));
        run.exits(0).prints("gcap 1.2.3\n");
        assert!(is_installed);
    }
}

#[test]
fn nothing_is_installed_without_the_right_sum() {
    let release = Release::new();
    for (version, sums, cause) in [
        ("1.2.3", release.listed(&"f".repeat(64)), "the sum of"),
        ("1.2.3", String::new(), "does not list"),
        ("1.2.4", release.listed(&release.sum), "cannot fetch"),
        ("../1.2.3", release.listed(&release.sum), "write the version"),
    ] {
        let (run, is_installed) = release.install(version, sums);
        run.exits(1).says(cause);
        assert!(!is_installed);
    }
}

#[test]
fn a_sum_that_is_given_outranks_the_releases_list() {
    let mut release = Release::new();
    release.home.set("GCAP_SHA256", "f".repeat(64));
    release.install("1.2.3", release.listed(&release.sum)).0.exits(1).says("the sum of");
    release.home.set("GCAP_SHA256", release.sum.to_uppercase());
    release.install("1.2.3", String::new()).0.exits(0);
}
