//! What there is to book: the scenario's stock, less what requests have claimed.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::{DurationRound, TimeDelta};
use serde_json::Value;

use super::scalars::{Checked, Moment};
use super::scenario::Stock;
use super::wire::{Answer, Refusal, Time, number, require};
use super::world::World;

const FAMILIES: [(&str, &str); 4] = [
    ("v5e", "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT5LP"),
    ("v5p", "VM_FAMILY_CLOUD_TPU_POD_SLICE_CT5P"),
    ("v6e", "VM_FAMILY_CLOUD_TPU_LITE_POD_SLICE_CT6E"),
    ("tpu7x", "VM_FAMILY_CLOUD_TPU_POD_SLICE_TPU7X"),
];

pub struct Allocation {
    /// A TPU version or a machine type, in lower case.
    pub model: String,
    pub count: u32,
    pub span: Range<Time>,
}

pub fn family(version: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|(known, _)| *known == version).map(|(_, family)| *family)
}

/// The model and count that a body names, as TPUs or as VMs.
pub fn hardware(
    (family, chips): (&Value, &Value),
    (machine_type, vms): (Option<&str>, &Value),
) -> Answer<(String, u32)> {
    let version = FAMILIES.iter().find(|(_, known)| family == known).map(|(version, _)| *version);
    let (model, count, is_allowed) =
        match (version.zip(number(chips)), machine_type.zip(number(vms))) {
            (Some((version, chips)), None) => {
                (version, chips, chips.is_power_of_two() && chips != 2 && chips <= 1024)
            }
            (None, Some((kind, vms))) => {
                (kind, vms, vms > 0 && vms <= if kind.starts_with("h4d") { 256 } else { 80 })
            }
            _ => return Err(Refusal::invalid("Give a TPU family or a machine type, with a count")),
        };
    require(is_allowed, &format!("{model} does not come in a count of {count}"))?;
    Ok((model.into(), count))
}

pub fn check_length(length: TimeDelta) -> Answer<()> {
    require(
        (TimeDelta::days(1)..=TimeDelta::days(90)).contains(&length),
        "The duration must be from 1 to 90 days",
    )
}

/// From the lead time to the furthest start that advice speaks of.
pub fn reach(model: &str) -> Range<TimeDelta> {
    let (hours, days) = if family(model).is_some() { (6, 120) } else { (87, 60) };
    TimeDelta::hours(hours)..TimeDelta::days(days)
}

impl World {
    pub fn stock(&self) -> impl Iterator<Item = &Stock> {
        self.scenario.inventory.iter().flatten().map(|Checked(stock)| stock)
    }

    /// The longest stretches in which `count` are free throughout, in order.
    pub fn free_spans(&self, zone: &str, model: &str, count: u32) -> Vec<Range<Time>> {
        // Whole hours make for windows that are easy to read.
        let hour = self.origin.duration_trunc(TimeDelta::hours(1)).unwrap_or(self.origin);
        let at = |moment: Option<Moment>, open| moment.map_or(open, |moment| moment.from(hour));
        let stock = self.stock().filter(|stock| (&*stock.zone, &*stock.hardware) == (zone, model));
        let stock = stock
            .map(|s| (at(s.from, Time::MIN_UTC)..at(s.until, Time::MAX_UTC), i64::from(s.count)));
        let allocations = self
            .requests
            .iter()
            .filter(|request| request.zone == zone)
            .filter_map(|request| request.allocation());
        let allocations = allocations
            .filter(|allocation| allocation.model == model)
            .map(|c| (c.span.clone(), -i64::from(c.count)));

        let mut steps = BTreeMap::<Time, i64>::new();
        for (span, change) in stock.chain(allocations).filter(|(span, _)| !span.is_empty()) {
            *steps.entry(span.start).or_default() += change;
            *steps.entry(span.end).or_default() -= change;
        }
        let (mut spans, mut free, mut since) = (Vec::new(), 0, None);
        for (time, step) in steps {
            free += step;
            if free >= count.into() {
                since.get_or_insert(time);
            } else if let Some(start) = since.take() {
                spans.push(start..time);
            }
        }
        spans
    }
}
