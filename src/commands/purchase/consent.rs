//! Shows what a purchase commits to, and asks.

use crate::context::Context;
use crate::domain::plan::Purchase;
use crate::domain::problems::listed;
use crate::domain::time::{Time, show_duration, show_time};
use crate::error::{Error, Result};
use crate::ui::is_yes;

const MOST_CHOICES: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    Given,
    ToBeAsked,
    /// Nobody is there to ask.
    Missing,
    DryRun,
}

impl Consent {
    pub fn new(yes: bool, context: &Context) -> Result<Self> {
        let can_ask = context.ui.can_ask() && context.settings.allows_prompts()?;
        Ok(if context.settings.dry_run {
            Self::DryRun
        } else if yes {
            Self::Given
        } else if can_ask {
            Self::ToBeAsked
        } else {
            Self::Missing
        })
    }

    /// Which of these purchases may be made, if any. The first is the best.
    pub fn choose(self, purchases: &[Purchase], context: &Context) -> Option<usize> {
        if self != Self::ToBeAsked {
            show(&purchases[0], context);
            return (self == Self::Given).then_some(0);
        }
        let (choices, mut chosen) = (&purchases[..purchases.len().min(MOST_CHOICES)], 0);
        let mut question = "Buy it? [y/N]".to_owned();
        if choices.len() > 1 {
            list(choices, context);
            question += &format!(" Or type 1 to {} to see that offer:", choices.len());
        }
        loop {
            let shown = context.now();
            show(&choices[chosen], context);
            let answer = context.ui.ask(&question);
            if let Some(number) =
                answer.parse().ok().filter(|number| (1..=choices.len()).contains(number))
            {
                chosen = number - 1;
            } else if !is_yes(&answer) {
                return None;
            } else if terms_hold([&choices[chosen]], shown, context) {
                return Some(chosen);
            }
        }
    }

    /// The error for a purchase that was not agreed to.
    pub fn refusal(self) -> Error {
        if self != Self::Missing {
            return Error::failed("nothing was bought");
        }
        Error::usage("nobody can be asked, so nothing was bought")
            .hint("--yes consents to the purchase (--quiet does not), and --max-cost caps it")
    }
}

/// A yes is for the terms that were shown, and the right to cancel can pass while the prompt waits.
pub fn terms_hold<'a>(
    purchases: impl IntoIterator<Item = &'a Purchase>,
    shown: Time,
    context: &Context,
) -> bool {
    let now = context.now();
    let holds =
        purchases.into_iter().all(|one| one.offer.cancel_by(now) >= one.offer.cancel_by(shown));
    if !holds {
        context.ui.say("The terms have changed while the question was open.");
    }
    holds
}

fn list(choices: &[Purchase], context: &Context) {
    context.ui.end_progress();
    let offers = || choices.iter().map(|purchase| &purchase.offer);
    let zone_width = offers().map(|offer| offer.zone.len()).max().unwrap_or_default();
    let what_width = offers().map(|offer| offer.what().len()).max().unwrap_or_default();
    context.ui.say(&format!("The best offers (times are {}):", context.settings.timezone));
    for (offer, number) in offers().zip(1..) {
        let cost = offer.cost().map_or("unknown".into(), |cost| cost.amount.to_string());
        let start = context.show_briefly(offer.window.start);
        context.ui.say(&format!(
            "  {number}  {:zone_width$}  {:what_width$}  {start}  {cost:>8}",
            offer.zone,
            offer.what()
        ));
    }
}

/// With the warnings of the request's own checks.
pub fn show(purchase: &Purchase, context: &Context) {
    let (Purchase { order, offer }, now) = (purchase, context.now());
    context.ui.end_progress();
    // A refusal is reported by `execute`, which checks again.
    drop(context.check(|problems| purchase.check(context.catalog(), now, problems)));
    let cost = offer.cost().map_or("unknown".into(), |cost| cost.to_string());
    let rate = offer.rate().map(|rate| format!(", at {rate}")).unwrap_or_default();
    let cancel = match offer.cancel_by(now) {
        Some(deadline) => format!("until {}", show_time(deadline)),
        None => "never: it cannot be cancelled".into(),
    };
    let mut lines = vec![
        format!("To be booked as {} in {}:", order.name, order.project),
        format!("  What    {}{rate}", offer.what()),
        format!("  Where   {}", offer.zone),
        format!("  When    {} ({})", offer.window, show_duration(offer.window.length())),
        format!("  Cost    {cost}, used or not"),
        format!("  Cancel  {cancel}"),
    ];
    let projects = order.options.shared_projects();
    if !projects.is_empty() {
        lines.push(format!("  Shared  with {}", listed(projects)));
    }
    if let Some(name) = order.options.reservation_name.as_ref().filter(|name| **name != order.name)
    {
        lines.push(format!("  Use as  the reservation {name}"));
    }
    lines.iter().for_each(|line| context.ui.say(line));
}
