//! The one builder of the commands that gcap suggests.

use std::fmt::{self, Display};

use crate::domain::hardware::Hardware;
use crate::domain::names::Id;

/// What a suggested command keeps of this one, so that it acts in the same place.
#[derive(Clone, Default)]
pub struct Invocation {
    pub demo: bool,
}

/// A command that can be pasted into a shell.
pub struct Suggestion {
    lines: Vec<String>,
}

impl Invocation {
    pub fn command(&self, command: &str) -> Suggestion {
        let program = if self.demo { "gcap --demo" } else { "gcap" };
        Suggestion { lines: vec![format!("{program} {command}")] }
    }

    /// The command that does `verb` to a request.
    pub fn on_request(&self, verb: &str, Id { project, zone, name }: &Id) -> Suggestion {
        let command = self.command(&format!("future-reservations {verb} {name}"));
        command.flag("zone", zone).flag("project", project)
    }
}

impl Suggestion {
    /// Flags with no command in front, to be added to one.
    pub fn flags() -> Self {
        Self { lines: vec![String::new()] }
    }

    pub fn flag(mut self, name: &str, value: impl Display) -> Self {
        let line = self.lines.last_mut().expect("there is always a line");
        let space = if line.is_empty() { "" } else { " " };
        *line += &format!("{space}--{name}={}", quoted(&value.to_string()));
        self
    }

    pub fn hardware(self, hardware: &Hardware) -> Self {
        let (model, count) = (hardware.model(), hardware.count());
        let flags = match hardware {
            Hardware::Tpu { .. } => self.flag("tpu-version", model).flag("chip-count", count),
            Hardware::Vm { .. } => self.flag("machine-type", model).flag("vm-count", count),
        };
        match hardware.workload() {
            Some(workload) => flags.flag("workload-type", workload),
            None => flags,
        }
    }

    pub fn next_line(mut self) -> Self {
        self.lines.push(String::new());
        self
    }

    /// Indented, with a backslash at the end of each line but the last.
    pub fn block(&self) -> Vec<String> {
        format!("  {}", self.lines.join(" \\\n    ")).lines().map(Into::into).collect()
    }
}

impl Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.lines.join(" "))
    }
}

impl From<Suggestion> for String {
    fn from(suggestion: Suggestion) -> Self {
        suggestion.to_string()
    }
}

/// As one word of a POSIX shell.
pub fn quoted(text: &str) -> String {
    // shlex would quote commas and equals signs too, which need none inside a flag.
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.,:/@+=".contains(c));
    if is_plain {
        return text.into();
    }
    shlex::try_quote(text).map_or_else(|_| "''".into(), Into::into)
}
