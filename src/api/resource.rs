//! A resource as the server sent it, and the typed view of it that logic reads.

use chrono::TimeDelta;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::bodies;
use super::call::Reply;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware, LocalSsd};
use crate::domain::compute::amendment::Amendment;
use crate::domain::compute::draft::End;
use crate::domain::compute::request::Request;
use crate::domain::compute::reservation::{Maintenance, Reservation, Usage};
use crate::domain::compute::sharing::{Match, SharedProject};
use crate::domain::search::quota::{Listed, Quota};
use crate::domain::values::choice::Choice;
use crate::domain::values::names::{Address, MachineType, last_segment};
use crate::domain::values::time::{Time, Window};

pub struct Resource(pub Value);

impl Reply for Resource {
    fn decode(body: &str, _: &HeaderMap) -> Result<Self, String> {
        named_object(body).map(Self)
    }
}

impl Resource {
    pub fn name(&self) -> &str {
        self.text("/name").unwrap_or_default()
    }

    pub fn zone(&self) -> &str {
        let in_link = || self.text("/selfLink")?.rsplit('/').nth(2);
        self.text("/zone").map(last_segment).or_else(in_link).unwrap_or_default()
    }

    pub fn id(&self) -> Option<&str> {
        self.text("/id")
    }

    /// What tells it from every other, under a project's ID and its number alike.
    pub fn identity(&self) -> [String; 3] {
        [self.address().unique(), self.zone(), self.name()].map(Into::into)
    }

    fn address(&self) -> Address {
        Address { number: self.id().map(Into::into), link: self.text("/selfLink").map(Into::into) }
    }

    /// Of a VM.
    pub fn machine_type(&self) -> Option<MachineType> {
        self.text("/machineType")?.parse().ok()
    }

    /// Of a region or a project.
    pub fn quotas(&self) -> Listed {
        let quota = |one: &Value| {
            Some(Quota {
                metric: one["metric"].as_str()?.into(),
                limit: one["limit"].as_f64()?,
                usage: Some(one["usage"].as_f64().unwrap_or_default()),
            })
        };
        Listed {
            quotas: self.0["quotas"].as_array().into_iter().flatten().filter_map(quota).collect(),
            is_complete: self.0["quotaStatusWarning"].is_null(),
        }
    }

    /// Of a future reservation.
    pub fn request(&self, catalog: &Catalog) -> Request {
        let count = self.number("/specificSkuProperties/totalCount");
        let properties = &self.0["specificSkuProperties"]["instanceProperties"];
        let created = self.0["status"]["autoCreatedReservations"].as_array().into_iter().flatten();
        let created: Vec<String> =
            created.filter_map(|link| Some(last_segment(link.as_str()?).into())).collect();
        Request {
            name: self.name().into(),
            zone: self.zone().into(),
            state: self.text("/status/procurementStatus").unwrap_or("UNKNOWN").into(),
            calendar: self.0["reservationMode"] == "CALENDAR",
            address: self.address(),
            hardware: self.tpus(catalog).or_else(|| machines(properties, count?)),
            count,
            already_matched: self.number("/status/existingMatchingUsageInfo/count").unwrap_or(0),
            attachments: attachments(properties),
            template: self
                .text("/specificSkuProperties/sourceInstanceTemplate")
                .map(|link| last_segment(link).into()),
            window: self.window(),
            created: self.time("/creationTimestamp"),
            lock_time: self.time("/status/lockTime"),
            reservation_name: self
                .text("/reservationName")
                .map(Into::into)
                .or(created.first().cloned()),
            created_reservations: created,
            description: self.text("/description").unwrap_or_default().into(),
            planning: self.text("/planningStatus").and_then(Choice::read),
            is_specific: self.0["specificReservationRequired"] == true,
            deployment: self.text("/deploymentType").and_then(Choice::read),
            shared_with: self.shared_with(),
            shared: self.is_shared(),
            booked_price: None,
        }
    }

