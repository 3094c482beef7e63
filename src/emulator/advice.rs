//! The four advice routes.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use chrono::{DurationRound, SubsecRound, TimeDelta};
use serde_json::{Map, Value, json};

use super::routes::Route;
use super::rules;
use super::scalars::Span;
use super::scenario::{Habit, Pool};
use super::wire::{
    Answer, LINKS, Refusal, Time, last_segment, number, region_of, require, stamp, time,
};
use super::world::World;

const RECOMMENDATION_ID: &str = "00000000-0000-4000-8000-000000000000";

/// The bounds of a `timeRangeSpec`, all inclusive.
struct Bounds {
    starts: Range<Time>,
    ends: Range<Time>,
    lengths: Range<TimeDelta>,
}

impl Bounds {
    fn read(spec: &Value, model: &str, habits: &[Habit], now: Time) -> Answer<Self> {
        let length = |field| {
            spec[field].as_str().and_then(|text: &str| text.parse().ok()).map(|Span(length)| length)
        };
        let [first, last, soonest_end, latest_end] = [
            "startTimeNotEarlierThan",
            "startTimeNotLaterThan",
            "endTimeNotEarlierThan",
            "endTimeNotLaterThan",
        ]
        .map(|field| time(&spec[field]));
        let shortest = length("minDuration");
        let longest = length("maxDuration");
        let is_closed = shortest.and(longest).is_some() || soonest_end.and(latest_end).is_some();
        let Some((first, last)) = first.zip(last).filter(|_| is_closed) else {
            return Err(Refusal::invalid("Time range spec must be fully specified"));
        };
        shortest.into_iter().chain(longest).try_for_each(rules::check_length)?;
        let mut reach = rules::reach(model);
        let now = now.round_subsecs(0);
        let mut last = last;
        let mut longest = longest;
        for habit in habits {
            match habit {
                Habit::NoLeadTime => reach.start = TimeDelta::zero(),
                Habit::LooksFurther => reach.end = reach.end * 2,
                Habit::ShortestWindow => longest = shortest,
                Habit::NoExactWindow => last -= TimeDelta::seconds(1),
                Habit::IgnoresDeny | Habit::UndatedRunnerUp => {}
            }
        }
        Ok(Self {
            starts: first.max(now + reach.start)..last.min(now + reach.end),
            ends: soonest_end.unwrap_or(first)..latest_end.unwrap_or(Time::MAX_UTC),
            lengths: shortest.unwrap_or(TimeDelta::days(1))..longest.unwrap_or(TimeDelta::days(90)),
        })
    }

    /// The longest window that fits in `free`.
    fn fit(&self, free: &Range<Time>) -> Option<Range<Time>> {
        let start = free.start.max(self.starts.start).max(self.ends.start - self.lengths.end);
        let end = free.end.min(self.ends.end).min(start + self.lengths.end);
        (start <= self.starts.end && end >= self.ends.start && end - start >= self.lengths.start)
            .then_some(start..end)
    }
}

/// Google's `Money`, which leaves out a part that is zero.
fn money(dollars: f64) -> Value {
    let mut money = json!({"currencyCode": "USD"});
    for (name, part) in [("units", dollars.trunc()), ("nanos", (dollars.fract() * 1e9).round())] {
        if part != 0.0 {
            money[name] = part.to_string().into();
        }
    }
    money
}

/// Thirty days with this mean, of which the last five are worse. Users report that days of equal
/// rate come as one interval.
fn preemptions(mean: f64, today: Time) -> Value {
    let swing = mean.min(1.0 - mean);
    let rate = |day: &i64| {
        let rate = if *day < -5 { mean - swing / 5.0 } else { mean + swing };
        (rate * 1e4).round() / 1e4
    };
    let interval = |days: &[i64]| {
        let start = today + TimeDelta::days(days[0]);
        let end = start + TimeDelta::days(days.len() as i64);
        let interval = json!({"startTime": stamp(start), "endTime": stamp(end)});
        json!({"interval": interval, "preemptionRate": rate(&days[0])})
    };
    Vec::from_iter(-30..0).chunk_by(|a, b| rate(a) == rate(b)).map(interval).collect()
}

/// Longer wins over earlier.
fn rank(window: &Range<Time>) -> impl Ord + use<> {
    (Reverse(window.end - window.start), window.start)
}

