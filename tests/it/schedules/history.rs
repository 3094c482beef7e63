//! Every request that there ever was in a schedule, and which run did what to it.
//!
//! This is read off the wire and the emulator. It knows nothing of marks or ledgers.

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::Value;

use crate::support::interleave::Exchange;
use crate::support::lab::Lab;

pub type Time = DateTime<Utc>;

/// The list price of V6E, in US dollars.
pub const CHIP_HOUR: f64 = 1.89;

/// What a request is for.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub zone: String,
    pub model: String,
    pub count: u64,
    pub start: Time,
    pub end: Time,
}

#[derive(Clone, Debug)]
pub struct Request {
    id: String,
    pub name: String,
    pub terms: Terms,
    pub state: String,
    pub created: Time,
    /// The runs whose insert may have made it. The last of them is its buyer.
    pub senders: Vec<usize>,
    /// Steps count the calls of all runs together.
    pub first_sent_at_step: usize,
    pub sent_at_step: usize,
    pub cancelled: Option<Act>,
    pub is_deleted: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Act {
    pub run: usize,
    pub step: usize,
}

pub struct Insert {
    pub act: Act,
    pub terms: Terms,
    pub request_id: String,
    body: Value,
    /// The ID of the request that it makes, if a reply has said so.
    target: Option<String>,
}

#[derive(Default)]
pub struct History {
    pub requests: Vec<Request>,
    pub inserts: Vec<Insert>,
    /// Each cancel and delete that was sent, with the place in `requests` of what it named.
    pub releases: Vec<(Act, usize)>,
    /// The places of the requests that were not cancelled or failed, at each time that was looked.
    pub moments: Vec<(Time, Vec<usize>)>,
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().rsplit('/').next().unwrap().into()
}

fn time(value: &Value) -> Option<Time> {
    value.as_str()?.parse().ok()
}

impl Terms {
    pub fn of_resource(resource: &Value) -> Self {
        let (window, tpus) = (&resource["timeWindow"], &resource["aggregateReservation"]);
        let start = time(&window["startTime"]).unwrap();
        let length = || TimeDelta::seconds(text(&window["duration"]["seconds"]).parse().unwrap());
        let model = if text(&tpus["vmFamily"]).ends_with("CT6E") { "V6E" } else { "V5P" };
        let count = &tpus["reservedResources"][0]["accelerator"]["acceleratorCount"];
        Self {
            zone: text(&resource["zone"]),
            model: model.into(),
            count: count.as_u64().unwrap(),
            start,
            end: time(&window["endTime"]).unwrap_or_else(|| start + length()),
        }
    }

    pub fn of_row(row: &Value) -> Self {
        Self {
            zone: text(&row["zone"]),
            model: text(&row["hardware"]),
            count: row["count"].as_u64().unwrap(),
            start: time(&row["startTime"]).unwrap(),
            end: time(&row["endTime"]).unwrap(),
        }
    }
}

impl Request {
    pub fn buyer(&self) -> usize {
        *self.senders.last().unwrap()
    }

    pub fn cost(&self) -> f64 {
        let Terms { count, start, end, .. } = self.terms;
        count as f64 * (end - start).num_hours() as f64 * CHIP_HOUR
    }

    pub fn has_failed(&self) -> bool {
        ["DECLINED", "FAILED"].contains(&&*self.state)
    }

    pub fn is_pending(&self) -> bool {
        self.state == "PENDING_APPROVAL"
    }

    /// True also once its window is over.
    pub fn stands(&self) -> bool {
        !self.has_failed() && self.cancelled.is_none()
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.stands() && now < self.terms.end
    }

    /// By Google's rule, with an hour to spare.
    pub fn can_be_cancelled(&self, now: Time) -> bool {
        let (notice, age) =
            ((self.terms.start - now).num_hours(), (now - self.created).num_hours());
        self.is_live(now) && !self.is_pending() && (notice > 721 || (notice > 97 && age < 23))
    }
}

impl History {
    pub fn record(&mut self, lab: &Lab, act: Act, exchange: &Exchange) {
        let path = Vec::from_iter(exchange.path().split('/'));
        match (exchange.route(), &path[..]) {
            ("insert", [.., zone, _]) => {
                let (body, request_id) = (exchange.body(), exchange.request_id().unwrap().into());
                let terms = Terms { zone: zone.to_string(), ..Terms::of_resource(&body) };
                let target = exchange.answer()["targetId"].as_str().map(String::from);
                self.inserts.push(Insert { act, terms, request_id, body, target });
                self.look(lab, None);
            }
            ("cancel", [.., zone, _, name, _]) | ("delete", [.., zone, _, name]) => {
                self.look(lab, Some(act));
                let is_named = |one: &Request| one.name == *name && one.terms.zone == *zone;
                self.releases.extend(self.requests.iter().rposition(is_named).map(|at| (act, at)));
            }
            _ => {}
        }
    }

    /// Reads the emulator past any lag. Whatever is newly cancelled was the doing of `cause`.
    pub fn look(&mut self, lab: &Lab, cause: Option<Act>) {
        let resources = lab.requests();
        for resource in &resources {
            let known = self.requests.iter().position(|request| request.id == resource["id"]);
            let at = known.unwrap_or_else(|| self.add(resource));
            let request = &mut self.requests[at];
            request.state = text(&resource["status"]["procurementStatus"]);
            if request.state == "CANCELLED" && request.cancelled.is_none() {
                request.cancelled = Some(cause.expect("only a run cancels"));
            }
        }
        for request in &mut self.requests {
            request.is_deleted = resources.iter().all(|resource| resource["id"] != request.id);
        }
        let standing = (0..self.requests.len()).filter(|at| self.requests[*at].stands());
        self.moments.push((lab.now(), standing.collect()));
    }

    fn add(&mut self, resource: &Value) -> usize {
        let terms = Terms::of_resource(resource);
        let is_its = |insert: &&Insert| {
            insert.terms == terms
                && insert.target.as_ref().is_none_or(|target| resource["id"] == *target)
                && ["name", "description"].iter().all(|key| insert.body[key] == resource[key])
        };
        let acts = Vec::from_iter(self.inserts.iter().filter(is_its).map(|insert| insert.act));
        self.requests.push(Request {
            id: text(&resource["id"]),
            name: text(&resource["name"]),
            terms,
            state: String::new(),
            created: time(&resource["creationTimestamp"]).unwrap(),
            senders: acts.iter().map(|act| act.run).collect(),
            first_sent_at_step: acts.first().expect("a run sent it").step,
            sent_at_step: acts.last().expect("a run sent it").step,
            cancelled: None,
            is_deleted: false,
        });
        self.requests.len() - 1
    }
}
