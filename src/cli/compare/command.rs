//! What to run in order to take a row.

use crate::cli::caveats;
use crate::cli::fleet::recipes;
use crate::cli::launch::{self, Launch, Terms};
use crate::cli::search::offers::book_command;
use crate::cli::search::spot;
use crate::context::Context;
use crate::domain::catalog::machines::Machines;
use crate::domain::compare::{Candidate, Case, Supply};
use crate::domain::fleet::idle::Idle;
use crate::domain::values::names::{Zone, shared_path};
use crate::domain::values::time::Time;
use crate::suggestion::Script;

/// The longest that one VM may wait. A group's request waits until it is cancelled.
const LONGEST_WAIT: &str = "2h";

pub fn script(row: &Candidate, case: Case, context: &Context) -> Script {
    let Case { demand, project, catalog, .. } = case;
    let script = match &row.supply {
        Supply::Reserved(idle) => Some(reserved(row, idle, case, context)),
        Supply::Spot(placement) => {
            spot::command::start(placement, Some(demand.need.length), project, catalog)
        }
        Supply::FlexStart(vms, _) => flex_start(row, vms, case),
        Supply::OnDemand { vms, offered_in, .. } => Some(on_demand(row, vms, offered_in, case)),
        Supply::Calendar(offer) => {
            Some(Script::of(book_command(offer, &demand.need, project, context)))
        }
    };
    script.unwrap_or_default()
}

/// The line above the first row's command.
pub fn lead(first: &Candidate, now: Time) -> &'static str {
    match &first.supply {
        Supply::Calendar(_) => "To book the first:",
        Supply::Reserved(idle) if !is_due(idle, now) => "To see the first, and how to start on it:",
        _ => spot::command::lead(first.placement().map(|it| it.obtainability), Some(&first.quota)),
    }
}

fn is_due(idle: &Idle, now: Time) -> bool {
    idle.is_delivered && idle.from <= now
}

/// Where gcloud cannot start the VMs now, `status` has the recipes for later and for other tools.
fn reserved(row: &Candidate, idle: &Idle, case: Case, context: &Context) -> Script {
    let Case { project, catalog, now, .. } = case;
    let Idle { id, reservation, request, .. } = idle;
    let vms = idle.machines(catalog);
    if is_due(idle, now)
        && let Some(script) =
            recipes::start(project, id, reservation, &vms, row.quota.has_addresses())
    {
        return script;
    }
    let name = if id.project == *project {
        request.as_ref().unwrap_or(&id.name).to_string()
    } else {
        shared_path(&id.project, &id.name)
    };
    Script::of(context.settings.invocation.in_project(&format!("status {name}"), project))
}

fn flex_start(row: &Candidate, machines: &Machines, case: Case) -> Option<Script> {
    let Case { demand, project, now, .. } = case;
    let has_addresses = row.quota.has_addresses();
    let terms = Terms::FlexStart { run: demand.need.length };
    let launch = Launch { project, zone: row.zone.as_ref()?, machines, terms, has_addresses };
    // A template outlives its VMs, so the next run needs another name.
    let name = now.format("flex-%m%d-%H%M").to_string();
    let commands = match machines.linked() {
        Some(slices) => launch.slices(&name, slices),
        None if machines.count == 1 => {
            vec![launch.one(&name).flag("request-valid-for-duration", LONGEST_WAIT)]
        }
        None => launch.queued(&name),
    };
    Some(launch::script(commands, std::slice::from_ref(machines), has_addresses))
}

fn on_demand(row: &Candidate, vms: &[Machines], zone: &Zone, case: Case) -> Script {
    let Case { demand, project, .. } = case;
    let has_addresses = row.quota.has_addresses();
    let run = demand.need.length;
    let pattern = launch::name_pattern("on-demand", row.lineup.hardware.count());
    let commands = vms.iter().map(|machines| {
        let launch =
            Launch { project, zone, machines, terms: Terms::OnDemand { run }, has_addresses };
        if row.zone.is_some() { launch.bulk(&pattern) } else { launch.bulk_in_region(&pattern) }
    });
    let mut script = launch::script(commands.collect(), vms, has_addresses);
    if !script.commands.is_empty() {
        script.notes.insert(0, caveats::after_stop(vms));
        script.notes.extend(caveats::cut_short(run));
    }
    script
}
