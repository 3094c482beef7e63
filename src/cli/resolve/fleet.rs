//! The errors for what could not be read of a fleet.

use std::collections::BTreeMap;

use crate::domain::values::problems::{counted, listed};
use crate::error::{Error, Result};
use crate::workflow::fleet::{Fleet, Gap, Query};

/// Fails only if no project answered. [`check_complete`] speaks for the rest.
pub fn check_answered(fleet: &Fleet, query: &Query) -> Result {
    let has_answer = query.projects.iter().any(|project| fleet.has_answer_from(project));
    if has_answer { Ok(()) } else { check_complete(fleet, query) }
}

/// Fails unless every zone of every project answered. The lesser list counts where it may hold
/// rows that are missing, unless the user's role does not cover it.
pub fn check_complete(fleet: &Fleet, query: &Query) -> Result {
    let is_found = query.wanted.name().is_some() && !fleet.capacity.is_empty();
    let is_forbidden = |gap: &Gap| matches!(gap, Gap::Failed(error) if error.is_forbidden());
    let lesser = fleet.lesser_gaps.iter().filter(|(_, gap)| !is_found && !is_forbidden(gap));
    let gaps = lesser.chain(&fleet.gaps);
    let mut errors = BTreeMap::from_iter(gaps.map(|(project, gap)| (project, gap_error(gap))));
    if query.projects.len() == 1 || errors.is_empty() {
        return errors.pop_first().map_or(Ok(()), |(_, error)| Err(error));
    }
    let message = format!(
        "{} of {} did not answer in full",
        errors.len(),
        counted(query.projects.len(), "project")
    );
    Err(Error::failed(message).causes(errors))
}

pub fn gap_error(gap: &Gap) -> Error {
    match gap {
        Gap::Failed(error) => error.into(),
        Gap::Zones(zones) => Error::unreachable(zones),
    }
}

/// Why the lesser list of some projects is not whole, if that is so. It takes this permission.
pub fn lesser_gap(fleet: &Fleet, query: &Query, permission: &str) -> Option<String> {
    let ((project, gap), others) = fleet.lesser_gaps.split_first()?;
    let why = match gap {
        Gap::Failed(error) if error.is_forbidden() => format!("it takes {permission} ({error})"),
        Gap::Failed(error) => error.to_string(),
        Gap::Zones(zones) => format!("{} did not answer", listed(zones)),
    };
    Some(match others.len() {
        _ if query.projects.len() == 1 => why,
        0 => format!("in {project}, {why}"),
        more => format!("in {project} and {more} more, {why}"),
    })
}
