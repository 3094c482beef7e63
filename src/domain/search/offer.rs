//! Some hardware that is free in one zone for some time, with its price.

use chrono::SubsecRound;

use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::{AcceleratorSet, Catalog};
use crate::domain::compute::request::cancel_deadline;
use crate::domain::policy::proposal::{Charge, Proposal};
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::Zone;
use crate::domain::values::time::{Time, Window};

/// Either a window that can be bought as it is, or a whole stretch from which to cut one.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub zone: Zone,
    pub hardware: Hardware,
    pub window: Window,
    /// The accelerators and the hourly price are those of one chip or VM.
    pub accelerators: Option<AcceleratorSet>,
    pub hourly_price: Option<Quote>,
}

/// The cost of all the offers together, or `None` if the cost of any is unknown.
pub fn total_cost<'a>(offers: impl IntoIterator<Item = &'a Offer>) -> Option<Usd> {
    offers.into_iter().map(|offer| Some(offer.cost()?.amount)).sum()
}

/// The proposal that a policy is asked to allow. `all` is every window of one booking, and gives
/// the charges. `missing` is those still to be bought, and gives the regions and the start.
pub fn proposal(missing: &[&Offer], all: &[&Offer], catalog: &Catalog) -> Proposal {
    let charge = |offer: &&Offer| {
        Charge::new(&offer.hardware, offer.hourly_price.as_ref(), offer.window, catalog)
    };
    Proposal {
        regions: missing.iter().map(|offer| offer.zone.region()).collect(),
        shared_with: Vec::new(),
        start: missing.iter().map(|offer| offer.window.start).min(),
        charges: all.iter().map(charge).collect(),
    }
}

impl Offer {
    pub fn cost(&self) -> Option<Quote> {
        self.hourly_price.as_ref()?.for_hours(self.hardware.count(), self.window.length())
    }

    /// The last moment to cancel, for a purchase at `now`.
    pub fn cancel_by(&self, now: Time) -> Option<Time> {
        let now = now.trunc_subsecs(0);
        cancel_deadline(self.window.start, Some(now), now).map(|deadline| deadline.at)
    }

    /// True if both offers are of one model in one zone, whatever their counts and dates.
    pub fn is_of_same_stock(&self, other: &Self) -> bool {
        self.zone == other.zone && self.hardware.model() == other.hardware.model()
    }

    /// True if `part` could be cut from this offer: the same stock, no more of it, and no time
    /// outside this window.
    pub fn holds(&self, part: &Self) -> bool {
        self.is_of_same_stock(part)
            && self.hardware.count() >= part.hardware.count()
            && self.window.covers(part.window)
    }

    pub fn accelerator_count(&self) -> Option<u32> {
        self.accelerators.as_ref()?.count.checked_mul(self.hardware.count())
    }

    pub fn accelerator_hour_price(&self) -> Option<Usd> {
        Some(self.hourly_price.as_ref()?.amount.each(self.accelerators.as_ref()?.count))
    }

    /// The hardware in words: `64 H100 (8x a3-highgpu-8g)`, or `64x V6E`.
    pub fn what(&self) -> String {
        match (&self.hardware, &self.accelerators, self.accelerator_count()) {
            (Hardware::Vm { .. }, Some(gpus), Some(count)) => {
                format!("{count} {} ({})", gpus.name, self.hardware)
            }
            _ => self.hardware.to_string(),
        }
    }

    /// The hardware in few words: `64 H200`, or `64 H100 mega` where the GPU alone would not tell
    /// the machine type.
    pub fn briefly(&self) -> String {
        let (Hardware::Vm { machine_type, .. }, Some(gpus), Some(count)) =
            (&self.hardware, &self.accelerators, self.accelerator_count())
        else {
            return self.hardware.to_string();
        };
        let kinds = ["mega", "edge"].into_iter().filter(|kind| machine_type.contains(kind));
        format!("{count} {}{}", gpus.name, String::from_iter(kinds.map(|kind| format!(" {kind}"))))
    }

    /// The price in words: `$5.20 a GPU-hour`.
    pub fn rate(&self) -> Option<String> {
        let unit = self.hardware.accelerator_noun();
        Some(format!("${:.2} a {unit}-hour", self.accelerator_hour_price()?.dollars()))
    }
}
