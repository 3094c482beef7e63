//! What a change would commit a project to, in the terms that a policy has rules about.

use super::catalog::Catalog;
use super::hardware::Hardware;
use super::lifecycle::Request;
use super::money::{Quote, Source, Usd};
use super::names::{Id, Project, Zone};
use super::need::Alternative;
use super::offer::Offer;
use super::purchase::plan::Part;
use super::request::{Amendment, Checked, Resources};
use super::time::{Time, Window};
use chrono::TimeDelta;

#[derive(Default)]
pub struct Proposal {
    pub zones: Vec<Zone>,
    pub shared_with: Vec<Project>,
    /// The earliest start among the requests that are to be made.
    pub start: Option<Time>,
    /// Every request of the booking, with those that are held already.
    pub charges: Vec<Charge>,
}

/// What one request is billed for.
#[derive(Clone)]
pub struct Charge {
    pub name: String,
    /// There is none where a model and a count do not say what the machines are.
    pub hardware: Option<Hardware>,
    pub window: Option<Window>,
    pub is_calendar: bool,
    /// What a flag, a catalog or a plan gives as the price of an hour.
    pub stated_price: Option<Usd>,
}

impl Proposal {
    pub fn of_sharing(projects: &[Project]) -> Self {
        Self { shared_with: projects.into(), ..Self::default() }
    }

    /// The purchase of all these windows.
    pub fn of_offers(offers: &[Offer]) -> Self {
        Self {
            zones: offers.iter().map(|offer| offer.zone.clone()).collect(),
            shared_with: Vec::new(),
            start: offers.iter().map(|offer| offer.window.start).min(),
            charges: offers.iter().map(|offer| Charge::of_offer("", offer)).collect(),
        }
    }

    /// The purchase of what is `missing` among `all` the parts of a booking.
    pub fn of_parts(missing: &[Part], all: &[Part]) -> Self {
        let shared_with = missing.iter().flat_map(|part| part.order.options.shared_projects());
        let charge = |part: &Part| Charge::of_offer(&part.order.name, &part.offer);
        Self {
            zones: missing.iter().map(|part| part.offer.zone.clone()).collect(),
            shared_with: shared_with.cloned().collect(),
            start: missing.iter().map(|part| part.offer.window.start).min(),
            charges: all.iter().map(charge).collect(),
        }
    }

    pub fn of_request(request: &Checked, catalog: &Catalog) -> Self {
        let Id { zone, name, .. } = request.id();
        // GPUs that are attached outside calendar mode cost more than their machine.
        let is_plain = matches!(&request.resources, Resources::Hardware(_, attachments)
            if request.is_calendar() || attachments.accelerators.is_empty());
        let charge = Charge {
            name: name.to_string(),
            hardware: request.hardware().filter(|_| is_plain).cloned(),
            window: Some(request.window()),
            is_calendar: request.is_calendar(),
            stated_price: stated(request.hourly_price(catalog).as_ref()),
        };
        Self {
            zones: vec![zone.clone()],
            shared_with: request.options.shared_projects().into(),
            start: Some(request.start),
            charges: vec![charge],
        }
    }

    /// `before` is the request as it stands. Without it, the cost is left out.
    pub fn of_amendment(amendment: &Amendment, before: Option<&Request>) -> Self {
        Self {
            zones: vec![amendment.id.zone.clone()],
            shared_with: amendment.options.shared_projects().into(),
            start: amendment.start,
            charges: Vec::from_iter(
                before.map(|held| Charge::of_held(&amendment.applied_to(held), None)),
            ),
        }
    }
}

impl Charge {
    pub fn of_held(held: &Request, price: Option<&Quote>) -> Self {
        Self {
            name: held.name.clone(),
            hardware: held.hardware.clone(),
            window: held.window,
            is_calendar: held.calendar,
            stated_price: stated(price),
        }
    }

    fn of_offer(name: &str, offer: &Offer) -> Self {
        Self {
            name: name.into(),
            hardware: Some(offer.hardware.clone()),
            window: Some(offer.window),
            is_calendar: true,
            stated_price: stated(offer.hourly_price.as_ref()),
        }
    }

    /// For a window that has no place or date yet.
    pub fn of_way(way: &Alternative, length: TimeDelta) -> Self {
        Self {
            name: String::new(),
            hardware: Some(way.hardware.clone()),
            window: Some(Window::lasting(Time::UNIX_EPOCH, length)),
            is_calendar: true,
            stated_price: stated(way.hourly_price.as_ref()),
        }
    }
}

fn stated(price: Option<&Quote>) -> Option<Usd> {
    price.filter(|price| !matches!(price.source, Source::List { .. })).map(|price| price.amount)
}
