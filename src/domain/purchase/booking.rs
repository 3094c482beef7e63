//! A booking is one NAME, held as the request NAME or as the parts NAME-1 to NAME-8.
//!
//! This module says which requests make one up, and whether anything may be bought under its name.

use super::claim::Entry;
use super::plan::{Order, Part};
use crate::domain::expectation::Expectation;
use crate::domain::lifecycle::{Request, Stage};
use crate::domain::names::Name;
use crate::domain::need::Need;
use crate::domain::planner::MOST_PARTS;
use crate::domain::time::Time;

/// The booking of which a request with this name would be a part.
pub fn split_from(request: &str) -> Option<&str> {
    let (booking, number) = request.rsplit_once('-')?;
    (1..=MOST_PARTS).any(|part| part.to_string() == number).then_some(booking)
}

/// The same, as a checked name.
pub fn whole_of(part: &Name) -> Option<Name> {
    split_from(part)?.parse().ok()
}

pub fn may_belong(request: &str, booking: &str) -> bool {
    request == booking || split_from(request) == Some(booking)
}

pub fn part_names(booking: &Name) -> impl Iterator<Item = Name> {
    (1..=MOST_PARTS).filter_map(move |number| format!("{booking}-{number}").parse().ok())
}

/// A booking's requests, live or ended. While the request NAME is live, the numbered ones are
/// bookings of their own.
pub fn requests<'a>(booking: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let is_whole = all.iter().any(|held| held.name == booking && held.is_live(now));
    let belongs = |held: &&Request| match is_whole {
        true => held.name == booking,
        false => may_belong(&held.name, booking),
    };
    all.iter().filter(belongs).collect()
}

/// The same or, where none of those is live, the live requests that make a reservation of this name.
pub fn requests_or_makers<'a>(name: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let own = requests(name, all, now);
    let is_maker = |held: &&Request| held.is_live(now) && held.reservations().any(|it| it == name);
    let makers = Vec::from_iter(all.iter().filter(is_maker));
    if makers.is_empty() || own.iter().any(|held| held.is_live(now)) { own } else { makers }
}

/// Picks the requests that a name stands for.
pub type Naming = for<'a> fn(&str, &'a [Request], Time) -> Vec<&'a Request>;

/// What a run is out to hold.
pub struct Wanted<'a> {
    pub order: &'a Order,
    /// Any requests that meet this will do in place of the parts.
    pub need: Option<&'a Need>,
    /// There are none while a window is still to be chosen.
    pub parts: Vec<Part>,
    /// Those that the search would take. A numbered request of another is not this booking's.
    pub models: Vec<String>,
    /// The name may be bought in spite of these, which were cancelled or ran out.
    pub forgiven: Vec<Request>,
}

#[derive(Debug)]
pub enum Verdict {
    Free,
    Held,
    HeldInPart,
    Conflict(Conflict),
    Claimed(Entry),
}

#[derive(Debug)]
pub enum Conflict {
    /// These are live under the name, and no part of this purchase.
    Others(Vec<Request>),
    /// The name was booked, and this request has been cancelled or has run out.
    BookedBefore(Box<Request>),
    /// This request has ended, and still has a part's name in that part's zone.
    NameInUse(Box<Request>),
}

impl<'w> Wanted<'w> {
    pub fn for_need(order: &'w Order, need: &'w Need) -> Self {
        Self { need: Some(need), ..Self::for_parts(order, &[], need.models()) }
    }

    pub fn for_parts(order: &'w Order, parts: &[Part], models: Vec<String>) -> Self {
        Self { order, need: None, parts: parts.into(), models, forgiven: Vec::new() }
    }

