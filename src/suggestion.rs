//! The one builder of the commands that gcap suggests.

use std::fmt::{self, Display};

use crate::domain::hardware::Hardware;
use crate::domain::names::{Id, Project};

/// What a suggested command keeps of this one, so that it acts in the same place.
#[derive(Clone, Default)]
pub struct Invocation {
    pub demo: bool,
    /// Those of the project, the configuration, the identity and the catalog that were given.
    pub flags: Vec<(&'static str, String)>,
}

/// A command that can be pasted into a shell.
pub struct Suggestion {
    /// The command first, and then each flag.
    words: Vec<String>,
}

impl Invocation {
    pub fn command(&self, command: &str) -> Suggestion {
        let program = if self.demo { "gcap --demo" } else { "gcap" };
        let command = Suggestion { words: vec![format!("{program} {command}")] };
        self.flags.iter().fold(command, |command, (name, value)| command.flag(name, value))
    }

    /// The command that does `verb` to a request.
    pub fn on_request(&self, verb: &str, Id { project, zone, name }: &Id) -> Suggestion {
        let command = self.command(&format!("future-reservations {verb} {name}"));
        command.flag("zone", zone).flag("project", project)
    }

    /// For a command that may spend. It names the project, wherever that came from.
    pub fn in_project(&self, command: &str, project: &Project) -> Suggestion {
        if self.demo {
            self.command(command)
        } else {
            self.command(command).flag("project", project)
        }
    }
}

impl Suggestion {
    /// Flags with no command in front, to be added to one.
    pub fn flags() -> Self {
        Self { words: Vec::new() }
    }

    /// Replaces an earlier flag of the same name.
    pub fn flag(mut self, name: &str, value: impl Display) -> Self {
        let flag = format!("--{name}=");
        self.words.retain(|word| !word.starts_with(&flag));
        self.words.push(flag + &quoted(&value.to_string()));
        self
    }

    pub fn flag_if(self, name: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.flag(name, value),
            None => self,
        }
    }

    pub fn hardware(self, hardware: &Hardware) -> Self {
        let (model, count) = (hardware.model(), hardware.count());
        let flags = match hardware {
            Hardware::Tpu { .. } => self.flag("tpu-version", model).flag("chip-count", count),
            Hardware::Vm { .. } => self.flag("machine-type", model).flag("vm-count", count),
        };
        flags.flag_if("workload-type", hardware.workload())
    }

    /// Indented and broken to fit 80 columns, with a backslash at the end of each line but the last.
    pub fn block(&self) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in &self.words {
            match lines.last_mut() {
                Some(line) if line.len() + word.len() < 78 => line.extend([" ", word]),
                Some(line) => {
                    *line += " \\";
                    lines.push(format!("    {word}"));
                }
                None => lines.push(format!("  {word}")),
            }
        }
        lines
    }
}

impl Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words.join(" "))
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
