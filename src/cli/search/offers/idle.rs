//! Says how much is wasted, where no window fits an amount of work closely.

use crate::domain::search::need::Need;
use crate::domain::search::offer::{Offer, total_cost};
use crate::domain::values::money::thousands;
use crate::domain::values::problems::counted;
use crate::ui::wrap;

/// For the windows of one booking.
pub fn in_booking(parts: &[&Offer], need: &Need) -> Option<String> {
    let share = need.waste_in(parts).share()?;
    let cost = total_cost(parts.iter().copied());
    let idle = cost.map(|cost| cost.dollars() * share / (1.0 + share));
    let idle = idle.map(|dollars| format!(", or about ${}", thousands(dollars.round() as u64)));
    Some(format!("billed for {} more than the work{}", percent(share), idle.unwrap_or_default()))
}

/// For a table of offers.
pub fn in_rows(offers: &[&Offer], need: &Need) -> Vec<String> {
    let share = |offer: &&'_ Offer| need.waste_in(&[offer]).share();
    let mut wasteful = Vec::from_iter(offers.iter().filter_map(|it| Some((share(it)?, *it))));
    wasteful.sort_by(|a, b| a.0.total_cmp(&b.0));
    let facts = match wasteful[..] {
        [] => return Vec::new(),
        [(_, only)] => {
            format!(
                "In {} the best is {}",
                only.zone,
                in_booking(&[only], need).unwrap_or_default()
            )
        }
        [(least, _), .., (most, _)] => {
            let mut range = vec![percent(least), percent(most)];
            range.dedup();
            let rows = counted(wasteful.len(), "row");
            format!("{rows} are billed for {} more than the work", range.join(" to "))
        }
    };
    wrap("", &format!("{facts}; no window there fits it better."))
}

/// Rounded up, so that a share past what is tolerated never reads as that very share.
fn percent(share: f64) -> String {
    let whole = (share * 100.0 - 1e-6).ceil();
    format!("{}%", thousands(whole as u64))
}
