//! Finds the best run for a plan, asking advice only the questions that could change the result.
//!
//! - A *run* is the time that meets a need, in one window or several. Each window is a *part*.
//! - The *supply* is the stretches in which a part could lie, as far as they are known.
//! - A *contest* tracks the counts that could still give the best run, and so picks the questions.
//! - A *loosening* is a change to a need that would give it a run, where it has none.
//!
//! | File | Holds |
//! |---|---|
//! | `mod.rs` | [`Supply`], which plans on what is known and asks for more in turn |
//! | [`looser`] | The search for loosenings |

pub mod looser;

use std::collections::BTreeSet;

use super::regions::Regions;
use super::survey::{Inquiry, Market};
use crate::domain::policy::Policies;
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::search::planner::{Contest, OutOfTime, Planner};
use crate::domain::search::survey::Depth;
use crate::domain::values::names::{Project, Region};
use crate::domain::values::time::Time;
use crate::workflow::Job;

pub struct Supply<'a> {
    job: Job<'a>,
    regions: Regions<'a>,
    inquiry: Inquiry<'a>,
    depth: Depth,
    /// No part may start after this, the last start that advice can see for every alternative.
    last_start: Time,
    /// The stretches that are known to be free, less any that contains a part in `ruled_out`.
    stretches: Vec<Offer>,
    ruled_out: Vec<Offer>,
}

/// Gives the need and the depth to survey in order to plan for `need`. Finding every stretch at
/// every count takes many calls, so work that must fit one window gets only each zone's best
/// window. That will not do under a budget, which is read while the survey runs.
pub fn to_survey(need: &Need, policies: &Policies) -> (Need, Depth) {
    if need.work.is_some() && need.splitting.max_parts == 1 && !policies.have_budget() {
        return (need.clone(), Depth::FirstWindow);
    }
    (need.for_any_part(), Depth::EveryStretch)
}

impl<'a> Supply<'a> {
    /// Starts the survey, and sends the questions that cannot wait. The need and the depth come
    /// from [`to_survey`].
    pub async fn survey(
        job: Job<'a>,
        project: &'a Project,
        (need, depth): &'a (Need, Depth),
    ) -> Self {
        let now = job.now();
        let reaches =
            need.alternatives.iter().map(|one| need.reach(&one.hardware, job.catalog, now));
        let last_start = reaches.map(|reach| reach.end).min().unwrap_or(now);
        let mut inquiry = Inquiry::start(job, project, need, *depth).await;
        let stretches = inquiry.stretches();
        let regions = Regions::of(project);
        Self { job, regions, inquiry, depth: *depth, last_start, stretches, ruled_out: Vec::new() }
    }

    /// Asks advice until no answer could improve on the best run, and gives that run's parts, if
    /// there is a run.
    pub async fn best(&mut self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        // At this depth the survey has chosen a window in each zone, and ranked the windows as the
        // `find` command shows them.
        if self.depth == Depth::FirstWindow {
            return Ok(self.stretches.first().map(|window| vec![window.clone()]));
        }
        let mut contest = Contest::new(need);
        while self.learn(&mut contest).await? {}
        self.plan(|planner| planner.best(need))
    }

    /// Gives the best run as [`Self::best`] does. If the catalog's regions have none, it asks the
    /// other regions in scope too.
    pub async fn best_anywhere(&mut self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        let best = self.best(need).await?;
        if best.is_some() || !self.inquiry.widen(&self.regions).await {
            return Ok(best);
        }
        self.update();
        self.best(need).await
    }

    /// Asks advice until some run meets the need, or no question is left that could give one.
    pub async fn can_meet(&mut self, need: &Need) -> Result<bool, OutOfTime> {
        let mut contest = Contest::new(need);
        while !self.plan(|planner| planner.can_meet(need))? {
            if !self.learn(&mut contest).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Leaves each stretch that contains this part out of every later run.
    pub fn rule_out(&mut self, part: &Offer) {
        self.stretches.retain(|stretch| !stretch.holds(part));
        self.ruled_out.push(part.clone());
    }

    pub fn has_every_answer(&self) -> bool {
        self.inquiry.has_every_answer()
    }

    pub fn discoveries(&self) -> BTreeSet<Region> {
        self.inquiry.discoveries()
    }

    pub fn finish(self) -> Market {
        self.inquiry.finish()
    }

    /// Sends one round of the questions that could decide the contest, and updates `stretches`.
    /// Returns false if there was no such question.
    async fn learn(&mut self, contest: &mut Contest<'_>) -> Result<bool, OutOfTime> {
        let prospects = self.inquiry.prospects();
        if prospects.is_empty() {
            return Ok(false);
        }
        let wanted = self.plan(|planner| contest.narrow(planner, &prospects))?;
        let has_asked = self.inquiry.ask(wanted).await;
        self.update();
        Ok(has_asked)
    }

    fn update(&mut self) {
        self.stretches = self.inquiry.stretches();
        self.stretches.retain(|stretch| !self.ruled_out.iter().any(|part| stretch.holds(part)));
    }

    fn plan<T>(&self, work: impl FnOnce(&Planner) -> Result<T, OutOfTime>) -> Result<T, OutOfTime> {
        let job = self.job;
        let stretches = &self.stretches;
        let last_start = self.last_start;
        work(&Planner { stretches, last_start, is_out_of_time: &|| job.is_out_of_time() })
    }
}
