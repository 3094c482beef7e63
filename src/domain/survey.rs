//! Decides what to ask advice next, and enters each answer in a market.
//!
//! Advice dates one zone a call. So a region takes two rounds: the first names its zones that have
//! a window, and the second asks for each of those with all the others denied.

use std::collections::BTreeSet;

use super::advice::{Answer, Question, ZoneStatus};
use super::catalog::Catalog;
use super::choice::ZonePolicy;
use super::market::{Cell, Key, Market, Place};
use super::names::{Region, Zone};
use super::need::Need;
use super::time::{Range, Time, Window};

/// More zones than any region has.
const MOST_ZONES: usize = 16;

pub struct Survey<'a, E> {
    need: &'a Need,
    pub market: Market<E>,
}

/// One question that is still to be asked.
#[derive(Clone)]
pub struct Probe {
    key: Key,
    starts: Window,
    denied: BTreeSet<Zone>,
}

/// An answer that says neither yes nor no.
#[derive(Debug, thiserror::Error)]
pub enum BadAnswer {
    #[error("it gives no dates for {0}")]
    Undated(Zone),
    #[error("the status of {0}, {1:?}, is neither yes nor no")]
    UnknownStatus(Zone, String),
    #[error("the window on offer, {1} in {0}, is not what was asked for")]
    OutsideQuestion(Zone, Window),
}

impl<'a, E: From<BadAnswer>> Survey<'a, E> {
    /// Gives the first questions too: one for each alternative and region.
    pub fn start(need: &'a Need, catalog: &Catalog, now: Time) -> (Self, Vec<Probe>) {
        let mut probes = Vec::new();
        for (alternative, wanted) in need.alternatives.iter().enumerate() {
            let starts = need.starts(&wanted.hardware, catalog, now);
            let Some(starts) = starts.filter(|_| need.can_afford(wanted)) else { continue };
            for region in need.regions(&wanted.hardware, catalog) {
                let denied = need.scope.excluded(&region, catalog);
                probes.push(Probe {
                    key: Key { alternative, place: Place::Region(region) },
                    starts,
                    denied,
                });
            }
        }
        let market = Market::new(probes.iter().map(|probe| probe.region()).collect());
        (Self { need, market }, probes)
    }

    /// Asks for exactly the length wanted, since advice prefers a longer window to an earlier one.
    pub fn question(&self, probe: &Probe) -> Question {
        Question {
            hardware: self.need.alternatives[probe.key.alternative].hardware.clone(),
            local_ssds: Vec::new(),
            start: Range { from: Some(probe.starts.start), to: Some(probe.starts.end) },
            end: Range::default(),
            length: Range { from: Some(self.need.length), to: Some(self.need.length) },
            policy: probe.denied.iter().map(|zone| (zone.clone(), ZonePolicy::Deny)).collect(),
        }
    }

    /// Gives the questions that this answer leads to.
    pub fn record(&mut self, probe: Probe, answer: Result<Answer, E>) -> Vec<Probe> {
        match (answer, probe.key.place.clone()) {
            (Ok(answer), Place::Region(_)) => self.record_region(&probe, answer),
            (Ok(answer), Place::Zone(zone)) => self.record_zone(probe, zone, answer),
            (Err(error), _) => {
                self.market.set(probe.key, Cell::Failed(error));
                Vec::new()
            }
        }
    }

    fn record_region(&mut self, probe: &Probe, Answer { best, others }: Answer) -> Vec<Probe> {
        let (scope, region) = (&self.need.scope, probe.region());
        let winner = best.as_ref().map(|(zone, _)| zone.clone());
        let mut undated = BTreeSet::new();
        // Only a winner can have hidden a pinned zone that the answer does not mention.
        if winner.is_some() {
            let pinned = scope.zones.iter().filter(|zone| zone.region() == region);
            undated.extend(pinned.filter(|zone| !others.contains_key(zone)).cloned());
        }
        for (zone, status) in others.iter().filter(|(zone, _)| scope.includes(zone)) {
            if status.is_runner_up() {
                undated.insert(zone.clone());
            } else {
                self.decline(probe, zone, status.clone());
            }
        }
        match best {
            Some((zone, window)) => {
                undated.remove(&zone);
                self.offer(probe, &zone, window);
            }
            None if others.is_empty() => {
                self.market.set(probe.key.clone(), Cell::Unavailable(ZoneStatus::no_capacity()));
            }
            None => {}
        }
        let mut known = probe.denied.clone();
        known.extend(others.into_keys().chain(winner).chain(undated.iter().cloned()));
        let pin = |zone: &Zone| {
            let denied = known.iter().filter(|other| *other != zone).cloned().collect();
            Probe { key: probe.in_zone(zone), denied, ..probe.clone() }
        };
        undated.iter().map(pin).collect()
    }

    fn record_zone(&mut self, mut probe: Probe, zone: Zone, mut answer: Answer) -> Vec<Probe> {
        match (answer.best, answer.others.remove(&zone)) {
            (Some((winner, window)), _) if winner == zone => self.offer(&probe, &zone, window),
            (_, Some(status)) if !status.is_runner_up() => {
                self.decline(&probe, &zone, status);
            }
            (None, None) => {
                self.market.set(probe.key, Cell::Unavailable(ZoneStatus::no_capacity()))
            }
            // A zone that no answer had named has won. Deny that too.
            (Some((winner, window)), _)
                if probe.denied.len() < MOST_ZONES && !probe.denied.contains(&winner) =>
            {
                self.offer(&probe, &winner, window);
                probe.denied.insert(winner);
                return vec![probe];
            }
            _ => self.market.set(probe.key, Cell::Failed(BadAnswer::Undated(zone).into())),
        }
        Vec::new()
    }

    /// Nothing is shown or bought on the server's word alone.
    fn offer(&mut self, probe: &Probe, zone: &Zone, window: Window) {
        let is_as_asked = zone.region() == probe.region()
            && (probe.starts.start..=probe.starts.end).contains(&window.start)
            && window.length() >= self.need.length;
        if !is_as_asked {
            let error = BadAnswer::OutsideQuestion(zone.clone(), window);
            self.market.set(probe.key.clone(), Cell::Failed(error.into()));
        } else if self.need.scope.includes(zone) {
            // A longer window holds the one that was asked for.
            let window = Window { end: window.start + self.need.length, ..window };
            self.market.set(probe.in_zone(zone), Cell::Offered(window));
        }
    }

    fn decline(&mut self, probe: &Probe, zone: &Zone, status: ZoneStatus) {
        let cell = match status.reason() {
            Some(_) => Cell::Unavailable(status),
            None => Cell::Failed(BadAnswer::UnknownStatus(zone.clone(), status.status).into()),
        };
        self.market.set(probe.in_zone(zone), cell);
    }
}

impl Probe {
    pub fn region(&self) -> Region {
        self.key.place.region()
    }
    fn in_zone(&self, zone: &Zone) -> Key {
        Key { alternative: self.key.alternative, place: Place::Zone(zone.clone()) }
    }
}
