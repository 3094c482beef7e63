//! Finds a window and buys it, at most once.
//!
//! Before each purchase the whole project is listed, and nothing is bought if the name is live
//! anywhere or a zone does not answer. A second window is tried only if the first is surely lost.

use std::collections::BTreeSet;

use uuid::Uuid;

use super::change::{Change, Done, Failure, PendingChange};
use super::search::{self, PollSchedule, Survey};
use super::{Report, holdings};
use crate::api::{self, Call, Client, Resource};
use crate::domain::lifecycle::Holding;
use crate::domain::names::{Id, Name, Project};
use crate::domain::problems::{Problems, listed};
use crate::domain::request::{Checked, Destination, Draft, RequestOptions};
use crate::domain::search::{Offer, Search};

pub struct Order<'a> {
    pub api: &'a Client,
    pub project: Project,
    pub name: Name,
    /// What an earlier run may have booked.
    pub wanted: &'a Search,
    /// The part of that which this run can afford.
    pub search: &'a Search,
    pub options: RequestOptions,
    pub skip_validation: bool,
    /// For the first window. Each further one is another change, with an ID of its own.
    pub request_id: Option<Uuid>,
    /// Is shown each purchase before it is made.
    pub agrees: &'a dyn Fn(&Checked) -> bool,
    pub report: &'a dyn Report,
}

pub struct Booked {
    pub id: Id,
    pub resource: Resource,
    /// This run bought it.
    pub is_new: bool,
}

pub enum Stop {
    /// Without a whole list, the name might be live already.
    Unlisted(api::Error),
    Unreachable(BTreeSet<String>),
    /// The name is live, for something else.
    Differs(Box<Holding>),
    NotAgreed(Box<Checked>),
    NothingFound(Survey),
    /// Windows were offered, and none could be had.
    AllLost,
    Change(PendingChange, Failure),
}

enum Standing {
    Live(Box<Holding>),
    /// The zones in which an ended request still has the name.
    Free(BTreeSet<String>),
}

