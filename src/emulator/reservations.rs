//! Reservations. One that a request makes is empty from approval, and full from the start. Requests
//! that name one reservation add to it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use serde_json::{Map, Value, json};

use super::requests::Request;
use super::rewrites::project_number;
use super::routes::Route;
use super::rules;
use super::scalars::{Checked, Moment};
use super::scenario::{Standing, Usage};
use super::wire::{Answer, Call, LINKS, Refusal, Time, merge, region_of, require, stamp};
use super::world::World;

struct Reservation<'a> {
    zone: &'a str,
    name: String,
    count: u32,
    maker: Maker,
}

/// What a reservation has its settings from, by its place in the world's or the scenario's list.
#[derive(Clone, Copy)]
enum Maker {
    Request(usize),
    Scenario(usize),
}

impl World {
    /// One reservation, or a list of them.
    pub fn reservations(&self, route: &Route, call: &Call, now: Time) -> Answer {
        let show = |one: Reservation| self.show_reservation(&one, route, now);
        if !route.name.is_empty() {
            return self.find_reservation(route, now).map(show);
        }
        let items = self.reservations_in(route, now).map(|one| (one.zone, one));
        let names =
            ["reservations", "compute#reservationList", "compute#reservationAggregatedList"];
        self.list(route, call, items, show, names)
    }

    /// Only the fields that `paths` name are changed. A project whose path the body lacks is removed.
    pub fn share(&mut self, route: &Route, call: &Call, now: Time) -> Answer<()> {
        let maker = self.find_reservation(route, now)?.maker;
        require(call.body["name"] == route.name, "The body must name the reservation")?;
        require(!call.paths.is_empty(), "paths is required")?;
        let mut sharing = self.sharing_of(maker);
        for path in &call.paths {
            if let Some(project) = path.strip_prefix("shareSettings.projectMap.") {
                let number = project_number(project);
                let added = call.body["shareSettings"]["projectMap"].get(project);
                require(project != route.project, "A reservation is not shared with its owner")?;
                require(
                    added.is_some() || project == number,
                    "A project is removed by its number",
                )?;
                merge(&mut sharing, &json!({"shareSettings": {"projectMap": {number: added}}}));
            } else if let Some((group, field @ ("shareType" | "serviceShareType"))) =
                path.split_once('.')
            {
                merge(&mut sharing, &json!({group: {field: call.body[group][field]}}));
            } else {
                return Err(Refusal::invalid(format!("{path} cannot be changed")));
            }
        }
        let settings = &sharing["shareSettings"];
        let is_local =
            settings["projectMap"].as_object().is_none_or(|projects| projects.is_empty());
        require(
            is_local || settings["shareType"] == "SPECIFIC_PROJECTS",
            "A local reservation has no projects",
        )?;
        match maker {
            Maker::Request(at) => self.requests[at].sharing = sharing,
            Maker::Scenario(at) => self.scenario.reservations[at].0.sharing = Some(sharing),
        }
        Ok(())
    }

    fn sharing_of(&self, maker: Maker) -> Value {
        match maker {
            Maker::Request(at) => self.requests[at].sharing.clone(),
            Maker::Scenario(at) => {
                let Checked(one) = &self.scenario.reservations[at];
                one.sharing.clone().unwrap_or_else(|| sharing(&share_settings(&one.share_with)))
            }
        }
    }

