//! Decides whether a plan is held, may be bought, or must stop. The whole rule that a booking is
//! bought only once is in this file.

use std::collections::BTreeSet;
use std::ptr;

use super::booking::Booking;
use super::entry::State;
use super::follow_on::FollowOns;
use super::holdings::{Ended, Holdings, Unsettled};
use super::mark::{Mark, purchase_of};
use super::plan::{self, Part, Plan};
use crate::domain::compute::request::{Request, Stage};
use crate::domain::values::names::Name;
use crate::domain::values::time::Time;

pub enum Verdict {
    Held,
    /// These parts may be bought, in this order. Each has the name and the mark to be sent with.
    Missing(Vec<Part>),
    Stop(Conflict),
}

/// Why a plan must stop.
pub enum Conflict {
    /// This request may yet appear, be declined or be undone. Waiting settles the doubt.
    InDoubt(Box<Unsettled>),
    /// These requests are live and are no part of the plan, but are the booking's or have a name
    /// that the plan needs.
    InTheWay(Vec<Request>),
    /// This request was cancelled, has run out, or is a part that Google declined.
    Ended(Box<Request>),
    /// The booking that the plan is to follow has this follow-on already.
    Followed(Name, Box<Request>),
}

impl Conflict {
    /// True if the conflict means that this part cannot be had: the part is the request that has
    /// ended, or a request in the way has the part's name.
    pub fn rules_out(&self, part: &Part) -> bool {
        match self {
            Self::InDoubt(_) | Self::Followed(..) => false,
            Self::InTheWay(others) => others.iter().any(|other| other.name == *part.order.name),
            Self::Ended(request) => part.is_met_by(request),
        }
    }
}

/// A plan compared with the holdings, part by part.
pub struct Comparison<'a> {
    plan: &'a Plan,
    holdings: &'a Holdings,
    /// The booking's requests, and the unmarked ones that have the name and terms of a part.
    own: Vec<&'a Request>,
    /// For each part of the plan, the billed request that is that part, if there is one. The
    /// request may be in doubt.
    pub matches: Vec<Option<&'a Request>>,
    now: Time,
}

impl<'a> Comparison<'a> {
    pub fn new(plan: &'a Plan, holdings: &'a Holdings, now: Time) -> Self {
        let mut own = holdings.booking(&plan.order.name).requests;
        own.extend(holdings.requests().filter(|request| is_unmarked_part(request, plan)));
        // The first parts of a plan may be over and still match. Once the last part is over, the
        // booking has ended, and no part matches.
        let is_running = plan.parts.last().is_some_and(|last| now < last.offer.window.end);
        let find = |(part, number): (&Part, usize)| {
            let is_this_part = |request: &&Request| match Mark::of(request) {
                Some(mark) => (mark.part, mark.parts) == (number, plan.parts.len()),
                None => request.name == *part.order.name,
            };
            own.iter()
                .copied()
                .filter(|request| is_running && request.is_billed(now))
                .filter(|request| part.is_met_by(request))
                .find(is_this_part)
        };
        let matches = plan.parts.iter().zip(1..).map(find).collect();
        Self { plan, holdings, own, matches, now }
    }

    /// Decides what a run may do. Of several conflicts, a request in doubt is reported first, then
    /// live requests in the way, a request that has ended, and another follow-on. `again` lists the
    /// ended requests in spite of which the booking may be bought.
    pub fn verdict(&self, again: &[Ended]) -> Verdict {
        let others = self.others();
        let live = Vec::from_iter(others.iter().copied().filter(|it| it.is_live(self.now)));
        let ended = others.iter().find(|it| self.is_spent(it) && !again.contains(&Ended::of(it)));

        let is_otherwise_free = live.is_empty() && ended.is_none();
        let doubt = self.open_among(&live).or_else(|| self.part_in_doubt(is_otherwise_free));
        if let Some(request) = doubt {
            return Verdict::Stop(Conflict::InDoubt(self.holdings.unsettled(request).into()));
        }

        let missing = self.missing();
        let is_held = missing.is_empty() && !self.plan.parts.is_empty();
        let mut in_the_way = live;
        if !is_held {
            in_the_way.extend(self.namesakes());
        }
        if !in_the_way.is_empty() {
            Verdict::Stop(Conflict::InTheWay(in_the_way.into_iter().cloned().collect()))
        } else if is_held {
            Verdict::Held
        } else if let Some(&request) = ended {
            Verdict::Stop(Conflict::Ended(request.clone().into()))
        } else {
            self.other_follow_on().map_or(Verdict::Missing(missing), Verdict::Stop)
        }
    }

