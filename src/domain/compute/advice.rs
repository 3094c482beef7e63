//! A question for calendar-mode advice, and what comes back.

use std::collections::BTreeMap;

use chrono::TimeDelta;

use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Hardware, LocalSsd};
use crate::domain::catalog::rules::{self, Purpose};
use crate::domain::values::choice::ZonePolicy;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::problems::{Field, Problems, Rule};
use crate::domain::values::time::{Range, Time, Window, rfc3339, show_duration};

/// Asks where and when the hardware is free, for a window that fits all three ranges.
#[derive(Clone)]
pub struct Question {
    pub hardware: Hardware,
    pub local_ssds: Vec<LocalSsd>,
    pub start: Range<Time>,
    pub end: Range<Time>,
    pub length: Range<TimeDelta>,
    /// The zones that the answer may or may not use. A company's policy is another matter.
    pub policy: BTreeMap<Zone, ZonePolicy>,
}

/// Google's answer for one region: at most one window, and a status for the other zones.
#[derive(Default)]
pub struct Answer {
    pub best: Option<(Zone, Window)>,
    pub others: BTreeMap<Zone, ZoneStatus>,
}

#[derive(Clone, Default, PartialEq, serde::Deserialize)]
#[serde(default)]
pub struct ZoneStatus {
    pub status: String,
    pub details: Option<String>,
}

impl ZoneStatus {
    pub fn no_capacity() -> Self {
        Self { status: "NO_CAPACITY".into(), details: None }
    }

    /// True if the zone has a window too, though the answer does not say when.
    pub fn is_runner_up(&self) -> bool {
        self.status == "RECOMMENDED"
    }

    pub fn is_not_offered(&self) -> bool {
        self.status == "NOT_SUPPORTED"
    }

    /// Why the zone has no window, in plain words. A status that does not clearly say no gives
    /// `None`.
    pub fn reason(&self) -> Option<&'static str> {
        match self.status.as_str() {
            "NO_CAPACITY" => Some("no capacity"),
            "NOT_SUPPORTED" => Some("not offered"),
            "CONDITIONS_NOT_MET" => Some("conditions not met"),
            _ => None,
        }
    }

    pub fn explanation(&self) -> String {
        let status = self.reason().unwrap_or(&self.status);
        self.details.as_ref().map_or(status.into(), |details| format!("{status} ({details})"))
    }
}

impl Question {
    /// Adds each fault of the question to `problems`. Places are checked only if there is a
    /// `region`.
    pub fn check(
        &self,
        region: Option<&Region>,
        catalog: &Catalog,
        now: Time,
        problems: &mut Problems,
    ) {
        rules::check_hardware(&self.hardware, Purpose::Ask, catalog, problems);
        rules::warn_of_reports(&self.hardware, catalog, problems);
        rules::check_advisable(&self.hardware, catalog, problems);
        if let Some(region) = region {
            self.check_places(region, catalog, problems);
        }

        for (key, length) in [("min", self.length.from), ("max", self.length.to)] {
            if let Some(length) = length {
                let subject = Field::LengthRange.with(format!("{key}={}", show_duration(length)));
                rules::check_length(subject, length, problems);
            }
        }
        if runs_backwards(self.length) {
            problems.refuse(Field::LengthRange, "min is longer than max; swap them");
        }
        for (field, range) in [(Field::StartRange, self.start), (Field::EndRange, self.end)] {
            if runs_backwards(range) {
                problems.refuse(field, "from is later than to; swap them");
            }
        }
        if runs_backwards(Range { from: self.start.from, to: self.end.to }) {
            problems.refuse(
                Field::EndRange,
                Rule::naming("this ends before {} begins", &[Field::StartRange]),
            );
        }

        let open = "Google is reported to refuse an open range";
        if !is_closed(self.start) {
            problems.warn(Field::StartRange, format!("{open}; give both from= and to="));
        }
        if !is_closed(self.length) && !is_closed(self.end) {
            problems.warn(Field::LengthRange, format!("{open}; give both min= and max="));
        }

        let class = catalog.class(&self.hardware);
        let first = now + class.lead_time();
        let last = now + class.look_ahead();
        if self.start.to.is_some_and(|to| to < first) || self.start.from.is_some_and(|f| f > last) {
            let [first, last] =
                [first, last].map(|t| rfc3339(chrono::SubsecRound::trunc_subsecs(t, 0)));
            let rule = format!("{} advice covers only starts from {first} to {last}", class.name);
            problems.warn(Field::StartRange, rule);
        }
    }

    fn check_places(&self, region: &Region, catalog: &Catalog, problems: &mut Problems) {
        if !catalog.zones(&self.hardware).iter().any(|zone| zone.region() == *region)
            && let Some(rule) = rules::offered_in(&self.hardware, region, catalog)
        {
            problems.warn(Field::Region.with(region), rule);
        }
        for zone in self.policy.keys().filter(|zone| zone.region() != *region) {
            problems.warn(Field::ZonePolicy.with(zone), format!("this is not in {region}"));
        }
    }
}

fn runs_backwards<T: PartialOrd>(range: Range<T>) -> bool {
    range.from.zip(range.to).is_some_and(|(from, to)| from > to)
}

fn is_closed<T>(range: Range<T>) -> bool {
    range.from.is_some() && range.to.is_some()
}
