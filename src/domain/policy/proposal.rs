//! What a change would commit a project to, in the terms that a policy has rules about.

use chrono::TimeDelta;

use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::price_list::{Unit, Unpriced};
use crate::domain::compute::request::Request;
use crate::domain::compute::sharing::SharedProject;
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::{Project, Region, Zone};
use crate::domain::values::time::{Time, Window};

/// What a policy is asked about. A field that is left empty breaches no rule.
#[derive(Default)]
pub struct Proposal {
    pub regions: Vec<Region>,
    pub shared_with: Vec<SharedProject>,
    /// The earliest start among the requests that are to be made.
    pub start: Option<Time>,
    /// A charge for every request of the booking, including those that are bought already.
    pub charges: Vec<Charge>,
}

/// What one request is billed for.
#[derive(Clone)]
pub struct Charge {
    /// The request's name, which is empty for a charge made by [`Self::new`].
    pub name: String,
    /// The hardware in words, such as `8x a3-ultragpu-8g`.
    pub what: String,
    pub count: u32,
    /// The price of one VM or chip for an hour, as a cap or a budget counts it.
    pub price: Result<Usd, Unpriced>,
    pub window: Option<Window>,
}

impl Proposal {
    pub fn of_sharing(projects: &[Project]) -> Self {
        Self { shared_with: SharedProject::each_of(projects), ..Self::default() }
    }

    /// The proposal of a create or an update. `request` is as that change would leave it.
    pub fn of_request(request: &Request, zone: &Zone, catalog: &Catalog) -> Self {
        Self {
            regions: vec![zone.region()],
            shared_with: request.shared_with.clone(),
            start: request.window.map(|window| window.start),
            charges: vec![Charge::of_request(request, catalog)],
        }
    }
}

impl Charge {
    pub fn of_request(request: &Request, catalog: &Catalog) -> Self {
        let unit = request.billing_unit(catalog);
        let count = request.billed_count();
        let item = |(key, each): &(String, u32)| format!("{each}x {key}");
        let others = unit.items[1..].iter().map(|it| format!(" with {}", item(it)));
        Self {
            name: request.name.clone(),
            what: format!("{count}x {}{}", unit.items[0].0, String::from_iter(others)),
            count,
            price: catalog.prices.counted(&unit, request.unit_price(catalog).as_ref()),
            window: request.window,
        }
    }

    /// The charge for a window in calendar mode, at the hourly price that the user is `shown`.
    pub fn new(
        hardware: &Hardware,
        shown: Option<&Quote>,
        window: Window,
        catalog: &Catalog,
    ) -> Self {
        Self {
            name: String::new(),
            what: hardware.to_string(),
            count: hardware.count(),
            price: catalog.prices.counted(&Unit::in_calendar_mode(hardware), shown),
            window: Some(window),
        }
    }

    /// What the charge costs for `length`. A cost that is too large to represent becomes
    /// [`Usd::MAX`], so that it is over any limit.
    pub fn cost_of(&self, length: TimeDelta) -> Result<Usd, &Unpriced> {
        Ok(self.price.as_ref()?.for_hours(self.count, length).unwrap_or(Usd::MAX))
    }
}
