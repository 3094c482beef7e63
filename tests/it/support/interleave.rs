//! Several runs against one emulator, one call at a time, in an order that the test chooses.
//!
//! Each run has a gate of its own, at which its calls wait. A run that is never let through again
//! is as good as killed.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::JoinHandle;

use gcap::Program;

use super::Run;
use super::lab::{Lab, capture};

pub struct Runner {
    gate: TcpListener,
    /// The call that waits at the gate. There is none once the run has ended.
    waiting: Option<(TcpStream, String)>,
    thread: JoinHandle<Run>,
    /// Whether any reply was lost, spoiled, or an error that a healthy server would not give.
    pub has_met_trouble: bool,
}

impl Runner {
    pub fn start(lab: &Lab, machine: &str, line: &str, seed: u64) -> Self {
        Self::start_with(seed, lab.program_on(machine, line))
    }

    pub fn start_with(seed: u64, program: Program) -> Self {
        let gate = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = gate.local_addr().unwrap();
        let program = program
            .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", format!("http://{address}"))
            .env("CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE", format!("http://{address}"));
        let thread = std::thread::spawn(move || {
            // The program draws its jitter from the generator of its thread.
            fastrand::seed(seed);
            let run = capture(program);
            TcpStream::connect(address).unwrap().write_all(b"END\r\n\r\n").unwrap();
            run
        });
        Self { waiting: next_call(&gate), gate, thread, has_met_trouble: false }
    }

    pub fn has_ended(&self) -> bool {
        self.waiting.is_none()
    }

    pub fn is_about_to(&self, call: &str) -> bool {
        self.waiting.as_ref().is_some_and(|(_, next)| next.starts_with(call))
    }

    /// Lets one call through, and waits for the run's next.
    pub fn step(&mut self, lab: &Lab) {
        let (mut client, call) = self.waiting.take().unwrap();
        let mut server = TcpStream::connect(&lab.address).unwrap();
        let closing = call.replacen("\r\n", "\r\nConnection: close\r\n", 1);
        server.write_all(closing.as_bytes()).unwrap();
        let reply = io::read_to_string(server).unwrap_or_default();
        self.has_met_trouble |= is_trouble(&reply);
        drop(client.write_all(reply.as_bytes()));
        drop(client);
        self.waiting = next_call(&self.gate);
    }

    /// Any call that the run still makes is dropped.
    pub fn finish(mut self) -> Run {
        while self.waiting.take().is_some() {
            self.waiting = next_call(&self.gate);
        }
        self.thread.join().unwrap()
    }
}

fn is_trouble(reply: &str) -> bool {
    let Some((head, body)) = reply.split_once("\r\n\r\n") else { return true };
    let is_whole = serde_json::from_str::<serde_json::Value>(body).is_ok();
    match &head[9..12] {
        "204" => !body.is_empty(),
        "200" | "404" | "409" | "412" => !is_whole || body.contains("INTERNAL_ERROR"),
        _ => true,
    }
}

fn next_call(gate: &TcpListener) -> Option<(TcpStream, String)> {
    loop {
        let (client, _) = gate.accept().unwrap();
        match read_call(&client) {
            Ok(call) if call.starts_with("END") => return None,
            Ok(call) => return Some((client, call)),
            // The run gave this call up before it was whole.
            Err(_) => {}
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
