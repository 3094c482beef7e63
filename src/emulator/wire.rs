//! Requests as they come in, and replies in Google's shapes.

use std::collections::HashMap;

use chrono::{DateTime, SecondsFormat, Utc};
use hyper::header::CONTENT_TYPE;
use hyper::{Method, Request, Response};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde_json::{Value, json};

pub type Time = DateTime<Utc>;
pub type Answer<T = Value> = Result<T, Refusal>;

pub const LINKS: &str = "https://www.googleapis.com/compute/beta";

pub struct Call {
    pub method: Method,
    pub path: String,
    pub query: HashMap<String, String>,
    /// The one parameter that may be repeated.
    pub paths: Vec<String>,
    pub body: Value,
    pub bytes: Vec<u8>,
}

impl Call {
    pub fn new(request: &Request<Vec<u8>>) -> Answer<Self> {
        let body = match request.body().trim_ascii() {
            b"" => json!({}),
            _ if request.uri().path().starts_with("/upload/") => json!({}),
            text => serde_json::from_slice(text)
                .ok()
                .filter(Value::is_object)
                .ok_or_else(|| Refusal::new(400, "parseError", "The body is not a JSON object"))?,
        };
        let query = Url::parse(&format!("query:?{}", request.uri().query().unwrap_or_default()));
        let pairs = || query.iter().flat_map(|url| url.query_pairs().into_owned());
        Ok(Self {
            paths: pairs().filter(|(name, _)| name == "paths").map(|(_, path)| path).collect(),
            method: request.method().clone(),
            path: percent_decode_str(request.uri().path()).decode_utf8_lossy().into(),
            bytes: request.body().clone(),
            query: pairs().collect(),
            body,
        })
    }
}

pub struct Refusal {
    status: u16,
    reason: String,
    message: String,
    /// A closer reason, which only the error's `details` give.
    detail: Option<&'static str>,
}

impl Refusal {
    pub fn new(status: u16, reason: &str, message: impl Into<String>) -> Self {
        Self { status, reason: reason.into(), message: message.into(), detail: None }
    }

    pub fn detailed(self, reason: &'static str) -> Self {
        Self { detail: Some(reason), ..self }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "invalid", message)
    }

    pub fn not_found(path: &str) -> Self {
        Self::new(404, "notFound", format!("The resource '{path}' was not found"))
    }
}

pub fn require(condition: bool, message: &str) -> Answer<()> {
    if condition { Ok(()) } else { Err(Refusal::invalid(message)) }
}

pub fn respond(answer: Answer) -> Response<Vec<u8>> {
    let (status, body) = match answer {
        Ok(body) => (200, body),
        Err(Refusal { status, reason, message, detail }) => {
            let errors = [json!({"domain": "global", "reason": reason, "message": message})];
            let mut error = json!({"code": status, "message": message, "errors": errors});
            if let Some(reason) = detail {
                let kind = "type.googleapis.com/google.rpc.ErrorInfo";
                error["details"] = json!([{"@type": kind, "reason": reason}]);
            }
            (status, json!({"error": error}))
        }
    };
    let response =
        Response::builder().status(status).header(CONTENT_TYPE, "application/json; charset=UTF-8");
    response.body(body.to_string().into()).expect("a valid response")
}

pub fn stamp(time: Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

pub fn time(value: &Value) -> Option<Time> {
    DateTime::parse_from_rfc3339(value.as_str()?).ok().map(|time| time.to_utc())
}

/// Reads a count, which may come as a number or as a string.
pub fn number(value: &Value) -> Option<u32> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
}

pub fn last_segment(value: &Value) -> Option<&str> {
    value.as_str()?.rsplit('/').next()
}

pub fn region_of(zone: &str) -> &str {
    zone.rsplit_once('-').map_or(zone, |(region, _)| region)
}

/// Applies a JSON merge patch.
pub fn merge(target: &mut Value, patch: &Value) {
    let Some(changes) = patch.as_object() else { return target.clone_from(patch) };
    let mut fields = target.as_object_mut().map(std::mem::take).unwrap_or_default();
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            merge(fields.entry(name).or_insert(Value::Null), change);
        }
    }
    *target = fields.into();
}
