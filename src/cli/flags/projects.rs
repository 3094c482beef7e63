//! `--projects`

use clap::Args;

use super::values::List;
use crate::domain::values::names::Project;
use crate::domain::values::problems::Problems;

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