impl World {
    pub fn advise_window(&self, route: &Route, body: &Value, now: Time) -> Answer {
        let specs = body["futureResourcesSpecs"].as_object().filter(|specs| specs.len() == 1);
        let (key, spec) = specs
            .and_then(|specs| specs.iter().next())
            .ok_or(Refusal::invalid("Give exactly one spec"))?;
        let tpus = &spec["targetResources"]["aggregateResources"];
        let vms = &spec["targetResources"]["specificSkuResources"];
        let (model, count) = rules::hardware(
            (&tpus["vmFamily"], &tpus["acceleratorCount"]),
            (last_segment(&vms["machineType"]), &vms["instanceCount"]),
        )?;
        rules::check_workload(&model, tpus)?;
        let habits = &self.scenario.habits;
        let bounds = Bounds::read(&spec["timeRangeSpec"], &model, habits, now)?;
        let policy = &spec["locationPolicy"]["locations"];

        let zones: BTreeSet<_> = self
            .scenario
            .stock()
            .map(|stock| &*stock.zone)
            .filter(|zone| region_of(zone) == route.place)
            .collect();
        let mut others = Map::new();
        let mut windows = Vec::new();
        for &zone in &zones {
            let link = format!("zones/{zone}");
            let window = self
                .free_spans(zone, &model, count)
                .iter()
                .filter_map(|free| bounds.fit(free))
                .min_by_key(rank);
            let status = match window {
                _ if policy[&link]["preference"] == "DENY"
                    && !habits.contains(&Habit::IgnoresDeny) =>
                {
                    "CONDITIONS_NOT_MET"
                }
                Some(window) => {
                    windows.push((link.clone(), window));
                    "RECOMMENDED"
                }
                None if self
                    .scenario
                    .stock()
                    .any(|stock| (&*stock.zone, &*stock.hardware) == (zone, &model)) =>
                {
                    "NO_CAPACITY"
                }
                None => "NOT_SUPPORTED",
            };
            others.insert(link, json!({"status": status}));
        }
        let mut advice = json!({
            "recommendationId": RECOMMENDATION_ID,
            "recommendationType": "FUTURE_RESERVATION",
        });
        if habits.contains(&Habit::UndatedRunnerUp) && !policy.is_null() {
            windows.retain(|(link, _)| zones.first().is_some_and(|first| link.ends_with(first)));
        }
        if let Some((link, window)) = windows.into_iter().min_by_key(|(_, window)| rank(window)) {
            others.remove(&link);
            (advice["startTime"], advice["endTime"]) =
                (stamp(window.start).into(), stamp(window.end).into());
            advice["location"] = link.into();
        }
        if !others.is_empty() {
            advice["otherLocations"] = others.into();
        }
        Ok(json!({"recommendations": [{"recommendationsPerSpec": {key: advice}}]}))
    }

    pub fn advise_extension(&self, route: &Route, body: &Value) -> Answer {
        let path: Vec<_> =
            body["futureReservation"].as_str().unwrap_or_default().split('/').collect();
        let ([.., "zones", place, "futureReservations", name], Some(latest)) =
            (&path[..], time(&body["endTimeNotLaterThan"]))
        else {
            return Err(Refusal::invalid("Give a futureReservation and endTimeNotLaterThan"));
        };
        let request = &self.requests[self.find(&Route { place, name, ..*route })?];
        let end = request.span.end;
        let allocation = request.allocation();
        let spans = allocation
            .map(|allocation| self.free_spans(place, &allocation.model, allocation.count))
            .unwrap_or_default();
        Ok(match spans.iter().find(|free| free.contains(&end) && latest > end) {
            Some(free) => {
                json!({
                    "recommendationId": RECOMMENDATION_ID,
                    "endTime": stamp(free.end.min(latest)),
                })
            }
            None => {
                json!({"endTime": stamp(end), "notRecommendedReason": {"status": "NO_CAPACITY"}})
            }
        })
    }

