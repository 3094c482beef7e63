//! A request as `--format`, `--filter` and the default table see it.

use serde::Serialize;

use super::recipes;
use crate::commands::row::row;
use crate::context::Context;
use crate::domain::choice::{Consumer, Milestone};
use crate::domain::hardware::Hardware;
use crate::domain::lifecycle::Stage;
use crate::domain::money::Usd;
use crate::domain::problems::listed;
use crate::domain::status::Status;
use crate::domain::time::rfc3339;

pub struct Entry {
    pub status: Status,
    pub link: Option<String>,
    /// Only for a request that was asked for by name.
    pub details: Option<Details>,
}

pub struct Details {
    pub actions: [ActionRow; 3],
    pub consume: Option<String>,
    pub consumer: Consumer,
}

#[derive(Serialize)]
pub struct ActionRow {
    pub action: &'static str,
    pub possible: bool,
    pub note: String,
    pub command: Option<String>,
}

row! {
    pub struct Row<'a> {
        project: &'a str,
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
        price_source: Option<String>,
        in_use: Option<u32>,
        unavailable: Option<u32>,
        idle_usd_per_hour: Option<f64>,
        health: Option<&'a str>,
        self_link: Option<&'a str>,
        #[serde(rename = "_cells")]
        _cells: Cells,
        /// These two are there only for a booking that was asked for by name.
        #[serde(skip_serializing_if = "Option::is_none")]
        actions: Option<&'a [ActionRow]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        consume: Option<&'a Option<String>>,
    }
}

#[derive(Serialize)]
struct Cells {
    usage: Option<String>,
    /// The state, the use and what comes next, in one column.
    now: String,
}

impl Details {
    pub fn new(status: &Status, consumer: Consumer, context: &Context) -> Self {
        let invocation = &context.settings.invocation;
        let actions = status.actions(&context.settings.timezone).map(|action| {
            let submits = action.verb == "update" && status.stage == Stage::Draft;
            let command = status.id().filter(|_| action.is_possible).map(|id| {
                invocation
                    .on_request(action.verb, &id)
                    .flag_if("planning-status", submits.then_some("SUBMITTED"))
                    .to_string()
            });
            ActionRow {
                action: action.verb,
                possible: action.is_possible,
                note: action.note,
                command,
            }
        });
        Self {
            actions,
            consumer,
            consume: recipes::write(status, consumer, context).filter(|_| status.stage.is_live()),
        }
    }
}

impl Entry {
    pub fn row(&self) -> Row<'_> {
        let (status, held) = (&self.status, &self.status.held);
        Row {
            project: &status.project,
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
            price_source: status.cost.as_ref().map(|cost| cost.source.to_string()),
            in_use: status.in_use(),
            unavailable: status.unavailable(),
            idle_usd_per_hour: status.idle_per_hour().map(Usd::to_cents),
            health: status.health(),
            _cells: Cells { usage: self.usage(), now: self.now() },
            self_link: self.link.as_deref(),
            actions: self.details.as_ref().map(|details| &details.actions[..]),
            consume: self.details.as_ref().map(|details| &details.consume),
        }
    }

    /// `64x V6E in us-east5-a`
    pub fn summary(&self) -> String {
        let count = self.count().map(|count| format!("{count}x ")).unwrap_or_default();
        format!("{count}{} in {}", self.model(), self.status.held.zone)
    }

    fn model(&self) -> &str {
        self.status.held.hardware.as_ref().map_or("other", Hardware::model)
    }

    /// `9/12 in use`
    pub fn usage(&self) -> Option<String> {
        let usage = format!("{}/{} in use", self.status.in_use()?, self.count()?);
        let unavailable = self.status.unavailable().filter(|count| *count > 0);
        let health = self.status.health().filter(|health| *health != "HEALTHY");
        let troubles =
            [unavailable.map(|count| format!("{count} unavailable")), health.map(Into::into)];
        Some(listed([usage].into_iter().chain(troubles.into_iter().flatten())))
    }

    fn now(&self) -> String {
        let is_on_course =
            self.status.stage.has_reached(Milestone::Approved) || self.status.stage == Stage::Draft;
        let course = self.usage().or(self.status.next_event()).filter(|_| is_on_course);
        course.unwrap_or_else(|| self.status.state.clone())
    }

    fn count(&self) -> Option<u32> {
        self.status.held.count()
    }
}
