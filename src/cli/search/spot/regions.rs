//! The regions that Spot advice is asked about, and what to say of those that gave no answer.

use std::collections::BTreeSet;

use crate::context::Context;
use crate::domain::catalog::scope::{Scope, selects};
use crate::domain::values::names::Region;
use crate::domain::values::problems::{Field, counted, listed};
use crate::error::{Error, Result};
use crate::ui::wrap;
use crate::workflow::search::regions::Regions;
use crate::workflow::search::spot::Answers;
use crate::workflow::search::spot_questions::Questions;

/// No questions yet, for the regions of `scope`. Unless it names them all, the project's are
/// listed. A dry run does that only for `all_regions`.
pub fn resolve(
    regions: &Regions,
    scope: &Scope,
    all_regions: bool,
    context: &Context,
) -> Result<Questions> {
    let list = if scope.is_open() && (!context.settings.dry_run || all_regions) {
        Some(context.online(async |job| regions.list(job).await)?)
    } else {
        None
    };
    let questions = Questions::new(regions.project.clone(), scope, list, context.catalog())?;
    check_prefixes(scope, &questions.regions, context)?;
    Ok(questions)
}

/// What keeps the answers from covering every region that there is.
pub fn warnings(questions: &Questions, answers: &Answers) -> Vec<String> {
    let unlisted = questions.unlisted.iter().map(|error| {
        let asked = listed(&questions.regions);
        format!("the regions cannot be listed, so only {asked} were asked: {error}")
    });
    let failed = answers.failures.iter().map(|(region, error)| format!("{region} failed: {error}"));
    unlisted.chain(failed).collect()
}

/// "No capacity" needs an answer from every region that there is.
pub fn check_complete(questions: &Questions, Answers { failures, .. }: &Answers) -> Result {
    let Questions { regions, unlisted, .. } = questions;
    let asked = counted(regions.len(), "region");
    let message = match unlisted {
        Some(_) => "the regions cannot be listed, so there may be capacity".into(),
        None if failures.is_empty() => return Ok(()),
        None => format!("{} of {asked} failed, so there may be capacity", failures.len()),
    };
    let error = Error::failed(message).causes(unlisted.iter().map(|it| ("regions", it)));
    let asked = unlisted.iter().flat_map(|_| wrap("asked: ", &listed(regions)));
    Err(error.details(asked).causes(failures))
}

/// Refuses a prefix that selects none of `regions`, where that may be a slip.
pub fn check_prefixes(scope: &Scope, regions: &BTreeSet<Region>, context: &Context) -> Result {
    context.check(|problems| {
        for prefix in scope.unused_prefixes(regions) {
            let subject = Field::Regions.with(prefix);
            // A place that exists and that the project cannot see is no slip.
            match context.catalog().regions().iter().any(|known| selects(prefix, known)) {
                true if !regions.is_empty() => {}
                true => problems.refuse(subject, "the project sees no such region"),
                false => problems.refuse(subject, "no known region begins so; name one in full"),
            }
        }
        Some(())
    })
}
