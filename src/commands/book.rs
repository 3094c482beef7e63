//! `book`

use clap::Args;
use serde_json::json;
use uuid::Uuid;

use super::Examples;
use super::flags::lock::Lock;
use super::flags::order::OrderFlags;
use super::flags::search::{SearchFlags, Waiting};
use super::offers::misses::nothing_found;
use super::output::Output;
use super::purchase::consent::Consent;
use super::purchase::report::{self, ReceiptRow};
use super::reservations::change::{announce, request_id, unprinted};
use crate::api::Call;
use crate::context::Context;
use crate::domain::need::Need;
use crate::domain::rules::Purpose;
use crate::error::{Error, Result};
use crate::workflow::book::{Booking, Ending};
use crate::workflow::execute::Terms;
use crate::workflow::receipt::{Held, Outcome};

const EXAMPLES: &str = "\
Examples:
  gcap book train --gpu=h200 --gpu-count=64 --duration=14d --dry-run
  gcap book train --tpu-version=V6E --chip-count=64 --duration=7d --regions=us \\
    --max-cost=25000 --cancellable --yes

The whole window is billed, used or not. It is safe to run again: if NAME is
live in any zone, nothing more is bought. In CI, add --once and --lock.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Book {
    #[command(flatten)]
    order: OrderFlags,
    /// Buy without asking. --quiet does not mean this
    #[arg(long, short)]
    yes: bool,
    /// Do not buy again if NAME was booked before, and was cancelled or has ended
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    lock: Lock,
    /// The request ID for the first window that is tried [default: a new one]
    #[arg(long, value_name = "UUID", value_parser = request_id)]
    request_id: Option<Uuid>,
    #[command(flatten)]
    search: SearchFlags,
    #[command(flatten)]
    waiting: Waiting,
}

impl Book {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "yaml")?;
        let (consent, claims) =
            (Consent::new(self.yes, context)?, self.lock.store(&context.settings)?);
        let (project, need, mut order) =
            self.search.resolve(context, Purpose::Buy, Need::default(), |project, problems| {
                self.order.resolve(project, problems)
            })?;
        order.request_id = self.request_id;
        if consent == Consent::Missing && self.waiting.wait_for_capacity.is_some() {
            return Err(consent.refusal());
        }

        let booking = Booking {
            need: &need,
            order: order.clone(),
            terms: Terms {
                max_cost: need.max_cost,
                skip_validation: context.settings.skip_validation,
                claims: &claims,
                need: Some(&need),
                excused: Vec::new(),
            },
            may_repeat: !self.once,
            consent: &|purchases| consent.choose(purchases, context),
        };
        match context.online(async |job| booking.run(job, self.waiting.schedule(job)).await)? {
            Ending::Executed(Outcome::Bought(held)) => print(&held, true, &need, &output, context),
            Ending::Executed(Outcome::AlreadyHeld(held)) => {
                print(&held, false, &need, &output, context)
            }
            Ending::Executed(Outcome::Lost(loss)) => Err(report::loss(loss, &order, context)),
            Ending::Executed(Outcome::Unknown(change, why)) => {
                Err(Error::unsettled(&change, &why, &context.settings.invocation))
            }
            Ending::NoConsent(purchase) if consent == Consent::DryRun => {
                let request = context
                    .check(|problems| purchase.check(context.catalog(), context.now(), problems))?;
                output.dry_run(&[Call::insert(&request)])
            }
            Ending::NoConsent(_) => Err(consent.refusal()),
            Ending::NothingFound(market) => Err(nothing_found(&market, &need, &project, context)),
            Ending::AllLost => {
                Err(Error::failed("nothing was bought: no window on offer could be had"))
            }
        }
    }
}

/// The request first and the summary after it, so that the summary stays on the screen.
fn print(held: &Held, bought: bool, need: &Need, output: &Output, context: &Context) -> Result {
    let (Held { id, resource, .. }, invocation) = (held, &context.settings.invocation);
    let hardware = resource.holding(context.catalog()).hardware;
    let alternative = need
        .alternatives
        .iter()
        .find(|one| hardware.as_ref().is_some_and(|it| it.is_same_as(&one.hardware)));
    let cost = alternative.and_then(|one| one.cost(need.length));
    let mut request = resource.0.clone();
    request["receipt"] = json!(ReceiptRow::new(held, bought, cost.as_ref(), context));
    let printed = output.one(request);

    context.ui.note(if bought {
        format!("Booked {id}.")
    } else {
        format!("{id} is booked already; nothing was bought.")
    });
    announce(resource, context);
    report::warn_of_differences(held, context);
    if let Some(error) = report::duplicates(held, context) {
        return Err(error);
    }
    context.ui.note(if bought && context.settings.demo {
        format!("The demo forgets this; `{}` shows its own requests.", invocation.command("status"))
    } else {
        format!("To use it: {}", invocation.command(&format!("status {}", id.name)))
    });
    printed.map_err(|error| unprinted(error, id, invocation))
}
