//! Surveys the market for a run that may be split, and has each part confirmed.

use futures_util::future::join_all;

use super::{Job, Market, survey};
use crate::domain::names::Project;
use crate::domain::need::Need;
use crate::domain::offer::Offer;
use crate::domain::planner;
use crate::domain::survey::Depth;
use crate::domain::time::Time;

pub struct Supply {
    pub market: Market,
    pub stretches: Vec<Offer>,
    last_start: Time,
}

/// What advice says of one exact window.
pub enum Availability {
    OnOffer,
    Gone,
    Unknown(crate::api::Error),
}

impl Supply {
    pub async fn survey(job: Job<'_>, project: &Project, need: &Need) -> Self {
        let (any_part, now) = (need.for_any_part(), job.now());
        let market = survey::to_depth(job, project, &any_part, Depth::EveryStretch).await;
        let reaches =
            any_part.alternatives.iter().map(|one| need.reach(&one.hardware, job.catalog, now));
        let last_start = reaches.map(|reach| reach.end).min().unwrap_or(now);
        Self { stretches: market.offers(&any_part), market, last_start }
    }

    pub fn best(&self, need: &Need) -> Option<Vec<Offer>> {
        planner::best(&self.stretches, need, self.last_start)
    }

    /// The best run whose every part advice confirms. A stretch that lets one down is dropped.
    pub async fn confirmed_best(
        &mut self,
        job: Job<'_>,
        project: &Project,
        need: &Need,
    ) -> Result<Option<Vec<Offer>>, crate::api::Error> {
        while let Some(parts) = self.best(need) {
            let answers = join_all(parts.iter().map(|part| availability(job, project, part))).await;
            let known = self.stretches.len();
            for (part, answer) in parts.iter().zip(answers) {
                let holds_it = |one: &Offer| {
                    (&one.zone, &one.hardware) == (&part.zone, &part.hardware)
                        && one.window.covers(part.window)
                };
                match answer {
                    Availability::OnOffer => {}
                    Availability::Gone => self.stretches.retain(|stretch| !holds_it(stretch)),
                    Availability::Unknown(error) => return Err(error),
                }
            }
            if self.stretches.len() == known {
                return Ok(Some(parts));
            }
        }
        Ok(None)
    }
}

/// A window that is too close to its start counts as gone.
pub async fn availability(job: Job<'_>, project: &Project, offer: &Offer) -> Availability {
    let need = Need::exactly(offer);
    let market = survey::run(job, project, &need).await;
    match market.failures().pop_first() {
        _ if !market.offers(&need).is_empty() => Availability::OnOffer,
        Some((_, error)) => Availability::Unknown(error.clone()),
        None => Availability::Gone,
    }
}
