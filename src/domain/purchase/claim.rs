//! The record of which requests are being bought under a booking's name, and where.
//!
//! Google refuses a second insert of one name in one zone. So a run may join an entry that is a
//! part of its own purchase, and must wait for any other.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use crate::domain::names::{Id, Name, Project, Zone};
use crate::domain::time::Time;

const VERSION: u32 = 1;

/// An entry of which there is no trace for this long has lapsed.
pub const LIFETIME: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Default, PartialEq)]
pub struct Claim {
    pub entries: Vec<Entry>,
}

/// One request that a run has set out to buy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub name: Name,
    pub zone: Zone,
    /// The hardware and window of a numbered part, which tell one split from another.
    pub what: Option<String>,
    pub renewed_at: Time,
    /// A tag for each run whose insert is not certainly lost.
    pub inserts: Vec<String>,
    #[serde(default)]
    pub undo: Undo,
}

/// Whether the run that bought a part may cancel it again, should another part be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Undo {
    #[default]
    Allowed,
    /// Another run counts on the part.
    Forbidden,
    /// No other run may count on the part.
    Begun,
}

/// The first four keys are all that an unsplit booking needs, and all that gcap 0.1 reads.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: u32,
    zone: Zone,
    renewed_at: Time,
    inserts: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    requests: Vec<Entry>,
}

impl Claim {
    pub fn parse(text: &str, booking: &Name) -> Result<Self, String> {
        let stored: Stored = serde_json::from_str(text).map_err(|why| why.to_string())?;
        let Stored { version, zone, renewed_at, inserts, mut requests } = stored;
        if version != VERSION {
            return Err(format!("it is of version {version}, which needs a newer gcap"));
        }
        if requests.is_empty() {
            let name = booking.clone();
            requests.push(Entry {
                name,
                zone,
                what: None,
                renewed_at,
                inserts,
                undo: Undo::Allowed,
            });
        }
        Ok(Self { entries: requests })
    }

    /// A claim without entries is not stored.
    pub fn to_json(&self, booking: &Name) -> Option<serde_json::Value> {
        let latest = self.entries.iter().max_by_key(|entry| entry.renewed_at)?;
        let is_unsplit = self.entries.len() == 1 && latest.name == *booking;
        Some(serde_json::json!(Stored {
            version: VERSION,
            zone: latest.zone.clone(),
            renewed_at: latest.renewed_at,
            inserts: latest.inserts.clone(),
            requests: if is_unsplit { Vec::new() } else { self.entries.clone() },
        }))
    }

    /// Adds an entry, or joins and renews the one that is there for its request.
    pub fn join(&mut self, new: &Entry) {
        let Some(entry) = self.entry(&new.name, &new.zone) else {
            return self.entries.push(new.clone());
        };
        entry.inserts.retain(|tag| !new.inserts.contains(tag));
        entry.inserts.extend(new.inserts.clone());
        entry.renewed_at = entry.renewed_at.max(new.renewed_at);
    }

    /// Takes back a run's insert. An entry ends with its last one.
    pub fn withdraw(&mut self, name: &Name, zone: &Zone, tag: &str) {
        if let Some(entry) = self.entry(name, zone) {
            entry.inserts.retain(|other| other != tag);
        }
        self.entries.retain(|entry| !entry.inserts.is_empty());
    }

    pub fn entry(&mut self, name: &str, zone: &str) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.is_for(name, zone))
    }
}

impl Entry {
    pub fn id(&self, project: &Project) -> Id {
        Id { project: project.clone(), zone: self.zone.clone(), name: self.name.clone() }
    }

    pub fn is_for(&self, name: &str, zone: &str) -> bool {
        &*self.name == name && &*self.zone == zone
    }

    pub fn is_part(&self) -> bool {
        self.what.is_some()
    }

    pub fn lapses(&self) -> Time {
        self.renewed_at.checked_add_signed(LIFETIME).unwrap_or(self.renewed_at)
    }

    pub fn is_being_undone(&self, now: Time) -> bool {
        self.undo == Undo::Begun && now < self.lapses()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &str = r#"{"inserts":["a","b"],"renewedAt":"2027-01-01T00:00:00Z","version":1,"zone":"us-east5-a"}"#;

    #[test]
    fn a_claim_of_version_1_reads() {
        let name = "train".parse().unwrap();
        let mut claim = Claim::parse(STORED, &name).unwrap();
        assert_eq!(claim.to_json(&name).unwrap().to_string(), STORED);
        let entry = claim.entries[0].clone();
        assert_eq!(entry.lapses().to_rfc3339(), "2027-01-01T01:00:00+00:00");
        claim.withdraw(&name, &entry.zone, "a");
        claim.withdraw(&name, &entry.zone, "b");
        assert!(claim.to_json(&name).is_none());
        assert!(Claim::parse(&STORED.replace(":1,", ":2,"), &name).is_err());
    }

    #[test]
    fn a_claim_on_parts_keeps_the_keys_of_version_1() {
        let name = "train".parse().unwrap();
        let claim = Claim::parse(STORED, &"train-2".parse().unwrap()).unwrap();
        let mut json = claim.to_json(&name).unwrap();
        assert!(Claim::parse(&json.to_string(), &name) == Ok(claim));
        json.as_object_mut().unwrap().remove("requests");
        assert_eq!(json.to_string(), STORED);
    }
}
