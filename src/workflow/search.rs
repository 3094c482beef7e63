//! Asks many regions for a window at once, and keeps "no" apart from "no answer".
//!
//! Advice dates one zone a call. So a region takes two rounds: the first names its zones that have
//! a window, and the second asks for each of those with all the others denied.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::Semaphore;

use super::{FAN_OUT, Report};
use crate::api::{self, Call, Client};
use crate::domain::advice::{Answer, ZoneStatus};
use crate::domain::hardware::Hardware;
use crate::domain::names::{Project, Region, Zone};
use crate::domain::problems::{counted, listed};
use crate::domain::search::{Offer, Search};
use crate::domain::time::{Window, show_time};

/// The most regions that are asked about near misses, over all of them.
const NEAR_MISS_REGIONS: usize = 48;
const NEAR_MISS_TIME: Duration = Duration::from_secs(10);
/// More zones than any region has.
const MOST_ZONES: usize = 16;

#[derive(Default)]
pub struct Survey {
    /// Earliest first.
    pub offers: Vec<Offer>,
    /// Why each zone or region that answered has no window, by model and place.
    pub losers: BTreeMap<(String, String), String>,
    pub failures: BTreeMap<Region, api::Error>,
    pub asked: BTreeSet<Region>,
}

impl Survey {
    /// Whether looking again later is of no use.
    fn is_hopeless(&self) -> bool {
        let is_refused =
            |region| self.failures.get(region).is_some_and(|e| !e.cause.is_transient());
        self.asked.iter().all(is_refused)
    }

    fn summary(&self) -> String {
        let answered = counted(self.asked.len() - self.failures.len(), "region");
        match self.failures.values().next() {
            None => format!("no window in {answered}"),
            Some(error) => {
                format!(
                    "no window in {answered}; {} failed: {}",
                    listed(self.failures.keys()),
                    error.cause
                )
            }
        }
    }
}

/// Patience: how long to keep looking, and how often.
pub struct PollSchedule {
    until: Duration,
    interval: Duration,
    last_news: String,
}

impl PollSchedule {
    pub fn new(api: &Client, length: Duration, interval: Duration) -> Self {
        Self { until: api.clock().ticks() + length, interval, last_news: String::new() }
    }

    /// Tells `news` if it is new, and sleeps until the next look. False if there is to be none.
    pub async fn rest(&mut self, api: &Client, news: String, report: &dyn Report) -> bool {
        let left = self.until.saturating_sub(api.clock().ticks());
        if left.is_zero() {
            return false;
        }
        if news != self.last_news {
            report.news(&format!("{}: {news}; still looking", show_time(api.clock().now())));
            self.last_news = news;
        }
        let pause = self.interval.mul_f64(0.9 + fastrand::f64() / 5.0).min(left);
        report.working(&format!("Looking again at {}", show_time(api.clock().now() + pause)));
        api.clock().sleep(pause).await;
        api.restart_timeout();
        true
    }
}

/// Surveys until there is an offer, or the schedule ends.
pub async fn watch(
    api: &Client,
    project: &Project,
    search: &Search,
    schedule: &mut PollSchedule,
    report: &dyn Report,
) -> Survey {
    loop {
        let survey = Surveyor::new(api, project, search, report).run(Depth::EveryZone).await;
        if !survey.offers.is_empty()
            || survey.is_hopeless()
            || !schedule.rest(api, survey.summary(), report).await
        {
            return survey;
        }
    }
}

/// The best offer of each search that gives up one thing. These are suggestions, so a slow or
/// failed call only leaves one out.
pub async fn near_misses(
    api: &Client,
    project: &Project,
    search: &Search,
    report: &dyn Report,
) -> Vec<Offer> {
    api.allow(NEAR_MISS_TIME);
    let (mut budget, mut offers) = (NEAR_MISS_REGIONS, Vec::new());
    for variant in search.near_misses() {
        let Some(left) = budget.checked_sub(variant.regions(&variant.hardware[0]).len()) else {
            continue;
        };
        budget = left;
        let survey =
            Surveyor::new(api, project, &variant, report).run(Depth::BestOfEachRegion).await;
        offers.extend(survey.offers.into_iter().next());
    }
    offers
}

#[derive(Clone, Copy, PartialEq)]
enum Depth {
    BestOfEachRegion,
    EveryZone,
}

struct Surveyor<'a> {
    api: &'a Client,
    project: &'a Project,
    search: &'a Search,
    report: &'a dyn Report,
    turns: Semaphore,
    survey: RefCell<Survey>,
}

impl<'a> Surveyor<'a> {
    fn new(
        api: &'a Client,
        project: &'a Project,
        search: &'a Search,
        report: &'a dyn Report,
    ) -> Self {
        Self {
            api,
            project,
            search,
            report,
            turns: Semaphore::new(FAN_OUT),
            survey: RefCell::default(),
        }
    }

