//! `cancel`

use clap::Args;

use super::Examples;
use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::target::Target;
use crate::cli::output::{Output, Rows};
use crate::cli::purchase::cancellation::{self, Row};
use crate::cli::purchase::consent::Consent;
use crate::cli::resolve::requests;
use crate::context::Context;
use crate::domain::fleet::status::Status;
use crate::error::{Error, Exit, Result};
use crate::workflow::purchase::cancel;
use crate::workflow::purchase::store::Access;
use crate::workflow::purchase::unavailable::Unavailable;

const EXAMPLES: &str = "\
Examples:
  gcap cancel pretrain --dry-run
  gcap cancel pretrain --yes

It finds every request of the booking, in any zone. Exit 0 means that nothing
stays held, 5 that something does, and 4 that it cannot be sure.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Cancel {
    /// The booking, or one of its parts
    name: String,
    /// Cancel only what is in this zone
    #[arg(long)]
    zone: Option<String>,
    /// Cancel without asking. --quiet does not mean this
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    lock: LockFlag,
}

impl Cancel {
    pub fn run(self, context: &Context) -> Result {
        let output =
            Output::of_rows::<Row>(context, "name, zone, outcome", &Rows::default(), None)?;
        let consent = Consent::new(self.yes, context)?;
        let (project, zone, name) =
            Target::new(self.name.clone(), self.zone.clone()).booking(context)?;
        let store = self.lock.store(&project, Access::Write, &context.settings)?;
        let target = cancel::Target { store: &store, name: &name, zone: zone.as_ref() };
        let agree = |found: &[Status]| cancellation::agree(consent, found, context);
        let done = context.online(async |job| target.cancel(job, agree).await)?;

        let booking = target.booking(&done.sight);
        if done.cancels.is_empty() && booking.requests.is_empty() {
            match &done.sight.gap {
                None => {
                    let place = zone.as_ref().map(|zone| format!("{zone} in ")).unwrap_or_default();
                    return Err(requests::not_found(format!("{place}{project}"), &name, context));
                }
                Some(why @ Unavailable::Requests(_)) if !why.is_transient() => {
                    return Err(Error::from(why).context("nothing was cancelled"));
                }
                Some(_) => {}
            }
        }
        if done.is_declined {
            return cancellation::end_unsent(consent, &done, &output);
        }
        let awaited = target.awaited(&done.sight);
        let awaited = awaited.iter().map(|it| cancellation::row(&it.request, "unknown"));
        let rows = done
            .cancels
            .iter()
            .map(|it| cancellation::row(&it.status.request, cancellation::outcome(it)));
        let printed = output.rows(rows.chain(awaited)).map(drop);
        cancellation::close(&target, &done, context)?;
        printed.map_err(|error| Error { exit: Exit::Unsettled, ..error }.context("it is cancelled"))
    }
}