    pub fn advise_spot(&self, route: &Route, body: &Value) -> Answer {
        let selections = body["instanceFlexibilityPolicy"]["instanceSelections"]
            .as_object()
            .into_iter()
            .flatten();
        let types = selections.filter_map(|(_, one)| one["machineTypes"].as_array()).flatten();
        let types: Vec<_> = types.filter_map(last_segment).collect();
        require((1..=5).contains(&types.len()), "Give from 1 to 5 machine types")?;
        let size = number(&body["size"])
            .filter(|size| *size > 0)
            .ok_or(Refusal::invalid("size must be positive"))?;
        let policy = &body["distributionPolicy"];
        let zones: Vec<_> =
            policy["zones"].as_array().into_iter().flatten().map(|one| &one["zone"]).collect();
        let is_link = |zone: &&Value| {
            zone.as_str().is_some_and(|zone| zone.contains(&format!("zones/{}-", route.place)))
        };
        require(zones.iter().all(is_link), "Zones must be links, in the region of the call")?;

        let is_offered_in = |zone: &str| {
            let mut pools = self.pools(route.place).filter(|pool| &*pool.zone == zone);
            pools.any(|pool| types.iter().any(|name| pool.has(name)))
        };
        let named = zones.iter().filter_map(|zone| last_segment(zone));
        let lacking = Vec::from_iter(named.filter(|zone| !is_offered_in(zone))).join(", ");
        if !lacking.is_empty() {
            let why = format!("Machine specification is not supported in locations: [{lacking}].");
            return Err(Refusal::invalid(&why));
        }

        let mut pools: Vec<_> = (self.pools(route.place))
            .filter(|pool| {
                zones.is_empty() || zones.iter().any(|zone| last_segment(zone) == Some(&pool.zone))
            })
            .filter_map(|pool| Some((pool, *types.iter().find(|name| pool.has(name))?)))
            .collect();
        pools.retain(|(pool, _)| pool.count != Some(0));
        pools.sort_by(|(a, _), (b, _)| b.obtainability.total_cmp(&a.obtainability));
        pools.truncate(if policy["targetShape"] == "ANY_SINGLE_ZONE" { 1 } else { size as usize });
        let share = if policy["targetShape"] == "BALANCED" {
            size.div_ceil(pools.len().max(1) as u32)
        } else {
            size
        };

        let mut left = size;
        let mut weight = 0.0;
        let mut uptime = 3600;
        let mut shards = Vec::new();
        for (pool, machine_type) in pools {
            let count = left.min(share).min(pool.count.unwrap_or(u32::MAX));
            if count > 0 {
                left -= count;
                weight += pool.obtainability * f64::from(count);
                uptime = uptime.min(pool.uptime.map_or(3600, |Span(uptime)| uptime.num_seconds()));
                let model = &body["instanceProperties"]["scheduling"]["provisioningModel"];
                let zone = route.zone_link(&pool.zone);
                shards.push(json!({
                    "zone": zone,
                    "machineType": machine_type,
                    "instanceCount": count,
                    "provisioningModel": model,
                }));
            }
        }
        let obtainability = (weight / f64::from(size) * 100.0).round() / 100.0;
        let scores =
            json!({"obtainability": obtainability, "estimatedUptime": format!("{uptime}s")});
        Ok(if shards.is_empty() {
            json!({})
        } else {
            json!({"recommendations": [{"scores": scores, "shards": shards}]})
        })
    }

    /// A week of one price, and a month of rates that are made up from the score.
    pub fn spot_history(&self, route: &Route, body: &Value, now: Time) -> Answer {
        let machine_type = last_segment(&body["instanceProperties"]["machineType"]);
        let machine_type = machine_type.ok_or(Refusal::invalid("Give a machine type"))?;
        let zone = last_segment(&body["locationPolicy"]["location"]);
        let region = format!("{LINKS}/projects/{}/regions/{}", route.project, route.place);
        let mut history = json!({
            "machineType": machine_type,
            "location": zone.map_or(region, |zone| route.zone_link(zone)),
        });
        let mut pools =
            self.pools(route.place).filter(|pool| zone.is_none_or(|zone| zone == &*pool.zone));
        let Some(pool) = pools.find(|pool| pool.has(machine_type)) else {
            return Ok(history);
        };

        let today = now.duration_trunc(TimeDelta::days(1)).unwrap_or(now);
        let interval =
            json!({"startTime": stamp(today - TimeDelta::days(7)), "endTime": stamp(today)});
        for kind in body["types"].as_array().into_iter().flatten() {
            if kind == "PREEMPTION" {
                history["preemptionHistory"] = preemptions(1.0 - pool.obtainability, today);
            } else {
                let price = money(pool.price(machine_type));
                history["priceHistory"] = json!([{"interval": interval, "listPrice": price}]);
            }
        }
        Ok(history)
    }

    fn pools(&self, region: &str) -> impl Iterator<Item = &Pool> {
        self.scenario.pools().filter(move |pool| region_of(&pool.zone) == region)
    }
}
