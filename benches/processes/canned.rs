//! What the benchmark's own servers answer. They do little work, so that the client's shows.

use std::collections::BTreeMap;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use crate::server::{Reply, Seen, reply};

const PAGE: usize = 500;
/// The projects of a large company, and the requests of each.
pub const TEAMS: usize = 200;
pub const EACH: usize = 50;

/// The project's name says what is wanted: `slow`, or a list as long as `list-N`.
pub fn api() -> impl FnMut(&Seen) -> Reply + Send + 'static {
    let requests = Value::from_iter((0..PAGE).map(request));
    let items = json!({"zones/us-east5-a": {"futureReservations": requests}}).to_string();
    move |seen| {
        let path: Vec<_> = seen.path.split('/').skip(4).collect();
        let mut answer = match path[..] {
            [project, "aggregated", _] => {
                let length: usize = project.trim_start_matches("list-").parse().unwrap();
                let next =
                    seen.query.get("pageToken").map_or(0, |token| token.parse().unwrap()) + PAGE;
                let more = if next < length {
                    format!(r#""nextPageToken":"{next}","#)
                } else {
                    String::new()
                };
                reply(200, format!(r#"{{{more}"items":{items}}}"#))
            }
            [_, "regions", region, ..] => {
                let asked = &seen.json()["futureResourcesSpecs"]["spec"]["timeRangeSpec"];
                let start = asked["startTimeNotEarlierThan"].as_str().unwrap_or_default();
                let start: DateTime<Utc> = start.parse().unwrap_or_default();
                // A second zone with a window makes `find` take its second round trip.
                let zone = if seen.body.contains("DENY") { "b" } else { "a" };
                let spec = json!({
                    "location": format!("zones/{region}-{zone}"),
                    "startTime": start, "endTime": start + TimeDelta::days(7),
                    "otherLocations": {format!("zones/{region}-b"): {"status": "RECOMMENDED"}},
                });
                reply(200, json!({"recommendations": [{"recommendationsPerSpec": {"spec": spec}}]}))
            }
            _ => reply(404, "{}"),
        };
        if path.first() == Some(&"slow") {
            answer.extensions_mut().insert(Duration::from_millis(200));
        }
        answer
    }
}

fn request(number: usize) -> Value {
    let zone = "https://www.googleapis.com/compute/beta/projects/example-project/zones/us-east5-a";
    json!({
        "kind": "compute#futureReservation", "id": format!("{number:019}"),
        "name": format!("request-{number}"),
        "creationTimestamp": "2026-05-20T09:15:42.123-07:00", "zone": zone,
        "selfLink": format!("{zone}/futureReservations/request-{number}"),
        "selfLinkWithId": format!("{zone}/futureReservations/{number:019}"),
        "specificSkuProperties": {
            "instanceProperties": {"machineType": "a3-highgpu-8g"}, "totalCount": "8",
        },
        "timeWindow": {"startTime": "2030-01-01T00:00:00Z", "endTime": "2030-01-08T00:00:00Z"},
        "status": {"procurementStatus": "PROCURING"}, "planningStatus": "SUBMITTED",
        "autoDeleteAutoCreatedReservations": true, "specificReservationRequired": true,
        "reservationMode": "CALENDAR", "reservationName": format!("request-{number}"),
        "deploymentType": "DENSE",
    })
}

/// Every request of every team is delivered, so each has a reservation too.
pub fn company(delay: Duration) -> impl FnMut(&Seen) -> Reply + Send + 'static {
    let (now, mut pages) = (Utc::now(), BTreeMap::new());
    for team in 0..TEAMS {
        let (mut requests, mut reservations) = (Vec::new(), Vec::new());
        for mut request in (team * EACH..).take(EACH).map(request) {
            request["status"]["procurementStatus"] = "FULFILLED".into();
            request["timeWindow"] = json!({"startTime": now, "endTime": now + TimeDelta::days(7)});
            let properties = &request["specificSkuProperties"]["instanceProperties"];
            reservations.push(json!({
                "id": request["id"], "name": request["name"], "zone": request["zone"],
                "selfLink": request["selfLink"].as_str().unwrap().replace("futureR", "r"),
                "status": "READY", "specificReservationRequired": true, "deploymentType": "DENSE",
                "specificReservation": {"count": "8", "inUseCount": "6", "instanceProperties": properties},
            }));
            requests.push(request);
        }
        for (kind, items) in [("futureReservations", requests), ("reservations", reservations)] {
            let page = json!({"items": {"zones/us-east5-a": {kind: items}}}).to_string();
            let path = format!("/compute/beta/projects/team-{team}/aggregated/{kind}");
            pages.insert(path, page.replace("example-project", &format!("team-{team}")));
        }
    }
    move |seen| {
        let mut answer = reply(200, &pages[&seen.path]);
        answer.extensions_mut().insert(delay);
        answer
    }
}