    /// Of a reservation.
    pub fn reservation(&self, catalog: &Catalog) -> Reservation {
        let properties = &self.0["specificReservation"]["instanceProperties"];
        let policies = self.0["resourcePolicies"].as_object().into_iter().flatten();
        let policies = policies.filter_map(|(_, link)| Some(last_segment(link.as_str()?).into()));
        let usage = self.usage();
        Reservation {
            name: self.name().into(),
            zone: self.zone().into(),
            address: self.address(),
            state: self.text("/status").unwrap_or("UNKNOWN").into(),
            description: self.text("/description").unwrap_or_default().into(),
            created: self.time("/creationTimestamp"),
            ends: self.time("/deleteAtTime"),
            hardware: self.tpus(catalog).or_else(|| machines(properties, usage?.count)),
            attachments: attachments(properties),
            placement_policies: policies.collect(),
            is_specific: self.0["specificReservationRequired"] == true,
            is_dense: self.0["deploymentType"] == "DENSE",
            calendar: self.0["reservationMode"] == "CALENDAR",
            usage,
            health: self
                .text("/resourceStatus/healthInfo/healthStatus")
                .filter(|status| !status.ends_with("UNSPECIFIED"))
                .map(Into::into),
            maintenance: self.maintenance(),
            allows_vertex: self.0["reservationSharingPolicy"]["serviceShareType"] == "ALLOW_ALL",
            is_shared: self.is_shared(),
            shared_with: self.shared_with(),
        }
    }

    /// The API may leave out a zero, and an empty list.
    fn usage(&self) -> Option<Usage> {
        if let Some(vms) = self.0["specificReservation"].as_object() {
            let figure = |name| vms.get(name).map_or(Some(0), integer);
            let assured = vms.get("assuredCount").and_then(integer);
            return Some(Usage::new(figure("count")?, figure("inUseCount")?, assured));
        }
        let chips = self.0["aggregateReservation"].as_object()?;
        let figure = |name| chips.get(name).map_or(Some(0), count_chips);
        Some(Usage::new(figure("reservedResources")?, figure("inUseResources")?, None))
    }

    fn maintenance(&self) -> Option<Maintenance> {
        let group = &self.0["resourceStatus"]["reservationMaintenance"]["upcomingGroupMaintenance"];
        let start = time(&group["windowStartTime"]);
        let status = &group["maintenanceStatus"];
        let is_under_way = status == "ONGOING";
        (start.is_some() || is_under_way || status == "PENDING").then(|| Maintenance {
            start,
            end: time(&group["windowEndTime"]),
            is_under_way,
        })
    }

    fn is_shared(&self) -> bool {
        self.text("/shareSettings/shareType")
            .is_some_and(|kind| !["LOCAL", "SHARE_TYPE_UNSPECIFIED"].contains(&kind))
    }

    fn shared_with(&self) -> Vec<SharedProject> {
        let settings = &self.0["shareSettings"];
        let mapped = settings["projectMap"].as_object().into_iter().flatten();
        let names = |(key, project): (&String, &Value)| {
            SharedProject([key.clone(), project["projectId"].as_str().unwrap_or(key).into()])
        };
        mapped.map(names).collect()
    }

    /// Compares everything that `amendment` sets or clears. The answer is unclear where it
    /// depends on a field which the server rewrites.
    pub fn reflects(&self, amendment: &Amendment) -> Match {
        let (mut wanted, _) = bodies::update(amendment);
        // A numeric ID may have stood for the name, and a duration may come back as an end.
        wanted["name"].take();
        if let Some(End::After(length)) = amendment.end {
            wanted["timeWindow"]["duration"].take();
            if self.window().map(Window::length) != Some(length) {
                return Match::Different;
            }
        }
        let is_cleared = |field| {
            let held =
                bodies::cleared_path(field).split('.').fold(&self.0, |held, name| &held[name]);
            is_unset(held) || held["shareType"] == "LOCAL"
        };
        if !amendment.cleared.iter().copied().all(is_cleared) {
            return Match::Different;
        } else if holds(&self.0, &wanted) {
            return Match::Same;
        }
        for rewritten in [
            "/autoDeleteAutoCreatedReservations",
            "/autoCreatedReservationsDuration",
            "/shareSettings/projectMap",
        ] {
            wanted.pointer_mut(rewritten).map(Value::take);
        }
        if holds(&self.0, &wanted) { Match::Unclear } else { Match::Different }
    }

