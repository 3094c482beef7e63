//! `--record`: a run's calls as a HAR file that is safe to attach to a public report.

mod disguise;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fs, io};

use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};

use self::disguise::Disguise;
use crate::domain::values::time::{Time, rfc3339};
use crate::http::{Failure, Response, redact};

/// The only headers that gcap reads.
const HEADERS: [&str; 3] = ["content-type", "retry-after", "x-goog-generation"];

pub struct Recording {
    pub path: PathBuf,
    attempts: Mutex<Vec<Attempt>>,
}

struct Attempt {
    started: Time,
    took: Duration,
    method: Method,
    url: Url,
    body: Option<String>,
    reply: Result<Reply, &'static str>,
}

struct Reply {
    status: StatusCode,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl Recording {
    /// Writes the file at once, so that a bad path cannot come to light after a purchase.
    pub fn create(path: PathBuf) -> io::Result<Self> {
        let recording = Self { path, attempts: Mutex::default() };
        recording.save().map(|()| recording)
    }

    /// An attempt is entered before it is sent, as one that never ends matters most of all.
    pub(super) fn begin(
        &self,
        started: Time,
        method: &Method,
        url: &Url,
        body: Option<&str>,
    ) -> usize {
        let mut attempts = self.attempts();
        attempts.push(Attempt {
            started,
            took: Duration::ZERO,
            method: method.clone(),
            url: url.clone(),
            body: body.map(Into::into),
            reply: Err("the run ended before the reply"),
        });
        attempts.len() - 1
    }

    pub(super) fn end(
        &self,
        number: usize,
        took: Duration,
        response: &Result<Response, Failure>,
        token: Option<&str>,
    ) {
        let reply = response.as_ref().map(|Response { status, headers, body }| {
            let header = |name| Some((name, redact(headers.get(name)?.to_str().ok()?, token)));
            let headers = HEADERS.into_iter().filter_map(header).collect();
            Reply { status: *status, headers, body: redact(&String::from_utf8_lossy(body), token) }
        });
        let attempt = &mut self.attempts()[number];
        (attempt.took, attempt.reply) = (took, reply.map_err(kind));
    }

    pub fn save(&self) -> io::Result<()> {
        let attempts = self.attempts();
        let mut disguise = Disguise::new();
        let entries = Value::from_iter(attempts.iter().map(|attempt| attempt.entry(&mut disguise)));
        let creator = json!({"name": "gcap", "version": env!("CARGO_PKG_VERSION")});
        let har = json!({"log": {"version": "1.2", "creator": creator, "entries": entries}});
        fs::write(&self.path, format!("{har:#}\n"))
    }

    fn attempts(&self) -> MutexGuard<'_, Vec<Attempt>> {
        self.attempts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Attempt {
    fn entry(&self, disguise: &mut Disguise) -> Value {
        let url = disguise.url(&self.url);
        let millis = self.took.as_millis() as u64;
        let mut request = message(pairs(url.query_pairs()), "queryString");
        (request["method"], request["url"]) = (self.method.as_str().into(), url.as_str().into());
        request["headers"] = json!([]);
        if let Some(body) = &self.body {
            request["postData"] =
                json!({"mimeType": "application/json", "text": disguise.body(body)});
        }
        let reply = self.reply.as_ref().ok();
        let headers = reply.iter().flat_map(|reply| reply.headers.iter().cloned());
        let mut response = message(pairs(headers), "headers");
        let text = match reply {
            Some(reply) if reply.status.is_success() => disguise.body(&reply.body),
            Some(reply) => disguise.refusal(&reply.body),
            None => String::new(),
        };
        response["content"] =
            json!({"size": text.len(), "mimeType": "application/json", "text": text});
        // HAR has the status 0 for an attempt without a reply.
        response["status"] = reply.map_or(0, |reply| reply.status.as_u16()).into();
        response["statusText"] = match &self.reply {
            Ok(reply) => reply.status.canonical_reason().unwrap_or_default().into(),
            Err(why) => (*why).into(),
        };
        response["redirectURL"] = "".into();
        json!({
            "startedDateTime": rfc3339(self.started),
            "time": millis,
            "timings": {"send": 0, "wait": millis, "receive": 0},
            "cache": {},
            "request": request,
            "response": response,
        })
    }
}

/// A failure's own text names hosts and proxies.
fn kind(failure: &Failure) -> &'static str {
    match failure {
        Failure::Blocked(_) => "it could not be sent",
        Failure::Unreachable(_) => "there was no connection",
        Failure::Lost(_) => "there was no complete reply",
        Failure::TooLarge => "the reply was too large",
    }
}

/// What HAR requires of a request and a response alike, with one list of pairs.
fn message(pairs: Value, key: &str) -> Value {
    json!({"httpVersion": "", "cookies": [], "headersSize": -1, "bodySize": -1, key: pairs})
}

fn pairs(pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Value {
    pairs.map(|(name, value)| json!({"name": name.as_ref(), "value": value.as_ref()})).collect()
}

#[cfg(test)]
mod tests;
