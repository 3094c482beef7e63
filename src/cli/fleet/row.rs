//! A request or a reservation as `--format`, `--filter` and the default table see it.

use serde::Serialize;

use super::recipes::{self, Instructions, User};
use crate::cli::output::row::row;
use crate::context::Context;
use crate::domain::compute::request::Stage;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::fleet::status::{Action, Status};
use crate::domain::purchase::{booking, mark};
use crate::domain::values::choice::{Consumer, Milestone};
use crate::domain::values::money::Usd;
use crate::domain::values::names::reservation_path;
use crate::domain::values::problems::listed;
use crate::domain::values::time::{Time, rfc3339, show_roughly};
use crate::suggestion::Suggestion;

pub struct Item {
    pub capacity: Capacity,
    /// It may have passed.
    pub follow_on_by: Option<Time>,
    /// Only for what was asked for by name.
    pub details: Option<Details>,
    now: Time,
}

pub struct Details {
    /// Another project owns it, so it is for the user to start VMs on and no more.
    pub is_borrowed: bool,
    pub actions: Vec<ActionRow>,
    pub instructions: Option<Instructions>,
    pub tool: Consumer,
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
        kind: &'static str,
        booking: Option<String>,
        description: Option<&'a str>,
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
        followed_by: Option<&'a str>,
        price_source: Option<String>,
        reservation: Option<String>,
        in_use: Option<u32>,
        idle: Option<u32>,
        unavailable: Option<u32>,
        idle_usd_per_hour: Option<f64>,
        health: Option<&'a str>,
        maintenance_at: Option<String>,
        self_link: Option<&'a str>,
        #[serde(rename = "_cells")]
        _cells: Cells,
        /// These two are there only for what was asked for by name.
        #[serde(skip_serializing_if = "Option::is_none")]
        actions: Option<&'a [ActionRow]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        consume: Option<Option<&'a str>>,
    }
}

#[derive(Serialize)]
struct Cells {
    usage: Option<String>,
    /// The state, the use and what comes next, in one column.
    now: String,
}

impl Details {
    pub fn new(capacity: &Capacity, user: &User, context: &Context) -> Self {
        let is_borrowed = user.project != capacity.project();
        let own_request = if is_borrowed { None } else { capacity.status() };
        Self {
            is_borrowed,
            actions: own_request.map(|status| actions(status, context)).unwrap_or_default(),
            instructions: recipes::write(capacity, user, context),
            tool: user.tool,
        }
    }
}

fn actions(status: &Status, context: &Context) -> Vec<ActionRow> {
    let row = |Action { verb, is_possible, note }| {
        let command = if is_possible { command(verb, status, context) } else { None };
        ActionRow { action: verb, possible: is_possible, note, command: command.map(Into::into) }
    };
    status.actions(&context.settings.timezone).map(row).into()
}

/// There is none for a delete, which gains nothing and makes Google forget what was billed.
fn command(verb: &str, status: &Status, context: &Context) -> Option<Suggestion> {
    let invocation = &context.settings.invocation;
    let id = status.id()?;
    match verb {
        "cancel" if status.stage.is_live() => Some(invocation.cancel(&id)),
        "update" => {
            let submitted = (status.stage == Stage::Draft).then_some("SUBMITTED");
            let update = invocation.on_request(verb, &id).flag_if("lock", invocation.lock.as_ref());
            Some(update.flag_if("planning-status", submitted))
        }
        _ => None,
    }
}

impl Item {
    pub fn new(capacity: Capacity, details: Option<Details>, context: &Context) -> Self {
        let catalog = context.catalog();
        let policies = &context.settings.policies;
        let follow_on_by = capacity.status().and_then(|it| it.follow_on_by(catalog, policies));
        Self { capacity, follow_on_by, details, now: context.now() }
    }

