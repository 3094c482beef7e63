//! A plan: the exact requests that a run is out to hold, chosen from a market.

use std::cmp::Reverse;
use std::fmt;

use uuid::Uuid;

use super::entry::Entry;
use super::mark::short_hash;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::limits::{CANCEL_GRACE_NOTICE, RESERVATION_NAME_LENGTH};
use crate::domain::catalog::machines::Machines;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::draft::{Checked, Destination, Draft, RequestOptions};
use crate::domain::compute::request::{Request, Stage};
use crate::domain::search::need::{MARGIN, Need};
use crate::domain::search::offer::{Offer, total_cost};
use crate::domain::search::quota::{Quotas, Shortage};
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::{self, Id, Name, Project};
use crate::domain::values::problems::{Field, Problems, Rule};
use crate::domain::values::time::Time;

#[derive(Clone)]
pub struct Plan {
    /// What the parts have in common. The name in this order is the booking's.
    pub order: Order,
    /// The parts, in the order of their windows. There are none while `book` has yet to choose a
    /// window.
    pub parts: Vec<Part>,
    pub max_cost: Option<Usd>,
    /// The booking at whose end this one is to start.
    pub follows: Option<Name>,
    /// The purchase ID for the marks. If an earlier run has begun the purchase, that run's ID is
    /// used instead.
    pub purchase: String,
}

#[derive(Clone)]
pub struct Part {
    /// The name in this order is the request's, which may differ from the booking's.
    pub order: Order,
    pub offer: Offer,
    /// True if the user was shown that the part can be cancelled. The part may then be bought only
    /// while that holds.
    pub is_cancellable: bool,
    /// The last moment to buy the part. Only the first part of a plan from a file has one.
    pub apply_by: Option<Time>,
    /// The open entry of an earlier run, if buying this part means sending that insert again.
    pub repeats: Option<Entry>,
}

/// Why a part cannot be had as it was reviewed.
pub enum Stale {
    /// Google's advice, asked again before the purchase, does not offer the window.
    Gone,
    PastApplyBy,
    Uncancellable,
}

/// All of a request but its hardware, zone and window.
#[derive(Clone)]
pub struct Order {
    pub project: Project,
    pub name: Name,
    pub options: RequestOptions,
    /// True if the user gave the reservation's name, and so may mean one that exists.
    pub is_reservation_named: bool,
    /// The ID to send the insert under, if the user gave one. Otherwise gcap makes a new one.
    pub request_id: Option<Uuid>,
}

/// Turns offers into parts: one under the order's name, or several under NAME-1, NAME-2 and so on.
/// There are none if a name would grow too long. A right to cancel that would end before the plan
/// has been reviewed is not promised.
pub fn from_offers(order: &Order, offers: Vec<Offer>, need: &Need, now: Time) -> Option<Vec<Part>> {
    let is_split = offers.len() > 1;
    let part = |(offer, number)| {
        let order = if is_split { order.part(number)? } else { order.clone() };
        Some(Part::new(order, offer).promising_cancel_at(now + need.delay + MARGIN))
    };
    offers.into_iter().zip(1..).map(part).collect()
}

/// The last moment at which every part can be bought on the terms that the plan shows.
pub fn apply_by(parts: &[Part], need: &Need, catalog: &Catalog) -> Time {
    let first = &parts[0].offer;
    let cancellable = parts.iter().filter(|part| part.is_cancellable);
    let rights = cancellable.map(|part| part.offer.window.start - CANCEL_GRACE_NOTICE - MARGIN);
    rights.fold(first.window.start - need.notice(&first.hardware, catalog), Time::min)
}

/// Sorts the parts so that the one that can be cancelled longest is bought first. That leaves as
/// much as possible that can be undone.
pub fn buying_order(mut parts: Vec<Part>, now: Time) -> Vec<Part> {
    parts.sort_by_key(|part| Reverse(part.offer.cancel_by(now)));
    parts
}

/// The cost of all the parts, which is unknown if the price of any part is.
pub fn total(parts: &[Part]) -> Option<Quote> {
    let amount = total_cost(parts.iter().map(|part| &part.offer))?;
    Some(Quote { amount, ..parts.first()?.offer.cost()? })
}

impl Plan {
    pub fn new(order: Order, parts: Vec<Part>) -> Self {
        let purchase = short_hash(&Uuid::new_v4().to_string());
        Self { order, parts, max_cost: None, follows: None, purchase }
    }

    /// A plan for this need that has no parts yet.
    pub fn for_need(order: Order, need: &Need) -> Self {
        let plan = Self::new(order, Vec::new());
        Self { max_cost: need.max_cost, follows: need.follows.clone(), ..plan }
    }

    /// Adds a refusal to `problems` if the plan has a `max_cost`, and its total is higher or
    /// unknown.
    pub fn check_cap(&self, problems: &mut Problems) {
        let Some(cap) = self.max_cost else { return };
        let rule = match total(&self.parts) {
            Some(total) if total.amount <= cap => return,
            Some(total) => format!("the plan's total is about {}", total.amount).into(),
            None => Rule::naming("the plan's total is unknown; give {}", &[Field::HourlyPrice]),
        };
        problems.refuse(Field::MaxCost.with(cap.dollars()), rule);
    }

    pub fn with_parts(&self, parts: Vec<Part>) -> Self {
        Self { parts, ..self.clone() }
    }
}

