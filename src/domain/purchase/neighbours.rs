//! What else a project holds, as far as it bears on a purchase.

use super::booking::name_of;
use super::holdings::Holdings;
use super::plan::{Order, Part};
use crate::domain::catalog::Catalog;
use crate::domain::compute::reservation::Reservation;
use crate::domain::fleet::capacity::{self, Capacity};
use crate::domain::fleet::status::Status;
use crate::domain::values::time::Time;

/// The live and billed requests of other bookings, and the reservations that no request made.
pub struct Neighbours(Vec<Capacity>);

impl Neighbours {
    /// Those of the booking that `order` is for.
    pub fn of(
        Order { project, name, .. }: &Order,
        holdings: &Holdings,
        reservations: &[Reservation],
        catalog: &Catalog,
        now: Time,
    ) -> Self {
        let held = holdings.requests().filter(|it| it.is_live(now) && it.is_billed(now));
        let statuses = held.map(|it| Status::new(project.clone(), it.clone(), catalog, now));
        let mut all = capacity::share_out(project, statuses.collect(), reservations.into());
        let own = holdings.booking(name).requests;
        all.retain(|capacity| match capacity {
            Capacity::Requested(status, _) => name_of(&status.request) != **name,
            // The empty reservation of a cancelled request may take minutes to go.
            Capacity::Standing(_, it) => {
                let is_own = own.iter().any(|request| {
                    request.zone == it.zone && request.reservations().any(|name| *name == it.name)
                });
                !is_own || capacity.count().is_some_and(|count| count > 0)
            }
        });
        Self(all)
    }

    /// Those that have the model of one of the parts at some time in its window.
    pub fn during(&self, parts: &[Part]) -> Vec<&Capacity> {
        let overlaps = |capacity: &Capacity, Part { offer, .. }: &Part| {
            capacity.model() == Some(offer.hardware.model())
                && capacity.count() != Some(0)
                && capacity.start().is_none_or(|start| start < offer.window.end)
                && capacity.end().is_none_or(|end| offer.window.start < end)
        };
        self.0.iter().filter(|it| parts.iter().any(|part| overlaps(it, part))).collect()
    }

    /// True if the part would be added to a neighbour's reservation, and nobody has asked for that.
    /// Google does so with any request that gives the name of a reservation in its zone.
    pub fn would_absorb(&self, Part { order, offer, repeats, .. }: &Part) -> bool {
        let name = order.options.reservation_name.as_deref();
        let has_name = |capacity: &Capacity| {
            capacity.zone() == &*offer.zone
                && capacity.reservation_names().iter().any(|it| Some(it.as_str()) == name)
        };
        !order.is_reservation_named && repeats.is_none() && self.0.iter().any(has_name)
    }
}
