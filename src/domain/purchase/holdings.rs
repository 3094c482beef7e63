//! What a project holds at one moment: the requests that Google shows, and those that only the
//! ledger knows, because they are too new to show or have been deleted.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::booking::{self, Booking};
use super::entry::{Entry, State};
use super::ledger::{Index, Ledger};
use super::mark::purchase_of;
use crate::domain::catalog::Catalog;
use crate::domain::compute::request::Request;
use crate::domain::policy::proposal::Charge;
use crate::domain::values::names::Id;
use crate::domain::values::time::Time;

#[derive(Clone, Default)]
pub struct Holdings {
    shown: Vec<Shown>,
    /// The requests that only the ledger knows. Each one that may be live has the state
    /// [`Request::UNCONFIRMED`].
    remembered: Vec<Request>,
    pub ledger: Ledger,
}

/// A request that Google has shown.
#[derive(Clone)]
pub struct Shown {
    pub request: Request,
    /// Google's own JSON, which is kept only where a command may print it.
    pub reply: Option<serde_json::Value>,
}

/// A request that is in doubt.
#[derive(Clone)]
pub struct Unsettled {
    pub request: Request,
    /// When the request's entry lapses, unless Google shows the outcome first. A request that is
    /// only pending approval has no such time.
    pub lapses: Option<Time>,
}

/// Names one request that has ended, so that `--again` can cover it and nothing that ends later.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ended {
    name: String,
    zone: String,
    purchase: Option<String>,
}

/// A key that tells a request from every other, even from an earlier or a later one of its name.
fn identity(request: &Request) -> impl Ord + use<> {
    (request.name.clone(), request.zone.clone(), request.created)
}

impl Ended {
    pub fn of(request: &Request) -> Self {
        let name = request.name.clone();
        let zone = request.zone.clone();
        Self { name, zone, purchase: purchase_of(request) }
    }
}

impl Unsettled {
    pub fn why(&self) -> String {
        if self.request.is_unconfirmed() && self.request.created.is_some() {
            "Google has stopped showing it, so it may have been deleted".into()
        } else if self.request.is_unconfirmed() {
            "another run may have bought it".into()
        } else if self.request.is_undecided() {
            format!("it exists, and was still {} when last read", self.request.state)
        } else {
            "another run may have cancelled it".into()
        }
    }
}

impl Shown {
    /// Adds this reading of a request to `others`, in place of any reading with the same name and
    /// zone. A reading that lags behind the one in `others` is dropped.
    pub fn replace_in(self, others: &mut Vec<Self>) {
        let Some(other) = others.iter_mut().find(|other| other.request.is(&self.request)) else {
            return others.push(self);
        };
        // A calendar request never goes back to being undecided, so a reading that says it has is
        // out of date.
        let lags = self.request.is_undecided() && !other.request.is_undecided();
        if !(lags && self.request.calendar && self.request.created == other.request.created) {
            *other = self;
        }
    }
}

impl Holdings {
    /// Brings the ledger in step with what Google shows, and joins the two. `unread` are the zones
    /// where a read failed.
    pub fn new(
        mut shown: Vec<Shown>,
        mut ledger: Ledger,
        unread: &BTreeSet<String>,
        catalog: &Catalog,
        now: Time,
    ) -> Self {
        ledger.complete(shown.iter_mut().map(|shown| &mut shown.request));
        let index = Index::new(shown.iter().map(|shown| &shown.request));
        ledger.catch_up(&index, unread, now);
        let mut known = BTreeSet::new();
        let mut remembered = Vec::new();
        for entry in ledger
            .entries
            .iter()
            .rev()
            .filter(|it| index.request_for(it).is_none() && !it.is_void())
        {
            // A create and an update, or two machines, can each have an entry for one request. The
            // latest counts, and so does each call that may still land.
            let request = entry.request(catalog, now);
            if entry.state == State::Sending || known.insert(identity(&request)) {
                remembered.push(request);
            }
        }
        ledger.complete(remembered.iter_mut().filter(|request| request.created.is_some()));
        Self { shown, remembered, ledger }
    }

    /// Gives each request of the booking an entry, whoever bought it, so that the booking is not
    /// bought again once Google has forgotten it.
    pub fn note_booking(&mut self, name: &str, now: Time) {
        for Shown { request, .. } in &self.shown {
            if booking::name_of(request) == name {
                self.ledger.note(request, now);
            }
        }
        self.ledger.forget_old(now);
    }

    pub fn requests(&self) -> impl Iterator<Item = &Request> + Clone {
        self.shown.iter().map(|shown| &shown.request).chain(&self.remembered)
    }

    /// The requests that Google shows, and those that only the ledger knows.
    pub fn into_requests(self) -> (Vec<Request>, Vec<Request>) {
        (self.shown.into_iter().map(|shown| shown.request).collect(), self.remembered)
    }

