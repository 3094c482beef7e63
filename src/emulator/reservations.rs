//! The reservations that requests make: empty from approval, full from the start, gone at the end.

use serde_json::{Value, json};

use super::requests::Request;
use super::rewrites::project_number;
use super::routes::Route;
use super::scalars::{Checked, Moment};
use super::wire::{Answer, Call, Refusal, Time, merge, require};
use super::world::World;

impl World {
    /// One reservation, or a list of them.
    pub fn reservations(&self, route: &Route, call: &Call, now: Time) -> Answer {
        if !route.name.is_empty() {
            let at = self.find_reservation(route, now)?;
            return Ok(self.show_reservation(&self.requests[at], route, now));
        }
        let requests = self.listed(route).filter(|request| request.reservation_name(now).is_some());
        let shown = |request: &Request| self.show_reservation(request, route, now);
        self.list(
            route,
            call,
            requests,
            shown,
            ["reservations", "compute#reservationList", "compute#reservationAggregatedList"],
        )
    }

    /// Only the fields that `paths` name are changed. A project whose path the body lacks is removed.
    pub fn share(&mut self, route: &Route, call: &Call, now: Time) -> Answer<()> {
        let at = self.find_reservation(route, now)?;
        require(call.body["name"] == route.name, "The body must name the reservation")?;
        require(!call.paths.is_empty(), "paths is required")?;
        let mut sharing = self.requests[at].sharing.clone();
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
        self.requests[at].sharing = sharing;
        Ok(())
    }

    fn find_reservation(&self, route: &Route, now: Time) -> Answer<usize> {
        let is_it = |one: &Request| {
            one.is_in(route.project)
                && one.zone == route.place
                && one.reservation_name(now) == Some(route.name)
        };
        self.requests.iter().position(is_it).ok_or_else(|| Refusal::not_found(route.name))
    }

    fn show_reservation(&self, request: &Request, route: &Route, now: Time) -> Value {
        let (name, zone) =
            (request.reservation_name(now).unwrap_or_default(), route.zone_link(&request.zone));
        let count = if now >= request.span.start { request.count() } else { 0 };
        let has_come =
            |moment: Option<Moment>| moment.map(|moment| moment.from(self.origin) <= now);
        let usage = (self.scenario.usage.iter().rev()).map(|Checked(usage)| usage).find(|usage| {
            *usage.reservation == *name
                && has_come(usage.from) != Some(false)
                && has_come(usage.until) != Some(true)
        });
        let in_use = usage.map_or(0, |usage| usage.count.min(count));
        let chips = |count: u32| json!([{"accelerator": {"acceleratorCount": count}}]);
        let mut shown = json!({
            "kind": "compute#reservation", "name": name, "zone": zone, "status": "READY",
            "selfLink": format!("{zone}/reservations/{name}"),
        });
        merge(
            &mut shown,
            &if request.is_of_tpus() {
                json!({"aggregateReservation": {
                    "reservedResources": chips(count),
                    "inUseResources": (in_use > 0).then(|| chips(in_use)),
                }})
            } else {
                let assured =
                    usage.and_then(|usage| usage.assured).map_or(count, |it| it.min(count));
                let [count, assured, in_use] =
                    [count, assured, in_use].map(|number| number.to_string());
                json!({"specificReservation": {
                    "count": count, "assuredCount": assured, "inUseCount": in_use,
                }})
            },
        );
        if let Some(health) = usage.and_then(|usage| usage.health) {
            shown["resourceStatus"] = json!({"healthInfo": {"healthStatus": health}});
        }
        merge(&mut shown, &request.sharing);
        shown
    }
}
