//! The emulator's state.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use chrono::{DurationRound, SubsecRound, TimeDelta};
use serde_json::{Value, json};

use super::faults::Fault;
use super::inventory;
use super::requests::Request;
use super::routes::{Kind, Route};
use super::scalars::{Checked, Moment, Word};
use super::scenario::Scenario;
use super::storage::Storage;
use super::wire::{Answer, Call, Refusal, Time, merge, region_of};
use crate::clock::Clock;

const CALLS_KEPT: usize = 1000;

pub struct World {
    /// New for each scenario, so that a client can tell one rehearsal from the last.
    pub id: String,
    pub scenario: Scenario,
    pub storage: Storage,
    pub slow_inserts: Vec<SlowInsert>,
    /// What the scenario's relative times count from.
    pub origin: Time,
    pub requests: Vec<Request>,
    pub calls: VecDeque<Value>,
    /// By name.
    pub operations: HashMap<String, Value>,
    /// The operation that each request ID began, by path and ID.
    pub replays: HashMap<(String, String), Value>,
    pub last_id: u64,
}

/// An insert that has been accepted, and takes effect later.
pub struct SlowInsert {
    pub due: Time,
    pub request: Request,
    pub operation: String,
}

impl World {
    pub fn new(mut scenario: Scenario, clock: &Clock) -> Self {
        // Reading the clock back could give a moment just before the start, and so an hour too early.
        let start =
            scenario.start.map(|start| start.from(clock.now())).inspect(|start| clock.set(*start));
        if scenario.inventory.is_none() || scenario.spot.is_none() {
            let demo = Scenario::demo();
            scenario.inventory = scenario.inventory.or(demo.inventory);
            scenario.spot = scenario.spot.or(demo.spot);
        }
        let origin = scenario.origin.or(start).unwrap_or(clock.now()).trunc_subsecs(0);
        let existing = std::mem::take(&mut scenario.requests).into_iter().zip(1..);
        let requests: Vec<_> = existing
            .map(|(Checked(one), id)| Request::existing(&one, id, origin, scenario.approval.0))
            .collect();
        let (calls, operations, replays) = Default::default();
        Self {
            id: uuid::Uuid::new_v4().simple().to_string(),
            storage: Storage::default(),
            slow_inserts: Vec::new(),
            last_id: requests.len() as u64,
            scenario,
            origin,
            requests,
            calls,
            operations,
            replays,
        }
    }

    pub fn latency(&self) -> Duration {
        self.scenario.latency.0.to_std().unwrap_or_default()
    }

    pub fn unreachable(&self) -> impl Iterator<Item = &str> {
        self.scenario.unreachable.iter().map(|zone| &**zone)
    }

    pub fn free_spans(&self, zone: &str, model: &str, count: u32) -> Vec<Range<Time>> {
        // Whole hours make for windows that are easy to read.
        let hour = self.origin.duration_trunc(TimeDelta::hours(1)).unwrap_or(self.origin);
        let at = |moment: Option<Moment>, open| moment.map_or(open, |moment| moment.from(hour));
        let supply = (self.scenario.stock())
            .filter(|stock| (&*stock.zone, &*stock.hardware) == (zone, model))
            .map(|stock| {
                (
                    at(stock.from, Time::MIN_UTC)..at(stock.until, Time::MAX_UTC),
                    i64::from(stock.count),
                )
            });
        let taken = (self.requests.iter())
            .filter(|request| request.zone == zone)
            .filter_map(Request::allocation)
            .filter(|allocation| allocation.model == model)
            .map(|allocation| (allocation.span.clone(), -i64::from(allocation.count)));
        inventory::free_spans(supply.chain(taken), count)
    }

    /// Logs a call, and gives the first fault that applies to it.
    pub fn receive(&mut self, route: &Route, call: &Call) -> Fault {
        if self.calls.len() == CALLS_KEPT {
            self.calls.pop_front();
        }
        let Call { path, query, body, .. } = call;
        self.calls
            .push_back(json!({"route": route.kind, "path": path, "query": query, "body": body}));
        // Every fault counts the call, whichever of them applies.
        let mut first = None;
        for Checked(fault) in &mut self.scenario.faults {
            if fault.applies_to(route) && first.is_none() {
                first = Some(fault.clone());
            }
        }
        first.unwrap_or_default()
    }

    pub fn find(&self, route: &Route) -> Answer<usize> {
        let at = self
            .requests
            .iter()
            .position(|request| request.is_named(route.project, route.place, route.name));
        at.ok_or_else(|| Refusal::not_found(&route.request_path()))
    }

    pub fn read(&self, route: &Route, now: Time) -> Answer {
        let request = &self.requests[self.find(route)?];
        if !request.is_visible(self.scenario.read_lag.0, now) {
            return Err(Refusal::not_found(&route.request_path()));
        }
        Ok(self.show(request, route.project, now))
    }

    pub fn show(&self, request: &Request, project: &str, now: Time) -> Value {
        let mut shown = request.show(project, now);
        if self.scenario.rewrites {
            super::rewrites::apply(&mut shown, &request.span);
        }
        if self.scenario.drops_descriptions && shown["reservationMode"] == "CALENDAR" {
            merge(&mut shown, &json!({"description": null}));
        }
        shown
    }

    pub fn granted(&self, body: &Value) -> Value {
        let is_denied = |name: &Value| self.scenario.denies(name.as_str().unwrap_or_default());
        let asked = body["permissions"].as_array().into_iter().flatten();
        let granted = Vec::from_iter(asked.filter(|name| !is_denied(name)));
        if granted.is_empty() { json!({}) } else { json!({"permissions": granted}) }
    }

    /// Refuses a call to a zone that is down or closed, to a bucket that does not exist, or without
    /// the permission for it.
    pub fn admit(&self, route: &Route) -> Answer<()> {
        if self.unreachable().any(|zone| zone == route.place) {
            let message = format!("{} is unreachable", route.place);
            return Err(Refusal::new(503, "backendError", message));
        }
        let is_here = |region: &&Word| [route.place, region_of(route.place)].contains(&&***region);
        if let Some(region) = self.scenario.closed_regions.iter().find(is_here) {
            let message = format!("Permission denied on 'locations/{}'", &**region);
            return Err(
                Refusal::new(403, "forbidden", message).detailed("LOCATION_POLICY_VIOLATED")
            );
        }
        let is_of_storage =
            matches!(route.kind, Kind::ObjectGet | Kind::ObjectInsert | Kind::ObjectDelete);
        if is_of_storage && !self.scenario.has_bucket(route.place) {
            return Err(Refusal::new(404, "notFound", "The specified bucket does not exist."));
        }
        let replaces = route.kind == Kind::ObjectInsert && self.storage.has(route);
        let to_replace = Kind::ObjectDelete.permissions().filter(|_| replaces);
        match route.kind.permissions().chain(to_replace).find(|name| self.scenario.denies(name)) {
            Some(name) => {
                Err(Refusal::new(403, "forbidden", format!("Required '{name}' permission")))
            }
            None => Ok(()),
        }
    }
}
