//! The record of where a name is being bought, which keeps two runs from buying it in two zones.
//!
//! A second insert in the claimed zone is refused by Google, so any run may join a claim.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::names::Zone;
use super::time::Time;

const VERSION: u32 = 1;

/// A claim of which there is no trace for this long has lapsed.
pub const LIFETIME: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    version: u32,
    pub zone: Zone,
    renewed_at: Time,
    /// A tag for each insert that was sent under the claim and is not certainly lost.
    inserts: Vec<String>,
}

impl Claim {
    pub fn new(zone: Zone, now: Time) -> Self {
        Self { version: VERSION, zone, renewed_at: now, inserts: Vec::new() }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        match serde_json::from_str::<Self>(text) {
            Ok(claim) if claim.version == VERSION => Ok(claim),
            Ok(claim) => {
                Err(format!("it is of version {}, which needs a newer gcap", claim.version))
            }
            Err(error) => Err(format!("it is not a claim: {error}")),
        }
    }

    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    pub fn lapses(&self) -> Time {
        self.renewed_at.checked_add_signed(LIFETIME).unwrap_or(self.renewed_at)
    }

    /// Renewed, with one more insert.
    pub fn with(mut self, insert: &str, now: Time) -> Self {
        self.inserts.retain(|other| other != insert);
        self.inserts.push(insert.into());
        Self { renewed_at: now.max(self.renewed_at), ..self }
    }

    pub fn has(&self, insert: &str) -> bool {
        self.inserts.iter().any(|other| other == insert)
    }

    /// Nothing is left of a claim whose inserts are all lost.
    pub fn without(mut self, insert: &str) -> Option<Self> {
        self.inserts.retain(|other| other != insert);
        (!self.inserts.is_empty()).then_some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_of_version_1_reads() {
        let stored = r#"{"inserts":["a","b"],"renewedAt":"2027-01-01T00:00:00Z","version":1,"zone":"us-east5-a"}"#;
        let claim = Claim::parse(stored).unwrap();
        assert_eq!(claim.to_json().to_string(), stored);
        assert_eq!(claim.lapses().to_rfc3339(), "2027-01-01T01:00:00+00:00");
        assert!(claim.without("a").unwrap().without("b").is_none());
        assert!(Claim::parse(&stored.replace(":1,", ":2,")).is_err());
    }
}
