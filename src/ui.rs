//! The terminal. Data goes to standard output, all else to standard error.
//!
//! Every message is escaped here, so text from a server or a user cannot drive the terminal.

use serde_json::{Value, json};
use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use clap::builder::StyledStr;
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use terminal_size::terminal_size_of;

const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const CYAN: Style = AnsiColor::Cyan.on_default().bold();

pub struct Streams {
    pub input: Box<dyn Read + Send>,
    pub output: Box<dyn Write + Send>,
    pub messages: Box<dyn Write + Send>,
    pub terminal: Terminal,
    /// Throws away what has been typed and not yet read.
    pub discard_typed: fn(),
}

/// Which streams are terminals, and what those can do.
#[derive(Clone, Copy, Default)]
pub struct Terminal {
    pub input: bool,
    pub output: bool,
    pub messages: bool,
    pub spinner: bool,
    pub output_colour: bool,
    pub message_colour: bool,
    /// The columns and the lines of standard output.
    pub size: Option<(usize, usize)>,
}

impl Streams {
    pub fn of_process() -> Self {
        let terminal = Terminal {
            input: io::stdin().is_terminal(),
            output: io::stdout().is_terminal(),
            messages: io::stderr().is_terminal(),
            spinner: io::stderr().is_terminal(),
            output_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            message_colour: AutoStream::choice(&io::stderr()) != ColorChoice::Never,
            size: terminal_size_of(io::stdout())
                .map(|(width, height)| (width.0.into(), height.0.into())),
        };
        Self {
            input: Box::new(io::stdin()),
            output: Box::new(AutoStream::always_ansi(io::stdout())),
            messages: Box::new(AutoStream::always_ansi(io::stderr())),
            terminal,
            discard_typed,
        }
    }
}

fn discard_typed() {
    // This fails only where standard input is no terminal, and then nothing is asked.
    #[cfg(unix)]
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}

/// How much to say, and to whom. Errors are always shown.
#[derive(Clone, Copy)]
pub struct Volume {
    pub output: bool,
    pub warnings: bool,
    /// Pictures and columns give way to lines that can be read aloud.
    pub screen_reader: bool,
}

pub struct Ui {
    input: Mutex<Box<dyn Read + Send>>,
    output: Mutex<Box<dyn Write + Send>>,
    messages: Mutex<Box<dyn Write + Send>>,
    spinner: Mutex<Option<ProgressBar>>,
    volume: Mutex<Volume>,
    warned: Mutex<HashSet<String>>,
    /// Each message is a line of JSON.
    is_json: AtomicBool,
    discard_typed: fn(),
    terminal: Terminal,
}

impl Ui {
    pub fn new(streams: Streams) -> Self {
        Self {
            input: streams.input.into(),
            output: streams.output.into(),
            messages: streams.messages.into(),
            spinner: Mutex::default(),
            warned: Mutex::default(),
            is_json: false.into(),
            volume: Volume { output: true, warnings: true, screen_reader: false }.into(),
            terminal: streams.terminal,
            discard_typed: streams.discard_typed,
        }
    }

    pub fn set_volume(&self, volume: Volume) {
        *lock(&self.volume) = volume;
    }

    pub fn set_json(&self, is_json: bool) {
        self.is_json.store(is_json, SeqCst);
    }

    pub fn is_json(&self) -> bool {
        self.is_json.load(SeqCst)
    }

    /// Whether a person is reading the messages.
    pub fn is_watched(&self) -> bool {
        self.terminal.messages && !self.is_json()
    }

    pub fn is_read_aloud(&self) -> bool {
        lock(&self.volume).screen_reader
    }

    pub fn prints_to_terminal(&self) -> bool {
        self.terminal.output
    }

    pub fn width(&self) -> Option<usize> {
        self.size().map(|(width, _)| width)
    }

    pub fn height(&self) -> Option<usize> {
        self.size().map(|(_, height)| height)
    }

    /// Nothing is left out to fit a screen that is not being looked at.
    fn size(&self) -> Option<(usize, usize)> {
        self.terminal.size.filter(|_| !self.is_read_aloud())
    }

    pub fn can_ask(&self) -> bool {
        self.terminal.input && self.terminal.messages
    }

    pub fn print(&self, data: &str) -> io::Result<()> {
        self.end_progress();
        if !lock(&self.volume).output {
            Ok(())
        } else if self.terminal.output {
            self.write_output(&escape(&data.replace("\r\n", "\n"), &['\n', '\t']))
        } else {
            self.write_output(data)
        }
    }

    pub fn print_help(&self, help: &StyledStr) -> io::Result<()> {
        let styled = self.terminal.output_colour;
        self.write_output(&if styled { help.ansi().to_string() } else { help.to_string() })
    }

