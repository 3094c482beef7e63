//! A future reservation: the checks on it, and its life cycle.

use std::ops::Range;

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::reservations::{share_settings, sharing};
use super::routes::Route;
use super::rules;
use super::scalars::Word;
use super::scenario::{Existing, NameScope, State};
use super::wire::{
    Answer, LINKS, Refusal, Time, last_segment, merge, number, require, stamp, time,
};

/// What a calendar request takes out of the inventory.
pub struct Allocation {
    /// A TPU version or a machine type, in lower case.
    pub model: String,
    pub count: u32,
    pub span: Range<Time>,
}

pub struct Request {
    /// None if every project sees it.
    project: Option<String>,
    pub zone: String,
    id: u64,
    pub body: Value,
    pub span: Range<Time>,
    created: Time,
    submitted: Time,
    approval: TimeDelta,
    /// A state that time does not move.
    pub pinned: Option<State>,
    /// Worked out once, since every question about capacity reads it.
    allocation: Option<Allocation>,
    /// The fields of its reservation that say who may use that.
    pub sharing: Value,
    /// The sizes of its reservations, where that is not one of its whole count.
    delivered_as: Vec<u32>,
}

impl Request {
    pub fn new(
        route: &Route,
        mut body: Value,
        id: u64,
        now: Time,
        approval: TimeDelta,
    ) -> Answer<Self> {
        let is_name = |name: &Value| name.as_str().is_some_and(|name| name.parse::<Word>().is_ok());
        require(is_name(&body["name"]), "The name must follow RFC 1035")?;
        let digits =
            |time: &Value| time.as_str()?.split_once('.')?.1.find(|c: char| !c.is_ascii_digit());
        let mut times =
            ["startTime", "endTime"].iter().filter_map(|end| digits(&body["timeWindow"][end]));
        require(times.all(|digits| digits == 3), "A time has 0 or 3 digits after the second")?;
        let span = span(&body)?;
        require(span.start > now, "The start time must be in the future")?;
        let allocation = if body["reservationMode"] == "CALENDAR" {
            require(is_name(&body["reservationName"]), "Calendar mode needs a reservation name")?;
            Some(calendar_allocation(&body, route.project, span.clone(), now)?)
        } else {
            None
        };
        merge(&mut body, &json!({"params": null}));
        let project = Some(route.project.into());
        let zone = route.place.into();
        Ok(Self {
            sharing: sharing(&body),
            delivered_as: Vec::new(),
            project,
            zone,
            id,
            body,
            span,
            created: now,
            submitted: now,
            approval,
            pinned: None,
            allocation,
        })
    }

    pub fn existing(one: &Existing, id: u64, origin: Time, approval: TimeDelta) -> Self {
        let start = one.start.from(origin);
        let span = start..start + one.duration.0;
        let mut body = json!({
            "name": *one.name, "reservationName": *one.name, "reservationMode": "CALENDAR",
            "planningStatus": "SUBMITTED", "specificReservationRequired": true,
            "autoDeleteAutoCreatedReservations": true,
            "timeWindow": {"startTime": stamp(span.start), "endTime": stamp(span.end)},
        });
        let hardware = match rules::family(&one.hardware) {
            Some(family) => json!({"aggregateReservation": {
                "vmFamily": family,
                "reservedResources": [{"accelerator": {"acceleratorCount": one.count}}],
            }}),
            None => json!({"deploymentType": "DENSE", "specificSkuProperties": {
                "totalCount": one.count.to_string(),
                "instanceProperties": {"machineType": *one.hardware},
            }}),
        };
        merge(&mut body, &hardware);
        merge(&mut body, &share_settings(&one.share_with));
        merge(&mut body, &json!({"description": one.description}));
        let created =
            one.created.map_or(origin.min(start) - TimeDelta::days(2), |when| when.from(origin));
        let mut allocation = Some(Allocation {
            model: one.hardware.to_string(),
            count: one.count,
            span: span.clone(),
        });
        if one.calendar == Some(false) {
            merge(&mut body, &json!({"reservationMode": "DEFAULT", "planningStatus": "DRAFT"}));
            allocation = None;
        }
        let zone = one.zone.to_string();
        let pinned = one.state;
        Self {
            sharing: sharing(&body),
            delivered_as: one.delivered_as.clone(),
            project: one.project.clone(),
            zone,
            id,
            body,
            span,
            created,
            submitted: created,
            approval,
            pinned,
            allocation,
        }
    }

    pub fn name(&self) -> &str {
        self.body["name"].as_str().unwrap_or_default()
    }

