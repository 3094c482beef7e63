//! Exact purchases, chosen from a market.

use std::cmp::Reverse;

use ring::digest::{SHA256, digest};
use uuid::Uuid;

use super::catalog::Catalog;
use super::limits::RESERVATION_NAME_LENGTH;
use super::money::Usd;
use super::names::{Id, Name, Project};
use super::offer::Offer;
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
    /// One purchase under the order's name, or several under NAME-1, NAME-2 and so on.
    pub fn new(order: &Order, parts: Vec<Offer>) -> Result<Self, String> {
        let is_split = parts.len() > 1;
        let purchase = |(offer, number)| {
            Ok(Purchase {
                order: if is_split { order.part(number)? } else { order.clone() },
                offer,
            })
        };
        Ok(Self {
            purchases: parts.into_iter().zip(1..).map(purchase).collect::<Result<_, String>>()?,
        })
    }

    pub fn offers(&self) -> Vec<&Offer> {
        self.purchases.iter().map(|purchase| &purchase.offer).collect()
    }

    /// Places in [`Self::purchases`]. What can be cancelled longest is bought first, so that as much
    /// as possible can be undone.
    pub fn buying_order(&self, now: Time) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.purchases.len());
        order.sort_by_key(|at| Reverse(self.purchases[*at].offer.cancel_by(now)));
        order
    }

    /// Unknown if the price of any part is.
    pub fn total(&self) -> Option<Usd> {
        self.purchases.iter().map(|purchase| Some(purchase.offer.cost()?.amount)).sum()
    }

    pub fn is_within(&self, cap: Usd) -> bool {
        self.total().is_some_and(|total| total <= cap)
    }
}

impl Order {
    pub fn part(&self, number: u32) -> Result<Self, String> {
        let numbered = |name: &Name| format!("{name}-{number}").parse();
        let name = numbered(&self.name)?;
        let given = self
            .options
            .reservation_name
            .as_ref()
            .filter(|it| **it != reservation_name(&self.name));
        let reservation_name = Some(given.map_or_else(|| Ok(reservation_name(&name)), numbered)?);
        Ok(Self {
            name,
            options: RequestOptions { reservation_name, ..self.options.clone() },
            ..self.clone()
        })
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
