//! What a plan comes to, in words.

use chrono::TimeDelta;

use crate::context::Context;
use crate::domain::money::Usd;
use crate::domain::need::Need;
use crate::domain::plan::{Plan, Purchase};
use crate::domain::planner::Splitting;
use crate::domain::problems::listed;
use crate::domain::time::{show_duration, show_roughly, show_time};
use crate::ui::wrap;
use crate::workflow::planning::Supply;

/// The total, the gaps, what cannot be cancelled, and what becomes of the VMs.
pub fn lines(plan: &Plan, context: &Context) -> Vec<String> {
    let (offers, now) = (plan.offers(), context.now());
    let length = show_duration(offers.iter().map(|offer| offer.window.length()).sum::<TimeDelta>());
    let finish = listed(offers.last().map(|last| show_time(last.window.end)));
    let mut lines = field(
        "Total",
        &format!("{} for {length}, used or not, ending {finish}", about(plan.total())),
    );

    let gap = |pair: &[Purchase]| {
        let gap = pair[1].offer.window.start - pair[0].offer.window.end;
        (!gap.is_zero()).then(|| format!("{} before {}", show_roughly(gap), pair[1].order.name))
    };
    let gaps = listed(plan.purchases.windows(2).filter_map(gap));
    if offers.len() > 1 {
        lines.extend(field("Gaps", if gaps.is_empty() { "none" } else { &gaps }));
    }

    let locked = plan.purchases.iter().filter(|part| part.offer.cancel_by(now).is_none());
    let locked = Plan { purchases: locked.cloned().collect() };
    let names = listed(locked.purchases.iter().map(|part| &part.order.name));
    let cancel = match offers.iter().filter_map(|offer| offer.cancel_by(now)).min() {
        Some(deadline) if names.is_empty() => {
            format!("all of it until {}, if bought now", show_time(deadline))
        }
        _ => format!("{names} cannot be cancelled: {}", about(locked.total())),
    };
    lines.extend(field("Cancel", &cancel));
    lines.extend(field("VMs", "end with each part; make them again, and resume from a checkpoint"));
    lines
}

/// What a run that is not split would come to.
pub fn single_window(supply: &Supply, need: &Need) -> Vec<String> {
    let single = supply.best(&Need { splitting: Splitting::default(), ..need.clone() });
    let text = match single.as_deref() {
        Some([one]) => format!(
            "the best single window is in {}, ending {}",
            one.zone,
            show_time(one.window.end)
        ),
        _ if supply.market.is_complete() => "no single window is long enough".into(),
        _ => return Vec::new(),
    };
    field("Whole", &text)
}

pub fn field(label: &str, text: &str) -> Vec<String> {
    wrap(&format!("{label:8}"), text)
}

fn about(cost: Option<Usd>) -> String {
    cost.map_or("an unknown cost".into(), |cost| format!("about {cost}"))
}