    pub fn row(&self) -> Row<'_> {
        let capacity = &self.capacity;
        let request = self.capacity.status();
        let project = capacity.project();
        let zone = capacity.zone();
        let usage = capacity.usage();
        let deadline = request.and_then(|status| status.deadline);
        let cost = request.and_then(|status| status.cost.as_ref());
        let path = |name: &&String| reservation_path(project, zone, name);
        let details = self.details.as_ref();
        Row {
            project,
            name: capacity.name(),
            kind: if request.is_some() { "request" } else { "reservation" },
            booking: request.map(|status| booking::name_of(&status.request)),
            description: self.description(),
            zone,
            hardware: self.model(),
            count: capacity.count(),
            state: self.state(),
            live: capacity.is_live(),
            start_time: capacity.start().map(rfc3339),
            end_time: capacity.end().map(rfc3339),
            next: self.next_event(),
            cancel_by: deadline.map(|deadline| rfc3339(deadline.at)),
            cancel_by_errs_early: deadline.map(|deadline| deadline.errs_early),
            estimated_cost_usd: cost.map(|cost| cost.amount.whole_dollars()),
            follow_on_by: self.open_follow_on().map(rfc3339),
            followed_by: self.followed_by(),
            price_source: cost.map(|cost| cost.source.to_string()),
            reservation: capacity.reservation_names().first().map(path),
            in_use: usage.map(|usage| usage.in_use),
            idle: usage.map(|usage| usage.idle()),
            unavailable: usage.and_then(|usage| usage.unavailable()),
            idle_usd_per_hour: capacity.idle_per_hour().map(Usd::rounded_dollars),
            health: capacity.health(),
            maintenance_at: capacity.maintenance().and_then(|it| it.start).map(rfc3339),
            _cells: Cells { usage: self.usage(), now: self.now() },
            self_link: capacity.address().link.as_deref(),
            actions: details.map(|details| &details.actions[..]),
            consume: details.map(|details| details.instructions.as_ref().map(|it| &*it.text)),
        }
    }

    /// `64x V6E in us-east5-a`
    pub fn summary(&self) -> String {
        let count = self.capacity.count().map(|count| format!("{count}x ")).unwrap_or_default();
        format!("{count}{} in {}", self.model(), self.capacity.zone())
    }

    fn model(&self) -> &str {
        self.capacity.model().unwrap_or("other")
    }

    pub fn state(&self) -> &str {
        match &self.capacity {
            Capacity::Requested(status, _) => &status.state,
            Capacity::Standing(_, reservation) => &reservation.state,
        }
    }

    pub fn description(&self) -> Option<&str> {
        let text = match &self.capacity {
            Capacity::Requested(status, _) => mark::without_mark(&status.request),
            Capacity::Standing(_, reservation) => &reservation.description,
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// The last moment to book a follow-on, while there is time and none is booked.
    pub fn open_follow_on(&self) -> Option<Time> {
        let is_open = self.capacity.is_live() && self.followed_by().is_none();
        self.follow_on_by.filter(|last| is_open && *last >= self.now)
    }

    pub fn followed_by(&self) -> Option<&str> {
        self.capacity.status().filter(|it| it.stage.is_live())?.followed_by.as_deref()
    }

    /// `starts in 9d`
    pub fn next_event(&self) -> Option<String> {
        let to_come = |time: Option<Time>| time.filter(|time| *time > self.now);
        let time_to = |time: Time| show_roughly(time - self.now);
        if !self.capacity.is_live() {
            None
        } else if self.capacity.status().is_some_and(|status| status.stage == Stage::Draft) {
            Some("not submitted".into())
        } else if let Some(start) = to_come(self.capacity.start()) {
            Some(format!("starts in {}", time_to(start)))
        } else {
            to_come(self.capacity.end()).map(|end| format!("ends in {}", time_to(end)))
        }
    }

    /// `9/12 in use`
    pub fn usage(&self) -> Option<String> {
        let usage = self.capacity.usage()?;
        let in_use = format!("{}/{} in use", usage.in_use, usage.count);
        let unavailable = usage.unavailable().filter(|count| *count > 0);
        let health = self.capacity.health().filter(|health| *health != "HEALTHY");
        let troubles =
            [unavailable.map(|count| format!("{count} unavailable")), health.map(Into::into)];
        Some(listed([in_use].into_iter().chain(troubles.into_iter().flatten())))
    }

    fn now(&self) -> String {
        let is_on_course = self.capacity.status().is_none_or(|status| {
            status.stage.has_reached(Milestone::Approved) || status.stage == Stage::Draft
        });
        let course = if is_on_course { self.usage().or(self.next_event()) } else { None };
        course.unwrap_or_else(|| self.state().into())
    }
}