    fn reservations_in(&self, route: &Route, now: Time) -> impl Iterator<Item = Reservation<'_>> {
        let mut all = BTreeMap::new();
        let mut add = |zone, name: String, count: u32, maker| {
            if self.is_listed(route, zone) {
                let empty = Reservation { zone, name: name.clone(), count: 0, maker };
                let reservation = all.entry((zone, name)).or_insert(empty);
                reservation.count = reservation.count.saturating_add(count);
            }
        };
        for (at, Checked(one)) in self.scenario.reservations.iter().enumerate() {
            let is_here = one.project.as_ref().is_none_or(|owner| owner == route.project);
            if is_here && one.until.is_none_or(|end| now < end.from(self.origin)) {
                add(&one.zone, one.name.to_string(), one.count, Maker::Scenario(at));
            }
        }
        let requests = self.requests.iter().enumerate().filter(|(_, it)| it.is_in(route.project));
        for (at, request) in requests {
            for (name, count) in request.reservations(now) {
                let count = if now >= request.span.start { count } else { 0 };
                add(&request.zone, name, count, Maker::Request(at));
            }
        }
        all.into_values()
    }

    fn find_reservation(&self, route: &Route, now: Time) -> Answer<Reservation<'_>> {
        let found = self.reservations_in(route, now).find(|one| one.name == route.name);
        found.ok_or_else(|| Refusal::not_found(route.name))
    }

    fn show_reservation(&self, reservation: &Reservation, route: &Route, now: Time) -> Value {
        let Reservation { name, count, maker, .. } = reservation;
        let mut shown = match *maker {
            Maker::Request(at) => settings_from(&self.requests[at]),
            Maker::Scenario(at) => self.settings_of(at, route.project),
        };
        let usage = self.usage(name, now);
        let zone = route.zone_link(reservation.zone);
        let in_use = usage.map_or(0, |usage| usage.count.min(*count));
        let chips = |count: u32| json!([{"accelerator": {"acceleratorCount": count}}]);
        let counts = if shown["aggregateReservation"].is_object() {
            json!({"aggregateReservation": {
                "reservedResources": chips(*count),
                "inUseResources": (in_use > 0).then(|| chips(in_use)),
            }})
        } else {
            let assured = usage.and_then(|usage| usage.assured).map_or(*count, |it| it.min(*count));
            let [count, assured, in_use] = [*count, assured, in_use].map(|it| it.to_string());
            json!({"specificReservation": {
                "count": count, "assuredCount": assured, "inUseCount": in_use,
            }})
        };
        merge(&mut shown, &counts);
        merge(&mut shown, &self.sharing_of(*maker));
        let address = json!({
            "kind": "compute#reservation", "name": name, "zone": zone, "status": "READY",
            "selfLink": format!("{zone}/reservations/{name}"),
        });
        merge(&mut shown, &address);
        if let Some(health) = usage.and_then(|usage| usage.health) {
            shown["resourceStatus"]["healthInfo"] = json!({"healthStatus": health});
        }
        if let Some(start) = usage.and_then(|usage| usage.maintenance) {
            let start = start.from(self.origin);
            let end = start + TimeDelta::hours(4);
            let window = json!({
                "windowStartTime": stamp(start), "windowEndTime": stamp(end),
                "maintenanceStatus": if now < start { "PENDING" } else { "ONGOING" },
            });
            let maintenance = json!({"upcomingGroupMaintenance": (now < end).then_some(window)});
            merge(&mut shown, &json!({"resourceStatus": {"reservationMaintenance": maintenance}}));
        }
        shown
    }

    fn usage(&self, reservation: &str, now: Time) -> Option<&Usage> {
        let has_come =
            |moment: Option<Moment>| moment.map(|moment| moment.from(self.origin) <= now);
        (self.scenario.usage.iter().rev()).map(|Checked(usage)| usage).find(|usage| {
            *usage.reservation == *reservation
                && has_come(usage.from) != Some(false)
                && has_come(usage.until) != Some(true)
        })
    }

    /// Of one of the scenario's reservations.
    fn settings_of(&self, at: usize, project: &str) -> Value {
        let Checked(one) = &self.scenario.reservations[at];
        let policy = one.placement_policy.as_deref().map(|name| {
            let region = format!("{LINKS}/projects/{project}/regions/{}", region_of(&one.zone));
            json!({"placement": format!("{region}/resourcePolicies/{name}")})
        });
        let mut settings = json!({});
        let fields = json!({
            "id": (u64::MAX - at as u64).to_string(),
            "creationTimestamp": stamp(self.origin - TimeDelta::days(30)),
            "deleteAtTime": one.until.map(|end| stamp(end.from(self.origin))),
            "description": one.description,
            "specificReservationRequired": (one.specific != Some(false)).then_some(true),
            "resourcePolicies": policy,
        });
        merge(&mut settings, &fields);
        merge(&mut settings, &hardware_of(one));
        settings
    }
}

fn hardware_of(one: &Standing) -> Value {
    if let Some(family) = rules::family(&one.hardware) {
        return json!({"aggregateReservation": {"vmFamily": family}});
    }
    let list = |items: Vec<Value>| (!items.is_empty()).then_some(items);
    let gpu = |(kind, count)| json!({"acceleratorType": kind, "acceleratorCount": count});
    let disk = |interface| json!({"diskSizeGb": "375", "interface": interface});
    json!({"specificReservation": {"instanceProperties": {
        "machineType": *one.hardware,
        "guestAccelerators": list(one.gpus.iter().map(gpu).collect()),
        "localSsds": list(one.local_ssds.iter().map(disk).collect()),
        "minCpuPlatform": one.min_cpu_platform,
    }}})
}

/// What a reservation takes over from the request that makes it.
fn settings_from(request: &Request) -> Value {
    let body = &request.body;
    let family = &body["aggregateReservation"]["vmFamily"];
    let vms = &body["specificSkuProperties"];
    let vms = vms.is_object().then(|| json!({"instanceProperties": vms["instanceProperties"]}));
    let mut settings = json!({});
    let fields = json!({
        "reservationMode": body["reservationMode"],
        "deploymentType": body["deploymentType"],
        "specificReservationRequired": body["specificReservationRequired"],
        "deleteAtTime": request.deletes_reservations().then(|| stamp(request.span.end)),
        "aggregateReservation": family.is_string().then(|| json!({"vmFamily": family})),
        "specificReservation": vms,
    });
    merge(&mut settings, &fields);
    settings
}

/// The field with which a request is shared with these projects.
pub fn share_settings(projects: &[String]) -> Value {
    if projects.is_empty() {
        return json!({});
    }
    let projects = Map::from_iter(projects.iter().map(|id| (id.clone(), json!({"projectId": id}))));
    json!({"shareSettings": {"shareType": "SPECIFIC_PROJECTS", "projectMap": projects}})
}

/// A request's sharing as its reservation has it, which lists projects by their numbers.
pub fn sharing(request: &Value) -> Value {
    let Some(projects) = request["shareSettings"]["projectMap"].as_object() else {
        return json!({});
    };
    let projects = projects.iter().map(|(id, project)| (project_number(id), project.clone()));
    let projects = Map::from_iter(projects);
    json!({"shareSettings": {"shareType": "SPECIFIC_PROJECTS", "projectMap": projects}})
}
