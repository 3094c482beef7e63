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
use crate::context::Context;
use crate::domain::hardware::Hardware;
use crate::domain::lifecycle::cancel_deadline;
use crate::domain::limits;
use crate::domain::money::Usd;
use crate::domain::names::{Id, Name, Project};
use crate::domain::problems::{Problems, listed};
use crate::domain::request::{Checked, RequestOptions, Sharing};
use crate::domain::rules::{self, Purpose};
use crate::domain::search::Search;
use crate::domain::time::{show_duration, show_time};
use crate::error::{Error, Result};
use crate::workflow::book::{Booked, Order, Stop};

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
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,
    /// The request ID for the first window that is tried [default: a new one]
    #[arg(long, value_name = "UUID", value_parser = request_id)]
    request_id: Option<Uuid>,
    #[command(flatten)]
    wanted: SearchFlags,
}

impl Book {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::new(context, "yaml")?;
        let dry_run = context.options.dry_run;
        let can_ask =
            context.ui.can_ask() && context.config.switch("core/disable_prompts")? != Some(true);
        let (project, search, (name, options)) =
            self.wanted.resolve(context, Purpose::Buy, |project, problems| {
                self.options(project, problems)
            })?;
        let affordable = context.check(|problems| self.affordable(&search, problems))?;
        if self.wanted.wait_for_capacity.is_some() && !(self.yes || can_ask || dry_run) {
            return Err(no_consent());
        }

        let agrees = |request: &Checked| {
            context.ui.end_progress();
            self.commitment(request, context).iter().for_each(|line| context.ui.say(line));
            !dry_run && (self.yes || (can_ask && context.ui.confirm("Buy it?")))
        };
        let outcome = context.online(async |api| {
            let order = Order {
                api,
                project: project.clone(),
                name: name.clone(),
                wanted: &search,
                search: &affordable,
                options,
                skip_validation: context.options.skip_validation,
                request_id: self.request_id,
                agrees: &agrees,
                report: context,
            };
            order.book(self.wanted.schedule(api)).await
        })?;

        let Booked { id, resource, is_new } = match outcome {
            Ok(booked) => booked,
            Err(Stop::NotAgreed(request)) if dry_run => {
                return output.dry_run(&[Call::insert(&request)]);
            }
            Err(Stop::NotAgreed(_)) if !can_ask => return Err(no_consent()),
            Err(Stop::NothingFound(survey)) => {
                return Err(nothing_found(survey, &affordable, &project, context));
            }
            Err(stop) => return Err(explain(stop, &name, context.program())),
        };
        context.ui.note(if is_new {
            format!("Booked {id}.")
        } else {
            format!("{id} is booked already; nothing was bought.")
        });
        announce(&resource, context);
        context.ui.note(format!("To use it: {} status {name}", context.program()));
        output.one(resource.0).map_err(|error| unprinted(error, &id, context.program()))
    }

    fn options(
        &self,
        project: Option<&Project>,
        problems: &mut Problems,
    ) -> Option<(Name, RequestOptions)> {
        let name = self.name.parse::<Name>().map_err(|rule| problems.refuse(&self.name, rule)).ok();
        let shared = self.share_with.as_ref().map(|list| problems.parse_all("--share-with", list));
        rules::sharing(project, shared.as_deref().unwrap_or_default(), problems);
        let reservation_name = match &self.reservation_name {
            Some(given) => problems.parse("--reservation-name", given),
            None => name.as_ref().map(|name| name.shortened(limits::RESERVATION_NAME_LENGTH)),
        };
        let (description, sharing) = (self.description.clone(), shared.map(Sharing::Projects));
        Some((
            name?,
            RequestOptions { reservation_name, description, sharing, ..RequestOptions::default() },
        ))
    }

    /// The cost depends on the hardware and the length alone, so the cap needs no search.
    fn affordable(&self, search: &Search, problems: &mut Problems) -> Option<Search> {
        let Some(cap) = self.max_cost else { return Some(search.clone()) };
        let cost = |hardware: &Hardware| self.wanted.cost(hardware, search.length);
        let (hardware, dear): (Vec<_>, _) = search
            .hardware
            .iter()
            .cloned()
            .partition(|hardware| cost(hardware).is_some_and(|cost| cost <= cap));
        for over in &dear {
            let flag = format!("--max-cost={}", cap.dollars());
            let rule = match cost(over) {
                Some(cost) => {
                    format!("{over} for {} costs about {cost}", show_duration(search.length))
                }
                None => {
                    format!("the price of {} is unknown; give it with --hourly-price", over.model())
                }
            };
            if hardware.is_empty() {
                problems.refuse(flag, rule)
            } else {
                problems.warn(flag, rule)
            }
        }
        Some(Search { hardware, ..search.clone() })
    }

    fn commitment(&self, request: &Checked, context: &Context) -> Vec<String> {
        let (Id { project, zone, name }, window, now) =
            (request.id(), request.window(), context.now());
        let length = window.length();
        let cost = match (
            request.hardware().and_then(|it| self.wanted.cost(it, length)),
            self.wanted.hourly_price,
        ) {
            (Some(cost), Some(_)) => format!("about {cost} at your price"),
            (Some(cost), None) => format!("about {cost} at the list price of {}", limits::AS_OF),
            (None, _) => "unknown".into(),
        };
        let cancel = cancel_deadline(window.start, Some(now), now);
        let mut lines = vec![
            format!("To be booked as {name} in {project}:"),
            format!("  What    {}", listed(request.hardware())),
            format!("  Where   {zone}"),
            format!("  When    {window} ({})", show_duration(length)),
            format!("  Cost    {cost}, used or not"),
            cancel.map_or("  Cancel  never: it cannot be cancelled".into(), |deadline| {
                format!("  Cancel  until {}", show_time(deadline.at))
            }),
        ];
        if let Some(Sharing::Projects(projects)) = &request.options.sharing {
            lines.push(format!("  Shared  with {}", listed(projects)));
        }
        lines
    }
}

fn no_consent() -> Error {
    Error::usage("nobody can be asked, so nothing was bought")
        .hint("--yes consents to the purchase (--quiet does not), and --max-cost caps it")
}

fn explain(stop: Stop, name: &Name, program: &str) -> Error {
    let unsure = format!("nothing was bought, as {name} may be booked already");
    match stop {
        Stop::Change(pending, failure) => Verb::Create.explain(&pending, failure, program),
        Stop::Unlisted(error) => Error::from(error).context(unsure),
        Stop::Unreachable(zones) => Error::unreachable(&zones).context(unsure),
        Stop::Differs(held) => {
            Error::failed(format!("nothing was bought: {name} is live already, and differs"))
                .details([held.summary()])
                .hint("to buy this as well, choose another name")
        }
        Stop::AllLost => Error::failed("nothing was bought: no window on offer could be had"),
        Stop::NotAgreed(_) | Stop::NothingFound(_) => Error::failed("nothing was bought"),
    }
}
