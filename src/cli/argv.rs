//! gcloud's habits that clap lacks: `--flags-file`, `beta compute` in front, and `--no-` forms.

use std::cell::LazyCell;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use clap::ArgAction;
use serde_yaml::Value;

use super::flags::global::{MESSAGE_FORMAT, takes_value};
use crate::config::{Environment, FILE_LIMIT};
use crate::domain::values::choice::{Choice, MessageFormat};
use crate::error::{Error, Result};
use crate::yaml_file::{self, DEEPEST};

pub struct Prepared {
    /// For clap, the program's name first.
    pub words: Vec<String>,
    /// What stood in front of the command, such as `beta compute`.
    pub track: Vec<String>,
}

/// `tree` is built only where it is needed.
pub fn prepare(arguments: Vec<OsString>, tree: fn() -> clap::Command) -> Result<Prepared> {
    let text = |word: OsString| {
        word.into_string().map_err(|word| Error::usage(format!("{word:?} is not UTF-8")))
    };
    let words = join_dashed_text(arguments.into_iter().map(text).collect::<Result<_>>()?);
    // These forms vanish before clap sees them, and the flag before one would take the next word.
    let may_vanish = |words: &[String]| {
        words.iter().any(|word| word.starts_with("--no-") || word.starts_with("--flags-file"))
    };
    let tree = LazyCell::new(tree);
    if may_vanish(&words) {
        refuse_flags_as_values(&words, &tree)?;
    }
    let mut words = FlagsFiles { open: Vec::new(), budget: FILE_LIMIT }.expand(words)?;
    let track = take_track(&mut words);
    if may_vanish(&words) {
        refuse_flags_as_values(&words, &tree)?;
        words = negate(words, &tree);
    }
    words.insert(0, "gcap".into());
    Ok(Prepared { words, track })
}

/// Whether a word is a flag, or looks like a mistyped one. Such a word is never a value, so an
/// empty variable in `--description $TEXT --dry-run` cannot turn a rehearsal into a purchase.
fn is_flag(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default();
    match name.strip_prefix("--") {
        Some(long) => {
            !long.starts_with('-') && long.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        }
        None => {
            name.len() > 1
                && name.starts_with('-')
                && name[1..].chars().all(|c| "hqryV".contains(c))
        }
    }
}

/// Free text may begin with a dash, as in `--filter -name:test`. clap takes that only after `=`.
fn join_dashed_text(words: Vec<String>) -> Vec<String> {
    let mut joined: Vec<String> = Vec::new();
    for word in words {
        match joined.last_mut() {
            Some(flag)
                if ["--description", "--filter"].contains(&flag.as_str()) && !is_flag(&word) =>
            {
                flag.extend(["=", &word]);
            }
            _ => joined.push(word),
        }
    }
    joined
}

fn refuse_flags_as_values(words: &[String], tree: &clap::Command) -> Result {
    for pair in words.windows(2).filter(|pair| is_flag(&pair[1])) {
        let flag = pair[0].strip_prefix("--").and_then(|long| find_flag(tree, long));
        if flag.is_some_and(|flag| flag.get_action().takes_values()) {
            return Err(Error::usage(format!(
                "{} needs a value, and {} is a flag",
                pair[0], pair[1]
            )));
        }
    }
    Ok(())
}

/// The flag of this name in any command.
fn find_flag<'a>(command: &'a clap::Command, long: &str) -> Option<&'a clap::Arg> {
    let has_name = |flag: &&clap::Arg| {
        flag.get_long_and_visible_aliases().is_some_and(|names| names.contains(&long))
    };
    let own = command.get_arguments().find(has_name);
    own.or_else(|| command.get_subcommands().find_map(|below| find_flag(below, long)))
}

/// Where the words that name a command are. Global flags may stand among them.
pub fn command_places(words: &[String]) -> impl Iterator<Item = usize> {
    // In `--project beta`, the word is a value.
    let is_command =
        |at: &usize| !words[*at].starts_with('-') && (*at == 0 || !takes_value(&words[at - 1]));
    (0..words.len()).filter(is_command)
}

/// The last value of a flag, for what cannot wait until clap has accepted the line.
pub fn value_of<'a>(words: &'a [String], flag: &str) -> Option<&'a str> {
    (0..words.len()).rev().find_map(|at| match words[at].strip_prefix(flag)? {
        "" => words.get(at + 1).map(String::as_str),
        rest => rest.strip_prefix('='),
    })
}

/// Whether messages are to be JSON. This does without clap, whose complaints are messages too.
pub fn wants_json(words: &[impl AsRef<OsStr>], environment: &Environment) -> bool {
    let words = Vec::from_iter(words.iter().map(|word| word.as_ref().to_string_lossy().into()));
    let given = value_of(&words, "--message-format");
    let format = given.or(environment.get(MESSAGE_FORMAT).map(String::as_str));
    format.and_then(MessageFormat::read) == Some(MessageFormat::Json)
}

