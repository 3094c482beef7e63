//! Shows what a purchase commits to, and asks.

use crate::context::Context;
use crate::domain::plan::Purchase;
use crate::domain::problems::listed;
use crate::domain::request::Sharing;
use crate::domain::time::{Time, show_duration, show_time};
use crate::error::{Error, Result};
use crate::ui::is_yes;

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
        let purchase = &purchases[0];
        loop {
            let shown = context.now();
            show(purchase, context);
            if self != Self::ToBeAsked {
                return (self == Self::Given).then_some(0);
            } else if !is_yes(&context.ui.ask("Buy it? [y/N]")) {
                return None;
            } else if terms_hold([purchase], shown, context) {
                return Some(0);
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

/// With the warnings of the request's own checks.
pub fn show(purchase: &Purchase, context: &Context) {
    let (Purchase { order, offer }, now) = (purchase, context.now());
    context.ui.end_progress();
    // A refusal is reported by `execute`, which checks again.
    drop(context.check(|problems| purchase.check(context.catalog(), now, problems)));
    let cost = offer.cost.as_ref().map_or("unknown".into(), ToString::to_string);
    let cancel = match offer.cancel_by(now) {
        Some(deadline) => format!("until {}", show_time(deadline)),
        None => "never: it cannot be cancelled".into(),
    };
    let mut lines = vec![
        format!("To be booked as {} in {}:", order.name, order.project),
        format!("  What    {}", offer.hardware),
        format!("  Where   {}", offer.zone),
        format!("  When    {} ({})", offer.window, show_duration(offer.window.length())),
        format!("  Cost    {cost}, used or not"),
        format!("  Cancel  {cancel}"),
    ];
    if let Some(Sharing::Projects(projects)) = &order.options.sharing {
        lines.push(format!("  Shared  with {}", listed(projects)));
    }
    if let Some(name) = order.options.reservation_name.as_ref().filter(|name| **name != order.name)
    {
        lines.push(format!("  Use as  the reservation {name}"));
    }
    lines.iter().for_each(|line| context.ui.say(line));
}
