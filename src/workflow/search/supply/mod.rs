//! The stretches that a plan can use, which are asked about as far as each question needs.

pub mod looser;

use super::survey::{Inquiry, Market};
use crate::domain::search::need::Need;
use crate::domain::search::offer::Offer;
use crate::domain::search::planner::{Contest, OutOfTime, Planner};
use crate::domain::search::survey::Depth;
use crate::domain::values::names::Project;
use crate::domain::values::time::Time;
use crate::workflow::Job;

pub struct Supply<'a> {
    job: Job<'a>,
    inquiry: Inquiry<'a>,
    depth: Depth,
    last_start: Time,
    /// Those that are known to be free, and hold nothing that is ruled out.
    stretches: Vec<Offer>,
    ruled_out: Vec<Offer>,
}

/// Every stretch at every count takes many calls, which work in one window can do without.
pub fn to_survey(need: &Need) -> (Need, Depth) {
    if need.work.is_some() && need.splitting.max_parts == 1 {
        return (need.clone(), Depth::FirstWindow);
    }
    (need.for_any_part(), Depth::EveryStretch)
}

impl<'a> Supply<'a> {
    /// The need and the depth are those of [`to_survey`].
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
        Self { job, inquiry, depth: *depth, last_start, stretches, ruled_out: Vec::new() }
    }

    /// The parts of the best run, if there is one.
    pub async fn best(&mut self, need: &Need) -> Result<Option<Vec<Offer>>, OutOfTime> {
        // Such a survey has chosen a window in each zone, and ranked them as `find` shows them.
        if self.depth == Depth::FirstWindow {
            return Ok(self.stretches.first().map(|window| vec![window.clone()]));
        }
        let mut contest = Contest::new(need);
        while self.learn(&mut contest).await? {}
        self.plan(|planner| planner.best(need))
    }

    pub async fn can_meet(&mut self, need: &Need) -> Result<bool, OutOfTime> {
        let mut contest = Contest::new(need);
        while !self.plan(|planner| planner.can_meet(need))? {
            if !self.learn(&mut contest).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Leaves out each stretch that holds this part.
    pub fn rule_out(&mut self, part: &Offer) {
        self.stretches.retain(|stretch| !stretch.holds(part));
        self.ruled_out.push(part.clone());
    }

    pub fn has_every_answer(&self) -> bool {
        self.inquiry.has_every_answer()
    }

    pub fn finish(self) -> Market {
        self.inquiry.finish()
    }

    /// Asks one round of the questions that could decide the contest. False if there was none.
    async fn learn(&mut self, contest: &mut Contest<'_>) -> Result<bool, OutOfTime> {
        let prospects = self.inquiry.prospects();
        if prospects.is_empty() {
            return Ok(false);
        }
        let wanted = self.plan(|planner| contest.narrow(planner, &prospects))?;
        let has_asked = self.inquiry.ask(wanted).await;
        self.stretches = self.inquiry.stretches();
        self.stretches.retain(|stretch| !self.ruled_out.iter().any(|part| stretch.holds(part)));
        Ok(has_asked)
    }

    fn plan<T>(&self, work: impl FnOnce(&Planner) -> Result<T, OutOfTime>) -> Result<T, OutOfTime> {
        let job = self.job;
        let stretches = &self.stretches;
        let last_start = self.last_start;
        work(&Planner { stretches, last_start, is_out_of_time: &|| job.is_out_of_time() })
    }
}
