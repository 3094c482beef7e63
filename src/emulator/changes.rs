//! The changes that go through operations.

use chrono::TimeDelta;
use serde_json::{Value, json};

use super::faults::{Fault, Outcome};
use super::requests::Request;
use super::routes::{Kind, Route};
use super::scenario::State;
use super::wire::{Answer, Call, Refusal, Time, merge, require, stamp};
use super::world::{SlowInsert, World};

/// The code and message with which an operation fails.
type OperationError = (&'static str, &'static str);

const SCRIPTED: &str = "The scenario scripts this error";

impl World {
    pub fn operation(&self, route: &Route) -> Answer {
        let operation = self
            .operations
            .get(route.name)
            .filter(|known| known["zone"] == route.zone_link(route.place));
        operation.cloned().ok_or_else(|| Refusal::not_found(route.name))
    }

    /// The operation is running in this reply. Unless the commit is slow, it is done when next read.
    pub fn change(&mut self, route: &Route, call: &Call, fault: &Fault, now: Time) -> Answer {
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
        let name = format!("operation-{}", self.last_id);
        let scripted = match fault.outcome {
            Some(Outcome::Error) => Some(("CONDITION_NOT_MET", SCRIPTED)),
            Some(Outcome::Internal) => Some(("INTERNAL_ERROR", SCRIPTED)),
            _ => None,
        };
        let mut error = None;
        let mut is_slow = false;
        match route.kind {
            _ if scripted.is_some() && !fault.commit => {}
            Kind::Insert => {
                let due = now + fault.commit_after.0;
                let request = self.accept(route, &call.body, fault.outcome, due)?;
                is_slow = fault.commit_after.0 > TimeDelta::zero();
                if is_slow {
                    self.slow_inserts.push(SlowInsert { due, request, operation: name.clone() });
                } else {
                    error = self.commit(request).err();
                }
            }
            Kind::Share => self.share(route, call, now)?,
            _ => self.alter(route, call, now)?,
        }

        let zone = route.zone_link(route.place);
        let target = call.body["name"].as_str().filter(|_| route.kind == Kind::Insert);
        let collection =
            if route.kind == Kind::Share { "reservations" } else { "futureReservations" };
        let mut running = json!({
            "kind": "compute#operation", "id": self.last_id.to_string(), "name": name, "zone": zone,
            "operationType": route.kind, "status": "RUNNING", "progress": 0,
            "insertTime": stamp(now),
            "targetLink": format!("{zone}/{collection}/{}", target.unwrap_or(route.name)),
            "selfLink": format!("{zone}/operations/{name}"),
        });
        if route.kind == Kind::Insert {
            running["targetId"] = self.last_id.to_string().into();
        }
        self.operations.insert(name.clone(), running.clone());
        if !is_slow {
            self.finish(&name, scripted.or(error), now);
        }
        self.replays.extend(replay.map(|replay| (replay, running.clone())));
        Ok(running)
    }

    /// Commits the slow inserts whose time has come, in order.
    pub fn catch_up(&mut self, now: Time) {
        let mut due: Vec<_> = self.slow_inserts.extract_if(.., |slow| slow.due <= now).collect();
        due.sort_by_key(|slow| slow.due);
        for SlowInsert { due, request, operation } in due {
            let error = self.commit(request).err();
            self.finish(&operation, error, due);
        }
    }

    fn accept(
        &self,
        route: &Route,
        body: &Value,
        outcome: Option<Outcome>,
        created: Time,
    ) -> Answer<Request> {
        let mut request =
            Request::new(route, body.clone(), self.last_id, created, self.scenario.approval.0)?;
        if self.is_name_taken(&request) {
            let path = Route { name: request.name(), ..*route }.request_path();
            return Err(Refusal::new(
                409,
                "alreadyExists",
                format!("The resource '{path}' already exists"),
            ));
        }
        request.pinned = match outcome {
            Some(Outcome::Declined) => Some(State::Declined),
            Some(Outcome::Failed) => Some(State::Failed),
            Some(Outcome::Pending) => Some(State::PendingApproval),
            _ => None,
        };
        Ok(request)
    }

    fn is_name_taken(&self, new: &Request) -> bool {
        self.requests.iter().any(|other| other.clashes_with(new, self.scenario.unique_names))
    }

    fn commit(&mut self, request: Request) -> Result<(), OperationError> {
        if self.is_name_taken(&request) {
            return Err(("RESOURCE_ALREADY_EXISTS", "The resource already exists"));
        }
        if let Some(wanted) = request.allocation() {
            let free = self.free_spans(&request.zone, &wanted.model, wanted.count);
            if !free
                .iter()
                .any(|free| free.start <= wanted.span.start && wanted.span.end <= free.end)
            {
                let message = "The zone does not have this capacity for the whole window";
                return Err(("ZONE_RESOURCE_POOL_EXHAUSTED", message));
            }
        }
        self.requests.push(request);
        Ok(())
    }

    fn alter(&mut self, route: &Route, call: &Call, now: Time) -> Answer<()> {
        let at = self.find(route)?;
        match route.kind {
            Kind::Update => self.requests[at].update(&call.body, call.query.get("updateMask"), now),
            Kind::Cancel => {
                let is_in_state =
                    self.scenario.early_cancel || !self.requests[at].is_before_procuring(now);
                require(is_in_state, "The request is not in a state that allows a cancel")?;
                self.requests[at].cancel(now)
            }
            _ => {
                self.requests[at].may_be_deleted(now)?;
                self.requests.remove(at);
                Ok(())
            }
        }
    }

    fn finish(&mut self, operation: &str, error: Option<OperationError>, now: Time) {
        let Some(operation) = self.operations.get_mut(operation) else { return };
        merge(operation, &json!({"status": "DONE", "progress": 100, "endTime": stamp(now)}));
        if let Some((code, message)) = error {
            let failure = json!({
                "httpErrorStatusCode": 503,
                "httpErrorMessage": "SERVICE UNAVAILABLE",
                "error": {"errors": [{"code": code, "message": message}]},
            });
            merge(operation, &failure);
        }
    }
}
