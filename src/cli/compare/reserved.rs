//! The way that is paid for already: what is idle in a reservation of the project.

use super::report::Finding;
use super::row::{Candidate, Way};
use super::{Case, NOT_NOW};
use crate::cli::fleet::recipes;
use crate::cli::resolve::fleet::gap_error;
use crate::domain::fleet::idle::{self, Idle};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Id, Zone, reservation_path, shared_path};
use crate::error::Error;
use crate::suggestion::Script;
use crate::workflow::fleet::{Fleet, Gap};

/// The fleet is not read where the dates rule out a start now.
pub fn find(fleet: Option<Fleet>, case: &Case) -> Finding {
    let Some(mut fleet) = fleet else { return Finding::none(Way::Reserved, NOT_NOW) };
    let Case { demand, now, context, .. } = *case;
    // Where the requests are unknown, a reservation that one made would seem never to end.
    for (_, gap) in &fleet.gaps {
        if let Gap::Zones(zones) = gap {
            fleet.capacity.retain(|capacity| !zones.contains(capacity.zone()));
        }
    }
    let idle_until = |end| idle::find(demand, &fleet.capacity, end, context.catalog());
    let lasting = idle_until(now + demand.need.length);
    let best = lasting.iter().filter(|it| it.is_enough()).find_map(|it| candidate(it, case));
    let best = best.ok_or_else(|| why_not(&idle_until(now), case));
    Finding::new(Way::Reserved, best, failure(&fleet, case))
}

fn candidate(idle: &Idle, case: &Case) -> Option<Candidate> {
    let Case { project, quotas, now, context, .. } = *case;
    let (Idle { reservation, lineup, until }, catalog) = (idle, context.catalog());
    let zone: Zone = reservation.zone.parse().ok()?;
    let id =
        Id { project: project.clone(), zone: zone.clone(), name: reservation.name.parse().ok()? };
    let vms = reservation.machines(lineup.hardware.count(), catalog);
    let quota = quotas.for_reserved(project, &zone.region(), &vms);

    let script =
        recipes::start(&id, reservation, &vms, quota.has_addresses()).unwrap_or_else(|| {
            let status = format!("status {}", shared_path(project, &id.name));
            Script::of(context.settings.invocation.in_project(&status, project))
        });
    let catch = match until {
        Some(end) => format!("idle now; ends {}", context.show_day(*end)),
        None => "idle now, and paid for".into(),
    };
    Some(Candidate {
        start: Some(now),
        cost: Some(Usd::default()),
        reservation: Some(reservation_path(project, &zone, &id.name)),
        ..Candidate::new(Way::Reserved, zone, lineup, quota, script, catch, catalog)
    })
}

fn why_not(idle: &[Idle], case: &Case) -> String {
    let too_short = idle.iter().filter(|it| it.is_enough()).max_by_key(|it| it.until);
    if let Some(Idle { reservation, until: Some(end), .. }) = too_short {
        return format!(
            "{} has enough idle, but ends {}",
            reservation.name,
            case.context.show_briefly(*end)
        );
    }
    match idle.iter().max_by_key(|it| it.count()) {
        Some(most) => {
            let name = &most.reservation.name;
            let wanted = most.lineup.hardware.count();
            format!("{name} has {} idle, and this takes {wanted}", most.count())
        }
        None => "the project has no such hardware idle in these places".into(),
    }
}

/// A zone that did not answer counts only if it is one of those that were asked for.
fn failure(fleet: &Fleet, case: &Case) -> Option<Error> {
    let is_wanted =
        |zone: &String| zone.parse().ok().is_none_or(|zone| case.demand.need.scope.includes(&zone));
    let matters = |gap: &&Gap| match gap {
        Gap::Failed(_) => true,
        Gap::Zones(zones) => zones.iter().any(is_wanted),
    };
    fleet.gaps.iter().chain(&fleet.lesser_gaps).map(|(_, gap)| gap).find(matters).map(gap_error)
}