impl Order {
    /// The order for part `number` of several, whose request and reservation are named for that
    /// number. There is none if a name would grow too long.
    pub fn part(&self, number: usize) -> Option<Self> {
        let name = numbered(&self.name, number)?;
        let reservation_name = match &self.options.reservation_name {
            Some(given) if *given != reservation_name(&self.name) => numbered(given, number),
            _ => Some(reservation_name(&name)),
        };
        let reservation_name = Some(reservation_name?);
        let options = RequestOptions { reservation_name, ..self.options.clone() };
        Some(Self { name, options, ..self.clone() })
    }
}

/// NAME for the only part, and [`numbered`] names for several.
pub fn usual_name(booking: &Name, number: usize, parts: usize) -> Option<Name> {
    if parts == 1 { Some(booking.clone()) } else { numbered(booking, number) }
}

/// NAME-1, NAME-2 and so on. There is none if the name would be too long.
pub fn numbered(name: &Name, number: usize) -> Option<Name> {
    format!("{name}-{number}").parse().ok()
}

/// True if gcap could have given a request of the booking this name.
pub fn may_be_named_after(name: &str, booking: &Name) -> bool {
    // A long name is cut to leave room for an ending such as `-8-r100`.
    const ROOM_FOR_ENDING: usize = 12;
    name.starts_with(&*booking.shortened(names::LONGEST_NAME - ROOM_FOR_ENDING))
}

/// NAME-r2, NAME-r3 and so on, for a request whose usual name is in use.
pub fn spare_name(usual: &Name, round: u32) -> Name {
    usual.ending_in(&format!("-r{round}"), names::LONGEST_NAME)
}

/// The reservation name for a request that is given none: the request's own name, shortened if need
/// be. Google is reported to refuse a long name, and a plain cut could give two requests the same
/// one, so a shortened name ends in a hash of the whole.
pub fn reservation_name(name: &Name) -> Name {
    if name.len() <= RESERVATION_NAME_LENGTH {
        return name.clone();
    }
    name.ending_in(&format!("-{}", short_hash(name)), RESERVATION_NAME_LENGTH)
}

impl Part {
    /// The quota shortages that would keep some of the part's VMs from starting in the project that
    /// buys it.
    pub fn shortages(&self, quotas: &Quotas, catalog: &Catalog) -> Vec<Shortage> {
        let vms = Machines::filling(&self.offer.hardware, catalog);
        quotas.shortages(&self.order.project, &self.offer.zone.region(), &vms)
    }

    pub fn new(order: Order, offer: Offer) -> Self {
        Self { order, offer, is_cancellable: false, apply_by: None, repeats: None }
    }

    /// Whether both are for the same capacity, under whatever names.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let ours = &self.offer;
        let theirs = &other.offer;
        (&ours.zone, ours.window) == (&theirs.zone, theirs.window)
            && ours.hardware.is_same_as(&theirs.hardware)
    }

    /// True if this is a calendar request with the part's hardware, window and zone. Lesser
    /// differences, such as in sharing, do not count.
    pub fn is_met_by(&self, request: &Request) -> bool {
        self.differences_in_capacity(request).is_empty()
    }

    pub fn differences(&self, request: &Request) -> Vec<Difference> {
        let mut differences = self.differences_in_capacity(request);
        differences.extend(self.order.options.differences_in_access(request));
        if request.reported_stage() == Stage::PartlyFailed {
            differences.push(Difference::Delivery);
        }
        differences
    }

    fn differences_in_capacity(&self, request: &Request) -> Vec<Difference> {
        Difference::failing([
            (request.has_hardware(&self.offer.hardware), Difference::Hardware),
            (request.has_window(self.offer.window), Difference::Window),
            (request.calendar, Difference::Mode),
            (request.zone == *self.offer.zone, Difference::Zone),
        ])
    }

    /// The part as a user is shown it at `time`. If a purchase at that time could be cancelled, the
    /// part promises the right to cancel.
    pub fn promising_cancel_at(self, time: Time) -> Self {
        Self { is_cancellable: self.offer.cancel_by(time).is_some(), ..self }
    }

    /// The last moment to cancel, for a purchase at `now`, if the part promises the right to
    /// cancel.
    pub fn cancel_by(&self, now: Time) -> Option<Time> {
        if self.is_cancellable { self.offer.cancel_by(now) } else { None }
    }

    pub fn staleness(&self, now: Time) -> Option<Stale> {
        if self.is_cancellable && self.offer.cancel_by(now).is_none() {
            return Some(Stale::Uncancellable);
        }
        self.apply_by.filter(|last| now > *last).map(|_| Stale::PastApplyBy)
    }

    pub fn id(&self) -> Id {
        let Order { project, name, .. } = self.order.clone();
        Id { project, zone: self.offer.zone.clone(), name }
    }

    pub fn draft(&self) -> Draft {
        Draft::calendar(self.offer.hardware.clone(), self.offer.window, self.order.options.clone())
    }

    pub fn check(&self, catalog: &Catalog, now: Time, problems: &mut Problems) -> Option<Checked> {
        let Id { project, zone, name } = self.id();
        let to = Destination {
            project: Some(project),
            zone: Some(zone),
            name: Some(name),
            recommended: true,
        };
        self.draft().check(to, catalog, now, problems)
    }
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gone => "is gone, or too close to its start",
            Self::PastApplyBy => "is too close to its start: the plan's applyBy has passed",
            Self::Uncancellable => "was shown as cancellable, and no longer could be cancelled",
        })
    }
}
