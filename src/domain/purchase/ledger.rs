//! The ledger: one JSON document for each project, which holds the lock and what gcap has done.
//!
//! `docs/architecture.md` describes the format.

use std::collections::{BTreeMap, BTreeSet};

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::entry::{Entry, State, Terms, is_sane};
use crate::domain::compute::request::Request;
use crate::domain::values::time::{Time, rfc3339};

const VERSION: u64 = 1;
/// No clock that has written to a ledger is further ahead of this one.
const MOST_AHEAD: TimeDelta = TimeDelta::days(365);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The run that has the lock. Only that run writes.
    pub holder: Option<Holder>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Holder {
    pub run: Uuid,
    pub renewed_at: Time,
}

impl Ledger {
    pub fn parse(text: impl AsRef<[u8]>, now: Time) -> Result<Self, String> {
        let json: serde_json::Value =
            serde_json::from_slice(text.as_ref()).map_err(|why| why.to_string())?;
        if json["version"] != VERSION {
            return Err(format!("this gcap reads version {VERSION}, not {}", json["version"]));
        }
        let ledger: Self = serde_path_to_error::deserialize(json).map_err(|why| why.to_string())?;
        match ledger.wild_time(now) {
            Some(time) => Err(format!("it holds the time {time:?}, and it is {}", rfc3339(now))),
            None => Ok(ledger),
        }
    }

    /// A time that gcap cannot have written. Such an entry might never lapse.
    fn wild_time(&self, now: Time) -> Option<Time> {
        let renewal = self.holder.map(|holder| holder.renewed_at);
        let mut stamps = self.entries.iter().flat_map(Entry::stamps).chain(renewal);
        let stamp = stamps.find(|time| !is_sane(time) || *time - now > MOST_AHEAD);
        stamp.or_else(|| self.entries.iter().flat_map(Entry::dates).find(|time| !is_sane(time)))
    }

    pub fn to_json(&self) -> serde_json::Value {
        let mut json = serde_json::json!(self);
        json["version"] = VERSION.into();
        json
    }

    /// Joins copies of a ledger, keeping the highest revision of each entry. The result has no
    /// holder.
    pub fn merged(copies: impl IntoIterator<Item = Self>) -> Self {
        let mut entries = Vec::from_iter(copies.into_iter().flat_map(|copy| copy.entries));
        entries.sort_by_key(|entry| (entry.revision, entry.written_at));
        let latest = BTreeMap::from_iter(entries.into_iter().map(|entry| (entry.id, entry)));
        let mut entries = Vec::from_iter(latest.into_values());
        entries.sort_by_key(|entry| entry.written_at);
        Self { holder: None, entries }
    }

    /// True if `book` or `apply` has sent a request that is in this ledger. Only they write down a
    /// request ID.
    pub fn has_booking(&self) -> bool {
        self.entries.iter().any(|entry| entry.request_id.is_some() && !entry.is_void())
    }

