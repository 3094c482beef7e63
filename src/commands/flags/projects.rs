//! `--projects`, and the error for those that did not answer.

use clap::Args;

use super::values::List;
use crate::context::Context;
use crate::domain::names::Project;
use crate::domain::problems::{Problems, counted};
use crate::error::{Error, Result};
use crate::workflow::fleet::{Fleet, Query};

#[derive(Args)]
pub struct Projects {
    /// Ask all of these projects, in place of the one that is set
    #[arg(long, value_name = "PROJECT,...")]
    projects: Option<List>,
}

impl Projects {
    pub fn or_else(
        &self,
        problems: &mut Problems,
        own: impl FnOnce(&mut Problems) -> Option<Project>,
    ) -> Option<Vec<Project>> {
        match &self.projects {
            Some(list) => Some(problems.parse_all("--projects", list)),
            None => Some(vec![own(problems)?]),
        }
    }
}

/// Fails only if no project answered. [`check_complete`] speaks for the rest.
pub fn read_fleet(query: &Query, context: &Context) -> Result<Fleet> {
    let fleet = context.online(async |job| query.run(job).await)?;
    if fleet.failures.len() == query.projects.len() {
        check_complete(&fleet, query)?;
    }
    Ok(fleet)
}

/// Fails unless every zone of every project answered.
pub fn check_complete(fleet: &Fleet, query: &Query) -> Result {
    let failed = fleet.failures.iter().map(|(project, error)| (project, Error::from(error)));
    let partial =
        fleet.unreachable.iter().map(|(project, zones)| (project, Error::unreachable(zones)));
    let mut errors: Vec<_> = failed.chain(partial).collect();
    if query.projects.len() == 1 || errors.is_empty() {
        return errors.pop().map_or(Ok(()), |(_, error)| Err(error));
    }
    let message = format!(
        "{} of {} did not answer in full",
        errors.len(),
        counted(query.projects.len(), "project")
    );
    Err(Error::failed(message).causes(errors))
}
