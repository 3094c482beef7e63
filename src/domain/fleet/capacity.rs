//! Turns a project's requests and reservations into rows. Each usable VM or chip is in exactly one
//! [`Capacity`].

use std::collections::BTreeMap;

use super::status::Status;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::compute::request::Stage;
use crate::domain::compute::reservation::{Maintenance, Reservation, Usage};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Address, Project};
use crate::domain::values::time::Time;

pub enum Capacity {
    /// A request, with its share of each of its reservations that could be read.
    Requested(Box<Status>, Vec<Reservation>),
    /// A reservation that no live request made, or the part of one that no request accounts for.
    Standing(Project, Box<Reservation>),
}

/// Shares a project's own reservations out among its requests, and gives what is left over as
/// standing. A request adds to any existing reservation of the name that it gives, so one
/// reservation may serve several requests, or hold more than they asked for.
pub fn share_out(
    project: &Project,
    mut requests: Vec<Status>,
    reservations: Vec<Reservation>,
) -> Vec<Capacity> {
    let own = reservations.into_iter().filter(|it| it.may_be_owned_by(project));
    let mut pools =
        BTreeMap::from_iter(own.map(|rest| {
            ((rest.zone.clone(), rest.name.clone()), Pool { rest, is_claimed: false })
        }));
    // A share takes the VMs in use first, so they count for the request that began first.
    requests.sort_by_key(|status| status.request.window.map(|window| window.start));
    let mut all = Vec::new();
    for status in requests {
        let shares = claim(&status, &mut pools);
        all.push(Capacity::Requested(status.into(), shares));
    }
    let rests = pools.into_values().filter(Pool::is_left_over);
    all.extend(rests.map(|pool| Capacity::Standing(project.clone(), pool.rest.into())));
    all
}

/// A reservation while it is shared out.
struct Pool {
    /// The reservation, less the shares that have been taken.
    rest: Reservation,
    /// True once a live request that is not a draft names the reservation.
    is_claimed: bool,
}

impl Pool {
    fn is_left_over(&self) -> bool {
        !self.is_claimed || self.rest.usage.is_some_and(|usage| usage.usable() > 0)
    }
}

/// Takes a request's shares out of the pools, which are keyed by zone and name. The shares are
/// empty until Google begins to fill them, and a request that is not live gets none.
fn claim(status: &Status, pools: &mut BTreeMap<(String, String), Pool>) -> Vec<Reservation> {
    let request = &status.request;
    let reserved = request.count().map(|count| count.saturating_sub(request.already_matched));
    let mut wanted = if status.is_filling() { reserved.unwrap_or(u32::MAX) } else { 0 };
    let mut shares = Vec::new();
    for name in request.reservations().filter(|_| status.stage.is_live()) {
        let Some(pool) = pools.get_mut(&(request.zone.clone(), name.clone())) else { continue };
        let usage = pool.rest.usage.as_mut().map(|rest| rest.take(wanted));
        wanted -= usage.map_or(0, |usage| usage.count);
        pool.is_claimed |= status.stage != Stage::Draft;
        shares.push(Reservation { usage, ..pool.rest.clone() }.made_by(request));
    }
    shares
}

impl Capacity {
    /// The status of its request, if a request made it.
    pub fn status(&self) -> Option<&Status> {
        match self {
            Self::Requested(status, _) => Some(status),
            Self::Standing(..) => None,
        }
    }

    /// A request's shares of the reservations that could be read, or the standing reservation.
    pub fn reservations(&self) -> &[Reservation] {
        match self {
            Self::Requested(_, shares) => shares,
            Self::Standing(_, reservation) => std::slice::from_ref(reservation),
        }
    }

    pub fn project(&self) -> &Project {
        match self {
            Self::Requested(status, _) => &status.project,
            Self::Standing(project, _) => project,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Requested(status, _) => &status.request.name,
            Self::Standing(_, reservation) => &reservation.name,
        }
    }

    pub fn zone(&self) -> &str {
        match self {
            Self::Requested(status, _) => &status.request.zone,
            Self::Standing(_, reservation) => &reservation.zone,
        }
    }

    pub fn address(&self) -> &Address {
        match self {
            Self::Requested(status, _) => &status.request.address,
            Self::Standing(_, reservation) => &reservation.address,
        }
    }

    /// The names of the reservations that it has or will have.
    pub fn reservation_names(&self) -> Vec<&String> {
        match self {
            Self::Requested(status, _) if !status.stage.is_live() => Vec::new(),
            Self::Requested(status, _) => status.request.reservations().collect(),
            Self::Standing(_, reservation) => vec![&reservation.name],
        }
    }

    /// The model that the request asks for, or else that of the first reservation, since a request
    /// made from a template may not name its hardware.
    pub fn model(&self) -> Option<&str> {
        let asked = self.status().and_then(|status| status.request.hardware.as_ref());
        asked.or_else(|| self.reservations().first()?.hardware.as_ref()).map(Hardware::model)
    }

    /// The number of VMs or chips.
    pub fn count(&self) -> Option<u32> {
        match self {
            Self::Requested(status, _) => status.request.count(),
            Self::Standing(_, reservation) => Some(reservation.usage?.count),
        }
    }

