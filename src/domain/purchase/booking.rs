//! Decides which requests belong to a booking. Every command uses this one rule.
//!
//! A booking's requests are those that carry its mark, and an unmarked request of exactly its name.
//! The name of a marked request says nothing about its booking. Where Google has dropped a mark,
//! [the ledger has put it back](super::entry::Entry::complete) before this rule sees the request.

use std::collections::{BTreeMap, BTreeSet};

use super::mark::Mark;
use crate::domain::compute::request::Request;
use crate::domain::values::time::Time;

pub struct Booking<'a> {
    /// Live and ended requests, in the order of their windows.
    pub requests: Vec<&'a Request>,
}

/// The name of the booking that a request belongs to.
pub fn name_of(request: &Request) -> String {
    Mark::of(request).map_or_else(|| request.name.clone(), |mark| mark.booking.to_string())
}

impl<'a> Booking<'a> {
    pub fn new(name: &str, all: impl IntoIterator<Item = &'a Request>) -> Self {
        let mut requests = Vec::from_iter(all.into_iter().filter(|it| name_of(it) == name));
        requests.sort_by_key(|request| request.window.map(|window| window.start));
        Self { requests }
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

    /// A part that has failed or was cancelled, and was not bought anew, of a purchase that still
    /// has a live part.
    pub fn lost_part(&self, now: Time) -> Option<&'a Request> {
        let is_sound = |it: &Request| it.is_billed(now) && !it.reported_stage().is_dead_end();
        let number = |it: &Request| Mark::of(it).map(|mark| mark.part);
        let mut running = self.purchases();
        running.retain(|parts| parts.iter().any(|part| part.is_live(now)));
        running.into_iter().find_map(|parts| {
            let sound = Vec::from_iter(parts.iter().filter(|it| is_sound(it)).map(|it| number(it)));
            parts.into_iter().find(|it| it.stage(now).is_dead_end() && !sound.contains(&number(it)))
        })
    }
}

/// The live requests that make a reservation of this name.
pub fn makers<'a>(name: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let is_maker = |it: &&Request| it.is_live(now) && it.reservations().any(|made| made == name);
    all.iter().filter(is_maker).collect()
}

/// The requests that `status NAME` shows: the booking's own or, if none of them is live, any
/// [`makers`] of a reservation NAME.
pub fn to_show<'a>(name: &str, all: &'a [Request], now: Time) -> Vec<&'a Request> {
    let own = Booking::typed(name, all).requests;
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
