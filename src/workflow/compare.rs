//! Asks about every way to get some hardware, side by side. `domain/compare` weighs the answers.

use std::collections::BTreeSet;
use std::mem;

use super::Job;
use super::fleet::{Fleet, Gap, Query};
use super::purchase::billed;
use super::purchase::store::Store;
use super::search::quota::Reading;
use super::search::regions::Regions;
use super::search::spot::Answers;
use super::search::spot_questions::{Per, Questions};
use super::search::survey::{self, Market};
use super::search::windows::{self, Found};
use crate::api::{self, Call, Endpoint};
use crate::domain::catalog::Catalog;
use crate::domain::compare::{Evidence, Lack};
use crate::domain::fleet::capacity::Capacity;
use crate::domain::search::demand::Demand;
use crate::domain::search::offer::Offer;
use crate::domain::search::survey::Depth;
use crate::domain::values::names::Project;
use crate::domain::values::time::Time;

/// All that is to be asked about one demand.
pub struct Search<'a> {
    demand: &'a Demand,
    spot: Questions,
    fleet: Query,
    /// Why there is no use in asking for a window, if so.
    calendar: Result<(), Lack>,
}

/// What came of the calls, apart from the evidence: the quota, and all that failed.
pub struct Replies {
    pub questions: Questions,
    pub reading: Reading,
    pub spot: Answers,
    pub fleet_gaps: Vec<(Project, Gap)>,
    /// There is none if no window was asked for.
    pub market: Option<Market>,
    /// Why the regions could not be read, if no other call was answered either.
    pub outage: Option<api::Error>,
}

impl<'a> Search<'a> {
    /// `spot` has the regions, and no questions yet. `owners` may share reservations with its project.
    pub fn new(
        demand: &'a Demand,
        mut spot: Questions,
        owners: Vec<Project>,
        calendar: Result<(), Lack>,
        catalog: &Catalog,
        now: Time,
    ) -> Self {
        // Spot advice also tells the other ways that act at once where a machine is offered.
        if demand.may_start_now(now) {
            spot.add(&demand.spot_questions, &demand.need.scope, Per::Region, catalog);
            spot.vms = demand.lineups.iter().flat_map(|it| it.machines(catalog)).collect();
        }
        let mut projects = vec![spot.project.clone()];
        projects.extend(owners.into_iter().filter(|owner| *owner != spot.project));
        let fleet = Query { projects, ..Query::default() };
        Self { demand, spot, fleet, calendar }
    }

    /// The calls that a dry run shows.
    pub fn first_calls(&self, catalog: &Catalog, now: Time) -> Vec<Call<()>> {
        let mut calls = Vec::from_iter(self.fleet.first_calls().into_iter().map(Call::unread));
        calls.extend(self.spot.calls().map(Call::unread));
        if self.calendar.is_ok() {
            let (project, need) = (&self.spot.project, &self.demand.need);
            let first = survey::first_calls(project, need, Depth::FirstWindow, catalog, now);
            calls.extend(first.into_iter().map(Call::unread));
        }
        calls
    }

    /// `store` is needed only under a budget.
    pub async fn run(
        self,
        job: Job<'_>,
        regions: &Regions<'_>,
        store: Option<&Store>,
        cloud_quotas: Result<Endpoint, String>,
    ) -> (Evidence, Replies) {
        let Self { demand, spot: questions, fleet, calendar } = self;
        let (reading, fleet, (market, offers), mut spot) = tokio::join!(
            questions.read_quota(job, cloud_quotas),
            fleet.run(job),
            windows(job, regions, demand, calendar, store),
            questions.ask(job, |_| true),
        );
        let has_answer = !reading.quotas.regions.is_empty()
            || !spot.placements.is_empty()
            || fleet.has_answer_from(&questions.project)
            || market.as_ref().is_some_and(|it| it.failures().len() < it.asked().len());
        let outage = if has_answer { None } else { reading.error_of_regions().cloned() };

        // The catalog alone must not pass for an answer.
        let regions = match outage {
            Some(_) => BTreeSet::new(),
            None => &questions.regions - &spot.closed,
        };
        let (fleet, fleet_gaps) = dependable(fleet);
        let placements = mem::take(&mut spot.placements);
        let evidence = Evidence { fleet, placements, regions, offers };
        (evidence, Replies { questions, reading, spot, fleet_gaps, market, outage })
    }
}

async fn windows(
    job: Job<'_>,
    regions: &Regions<'_>,
    Demand { need, .. }: &Demand,
    check: Result<(), Lack>,
    store: Option<&Store>,
) -> (Option<Market>, Result<Vec<Offer>, Lack>) {
    if let Err(lack) = check {
        return (None, Err(lack));
    }
    let rules = billed::rules(job, job.policies.for_search(), store).await;
    let Found { market, offers, .. } = match windows::find(job, regions, need, rules).await {
        Ok(found) => found,
        Err(breaches) => return (None, Err(Lack::Forbidden(breaches))),
    };
    if market.asked().is_empty() && market.error_of_list().is_none() {
        return (None, Err(Lack::NotOffered));
    }
    let offers =
        if offers.is_empty() { Err(Lack::NoWindow(market.asked().len())) } else { Ok(offers) };
    (Some(market), offers)
}

/// The capacity that can be relied on, and every gap. Where the requests are unknown, a reservation
/// that one made would seem never to end.
fn dependable(fleet: Fleet) -> (Vec<Capacity>, Vec<(Project, Gap)>) {
    let Fleet { mut capacity, mut gaps, lesser_gaps } = fleet;
    for (project, gap) in &gaps {
        if let Gap::Zones(zones) = gap {
            capacity.retain(|it| it.project() != project || !zones.contains(it.zone()));
        }
    }
    gaps.extend(lesser_gaps);
    (capacity, gaps)
}
