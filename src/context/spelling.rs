//! How the command line spells each field.

use crate::domain::values::problems::Field;

pub fn flag(field: Field) -> String {
    let name = match field {
        Field::AllRegions => "all-regions",
        Field::AutoDelete => "auto-delete-auto-created-reservations",
        Field::ChipCount => "chip-count",
        Field::Command(command) => return format!("gcap {command}"),
        Field::Deployment => "deployment-type",
        Field::End => "end-time",
        Field::EndBefore => "end-before",
        Field::EndRange => "end-time-range",
        Field::Gpu => "gpu",
        Field::HourlyPrice => "hourly-price",
        Field::Length => "duration",
        Field::LengthRange => "duration-range",
        Field::MachineType => "machine-type",
        Field::MaxCost => "max-cost",
        Field::MaxParts => "max-parts",
        Field::MinPart => "min-part",
        Field::MaxRun => "max-run-duration",
        Field::Planning => "planning-status",
        Field::Project => "project",
        Field::Region => "region",
        Field::Regions => "regions",
        Field::RemovedProjects => "remove-projects",
        Field::RequireSpecific => "require-specific-reservation",
        Field::ReservationName => "reservation-name",
        Field::SharedProjects => "share-with",
        Field::SpotSize => "size",
        Field::Start => "start-time",
        Field::StartAfter => "start-after",
        Field::StartBefore => "start-before",
        Field::StartRange => "start-time-range",
        Field::Template => "source-instance-template",
        Field::TpuVersion => "tpu-version",
        Field::VmCount => "vm-count",
        Field::Work => "gpu-hours",
        Field::Workload => "workload-type",
        Field::Zone => "zone",
        Field::ZonePolicy => "location-policy",
        Field::Zones => "zones",
    };
    format!("--{name}")
}
