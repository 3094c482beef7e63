//! `apply`

mod receipt;

use std::path::PathBuf;

use clap::Args;

use self::receipt::Account;
use super::Examples;
use super::flags::global::demo;
use super::flags::lock::Lock;
use super::flags::prices::Prices;
use super::output::Output;
use super::plan::file::PlanFile;
use super::plan::summary;
use super::purchase::consent::{Consent, terms_hold};
use crate::api::Call;
use crate::context::Context;
use crate::domain::money::Usd;
use crate::domain::need::Alternative;
use crate::domain::plan::{Plan, Purchase};
use crate::domain::problems::{Field, Problems, listed};
use crate::error::Result;
use crate::workflow::execute::{Terms, execute};
use crate::workflow::preflight;

const EXAMPLES: &str = "\
Examples:
  gcap plan train --gpu=h200 --gpu-count=128 --duration=45d --max-parts=3 \\
    --out=train.plan
  gcap apply train.plan --max-cost=1100000 --yes

It buys every window of the plan or none, and cancels what it bought if a part
is lost. It is safe to run again: only what is missing is bought.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Apply {
    /// What `gcap plan --out` saved
    file: PathBuf,
    /// Buy without asking. --quiet does not mean this
    #[arg(long, short)]
    yes: bool,
    /// Refuse a plan whose estimated total is higher, or unknown
    #[arg(long, value_name = "USD")]
    max_cost: Option<Usd>,
    /// US dollars an hour for one VM or chip. The file alone cannot lower a known price
    #[arg(long, value_name = "USD|MODEL=USD,...")]
    hourly_price: Option<Prices>,
    #[command(flatten)]
    lock: Lock,
}

impl Apply {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, receipt::TABLE)?.fitted();
        let (consent, claims) =
            (Consent::new(self.yes, context)?, self.lock.store(&context.settings)?);
        let file = PlanFile::read(&self.file)?;
        let plan = self.check(&file, context)?;
        if context.settings.demo {
            context.online.answer_with(demo(&context.clock, file.created_at));
        }

        let mut terms = Terms {
            max_cost: self.max_cost,
            skip_validation: context.settings.skip_validation,
            claims: &claims,
            need: None,
            excused: Vec::new(),
        };
        let parts = context
            .online(async |job| preflight::check(job, &plan, file.apply_by, &mut terms).await)?;
        let again =
            context.settings.invocation.in_project(&format!("plan {}", file.name), &file.project);
        let again = again.with_arguments(&file.flags).flag("out", self.file.display());
        let mut account = Account::after_preflight(&plan, parts, again, context)?;

        let missing = account.missing();
        if consent == Consent::DryRun {
            show(&missing, context);
            let check = |problems: &mut Problems| {
                let parts = missing
                    .buying_order(context.now())
                    .into_iter()
                    .map(|at| &missing.purchases[at]);
                parts
                    .map(|part| {
                        Some(Call::insert(&part.check(
                            context.catalog(),
                            context.now(),
                            problems,
                        )?))
                    })
                    .collect()
            };
            return output.dry_run(&context.check::<Vec<_>>(check)?);
        } else if !missing.purchases.is_empty() {
            if !agree(consent, &missing, context) {
                return Err(consent.refusal());
            }
            account.enter(context.online(async |job| execute(job, &missing, &terms).await)?);
            context.online(async |job| account.recheck_earlier_parts(job).await)?;
        }
        account.close(&output)
    }

    fn check(&self, file: &PlanFile, context: &Context) -> Result<Plan> {
        let reprice = |alternative: &mut Alternative, problems: &mut Problems| {
            if let Some(prices) = &self.hourly_price {
                prices.apply(std::slice::from_mut(alternative), problems);
            }
        };
        let plan = file.check(reprice, context)?;
        context.check(|problems| {
            if let Some(cap) = self.max_cost.filter(|cap| !plan.is_within(*cap)) {
                let total =
                    plan.total().map_or("is unknown; give --hourly-price".into(), |total| {
                        format!("is about {total}")
                    });
                problems.refuse(
                    Field::MaxCost.with(cap.dollars()),
                    format!("the plan's total {total}"),
                );
            }
            Some(plan)
        })
    }
}

fn agree(consent: Consent, plan: &Plan, context: &Context) -> bool {
    loop {
        let shown = context.now();
        show(plan, context);
        if consent != Consent::ToBeAsked {
            return consent == Consent::Given;
        } else if !context.ui.confirm("Buy all of it?") {
            return false;
        } else if terms_hold(&plan.purchases, shown, context) {
            return true;
        }
    }
}

fn show(plan: &Plan, context: &Context) {
    let Some(Purchase { order, offer }) = plan.purchases.first() else { return };
    let rate = offer.rate().map(|rate| format!(", at {rate}")).unwrap_or_default();
    let mut lines = vec![format!("To be booked in {}: {}{rate}", order.project, offer.what())];
    for Purchase { order, offer } in &plan.purchases {
        let reservation =
            order.options.reservation_name.as_ref().filter(|name| **name != order.name);
        let reservation =
            reservation.map(|name| format!(", as the reservation {name}")).unwrap_or_default();
        lines.push(format!("  {} in {}, {}{reservation}", order.name, offer.zone, offer.window));
    }
    lines.extend(summary::lines(plan, context));
    if !order.options.shared_projects().is_empty() {
        lines.extend(summary::field(
            "Shared",
            &format!("with {}", listed(order.options.shared_projects())),
        ));
    }
    // The last purchase never has to be undone.
    let locked =
        plan.offers().iter().filter(|offer| offer.cancel_by(context.now()).is_none()).count();
    if locked > 1 {
        let undo = "if a part is lost, not everything can be undone: one that cannot be \
                    cancelled may stay held";
        lines.extend(summary::field("Undo", undo));
    } else if plan.purchases.len() > 1 {
        let undo = "if a part is lost the others are cancelled, which takes the permission \
                    compute.futureReservations.cancel";
        lines.extend(summary::field("Undo", undo));
    }
    lines.iter().for_each(|line| context.ui.say(line));
}
