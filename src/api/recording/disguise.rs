//! Replaces whatever tells who made a recording. One thing gets one stand-in throughout.
//!
//! `fields.json` lists the fields that may be shown, by how each is treated. Any other is hidden,
//! so a field that Google adds cannot leak. No sentence is ever shown, since no rule can find every
//! name in one.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::catalog::Catalog;
use crate::domain::compute::sharing::is_number;
use crate::domain::values::names::Zone;
use crate::http::is_loopback;

const HIDDEN: &str = "[hidden]";
/// The parts of a path that are the API's own.
const PATH_WORDS: [&str; 32] = [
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
    "locations",
    "machineTypes",
    "o",
    "operations",
    "projects",
    "quotaInfos",
    "regions",
    "reservations",
    "services",
    "storage",
    "upload",
    "v1",
    "wait",
    "zones",
    "acceleratorTypes",
];

#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Treatment {
    /// It is shown if it is one word.
    Plain,
    /// These four may be given as links.
    Place,
    Hardware,
    Name,
    Project,
    Description,
    /// The path of a field, which may end in a project.
    FieldPath,
    /// These two are for what is within an error: the fields that hold others, and its constants.
    Error,
    Constant,
    /// For what is within the limits of a quota, whose fields have names that are prose elsewhere.
    Limits,
    /// These three are maps whose keys are no fields.
    ByPlace,
    ByName,
    ByProject,
}

pub struct Disguise {
    fields: HashMap<String, Treatment>,
    stand_ins: HashMap<String, String>,
    counts: HashMap<&'static str, u64>,
    regions: HashSet<String>,
}

impl Disguise {
    pub fn new() -> Self {
        let lists: HashMap<Treatment, Vec<String>> =
            serde_json::from_str(include_str!("fields.json")).expect("valid JSON");
        let fields =
            lists.into_iter().flat_map(|(how, all)| all.into_iter().map(move |it| (it, how)));
        let regions = Catalog::built_in().regions().into_iter().map(|region| region.to_string());
        Self {
            fields: fields.collect(),
            stand_ins: HashMap::new(),
            counts: HashMap::new(),
            regions: regions.collect(),
        }
    }

    pub fn url(&mut self, url: &Url) -> Url {
        let host = url.host_str().unwrap_or_default();
        let host = if is_loopback(url) { "localhost".into() } else { self.host(host) };
        let path = self.path(url.path());
        let shown = Url::parse(&format!("{}://{host}{path}", url.scheme()));
        let mut shown = shown.expect("every part is Google's or a stand-in");
        for (key, value) in url.query_pairs() {
            let value = self.field(&key, &value.as_ref().into());
            shown.query_pairs_mut().append_pair(&key, value.as_str().unwrap_or(HIDDEN));
        }
        shown
    }

    pub fn body(&mut self, body: &str) -> String {
        match serde_json::from_str(body) {
            Ok(json @ Value::Object(_)) => self.value(Treatment::Plain, &json).to_string(),
            _ if body.is_empty() => String::new(),
            _ => HIDDEN.into(),
        }
    }

    /// The body of a reply that is no success. Any but Google's own may tell anything.
    pub fn refusal(&mut self, body: &str) -> String {
        match serde_json::from_str::<Value>(body) {
            Ok(json) if json["error"].is_object() => {
                json!({"error": self.value(Treatment::Error, &json["error"])}).to_string()
            }
            _ => HIDDEN.into(),
        }
    }

    fn field(&mut self, key: &str, value: &Value) -> Value {
        match self.fields.get(key) {
            Some(&treatment) => self.value(treatment, value),
            None => HIDDEN.into(),
        }
    }

    fn of_error(&mut self, key: &str, value: &Value) -> Value {
        match key {
            "code" | "reason" | "status" => self.value(Treatment::Constant, value),
            "details" | "errorDetails" | "errorInfo" | "errors" => {
                self.value(Treatment::Error, value)
            }
            _ => HIDDEN.into(),
        }
    }

