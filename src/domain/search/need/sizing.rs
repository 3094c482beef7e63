//! The counts that could meet a need. A length can be met at one count, and work at many.

use chrono::TimeDelta;

use super::work::Waste;
use super::{Alternative, Need};
use crate::domain::catalog::limits::LONGEST;
use crate::domain::search::offer::Offer;
use crate::domain::values::money::{Quote, Usd};

/// One count of one model, with the time that it takes to meet the need.
pub struct Sizing {
    pub alternative: Alternative,
    pub length: TimeDelta,
    pub waste: Waste,
}

impl Sizing {
    pub fn count(&self) -> u32 {
        self.alternative.hardware.count()
    }

    pub fn cost(&self) -> Option<Quote> {
        self.alternative.hourly_price.as_ref()?.for_hours(self.count(), self.length)
    }

    pub fn hourly_cost(&self) -> Option<Usd> {
        self.alternative.hourly_price.as_ref()?.amount.times(self.count())
    }

    /// True if the stretch has this model, and enough of it. The stretch may still be too short.
    pub fn fits_in(&self, stretch: &Offer) -> bool {
        stretch.hardware.model() == self.alternative.hardware.model()
            && stretch.hardware.count() >= self.count()
    }
}

impl Need {
    /// The sizings of one model that are worth asking about, smallest count first.
    pub fn sizings(&self, alternative: &Alternative) -> Vec<Sizing> {
        let mut sizings = self.sizings_at_any_cost(alternative);
        // The cost depends on the hardware and the length alone, so the cap needs no search.
        if let Some(cap) = self.cap() {
            sizings.retain(|sizing| sizing.cost().is_some_and(|cost| cost.amount <= cap));
        }
        sizings
    }

    pub(super) fn sizings_at_any_cost(&self, alternative: &Alternative) -> Vec<Sizing> {
        let Some(work) = self.work else {
            return vec![self.sizing(alternative.clone(), self.length)];
        };
        let at_count = |count: &u32| {
            let sized = alternative.with_count(*count);
            let length = work.length_on(&sized).max(self.splitting.min_part);
            self.sizing(sized, length)
        };
        let mut sizings = Vec::from_iter(alternative.sizes.iter().map(at_count));
        sizings.retain(|sizing| sizing.length <= LONGEST * self.splitting.max_parts as i32);
        // More VMs for the same time would only cost more.
        sizings.dedup_by_key(|sizing| sizing.length);
        sizings
    }

    /// The sizing that is billed for the fewest VM-hours or chip-hours, even if it is over the cap.
    pub fn cheapest_sizing(&self, alternative: &Alternative) -> Option<Sizing> {
        let sizings = self.sizings_at_any_cost(alternative).into_iter();
        sizings.min_by_key(|sizing| sizing.length * sizing.count() as i32)
    }

    fn sizing(&self, alternative: Alternative, length: TimeDelta) -> Sizing {
        Sizing { waste: self.waste(&alternative, length), alternative, length }
    }
}
