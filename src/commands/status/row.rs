//! A request as `--format`, `--filter` and the default table see it.

use serde::Serialize;
use serde_json::Value;

use crate::domain::hardware::Hardware;
use crate::domain::status::Status;
use crate::domain::time::rfc3339;
use crate::suggestion::Invocation;

pub struct Entry {
    pub status: Status,
    pub link: Option<String>,
    /// Only for a request that was asked for by name.
    pub details: Option<Details>,
}

#[derive(Serialize)]
pub struct Details {
    pub actions: [ActionRow; 3],
    pub consume: Option<String>,
}

#[derive(Serialize)]
pub struct ActionRow {
    pub action: &'static str,
    pub possible: bool,
    pub note: String,
    pub command: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a> {
    name: &'a str,
    zone: &'a str,
    hardware: &'a str,
    count: Option<u32>,
    state: &'a str,
    live: bool,
    start_time: Option<String>,
    end_time: Option<String>,
    next: Option<String>,
    cancel_by: Option<String>,
    cancel_by_errs_early: Option<bool>,
    estimated_cost_usd: Option<u64>,
    follow_on_by: Option<String>,
    self_link: Option<&'a str>,
    #[serde(flatten)]
    details: Option<&'a Details>,
}

impl Details {
    pub fn new(status: &Status, consume: Option<String>, invocation: &Invocation) -> Self {
        let actions = status.actions().map(|action| {
            let id = status.id().filter(|_| action.is_possible);
            let command = id.map(|id| invocation.on_request(action.verb, &id).to_string());
            ActionRow {
                action: action.verb,
                possible: action.is_possible,
                note: action.note,
                command,
            }
        });
        Self { actions, consume }
    }
}

impl Entry {
    pub fn row(&self) -> Value {
        let (status, held) = (&self.status, &self.status.held);
        serde_json::json!(Row {
            name: &held.name,
            zone: &held.zone,
            hardware: self.model(),
            count: self.count(),
            state: &status.state,
            live: status.stage.is_live(),
            start_time: held.window.map(|window| rfc3339(window.start)),
            end_time: held.window.map(|window| rfc3339(window.end)),
            next: status.next_event(),
            cancel_by: status.deadline.map(|deadline| rfc3339(deadline.at)),
            cancel_by_errs_early: status.deadline.map(|deadline| deadline.errs_early),
            estimated_cost_usd: status.cost.as_ref().map(|cost| cost.amount.whole_dollars()),
            follow_on_by: status.follow_on_by.map(rfc3339),
            self_link: self.link.as_deref(),
            details: self.details.as_ref(),
        })
    }

    /// `64x V6E in us-east5-a`
    pub fn summary(&self) -> String {
        let count = self.count().map(|count| format!("{count}x ")).unwrap_or_default();
        format!("{count}{} in {}", self.model(), self.status.held.zone)
    }

    fn model(&self) -> &str {
        self.status.held.hardware.as_ref().map_or("other", Hardware::model)
    }

    fn count(&self) -> Option<u32> {
        let held = &self.status.held;
        held.hardware.as_ref().map(Hardware::count).or(held.count)
    }
}