    pub fn booking(&self, name: &str) -> Booking<'_> {
        Booking::new(name, self.requests())
    }

    pub fn shown_at(&self, id: &Id) -> Option<&Shown> {
        self.shown.iter().find(|shown| shown.request.is_at(id))
    }

    /// Adds a request that Google has shown since the look, in place of an unconfirmed one with the
    /// same name and zone.
    pub fn add(&mut self, shown: Shown) {
        self.remembered.retain(|old| !(old.is(&shown.request) && old.is_unconfirmed()));
        shown.replace_in(&mut self.shown);
    }

    /// The names that a new request may not take. Google may keep a name unique in the whole
    /// project, and keeps that of an ended request until it is deleted.
    pub fn names_in_use(&self, now: Time) -> BTreeSet<String> {
        let live = self.requests().filter(|request| request.is_live(now));
        let of_live = live.flat_map(|request| [request.name.clone(), booking::name_of(request)]);
        self.shown.iter().map(|shown| shown.request.name.clone()).chain(of_live).collect()
    }

    /// True from the moment that gcap sets out to undo this request, even before the cancel lands.
    pub fn is_undo_begun(&self, request: &Request) -> bool {
        let entry = self.ledger.entry_for(request);
        entry.is_some_and(|entry| matches!(entry.state, State::Cancelling | State::Undone))
    }

    /// True if the request is live but may yet turn out not to be held: Google is not known to have
    /// decided on it, or gcap is undoing it.
    pub fn is_in_doubt(&self, request: &Request, now: Time) -> bool {
        request.is_live(now) && (request.is_undecided() || self.is_undo_begun(request))
    }

    pub fn unsettled(&self, request: &Request) -> Unsettled {
        let may_lapse = |entry: &&Entry| entry.state != State::Held || request.is_unconfirmed();
        let entry = self.ledger.entry_for(request).filter(may_lapse);
        Unsettled { request: request.clone(), lapses: entry.map(Entry::lapses) }
    }

    /// The charges that count against a budget: one for each billed request. Requests for which
    /// `is_proposed` is true are left out, since the proposal counts those itself.
    pub fn charges(
        &self,
        is_proposed: impl Fn(&Request) -> bool,
        catalog: &Catalog,
        now: Time,
    ) -> Vec<Charge> {
        let billed = self.requests().filter(|it| it.is_billed(now) && !is_proposed(it));
        billed.map(|it| Charge::of_request(it, catalog)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::cases::{NOW, Written, holdings};
    use super::State::*;
    use super::*;
    use crate::domain::values::problems::listed;

    /// Each request as `BOOKING STATE PRICE`, and then the state of each entry.
    fn words(holdings: &Holdings) -> String {
        let request = |it: &Request| {
            let price = it.booked_price.map(|price| format!(" {price}")).unwrap_or_default();
            format!("{} {}{price}", booking::name_of(it), it.state)
        };
        let states = holdings.ledger.entries.iter().map(|entry| format!("{:?}", entry.state));
        format!("{}; {}", listed(holdings.requests().map(request)), listed(states))
    }

    #[test]
    fn google_and_the_ledger_together() {
        let cases: &[(&[&str], &[Written], &str)] = &[
            (&["x"], &[], "x APPROVED; "),
            // What Google does not show.
            (&[], &[(Sending, 59, "x 1/1")], "train UNCONFIRMED; Sending"),
            (&[], &[(Sending, 60, "x 1/1")], "; "),
            (&[], &[(Held, 59, "x")], "x UNCONFIRMED; Held"),
            (&[], &[(Held, 60, "x")], "x CANCELLED; Cancelled"),
            (&[], &[(Held, 60, "x -9..-2 $2")], "x FULFILLED $2; Held"),
            (&[], &[(Held, 60, "x -409..-402")], "; "),
            (&[], &[(Cancelling, 60, "x")], "x CANCELLED; Undone"),
            (&[], &[(Held, 9, "x 1/1 $2"), (Held, 5, "x")], "train UNCONFIRMED $2; Held, Held"),
            // What it shows.
            (&["x 1/1"], &[(Sending, 5, "x 1/1 $2")], "train APPROVED $2; Held"),
            (&["x"], &[(Sending, 5, "x 1/1")], "train APPROVED; Held"),
            (&["x DECLINED"], &[(Held, 5, "x")], "x DECLINED; Unbilled"),
            (&["x CANCELLED"], &[(Cancelling, 5, "x")], "x CANCELLED; Undone"),
            (&["x"], &[(Cancelled, 59, "x")], "x APPROVED; Cancelled"),
            (&["x"], &[(Cancelled, 60, "x")], "x APPROVED; Held"),
            // Another request of the same name.
            (&["x"], &[(Held, 60, "x older 1/1 $2")], "x APPROVED, train CANCELLED $2; Cancelled"),
            (&["x b"], &[(Held, 5, "x 1/1")], "x APPROVED, train UNCONFIRMED; Held"),
            (&["x 11..18"], &[(Sending, 5, "x 1/1")], "x APPROVED, train UNCONFIRMED; Sending"),
            (
                &["x train:q:1/1"],
                &[(Sending, 5, "x 1/1")],
                "train APPROVED, train UNCONFIRMED; Sending",
            ),
        ];
        for (shown, written, expected) in cases {
            assert_eq!(words(&holdings(shown, written)), *expected, "{shown:?} {written:?}");
        }
    }

    #[test]
    fn only_the_bookings_own_requests_are_noted_and_each_once() {
        let mut holdings = holdings(&["train", "x 1/1 CANCELLED", "y", "z 1/1 -409..-402"], &[]);
        for _ in 0..2 {
            holdings.note_booking("train", NOW);
            assert!(words(&holdings).ends_with("; Held, Cancelled"));
        }
    }
}
