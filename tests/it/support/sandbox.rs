//! The real binary, in an empty home folder with variables of the test's choosing.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

use super::lab::announced_address;
use super::{Run, words};

pub const BINARY: &str = env!("CARGO_BIN_EXE_gcap");

pub struct Sandbox {
    home: TempDir,
    variables: BTreeMap<String, String>,
}

/// A process that ends with the test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        Self { exit: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let mut sandbox = Self { home: TempDir::new().unwrap(), variables: BTreeMap::new() };
        for (name, folder) in [
            ("HOME", ""),
            ("CLOUDSDK_CONFIG", "config"),
            ("XDG_CACHE_HOME", "cache"),
            ("PATH", "bin"),
        ] {
            sandbox.set(name, sandbox.path(folder).display());
        }
        // Windows cannot open a socket without this one.
        sandbox
            .variables
            .extend(std::env::var("SYSTEMROOT").map(|root| ("SYSTEMROOT".into(), root)));
        sandbox
            .set("TZ", "UTC")
            .set("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", "http://127.0.0.1:9")
            .set("CLOUDSDK_CORE_PROJECT", "example-project")
            .set("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false")
            .set("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", "http://127.0.0.1:9");
        sandbox
    }

    /// Pointed at `address`, with a token, on a machine that says that it lasts.
    pub fn at(address: &str) -> Self {
        let mut sandbox = Self::new();
        sandbox
            .set(
                "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE",
                format!("http://{address}/compute/beta/"),
            )
            .set("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", format!("http://{address}/storage/v1/"))
            .set("CLOUDSDK_AUTH_ACCESS_TOKEN", "test-token")
            .set("GCAP_LOCK", "local");
        sandbox
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.insert(name.into(), value.to_string());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(name);
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    /// Gives the file's whole path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words(line)).env_clear().envs(&self.variables).current_dir(self.home.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.command(BINARY, line).output().unwrap().into()
    }

    /// Starts `gcap emulator` as a process, and gives its address.
    pub fn emulator(&self, flags: &str) -> (Background, String) {
        let mut emulator =
            Background(self.command(BINARY, &format!("emulator {flags}")).spawn().unwrap());
        let address = announced_address(emulator.0.stdout.as_mut().unwrap());
        (emulator, address)
    }
}
