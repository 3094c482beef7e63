//! Nothing is bought without a ledger that lasts, and is the project's only one.

use crate::cli::flags::lock::LockFlag;
use crate::context::Context;
use crate::domain::compute::sharing::is_number;
use crate::domain::values::names::Project;
use crate::error::{Error, Result};
use crate::workflow::purchase::store::{Access, Store};

const REMEDIES: [&str; 2] = [
    "--lock=gs://BUCKET, or GCAP_LOCK, keeps the ledger where every runner sees it",
    "--lock=local says that this machine's state folder lasts",
];

/// Why a folder may end with the job, so that the next job would buy again.
#[derive(Clone, Copy)]
pub enum Fleeting {
    InCi,
    /// Many CI systems, and all containers, set no variable.
    NewMachine,
}

/// The store for a run that may buy. A rehearsal needs no ledger, and is only warned.
pub fn for_purchase(lock: &LockFlag, project: &Project, context: &Context) -> Result<Store> {
    let store = lasting(lock, project, context)?;
    let is_rehearsal = store.access != Access::Lasting;
    match fleeting(lock, &store, context)? {
        Some(why) if is_rehearsal => why.warn(context),
        Some(why) => return Err(why.into()),
        None if is_rehearsal && store.is_nowhere() && !context.settings.demo => context.ui.warn(
            "a real purchase would be refused, as there is no state folder for the ledger; \
             set XDG_STATE_HOME, or give --lock=gs://BUCKET",
        ),
        None => {}
    }
    Ok(store)
}

/// The same store, without the check that its folder lasts.
pub fn lasting(lock: &LockFlag, project: &Project, context: &Context) -> Result<Store> {
    check_project(project)?;
    lock.store(project, Access::Lasting, &context.settings)
}

/// A ledger is kept under the project's name, so its number would have a second one.
pub fn check_project(project: &Project) -> Result {
    if !is_number(project) {
        return Ok(());
    }
    let message = format!("{project} is a project's number, which would start a second ledger");
    Err(Error::usage(message).hint(format!(
        "give its ID, which this shows: gcloud projects describe {project} --format='value(projectId)'"
    )))
}

/// Why the run must name its lock, if it must and has not. The demo sees no variable and no folder,
/// so it cannot tell.
pub fn fleeting(lock: &LockFlag, store: &Store, context: &Context) -> Result<Option<Fleeting>> {
    let settings = &context.settings;
    let is_on = |value: &str| value != "0" && !value.eq_ignore_ascii_case("false");
    if settings.demo || lock.is_named(settings) {
        Ok(None)
    } else if settings.config.variable("CI").is_some_and(is_on) {
        Ok(Some(Fleeting::InCi))
    } else if context.ui.can_ask() {
        Ok(None)
    } else {
        let has_booking = context.online(async |job| store.has_booking_in_folder(job).await)?;
        // Whatever keeps the folder from being read is reported by the first look.
        Ok(matches!(has_booking, Ok(false)).then_some(Fleeting::NewMachine))
    }
}

impl Fleeting {
    pub fn warn(self, context: &Context) {
        let facts = self.facts();
        let remedy = "add --lock=gs://BUCKET, or --lock=local if the state folder lasts";
        context.ui.warn(format!("a real purchase would be refused, as {facts}; {remedy}"));
    }

    fn facts(self) -> &'static str {
        match self {
            Self::InCi => "CI is set and no lock is named",
            Self::NewMachine => {
                "there is no terminal, this machine has booked nothing yet, and no lock is named"
            }
        }
    }
}

impl From<Fleeting> for Error {
    fn from(why: Fleeting) -> Self {
        Self::usage(format!("{}, so a rerun could buy again", why.facts())).hints(REMEDIES)
    }
}
