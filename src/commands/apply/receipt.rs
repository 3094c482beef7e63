//! The account of an `apply`: a row for each part, and the exit status that they make together.

use serde::Serialize;

use crate::commands::offers::OfferRow;
use crate::commands::output::Output;
use crate::commands::purchase::report;
use crate::commands::reservations::change::unprinted;
use crate::context::Context;
use crate::domain::lifecycle::Holding;
use crate::domain::plan::{Plan, Purchase};
use crate::domain::time::rfc3339;
use crate::error::{Error, Exit, Result};
use crate::suggestion::Suggestion;
use crate::workflow::Job;
use crate::workflow::change::Failure;
use crate::workflow::preflight::{self, Part};
use crate::workflow::receipt::{Held, Loss, Outcome, Receipt};

pub const TABLE: &str = "table(name, zone, startTime.date('%b %d %H:%M', tz=CHOSEN):label=START, \
    estimatedCostUsd.format('${0:,}').yesno(no=unknown):label=COST:align=right, \
    cancelBy.date('%b %d %H:%M', tz=CHOSEN, undefined=-):label=CANCEL_BY, outcome)";

pub struct Account<'a> {
    entries: Vec<Entry<'a>>,
    /// The command that plans again.
    again: Suggestion,
    context: &'a Context,
}

struct Entry<'a> {
    purchase: &'a Purchase,
    outcome: Option<Outcome>,
    cancel: Option<std::result::Result<(), Failure>>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    offer: OfferRow<'a>,
    /// Whether this run bought it and holds it. Null where that is unknown.
    bought: Option<bool>,
    outcome: &'static str,
    differences: Vec<String>,
}

impl<'a> Account<'a> {
    /// Fails unless every part is held or on offer.
    pub fn after_preflight(
        plan: &'a Plan,
        parts: Vec<Part>,
        again: Suggestion,
        context: &'a Context,
    ) -> Result<Self> {
        let (mut entries, mut stale, mut failure) = (Vec::new(), Vec::new(), None);
        for (purchase, part) in plan.purchases.iter().zip(parts) {
            let (id, mut entry) = (purchase.id(), Entry { purchase, outcome: None, cancel: None });
            match part {
                Part::Missing => {}
                Part::Settled(outcome) => entry.outcome = Some(outcome),
                Part::TooLate => stale.push(format!("{id} is too close to its start")),
                Part::Gone => stale.push(format!("{id} is gone, or too close to its start")),
                Part::Unanswered(error) => {
                    failure = Some(
                        Error::from(error)
                            .context(format!("nothing was bought, as {id} could not be confirmed")),
                    )
                }
            }
            entries.push(entry);
        }
        let mut account = Self { entries, again, context };
        if let Some(error) = account.take_setback().or(failure) {
            return Err(account.with_held(error));
        } else if stale.is_empty() {
            return Ok(account);
        }
        let exit = if account.held().next().is_some() { Exit::Unwanted } else { Exit::NoCapacity };
        let error = Error::new(exit, "the plan is stale, so nothing was bought").details(stale);
        Err(account.with_held(error).hint(format!("plan again: {}", account.again)))
    }

    pub fn missing(&self) -> Plan {
        let missing = self.entries.iter().filter(|entry| entry.outcome.is_none());
        Plan { purchases: missing.map(|entry| entry.purchase.clone()).collect() }
    }

    /// Takes the receipt for [`Self::missing`].
    pub fn enter(&mut self, mut receipt: Receipt) {
        for (at, entry) in
            self.entries.iter_mut().filter(|entry| entry.outcome.is_none()).enumerate()
        {
            (entry.outcome, entry.cancel) =
                (receipt.outcomes.remove(&at), receipt.cancels.remove(&at));
        }
    }

    /// A part that another run bought may have been undone by it since. One that cannot be read
    /// again stands as it was last seen.
    pub async fn recheck_earlier_parts(&mut self, job: Job<'_>) {
        if self.entries.iter().any(|entry| matches!(entry.outcome, Some(Outcome::Unknown(..)))) {
            return;
        }
        for entry in &mut self.entries {
            if let Some(Outcome::AlreadyHeld(held)) = &entry.outcome
                && let Some(ended) = preflight::if_ended(job, &held.id).await
            {
                entry.outcome = Some(Outcome::Lost(Loss::BookedBefore(ended.into())));
            }
        }
    }

    pub fn close(mut self, output: &Output) -> Result {
        let context = self.context;
        let printed = output.rows(self.entries.iter().map(|entry| entry.row(context)));
        self.held().for_each(|held| report::warn_of_differences(held, context));
        if let Some(error) = self.take_setback() {
            return Err(self.after_setback(error));
        } else if let Some(error) = self.held().find_map(|held| report::duplicates(held, context)) {
            return Err(error);
        }
        let has_bought =
            self.entries.iter().any(|entry| matches!(entry.outcome, Some(Outcome::Bought(_))));
        context.ui.note(if has_bought {
            "The whole plan is booked."
        } else {
            "The plan is booked already; nothing was bought."
        });
        printed.map_err(|error| {
            unprinted(error, &self.entries[0].purchase.id(), &context.settings.invocation)
        })
    }