    pub fn entry_for(&self, request: &Request) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.is_for(request))
    }

    /// Gives each request what only its entries know of it. The latest entry has the first word.
    pub fn complete<'a>(&self, requests: impl IntoIterator<Item = &'a mut Request>) {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for entry in self.entries.iter().rev() {
            by_name.entry(&*entry.terms.name).or_default().push(entry);
        }
        for request in requests {
            for entry in by_name.get(&*request.name).into_iter().flatten() {
                if entry.is_shown_by(request) {
                    entry.complete(request);
                }
            }
        }
    }

    /// Adds an entry, or replaces the one that has its ID. A change raises the revision.
    pub fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.id == entry.id) {
            Some(old) => revise(old, entry),
            None => self.entries.push(entry),
        }
    }

    /// Adds each entry of `other` that this ledger lacks, or has at a lower revision. On a tie this
    /// ledger's counts, since a run has written it after `other` was read.
    pub fn take_in(&mut self, other: &Self) {
        let revisions = BTreeMap::from_iter(self.entries.iter().map(|it| (it.id, it.revision)));
        let is_news = |entry: &&Entry| revisions.get(&entry.id) < Some(&entry.revision);
        let news =
            Self { holder: None, entries: other.entries.iter().filter(is_news).cloned().collect() };
        self.entries = Self::merged([self.clone(), news]).entries;
    }

    /// True unless this ledger has every entry of `other`, just as it is there.
    pub fn lacks_any_of(&self, other: &Self) -> bool {
        let own = BTreeMap::from_iter(self.entries.iter().map(|entry| (entry.id, entry)));
        other.entries.iter().any(|entry| own.get(&entry.id) != Some(&entry))
    }

    pub fn forget_old(&mut self, now: Time) {
        self.entries.retain(|entry| !entry.is_past_keeping(now));
    }

    /// The entry as this ledger has it, where another run may have brought it up to date.
    pub fn latest(&self, entry: &Entry) -> Entry {
        self.entries.iter().find(|other| other.id == entry.id).unwrap_or(entry).clone()
    }

    /// Writes down a request as Google shows it, whoever bought it.
    pub fn note(&mut self, request: &Request, now: Time) {
        let entry = match self.entries.iter().rfind(|entry| entry.is_shown_by(request)) {
            Some(entry) => entry.caught_up_with(request, now),
            None => Entry::new(Terms::of(request), State::of(request, now), now),
        };
        self.put(entry);
    }

    /// Writes down that a user has cancelled a request. The entry becomes `Cancelled` even if gcap
    /// was undoing the request, or had undone it.
    pub fn note_cancelled(&mut self, request: &Request, now: Time) {
        self.note(request, now);
        for entry in self.entries.iter_mut().filter(|entry| entry.is_shown_by(request)) {
            revise(entry, entry.in_state(State::Cancelled, now));
        }
    }

    /// Brings every entry in step with what Google shows, and drops lapsed inserts and entries that
    /// are past keeping. An entry in an `unread` zone keeps its state if its request is not shown,
    /// since the read there failed.
    pub fn catch_up(&mut self, shown: &Index, unread: &BTreeSet<String>, now: Time) {
        self.entries.retain_mut(|entry| {
            let latest = match shown.request_for(entry) {
                Some(request) => Some(entry.caught_up_with(request, now)),
                None if unread.contains(&entry.terms.zone) => Some(entry.clone()),
                None => entry.caught_up_with_nothing(now),
            };
            let Some(latest) = latest else { return false };
            revise(entry, latest);
            !entry.is_past_keeping(now)
        });
    }
}

/// Replaces the entry with `new` and raises its revision, unless the two are equal.
fn revise(entry: &mut Entry, new: Entry) {
    if *entry != new {
        *entry = Entry { revision: entry.revision.saturating_add(1), ..new };
    }
}

/// The requests that Google shows, by name and zone.
pub struct Index<'a>(BTreeMap<(&'a str, &'a str), &'a Request>);

impl<'a> Index<'a> {
    pub fn new(requests: impl IntoIterator<Item = &'a Request>) -> Self {
        Self(requests.into_iter().map(|it| ((&*it.name, &*it.zone), it)).collect())
    }

    pub fn request_for(&self, entry: &Entry) -> Option<&'a Request> {
        let request = self.0.get(&(&*entry.terms.name, &*entry.terms.zone)).copied();
        request.filter(|request| entry.is_shown_by(request))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::catalog::Catalog;

    const FIXTURE: &str = include_str!("../../../tests/fixtures/version-1.ledger");

    fn parse(text: &str) -> Result<Ledger, String> {
        Ledger::parse(text, "2027-01-01T00:00:00Z".parse().unwrap())
    }

    fn states(ledger: &Ledger) -> Vec<State> {
        ledger.entries.iter().map(|entry| entry.state).collect()
    }

