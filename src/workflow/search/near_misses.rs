//! Finds near misses: the offers that come closest to a need that cannot be met.
//!
//! Near misses are suggestions and are never booked, so a slow or failed call only weakens one.

use std::cmp::Reverse;
use std::slice;
use std::time::Duration;

use chrono::TimeDelta;
use futures_util::future::join_all;

use super::policy::Rules;
use super::supply::{Supply, to_survey};
use super::survey::{self, Inquiry};
use super::windows::Found;
use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::catalog::rules;
use crate::domain::catalog::scope::Scope;
use crate::domain::search::need::{
    Allowed, Alternative, MOST_PARTS, Need, Splitting, USUAL_DELAY, work,
};
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::{Depth, Prospect};
use crate::domain::values::names::Project;
use crate::domain::values::time::Window;
use crate::workflow::Job;

const TIME: Duration = Duration::from_secs(30);
const TIME_FOR_WORK: Duration = Duration::from_mins(2);

/// What can be had instead. Each is known to work, so that no hint leads to another refusal.
#[derive(Default)]
pub struct NearMisses {
    pub offers: Vec<Offer>,
    /// The fewest parts into which `plan` can split the run.
    pub parts: Option<u32>,
    /// True if a map would show something.
    pub is_anything_free: bool,
}

/// Surveys for near misses and for a split run, after a search that has found no window.
pub async fn after(job: Job<'_>, project: &Project, need: &Need, found: &Found) -> NearMisses {
    let need = &need.also_in(found.market.discoveries(need, job.catalog));
    let (near, parts) = tokio::join!(
        find(job, project, need, &found.rules),
        fewest_parts(limited(job, need), project, need, &found.rules)
    );
    NearMisses { parts, ..near }
}

/// Surveys for near misses that the policies allow, within a time limit.
pub async fn find(job: Job<'_>, project: &Project, need: &Need, rules: &Rules) -> NearMisses {
    let job = limited(job, need);
    let need = &rules.narrow(job, need);
    let mut offers = match need.work {
        Some(_) => of_work(job, project, need).await,
        None => of_length(job, project, need).await,
    };
    let is_on_the_map = |offer: &Offer| {
        need.alternatives.iter().any(|one| one.hardware.model() == offer.hardware.model())
            && (need.follows.is_some() || need.bounds.admit(offer.window))
    };
    let is_anything_free =
        offers.iter().any(is_on_the_map) || is_any_day_free(job, project, need).await;
    offers.retain(|offer| rules.breaches(job, slice::from_ref(offer)).is_empty());
    NearMisses { offers, parts: None, is_anything_free }
}

fn limited<'a>(job: Job<'a>, need: &Need) -> Job<'a> {
    job.within(if need.work.is_some() { TIME_FOR_WORK } else { TIME })
}

/// Plans as `plan` would, in more and more parts.
async fn fewest_parts(job: Job<'_>, project: &Project, need: &Need, rules: &Rules) -> Option<u32> {
    if need.work.is_none() && need.length < SHORTEST * 2 {
        return None;
    }
    let splitting = Splitting { max_parts: MOST_PARTS, ..Splitting::default() };
    let loosest = rules.narrow(job, &Need { splitting, delay: USUAL_DELAY, ..need.clone() });
    let asked = to_survey(&loosest, job.policies);
    let mut supply = Supply::survey(job, project, &asked).await;
    let need = Need { splitting: Splitting { max_parts: 2, ..splitting }, ..loosest.clone() };
    supply.fewest_parts(&need, splitting).await.ok()?
}

/// True if the smallest count of some model is free for a day, whatever it may cost.
async fn is_any_day_free(job: Job<'_>, project: &Project, need: &Need) -> bool {
    let smallest = |one: &Alternative| {
        let counts = job.catalog.class(&one.hardware).counts.sizes().collect();
        one.clone().with_sizes(counts, job.catalog)
    };
    let least = Need {
        alternatives: need.alternatives.iter().map(smallest).collect(),
        length: SHORTEST,
        bounds: need.bounds,
        scope: need.scope.clone(),
        allowed: Allowed { regions: need.allowed.regions.clone(), ..Allowed::default() },
        ..Need::default()
    };
    !survey::run(job, project, &least).await.offers(&least).is_empty()
}

/// The offers come in this order: any [`follow_ons`]; for each feasible alternative, the largest
/// count at the need's length and the most days at the need's count; and the closest other model at
/// that count and length.
async fn of_length(job: Job<'_>, project: &Project, need: &Need) -> Vec<Offer> {
    let of_one = async |alternative: &Alternative| {
        let need = need.of_only(alternative.clone());
        <[_; 2]>::from(tokio::join!(
            largest(job, project, need.clone()),
            longest(job, project, &need)
        ))
    };
    let sibling = async {
        let need = need.of_only(need.sibling(job.catalog)?);
        survey::run(job, project, &need).await.offers(&need).into_iter().next()
    };
    let (each, sibling, follow_ons) = tokio::join!(
        join_all(need.feasible().map(of_one)),
        sibling,
        follow_ons(job, project, need)
    );
    follow_ons.into_iter().chain(each.into_iter().flatten().chain([sibling]).flatten()).collect()
}