/// Takes out a leading `compute`, `beta compute` or `alpha compute`.
pub fn take_track(words: &mut Vec<String>) -> Vec<String> {
    let places: Vec<_> = command_places(words).take(2).collect();
    let length = match places.iter().map(|at| &*words[*at]).collect::<Vec<_>>()[..] {
        ["alpha" | "beta", "compute"] => 2,
        ["compute", ..] => 1,
        _ => 0,
    };
    places[..length].iter().enumerate().map(|(taken, at)| words.remove(at - taken)).collect()
}

/// A `--no-` form that the tree does not define takes back the switch it names.
fn negate(words: Vec<String>, tree: &clap::Command) -> Vec<String> {
    let switch = |long: &str| {
        find_flag(tree, long).filter(|flag| matches!(flag.get_action(), ArgAction::SetTrue))
    };
    let mut kept: Vec<String> = Vec::new();
    let mut taken_back = std::collections::HashSet::new();
    for word in words.into_iter().rev() {
        match word.strip_prefix("--no-").and_then(|long| Some((long, switch(long)?))) {
            Some((long, arg)) if switch(&word[2..]).is_none() => {
                taken_back.insert(format!("--{long}"));
                taken_back.extend(arg.get_short().map(|short| format!("-{short}")));
            }
            _ if taken_back.contains(&word) => {}
            _ => kept.push(word),
        }
    }
    kept.reverse();
    kept
}

struct FlagsFiles {
    open: Vec<PathBuf>,
    /// The bytes that may still be read, so that files which repeat each other cannot multiply.
    budget: usize,
}

impl FlagsFiles {
    fn expand(&mut self, words: Vec<String>) -> Result<Vec<String>> {
        let mut expanded = Vec::new();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let path = match word.strip_prefix("--flags-file") {
                Some("") => words.next(),
                rest => rest.and_then(|rest| rest.strip_prefix('=')).map(Into::into),
            };
            match path {
                Some(path) => expanded.extend(self.read(path.as_ref())?),
                None => expanded.push(word),
            }
        }
        Ok(expanded)
    }

    fn read(&mut self, path: &Path) -> Result<Vec<String>> {
        let bad = |why: &str| {
            Error::usage(format!("cannot use the flags file {}: {why}", path.display()))
        };
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&identity) {
            return Err(bad("it includes itself"));
        } else if self.open.len() == DEEPEST {
            return Err(bad("flags files are nested deeper than 64"));
        }
        let (content, size) = yaml_file::read(path).map_err(|why| bad(&why))?;
        self.budget =
            self.budget.checked_sub(size).ok_or_else(|| bad("with the others it is over 1 MiB"))?;
        let words = flags(&content).map_err(|why| bad(&why))?;
        self.open.push(identity);
        let expanded = self.expand(words);
        self.open.pop();
        expanded
    }
}

/// A file holds a map from flags to values, or a list of such maps.
fn flags(content: &Value) -> std::result::Result<Vec<String>, String> {
    let rule = "write one `--flag: value` a line";
    let mut words = Vec::new();
    for map in content.as_sequence().map_or(std::slice::from_ref(content), Vec::as_slice) {
        for (key, value) in map.as_mapping().into_iter().flatten() {
            let flag = key.as_str().map(str::trim).filter(|flag| flag.starts_with("--"));
            let flag = flag.ok_or_else(|| format!("`{}` is not a flag; {rule}", plain(key)))?;
            match value {
                Value::Null | Value::Bool(true) => words.push(flag.into()),
                Value::Bool(false) => {
                    words.push(
                        flag.strip_prefix("--no-")
                            .map_or(format!("--no-{}", &flag[2..]), |on| format!("--{on}")),
                    );
                }
                Value::Sequence(items)
                    if flag == "--flags-file" || items.iter().any(Value::is_mapping) =>
                {
                    words.extend(items.iter().map(|item| format!("{flag}={}", argument(item))));
                }
                _ => words.push(format!("{flag}={}", argument(value))),
            }
        }
        if !map.is_mapping() && !map.is_null() {
            return Err(rule.into());
        }
    }
    Ok(words)
}

/// A value as it would be typed: `a,b`, `k=v,k=v`, or JSON where it has maps inside maps.
fn argument(value: &Value) -> String {
    let each = |value: &Value| {
        value
            .as_sequence()
            .map_or_else(|| vec![plain(value)], |all| all.iter().map(plain).collect())
    };
    let items: Vec<_> = match value {
        Value::Sequence(_) => each(value),
        Value::Mapping(fields) if !fields.values().any(Value::is_mapping) => {
            let pairs = |(key, value)| {
                each(value).into_iter().map(move |item| format!("{}={item}", plain(key)))
            };
            fields.iter().flat_map(pairs).collect()
        }
        _ => return plain(value),
    };
    // No argument can hold a NUL, so it cannot be mistaken for part of an item.
    if items.iter().any(|item| item.contains(',')) {
        format!("^\0^{}", items.join("\0"))
    } else {
        items.join(",")
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), Into::into)
}
