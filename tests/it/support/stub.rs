//! The canned API that gcloud's answers were recorded against. It checks nothing.

use serde_json::{Value, json};

use super::server::{Reply, Seen, refusal, reply};

const LINKS: &str = "https://www.googleapis.com/compute/beta";

pub struct Stub {
    world: Value,
    requests: Vec<Value>,
    operation: Value,
}

impl Stub {
    pub fn new(world: Value) -> Self {
        Self {
            requests: world["futureReservations"].as_array().unwrap().clone(),
            world,
            operation: Value::Null,
        }
    }

    pub fn answer(&mut self, seen: &Seen) -> Reply {
        let path: Vec<_> = seen.path.split('/').skip(4).collect();
        match path[..] {
            [_, "regions", region, "advice", verb] => {
                let by_region = &self.world["advice"][verb];
                reply(200, by_region.get(region).unwrap_or(&by_region["default"]))
            }
            [_, "aggregated", _] => reply(200, self.page(seen)),
            [_, "zones", _, "operations", ..] => {
                (self.operation["status"], self.operation["progress"]) =
                    ("DONE".into(), 100.into());
                reply(200, &self.operation)
            }
            [project, "zones", zone, _, ref rest @ ..] => {
                self.zonal(seen, &format!("{LINKS}/projects/{project}/zones/{zone}"), rest)
            }
            _ => refusal(404, "notFound", "no such route"),
        }
    }

    fn page(&self, seen: &Seen) -> Value {
        let number =
            |name| seen.query.get(name).map(|text: &String| text.parse::<usize>().unwrap());
        let first = number("pageToken").unwrap_or(0);
        let size = number("maxResults")
            .unwrap_or(500)
            .min(self.world["pageSize"].as_u64().unwrap() as usize);
        let mut page =
            json!({"items": {"zones/us-west9-z": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}});
        for group in self.requests[first..self.requests.len().min(first + size)]
            .chunk_by(|a, b| a["zone"] == b["zone"])
        {
            let zone = group[0]["zone"].as_str().unwrap().rsplit('/').next().unwrap();
            page["items"][format!("zones/{zone}")] = json!({"futureReservations": group});
        }
        if first + size < self.requests.len() {
            page["nextPageToken"] = (first + size).to_string().into();
        }
        page
    }

    fn zonal(&mut self, seen: &Seen, zone: &str, rest: &[&str]) -> Reply {
        let body = seen.json();
        let Some(name) = rest.first().copied().or(body["name"].as_str()) else {
            let here: Vec<_> =
                self.requests.iter().filter(|request| request["zone"] == zone).collect();
            return reply(200, json!({"items": here}));
        };
        let link = format!("{zone}/futureReservations/{name}");
        let kind = match (
            self.requests.iter().position(|request| request["selfLink"] == link),
            &*seen.method,
        ) {
            (Some(_), _) if rest.is_empty() => return refusal(409, "alreadyExists", "it exists"),
            (None, _) if rest.is_empty() => {
                let mut created = self.world["created"].clone();
                let state =
                    if body["planningStatus"] == "SUBMITTED" { "PROCURING" } else { "DRAFTING" };
                (created["name"], created["selfLink"], created["zone"]) =
                    (name.into(), json!(link), zone.into());
                created["status"] = json!({"procurementStatus": state});
                self.requests.push(created);
                "insert"
            }
            (None, _) => return refusal(404, "notFound", "it was not found"),
            (Some(at), "GET") => return reply(200, &self.requests[at]),
            (Some(_), "PATCH") => "update",
            (Some(at), "DELETE") => {
                self.requests.remove(at);
                "delete"
            }
            (Some(at), _) => {
                self.requests[at]["status"] = json!({"procurementStatus": "CANCELLED"});
                "cancel"
            }
        };
        self.operation = json!({
            "kind": "compute#operation", "id": "7001", "name": "operation-1", "zone": zone,
            "operationType": kind, "targetLink": link, "status": "RUNNING", "progress": 0,
            "selfLink": format!("{zone}/operations/operation-1"),
        });
        reply(200, &self.operation)
    }
}
