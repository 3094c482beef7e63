//! Advice as it came, and the typed views of it that searches read.
//!
//! A reply that cannot be read is an error. It must never pass for "no capacity".

use std::collections::BTreeMap;

use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Error;
use super::bodies::SPEC;
use super::call::Reply;
use super::resource::{integer, object, time};
use crate::domain::advice::{Answer, ZoneStatus};
use crate::domain::names::{Region, last_segment};
use crate::domain::spot::{Placement, Shard};
use crate::domain::time::{Window, parse_duration};

/// Some of these are in any answer that is not empty.
const FIELDS: [&str; 8] = [
    "recommendations",
    "recommendationId",
    "notRecommendedReason",
    "endTime",
    "machineType",
    "location",
    "preemptionHistory",
    "priceHistory",
];

pub struct Advice(pub Value);

impl Reply for Advice {
    fn decode(body: &str, _: &HeaderMap) -> Result<Self, String> {
        let mut json = object(body)?;
        if !json["error"].is_null() {
            return Err("it holds an error".into());
        } else if json != json!({}) && FIELDS.iter().all(|field| json.get(field).is_none()) {
            return Err("it is not advice".into());
        }
        // JSON writes a whole double as `1`, which gcloud prints as `1.0`.
        for (list, place) in
            [("recommendations", "/scores/obtainability"), ("preemptionHistory", "/preemptionRate")]
        {
            let items = json.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
            for number in items.filter_map(|item| item.pointer_mut(place)) {
                *number = number.as_f64().map_or_else(|| number.take(), Into::into);
            }
        }
        Ok(Self(json))
    }
}

impl Advice {
    pub fn answer(&self) -> Result<Answer, Error> {
        let Some(first) = self.recommendations()?.first() else { return Ok(Answer::default()) };
        let read = || {
            let specs = first["recommendationsPerSpec"].as_object()?;
            let spec = specs.get(SPEC).or(specs.values().next()).filter(|spec| spec.is_object())?;
            let best = match spec.get("location").filter(|zone| !zone.is_null() && *zone != "") {
                Some(zone) => {
                    let window =
                        Window { start: time(&spec["startTime"])?, end: time(&spec["endTime"])? };
                    Some((zone.as_str()?.parse().ok()?, window))
                }
                // Dates without a place are part of an answer, not a refusal.
                None if spec.get("startTime").is_some_and(|start| time(start).is_some()) => {
                    return None;
                }
                None => None,
            };
            let others =
                Option::<BTreeMap<String, ZoneStatus>>::deserialize(&spec["otherLocations"])
                    .ok()?;
            let others =
                others.into_iter().flatten().map(|(zone, why)| Some((zone.parse().ok()?, why)));
            Some(Answer { best, others: others.collect::<Option<_>>()? })
        };
        read().ok_or_else(|| Error::garbled("its recommendation cannot be read"))
    }

    pub fn placements(&self, region: &Region) -> Result<Vec<Placement>, Error> {
        let shard = |shard: &Value| {
            Some(Shard {
                zone: last_segment(shard["zone"].as_str()?).into(),
                machine_type: last_segment(shard["machineType"].as_str()?).into(),
                count: integer(&shard["instanceCount"]).unwrap_or_default(),
            })
        };
        let placement = |one: &Value| {
            let scores = one.as_object()?.get("scores").unwrap_or(&Value::Null);
            Some(Placement {
                region: region.clone(),
                // A score of zero may be left out.
                obtainability: scores.get("obtainability").map_or(Some(0.0), Value::as_f64)?,
                uptime: scores["estimatedUptime"]
                    .as_str()
                    .and_then(|text| parse_duration(text).ok()),
                shards: one["shards"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(shard)
                    .collect::<Option<_>>()?,
            })
        };
        let placements = self.recommendations()?.iter().map(placement).collect::<Option<_>>();
        placements.ok_or_else(|| Error::garbled("its recommendations cannot be read"))
    }

    fn recommendations(&self) -> Result<&[Value], Error> {
        match &self.0["recommendations"] {
            Value::Null => Ok(&[]),
            Value::Array(list) => Ok(list),
            _ => Err(Error::garbled("its recommendations are not a list")),
        }
    }
}