    /// The conflict with a request that follows the window which this plan is to follow. A plan
    /// that is begun came first.
    fn other_follow_on(&self) -> Option<Conflict> {
        let (Some(name), None) = (&self.plan.follows, self.matched().next()) else { return None };
        let last = Booking::typed(name, self.holdings.requests()).live(self.now).pop()?;
        let next = FollowOns::among(self.holdings.requests(), self.now).of(last)?;
        Some(match self.holdings.is_in_doubt(next, self.now) {
            true => Conflict::InDoubt(self.holdings.unsettled(next).into()),
            false => Conflict::Followed(name.clone(), next.clone().into()),
        })
    }

    /// The parts to send, each with its name and mark: those that no request matches, and those
    /// whose open insert this run can repeat. Repeats come first, since nothing else may be bought
    /// until an open insert is settled.
    pub fn missing(&self) -> Vec<Part> {
        let Plan { order, parts, purchase, follows, .. } = self.plan;
        let purchase = self.matched().find_map(purchase_of).unwrap_or_else(|| purchase.clone());
        let mut taken = self.holdings.names_in_use(self.now);
        let mut repeats = Vec::new();
        let mut new = Vec::new();
        for ((part, request), number) in parts.iter().zip(&self.matches).zip(1..) {
            if let Some(request) = request {
                repeats.extend(self.repeat_of(part, request));
                continue;
            }
            let name = self.take_free_name(number, &mut taken);
            let booking = order.name.clone();
            let purchase = purchase.clone();
            let follows = if number == 1 { follows.clone() } else { None };
            let mark = Mark { booking, purchase, part: number, parts: parts.len(), follows };
            let mut part = part.clone();
            let text = order.options.description.as_deref();
            part.order.options.description = Some(mark.after(text, &name, &part.offer.zone));
            part.order.name = name;
            new.push(part);
        }
        [repeats, plan::buying_order(new, self.now)].concat()
    }

    /// The plan's parts, each with the name that it has at Google or would get if it were bought. A
    /// part whose planned name another booking has gets a new reservation name too, unless the user
    /// chose one.
    pub fn named_parts(&self) -> Vec<Part> {
        let mut taken = self.holdings.names_in_use(self.now);
        let mut parts = self.plan.parts.clone();
        for ((part, request), number) in parts.iter_mut().zip(&self.matches).zip(1..) {
            let name = request.and_then(|request| request.name.parse().ok());
            let name = name.unwrap_or_else(|| self.take_free_name(number, &mut taken));
            // Two bookings must not pour their capacity into one reservation.
            let is_neighbours = self.namesakes().any(|other| other.name == *part.order.name);
            let reservation = &mut part.order.options.reservation_name;
            if is_neighbours && *reservation == Some(plan::reservation_name(&part.order.name)) {
                *reservation = Some(plan::reservation_name(&name));
            }
            part.order.name = name;
        }
        parts
    }

    /// Whether this request is one of the plan's parts.
    pub fn is_part(&self, request: &Request) -> bool {
        self.matched().any(|part| ptr::eq(part, request))
    }

    /// True if each request that is taken for a part says whose it is.
    pub fn is_marked(&self) -> bool {
        self.matched().all(|request| purchase_of(request).is_some())
    }

    /// True if any request of the booking is live, or may be.
    pub fn is_begun(&self) -> bool {
        self.matched().chain(self.others()).any(|request| request.is_live(self.now))
    }

    /// The booking's requests that have ended, which are what `--again` covers.
    pub fn ended(&self) -> Vec<Ended> {
        self.own.iter().filter(|it| !it.is_live(self.now)).map(|it| Ended::of(it)).collect()
    }

    /// The first of `requests` that another run's insert may yet make, or its undo take away.
    fn open_among(&self, requests: &[&'a Request]) -> Option<&'a Request> {
        requests.iter().copied().find(|it| it.is_unconfirmed() || self.holdings.is_undo_begun(it))
    }

    /// The request of the first part that is in doubt, and must be waited for. If `may_repeat` is
    /// true, an open insert that this run can send again is passed over.
    fn part_in_doubt(&self, may_repeat: bool) -> Option<&'a Request> {
        self.plan.parts.iter().zip(&self.matches).find_map(|(part, request)| {
            let request = request.filter(|it| self.holdings.is_in_doubt(it, self.now))?;
            let is_repeated = may_repeat && self.repeat_of(part, request).is_some();
            (!is_repeated).then_some(request)
        })
    }

    fn matched(&self) -> impl Iterator<Item = &'a Request> {
        self.matches.iter().flatten().copied()
    }

