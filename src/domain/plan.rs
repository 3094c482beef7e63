//! Exact purchases, chosen from a market.

use uuid::Uuid;

use super::catalog::Catalog;
use super::market::Offer;
use super::money::Usd;
use super::names::{Id, Name, Project};
use super::problems::Problems;
use super::request::{Checked, Destination, Draft, RequestOptions};
use super::time::Time;

pub struct Plan {
    /// In the order of their windows.
    pub purchases: Vec<Purchase>,
}

#[derive(Clone)]
pub struct Purchase {
    pub order: Order,
    pub offer: Offer,
}

/// All of a purchase but the window.
#[derive(Clone)]
pub struct Order {
    pub project: Project,
    pub name: Name,
    pub options: RequestOptions,
    /// A new one is made where the user gave none.
    pub request_id: Option<Uuid>,
}

impl Plan {
    pub fn single(order: Order, offer: Offer) -> Self {
        Self { purchases: vec![Purchase { order, offer }] }
    }

    /// Unknown if the price of any part is.
    pub fn total(&self) -> Option<Usd> {
        self.purchases.iter().map(|purchase| Some(purchase.offer.cost.as_ref()?.amount)).sum()
    }

    pub fn is_within(&self, cap: Usd) -> bool {
        self.total().is_some_and(|total| total <= cap)
    }
}

impl Purchase {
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
