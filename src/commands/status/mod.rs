//! `status`: what is held, as a table, a report on one request, or a calendar file.

mod calendar;
mod report;

use clap::Args;
use serde_json::{Value, json};

use super::Examples;
use super::flags::target::Target;
use super::flags::values::choice;
use super::output::{Output, Rows};
use crate::api::Call;
use crate::context::Context;
use crate::domain::choice::Consumer;
use crate::domain::hardware::Hardware;
use crate::domain::lifecycle::Holding;
use crate::domain::limits;
use crate::domain::money::Usd;
use crate::domain::names::Name;
use crate::domain::problems::listed;
use crate::domain::time::{Time, rfc3339, show_roughly};
use crate::error::{Error, Result};

const EXAMPLES: &str = "\
Examples:
  gcap status
  gcap status pretrain --for=gke
  gcap status --format=ics

--format=ics prints the windows and cancel deadlines as a calendar file.";

const TABLE: &str = "table(name, format('{0}x {1}', count, hardware):label=HARDWARE, \
    zone, state, next, cancelBy.date('%b %d %H:%M', tz=UTC, undefined=-):label=CANCEL_BY, \
    estimatedCostUsd.format('${0:,}').yesno(no=-):label=COST:align=right)";

const ERRS_EARLY: &str = "errs early, counted from creation";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Status {
    /// One request to explain: its name, path or URL
    name: Option<String>,
    /// Look in this zone only
    #[arg(long)]
    zone: Option<String>,
    /// The tool to show how to use it with [default: vm]
    #[arg(long = "for", value_name = "TOOL", value_parser = choice::<Consumer>())]
    #[arg(requires = "name")]
    consumer: Option<Consumer>,
    #[command(flatten)]
    rows: Rows,
}

impl Status {
    pub fn run(self, context: &Context) -> Result {
        let format = context.config.value("core/format");
        let as_calendar = format.as_ref().is_some_and(|format| format.eq_ignore_ascii_case("ics"));
        let output = Output::in_format(
            context,
            TABLE,
            &self.rows,
            format.as_deref().filter(|_| !as_calendar),
        )?
        .fitted();
        let target = Target::new(self.name.clone().unwrap_or_default(), self.zone.clone());
        let (project, zone, name): (_, _, Option<Name>) = context.check(|problems| {
            let zone = target.has_zone().then(|| target.zone(context, problems)).flatten();
            let name = self.name.as_ref().and_then(|_| target.name(str::parse, problems));
            Some((target.project(context, problems)?, zone, name))
        })?;
        let call = Call::list(&project, zone.as_ref());
        if context.options.dry_run {
            return output.dry_run(&[call]);
        }

        let mut listing = context.online(async |api| api.list(call, usize::MAX).await)??;
        let (now, mut ranked) = (context.now(), Vec::new());
        for resource in listing.drain() {
            let resource = resource?;
            if name.as_ref().is_some_and(|name| **name != *resource.name()) {
                continue;
            }
            let held = resource.holding();
            let mut row = row(&held, now);
            row["selfLink"] = resource.0["selfLink"].clone();
            if name.is_some() {
                report::add_advice(
                    &mut row,
                    &held,
                    &project,
                    self.consumer.unwrap_or(Consumer::Vm),
                    context,
                );
            }
            ranked.push((held.urgency(now), row));
        }
        ranked.sort_by(|(a, _), (b, _)| a.cmp(b));
        let rows: Vec<_> = ranked.into_iter().map(|(_, row)| row).collect();

        match &name {
            Some(_) if rows.is_empty() && !listing.unreachable.is_empty() => {}
            Some(name) if rows.is_empty() => {
                let error = Error::failed(format!("{project} has no request named {name}"));
                return Err(error.hint(format!("`{} status` lists them all", context.program())));
            }
            _ if as_calendar => {
                output.text(&calendar::write(&output.select(rows), &project, now))?
            }
            Some(_) if output.is_default => {
                output.text(
                    &output.select(rows).iter().map(report::write).collect::<Vec<_>>().join("\n"),
                )?;
            }
            _ => table(rows, &output, context)?,
        }
        if listing.unreachable.is_empty() {
            Ok(())
        } else {
            Err(Error::unreachable(&listing.unreachable))
        }
    }
}

fn table(rows: Vec<Value>, output: &Output, context: &Context) -> Result {
    let early = rows
        .iter()
        .filter(|row| row["cancelByErrsEarly"] == true)
        .filter_map(|row| row["name"].as_str());
    let early = listed(early);
    let count = output.list(rows)?;
    if output.is_default && count == 0 {
        context.ui.note("There are no requests to show.");
    } else if output.is_default {
        context.ui.note(format!(
            "Times are UTC. Costs are estimates, at list prices of {}.",
            limits::AS_OF
        ));
        if !early.is_empty() {
            context.ui.note(format!("For {early} the deadline {ERRS_EARLY}."));
        }
    }
    Ok(())
}

fn row(held: &Holding, now: Time) -> Value {
    let deadline = held.cancel_deadline(now);
    let is_live = held.stage(now).is_live();
    let next = held.window.filter(|_| is_live).map(|window| match window.start > now {
        true => format!("starts in {}", show_roughly(window.start - now)),
        false => format!("ends in {}", show_roughly(window.end - now)),
    });
    json!({
        "name": held.name,
        "zone": held.zone,
        "hardware": held.hardware.as_ref().map_or("other", Hardware::model),
        "count": held.hardware.as_ref().map(Hardware::count).or(held.count),
        "state": held.state_at(now),
        "live": is_live,
        "startTime": held.window.map(|window| rfc3339(window.start)),
        "endTime": held.window.map(|window| rfc3339(window.end)),
        "next": next,
        "cancelBy": deadline.map(|deadline| rfc3339(deadline.at)),
        "cancelByErrsEarly": deadline.map(|deadline| deadline.errs_early),
        "estimatedCostUsd": held.cost().map(Usd::whole_dollars),
    })
}

fn text<'a>(row: &'a Value, field: &str) -> &'a str {
    row[field].as_str().unwrap_or_default()
}

fn time(row: &Value, field: &str) -> Option<Time> {
    text(row, field).parse().ok()
}

/// `64x V6E in us-east5-a`
fn what(row: &Value) -> String {
    let count = row["count"].as_u64().map(|count| format!("{count}x ")).unwrap_or_default();
    format!("{count}{} in {}", text(row, "hardware"), text(row, "zone"))
}
