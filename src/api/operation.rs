//! The receipt for a change. One that is done may still have failed.

use serde_json::Value;

use super::call::Reply;
use super::resource::named_object;

pub struct Operation(pub Value);

impl Reply for Operation {
    fn decode(body: &str) -> Result<Self, String> {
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

    /// Every error, as `CODE: message`. There is at least one if it failed at all.
    pub fn errors(&self) -> Vec<String> {
        let mut errors = self.remarks("/error/errors");
        let status = self.0["httpErrorStatusCode"].as_u64().filter(|status| *status >= 400);
        if errors.is_empty() && (status.is_some() || !self.0["error"].is_null()) {
            errors
                .push(self.0["httpErrorMessage"].as_str().unwrap_or("no reason was given").into());
        }
        errors
    }

    pub fn warnings(&self) -> Vec<String> {
        self.remarks("/warnings")
    }

    fn remarks(&self, list: &str) -> Vec<String> {
        let remarks = self.0.pointer(list).and_then(Value::as_array).into_iter().flatten();
        let text = |remark: &Value| {
            ["code", "message"]
                .iter()
                .filter_map(|part| remark[part].as_str())
                .collect::<Vec<_>>()
                .join(": ")
        };
        remarks.map(text).collect()
    }
}