impl Order<'_> {
    pub async fn book(mut self, mut schedule: PollSchedule) -> Result<Booked, Stop> {
        loop {
            let outcome = self.round(&mut schedule).await;
            let news = match &outcome {
                Err(Stop::AllLost) => "no window on offer could be had".into(),
                Err(Stop::Unreachable(zones)) => format!("cannot list {}", listed(zones)),
                Err(Stop::Unlisted(error)) if error.cause.is_transient() => {
                    format!("cannot list: {}", error.cause)
                }
                Err(Stop::Change(_, Failure::Refused(error))) if error.cause.is_transient() => {
                    error.cause.to_string()
                }
                _ => return outcome,
            };
            self.report.pending(None);
            if !schedule.rest(self.api, news, self.report).await {
                return outcome;
            }
        }
    }

    async fn round(&mut self, schedule: &mut PollSchedule) -> Result<Booked, Stop> {
        let mut taken = match self.standing().await? {
            Standing::Live(held) => return self.adopt(&held).await,
            Standing::Free(taken) => taken,
        };
        let survey =
            search::watch(self.api, &self.project, self.search, schedule, self.report).await;
        if survey.offers.is_empty() {
            return Err(Stop::NothingFound(survey));
        }
        for (region, error) in &survey.failures {
            self.report.warning(&format!("{region} failed, and may have a better window: {error}"));
        }
        for offer in &survey.offers {
            let lost = match self.try_one(offer, &mut taken).await? {
                Ok(booked) => return Ok(booked),
                Err(why) => why,
            };
            self.report.pending(None);
            self.report.warning(&format!("nothing was bought in {}: {lost}", offer.zone));
        }
        Err(Stop::AllLost)
    }

    /// The inner error says why this window is lost. The outer one ends the run.
    async fn try_one(
        &mut self,
        offer: &Offer,
        taken: &mut BTreeSet<String>,
    ) -> Result<Result<Booked, String>, Stop> {
        let request = match self.check(offer) {
            Ok(request) => request,
            Err(why) => return Ok(Err(why)),
        };
        if taken.contains(&*offer.zone) {
            return Ok(Err(format!(
                "an ended request there is named {}; delete it first",
                self.name
            )));
        }
        if !(self.agrees)(&request) {
            return Err(Stop::NotAgreed(request.into()));
        }
        // An answer can take hours, in which another run may have booked.
        self.api.restart_timeout();
        if let Standing::Live(held) = self.standing().await? {
            return self.adopt(&held).await.map(Ok);
        }
        let request_id = self.request_id.take().unwrap_or_else(Uuid::new_v4);
        let change = self.change(request.id().clone(), request_id);
        Ok(Err(match change.create(&request).await {
            Ok(Done::Finished(_, Some(resource))) => {
                return Ok(Ok(Booked { id: change.pending.id, resource, is_new: true }));
            }
            Ok(_) => unreachable!("a create that waits reads its request"),
            Err(Failure::Failed(errors)) => errors.join("; "),
            Err(Failure::Ended(held)) if !held.reported_stage().is_live() => {
                taken.insert(offer.zone.to_string());
                format!("the request is {}", held.state)
            }
            Err(Failure::Refused(error)) if is_about_the_window(&error) => error.to_string(),
            Err(clash @ Failure::Taken(..)) => {
                return match self.standing().await? {
                    Standing::Live(held) => self.adopt(&held).await.map(Ok),
                    Standing::Free(_) => Err(Stop::Change(change.pending, clash)),
                };
            }
            Err(failure) => return Err(Stop::Change(change.pending, failure)),
        }))
    }

    fn check(&self, offer: &Offer) -> Result<Checked, String> {
        if !self.search.allows(offer) {
            return Err(format!(
                "the window on offer, {}, is not what was asked for",
                offer.window
            ));
        }
        let to = Destination {
            project: Some(self.project.clone()),
            zone: Some(offer.zone.clone()),
            name: Some(self.name.clone()),
            recommended: true,
        };
        let mut problems = Problems::new(self.skip_validation);
        let draft = Draft::calendar(offer.hardware.clone(), offer.window, self.options.clone());
        let checked = draft.check(to, self.api.clock().now(), &mut problems);
        checked.ok_or_else(|| listed(problems.refusals.iter().map(|problem| &problem.rule)))
    }

    async fn standing(&self) -> Result<Standing, Stop> {
        self.report.working(&format!("Checking that {} is not booked already", self.name));
        let matches = holdings::named(self.api, Call::list(&self.project, None), &self.name).await;
        let matches = matches.map_err(Stop::Unlisted)?;
        let (mut live, ended) = matches.live_and_ended(self.api.clock().now());
        if let Some(other) = live.iter().position(|held| !self.wanted.is_met_by(held)) {
            Err(Stop::Differs(live.swap_remove(other).into()))
        } else if !matches.unreachable.is_empty() {
            Err(Stop::Unreachable(matches.unreachable))
        } else {
            if live.len() > 1 {
                let zones = listed(live.iter().map(|held| &held.zone));
                self.report
                    .warning(&format!("{} is live in more than one zone: {zones}", self.name));
            }
            let free = || Standing::Free(ended.into_iter().map(|held| held.zone).collect());
            Ok(live.pop().map_or_else(free, |held| Standing::Live(held.into())))
        }
    }

    /// Takes an earlier run's request for this one's, which it is only once it is approved.
    async fn adopt(&self, held: &Holding) -> Result<Booked, Stop> {
        let zone = held.zone.parse().map_err(|why| Stop::Unlisted(api::Error::garbled(why)))?;
        let change = self.change(
            Id { project: self.project.clone(), zone, name: self.name.clone() },
            Uuid::nil(),
        );
        match change.decision().await {
            Ok(resource) => Ok(Booked { id: change.pending.id, resource, is_new: false }),
            Err(failure) => Err(Stop::Change(change.pending, failure)),
        }
    }

    fn change(&self, id: Id, request_id: Uuid) -> Change<'_> {
        Change {
            api: self.api,
            pending: PendingChange { id, request_id },
            waits: true,
            report: self.report,
        }
    }
}

/// A refusal that another zone might not give. Those about the project or the caller end the run.
fn is_about_the_window(error: &api::Error) -> bool {
    error
        .refusal()
        .is_some_and(|refusal| matches!(refusal.status, 400 | 412) && !refusal.is_ineligible())
}