    pub fn is_in(&self, project: &str) -> bool {
        self.project.as_ref().is_none_or(|owner| owner == project)
    }

    pub fn is_named(&self, project: &str, zone: &str, name: &str) -> bool {
        self.zone == zone
            && self.is_in(project)
            && (self.name() == name || name.parse() == Ok(self.id))
    }

    pub fn clashes_with(&self, new: &Self, scope: NameScope) -> bool {
        let zone = if scope == NameScope::Zone { &new.zone } else { &self.zone };
        self.is_named(new.project.as_deref().unwrap_or_default(), zone, new.name())
    }

    /// The name and size of each of its reservations, while they exist.
    pub fn reservations(&self, now: Time) -> Vec<(String, u32)> {
        let is_deleted = now >= self.span.end && self.deletes_reservations();
        if is_deleted { Vec::new() } else { self.made(now) }
    }

    pub fn deletes_reservations(&self) -> bool {
        self.body["autoDeleteAutoCreatedReservations"] == true
    }

    fn made(&self, now: Time) -> Vec<(String, u32)> {
        use State::{Fulfilled, PartlyFailed, Procuring, Provisioning};
        let exist = matches!(self.state(now), Procuring | Provisioning | Fulfilled | PartlyFailed);
        let Some(name) = self.body["reservationName"].as_str().filter(|_| exist) else {
            return Vec::new();
        };
        let numbered = |(count, number): (&u32, u32)| (format!("{name}-{number:04}"), *count);
        match self.delivered_as[..] {
            [] => vec![(name.into(), self.count())],
            [count] => vec![(name.into(), count)],
            _ => self.delivered_as.iter().zip(1..).map(numbered).collect(),
        }
    }

    /// VMs or chips.
    fn count(&self) -> u32 {
        let chips = &self.body["aggregateReservation"]["reservedResources"][0]["accelerator"];
        let count = number(&chips["acceleratorCount"])
            .or(number(&self.body["specificSkuProperties"]["totalCount"]));
        count.unwrap_or_default()
    }

    /// Whether a reader that is `lag` behind has heard of it.
    pub fn is_visible(&self, lag: TimeDelta, now: Time) -> bool {
        lag.is_zero() || self.created + lag <= now
    }

    /// What it takes out of the inventory.
    pub fn allocation(&self) -> Option<&Allocation> {
        self.allocation.as_ref().filter(|_| !self.has_ended())
    }

    pub fn show(&self, project: &str, now: Time) -> Value {
        let project = self.project.as_deref().unwrap_or(project);
        let zone = format!("{LINKS}/projects/{project}/zones/{}", self.zone);
        let mut shown = self.body.clone();
        let state = self.state(now);
        let added = json!({
            "kind": "compute#futureReservation", "id": self.id.to_string(), "zone": zone,
            "creationTimestamp": self.created.to_rfc3339_opts(chrono::SecondsFormat::Millis, false),
            "selfLink": format!("{zone}/futureReservations/{}", self.name()),
            "selfLinkWithId": format!("{zone}/futureReservations/{}", self.id),
            "status": {"procurementStatus": state},
        });
        merge(&mut shown, &added);
        // No page says that a request has a lock time before it is approved.
        let is_undecided = [State::Drafting, State::PendingApproval].contains(&state);
        if self.allocation.is_none() && !is_undecided {
            shown["status"]["lockTime"] = stamp(self.span.start).into();
        }
        let made = self.made(now);
        if !made.is_empty() {
            let links = made.iter().map(|(name, _)| format!("{zone}/reservations/{name}"));
            shown["status"]["autoCreatedReservations"] = links.collect();
            let running = self.count() - made.iter().map(|(_, count)| count).sum::<u32>();
            let usage = (running > 0).then(|| json!({"count": running.to_string()}));
            merge(&mut shown["status"], &json!({"existingMatchingUsageInfo": usage}));
        }
        shown
    }