    /// `all` are the requests that may belong to the booking, and `open` the entries of its claim
    /// whose requests may yet appear or vanish.
    pub fn verdict(&self, all: &[Request], open: &[Entry], now: Time) -> Verdict {
        let held = self.held(all, now);
        let is_held = |one: &Request| held.iter().any(|it| it.is(one));
        let is_complete = match self.need {
            Some(_) => !held.is_empty(),
            None => held.len() == self.parts.len(),
        };
        let is_whole = is_complete && held.iter().all(|one| one.name == *self.order.name);
        let mut counted = self.counted(all);
        counted.retain(|one| !is_held(one) && (!is_whole || one.name == *self.order.name));

        // A part that is being undone is neither to be counted on nor in the way for good.
        let is_undone = |entry: &&Entry| entry.is_being_undone(now) && !is_whole;
        if let Some(entry) = open.iter().find(is_undone) {
            return Verdict::Claimed(entry.clone());
        }
        let others = Vec::from_iter(counted.iter().copied().filter(|it| it.is_live(now)).cloned());
        let rival = open.iter().find(|entry| !self.may_join(entry));
        // With a rival still buying, the parts that are there may come to meet a need.
        let may_add_up = self.need.is_some() && rival.is_some();
        if !others.is_empty() && !may_add_up {
            return Verdict::Conflict(Conflict::Others(others));
        } else if is_complete && others.is_empty() {
            return Verdict::Held;
        }
        let is_in_the_way = |one: &&Request| {
            let is_there = |part: &Part| one.is_at(&part.id());
            !one.is_live(now) && !is_held(one) && self.parts.iter().any(is_there)
        };
        let is_remembered = |one: &&Request| {
            one.was_booked(now) && !self.forgiven.iter().any(|forgiven| forgiven.is(one))
        };
        if let Some(ended) = all.iter().find(is_in_the_way) {
            Verdict::Conflict(Conflict::NameInUse(ended.clone().into()))
        } else if let Some(ended) = counted.into_iter().find(is_remembered) {
            Verdict::Conflict(Conflict::BookedBefore(ended.clone().into()))
        } else if let Some(entry) = rival {
            Verdict::Claimed(entry.clone())
        } else if held.is_empty() {
            Verdict::Free
        } else {
            Verdict::HeldInPart
        }
    }

    /// The requests that are this purchase, or parts of it, in the order of their windows.
    pub fn held<'a>(&self, all: &'a [Request], now: Time) -> Vec<&'a Request> {
        let Some(need) = self.need else {
            let is_part = |part: &Part, one: &Request| {
                one.name == *part.order.name
                    && one.is_billed(now)
                    && Expectation::Planned(part).is_met_by(one)
            };
            let find = |part| all.iter().find(|one| is_part(part, one));
            return self.parts.iter().filter_map(find).collect();
        };
        let (named, mut numbered): (Vec<_>, Vec<_>) =
            self.counted(all).into_iter().partition(|one| one.name == *self.order.name);
        if named.iter().any(|one| one.is_live(now)) {
            let will_do =
                named.into_iter().filter(|one| one.is_live(now) && need.is_met_by(&[one]));
            let is_chosen = |one: &&Request| self.parts.iter().any(|part| one.is_at(&part.id()));
            return Vec::from_iter(will_do.max_by_key(is_chosen));
        }
        numbered.sort_by_key(|one| one.window.map(|window| window.start));
        let live = Vec::from_iter(numbered.iter().copied().filter(|one| one.is_live(now)));
        // The first parts of a run may be over by now.
        numbered.retain(|one| one.is_billed(now) && !live.is_empty());
        [live, numbered].into_iter().find(|parts| need.is_met_by(parts)).unwrap_or_default()
    }

    /// The requests that count against the name.
    pub fn counted<'a>(&self, all: &'a [Request]) -> Vec<&'a Request> {
        all.iter().filter(|one| !self.is_unrelated(one)).collect()
    }

    pub fn is_unrelated(&self, one: &Request) -> bool {
        let is_taken = match &one.hardware {
            Some(hardware) => self.models.iter().any(|model| model == hardware.model()),
            None => one.calendar,
        };
        let is_named = |part: &Part| one.name == *part.order.name;
        !is_taken && one.name != *self.order.name && !self.parts.iter().any(is_named)
    }

    fn may_join(&self, entry: &Entry) -> bool {
        self.parts.iter().any(|part| {
            entry.is_for(&part.order.name, &part.offer.zone)
                && entry.what.as_ref().is_none_or(|what| *what == part.what())
        })
    }
}

impl Request {
    /// A request that was declined, failed or never approved was never held.
    pub fn was_booked(&self, now: Time) -> bool {
        let stage = self.stage(now);
        stage == Stage::Cancelled || (stage == Stage::Expired && self.is_billed(now))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_1_to_8_make_a_part() {
        let names = ["run", "run-1", "run-8", "run-0", "run-9", "run-01", "run-1-1", "runs", "ru"];
        let parts = Vec::from_iter(names.into_iter().filter(|name| may_belong(name, "run")));
        assert_eq!(parts, ["run", "run-1", "run-8"]);
    }
}
