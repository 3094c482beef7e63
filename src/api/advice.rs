//! Advice as it came, and the typed views of it that searches read.
//!
//! A reply that cannot be read is an error. It must never pass for "no capacity".

use std::collections::BTreeMap;

use chrono::TimeDelta;
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Error;
use super::bodies::SPEC;
use super::call::Reply;
use super::resource::{integer, object, time};
use crate::domain::compute::advice::{Answer, ZoneStatus};
use crate::domain::search::spot::{HISTORY_SPAN, History, Placement, Question, Shard};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Region, last_segment};
use crate::domain::values::time::{Time, Window, parse_duration};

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

    pub fn placements(
        &self,
        region: &Region,
        question: &Question,
    ) -> Result<Vec<Placement>, Error> {
        let shard = |shard: &Value| {
            Some(Shard {
                zone: last_segment(shard["zone"].as_str()?).into(),
                machine_type: last_segment(shard["machineType"].as_str()?).into(),
                count: integer(&shard["instanceCount"]).unwrap_or_default(),
                history: History::default(),
            })
        };
        let placement = |one: &Value| {
            let scores = one.as_object()?.get("scores").unwrap_or(&Value::Null);
            Some(Placement {
                region: region.clone(),
                size: question.size,
                accelerators: question.accelerators.clone(),
                local_ssds: question.local_ssds,
                quota: None,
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

    /// Nothing promises that the entries are in order. A figure that cannot be read is unknown.
    pub fn history(&self, now: Time) -> History {
        let entries = |list: &str| self.0[list].as_array().into_iter().flatten();
        let start = |entry: &&Value| time(&entry["interval"]["startTime"]);
        let latest = entries("priceHistory").filter(|it| start(it) <= Some(now)).max_by_key(start);

        // Days of equal rate come as one entry, so each counts for the time that it covers.
        let seconds = |entry: &Value| {
            let end = time(&entry["interval"]["endTime"]).unwrap_or(now);
            let start = start(&entry).unwrap_or(end - TimeDelta::days(1));
            (end.min(now) - start.max(now - HISTORY_SPAN)).as_seconds_f64().max(0.0)
        };
        // A rate of zero may be left out.
        let rate = |entry: &Value| entry.get("preemptionRate").map_or(Some(0.0), Value::as_f64);
        let covered: f64 = entries("preemptionHistory").map(seconds).sum();
        let weighted =
            entries("preemptionHistory").map(|entry| Some(rate(entry)? * seconds(entry)));
        History {
            price: latest.and_then(|entry| dollars(&entry["listPrice"])),
            preemption_rate: weighted
                .sum::<Option<f64>>()
                .filter(|_| covered > 0.0)
                .map(|sum| sum / covered),
        }
    }

    fn recommendations(&self) -> Result<&[Value], Error> {
        match &self.0["recommendations"] {
            Value::Null => Ok(&[]),
            Value::Array(list) => Ok(list),
            _ => Err(Error::garbled("its recommendations are not a list")),
        }
    }
}

/// Google's `Money`, either part of which is left out when it is zero.
fn dollars(money: &Value) -> Option<Usd> {
    let part = |name| money.get(name).map_or(Some(0_u32), integer).map(f64::from);
    let amount = part("units")? + part("nanos")? / 1e9;
    let is_dollars = money.get("currencyCode").is_none_or(|code| code == "USD");
    amount.try_into().ok().filter(|_| is_dollars && amount > 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_is_the_latest_price_and_the_mean_of_thirty_days() {
        let during = |start: &str, end: &str| {
            let [start, end] = [start, end].map(|day| format!("2027-{day}T00:00:00Z"));
            json!({"startTime": start, "endTime": end})
        };
        let advice = Advice(json!({
            "priceHistory": [
                {"interval": during("02-01", "02-20"), "listPrice": {"nanos": "250000000"}},
                {"interval": during("01-01", "02-01"), "listPrice": {"units": "2", "nanos": 5}},
            ],
            "preemptionHistory": [
                {"interval": during("01-01", "01-02"), "preemptionRate": 1.0},
                {"interval": during("01-20", "02-01"), "preemptionRate": 0.5},
                {"interval": during("02-11", "02-13")},
                {"interval": during("02-13", "02-17"), "preemptionRate": 0.25},
            ],
        }));
        let history = advice.history("2027-03-01T00:00:00Z".parse().unwrap());
        assert_eq!((history.price, history.preemption_rate), ("0.25".parse().ok(), Some(0.25)));
        assert_eq!(dollars(&json!({"currencyCode": "EUR", "units": "2"})), None);
    }
}
