//! Decides which requests belong to a booking. Every command uses this one rule.
//!
//! A booking's requests are those that carry its mark, and an unmarked request of exactly its name.
//! The name of a marked request says nothing about its booking.
//!
//! A stray is an unmarked request NAME-1 to NAME-8. gcap 0.1 gave such names to the parts of NAME,
//! but a stray may as well be a booking of its own. A stray therefore stops a purchase of its
//! model, and gcap never changes one by guess.

use std::collections::{BTreeMap, BTreeSet};

use super::mark::Mark;
use crate::domain::compute::request::Request;
use crate::domain::search::need::MOST_PARTS;
use crate::domain::values::time::Time;

/// Both lists hold live and ended requests, in the order of their windows.
pub struct Booking<'a> {
    pub requests: Vec<&'a Request>,
    pub strays: Vec<&'a Request>,
}

/// The name of the booking that a request belongs to.
pub fn name_of(request: &Request) -> String {
    Mark::of(request).map_or_else(|| request.name.clone(), |mark| mark.booking.to_string())
}

/// `train` for `train-1` to `train-8`.
pub fn without_number(name: &str) -> Option<&str> {
    let (start, number) = name.rsplit_once('-')?;
    (1..=MOST_PARTS).any(|part| part.to_string() == number).then_some(start)
}

/// True if the request has this name, is named like a part of it, or has its mark.
/// [`Booking::typed`] has no use for any other request.
pub fn may_concern(request: &Request, name: &str) -> bool {
    request.name == name || without_number(&request.name) == Some(name) || name_of(request) == name
}

impl<'a> Booking<'a> {
    pub fn new(name: &str, all: impl IntoIterator<Item = &'a Request>) -> Self {
        let mut near = Vec::from_iter(all.into_iter().filter(|request| may_concern(request, name)));
        near.sort_by_key(|request| request.window.map(|window| window.start));
        let (requests, mut strays): (Vec<_>, Vec<_>) =
            near.into_iter().partition(|request| name_of(request) == name);
        strays.retain(|request| Mark::of(request).is_none());
        Self { requests, strays }
    }

    /// The booking that a user means by typing this name. If no booking has the name, a request of
    /// exactly that name is meant, which lets a user name one part.
    pub fn typed(name: &str, all: impl IntoIterator<Item = &'a Request> + Clone) -> Self {
        let mut booking = Self::new(name, all.clone());
        if booking.requests.is_empty() {
            booking.requests.extend(all.into_iter().filter(|request| request.name == name));
        }
        booking
    }

    pub fn live(&self, now: Time) -> Vec<&'a Request> {
        self.requests.iter().copied().filter(|request| request.is_live(now)).collect()
    }

    /// The strays that are live and billed. A draft holds nothing, and is left out.
    pub fn live_strays(&self, now: Time) -> Vec<&'a Request> {
        self.strays.iter().copied().filter(|it| it.is_live(now) && it.is_billed(now)).collect()
    }

    /// The booking's requests, grouped by purchase. A request without a mark is a purchase by
    /// itself.
    pub fn purchases(&self) -> Vec<Vec<&'a Request>> {
        let mut marked = BTreeMap::<_, Vec<_>>::new();
        let mut unmarked = Vec::new();
        for &request in &self.requests {
            match Mark::of(request) {
                Some(mark) => marked.entry(mark.purchase).or_default().push(request),
                None => unmarked.push(vec![request]),
            }
        }
        marked.into_values().chain(unmarked).collect()
    }

    /// True if some purchase has a live part, and a request is known for every one of its parts.
    pub fn is_whole(&self, now: Time) -> bool {
        let is_live = |parts: &[&Request]| parts.iter().any(|part| part.is_live(now));
        self.purchases().iter().any(|parts| has_every_part(parts) && is_live(parts))
    }

    /// True if the stray may be a part of this booking.
    ///
    /// A purchase that has every part rules the stray out, if one of those parts `was_live` or is
    /// no older than the stray: `llama-3` is no part of a `llama` that was live with it, or is
    /// newer.
    pub fn may_include(&self, stray: &Request, was_live: impl Fn(&Request) -> bool) -> bool {
        let rules_out = |part: &&Request| was_live(part) || part.created >= stray.created;
        !self.purchases().iter().any(|parts| has_every_part(parts) && parts.iter().any(rules_out))
    }
}

/// The live requests that make a reservation of this name.
pub fn makers<'a>(name: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let is_maker = |it: &&Request| it.is_live(now) && it.reservations().any(|made| made == name);
    all.iter().filter(is_maker).collect()
}

/// The requests that `status NAME` shows: the booking's own, with its strays unless the booking is
/// whole. If none of them is live, any [`makers`] of a reservation NAME are shown instead.
pub fn to_show<'a>(name: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let booking = Booking::typed(name, all);
    let strays = booking.strays.iter().filter(|_| !booking.is_whole(now));
    let own = Vec::from_iter(booking.requests.iter().chain(strays).copied());
    let makers = makers(name, all, now);
    if makers.is_empty() || own.iter().any(|it| it.is_live(now)) { own } else { makers }
}

/// True if `parts`, which must be of one purchase, include every part that their marks count. A
/// request without a mark is complete by itself.
pub fn has_every_part(parts: &[&Request]) -> bool {
    let marks = Vec::from_iter(parts.iter().filter_map(|part| Mark::of(part)));
    let numbers = BTreeSet::from_iter(marks.iter().map(|mark| mark.part));
    marks.iter().all(|mark| mark.parts == numbers.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_1_to_8_make_a_stray() {
        let names = ["run", "run-1", "run-8", "run-0", "run-9", "run-01", "run-1-1", "run-r2"];
        let strays = names.into_iter().filter(|name| without_number(name) == Some("run"));
        assert_eq!(Vec::from_iter(strays), ["run-1", "run-8"]);
    }
}
