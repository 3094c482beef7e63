//! The best row of `find`.

use super::Case;
use super::report::Finding;
use super::row::{Candidate, Way};
use crate::cli::resolve::policy;
use crate::cli::search::offers::{book_command, misses};
use crate::context::{Context, flag};
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::rules::Purpose;
use crate::domain::policy::Breach;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::search::need::{Alternative, Need};
use crate::domain::search::offer::Offer;
use crate::domain::values::names::{Project, Region};
use crate::domain::values::problems::{Problems, counted};
use crate::domain::values::time::{Time, Window, show_duration};
use crate::suggestion::Script;
use crate::workflow::Job;
use crate::workflow::purchase::billed;
use crate::workflow::purchase::store::Store;
use crate::workflow::search::policy::screen;
use crate::workflow::search::survey::{self, Market};

pub struct Windows {
    need: Need,
    market: Market,
    /// Those that the policies allow, or why they allow none.
    offers: Result<Vec<Offer>, Vec<Breach>>,
}

/// What `find` would search for, or why it would refuse to.
pub fn need(
    demand: &Demand,
    visible: Option<Vec<Region>>,
    now: Time,
    context: &Context,
) -> Result<Need, String> {
    let mut need = demand.need.clone();
    let catalog = context.catalog();
    need.scope.visible = visible;
    let Some(first) = need.alternatives.first().cloned() else {
        return Err(unsold(demand, context));
    };

    let mut problems = Problems::new(context.settings.skip_validation);
    need.check(Purpose::Ask, catalog, now, &mut problems);
    need.check_cost(catalog, &mut problems);
    if let Some(problem) = problems.refusals.first() {
        return Err(problem.rule.spell(&flag));
    }
    need.cancellable = policy::asks_for_cancellable(context);
    if need.starts(&first.hardware, catalog, now).is_none() {
        let Window { start, end } = need.reach(&first.hardware, catalog, now);
        let [first, last] = [start, end].map(|time| context.show_briefly(time));
        return Err(format!("a window can start only from {first} to {last}"));
    }
    let has_no_place = |one: &Alternative| need.regions(&one.hardware, catalog).is_empty();
    if need.feasible().all(has_no_place) {
        return Err("the catalog has no zone for it there; --all-regions asks anyway".into());
    }
    policy::narrow(&mut need, &[], context).map_err(|error| error.message)?;
    Ok(need)
}

fn unsold(demand: &Demand, context: &Context) -> String {
    let catalog = context.catalog();
    let whole_vms = |lineup: &Lineup| {
        let gpu = lineup.gpus(catalog)?.name;
        let (_, each) = catalog.machines_with(&gpu).pop()?;
        Some(format!("it sells the {gpu} only in VMs of {each}"))
    };
    demand.lineups.iter().find_map(whole_vms).unwrap_or("it does not sell this hardware".into())
}

pub async fn ask(
    job: Job<'_>,
    project: &Project,
    need: Result<Need, String>,
    store: Option<&Store>,
) -> Result<Windows, String> {
    let need = need?;
    let (market, held) =
        tokio::join!(survey::run(job, project, &need), billed::charges(job, store));
    let offers = screen(job, &job.policies.for_search(), &held, market.offers(&need));
    Ok(Windows { need, market, offers })
}

impl Windows {
    pub fn has_answer(&self) -> bool {
        self.market.failures().len() < self.market.asked().len()
    }
}

pub fn find(windows: Result<Windows, String>, case: &Case) -> Finding {
    let Windows { need, market, offers } = match &windows {
        Ok(windows) => windows,
        Err(why) => return Finding::none(Way::Calendar, why),
    };
    let best = match offers.as_deref() {
        Ok([offer, ..]) => Ok(candidate(offer, need, case)),
        Ok([]) => {
            let length = show_duration(need.length);
            let asked = counted(market.asked().len(), "region");
            Err(format!("there is no window of {length} in {asked}"))
        }
        Err(breaches) => Err(misses::forbidden(breaches).message),
    };
    Finding::new(Way::Calendar, best, misses::incomplete(market, need))
}

fn candidate(offer: &Offer, need: &Need, case: &Case) -> Candidate {
    let Case { project, quotas, now, context, .. } = *case;
    let region = offer.zone.region();
    let catalog = context.catalog();
    let vms = Machines::filling(&offer.hardware, catalog);
    // A window of H4D takes CPU quota, and one of GPUs or TPUs takes none.
    let quota = match offer.accelerators {
        Some(_) => quotas.for_reserved(project, &region, &vms),
        None => quotas.for_unreserved(
            project,
            &region,
            &vms,
            crate::domain::search::quota::Tier::Standard,
        ),
    };
    let script = Script::of(book_command(offer, need, project, context));
    let cancel_by = offer.cancel_by(now);
    let catch = cancel_by.map_or("cannot be cancelled", |_| "billed even if unused").into();
    let lineup = Lineup::plain(offer.hardware.clone());
    Candidate {
        start: Some(offer.window.start),
        cost: offer.cost().map(|cost| cost.amount),
        price: offer.hourly_price.clone(),
        cancel_by,
        ..Candidate::new(Way::Calendar, offer.zone.clone(), &lineup, quota, script, catch, catalog)
    }
}
