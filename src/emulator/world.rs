//! The emulator's state, and the changes that go through operations.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use chrono::{DurationRound, SubsecRound, TimeDelta};
use serde_json::{Value, json};

use super::faults::{Fault, Outcome};
use super::inventory;
use super::requests::Request;
use super::routes::{Kind, Route};
use super::scalars::{Checked, Moment};
use super::scenario::{Scenario, State};
use super::wire::{Answer, Call, Refusal, Time, merge, require, stamp};
use crate::clock::Clock;

const CALLS_KEPT: usize = 1000;

pub struct World {
    pub scenario: Scenario,
    /// What the scenario's relative times count from.
    pub origin: Time,
    pub requests: Vec<Request>,
    pub calls: VecDeque<Value>,
    /// By name, as each will end.
    operations: HashMap<String, Value>,
    /// The operation that each request ID began, by path and ID.
    replays: HashMap<(String, String), Value>,
    last_id: u64,
}

impl World {
    pub fn new(mut scenario: Scenario, clock: &Clock) -> Self {
        if let Some(start) = scenario.start {
            clock.set(start.from(clock.now()));
        }
        if scenario.inventory.is_none() || scenario.spot.is_none() {
            let demo = Scenario::demo();
            scenario.inventory = scenario.inventory.or(demo.inventory);
            scenario.spot = scenario.spot.or(demo.spot);
        }
        let origin = clock.now().trunc_subsecs(0);
        let existing = std::mem::take(&mut scenario.requests).into_iter().zip(1..);
        let requests: Vec<_> = existing
            .map(|(Checked(one), id)| Request::existing(&one, id, origin, scenario.approval.0))
            .collect();
        let (calls, operations, replays) = Default::default();
        Self {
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

    /// Logs a call, and gives the first fault that applies_to it.
    pub fn receive(&mut self, route: &Route, call: &Call) -> Fault {
        if self.calls.len() == CALLS_KEPT {
            self.calls.pop_front();
        }
        let Call { path, query, body, .. } = call;
        self.calls
            .push_back(json!({"route": route.kind, "path": path, "query": query, "body": body}));
        // Every fault counts the call, whichever of them applies_to.
        let mut first = None;
        for Checked(fault) in &mut self.scenario.faults {
            if fault.applies_to(route) && first.is_none() {
                first = Some(fault.clone());
            }
        }
        first.unwrap_or_default()
    }

    pub fn find(&self, Route { project, place, name, .. }: &Route) -> Answer<usize> {
        let at = self.requests.iter().position(|request| request.is_named(project, place, name));
        at.ok_or_else(|| {
            Refusal::not_found(&format!(
                "projects/{project}/zones/{place}/futureReservations/{name}"
            ))
        })
    }

    pub fn operation(&self, route: &Route) -> Answer {
        let operation = self
            .operations
            .get(route.name)
            .filter(|known| known["zone"] == route.zone_link(route.place));
        operation.cloned().ok_or_else(|| Refusal::not_found(route.name))
    }

    /// The change is made at once. Its operation is running in this reply, and done when next read.
    pub fn change(
        &mut self,
        route: &Route,
        call: &Call,
        outcome: Option<Outcome>,
        now: Time,
    ) -> Answer {
        let request_id = call.query.get("requestId");
        let is_uuid = |id: &String| id.parse::<uuid::Uuid>().is_ok_and(|id| !id.is_nil());
        require(request_id.is_none_or(is_uuid), "requestId must be a UUID other than zero")?;
        let replay = request_id
            .filter(|_| self.scenario.honour_request_ids)
            .map(|id| (call.path.clone(), id.clone()));
        if let Some(operation) = replay.as_ref().and_then(|replay| self.replays.get(replay)) {
            return Ok(operation.clone());
        }

        self.last_id += 1;
        let errors = match route.kind {
            _ if outcome == Some(Outcome::Error) => {
                vec![("INTERNAL_ERROR", "The scenario scripts this error")]
            }
            Kind::Insert => self.insert(route, &call.body, outcome, now)?,
            _ => self.alter(route, call, now).map(|()| Vec::new())?,
        };
        let (zone, name) = (route.zone_link(route.place), format!("operation-{}", self.last_id));
        let target = if route.kind == Kind::Insert {
            call.body["name"].as_str().unwrap_or_default()
        } else {
            route.name
        };
        let running = json!({
            "kind": "compute#operation", "id": self.last_id.to_string(), "name": name, "zone": zone,
            "operationType": route.kind, "status": "RUNNING", "progress": 0,
            "insertTime": stamp(now),
            "targetLink": format!("{zone}/futureReservations/{target}"),
            "selfLink": format!("{zone}/operations/{name}"),
        });
        let mut done = running.clone();
        merge(&mut done, &json!({"status": "DONE", "progress": 100, "endTime": stamp(now)}));
        if !errors.is_empty() {
            let errors: Vec<_> =
                errors.iter().map(|(code, text)| json!({"code": code, "message": text})).collect();
            let failure = json!({
                "httpErrorStatusCode": 503,
                "httpErrorMessage": "SERVICE UNAVAILABLE",
                "error": {"errors": errors},
            });
            merge(&mut done, &failure);
        }
        self.operations.insert(name, done);
        self.replays.extend(replay.map(|replay| (replay, running.clone())));
        Ok(running)
    }

    /// Gives the errors that the operation ends with.
    fn insert(
        &mut self,
        route: &Route,
        body: &Value,
        outcome: Option<Outcome>,
        now: Time,
    ) -> Answer<Vec<(&'static str, &'static str)>> {
        let mut request =
            Request::new(route, body.clone(), self.last_id, now, self.scenario.approval.0)?;
        if self.find(&Route { name: request.name(), ..*route }).is_ok() {
            let path = format!(
                "projects/{}/zones/{}/futureReservations/{}",
                route.project,
                route.place,
                request.name()
            );
            return Err(Refusal::new(
                409,
                "alreadyExists",
                format!("The resource '{path}' already exists"),
            ));
        }
        if let Some(allocation) = request.allocation()
            && !self
                .free_spans(route.place, &allocation.model, allocation.count)
                .iter()
                .any(|free| free.start <= allocation.span.start && allocation.span.end <= free.end)
        {
            return Ok(vec![(
                "ZONE_RESOURCE_POOL_EXHAUSTED",
                "The zone does not have this capacity for the whole window",
            )]);
        }
        request.pinned = outcome.map(|outcome| match outcome {
            Outcome::Declined => State::Declined,
            Outcome::Pending => State::PendingApproval,
            Outcome::Failed | Outcome::Error => State::Failed,
        });
        self.requests.push(request);
        Ok(Vec::new())
    }

    fn alter(&mut self, route: &Route, call: &Call, now: Time) -> Answer<()> {
        let at = self.find(route)?;
        match route.kind {
            Kind::Update => self.requests[at].update(&call.body, call.query.get("updateMask"), now),
            Kind::Cancel => self.requests[at].cancel(now),
            _ => self.requests[at].may_be_deleted(now).map(|()| drop(self.requests.remove(at))),
        }
    }
}
