//! Weighs time against money, for a search by work.

use crate::context::Context;
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::values::money::thousands;
use crate::domain::values::time::show_roughly;
use crate::ui::wrap;

/// The soonest way to do the work beside the cheapest, by the very figures that the table shows.
pub fn soonest_and_cheapest(offers: &[&Offer], need: &Need, context: &Context) -> Vec<String> {
    let dollars = |offer: &Offer| offer.cost().map(|cost| cost.amount.whole_dollars());
    let soonest = offers.iter().min_by_key(|it| (it.window.end, dollars(it).unwrap_or(u64::MAX)));
    let priced = offers.iter().filter(|offer| dollars(offer).is_some());
    let cheapest = priced.min_by_key(|offer| (dollars(offer), offer.window.end));
    let Some(soonest) = soonest.filter(|_| need.work.is_some()) else { return Vec::new() };
    let line = |lead: &str, offer: &Offer| {
        let cost = offer.cost().map_or("an unknown cost".into(), |cost| cost.amount.to_string());
        let what = offer.briefly();
        let end = context.show_briefly(offer.window.end);
        wrap(lead, &format!("{what} in {}, done {end}, for {cost}.", offer.zone))
    };
    let Some(cheapest) = cheapest else { return line("Soonest: ", soonest) };
    if soonest == cheapest {
        return line("Soonest and cheapest: ", soonest);
    }
    let mut lines = [line("Soonest:  ", soonest), line("Cheapest: ", cheapest)].concat();
    let saving = || Some(thousands(dollars(soonest)? - dollars(cheapest)?));
    let wait = show_roughly(cheapest.window.end - soonest.window.end);
    lines.extend(saving().map(|saving| format!("{:10}Waiting {wait} longer saves ${saving}.", "")));
    lines
}