/// Finds the window that does the most work within the need's dates, and the one that does all the
/// work soonest if it may be late. Both are shown as the best there is, so each is left out unless
/// every place has answered.
async fn of_work(job: Job<'_>, project: &Project, need: &Need) -> Vec<Offer> {
    let mut any_date = Need { prefer: None, accepts_any_waste: true, ..need.clone() };
    (any_date.bounds.start.to, any_date.bounds.end_before) = (None, None);
    let (most, later) =
        tokio::join!(most_work(job, project, need), survey::run(job, project, &any_date));
    let first = if later.is_complete() { later.offers(&any_date).into_iter().next() } else { None };
    most.into_iter().chain(first).collect()
}

/// Finds the window that does the most work within the need's dates and cost cap. Each round asks
/// only about the counts that could beat the best window so far.
async fn most_work(job: Job<'_>, project: &Project, need: &Need) -> Option<Offer> {
    let any_amount = Need { work: None, ..need.uncapped() };
    let mut inquiry = Inquiry::start(job, project, &any_amount, Depth::EveryStretch).await;
    loop {
        let most = work::most(&inquiry.stretches(), need);
        let done = most.as_ref().map_or(0.0, |most| work::done_in(most, need));
        let could_do_more = |Prospect { stretch, counts }: &Prospect| {
            let does_more = |count: &u32| {
                let at_best =
                    Offer { hardware: stretch.hardware.with_count(*count), ..stretch.clone() };
                work::most(&[at_best], need).is_some_and(|it| work::done_in(&it, need) > done)
            };
            counts.iter().copied().filter(does_more).collect()
        };
        let wanted = inquiry.prospects().into_iter().map(could_do_more).collect();
        if !inquiry.ask(wanted).await {
            return if inquiry.has_every_answer() { most } else { None };
        }
    }
}

/// Finds later windows for a follow-on, which is a need that is to start as an earlier request
/// ends. Gives the best in the need's own zone and the best elsewhere, or nothing for any other
/// need.
pub async fn follow_ons(job: Job<'_>, project: &Project, need: &Need) -> Vec<Offer> {
    if need.follows.is_none() {
        return Vec::new();
    }
    let mut later = Need { length: need.length.min(LONGEST), ..need.clone() };
    later.bounds.start.to = None;
    let anywhere = Need { scope: Scope::default(), ..later.clone() };
    let (here, all) =
        tokio::join!(survey::run(job, project, &later), survey::run(job, project, &anywhere));
    let elsewhere =
        all.offers(&anywhere).into_iter().find(|offer| !need.scope.includes(&offer.zone));
    here.offers(&later).into_iter().take(1).chain(elsewhere).collect()
}

/// Finds the offer with the largest count below the need's, by bisecting the counts. A zone that
/// lacks one count is not asked about a larger. The need must have just one alternative.
async fn largest(job: Job<'_>, project: &Project, mut need: Need) -> Option<Offer> {
    let wanted = need.alternatives[0].clone();
    let smaller = job
        .catalog
        .class(&wanted.hardware)
        .counts
        .all()
        .take_while(|count| *count < wanted.hardware.count());
    let counts: Vec<_> = smaller
        .filter(|count| rules::can_buy(&wanted.hardware.with_count(*count), job.catalog))
        .collect();
    let mut untried = &counts[..];
    let mut best = None;
    while !untried.is_empty() {
        let middle = untried.len() / 2;
        need.alternatives[0] = wanted.with_count(untried[middle]);
        let offers = survey::run(job, project, &need).await.offers(&need);
        if offers.is_empty() {
            untried = &untried[..middle];
        } else {
            need.scope.zones = offers.iter().map(|offer| offer.zone.clone()).collect();
            (untried, best) = (&untried[middle + 1..], offers.into_iter().next());
        }
    }
    best
}

/// Finds the offer with the most whole days at the need's count, up to the need's length. The
/// earliest wins a tie. The need must have just one alternative.
async fn longest(job: Job<'_>, project: &Project, need: &Need) -> Option<Offer> {
    let any_length = Need { length: SHORTEST, ..need.clone() };
    let market = survey::to_depth(job, project, &any_length, Depth::EveryStretch).await;
    let in_days = |stretch: Offer| {
        let days = TimeDelta::days(stretch.window.length().min(need.length).num_days());
        need.alternatives[0].offer(stretch.zone, Window::lasting(stretch.window.start, days))
    };
    let offers = market.offers(&any_length).into_iter().map(in_days);
    offers.min_by_key(|offer| (Reverse(offer.window.length()), offer.window.start))
}
