//! Decides whether a booking already meets a search, in which case `book` need not buy.

use super::booking::has_every_part;
use super::holdings::Holdings;
use super::mark::Mark;
use super::plan::{Part, Plan};
use super::receipt::{Outcome, Receipt};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::scope::Scope;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;
use crate::domain::search::need::{Bounds, MARGIN, Need};
use crate::domain::values::time::{Time, Window};

/// The parts of a live purchase that has the hardware and the length of the need, and is within its
/// places and its fixed dates. The list is empty if the booking has no such purchase.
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
        let is_met = requests.iter().any(|request| request.is_live(now))
            && has_every_part(&requests)
            && need.is_met_by(&requests)
            && outside(&requests, &need.scope, need.fixed).is_empty();
        if !is_met {
            return None;
        }
        let parts = requests.iter().map(|request| as_part(request, need, plan));
        let parts = parts.collect::<Option<Vec<_>>>()?;
        let is_open = requests.iter().any(|request| request.is_unconfirmed());
        let may_repeat = matches!(&parts[..], [only] if fits(only, need, catalog, now));
        (!is_open || may_repeat).then_some(parts)
    };
    let purchases = holdings.booking(&plan.order.name).purchases();
    purchases.into_iter().find_map(as_parts).unwrap_or_default()
}

/// Says whether a run of these parts, which are in the order of their windows, lies outside these
/// places or dates.
pub fn outside(parts: &[&Request], scope: &Scope, bounds: Bounds) -> Vec<Difference> {
    let is_in_place = |part: &&Request| part.zone.parse().is_ok_and(|zone| scope.includes(&zone));
    let windows = parts.iter().filter_map(|part| part.window);
    let whole = windows.reduce(|whole, next| Window { end: next.end, ..whole });
    Difference::failing([
        (parts.iter().all(is_in_place), Difference::OutsideScope),
        (whole.is_none_or(|whole| bounds.admit(whole)), Difference::OutsideBounds),
    ])
}

/// Adds [`Difference::OutsideBounds`] to each billed part that this run did not buy, if the booking
/// lies outside a bound that moves with the clock.
pub fn add_differences<S>(receipt: &mut Receipt<S>, need: &Need) {
    let held = Vec::from_iter(receipt.billed().map(|(_, part)| &part.request));
    let differences = outside(&held, &need.scope, need.bounds);
    for line in &mut receipt.lines {
        if let Outcome::Billed(part) = &mut line.outcome
            && !part.bought
        {
            part.differences.extend(&differences);
            part.differences.sort();
        }
    }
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

/// True if this search could have offered the part at `now`: its dates, notice and cost all fit.
fn fits(part: &Part, need: &Need, catalog: &Catalog, now: Time) -> bool {
    let offer = &part.offer;
    let soonest = now + need.notice(&offer.hardware, catalog) - MARGIN;
    let is_affordable = |cap| offer.cost().is_some_and(|cost| cost.amount <= cap);
    need.bounds.admit(offer.window)
        && offer.window.start >= soonest
        && need.max_cost.is_none_or(is_affordable)
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::super::cases::{NOW, Written, chips, day, holdings, plan};
    use super::super::entry::State::{Held, Sending};
    use super::*;
    use crate::domain::values::time::Range;

    fn parts(need: &Need, shown: &[&str], written: &[Written]) -> usize {
        parts_meeting(need, &plan(&[]), &holdings(shown, written), &Catalog::built_in(), NOW).len()
    }

    fn week() -> Need {
        Need { alternatives: vec![chips()], length: TimeDelta::days(7), ..Need::default() }
    }

    #[test]
    fn a_whole_live_purchase_of_the_hardware_and_length_meets_a_need() {
        let cases: &[(&[&str], &[Written], usize)] = &[
            (&["train"], &[], 1),
            (&["train-r2 b 40..47 1/1"], &[], 1),
            (&["train-r2"], &[(Held, 90, "train-r2 1/1")], 1),
            (&["train-1 -5..-2 1/2", "train-2 9..13 2/2"], &[], 2),
            (&["train-2 9..13 2/2"], &[(Held, 90, "train-1 -5..-2 1/2")], 2),
            (&[], &[(Sending, 5, "train 1/1")], 1),
            (&["train-1"], &[], 0),
            (&["train 10..18"], &[], 0),
            (&["train -9..-2"], &[], 0),
            (&["train CANCELLED"], &[], 0),
            (&["train-1 1/2"], &[], 0),
            (&["train-1 1..4 1/2", "train-2 9..13 train:q:2/2"], &[], 0),
            (&["train-1 1..4 1/2"], &[(Sending, 5, "train-2 9..13 2/2")], 0),
        ];
        for (shown, written, expected) in cases {
            assert_eq!(parts(&week(), shown, written), *expected, "{shown:?} {written:?}");
        }
    }

    #[test]
    fn places_and_fixed_dates_bind_what_is_held_and_every_flag_binds_a_repeat() {
        let from = |number| Bounds {
            start: Range { from: Some(day(number)), to: None },
            end_before: None,
        };
        let in_b = Scope { zones: ["us-east5-b".parse().unwrap()].into(), ..Scope::default() };
        for (flags, need, is_held, is_repeated) in [
            ("a date that fits", Need { bounds: from(10), fixed: from(10), ..week() }, true, true),
            ("a later date", Need { bounds: from(11), fixed: from(11), ..week() }, false, false),
            ("a later time from now", Need { bounds: from(11), ..week() }, true, false),
            ("another zone", Need { scope: in_b, ..week() }, false, false),
            ("a lower cap", Need { max_cost: "100".parse().ok(), ..week() }, true, false),
        ] {
            let held = parts(&need, &["train 1/1"], &[]);
            let repeated = parts(&need, &[], &[(Sending, 5, "train 1/1")]);
            assert_eq!((held == 1, repeated == 1), (is_held, is_repeated), "{flags}");
        }
    }
}
