//! Replaces whatever tells who made a recording. One thing gets one stand-in throughout.
//!
//! `fields.json` lists the fields that may be shown, by how each is treated. Any other is hidden,
//! so a field that Google adds cannot leak.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use regex_lite::{Captures, Regex};
use reqwest::Url;
use serde::Deserialize;
use serde_json::Value;

use crate::domain::catalog::Catalog;
use crate::domain::names::Zone;
use crate::domain::purchase::booking::without_number;
use crate::domain::sharing::is_number;
use crate::domain::time::Time;
use crate::http::is_loopback;

const HIDDEN: &str = "[hidden]";
/// The parts of a path that are the API's own.
const PATH_WORDS: [&str; 29] = [
    "",
    "advice",
    "aggregated",
    "alpha",
    "b",
    "beta",
    "calendarMode",
    "calendarModeExtension",
    "cancel",
    "capacity",
    "capacityHistory",
    "compute",
    "futureReservations",
    "global",
    "https:",
    "instances",
    "instanceTemplates",
    "machineTypes",
    "o",
    "operations",
    "projects",
    "regions",
    "reservations",
    "storage",
    "upload",
    "v1",
    "wait",
    "zones",
    "acceleratorTypes",
];
/// Permissions, roles, constraints and the fields of a request begin so.
const GOOGLES: [&str; 8] = [
    "compute.",
    "storage.",
    "serviceusage.",
    "roles/",
    "constraints/",
    "resource.",
    "shareSettings.",
    "reservationSharingPolicy.",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Treatment {
    Plain,
    /// These four may be given as links.
    Place,
    Hardware,
    Name,
    Project,
    Description,
    /// Prose, in which the names are replaced.
    Text,
    /// These three are maps whose keys are no fields.
    ByPlace,
    ByName,
    ByProject,
}

pub struct Disguise {
    fields: HashMap<String, Treatment>,
    stand_ins: HashMap<String, String>,
    counts: HashMap<&'static str, u64>,
    descriptions: Vec<String>,
    regions: HashSet<String>,
    /// Whatever has been shown, which a text may then repeat.
    public: HashSet<String>,
    /// A word with its quotes. A URL and an address are one word each.
    word: Regex,
    /// Texts are left until every name has been seen.
    pub reads_texts: bool,
}

impl Disguise {
    pub fn new(projects: &[String]) -> Self {
        let lists: HashMap<Treatment, Vec<String>> =
            serde_json::from_str(include_str!("fields.json")).expect("valid JSON");
        let fields =
            lists.into_iter().flat_map(|(how, all)| all.into_iter().map(move |it| (it, how)));
        let catalog = Catalog::built_in();
        let regions = catalog.regions().into_iter().map(|region| region.to_string());
        let models = catalog.offerings().flat_map(|it| [it.model.clone(), it.model.to_lowercase()]);
        let mut disguise = Self {
            fields: fields.collect(),
            stand_ins: HashMap::new(),
            counts: HashMap::new(),
            descriptions: Vec::new(),
            regions: regions.collect(),
            public: models.collect(),
            word: Regex::new(r#"(['"]?)(\w(?:[\w.:/@%+-]*\w)?)(['"]?)"#).expect("a valid pattern"),
            reads_texts: false,
        };
        projects.iter().for_each(|project| drop(disguise.stand_in("project", project)));
        disguise
    }

    pub fn url(&mut self, url: &Url) -> Url {
        let host = url.host_str().unwrap_or_default();
        let host = if is_loopback(url) { "localhost".into() } else { self.host(host) };
        let path = self.path(url.path(), |this, segment| this.stand_in("name", segment));
        let shown = Url::parse(&format!("{}://{host}{path}", url.scheme()));
        let mut shown = shown.expect("every part is Google's or a stand-in");
        for (key, value) in url.query_pairs() {
            let value = self.field(&key, &value.as_ref().into());
            shown.query_pairs_mut().append_pair(&key, value.as_str().unwrap_or(HIDDEN));
        }
        shown
    }

    pub fn body(&mut self, body: &str, is_error: bool) -> String {
        match serde_json::from_str(body) {
            Ok(json @ Value::Object(_)) => self.value(Treatment::Plain, &json).to_string(),
            _ if body.is_empty() => String::new(),
            // Cloud Storage refuses in plain text. A page of HTML is a proxy's, and may tell anything.
            _ if is_error && !body.contains(['<', '{']) => self.text(body),
            _ => HIDDEN.into(),
        }
    }

    pub fn text(&mut self, text: &str) -> String {
        if !self.reads_texts {
            return String::new();
        }
        let mut text = text.to_owned();
        for description in &self.descriptions {
            text = text.replace(description, &self.stand_ins[description]);
        }
        let pattern = self.word.clone();
        let shown = |found: &Captures| {
            let is_quoted = !found[1].is_empty() && !found[3].is_empty();
            [&found[1], &self.word(&found[2], is_quoted), &found[3]].concat()
        };
        pattern.replace_all(&text, shown).into()
    }

    fn field(&mut self, key: &str, value: &Value) -> Value {
        match self.fields.get(key) {
            Some(&treatment) => self.value(treatment, value),
            None => HIDDEN.into(),
        }
    }

    fn value(&mut self, treatment: Treatment, value: &Value) -> Value {
        match value {
            Value::String(text) => self.string(treatment, text).into(),
            Value::Number(_) if matches!(treatment, Treatment::Name | Treatment::Project) => {
                self.string(treatment, &value.to_string()).into()
            }
            Value::Array(items) => items.iter().map(|item| self.value(treatment, item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| self.member(treatment, key, value)).collect()
            }
            other => other.clone(),
        }
    }

    fn member(&mut self, treatment: Treatment, key: &str, value: &Value) -> (String, Value) {
        let key_is = match treatment {
            // A list by zone is a map, and the list of one zone is not.
            Treatment::ByPlace if key.contains('/') => Treatment::Place,
            Treatment::ByName => Treatment::Name,
            Treatment::ByProject => Treatment::Project,
            _ if key.chars().all(|c| c.is_ascii_alphanumeric()) => {
                return (key.into(), self.field(key, value));
            }
            _ => return (HIDDEN.into(), HIDDEN.into()),
        };
        (self.string(key_is, key), self.value(Treatment::Plain, value))
    }

    fn string(&mut self, treatment: Treatment, text: &str) -> String {
        match treatment {
            Treatment::Text => self.text(text),
            Treatment::Description => self.description(text),
            Treatment::Plain => self.keep(text),
            _ if is_link(text) => self.path(text, |this, part| this.stand_in("name", part)),
            Treatment::Place | Treatment::Hardware if !text.contains('/') => self.keep(text),
            Treatment::Project => self.stand_in("project", text),
            // Regions have a `name` too.
            _ if self.is_place(text) || text == "spec" => text.into(),
            _ => self.stand_in("name", text),
        }
    }

    /// In a path, each part says what the next one is. `other` treats those that nothing explains.
    fn path(&mut self, path: &str, other: impl Fn(&mut Self, &str) -> String) -> String {
        let (mut shown, mut before) = (Vec::new(), "");
        for part in path.split('/') {
            let decoded = percent_decode_str(part).decode_utf8_lossy();
            let (name, verb) = match decoded.strip_suffix(":testIamPermissions") {
                Some(project) => (project, ":testIamPermissions"),
                None => (&*decoded, ""),
            };
            let (text, collection) = match before {
                "projects" => (self.stand_in("project", name) + verb, ""),
                "zones" | "regions" | "machineTypes" | "acceleratorTypes" => (self.keep(part), ""),
                "b" => (self.stand_in("bucket", name), ""),
                "futureReservations" | "reservations" | "instances" | "operations" | "o" => {
                    (self.stand_in("name", name), "")
                }
                _ if PATH_WORDS.contains(&part) => (part.into(), part),
                _ if is_googles_host(part) => (part.into(), ""),
                _ => (other(self, name), ""),
            };
            shown.push(text);
            before = collection;
        }
        shown.join("/")
    }

    fn word(&mut self, word: &str, is_quoted: bool) -> String {
        let is_named_inside = || {
            let mut parts = word.split(['.', ':', '_', '+', '%']);
            parts.any(|part| self.stand_ins.contains_key(part))
        };
        if let Some(known) = self.stand_ins.get(word) {
            known.clone()
        } else if word.contains('@') {
            self.stand_in("address", word)
        } else if let Some((path, project)) = word.split_once("projectMap.") {
            format!("{path}projectMap.{}", self.stand_in("project", project))
        } else if let Some(path) = word.strip_prefix("gs://") {
            format!("gs://{}", self.path(&format!("b/{path}"), |_, _| HIDDEN.into()).split_off(2))
        } else if self.is_public(word) && !is_named_inside() {
            word.into()
        } else if word.contains('/') {
            // `and/or` is prose, and anything longer is a path.
            let is_name = is_quoted || word.matches('/').count() > 1;
            self.path(word, |this, part| this.word(part, is_name))
        } else if is_quoted || is_named_inside() || !is_prose(word) {
            self.stand_in("name", word)
        } else {
            word.into()
        }
    }

    fn is_public(&self, word: &str) -> bool {
        let is_constant = word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        // A longer number may be a project's, and one with more points is an address.
        let is_amount =
            word.len() <= 8 && word.trim_end_matches(['s', 'h', 'd']).parse::<f64>().is_ok();
        let is_time = word.parse::<Time>().is_ok() || word.parse::<chrono::NaiveDate>().is_ok();
        let is_googles =
            GOOGLES.iter().any(|start| word.starts_with(start)) || is_googles_host(word);
        let is_shown = self.public.contains(word) || self.fields.contains_key(word);
        is_constant || is_amount || is_time || is_googles || is_shown || self.is_place(word)
    }

    fn is_place(&self, word: &str) -> bool {
        let region = word.parse::<Zone>().map_or(word.into(), |zone| zone.region().to_string());
        self.regions.contains(&region)
    }

    fn keep(&mut self, text: &str) -> String {
        self.public.insert(text.into());
        text.into()
    }

    fn host(&mut self, host: &str) -> String {
        if is_googles_host(host) { host.into() } else { self.stand_in("host", host) }
    }

    fn description(&mut self, text: &str) -> String {
        // One word is replaced as a word is.
        if !self.stand_ins.contains_key(text) && text.contains(' ') {
            self.descriptions.push(text.into());
        }
        self.stand_in("description", text)
    }

    /// A number stays a number, and a part of a booking stays one, so that both read as before.
    fn stand_in(&mut self, kind: &'static str, text: &str) -> String {
        if let Some(known) = self.stand_ins.get(text) {
            return known.clone();
        }
        let stand_in = match without_number(text).filter(|_| kind == "name") {
            _ if text.is_empty() => return String::new(),
            Some(booking) => self.stand_in(kind, booking) + &text[booking.len()..],
            None => {
                let kind = if is_number(text) { "" } else { kind };
                let count = self.counts.entry(kind).or_default();
                *count += 1;
                if kind.is_empty() {
                    (100_000_000_000 + *count).to_string()
                } else {
                    format!("{kind}{count}")
                }
            }
        };
        self.stand_ins.insert(text.into(), stand_in.clone());
        self.keep(&stand_in)
    }
}

/// The name of a ledger in a bucket has slashes too.
fn is_link(text: &str) -> bool {
    text.split('/').rev().skip(1).any(|part| ["projects", "regions", "zones"].contains(&part))
}

/// Most names have a dash, a dot or a digit. The price of hiding those is a word such as `read-only`.
fn is_prose(word: &str) -> bool {
    word.chars().all(char::is_alphabetic)
}

/// A private endpoint has more labels, one of which its owner chose.
fn is_googles_host(host: &str) -> bool {
    let apis = ["compute", "storage", "cloudresourcemanager", "www"];
    host.strip_suffix(".googleapis.com").is_some_and(|api| apis.contains(&api))
}