    /// The booking's requests that are no part of the plan.
    fn others(&self) -> Vec<&'a Request> {
        self.own.iter().copied().filter(|it| !self.is_part(it)).collect()
    }

    /// The live requests of other bookings that have this booking's name, or a missing part's.
    fn namesakes(&self) -> impl Iterator<Item = &'a Request> {
        let Plan { order, parts, .. } = self.plan;
        let missing = parts.iter().zip(&self.matches).filter(|(_, request)| request.is_none());
        let names = BTreeSet::from_iter(missing.map(|(part, _)| &*part.order.name));
        self.holdings.requests().filter(move |request| {
            (request.name == *order.name || names.contains(&*request.name))
                && request.is_live(self.now)
                && !self.own.iter().any(|own| ptr::eq(*own, *request))
        })
    }

    /// True if this request, which is no part of the plan, has ended in a way that uses up the
    /// booking's one purchase. Only `--again` then allows another.
    fn is_spent(&self, request: &Request) -> bool {
        match request.stage(self.now) {
            Stage::Cancelled => !self.holdings.is_undo_begun(request),
            Stage::Expired => request.is_billed(self.now),
            // A declined or failed request was never booked, but it leaves a hole in a purchase of
            // which other parts are held.
            Stage::Declined | Stage::Failed => {
                self.matched().any(|part| purchase_of(part) == purchase_of(request))
            }
            _ => false,
        }
    }

    /// The part as an earlier run sent it, ready to be sent again. There is none unless that insert
    /// is open, has a mark and is on this part's very terms, and the part is not stale.
    fn repeat_of(&self, part: &Part, request: &Request) -> Option<Part> {
        let entry = self.holdings.ledger.entry_for(request)?;
        let is_same = part.differences(request).is_empty();
        let is_open = entry.state == State::Sending && Mark::of(request).is_some();
        if !is_open || !is_same || part.staleness(self.now).is_some() {
            return None;
        }
        let mut part = part.clone();
        part.order.name = request.name.parse().ok()?;
        part.order.options.description = Some(request.description.clone());
        part.offer.hardware = request.hardware.clone()?;
        Some(Part { repeats: Some(entry.clone()), ..part })
    }

    /// Chooses a name for part `number`, counted from 1, and adds the name to `taken`. The name is
    /// the planned one if that is free, or else the first free one of NAME-r2, NAME-r3 and so on.
    fn take_free_name(&self, number: usize, taken: &mut BTreeSet<String>) -> Name {
        let planned = &self.plan.parts[number - 1].order.name;
        let usual = plan::usual_name(&self.plan.order.name, number, self.plan.parts.len());
        let usual = usual.as_ref().unwrap_or(planned);
        let spares = (2..).map(|round| plan::spare_name(usual, round));
        let mut names = [planned.clone()].into_iter().chain(spares);
        names.find(|name| taken.insert(name.to_string())).expect("there is no end of names")
    }
}

/// True if the request has no mark, and would be a booking of its own but for having the name and
/// the terms of one of the plan's parts.
fn is_unmarked_part(request: &Request, plan: &Plan) -> bool {
    let is_it = |part: &Part| request.name == *part.order.name && part.is_met_by(request);
    plan.parts.iter().any(is_it) && request.name != *plan.order.name && Mark::of(request).is_none()
}

#[cfg(test)]
mod tests {
    use super::super::cases::{NOW, Written, holdings, plan};
    use super::State::*;
    use super::*;
    use crate::domain::values::problems::listed;

