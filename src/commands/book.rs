//! `book`

use clap::Args;
use uuid::Uuid;

use super::Examples;
use super::find::nothing_found;
use super::flags::search::SearchFlags;
use super::flags::values::List;
use super::output::Output;
use super::reservations::change::{Verb, announce, request_id, unprinted};
use crate::api::Call;
use crate::context::{Context, Settings, describe_loss};
use crate::domain::lifecycle::cancel_deadline;
use crate::domain::limits;
use crate::domain::money::Usd;
use crate::domain::names::{Name, Project};
use crate::domain::plan::{Order, Purchase};
use crate::domain::problems::{Field, Problems, listed};
use crate::domain::request::{RequestOptions, Sharing};
use crate::domain::rules::{self, Purpose};
use crate::domain::time::{Time, show_duration, show_time};
use crate::error::{Error, Result};
use crate::suggestion::Invocation;
use crate::workflow::book::{Booking, Ending};
use crate::workflow::execute::{Loss, Outcome, Terms};

const EXAMPLES: &str = "\
Examples:
  gcap book train --machine-type=a3-ultragpu-8g --vm-count=8 --duration=14d --dry-run
  gcap book train --tpu-version=V6E --chip-count=64 --duration=7d --regions=us \\
    --max-cost=25000 --yes

The whole window is billed, used or not. It is safe to run again: if NAME is live in any zone,
nothing more is bought.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Book {
    /// A name for the request
    name: String,
    /// Buy without asking. --quiet does not mean this
    #[arg(long, short)]
    yes: bool,
    /// Refuse a window whose estimated cost is higher, or unknown
    #[arg(long, value_name = "USD")]
    max_cost: Option<Usd>,
    /// The name that VMs will use for the reservation [default: NAME]
    #[arg(long, value_name = "NAME")]
    reservation_name: Option<String>,
    /// Other projects that may use the capacity
    #[arg(long, value_name = "PROJECT,...")]
    share_with: Option<List>,
    /// A note of your own
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The request ID for the first window that is tried [default: a new one]
    #[arg(long, value_name = "UUID", value_parser = request_id)]
    request_id: Option<Uuid>,
    #[command(flatten)]
    search: SearchFlags,
}

impl Book {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "yaml")?;
        let Settings { dry_run, skip_validation, ref invocation, .. } = context.settings;
        let can_ask = context.ui.can_ask() && context.settings.allows_prompts()?;
        let (project, mut need, order) =
            self.search.resolve(context, Purpose::Buy, |project, problems| {
                self.order(project, problems)
            })?;
        need.max_cost = self.max_cost;
        context.check(|problems| {
            need.check_cost(problems);
            Some(())
        })?;
        if self.search.wait_for_capacity.is_some() && !(self.yes || can_ask || dry_run) {
            return Err(no_consent());
        }

        let consents = |purchase: &Purchase| {
            context.ui.end_progress();
            commitment(purchase, context.now()).iter().for_each(|line| context.ui.say(line));
            !dry_run && (self.yes || (can_ask && context.ui.confirm("Buy it?")))
        };
        let name = order.name.clone();
        let terms = Terms { max_cost: self.max_cost, skip_validation, need: &need };
        let booking = Booking { order, terms, consents: &consents };
        let outcome = match context
            .online(async |job| booking.run(job, self.search.schedule(job)).await)?
        {
            Ending::Executed(outcome) => outcome,
            Ending::NoConsent(purchase) if dry_run => {
                let request =
                    purchase.check(context.catalog(), context.now(), &mut Problems::new(true));
                return output.dry_run(&Vec::from_iter(request.as_ref().map(Call::insert)));
            }
            Ending::NoConsent(_) if !can_ask => return Err(no_consent()),
            Ending::NoConsent(_) => return Err(Error::failed("nothing was bought")),
            Ending::NothingFound(market) => {
                return Err(nothing_found(&market, &need, &project, context));
            }
            Ending::AllLost => {
                return Err(Error::failed("nothing was bought: no window on offer could be had"));
            }
        };
        let (headline, id, resource) = match outcome {
            Outcome::Bought(id, resource) => (format!("Booked {id}."), id, resource),
            Outcome::AlreadyHeld(id, resource) => {
                (format!("{id} is booked already; nothing was bought."), id, resource)
            }
            Outcome::Lost(loss) => return Err(explain(loss, &name, invocation)),
            Outcome::Unknown(change, why) => {
                return Err(Error::unsettled(&change, &why, invocation));
            }
        };
        context.ui.note(headline);
        announce(&resource, context);
        context.ui.note(format!("To use it: {}", invocation.command(&format!("status {name}"))));
        output.one(resource.0).map_err(|error| unprinted(error, &id, invocation))
    }

    fn order(&self, project: Option<&Project>, problems: &mut Problems) -> Option<Order> {
        let name =
            self.name.parse::<Name>().map_err(|rule| problems.refuse(&*self.name, rule)).ok();
        let shared =
            self.share_with.as_ref().map(|list| problems.parse_all(Field::SharedProjects, list));
        rules::sharing(project, shared.as_deref().unwrap_or_default(), problems);
        let reservation_name = match &self.reservation_name {
            Some(given) => problems.parse(Field::ReservationName, given),
            None => name.as_ref().map(|name| name.shortened(limits::RESERVATION_NAME_LENGTH)),
        };
        let (description, sharing) = (self.description.clone(), shared.map(Sharing::Projects));
        let options =
            RequestOptions { reservation_name, description, sharing, ..Default::default() };
        Some(Order { project: project?.clone(), name: name?, options, request_id: self.request_id })
    }
}

fn commitment(Purchase { order, offer }: &Purchase, now: Time) -> Vec<String> {
    let window = offer.window;
    let cost = offer.cost.as_ref().map_or("unknown".into(), ToString::to_string);
    let cancel = match cancel_deadline(window.start, Some(now), now) {
        Some(deadline) => format!("until {}", show_time(deadline.at)),
        None => "never: it cannot be cancelled".into(),
    };
    let mut lines = vec![
        format!("To be booked as {} in {}:", order.name, order.project),
        format!("  What    {}", offer.hardware),
        format!("  Where   {}", offer.zone),
        format!("  When    {window} ({})", show_duration(window.length())),
        format!("  Cost    {cost}, used or not"),
        format!("  Cancel  {cancel}"),
    ];
    if let Some(Sharing::Projects(projects)) = &order.options.sharing {
        lines.push(format!("  Shared  with {}", listed(projects)));
    }
    lines
}

fn no_consent() -> Error {
    Error::usage("nobody can be asked, so nothing was bought")
        .hint("--yes consents to the purchase (--quiet does not), and --max-cost caps it")
}

fn explain(loss: Loss, name: &Name, invocation: &Invocation) -> Error {
    let unsure = format!("nothing was bought, as {name} may be booked already");
    match loss {
        Loss::Change(pending, failure) => Verb::Create.explain(&pending, failure, invocation),
        Loss::Unlisted(error) => Error::from(error).context(unsure),
        Loss::Unreachable(zones) => Error::unreachable(&zones).context(unsure),
        Loss::Differs(held) => {
            Error::failed(format!("nothing was bought: {name} is live already, and differs"))
                .details([held.summary()])
                .hint("to buy this as well, choose another name")
        }
        loss => Error::failed(describe_loss(&loss)).context("nothing was bought"),
    }
}