    #[test]
    fn version_1_opens_whole() {
        let ledger = parse(FIXTURE).unwrap();
        assert_eq!(ledger.to_json(), serde_json::from_str::<serde_json::Value>(FIXTURE).unwrap());
        let request = ledger.entries[1].request(&Catalog::built_in(), Time::UNIX_EPOCH);
        assert_eq!(Terms::of(&request), ledger.entries[1].terms);
        let newer = FIXTURE.replace("\"version\": 1", "\"version\": 2");
        assert!(parse(&newer).unwrap_err().contains("not 2"));
    }

    #[test]
    fn entries_that_google_does_not_show_close_by_the_clock() {
        use State::*;
        let ledger = parse(FIXTURE).unwrap();
        let after = |minutes, unread: &[&str]| {
            let (mut ledger, now) = (ledger.clone(), ledger.entries[0].written_at);
            let unread = unread.iter().map(ToString::to_string).collect();
            ledger.catch_up(&Index::new([]), &unread, now + TimeDelta::minutes(minutes));
            states(&ledger)
        };
        assert_eq!(after(0, &[]), [Sending, Held, Cancelling, Undone, Cancelled, Unbilled]);
        assert_eq!(after(59, &[]), after(0, &[]));
        assert_eq!(after(60, &[]), [Cancelled, Undone, Undone, Cancelled, Unbilled]);
        assert_eq!(after(60, &["us-east5-a"]), after(0, &[]));
        // Each window ends on the 17th day. One that is gone after that was billed.
        assert_eq!(after(416 * 24 * 60, &[])[0], Held);
        assert_eq!(after(417 * 24 * 60, &[]), []);
    }

    #[test]
    fn the_higher_revision_wins_whatever_the_clocks_say() {
        let old = parse(FIXTURE).unwrap();
        let mut new = old.clone();
        new.put(old.entries[1].in_state(State::Cancelled, Time::UNIX_EPOCH));
        for copies in [[old.clone(), new.clone()], [new, old]] {
            let merged = states(&Ledger::merged(copies));
            assert!(merged.len() == 6 && !merged.contains(&State::Held), "{merged:?}");
        }
    }

    #[test]
    fn a_look_does_not_overwrite_what_was_written_since() {
        let read = parse(FIXTURE).unwrap();
        let (mut seen, mut stored) = (read.clone(), read.clone());
        let later = read.entries[0].lapses();
        seen.put(read.entries[0].in_state(State::Held, later));
        seen.put(read.entries[1].in_state(State::Cancelled, later));
        stored.put(read.entries[0].in_state(State::Cancelling, read.entries[0].written_at));
        assert!(stored.lacks_any_of(&seen) && !read.lacks_any_of(&Ledger::default()));
        stored.take_in(&seen);
        let taken = [0, 1].map(|at| stored.latest(&read.entries[at]).state);
        assert_eq!(taken, [State::Cancelling, State::Cancelled]);
    }

    #[test]
    fn a_wild_time_is_damage() {
        for key in ["renewedAt", "writtenAt", "unansweredAt", "startTime", "endTime", "createdAt"] {
            let with_year = |year| {
                parse(
                    &FIXTURE.replace(&format!(r#"{key}": "2027"#), &format!(r#"{key}": "{year}"#)),
                )
            };
            for year in ["+262142", "-262143", "9999", "0001"] {
                assert!(with_year(year).unwrap_err().contains(year), "{key} in {year}");
            }
            let is_googles = key.ends_with("Time") || key == "createdAt";
            assert_eq!(with_year("2099").is_ok(), is_googles, "{key}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn damage_loses_no_entry_in_silence(at in 0..FIXTURE.len(), typed in "[ -~]?") {
            let mut text = FIXTURE.to_owned();
            text.replace_range(at..=at, &typed);
            if let Ok(ledger) = parse(&text) {
                prop_assert_eq!(ledger.entries.len(), 6);
            }
        }
    }
}
