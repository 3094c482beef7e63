//! Finds and books scarce GPU and TPU capacity on Google Compute Engine.
//!
//! The command line is the interface. [`Program`] runs it, in this process or as one:
//!
//! ```
//! let exit = gcap::Program::new(["--demo", "status"]).run();
//! assert_eq!(exit, 0);
//! ```

mod api;
mod auth;
mod cli;
mod clock;
mod commands;
mod config;
mod context;
mod domain;
mod emulator;
mod error;
mod gcloud;
mod http;
mod interrupt;
mod private_folder;
mod render;
mod shell;
mod suggestion;
mod timezone;
mod ui;
mod workflow;
mod yaml_file;
mod yaml_value;

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use self::clock::Clock;
use self::config::Environment;
use self::context::Host;
use self::error::{Error, Exit};
use self::ui::{Streams, Terminal, Ui};

/// One run of gcap, with everything that it takes from the outside.
pub struct Program {
    arguments: Vec<OsString>,
    environment: Environment,
    streams: Streams,
    clock: Clock,
    owns_process: bool,
    /// It was started under gcloud's name, and stands in for all of gcloud.
    stands_in: bool,
}

impl Program {
    /// Takes this process's arguments, variables, streams and signals.
    ///
    /// A process that is named `gcloud` hands the commands that gcap lacks to the real one.
    pub fn from_process() -> Self {
        let text = |(name, value): (OsString, OsString)| {
            // Windows ignores the case of a variable's name.
            let name = if cfg!(windows) { name.to_ascii_uppercase() } else { name };
            Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
        };
        Self {
            environment: std::env::vars_os().filter_map(text).collect(),
            streams: Streams::of_process(),
            owns_process: true,
            stands_in: std::env::args_os().next().is_some_and(|name| gcloud::is_name_of(&name)),
            ..Self::new(std::env::args_os().skip(1))
        }
    }

    /// A run with no variables and no input, whose output is discarded. The arguments come
    /// without the program's name.
    pub fn new(arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self {
            arguments: arguments.into_iter().map(Into::into).collect(),
            environment: Environment::new(),
            streams: Streams {
                input: Box::new(io::empty()),
                output: Box::new(io::sink()),
                messages: Box::new(io::sink()),
                terminal: Terminal::default(),
                discard_typed: || {},
            },
            clock: Clock::system(),
            owns_process: false,
            stands_in: false,
        }
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    /// Sends standard output and standard error to these.
    pub fn streams(
        mut self,
        output: impl Write + Send + 'static,
        messages: impl Write + Send + 'static,
    ) -> Self {
        (self.streams.output, self.streams.messages) = (Box::new(output), Box::new(messages));
        self
    }

    /// Behaves as at a plain terminal of 80 by 24, on which `typed` is typed.
    pub fn terminal(mut self, typed: impl Read + Send + 'static) -> Self {
        self.streams.input = Box::new(typed);
        self.streams.terminal = Terminal {
            input: true,
            output: true,
            messages: true,
            size: Some((80, 24)),
            ..Terminal::default()
        };
        self
    }

    /// Takes the time from `millis`, counted from the Unix epoch. Sleeping advances it at once.
    pub fn simulated_clock(mut self, millis: Arc<AtomicI64>) -> Self {
        self.clock = Clock::simulated(millis);
        self
    }

    /// Runs the command, and gives its exit status. Not for use inside an async runtime.
    pub fn run(self) -> u8 {
        let Self { arguments, environment, streams, clock, owns_process, stands_in } = self;
        let ui = Arc::new(Ui::new(streams));
        ui.set_json(cli::argv::wants_json(&arguments, &environment));
        if stands_in && !commands::mirrors(&arguments) {
            return hand_on(&arguments, no_gcloud()).unwrap_or_else(|error| error.report(&ui));
        }
        let host = Host { ui: ui.clone(), clock, owns_process };
        let outcome = match commands::run(arguments.clone(), environment, host) {
            Err(error) if stands_in && error.is_for_gcloud => hand_on(&arguments, error),
            outcome => outcome.map(|()| 0),
        };
        ui.end_progress();
        outcome.unwrap_or_else(|error| error.report(&ui))
    }
}

/// Fails with `otherwise` if there is no other gcloud.
fn hand_on(arguments: &[OsString], otherwise: Error) -> error::Result<u8> {
    let outcome = gcloud::hand_on(arguments).ok_or(otherwise)?;
    outcome.map_err(|why| Error::new(Exit::CannotRun, format!("cannot run gcloud: {why}")))
}

fn no_gcloud() -> Error {
    Error::new(Exit::NotFound, "this command is gcloud's, and no other gcloud is on the PATH")
        .hint("this `gcloud` is gcap; install the Google Cloud CLI later on the PATH")
}

/// Property tests draw the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(512) }
}