    fn tpus(&self, catalog: &Catalog) -> Option<Hardware> {
        let family = self.text("/aggregateReservation/vmFamily")?;
        Some(Hardware::Tpu {
            version: catalog.tpu_version(|version| version.vm_family == family)?,
            chips: count_chips(&self.0["aggregateReservation"]["reservedResources"])?,
            workload: self.text("/aggregateReservation/workloadType").and_then(Choice::read),
        })
    }

    fn window(&self) -> Option<Window> {
        let start = self.time("/timeWindow/startTime")?;
        let by_length = || {
            Some(start + TimeDelta::seconds(self.number("/timeWindow/duration/seconds")?.into()))
        };
        Some(Window { start, end: self.time("/timeWindow/endTime").or_else(by_length)? })
    }

    fn text(&self, place: &str) -> Option<&str> {
        self.0.pointer(place)?.as_str()
    }

    fn number(&self, place: &str) -> Option<u32> {
        integer(self.0.pointer(place)?)
    }

    fn time(&self, place: &str) -> Option<Time> {
        time(self.0.pointer(place)?)
    }
}

/// `properties` are those of each VM, in a request or in a reservation.
fn machines(properties: &Value, count: u32) -> Option<Hardware> {
    Some(Hardware::Vm { machine_type: properties["machineType"].as_str()?.parse().ok()?, count })
}

fn attachments(properties: &Value) -> Attachments {
    let each = |list| properties[list].as_array().into_iter().flatten();
    let gpu = |one: &Value| {
        let kind = last_segment(one["acceleratorType"].as_str()?).into();
        Some(Accelerator { kind, count: integer(&one["acceleratorCount"])? })
    };
    let local_ssd = |one: &Value| LocalSsd {
        size_gb: integer(&one["diskSizeGb"]),
        interface: one["interface"].as_str().and_then(Choice::read),
    };
    // The console and gcloud each have a word for no minimum.
    let is_none =
        |name: &str| ["", "any cpu platform", "automatic"].contains(&&*name.to_lowercase());
    let platform = properties["minCpuPlatform"].as_str().filter(|name| !is_none(name));
    Attachments {
        accelerators: each("guestAccelerators").filter_map(gpu).collect(),
        local_ssds: each("localSsds").map(local_ssd).collect(),
        min_cpu_platform: platform.map(Into::into),
    }
}

fn count_chips(resources: &Value) -> Option<u32> {
    let mut chips = resources
        .as_array()?
        .iter()
        .map(|one| one["accelerator"].get("acceleratorCount").map_or(Some(0), integer));
    chips.try_fold(0, |sum: u32, chips| sum.checked_add(chips?))
}

pub(super) fn object(body: &str) -> Result<Value, String> {
    let json: Value = serde_json::from_str(body).map_err(not_json)?;
    json.is_object().then_some(json).ok_or_else(|| "it is not a JSON object".into())
}

pub(super) fn named_object(body: &str) -> Result<Value, String> {
    Some(object(body)?)
        .filter(|json| json["name"].is_string())
        .ok_or_else(|| "it has no name".into())
}

pub(super) fn not_json(error: serde_json::Error) -> String {
    if error.is_eof() { "it is empty or cut short" } else { "it is not the JSON expected" }.into()
}

/// The API writes 32-bit integers as numbers, and 64-bit ones as strings.
pub(super) fn integer<T: TryFrom<u64>>(value: &Value) -> Option<T> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())?.try_into().ok()
}

pub(super) fn time(value: &Value) -> Option<Time> {
    chrono::DateTime::parse_from_rfc3339(value.as_str()?).ok().map(|time| time.to_utc())
}

/// The API may leave out what is false or empty.
fn is_unset(value: &Value) -> bool {
    value.is_null() || value == false || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn holds(held: &Value, wanted: &Value) -> bool {
    match (held, wanted) {
        (_, Value::Null) => true,
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, wanted)| holds(&held[name], wanted))
        }
        (Value::Array(held), Value::Array(wanted)) => {
            held.len() == wanted.len() && held.iter().zip(wanted).all(|(a, b)| holds(a, b))
        }
        _ if is_unset(wanted) => is_unset(held),
        _ => held == wanted || time(held).is_some_and(|held| Some(held) == time(wanted)),
    }
}
