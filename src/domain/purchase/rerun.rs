//! Decides whether a booking already meets a search, in which case `book` need not buy.

use super::booking::has_every_part;
use super::holdings::Holdings;
use super::mark::Mark;
use super::plan::{Part, Plan};
use super::receipt::{Outcome, Receipt};
use crate::domain::catalog::Catalog;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;
use crate::domain::search::need::{MARGIN, Need};
use crate::domain::values::time::Time;

/// The parts of a live purchase that has the hardware and the length of the need. The list is empty
/// if the booking has no such purchase.
///
/// A purchase with an unconfirmed request counts only if it has one part and that part fits every
/// flag, since the run would send the insert again. Otherwise the run waits for the request.
pub fn parts_meeting(
    need: &Need,
    plan: &Plan,
    holdings: &Holdings,
    catalog: &Catalog,
    now: Time,
) -> Vec<Part> {
    let as_parts = |mut requests: Vec<&Request>| {
        requests.retain(|request| request.is_billed(now));
        let is_live = requests.iter().any(|request| request.is_live(now));
        if !is_live || !has_every_part(&requests) || !need.is_met_by(&requests) {
            return None;
        }
        let parts = requests.iter().map(|request| as_part(request, need, plan));
        let parts = parts.collect::<Option<Vec<_>>>()?;
        let is_open = requests.iter().any(|request| request.is_unconfirmed());
        let may_repeat =
            matches!(&parts[..], [only] if fits(only, requests[0], need, catalog, now));
        (!is_open || may_repeat).then_some(parts)
    };
    let purchases = holdings.booking(&plan.order.name).purchases();
    purchases.into_iter().find_map(as_parts).unwrap_or_default()
}

/// Adds [`Difference::OutsideScope`] and [`Difference::OutsideBounds`] to each billed part that
/// this run did not buy and that lies outside the places or the dates of this search.
pub fn add_differences<S>(receipt: &mut Receipt<S>, need: &Need) {
    for line in &mut receipt.lines {
        if let Outcome::Billed(part) = &mut line.outcome {
            part.differences.extend(differences(&part.request, need).filter(|_| !part.bought));
            part.differences.sort();
        }
    }
}

fn differences(request: &Request, need: &Need) -> impl Iterator<Item = Difference> + use<> {
    let is_in_place = request.zone.parse().is_ok_and(|zone| need.scope.includes(&zone));
    let is_in_time = request.window.is_none_or(|window| need.bounds.admit(window));
    let place = (!is_in_place).then_some(Difference::OutsideScope);
    place.into_iter().chain((!is_in_time).then_some(Difference::OutsideBounds))
}

fn as_part(request: &Request, need: &Need, plan: &Plan) -> Option<Part> {
    let hardware = request.hardware.as_ref()?;
    let alternative = need.sized_for(hardware)?;
    let order = match Mark::of(request) {
        Some(mark) if mark.parts > 1 => plan.order.part(mark.part)?,
        _ => plan.order.clone(),
    };
    Some(Part::new(order, alternative.offer(request.zone.parse().ok()?, request.window?)))
}

/// True if this search could have offered the part at `now`: its place, dates, notice and cost all
/// fit.
fn fits(part: &Part, request: &Request, need: &Need, catalog: &Catalog, now: Time) -> bool {
    let offer = &part.offer;
    let soonest = now + need.notice(&offer.hardware, catalog) - MARGIN;
    let is_affordable = |cap| offer.cost().is_some_and(|cost| cost.amount <= cap);
    differences(request, need).next().is_none()
        && offer.window.start >= soonest
        && need.max_cost.is_none_or(is_affordable)
}