    pub fn start(&self) -> Option<Time> {
        match self {
            Self::Requested(status, _) => Some(status.request.window?.start),
            Self::Standing(_, reservation) => reservation.created,
        }
    }

    pub fn end(&self) -> Option<Time> {
        match self {
            Self::Requested(status, _) => Some(status.request.window?.end),
            Self::Standing(_, reservation) => reservation.ends,
        }
    }

    pub fn is_live(&self) -> bool {
        self.status().is_none_or(|status| status.stage.is_live())
    }

    /// True if the capacity can be used at this moment. A request's state may lag behind its
    /// reservations, so a usable share is enough once the window has started.
    pub fn is_delivered(&self) -> bool {
        let is_filled = |it: &Reservation| it.usage.is_some_and(|usage| usage.usable() > 0);
        self.status().is_none_or(|status| {
            status.is_delivered()
                || (status.has_started() && self.reservations().iter().any(is_filled))
        })
    }

    /// The total usage of the reservations. The total is unknown until the capacity is delivered,
    /// and unless every one of its reservations has been read.
    pub fn usage(&self) -> Option<Usage> {
        let is_read = self.reservations().len() == self.reservation_names().len();
        let each = self.reservations().iter().map(|reservation| reservation.usage);
        let total = each.reduce(|sum, usage| Some(sum?.and(usage?)))?;
        let total = total.filter(|_| is_read && self.is_delivered())?;
        // A calendar window is billed for its whole count. Other requests are billed through their
        // reservations, which leave out the VMs that ran before.
        let billed =
            self.status().filter(|it| it.request.calendar).and_then(|it| it.request.count());
        Some(match billed.filter(|count| *count > total.count) {
            Some(count) => Usage { count, assured: Some(total.usable()), ..total },
            None => total,
        })
    }

    /// The reservations that VMs are to start on. A reservation that is not delivered, or could not
    /// be read, is described as its request promises it, with no VM in use.
    pub fn to_use(&self) -> Vec<Reservation> {
        let Some(Status { request, .. }) = self.status() else {
            return self.reservations().to_vec();
        };
        let names = self.reservation_names();
        // Only Google knows how a count will be split among several reservations.
        let count = request.count().filter(|_| names.len() == 1);
        let promised =
            count.map(|it| Usage::new(it.saturating_sub(request.already_matched), 0, None));
        let one = |name: &&String| {
            let read = self.reservations().iter().find(|it| it.name == **name);
            let reservation = read.cloned().unwrap_or_else(|| Reservation::promised(name, request));
            let usage = reservation.usage.filter(|_| self.is_delivered()).or(promised);
            Reservation { usage, ..reservation }
        };
        names.iter().map(one).collect()
    }

    /// What the idle VMs or chips cost in an hour. A standing reservation has no known price.
    pub fn idle_per_hour(&self) -> Option<Usd> {
        self.status()?.hourly_price.as_ref()?.amount.times(self.usage()?.idle())
    }

    /// The health of delivered capacity, which is `HEALTHY` only if no reservation says otherwise.
    pub fn health(&self) -> Option<&str> {
        let known = self.reservations().iter().filter_map(|it| it.health.as_deref());
        known.max_by_key(|health| *health != "HEALTHY").filter(|_| self.is_delivered())
    }

    /// The soonest maintenance that is planned for any of the reservations.
    pub fn maintenance(&self) -> Option<Maintenance> {
        let planned = self.reservations().iter().filter_map(|it| it.maintenance);
        planned.min_by_key(|maintenance| maintenance.start.unwrap_or(Time::MAX_UTC))
    }

    /// A sort key that puts live capacity first, then drafts, then what has ended. Each group is in
    /// the order of its next deadline, start or end.
    pub fn urgency(&self, now: Time) -> impl Ord + use<> {
        let deadline = self.status().and_then(|status| Some(status.deadline?.at));
        let times = [self.start(), self.end(), deadline].into_iter().flatten();
        let next = times.filter(|time| *time > now).min();
        let is_draft = self.status().is_some_and(|status| status.stage == Stage::Draft);
        (!self.is_live(), is_draft, next.unwrap_or(Time::MAX_UTC))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::catalog::Catalog;
    use crate::domain::compute::request::Request;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_vm_of_a_reservation_is_in_one_row(
            [count, in_use, assured] in [0..20_u32, 0..20, 0..20],
            asked in prop::collection::vec(("FULFILLED|APPROVED|CANCELLED", 1..9_u32), 0..4),
        ) {
            let project = "lab".parse::<Project>().unwrap();
            let catalog = Catalog::built_in();
            let status = |(state, count)| {
                let reservation_name = Some("pool".into());
                let request =
                    Request { state, count: Some(count), reservation_name, ..Request::default() };
                Status::new(project.clone(), request, &catalog, Time::UNIX_EPOCH)
            };
            let whole = Usage::new(count, in_use, Some(assured));
            let pool = Reservation { name: "pool".into(), usage: Some(whole), ..Default::default() };
            let rows = share_out(&project, asked.into_iter().map(status).collect(), vec![pool]);
            let sum = rows.iter().filter_map(Capacity::usage).fold(Usage::new(0, 0, Some(0)), Usage::and);
            prop_assert_eq!((sum.in_use, sum.idle()), (whole.in_use, whole.idle()));
        }
    }
}
