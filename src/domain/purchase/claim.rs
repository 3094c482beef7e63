//! Reads the claims that gcap 0.1 wrote, one for each booking, in place of a ledger.
//!
//! A claim says that a request may be on its way, but not on what terms. No run can therefore send
//! the request again, and the claim holds up a purchase until the request shows or an hour has
//! passed.

use serde::Deserialize;

use super::entry::{Entry, State, Terms};
use super::ledger::Ledger;
use crate::domain::values::names::{Name, Zone};
use crate::domain::values::time::Time;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    version: u32,
    zone: Zone,
    renewed_at: Time,
    /// Only a booking in several parts lists its requests.
    #[serde(default)]
    requests: Vec<Claimed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claimed {
    name: Name,
    zone: Zone,
    renewed_at: Time,
    undo: Option<String>,
}

/// Reads one booking's claim as open entries, one for each request that it names.
pub fn parse(text: impl AsRef<[u8]>, booking: &Name) -> Result<Vec<Entry>, String> {
    let Claim { version, zone, renewed_at, mut requests } =
        serde_json::from_slice(text.as_ref()).map_err(|why| why.to_string())?;
    if version != 1 {
        return Err(format!("this gcap reads version 1, not {version}"));
    }
    if requests.is_empty() {
        requests.push(Claimed { name: booking.clone(), zone, renewed_at, undo: None });
    }
    let entry = |Claimed { name, zone, renewed_at, undo }| {
        let is_undo_begun = undo.as_deref() == Some("begun");
        let state = if is_undo_begun { State::Cancelling } else { State::Sending };
        Entry::new(Terms::unknown(&name, &zone), state, renewed_at)
    };
    Ok(requests.into_iter().map(entry).collect())
}

/// Adds to the ledger each claim that has not lapsed, unless the ledger has an entry for the same
/// name and zone that is at least as new.
pub fn take_into(ledger: &mut Ledger, claims: &[Entry], now: Time) {
    for claim in claims.iter().filter(|claim| claim.is_recent(now)) {
        let is_newer = |entry: &Entry| {
            (&entry.terms.name, &entry.terms.zone) == (&claim.terms.name, &claim.terms.zone)
                && entry.written_at >= claim.written_at
        };
        if !ledger.entries.iter().any(is_newer) {
            ledger.put(claim.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str =
        r#"{"inserts":["a"],"renewedAt":"2027-01-01T00:00:00Z","version":1,"zone":"us-east5-a"}"#;
    const SPLIT: &str = r#"{"inserts":["a"],"renewedAt":"2027-01-01T00:10:00Z","requests":[
        {"inserts":["a"],"name":"train-2","renewedAt":"2027-01-01T00:00:00Z","undo":"begun","what":"x","zone":"us-east1-d"},
        {"inserts":["a"],"name":"train-1","renewedAt":"2027-01-01T00:10:00Z","undo":"allowed","what":"x","zone":"us-east5-a"}
        ],"version":1,"zone":"us-east5-a"}"#;

    #[test]
    fn what_is_open_in_a_claim_of_version_1_is_taken_in_once() {
        let taken = |text: &str, now: &str| {
            let claims = parse(text, &"train".parse().unwrap()).unwrap();
            let mut ledger = Ledger::default();
            for _ in 0..2 {
                take_into(&mut ledger, &claims, format!("2027-01-01T{now}:00Z").parse().unwrap());
            }
            Vec::from_iter(
                ledger.entries.iter().map(|it| format!("{} {:?}", it.terms.name, it.state)),
            )
        };
        assert_eq!(taken(WHOLE, "00:59"), ["train Sending"]);
        assert_eq!(taken(SPLIT, "00:59"), ["train-2 Cancelling", "train-1 Sending"]);
        assert_eq!(taken(SPLIT, "01:00"), ["train-1 Sending"]);
    }
}