    /// The error for the first part that is lost or unknown.
    fn take_setback(&mut self) -> Option<Error> {
        let is_setback =
            |outcome: &mut Outcome| matches!(outcome, Outcome::Lost(_) | Outcome::Unknown(..));
        let (order, outcome) = self
            .entries
            .iter_mut()
            .find_map(|entry| Some((&entry.purchase.order, entry.outcome.take_if(is_setback)?)))?;
        match outcome {
            Outcome::Lost(loss @ (Loss::BookedBefore(_) | Loss::NameInUse(_))) => Some(
                report::loss(loss, order, self.context)
                    .hint("a plan is not bought once one of its parts has been cancelled"),
            ),
            Outcome::Lost(loss) => Some(report::loss(loss, order, self.context)),
            Outcome::Unknown(change, why) => {
                Some(Error::unsettled(&change, &why, &self.context.settings.invocation))
            }
            Outcome::Bought(_) | Outcome::AlreadyHeld(_) => None,
        }
    }

    fn after_setback(&self, mut error: Error) -> Error {
        if matches!(error.exit, Exit::Unsettled) {
            return self
                .with_held(error)
                .hint("nothing was undone; it is safe to apply the plan again");
        }
        error.message = error.message.replacen("nothing was bought", "a part was lost", 1);
        for Entry { purchase, cancel, .. } in &self.entries {
            match cancel {
                Some(Ok(())) => error
                    .details
                    .push(format!("{} was bought, and has been cancelled.", purchase.id())),
                Some(Err(failure)) => error.details.push(format!(
                    "{} was not seen to be cancelled: {}",
                    purchase.id(),
                    failure.words()
                )),
                None => {}
            }
        }
        let is_in_doubt = |entry: &Entry| matches!(entry.cancel, Some(Err(Failure::Unknown(_))));
        if self.entries.iter().any(|entry| entry.held().is_some() && !is_in_doubt(entry)) {
            error.exit = Exit::Unwanted;
        } else if self.entries.iter().any(is_in_doubt) && !matches!(error.exit, Exit::Unwanted) {
            error.exit = Exit::Unsettled;
        }
        let error = self.with_held(error);
        if self.entries.iter().any(|entry| entry.cancel.is_some()) {
            return error.hint(format!(
                "a cancelled part keeps its name, so plan under another, or delete it first: {}",
                self.again
            ));
        }
        error.hint(format!("plan again: {}", self.again))
    }

    fn held(&self) -> impl Iterator<Item = &Held> {
        self.entries.iter().filter_map(Entry::held)
    }

    /// Adds the parts that stay held.
    fn with_held(&self, error: Error) -> Error {
        let holding = |held: &Held| held.resource.holding(self.context.catalog());
        let holdings: Vec<Holding> = self.held().map(holding).collect();
        let error = error.details((!holdings.is_empty()).then_some("Still held:"));
        report::list_held(
            error,
            holdings.into_iter(),
            &self.entries[0].purchase.order.project,
            self.context,
        )
    }
}

impl Entry<'_> {
    fn held(&self) -> Option<&Held> {
        match (&self.outcome, &self.cancel) {
            (_, Some(Ok(()))) => None,
            (Some(Outcome::Bought(held) | Outcome::AlreadyHeld(held)), _) => Some(held),
            _ => None,
        }
    }

    fn row(&self, context: &Context) -> Row<'_> {
        let (bought, outcome) = match (&self.outcome, &self.cancel) {
            (_, Some(Ok(()))) => (Some(false), "cancelled"),
            (Some(Outcome::Bought(_)), _) => (Some(true), "bought"),
            (Some(Outcome::AlreadyHeld(_)), _) => (Some(false), "held"),
            (Some(Outcome::Lost(_)), _) => (Some(false), "lost"),
            (Some(Outcome::Unknown(..)), _) => (None, "unknown"),
            (None, _) => (Some(false), "skipped"),
        };
        let mut offer =
            OfferRow::new(&self.purchase.offer, context.now()).named(&self.purchase.order.name);
        let holding = self.held().map(|held| held.resource.holding(context.catalog()));
        offer.cancel_by =
            holding.and_then(|held| held.cancel_deadline(context.now())).map(|it| rfc3339(it.at));
        let differences = self.held().into_iter().flat_map(|held| &held.differences);
        Row { offer, bought, outcome, differences: differences.map(ToString::to_string).collect() }
    }
}
