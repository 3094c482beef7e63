//! Shows what a purchase commits to, and asks.

use super::review;
use crate::api::Call;
use crate::cli::output::Output;
use crate::context::Context;
use crate::domain::purchase::neighbours::Neighbours;
use crate::domain::purchase::plan::Part;
use crate::domain::search::need::Need;
use crate::domain::values::names::Name;
use crate::domain::values::time::Time;
use crate::error::{Error, Result};
use crate::ui::is_yes;
use crate::workflow::purchase::buyer::Briefing;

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

    /// Which of these parts may be bought, if any. The first is the best.
    pub fn choose(
        self,
        name: &Name,
        parts: &[Part],
        need: &Need,
        briefing: &Briefing,
        context: &Context,
    ) -> Option<usize> {
        let places = shortlist(parts, context.now());
        let choices = Vec::from_iter(places.iter().map(|at| std::slice::from_ref(&parts[*at])));
        if self == Self::ToBeAsked && choices.len() > 1 {
            list(&choices, context);
        }
        self.ask(name, &choices, Some(need), briefing, context).map(|chosen| places[chosen])
    }

    /// Whether all these parts of a booking may be bought.
    pub fn agree(
        self,
        name: &Name,
        parts: &[Part],
        briefing: &Briefing,
        context: &Context,
    ) -> bool {
        let mut parts = parts.to_vec();
        parts.sort_by_key(|part| part.offer.window.start);
        self.ask(name, &[&parts], None, briefing, context).is_some()
    }

    fn ask(
        self,
        name: &Name,
        choices: &[&[Part]],
        need: Option<&Need>,
        briefing: &Briefing,
        context: &Context,
    ) -> Option<usize> {
        let question = match choices {
            [[_]] => "Buy it? [y/N]".to_owned(),
            [_] => "Buy all of it? [y/N]".to_owned(),
            _ => format!("Buy it? [y/N] Or type 1 to {} to see that offer:", choices.len()),
        };
        let mut chosen = 0;
        loop {
            let shown = context.now();
            show(name, choices[chosen], need, &briefing.neighbours, context);
            let shortages = choices[chosen]
                .iter()
                .flat_map(|it| it.shortages(&briefing.quotas, context.catalog()));
            shortages.for_each(|shortage| context.ui.warn(shortage.to_string()));
            if self != Self::ToBeAsked {
                return (self == Self::Given).then_some(0);
            }
            let answer = context.ui.ask(&question);
            let number = answer.parse().ok().filter(|number| (1..=choices.len()).contains(number));
            if let Some(number) = number {
                chosen = number - 1;
            } else if !is_yes(&answer) {
                return None;
            } else if terms_hold(choices[chosen], shown, context) {
                return Some(chosen);
            }
        }
    }

    /// How a run ends that could not ask whether to buy these parts. A "no" has a receipt instead.
    pub fn end_unasked(self, parts: &[Part], output: &Output, context: &Context) -> Option<Result> {
        let catalog = context.catalog();
        let now = context.now();
        let insert = |part: &Part| {
            Ok(Call::insert(&context.check(|problems| part.check(catalog, now, problems))?))
        };
        match self {
            Self::Missing => Some(Err(Self::missing())),
            Self::DryRun => {
                let calls = parts.iter().map(insert);
                Some(calls.collect::<Result<Vec<_>>>().and_then(|calls| output.dry_run(&calls)))
            }
            Self::Given | Self::ToBeAsked => None,
        }
    }

    pub fn missing() -> Error {
        Error::usage("nobody can be asked, so nothing was bought")
            .hint("--yes consents to the purchase (--quiet does not), and --max-cost caps it")
    }
}

/// A yes is for the terms that were shown, and the right to cancel can pass while the prompt waits.
fn terms_hold(parts: &[Part], shown: Time, context: &Context) -> bool {
    let now = context.now();
    let holds = parts.iter().all(|part| part.offer.cancel_by(now) >= part.offer.cancel_by(shown));
    if !holds {
        context.ui.say("The terms have changed while the question was open.");
    }
    holds
}

/// The places of the best few parts, with an unknown price last. The best that can be
/// cancelled is always among them.
fn shortlist(parts: &[Part], now: Time) -> Vec<usize> {
    let mut places = Vec::from_iter(0..parts.len());
    // The first stays first, since it is what --yes buys.
    places[1..].sort_by_key(|at| parts[*at].offer.hourly_price.is_none());
    let can_cancel = |at: &usize| parts[*at].offer.cancel_by(now).is_some();
    if let Some(rank) = places.iter().position(can_cancel).filter(|rank| *rank >= MOST_CHOICES) {
        places[MOST_CHOICES - 1] = places[rank];
    }
    places.truncate(MOST_CHOICES);
    places
}

fn list(choices: &[&[Part]], context: &Context) {
    context.ui.end_progress();
    let offers = || choices.iter().map(|choice| &choice[0].offer);
    let zone_width = offers().map(|offer| offer.zone.len()).max().unwrap_or_default();
    let what_width = offers().map(|offer| offer.hardware.to_string().len()).max();
    let line = |number: &str, [zone, what, start, cost, cancel]: [&str; 5]| {
        let what = format!("{what:0$}", what_width.unwrap_or_default().max(8));
        context.ui.say(&format!(
            "  {number:1}  {zone:zone_width$}  {what}  {start:12}  {cost:>8}  {cancel}"
        ));
    };
    context.ui.say(&format!("The best offers (times are {}):", context.settings.timezone));
    line("", ["ZONE", "HARDWARE", "START", "COST", "CANCEL_BY"]);
    for (offer, number) in offers().zip(1..) {
        let cost = offer.cost().map_or("unknown".into(), |cost| cost.amount.to_string());
        let start = context.show_briefly(offer.window.start);
        let deadline = offer.cancel_by(context.now());
        let cancel = deadline.map_or("never".into(), |time| context.show_briefly(time));
        let what = offer.hardware.to_string();
        line(&number.to_string(), [&offer.zone, &what, &start, &cost, &cancel]);
    }
}

/// With the warnings of each request's own checks.
fn show(
    name: &Name,
    parts: &[Part],
    need: Option<&Need>,
    neighbours: &Neighbours,
    context: &Context,
) {
    let now = context.now();
    context.ui.end_progress();
    for part in parts {
        // The buyer checks again, and reports a refusal.
        drop(context.check(|problems| part.check(context.catalog(), now, problems)));
    }
    let mut fields = review::windows(parts, context);
    fields.extend(review::terms(parts, |part| part.offer.cancel_by(now), context));
    fields.extend(need.and_then(|need| review::waste(parts, need)));
    fields.extend(review::held(parts, neighbours, context));
    if let [Part { order, .. }] = parts
        && order.name != *name
    {
        fields.push(("Request", order.name.to_string()));
    }
    context.ui.say(&format!("To be booked as {name} in {}:", parts[0].order.project));
    review::lines(&fields).iter().for_each(|line| context.ui.say(line));
}
