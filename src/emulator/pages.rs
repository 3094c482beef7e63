//! The lists, a page at a time.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::routes::Route;
use super::scalars::Checked;
use super::scenario::Instance;
use super::wire::{Answer, Call, LINKS, Refusal, Time, region_of};
use super::world::World;

impl World {
    pub fn list_requests(&self, route: &Route, call: &Call, now: Time) -> Answer {
        let requests = self.requests.iter().filter(|request| {
            request.is_in(route.project)
                && self.is_listed(route, &request.zone)
                && request.is_visible(self.scenario.list_lag.0, now)
        });
        let names = [
            "futureReservations",
            "compute#futureReservationsListResponse",
            "compute#futureReservationsAggregatedListResponse",
        ];
        let items = requests.map(|request| (&*request.zone, request));
        self.list(route, call, items, |request| self.show(request, route.project, now), names)
    }

    /// A list covers the route's zone, or every zone that answers.
    pub fn is_listed(&self, route: &Route, zone: &str) -> bool {
        match route.place {
            "" => self.unreachable().all(|lost| lost != zone),
            place => place == zone,
        }
    }

    /// Each of the items comes with its zone.
    pub fn list<'a, T>(
        &self,
        route: &Route,
        call: &Call,
        items: impl Iterator<Item = (&'a str, T)>,
        show: impl Fn(T) -> Value,
        [collection, zonal_kind, aggregated_kind]: [&str; 3],
    ) -> Answer {
        let (items, mut page) = self.page(items, call)?;
        let shown = items.into_iter().map(|(zone, item)| (zone, show(item)));
        if route.place.is_empty() {
            page["kind"] = aggregated_kind.into();
            return self.aggregate(shown, collection, page, call);
        }
        (page["kind"], page["items"]) = (zonal_kind.into(), shown.map(|(_, item)| item).collect());
        Ok(page)
    }

    /// Those that have anything on offer.
    pub fn regions(&self) -> BTreeSet<&str> {
        let stocked = self.scenario.stock().map(|stock| &stock.zone);
        let zones = stocked.chain(self.scenario.pools().map(|pool| &pool.zone));
        zones.map(|zone| region_of(zone)).collect()
    }

    pub fn list_regions(&self, route: &Route, call: &Call) -> Answer {
        let (regions, mut page) = self.page(self.regions().into_iter(), call)?;
        let show = |name| self.show_region(route.project, name);
        (page["kind"], page["items"]) =
            ("compute#regionList".into(), regions.into_iter().map(show).collect());
        Ok(page)
    }

    pub fn show_region(&self, project: &str, name: &str) -> Value {
        let link = format!("{LINKS}/projects/{project}/regions/{name}");
        let region =
            json!({"kind": "compute#region", "name": name, "status": "UP", "selfLink": link});
        self.add_quotas(region, project, name)
    }

    /// One VM, or all of them.
    pub fn instances(&self, route: &Route, call: &Call) -> Answer {
        let show = |vm: &Instance| {
            let zone = route.zone_link(&vm.zone);
            let machine_type = format!("{zone}/machineTypes/{}", &*vm.machine_type);
            json!({
                "kind": "compute#instance",
                "name": *vm.name,
                "zone": zone,
                "machineType": machine_type,
            })
        };
        let mut all = self.scenario.instances.iter().map(|Checked(vm)| vm);
        if route.name.is_empty() {
            let (vms, page) = self.page(all, call)?;
            return self.aggregate(
                vms.into_iter().map(|vm| (&*vm.zone, show(vm))),
                "instances",
                page,
                call,
            );
        }
        let vm = all.find(|vm| (&*vm.zone, &*vm.name) == (route.place, route.name));
        vm.map(show).ok_or_else(|| Refusal::not_found(&call.path))
    }

    /// The items of the page that is asked for, and the start of its reply.
    fn page<T>(&self, items: impl Iterator<Item = T>, call: &Call) -> Answer<(Vec<T>, Value)> {
        let number = |name| match call.query.get(name).filter(|text| !text.is_empty()) {
            Some(text) => {
                text.parse::<usize>().map_err(|_| Refusal::invalid(format!("{name} is invalid")))
            }
            None => Ok(0),
        };
        let first = number("pageToken")?;
        let wanted = number("maxResults")?;
        let size = self.scenario.page_size.get().min(if wanted == 0 { 500 } else { wanted });
        let mut items = items.skip(first);
        let page: Vec<_> = items.by_ref().take(size).collect();
        let next = items.next().map(|_| ("nextPageToken", (first + size).to_string()));
        Ok((page, next.into_iter().collect()))
    }

    fn aggregate<'a>(
        &self,
        items: impl Iterator<Item = (&'a str, Value)>,
        field: &str,
        mut page: Value,
        call: &Call,
    ) -> Answer {
        let mut by_zone = BTreeMap::<_, Vec<_>>::new();
        items.for_each(|(zone, item)| {
            by_zone.entry(format!("zones/{zone}")).or_default().push(item)
        });
        let scope = |items| Value::from_iter([(field, Value::Array(items))]);
        page["items"] = by_zone.into_iter().map(|(zone, items)| (zone, scope(items))).collect();
        let lost: Vec<_> = self.unreachable().map(|zone| format!("zones/{zone}")).collect();
        if !lost.is_empty() {
            if !call
                .query
                .get("returnPartialSuccess")
                .is_some_and(|value| value.eq_ignore_ascii_case("true"))
            {
                return Err(Refusal::new(503, "backendError", "Some zones are unreachable"));
            }
            page["unreachables"] = lost.into();
        }
        Ok(page)
    }
}
