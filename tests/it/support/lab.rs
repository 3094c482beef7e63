//! The program and an emulator in this process, on one clock that advances when it is slept on.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use chrono::{DateTime, Utc};
use gcap::Program;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Run, words};

/// 2027-01-01T00:00:00Z
const NEW_YEAR: i64 = 1_798_761_600_000;

pub struct Lab {
    pub address: String,
    clock: Arc<AtomicI64>,
    home: TempDir,
}

#[derive(Clone, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    pub fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn capture(program: Program) -> Run {
    let (out, err) = (Capture::default(), Capture::default());
    let exit = program.streams(out.clone(), err.clone()).run().into();
    Run { exit, out: out.text(), err: err.text() }
}

/// A command on the simulated clock, with a project and nothing else.
pub fn program(line: &str) -> Program {
    Program::new(words(line))
        .simulated_clock(Arc::new(NEW_YEAR.into()))
        .env("CLOUDSDK_CORE_PROJECT", "lab")
        .env("CLOUDSDK_CORE_CHECK_GCE_METADATA", "false")
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", "http://127.0.0.1:9")
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", "http://127.0.0.1:9")
}

/// The same, pointed at `address` with a token, on a machine that says that it lasts.
pub fn program_at(address: &str, line: &str) -> Program {
    program(line)
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", format!("http://{address}"))
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", format!("http://{address}/storage/v1/"))
        .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDQUOTAS", format!("http://{address}/"))
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up-token")
        .env("GCAP_LOCK", "local")
}

/// The address in the first line that `gcap emulator` prints.
pub fn announced_address(output: impl Read) -> String {
    let line = BufReader::new(output).lines().next().unwrap().unwrap();
    line.split('/').nth(2).unwrap().into()
}

pub fn http(address: &str, method: &str, path: &str, body: &str) -> (u16, Value) {
    let mut socket = TcpStream::connect(address).unwrap();
    let length = body.len();
    let head = format!(
        "{method} {path} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {length}"
    );
    socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
    let reply = io::read_to_string(socket).unwrap();
    (
        reply[9..12].parse().unwrap(),
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap(),
    )
}

impl Lab {
    pub fn new(scenario: &str) -> Self {
        let clock = Arc::new(AtomicI64::new(NEW_YEAR));
        let (reader, writer) = io::pipe().unwrap();
        let emulator =
            Program::new(["emulator"]).streams(writer, io::sink()).simulated_clock(clock.clone());
        std::thread::spawn(|| emulator.run());
        let lab = Self { address: announced_address(reader), clock, home: TempDir::new().unwrap() };
        lab.load(&serde_yaml::from_str(scenario).unwrap());
        lab
    }

    pub fn with_faults(faults: &str) -> Self {
        Self::new(&format!("faults: [{faults}]"))
    }

    pub fn load(&self, scenario: &Value) {
        let (status, reply) =
            http(&self.address, "PUT", "/emulator/scenario", &scenario.to_string());
        assert_eq!(status, 200, "{reply}");
    }

    pub fn program(&self, line: &str) -> Program {
        self.program_on("desk", line)
    }

    /// Each machine has a home folder of its own.
    pub fn program_on(&self, machine: &str, line: &str) -> Program {
        program_at(&self.address, line)
            .simulated_clock(self.clock.clone())
            .env("HOME", self.path(machine))
    }

    pub fn path(&self, name: &str) -> String {
        self.home.path().join(name).to_str().unwrap().replace('\\', "/")
    }

    pub fn run(&self, line: &str) -> Run {
        capture(self.program(line))
    }

    pub fn run_typing(&self, line: &str, typed: &'static str) -> Run {
        capture(self.program(line).terminal(Cursor::new(typed)))
    }

    pub fn advance(&self, length: &str) {
        let body = json!({"advance": length}).to_string();
        assert_eq!(http(&self.address, "POST", "/emulator/clock", &body).0, 200);
    }

    /// Lets time pass for the program and the emulator alike.
    pub fn sleep(&self, seconds: i64) {
        self.clock.fetch_add(seconds * 1000, SeqCst);
    }

    pub fn now(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(self.clock.load(SeqCst)).unwrap()
    }

    /// Puts the clock back to where it began. No run may be going.
    pub fn rewind(&self) {
        self.clock.store(NEW_YEAR, SeqCst);
    }

    /// Simulated seconds since the lab began.
    pub fn elapsed(&self) -> f64 {
        (self.clock.load(SeqCst) - NEW_YEAR) as f64 / 1000.0
    }

    pub fn calls(&self, route: &str) -> Vec<Value> {
        let (_, log) = http(&self.address, "GET", "/emulator/calls", "");
        log["calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|call| call["route"] == route)
            .cloned()
            .collect()
    }

    /// Every request, read past any lag or scripted fault.
    pub fn requests(&self) -> Vec<Value> {
        let (_, all) = http(&self.address, "GET", "/emulator/requests", "");
        all["requests"].as_array().unwrap().clone()
    }

    /// `ZONE STATE` of each request.
    pub fn holdings(&self) -> Vec<String> {
        let text = |value: &Value| value.as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        let describe = |one: &Value| {
            format!("{} {}", text(&one["zone"]), text(&one["status"]["procurementStatus"]))
        };
        self.requests().iter().map(describe).collect()
    }
}