    async fn run(self, depth: Depth) -> Survey {
        let places = self.search.places(self.api.clock().now());
        let (total, answered, this) = (places.len(), &Cell::new(0), &self);
        let progress =
            || this.report.working(&format!("Asking for windows: {} of {total}", answered.get()));
        progress();
        join_all(places.iter().map(|(hardware, region, starts)| async move {
            this.survey.borrow_mut().asked.insert(region.clone());
            this.region(hardware, region, *starts, depth).await;
            answered.update(|count| count + 1);
            progress();
        }))
        .await;
        let mut survey = self.survey.into_inner();
        let preference =
            |offer: &Offer| self.search.hardware.iter().position(|h| *h == offer.hardware);
        survey
            .offers
            .sort_by_key(|offer| (offer.window.start, preference(offer), offer.zone.clone()));
        survey
    }

    async fn region(&self, hardware: &Hardware, region: &Region, starts: Window, depth: Depth) {
        let scope = &self.search.scope;
        let mut zones = scope.unwanted(region);
        let Some(Answer { best, others }) = self.ask(hardware, region, starts, &zones).await else {
            return;
        };
        let winner = best.as_ref().map(|(zone, _)| zone.clone());
        let mut undated: BTreeSet<_> =
            scope.zones.iter().filter(|zone| zone.region() == *region).cloned().collect();
        // Only a winner can have hidden a pinned zone that the answer does not mention.
        undated.retain(|zone| {
            winner.as_ref().is_some_and(|winner| winner != zone) && !others.contains_key(zone)
        });
        for (zone, verdict) in others.iter().filter(|(zone, _)| scope.wants(zone)) {
            if !verdict.is_runner_up() {
                self.lose(hardware, zone, verdict);
            } else if Some(zone) != winner.as_ref() {
                undated.insert(zone.clone());
            }
        }
        match best {
            Some((zone, window)) => self.offer(hardware, zone, window),
            None if others.is_empty() => self.lose(hardware, region, &ZoneStatus::default()),
            None => {}
        }
        if depth == Depth::EveryZone {
            zones.extend(others.into_keys().chain(winner).chain(undated.iter().cloned()));
            join_all(undated.iter().map(|zone| self.zone(hardware, zone, starts, zones.clone())))
                .await;
        }
    }

    /// Asks for `zone` by denying the rest of `known`.
    async fn zone(
        &self,
        hardware: &Hardware,
        zone: &Zone,
        starts: Window,
        mut known: BTreeSet<Zone>,
    ) {
        known.remove(zone);
        let region = zone.region();
        while let Some(Answer { best, mut others }) =
            self.ask(hardware, &region, starts, &known).await
        {
            match (best, others.remove(zone)) {
                (Some((winner, window)), _) if winner == *zone => {
                    self.offer(hardware, winner, window)
                }
                (_, Some(verdict)) if !verdict.is_runner_up() => {
                    self.lose(hardware, zone, &verdict)
                }
                (None, None) => self.lose(hardware, zone, &ZoneStatus::default()),
                // A zone that no answer had named has won. Deny that too.
                (Some((winner, window)), _)
                    if known.len() < MOST_ZONES && known.insert(winner.clone()) =>
                {
                    self.offer(hardware, winner, window);
                    continue;
                }
                _ => {
                    let error = api::Error::garbled(format!("it gives no dates for {zone}"));
                    self.survey.borrow_mut().failures.insert(region, error);
                }
            }
            break;
        }
    }

    async fn ask(
        &self,
        hardware: &Hardware,
        region: &Region,
        starts: Window,
        denied: &BTreeSet<Zone>,
    ) -> Option<Answer> {
        let call = Call::calendar_mode(
            self.project,
            region,
            &self.search.question(hardware, starts, denied),
        );
        let _turn = self.turns.acquire().await;
        let answer = self.api.send(&call).await.and_then(|advice| advice.answer());
        answer.map_err(|error| self.survey.borrow_mut().failures.insert(region.clone(), error)).ok()
    }

    fn offer(&self, hardware: &Hardware, zone: Zone, Window { start, end }: Window) {
        // A longer window holds the one that was asked for.
        let window = Window { start, end: end.min(start + self.search.length) };
        let offer = Offer { zone, hardware: hardware.clone(), window };
        let offers = &mut self.survey.borrow_mut().offers;
        if self.search.scope.wants(&offer.zone) && !offers.contains(&offer) {
            offers.push(offer);
        }
    }

    fn lose(&self, hardware: &Hardware, place: &str, verdict: &ZoneStatus) {
        self.survey
            .borrow_mut()
            .losers
            .insert((hardware.model().into(), place.into()), verdict.reason());
    }
}
