//! Exact purchases, chosen from a market.

use ring::digest::{SHA256, digest};
use uuid::Uuid;

use super::catalog::Catalog;
use super::limits::RESERVATION_NAME_LENGTH;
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
    /// Unknown if the price of any part is.
    pub fn total(&self) -> Option<Usd> {
        self.purchases.iter().map(|purchase| Some(purchase.offer.cost.as_ref()?.amount)).sum()
    }

    pub fn is_within(&self, cap: Usd) -> bool {
        self.total().is_some_and(|total| total <= cap)
    }
}

/// The reservation name for a request that is given none. Google is reported to refuse a long one,
/// and a plain cut would give two requests the same name, so a hash of the whole takes its end.
pub fn reservation_name(name: &Name) -> Name {
    if name.len() <= RESERVATION_NAME_LENGTH {
        return name.clone();
    }
    let hash = digest(&SHA256, name.as_bytes());
    let ending: String = hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")).collect();
    let start = name.shortened(RESERVATION_NAME_LENGTH - ending.len() - 1);
    format!("{start}-{ending}").parse().expect("a name with hex digits added is a name")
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
