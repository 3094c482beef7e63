//! The API's routes, by the names that a scenario's faults use.

use std::str::FromStr;

use super::scalars::{scalars, words};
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
    Region = "region",
    Project = "project",
    QuotaInfo = "quotaInfo",
    Instances = "instances",
    Reservations = "reservations",
    Reservation = "reservation",
    Share = "share",
    ObjectGet = "objectGet",
    ObjectInsert = "objectInsert",
    ObjectDelete = "objectDelete",
    Permissions = "testIamPermissions",
});

const PERMISSIONS: &[(Kind, &str)] = &[
    (Kind::CalendarMode, "compute.advice.calendarMode"),
    (Kind::Extension, "compute.advice.calendarModeExtension"),
    (Kind::Capacity, "compute.advice.capacity"),
    (Kind::History, "compute.advice.capacityHistory"),
    (Kind::Insert, "compute.futureReservations.create"),
    (Kind::Insert, "compute.reservations.create"),
    (Kind::Get, "compute.futureReservations.get"),
    (Kind::List, "compute.futureReservations.list"),
    (Kind::Update, "compute.futureReservations.update"),
    (Kind::Cancel, "compute.futureReservations.cancel"),
    (Kind::Delete, "compute.futureReservations.delete"),
    (Kind::Operation, "compute.zoneOperations.get"),
    (Kind::Regions, "compute.regions.list"),
    (Kind::Region, "compute.regions.get"),
    (Kind::Project, "compute.projects.get"),
    (Kind::QuotaInfo, "cloudquotas.quotas.get"),
    (Kind::Instances, "compute.instances.list"),
    (Kind::Reservations, "compute.reservations.list"),
    (Kind::Reservation, "compute.reservations.get"),
    (Kind::Share, "compute.reservations.update"),
    (Kind::ObjectGet, "storage.objects.get"),
    (Kind::ObjectInsert, "storage.objects.create"),
    (Kind::ObjectDelete, "storage.objects.delete"),
];

impl Kind {
    pub fn permissions(self) -> impl Iterator<Item = &'static str> {
        PERMISSIONS.iter().filter(move |(kind, _)| *kind == self).map(|(_, name)| *name)
    }
}

/// One of [`PERMISSIONS`], which a scenario may write without `compute.` in front.
pub struct Permission(&'static str);

impl FromStr for Permission {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_it = |name: &&str| {
            [*name, name.trim_start_matches("compute.")]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(text))
        };
        let known = PERMISSIONS.iter().map(|(_, name)| *name).find(is_it);
        known.map(Self).ok_or_else(|| {
            format!("`{text}` is not a permission such as compute.zoneOperations.get")
        })
    }
}

scalars!(Permission);

impl Permission {
    pub fn name(&self) -> &str {
        self.0
    }
}

pub struct Route<'a> {
    pub kind: Kind,
    pub project: &'a str,
    /// The zone, region or bucket, and the resource's name. Empty where the path has none.
    pub place: &'a str,
    pub name: &'a str,
}

impl<'a> Route<'a> {
    pub fn find(call: &'a Call) -> Option<Self> {
        Self::in_compute(call)
            .or_else(|| Self::in_storage(call))
            .or_else(|| Self::in_resource_manager(call))
            .or_else(|| Self::in_cloud_quotas(call))
    }

    fn in_cloud_quotas(call: &'a Call) -> Option<Self> {
        let path = call.path.strip_prefix("/v1/projects/").filter(|_| call.method == "GET")?;
        let (project, name) =
            path.split_once("/locations/global/services/compute.googleapis.com/quotaInfos/")?;
        Some(Self { kind: Kind::QuotaInfo, project, place: "", name })
    }

    fn in_resource_manager(call: &'a Call) -> Option<Self> {
        let path = call.path.strip_prefix("/v1/projects/").filter(|_| call.method == "POST")?;
        let project = path.strip_suffix(":testIamPermissions")?;
        Some(Self { kind: Kind::Permissions, project, place: "", name: "" })
    }

    fn in_storage(call: &'a Call) -> Option<Self> {
        let path = call.path.trim_start_matches("/upload").trim_start_matches("/download");
        let (bucket, rest) = path.strip_prefix("/storage/v1/b/")?.split_once('/')?;
        let (kind, name) = match (call.method.as_str(), rest.strip_prefix("o/")) {
            ("POST", None) if rest == "o" => (Kind::ObjectInsert, call.query.get("name")?.as_str()),
            ("GET", Some(name)) => (Kind::ObjectGet, name),
            ("DELETE", Some(name)) => (Kind::ObjectDelete, name),
            _ => return None,
        };
        Some(Self { kind, project: "", place: bucket, name })
    }

    fn in_compute(call: &'a Call) -> Option<Self> {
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
            ("GET", []) => (Kind::Project, "", ""),
            ("GET", ["regions"]) => (Kind::Regions, "", ""),
            ("GET", ["regions", region]) => (Kind::Region, *region, ""),
            ("GET", ["aggregated", REQUESTS]) => (Kind::List, "", ""),
            ("GET", ["aggregated", "reservations"]) => (Kind::Reservations, "", ""),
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
                    ("GET", ["reservations"]) => (Kind::Reservations, ""),
                    ("GET", ["reservations", name]) => (Kind::Reservation, *name),
                    ("PATCH", ["reservations", name]) => (Kind::Share, *name),
                    ("GET", ["instances", name]) => (Kind::Instances, *name),
                    _ => return None,
                };
                (kind, *zone, name)
            }
            _ => return None,
        };
        Some(Self { kind, project, place, name })
    }

    pub fn request_path(&self) -> String {
        format!("projects/{}/zones/{}/futureReservations/{}", self.project, self.place, self.name)
    }

    pub fn zone_link(&self, zone: &str) -> String {
        format!("{}/projects/{}/zones/{zone}", super::wire::LINKS, self.project)
    }
}