    /// What Google shows, what the ledger has, and the verdict.
    type Case<'a> = (&'a [&'a str], &'a [Written<'a>], &'a str);

    #[track_caller]
    fn check(plan: &Plan, is_again: bool, cases: &[Case]) {
        for (shown, written, expected) in cases {
            let holdings = holdings(shown, written);
            let comparison = Comparison::new(plan, &holdings, NOW);
            let again = if is_again { comparison.ended() } else { Vec::new() };
            assert_eq!(words(comparison.verdict(&again)), *expected, "{shown:?} {written:?}");
        }
    }

    fn words(verdict: Verdict) -> String {
        let action = |part: &Part| {
            format!("{} {}", if part.repeats.is_some() { "repeat" } else { "buy" }, part.order.name)
        };
        match verdict {
            Verdict::Held => "held".into(),
            Verdict::Missing(parts) => listed(parts.iter().map(action)),
            Verdict::Stop(Conflict::InDoubt(doubt)) => format!("wait for {}", doubt.request.name),
            Verdict::Stop(Conflict::InTheWay(others)) => {
                format!("{} in the way", listed(others.iter().map(|it| &it.name)))
            }
            Verdict::Stop(Conflict::Ended(request)) => format!("{} has ended", request.name),
            Verdict::Stop(Conflict::Followed(_, next)) => format!("{} follows", next.name),
        }
    }

    #[test]
    fn a_plan_of_one_part() {
        let cases: &[Case] = &[
            (&[], &[], "buy train"),
            (&["train-1", "train-r2 other:1/1"], &[], "buy train"),
            (&["train 1/1"], &[], "held"),
            (&["train"], &[], "held"),
            (&["train-r2 1/1", "train 1/1 CANCELLED"], &[], "held"),
            (&["train-r2"], &[(Held, 90, "train-r2 1/1")], "held"),
            (&["train b 1/1"], &[], "train in the way"),
            (&["train 1/1", "train b"], &[], "train in the way"),
            (&["train other:1/1"], &[], "train in the way"),
            (&["train 1/1 PENDING_APPROVAL"], &[], "wait for train"),
            (&["train 1/1 DECLINED"], &[], "buy train-r2"),
            (&["train 1/1 CANCELLED"], &[], "train has ended"),
            (&["train 1/1 -9..-2"], &[], "train has ended"),
            (&["train 1/1 CANCELLED"], &[(Undone, 5, "train 1/1")], "buy train-r2"),
            (&["train 1/1"], &[(Cancelling, 5, "train 1/1")], "wait for train"),
            (&[], &[(Sending, 5, "train 1/1")], "repeat train"),
            (&[], &[(Sending, 5, "train")], "wait for train"),
            (&[], &[(Sending, 5, "train b 1/1")], "wait for train"),
            (&["train b"], &[(Sending, 5, "train 1/1")], "wait for train"),
            (&[], &[(Sending, 60, "train b 1/1")], "buy train"),
            (&[], &[(Held, 59, "train 1/1")], "wait for train"),
            (&[], &[(Held, 60, "train 1/1")], "train has ended"),
        ];
        check(&plan(&["train"]), false, cases);
    }

    #[test]
    fn again_passes_over_only_what_has_ended() {
        let cases: &[Case] = &[
            (&["train 1/1 CANCELLED"], &[], "buy train-r2"),
            (&[], &[(Cancelled, 5, "train 1/1")], "buy train"),
            (&["train CANCELLED", "train-r2 b 1/1"], &[], "train-r2 in the way"),
            (&["train CANCELLED", "train-r2"], &[(Held, 5, "train-r2 1/1")], "held"),
        ];
        check(&plan(&["train"]), true, cases);
    }

    #[test]
    fn a_plan_of_two_parts() {
        let cases: &[Case] = &[
            (&[], &[], "buy train-1, buy train-2"),
            (&["train-1 1/2"], &[], "buy train-2"),
            (&["train-1"], &[], "buy train-2"),
            (&["train-1", "train-2 17..24 2/2"], &[], "held"),
            (&["train-1 b"], &[], "train-1 in the way"),
            (&["train-1 other:1/1"], &[], "train-1 in the way"),
            (&["train-1 1/3"], &[], "train-1 in the way"),
            (&["train-1 CANCELLED"], &[], "train-1 has ended"),
            (&["train-1 b CANCELLED"], &[], "buy train-1-r2, buy train-2"),
            (&["train-1 1/2", "train-2 17..24 2/2 DECLINED"], &[], "train-2 has ended"),
            (&[], &[(Sending, 5, "train-2 17..24 2/2")], "repeat train-2, buy train-1"),
        ];
        check(&plan(&["train-1", "train-2 17..24"]), false, cases);
    }

    #[test]
    fn a_follow_on() {
        let first = "first 3..10";
        let cases: &[Case] = &[
            (&[first], &[], "buy train"),
            (&[first, "more"], &[], "more follows"),
            (&[first, "more more:1/1 after=first"], &[], "more follows"),
            (&[first, "more more:1/1 after=twin"], &[], "buy train"),
            (&[first, "more-2 more:2/2"], &[], "buy train"),
            (&[first, "more b", "later 11..17", "gone CANCELLED"], &[], "buy train"),
            (&[first], &[(Sending, 5, "more more:1/1 after=first")], "wait for more"),
            (&[first, "more", "train 1/1"], &[], "held"),
        ];
        check(&Plan { follows: "first".parse().ok(), ..plan(&["train"]) }, false, cases);
    }
}
