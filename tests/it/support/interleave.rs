//! Several runs against one emulator, one call at a time, in an order that the test chooses.
//!
//! Each run has a gate of its own, at which its calls wait.

use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use chrono::{DateTime, Utc};
use gcap::Program;
use serde_json::Value;

use super::Run;
use super::lab::{Capture, Lab};

/// What a run logs each time that it finds the lock taken.
const LOCK_IS_TAKEN: &str = "the lock is taken";

pub struct Runner {
    gate: Gate,
    /// The call that waits at the gate. There is none once the run has ended.
    waiting: Option<(TcpStream, String)>,
    is_killed: Arc<AtomicBool>,
    messages: Capture,
    thread: JoinHandle<Option<Run>>,
}

struct Gate {
    listener: TcpListener,
    /// The run stands still in its log, and so writes nothing more to a connection that it has opened.
    is_paused: Arc<AtomicBool>,
}

/// A call and its reply, as they went over the wire.
pub struct Exchange {
    call: String,
    reply: String,
    pub answered: DateTime<Utc>,
}

/// A run's standard error. Every attempt at a call is logged there, which makes it the place to
/// kill the run, and to stop one that waits for a folder's lock without making any call.
struct Log {
    text: Capture,
    gate: SocketAddr,
    is_paused: Arc<AtomicBool>,
    is_killed: Arc<AtomicBool>,
}

impl Runner {
    pub fn start(lab: &Lab, machine: &str, line: &str) -> Self {
        Self::start_with(0, lab.program_on(machine, line))
    }

    pub fn start_with(seed: u64, program: Program) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, is_killed) = (listener.local_addr().unwrap(), Arc::<AtomicBool>::default());
        let gate = Gate { listener, is_paused: Arc::default() };
        let is_paused = gate.is_paused.clone();
        let (out, err) = (Capture::default(), Capture::default());
        let log = Log { text: err.clone(), gate: address, is_paused, is_killed: is_killed.clone() };
        let program = program
            .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", format!("http://{address}"))
            .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", format!("http://{address}"))
            .env("CLOUDSDK_CORE_VERBOSITY", "info")
            .streams(out.clone(), log);
        let messages = err.clone();
        let thread = thread::spawn(move || {
            // The program draws its jitter from the generator of its thread.
            fastrand::seed(seed);
            let exit = panic::catch_unwind(AssertUnwindSafe(|| program.run()));
            TcpStream::connect(address).unwrap().write_all(b"END\r\n\r\n").unwrap();
            Some(Run { exit: exit.ok()?.into(), out: out.text(), err: err.text() })
        });
        Self { waiting: gate.next_call(), gate, is_killed, messages, thread }
    }

    pub fn has_ended(&self) -> bool {
        self.waiting.is_none()
    }

    /// What the run has said so far.
    pub fn messages(&self) -> String {
        self.messages.text()
    }

    pub fn is_about_to(&self, call: &str) -> bool {
        self.waiting.as_ref().is_some_and(|(_, next)| next.starts_with(call))
    }

    /// Lets one call through, and waits for the run's next.
    pub fn step(&mut self, lab: &Lab) -> Exchange {
        let (mut client, call) = self.waiting.take().unwrap();
        let mut reply = String::new();
        if !call.starts_with("PAUSE") {
            let mut server = TcpStream::connect(&lab.address).unwrap();
            let closing = call.replacen("\r\n", "\r\nConnection: close\r\n", 1);
            server.write_all(closing.as_bytes()).unwrap();
            reply = io::read_to_string(server).unwrap_or_default();
        }
        let answered = lab.now();
        drop(client.write_all(reply.as_bytes()));
        drop(client);
        self.waiting = self.gate.next_call();
        Exchange { call, reply, answered }
    }

    /// Lets calls through until the emulator has had this many on a route.
    pub fn run_until(&mut self, lab: &Lab, route: &str, calls: usize) {
        while lab.calls(route).len() < calls {
            self.step(lab);
        }
    }

    pub fn finish(mut self, lab: &Lab) -> Run {
        while !self.has_ended() {
            self.step(lab);
        }
        self.thread.join().unwrap().expect("the run panicked")
    }

    /// The run ends where it stands: it writes nothing more, and its files are closed.
    pub fn kill(mut self) {
        self.is_killed.store(true, SeqCst);
        while self.waiting.take().is_some() {
            self.waiting = self.gate.next_call();
        }
        self.thread.join().unwrap();
    }
}