    pub fn note(&self, line: impl AsRef<str>) {
        if lock(&self.volume).output {
            self.say(line.as_ref());
        }
    }

    /// A line that no setting silences.
    pub fn say(&self, line: &str) {
        match self.is_json() {
            true if line.is_empty() => {}
            true => self.write_json(&json!({"level": "info", "message": line})),
            false => self.write_message(&format!("{}\n", escape(line, &[]))),
        }
    }

    /// Says each thing once, however often it is found.
    pub fn warn(&self, line: impl AsRef<str>) {
        if lock(&self.volume).warnings && lock(&self.warned).insert(line.as_ref().into()) {
            match self.is_json() {
                true => self.write_json(&json!({"level": "warning", "message": line.as_ref()})),
                false => self.labelled(YELLOW, "warning", line.as_ref()),
            }
        }
    }

    pub fn error(&self, message: &str, details: &[String], hints: &[String]) {
        self.end_progress();
        self.labelled(RED, "error", message);
        for detail in details {
            self.say(format!("  {detail}").trim_end());
        }
        for hint in hints {
            self.labelled(CYAN, "hint", hint);
        }
    }

    /// Nothing is written after this, though another thread may still be at work.
    pub fn last_json(&self, object: &Value) {
        let mut messages = lock(&self.messages);
        drop(messages.write_all(json_line(object).as_bytes()));
        *messages = Box::new(io::sink());
    }

    /// Asks a question to which anything but yes means no.
    pub fn confirm(&self, question: &str) -> bool {
        is_yes(&self.ask(&format!("{question} [y/N]")))
    }

    /// Keys that were pressed before the question appeared are no answer to it.
    pub fn ask(&self, question: &str) -> String {
        self.end_progress();
        (self.discard_typed)();
        match self.is_json() {
            true => self.write_json(&json!({"level": "prompt", "message": question})),
            false => self.write_message(&format!("{} ", escape(question, &[]))),
        }
        let mut answer = String::new();
        // One byte at a time, to leave the next answer unread.
        let read = BufReader::with_capacity(1, &mut *lock(&self.input)).read_line(&mut answer);
        read.map(|_| answer.trim().to_lowercase()).unwrap_or_default()
    }

    pub fn progress(&self, activity: impl AsRef<str>) {
        let is_wanted = self.is_watched() && !self.is_read_aloud() && lock(&self.volume).output;
        if !self.terminal.spinner || !is_wanted {
            return;
        }
        let mut spinner = lock(&self.spinner);
        let spinner = spinner.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {wide_msg}");
            let spinner = ProgressBar::new_spinner().with_style(style.expect("a valid template"));
            spinner.enable_steady_tick(Duration::from_millis(100));
            spinner
        });
        spinner.set_message(escape(activity.as_ref(), &[]));
    }

    pub fn end_progress(&self) {
        if let Some(spinner) = lock(&self.spinner).take() {
            spinner.finish_and_clear();
        }
    }

    fn labelled(&self, style: Style, label: &str, line: &str) {
        let style = if self.terminal.message_colour { style } else { Style::new() };
        self.write_message(&format!("{style}{label}:{style:#} {}\n", escape(line, &[])));
    }

    /// A reader that has left (`| head`) is no failure. Only this stream gets that pardon.
    fn write_output(&self, text: &str) -> io::Result<()> {
        let mut output = lock(&self.output);
        match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    fn write_json(&self, object: &Value) {
        self.write_message(&json_line(object));
    }

    fn write_message(&self, text: &str) {
        // There is nowhere left to report a failure to write here.
        let write = || drop(lock(&self.messages).write_all(text.as_bytes()));
        match &*lock(&self.spinner) {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }
}

fn json_line(object: &Value) -> String {
    escape(&object.to_string(), &[]) + "\n"
}

pub fn is_yes(answer: &str) -> bool {
    ["y", "yes"].contains(&answer)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Spells out control characters, and those that reorder text, except the ones to `keep`.
pub fn escape(text: &str, keep: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if keep.contains(&c) || !(c.is_control() || reorders) {
            escaped.push(c);
        } else if c < ' ' {
            escaped.extend(c.escape_default());
        } else {
            // JSON holds these as they are, and stays JSON with them spelled so.
            escaped += &format!("\\u{:04x}", u32::from(c));
        }
    }
    escaped
}

/// Breaks `text` into lines of 80 columns, the first after `lead` and the rest under it.
pub fn wrap(lead: &str, text: &str) -> Vec<String> {
    let mut lines = vec![lead.to_owned()];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() == lead.len() => *line += word,
            Some(line) if line.len() + word.len() < 80 => line.extend([" ", word]),
            _ => lines.push(" ".repeat(lead.len()) + word),
        }
    }
    lines
}