    pub fn update(&mut self, changes: &Value, mask: Option<&String>, now: Time) -> Answer<()> {
        require(self.allocation.is_none(), "A request in calendar mode cannot be modified")?;
        let mut body = self.body.clone();
        let mask = mask.ok_or(Refusal::invalid("updateMask is required"))?;
        for path in mask.split(',') {
            let plural = if path.ends_with("guestAccelerator") || path.ends_with("localSsd") {
                "s"
            } else {
                ""
            };
            let path = format!("{path}{plural}");
            require(
                path.split('.').count() < 5 && path != "name",
                "updateMask names no field that can change",
            )?;
            let nest = |value| path.rsplit('.').fold(value, |value, name| json!({name: value}));
            merge(&mut body, &nest(Value::Null));
            if let Some(value) = changes.pointer(&format!("/{}", path.replace('.', "/"))) {
                merge(&mut body, &nest(value.clone()));
            }
        }
        if mask.contains("timeWindow.duration") {
            merge(&mut body, &json!({"timeWindow": {"endTime": null}}));
        }
        self.span = span(&body)?;
        if body["planningStatus"] != self.body["planningStatus"] {
            self.submitted = now;
        }
        self.body = body;
        Ok(())
    }

    pub fn is_before_procuring(&self, now: Time) -> bool {
        self.allocation.is_some()
            && matches!(self.state(now), State::PendingApproval | State::Approved)
    }

    pub fn cancel(&mut self, now: Time) -> Answer<()> {
        let is_declined = self.allocation.is_none() && self.pinned == Some(State::Declined);
        require(!self.has_ended() || is_declined, "The request has ended already")?;
        let notice = self.span.start - now;
        let approved = self.submitted + self.approval;
        let is_in_time = match self.allocation {
            Some(_) => {
                notice > TimeDelta::days(30)
                    || (notice >= TimeDelta::days(4) && now <= approved + TimeDelta::days(1))
            }
            None => notice > TimeDelta::zero(),
        };
        require(is_in_time, "The request can no longer be cancelled")?;
        self.pinned = Some(State::Cancelled);
        Ok(())
    }

    pub fn may_be_deleted(&self, now: Time) -> Answer<()> {
        let is_over =
            self.has_ended() || now >= self.span.end || self.state(now) == State::Drafting;
        let is_unlocked = self.allocation.is_none() && now < self.span.start;
        require(is_over || is_unlocked, "The request cannot be deleted while it is live")
    }

    fn has_ended(&self) -> bool {
        matches!(self.pinned, Some(State::Cancelled | State::Declined | State::Failed))
    }

    fn state(&self, now: Time) -> State {
        let age = now - self.submitted;
        if let Some(state) = self.pinned {
            state
        } else if self.body["planningStatus"] != "SUBMITTED" {
            State::Drafting
        } else if age < self.approval {
            State::PendingApproval
        } else if now >= self.span.start {
            State::Fulfilled
        } else if now >= self.span.start - TimeDelta::minutes(30) {
            State::Provisioning
        } else if age < self.approval * 2 {
            State::Approved
        } else {
            State::Procuring
        }
    }
}

fn span(body: &Value) -> Answer<Range<Time>> {
    let window = &body["timeWindow"];
    let start =
        time(&window["startTime"]).ok_or(Refusal::invalid("timeWindow needs a startTime"))?;
    let by_length = number(&window["duration"]["seconds"])
        .map(|length| start + TimeDelta::seconds(length.into()));
    let end = time(&window["endTime"]).or(by_length).filter(|end| *end > start);
    Ok(start
        ..end.ok_or(Refusal::invalid(
            "timeWindow needs a duration, or an endTime after its start",
        ))?)
}

fn calendar_allocation(
    body: &Value,
    owner: &str,
    span: Range<Time>,
    now: Time,
) -> Answer<Allocation> {
    for (field, value) in [
        ("planningStatus", json!("SUBMITTED")),
        ("autoDeleteAutoCreatedReservations", json!(true)),
        ("specificReservationRequired", json!(true)),
    ] {
        require(body[field] == value, &format!("Calendar mode needs {field} to be {value}"))?;
    }
    let shared = body["shareSettings"]["projectMap"].as_object();
    let is_fair =
        shared.is_none_or(|projects| projects.len() <= 100 && !projects.contains_key(owner));
    require(is_fair, "A request is shared with at most 100 other projects")?;

    let tpus = &body["aggregateReservation"];
    let vms = &body["specificSkuProperties"];
    require(
        vms.is_null() || body["deploymentType"] == "DENSE",
        "VMs in calendar mode must be DENSE",
    )?;
    let (model, count) = rules::hardware(
        (&tpus["vmFamily"], &tpus["reservedResources"][0]["accelerator"]["acceleratorCount"]),
        (last_segment(&vms["instanceProperties"]["machineType"]), &vms["totalCount"]),
    )?;
    rules::check_workload(&model, tpus)?;
    rules::check_length(span.end - span.start)?;
    require(span.start >= now + rules::reach(&model).start, "The start time is too soon")?;
    Ok(Allocation { model, count, span })
}