impl Exchange {
    pub fn path(&self) -> &str {
        self.call.split([' ', '?']).nth(1).unwrap_or_default()
    }

    /// As the emulator names it, except that all of Cloud Storage is `object`.
    pub fn route(&self) -> &'static str {
        let (method, path) = (self.call.split(' ').next().unwrap(), self.path());
        match (method, path.rsplit('/').next().unwrap()) {
            _ if path.contains("/storage/") => "object",
            _ if path.contains("/operations/") => "operation",
            ("POST", "futureReservations") => "insert",
            ("GET", "futureReservations") => "list",
            ("POST", "cancel") => "cancel",
            ("POST", "calendarMode") => "advice",
            ("DELETE", _) => "delete",
            ("GET", _) if path.contains("/futureReservations/") => "get",
            _ => "other",
        }
    }

    pub fn is_post(&self) -> bool {
        self.call.starts_with("POST")
    }

    pub fn request_id(&self) -> Option<&str> {
        self.call.split_once("requestId=")?.1.get(..36)
    }

    pub fn body(&self) -> Value {
        serde_json::from_str(self.call.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// The reply's body, or null if that is not JSON.
    pub fn answer(&self) -> Value {
        let body = self.reply.split_once("\r\n\r\n").map_or("", |(_, body)| body);
        serde_json::from_str(body).unwrap_or_default()
    }

    /// Google says so in the reply to the insert, or later in its operation.
    pub fn says_name_is_taken(&self) -> bool {
        self.status() == Some(409) || self.reply.contains("RESOURCE_ALREADY_EXISTS")
    }

    pub fn status(&self) -> Option<u16> {
        self.reply.get(9..12)?.parse().ok()
    }

    /// Whether the reply leaves open what the server did.
    pub fn is_unclear(&self) -> bool {
        let body = self.reply.split_once("\r\n\r\n").map_or("", |(_, body)| body);
        let is_json = serde_json::from_str::<Value>(body).is_ok();
        let is_prose = body.starts_with(char::is_alphabetic);
        match self.status() {
            None => !self.call.starts_with("PAUSE"),
            Some(204) => !body.is_empty(),
            // Cloud Storage refuses a download in plain text.
            Some(403 | 404) if self.route() == "object" => !is_json && !is_prose,
            Some(408 | 499..) => true,
            Some(_) => !is_json || body.contains("INTERNAL_ERROR"),
        }
    }

    /// Whether the reply is one that a healthy server would not give to a caller with every right.
    pub fn is_faulty(&self) -> bool {
        self.is_unclear() || self.reply.contains("scripts this error") || self.status() == Some(403)
    }
}

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.starts_with(LOCK_IS_TAKEN.as_bytes()) {
            self.is_paused.store(true, SeqCst);
            let mut gate = TcpStream::connect(self.gate)?;
            gate.write_all(b"PAUSE\r\n\r\n")?;
            drop(io::read_to_string(gate));
        }
        if self.is_killed.load(SeqCst) && !thread::panicking() {
            panic::resume_unwind(Box::new("killed"));
        }
        self.text.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Gate {
    fn next_call(&self) -> Option<(TcpStream, String)> {
        loop {
            let (client, _) = self.listener.accept().unwrap();
            match self.await_bytes(&client).and_then(|()| read_call(&client)) {
                Ok(call) if call.starts_with("END") => return None,
                Ok(call) => {
                    self.is_paused.fetch_and(!call.starts_with("PAUSE"), SeqCst);
                    return Some((client, call));
                }
                // The run gave this call up before it was whole, or cannot send it.
                Err(_) => {}
            }
        }
    }

    /// A read of quota goes on beside the wait for a lock, and may have been left unsent.
    fn await_bytes(&self, client: &TcpStream) -> io::Result<()> {
        client.set_read_timeout(Some(Duration::from_millis(50)))?;
        loop {
            let was_paused = self.is_paused.load(SeqCst);
            match client.peek(&mut [0]) {
                Err(error) if was_paused => return Err(error),
                Err(error) if matches!(error.kind(), WouldBlock | TimedOut) => {}
                outcome => return outcome.and(client.set_read_timeout(None)),
            }
        }
    }
}

fn read_call(client: &TcpStream) -> io::Result<String> {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok(head + &String::from_utf8_lossy(&body))
}
