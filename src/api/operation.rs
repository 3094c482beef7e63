//! The operation that carries out a change. One that is done may still have failed.

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Refusal;
use super::call::Reply;
use super::resource::{integer, named_object};
use crate::domain::values::names::last_segment;

pub struct Operation(pub Value);

impl Reply for Operation {
    fn decode(body: &str, _: &HeaderMap) -> Result<Self, String> {
        named_object(body).map(Self)
    }
}

impl Operation {
    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    pub fn is_done(&self) -> bool {
        self.0["status"] == "DONE"
    }

    /// There is at least one if it failed at all.
    pub fn errors(&self) -> Vec<Refusal> {
        let status = integer(&self.0["httpErrorStatusCode"]).unwrap_or_default();
        let listed = self.0["error"]["errors"].as_array().into_iter().flatten();
        let mut errors =
            Vec::from_iter(listed.map(|error| Refusal::of_operation(status, error, remark(error))));
        if errors.is_empty() && (status >= 400 || !self.0["error"].is_null()) {
            let message = self.0["httpErrorMessage"].as_str().unwrap_or("no reason was given");
            errors.push(Refusal::of_operation(status, &Value::Null, message.into()));
        }
        errors
    }

    /// Whether it failed in a way that does not say how far it got.
    pub fn leaves_doubt(&self) -> bool {
        let unclear = [
            "INTERNAL",
            "UNKNOWN",
            "SERVICE_UNAVAILABLE",
            "DEADLINE",
            "TIMEOUT",
            "BACKEND",
            "ABORTED",
        ];
        let is_unclear = |error: &Value| {
            let code = error["code"].as_str().unwrap_or("UNKNOWN").to_uppercase();
            code == "UNAVAILABLE" || unclear.iter().any(|word| code.contains(word))
        };
        match self.0["error"]["errors"].as_array() {
            Some(errors) if !errors.is_empty() => errors.iter().any(is_unclear),
            _ => true,
        }
    }

    /// The name of the resource that it changes.
    pub fn target(&self) -> Option<&str> {
        self.0["targetLink"].as_str().filter(|link| link.contains("/zones/")).map(last_segment)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0["warnings"].as_array().into_iter().flatten().map(remark).collect()
    }
}

/// An error or a warning as `CODE: message`.
fn remark(remark: &Value) -> String {
    Vec::from_iter(["code", "message"].iter().filter_map(|part| remark[part].as_str())).join(": ")
}
