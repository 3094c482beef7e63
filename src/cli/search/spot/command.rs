//! The gcloud commands that start exactly the VMs of a placement.

use chrono::TimeDelta;

use crate::cli::caveats;
use crate::cli::launch::{self, Launch, Terms};
use crate::domain::catalog::Catalog;
use crate::domain::search::quota::Headroom;
use crate::domain::search::spot::{LEAST_MEDIUM_ODDS, Placement};
use crate::domain::values::names::Project;
use crate::suggestion::Script;

/// A command for each zone and machine type, and for each 5,000 VMs. Google deletes the VMs after
/// `run`, or as near to that as it allows.
pub fn start(
    placement: &Placement,
    run: Option<TimeDelta>,
    project: &Project,
    catalog: &Catalog,
) -> Option<Script> {
    let pattern = launch::name_pattern("spot", placement.count());
    let has_addresses = placement.quota.as_ref().is_none_or(Headroom::has_addresses);
    let (zones, vms): (Vec<_>, Vec<_>) = placement.batches(catalog)?.into_iter().unzip();
    let commands = zones.iter().zip(&vms).map(|(zone, machines)| {
        Launch { project, zone, machines, terms: Terms::Spot { run }, has_addresses }.bulk(&pattern)
    });
    let mut script = launch::script(commands.collect(), &vms, has_addresses);
    script.notes.extend(run.and_then(caveats::cut_short));
    Some(script)
}

/// The line above that command, which says what may keep it from working.
pub fn lead(obtainability: Option<f64>, quota: Option<&Headroom>) -> &'static str {
    let has_low_odds = obtainability.is_some_and(|odds| odds < LEAST_MEDIUM_ODDS);
    match (quota.is_some_and(Headroom::bars_start), has_low_odds) {
        (false, false) => "To start the first:",
        (false, true) => "To try the first, though its odds are low:",
        (true, false) => "To try the first, though its quota is short:",
        (true, true) => "To try the first, though its odds are low and its quota is short:",
    }
}
