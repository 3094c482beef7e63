//! The best row of `spot`.

use super::report::Finding;
use super::row::{Candidate, Way};
use super::{Case, NOT_NOW, too_dear};
use crate::cli::search::spot::command;
use crate::cli::search::spot::regions;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::search::demand::Lineup;
use crate::domain::search::spot::Placement;
use crate::domain::values::money::Usd;
use crate::domain::values::time::show_duration;
use crate::error::Error;
use crate::workflow::search::spot::Answers;
use crate::workflow::search::spot_questions::Questions;

pub fn find(questions: &Questions, answers: &Answers, case: &Case) -> Finding {
    if case.demand.spot_questions.is_empty() {
        return Finding::none(Way::Spot, "Spot advice does not cover TPUs");
    } else if !case.demand.may_start_now(case.now) {
        return Finding::none(Way::Spot, NOT_NOW);
    }
    let whole = Vec::from_iter(answers.placements.iter().filter(|it| it.shortfall() == 0));
    let mut affordable = whole.iter().filter(|it| case.can_afford(cost(it, case)));
    let best = affordable.find_map(|it| candidate(it, case)).ok_or_else(|| {
        let fullest = answers.placements.iter().min_by_key(|it| it.shortfall());
        match fullest {
            None => "it is not offered in these places".into(),
            Some(it) if whole.is_empty() => {
                format!(
                    "Google would place only {} of {} VMs, in {}",
                    it.count(),
                    it.size,
                    it.place()
                )
            }
            Some(_) if case.demand.need.max_cost.is_none() => {
                "gcap has no command for these VMs".into()
            }
            Some(_) => too_dear(whole.iter().map(|it| cost(it, case))),
        }
    });
    let lacks_price = best.as_ref().map_or(!whole.is_empty(), |best| best.cost.is_none());
    let of_history = answers.history_error.as_ref().filter(|_| lacks_price);
    let of_history = of_history.map(|error| Error::from(error).context("its price is unknown"));
    Finding::new(Way::Spot, best, regions::check_complete(questions, answers).err().or(of_history))
}

fn cost(placement: &Placement, case: &Case) -> Option<Usd> {
    placement.hourly_cost()?.for_hours(1, case.demand.need.length)
}

/// VMs of several types go by the first, as all have the same number of GPUs.
fn candidate(placement: &Placement, case: &Case) -> Option<Candidate> {
    let Case { demand, project, quotas, now, context } = *case;
    let first = placement.shards.first()?;
    let catalog = context.catalog();
    let hardware =
        Hardware::Vm { machine_type: first.machine_type.parse().ok()?, count: placement.count() };
    let lineup = Lineup { hardware, attached: placement.accelerators.clone() };
    let quota = placement.quota.clone();
    let quota = quota.unwrap_or_else(|| {
        quotas.for_unreserved(
            project,
            &placement.region,
            &lineup.machines(catalog),
            crate::domain::search::quota::Tier::Preemptible,
        )
    });
    let script = command::start(placement, Some(demand.need.length), project, catalog)?;
    let stop = placement.uptime.map(|uptime| format!(" in {}", show_duration(uptime)));
    let odds = (placement.obtainability * 100.0).round() / 100.0;
    let catch = format!("odds {odds:?}; may stop{}", stop.unwrap_or_default());
    let zone = first.zone.parse().ok()?;
    let candidate = Candidate::new(Way::Spot, zone, &lineup, quota, script, catch, catalog);
    Some(Candidate {
        zone: candidate.zone.filter(|_| placement.zone().is_some()),
        start: Some(now),
        cost: cost(placement, case),
        obtainability: Some(placement.obtainability),
        uptime: placement.uptime,
        ..candidate
    })
}
