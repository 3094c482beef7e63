//! Asks about every way to get some hardware, side by side. `domain/compare` weighs the answers.

use std::collections::BTreeSet;
use std::mem;

use futures_util::future::OptionFuture;

use super::Job;
use super::fleet::{Fleet, Gap, Query};
use super::purchase::billed;
use super::purchase::store::Store;
use super::search::regions::Regions;
use super::search::shortlist::{self, Asked};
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
    regions: &'a Regions<'a>,
    fleet: Query,
    /// Why there is no use in asking for a window, if so.
    calendar: Result<(), Lack>,
}

/// What came of the calls, apart from the evidence: the quota, and all that failed.
pub struct Replies {
    pub spot: Asked,
    pub fleet_gaps: Vec<(Project, Gap)>,
    /// There is none if no window was asked for.
    pub market: Option<Market>,
    /// Why the regions could not be read, if no other call was answered either.
    pub outage: Option<api::Error>,
    /// True if the account may not list the regions, so that the catalog's were asked.
    pub is_catalog_only: bool,
}

impl<'a> Search<'a> {
    /// `owners` may share reservations with the project of `regions`.
    pub fn new(
        demand: &'a Demand,
        regions: &'a Regions,
        owners: Vec<Project>,
        calendar: Result<(), Lack>,
    ) -> Self {
        let mut projects = vec![regions.project.clone()];
        projects.extend(owners.into_iter().filter(|owner| owner != regions.project));
        let fleet = Query { projects, ..Query::default() };
        Self { demand, regions, fleet, calendar }
    }

    /// The calls that a dry run shows.
    pub fn first_calls(&self, catalog: &Catalog, now: Time) -> Vec<Call<()>> {
        let (project, demand) = (self.regions.project, self.demand);
        let mut advice = shortlist::first_calls(project, demand, catalog, now);
        if self.calendar.is_ok() {
            advice.extend(survey::first_calls(
                project,
                &demand.need,
                Depth::FirstWindow,
                catalog,
                now,
            ));
        }
        let lists = self.fleet.first_calls().into_iter().map(Call::unread);
        lists.chain(advice.into_iter().map(Call::unread)).collect()
    }

    /// `store` is needed only under a budget.
    pub async fn run(
        self,
        job: Job<'_>,
        store: Option<&Store>,
        cloud_quotas: Result<Endpoint, String>,
    ) -> Result<(Evidence, Replies), api::Error> {
        let Self { demand, regions, fleet, calendar } = self;
        // Calls go out in this order. The list comes first, since others wait for it.
        let (_, fleet, (market, offers), spot) = tokio::join!(
            OptionFuture::from(demand.need.scope.is_open().then(|| regions.list(job))),
            fleet.run(job),
            windows(job, regions, demand, calendar, store),
            shortlist::run(job, regions, demand, cloud_quotas),
        );
        let mut spot = spot?;
        let has_answer = !spot.reading.quotas.regions.is_empty()
            || !spot.answers.placements.is_empty()
            || fleet.has_answer_from(regions.project)
            || market.as_ref().is_some_and(|it| it.failures().len() < it.asked().len());
        let outage = if has_answer { None } else { spot.reading.error_of_regions().cloned() };
        let is_catalog_only =
            spot.questions.unlisted.take_if(|error| error.is_forbidden()).is_some();

        // The catalog alone must not pass for an answer.
        let regions = match outage {
            Some(_) => BTreeSet::new(),
            None => &spot.questions.regions - &spot.answers.closed,
        };
        let (fleet, fleet_gaps) = dependable(fleet);
        let placements = mem::take(&mut spot.answers.placements);
        let evidence = Evidence { fleet, placements, regions, offers };
        Ok((evidence, Replies { spot, fleet_gaps, market, outage, is_catalog_only }))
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