    fn of_limits(&mut self, key: &str, value: &Value) -> Value {
        match key {
            "details" | "dimensions" => self.value(Treatment::Limits, value),
            "applicableLocations" | "region" | "gpu_family" | "tpu_family" | "value" => {
                self.value(Treatment::Plain, value)
            }
            _ => HIDDEN.into(),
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
            Treatment::Limits => return (one_word(key, "_"), self.of_limits(key, value)),
            _ if !key.chars().all(|c| c.is_ascii_alphanumeric()) => {
                return (HIDDEN.into(), HIDDEN.into());
            }
            Treatment::Error | Treatment::Constant => {
                return (key.into(), self.of_error(key, value));
            }
            _ => return (key.into(), self.field(key, value)),
        };
        (self.string(key_is, key), self.value(Treatment::Plain, value))
    }

    fn string(&mut self, treatment: Treatment, text: &str) -> String {
        match treatment {
            Treatment::Error | Treatment::Limits => HIDDEN.into(),
            Treatment::Constant => one_word(text, "_"),
            Treatment::Plain => one_word(text, "_-+.,:#/"),
            Treatment::Description => self.stand_in("description", text),
            Treatment::FieldPath => match text.split_once("projectMap.") {
                Some((path, project)) => {
                    format!("{path}projectMap.{}", self.stand_in("project", project))
                }
                None => text.into(),
            },
            _ if is_link(text) => self.path(text),
            Treatment::Place if !text.contains('/') => one_word(text, "-"),
            Treatment::Hardware if !text.contains('/') => text.into(),
            Treatment::Project => self.stand_in("project", text),
            // Regions have a `name` too.
            _ if self.is_place(text) || text == "spec" => text.into(),
            _ => self.stand_in("name", text),
        }
    }

    /// In a path, each part says what the next one is.
    fn path(&mut self, path: &str) -> String {
        let mut shown = Vec::new();
        let mut before = "";
        for part in path.split('/') {
            let decoded = percent_decode_str(part).decode_utf8_lossy();
            let (name, verb) = match decoded.strip_suffix(":testIamPermissions") {
                Some(project) => (project, ":testIamPermissions"),
                None => (&*decoded, ""),
            };
            let (text, collection) = match before {
                "projects" => (self.stand_in("project", name) + verb, ""),
                "zones" | "regions" | "machineTypes" | "acceleratorTypes" | "quotaInfos" => {
                    (part.into(), "")
                }
                "b" => (self.stand_in("bucket", name), ""),
                "futureReservations" | "reservations" | "instances" | "operations" | "o" => {
                    (self.stand_in("name", name), "")
                }
                _ if PATH_WORDS.contains(&part) => (part.into(), part),
                _ if is_googles_host(part) => (part.into(), ""),
                _ => (self.stand_in("name", name), ""),
            };
            shown.push(text);
            before = collection;
        }
        shown.join("/")
    }

    fn is_place(&self, word: &str) -> bool {
        let region = word.parse::<Zone>().map_or(word.into(), |zone| zone.region().to_string());
        self.regions.contains(&region)
    }

    fn host(&mut self, host: &str) -> String {
        if is_googles_host(host) { host.into() } else { self.stand_in("host", host) }
    }

    /// A number stays a number, so that it reads as before.
    fn stand_in(&mut self, kind: &'static str, text: &str) -> String {
        if let Some(known) = self.stand_ins.get(text) {
            return known.clone();
        }
        if text.is_empty() {
            return String::new();
        }
        let kind = if is_number(text) { "" } else { kind };
        let count = self.counts.entry(kind).or_default();
        *count += 1;
        let stand_in = if kind.is_empty() {
            (100_000_000_000 + *count).to_string()
        } else {
            format!("{kind}{count}")
        };
        self.stand_ins.insert(text.into(), stand_in.clone());
        stand_in
    }
}

/// The name of a ledger in a bucket has slashes too.
fn is_link(text: &str) -> bool {
    text.split('/').rev().skip(1).any(|part| ["projects", "regions", "zones"].contains(&part))
}

/// A listed field may hold a sentence all the same, where a proxy has written the reply.
fn one_word(text: &str, marks: &str) -> String {
    let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    if is_word { text.into() } else { HIDDEN.into() }
}

/// A private endpoint has more labels, one of which its owner chose.
fn is_googles_host(host: &str) -> bool {
    let apis = ["compute", "storage", "cloudquotas", "cloudresourcemanager", "www"];
    host.strip_suffix(".googleapis.com").is_some_and(|api| apis.contains(&api))
}
