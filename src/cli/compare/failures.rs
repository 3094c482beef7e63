//! The ways that could not be asked everywhere. Such a way's lack of a row is not "no capacity".

use crate::cli::resolve::fleet::gap_error;
use crate::cli::search::offers::misses;
use crate::cli::search::spot::regions;
use crate::domain::compare::{Candidate, Case, Comparison, Lack, Way};
use crate::error::Error;
use crate::workflow::compare::Replies;
use crate::workflow::fleet::Gap;
use crate::workflow::search::shortlist::Asked;

/// What one way came to.
type Outcome<'a> = Result<&'a Candidate, &'a Lack>;

/// Each error is one line.
pub fn of(comparison: &Comparison, replies: &Replies, case: Case) -> Vec<(Way, Error)> {
    let rows = comparison.rows.iter().map(|row| (row.way(), Ok(row)));
    let lacks = comparison.lacks.iter().filter(|(_, lack)| lack.depends_on_places());
    let mut failures = Vec::new();
    for (way, outcome) in rows.chain(lacks.map(|(way, lack)| (*way, Err(lack)))) {
        let failure = match way {
            Way::Reserved => of_fleet(replies, case),
            Way::Spot => of_spot(outcome, &replies.spot),
            Way::FlexStart | Way::OnDemand => of_places(outcome, replies, case),
            Way::Calendar => {
                replies.market.as_ref().and_then(|it| misses::incomplete(it, &case.demand.need))
            }
        };
        failures.extend(failure.map(|error| (way, in_one_line(error))));
    }
    failures.sort_by_key(|(way, _)| *way);
    failures
}

/// A zone that did not answer counts only if it is one of those that were asked for.
fn of_fleet(replies: &Replies, case: Case) -> Option<Error> {
    let scope = &case.demand.need.scope;
    let (project, gap) = replies.fleet_gaps.iter().find(|(_, gap)| match gap {
        Gap::Failed(_) => true,
        Gap::Zones(zones) => {
            zones.iter().any(|it| it.parse().ok().is_none_or(|it| scope.includes(&it)))
        }
    })?;
    let error = gap_error(gap);
    Some(if project == case.project { error } else { error.context(format!("in {project}")) })
}

fn of_spot(outcome: Outcome, Asked { questions, answers, .. }: &Asked) -> Option<Error> {
    if let Err(error) = regions::check_complete(questions, answers) {
        return Some(error);
    }
    let error = answers.history_error.as_ref()?;
    match outcome {
        Ok(Candidate { cost: None, .. }) | Err(Lack::OverCap(_)) => {
            Some(Error::from(error).context("its price is unknown"))
        }
        _ => None,
    }
}

/// For a way without advice of its own. Only Spot advice can tell of a place that the catalog
/// lacks.
fn of_places(outcome: Outcome, replies: &Replies, case: Case) -> Option<Error> {
    if let Some(error) = &replies.outage {
        Some(error.into())
    } else if outcome.is_err() && !case.demand.spot_questions.is_empty() {
        regions::check_complete(&replies.spot.questions, &replies.spot.answers).err()
    } else {
        None
    }
}

fn in_one_line(error: Error) -> Error {
    let causes = Vec::from_iter(error.details.iter().map(|line| line.trim()));
    let message = [&[&*error.message][..], &causes].concat().join("; ");
    Error { message, ..error }
}
