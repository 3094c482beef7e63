//! The API's routes, by the names that a scenario's faults use.

use super::scalars::words;
use super::wire::Call;

words!(Kind {
    CalendarMode = "calendarMode",
    Extension = "calendarModeExtension",
    Capacity = "capacity",
    History = "capacityHistory",
    Insert = "insert",
    Get = "get",
    List = "list",
    Update = "update",
    Cancel = "cancel",
    Delete = "delete",
    Operation = "operation",
    Regions = "regions",
    Instances = "instances",
});

pub struct Route<'a> {
    pub kind: Kind,
    pub project: &'a str,
    /// The zone or region, and the resource's name. Empty where the path has none.
    pub place: &'a str,
    pub name: &'a str,
}

impl<'a> Route<'a> {
    pub fn find(call: &'a Call) -> Option<Self> {
        const REQUESTS: &str = "futureReservations";
        let parts: Vec<_> = call.path.split('/').collect();
        let ["", "compute", "beta" | "v1", "projects", project, ref rest @ ..] = parts[..] else {
            return None;
        };
        let (kind, place, name) = match (call.method.as_str(), rest) {
            ("POST", ["regions", region, "advice", verb]) => {
                let advice = [Kind::CalendarMode, Kind::Extension, Kind::Capacity, Kind::History];
                (verb.parse().ok().filter(|kind| advice.contains(kind))?, *region, "")
            }
            ("GET", ["regions"]) => (Kind::Regions, "", ""),
            ("GET", ["aggregated", REQUESTS]) => (Kind::List, "", ""),
            ("GET", ["aggregated", "instances"]) => (Kind::Instances, "", ""),
            (method, ["zones", zone, rest @ ..]) => {
                let (kind, name) = match (method, rest) {
                    ("GET", [REQUESTS]) => (Kind::List, ""),
                    ("POST", [REQUESTS]) => (Kind::Insert, ""),
                    ("GET", [REQUESTS, name]) => (Kind::Get, *name),
                    ("PATCH", [REQUESTS, name]) => (Kind::Update, *name),
                    ("DELETE", [REQUESTS, name]) => (Kind::Delete, *name),
                    ("POST", [REQUESTS, name, "cancel"]) => (Kind::Cancel, *name),
                    ("GET", ["operations", name]) | ("POST", ["operations", name, "wait"]) => {
                        (Kind::Operation, *name)
                    }
                    ("GET", ["instances", name]) => (Kind::Instances, *name),
                    _ => return None,
                };
                (kind, *zone, name)
            }
            _ => return None,
        };
        Some(Self { kind, project, place, name })
    }

    pub fn zone_link(&self, zone: &str) -> String {
        format!("{}/projects/{}/zones/{zone}", super::wire::LINKS, self.project)
    }
}
