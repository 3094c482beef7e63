//! gcloud's properties, from a flag, the environment or the active configuration, in that order.
//!
//! gcloud's files are only ever read.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

/// The most that gcap reads of a file that a person writes.
pub const FILE_LIMIT: usize = 1 << 20;

pub type Environment = HashMap<String, String>;

#[derive(Clone)]
pub struct Setting {
    pub value: String,
    /// The flag, variable or file that gave the value.
    pub origin: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {0}: {1}")]
    Unreadable(PathBuf, String),
    #[error("there is no gcloud configuration named {:?} (from {})", .0, .1)]
    NoSuchConfiguration(String, String),
    #[error("{property} must be {allowed} (it comes from {origin})")]
    Invalid { property: &'static str, allowed: &'static str, origin: String },
}

#[derive(Clone, Default)]
pub struct Config {
    environment: Environment,
    flags: HashMap<&'static str, Setting>,
    stored: HashMap<String, String>,
    /// The name of the configuration in force, where one was chosen.
    active: Option<String>,
    /// A gcloud that is started for a token may not write among messages that a program reads.
    pub silences_gcloud: bool,
}

impl Config {
    /// Settings from the environment alone.
    pub fn new(environment: Environment) -> Self {
        Self { environment, ..Self::default() }
    }

    /// Adds the active configuration: the one that `--configuration` names, if given.
    pub fn load(mut self, flag: Option<&str>) -> Result<Self, Error> {
        let named = flag.map(|name| (name.trim(), "--configuration")).or_else(|| {
            let variable = "CLOUDSDK_ACTIVE_CONFIG_NAME";
            Some((self.variable(variable)?, variable))
        });
        let Some(folder) = self.gcloud_folder() else { return Ok(self) };
        let name = match named {
            Some((name, _)) => name.to_owned(),
            None => read_if_present(&folder.join("active_config"))?.unwrap_or_default(),
        };
        let name = Some(name.trim()).filter(|name| !name.is_empty()).unwrap_or("default");
        let path = folder.join("configurations").join(format!("config_{name}"));
        match (read_if_present(&path)?, named) {
            (Some(text), _) => {
                self.stored = parse(&text).map_err(|e| Error::Unreadable(path, e.to_string()))?;
            }
            (None, Some((_, origin))) if !["default", "NONE"].contains(&name) => {
                return Err(Error::NoSuchConfiguration(name.into(), origin.into()));
            }
            (None, Some(_)) => {}
            (None, None) => return Ok(self),
        }
        self.active = Some(name.into());
        Ok(self)
    }

    pub fn set(&mut self, property: &'static str, value: &str, origin: &str) {
        self.flags.insert(property, Setting { value: value.into(), origin: origin.into() });
    }

    /// A property such as `core/project`. An empty value unsets it, hiding those below.
    pub fn get(&self, property: &str) -> Option<Setting> {
        let variable = format!("CLOUDSDK_{}", property.replace('/', "_").to_uppercase());
        let (value, origin) = if let Some(flag) = self.flags.get(property) {
            (&flag.value, flag.origin.clone())
        } else if let Some(value) = self.environment.get(&variable) {
            (value, variable)
        } else {
            let value = self.stored.get(property)?;
            (value, format!("{property} in configuration {}", self.active.as_ref()?))
        };
        let value = value.trim();
        (!value.is_empty()).then(|| Setting { value: value.into(), origin })
    }

    pub fn value(&self, property: &str) -> Option<String> {
        self.get(property).map(|setting| setting.value)
    }

    /// A property read by `parse`, which accepts what `allowed` describes.
    pub fn parsed<T>(
        &self,
        property: &'static str,
        allowed: &'static str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(Setting { value, origin }) = self.get(property) else { return Ok(None) };
        parse(&value).map(Some).ok_or(Error::Invalid { property, allowed, origin })
    }

    pub fn switch(&self, property: &'static str) -> Result<Option<bool>, Error> {
        self.parsed(property, "true or false", switch)
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    pub fn active(&self) -> Option<&str> {
        self.active.as_deref()
    }

    pub fn universe(&self) -> String {
        self.value("core/universe_domain").unwrap_or_else(|| "googleapis.com".into())
    }

    pub fn gcloud_folder(&self) -> Option<PathBuf> {
        self.folder("CLOUDSDK_CONFIG", "")
            .or_else(|| if cfg!(windows) { self.folder("APPDATA", "gcloud") } else { None })
            .or_else(|| self.folder("HOME", ".config/gcloud"))
    }

    pub fn cache_folder(&self) -> Option<PathBuf> {
        self.own_folder("XDG_CACHE_HOME", ".cache/gcap")
    }

    pub fn state_folder(&self) -> Option<PathBuf> {
        self.own_folder("XDG_STATE_HOME", ".local/state/gcap")
    }

    /// A relative path is passed over, since it is another folder wherever gcap is started.
    fn own_folder(&self, variable: &str, below_home: &str) -> Option<PathBuf> {
        let of_windows = if cfg!(windows) { self.folder("LOCALAPPDATA", "gcap") } else { None };
        let folders = [self.folder(variable, "gcap"), of_windows, self.folder("HOME", below_home)];
        folders.into_iter().flatten().find(|folder| folder.is_absolute())
    }

    fn folder(&self, variable: &str, below: &str) -> Option<PathBuf> {
        Some(Path::new(self.variable(variable)?).join(below))
    }
}

/// True or false, in any of gcloud's words for them.
pub fn switch(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "1" | "true" | "on" | "yes" | "y" => Some(true),
        "0" | "false" | "off" | "no" | "n" | "none" => Some(false),
        _ => None,
    }
}

/// Reads a small text file, in UTF-8 or in the encoding that its byte-order mark names.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_LIMIT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > FILE_LIMIT {
        return Err(io::Error::other("it is larger than 1 MiB"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(io::Error::other("it is not UTF-8 text; save it as UTF-8")),
    }
}

/// A path for a message. A key or token is often given where its path belongs, so text that
/// neither names a file nor looks like a path is not repeated.
pub fn shown_path(path: impl AsRef<Path>) -> String {
    let path = path.as_ref();
    let endings = ["crt", "json", "jwt", "pem", "txt"];
    let text = path.to_string_lossy();
    let is_simple = text.len() < 256 && !text.contains(['{', '"', '\n']);
    let looks_like_a_path = text.len() <= 8
        || path.parent().is_some_and(|folder| folder.parent().is_some() && folder.is_dir())
        || path.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known));
    if path.exists() || (is_simple && looks_like_a_path) {
        text.into()
    } else {
        "[not shown: it may be a secret, where a file's path belongs]".into()
    }
}

fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match read_text(path) {
        Ok(text) => Ok(Some(text)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error) => Err(Error::Unreadable(path.into(), error.to_string())),
    }
}

fn parse(text: &str) -> Result<HashMap<String, String>, ini::ParseError> {
    let literal = ParseOption { enabled_quote: false, enabled_escape: false, ..Default::default() };
    // The parser takes an indented comment for a key.
    let lines: Vec<_> = text.lines().flat_map(|line| line.split('\r')).map(str::trim).collect();
    let ini = Ini::load_from_str_opt(&lines.join("\n"), literal)?;
    let properties = ini.iter().flat_map(|(section, entries)| {
        entries.iter().map(move |(key, value)| {
            let property = format!("{}/{key}", section.unwrap_or_default());
            (property.to_lowercase(), value.replace("%%", "%"))
        })
    });
    Ok(properties.collect())
}
