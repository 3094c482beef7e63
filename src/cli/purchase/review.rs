//! What a purchase commits to, in the words of the prompt, a plan's summary and a pull request.

use chrono::TimeDelta;

use crate::cli::search::offers::idle;
use crate::context::Context;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::purchase::neighbours::Neighbours;
use crate::domain::purchase::plan::{self, Part};
use crate::domain::search::need::Need;
use crate::domain::values::money::Quote;
use crate::domain::values::problems::listed;
use crate::domain::values::time::{Time, show_duration, show_roughly};
use crate::ui::wrap;

/// A label, and what is said under it.
pub type Field = (&'static str, String);

pub fn lines(fields: &[Field]) -> Vec<String> {
    fields.iter().flat_map(|(label, text)| wrap(&format!("  {label:8}"), text)).collect()
}

/// The hardware, and the place and window of each part.
pub fn windows(parts: &[Part], context: &Context) -> Vec<Field> {
    let offer = &parts[0].offer;
    let rate = offer.rate().map(|rate| format!(", at {rate}")).unwrap_or_default();
    let mut fields = vec![("What", offer.what() + &rate)];
    for Part { order, offer, .. } in parts {
        let when = context.show_window(offer.window);
        match parts {
            [_] => fields.extend([("Where", offer.zone.to_string()), ("When", when)]),
            _ => fields.push(("Part", format!("{} in {}, {when}", order.name, offer.zone))),
        }
    }
    fields
}

/// `cancel_by` gives the deadline that a part is shown with.
pub fn terms(
    parts: &[Part],
    cancel_by: impl Fn(&Part) -> Option<Time>,
    context: &Context,
) -> Vec<Field> {
    let length: TimeDelta = parts.iter().map(|part| part.offer.window.length()).sum();
    let length = show_duration(length);
    let cost = match plan::total(parts) {
        Some(Quote { amount, source }) => {
            format!("about {amount} for {length} at {source}, used or not")
        }
        None => format!("unknown; all {length} are billed, used or not"),
    };
    let mut fields = vec![("Cost", cost)];

    let locked = Vec::from_iter(parts.iter().filter(|part| cancel_by(part).is_none()).cloned());
    let cancel = match parts.iter().filter_map(&cancel_by).min() {
        None if parts.len() == 1 => "never: it cannot be cancelled".into(),
        Some(deadline) if locked.is_empty() => {
            format!("until {}, if bought now", context.show_time(deadline))
        }
        _ => {
            let names = listed(locked.iter().map(|part| &part.order.name));
            let cost = plan::total(&locked).map(|cost| format!(": about {}", cost.amount));
            format!("{names} cannot be cancelled{}", cost.unwrap_or_default())
        }
    };
    fields.push(("Cancel", cancel));

    let projects = parts[0].order.options.shared_projects();
    if !projects.is_empty() {
        fields.push(("Shared", format!("with {}", listed(projects))));
    }
    let renamed = parts.iter().filter_map(|Part { order, .. }| {
        order.options.reservation_name.as_ref().filter(|name| **name != order.name)
    });
    fields.extend(renamed.map(|name| ("Use as", format!("the reservation {name}"))));
    if parts.len() > 1 {
        fields.extend(splitting(locked.len()));
    }
    fields
}

/// What else the project holds of the model on the same days, which may be all that is needed.
pub fn held(parts: &[Part], neighbours: &Neighbours, context: &Context) -> Option<Field> {
    const MOST_NAMED: usize = 3;
    let all = neighbours.during(parts);
    let mut words = Vec::from_iter(all.iter().take(MOST_NAMED).map(|it| briefly(it, context)));
    words.extend((all.len() > MOST_NAMED).then(|| format!("{} more", all.len() - MOST_NAMED)));
    (!words.is_empty()).then(|| ("Held", format!("on these days already: {}", words.join("; "))))
}

/// `vision (64x V6E in us-east5-a, Jan 10 to Jan 17)`
fn briefly(capacity: &Capacity, context: &Context) -> String {
    let count = capacity.count().map(|count| format!("{count}x ")).unwrap_or_default();
    let model = capacity.model().unwrap_or_default();
    let dates = match capacity.start().zip(capacity.end()) {
        Some((start, end)) => format!(", {} to {}", context.show_day(start), context.show_day(end)),
        None => String::new(),
    };
    format!("{} ({count}{model} in {}{dates})", capacity.name(), capacity.zone())
}

/// There is none where the windows fit the work.
pub fn waste(parts: &[Part], need: &Need) -> Option<Field> {
    let offers = Vec::from_iter(parts.iter().map(|part| &part.offer));
    Some(("Idle", idle::in_booking(&offers, need)?))
}

pub fn gaps(parts: &[Part]) -> Field {
    let gap = |pair: &[Part]| {
        let gap = pair[1].offer.window.start - pair[0].offer.window.end;
        (!gap.is_zero()).then(|| format!("{} before {}", show_roughly(gap), pair[1].order.name))
    };
    let gaps = listed(parts.windows(2).filter_map(gap));
    ("Gaps", if gaps.is_empty() { "none".into() } else { gaps })
}

fn splitting(locked: usize) -> [Field; 2] {
    // The last purchase never has to be undone.
    let undo = if locked > 1 {
        "if a part is lost, not everything can be undone: one that cannot be cancelled may stay held"
    } else {
        "if a part is lost the others are cancelled, which takes the permission \
         compute.futureReservations.cancel"
    };
    [
        ("VMs", "end with each part; make them again, and resume from a checkpoint".into()),
        ("Undo", undo.into()),
    ]
}
