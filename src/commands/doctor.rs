//! `doctor`

use clap::Args;

use super::Examples;
use crate::cli::doctor::checklist::{Checklist, Row};
use crate::cli::doctor::checks;
use crate::cli::flags::lock::LockFlag;
use crate::cli::output::{Output, Rows, Table};
use crate::context::Context;
use crate::error::Result;
use crate::workflow::search::assumptions;

const EXAMPLES: &str = "\
Examples:
  gcap doctor
  gcap doctor --probe --record=run.har

It makes free calls only, prints no secret, and exits 1 if anything that booking
needs is wrong. An optional permission that is missing earns a warning.";

const PROBE_COLUMNS: &str = "assumed, status, value:label=SEEN";
const MOST_CALLS: usize = 120;

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Doctor {
    /// Also test what gcap assumes of the API, in at most 120 free calls
    #[arg(long)]
    probe: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    rows: Rows,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result {
        let table = Table::from("check, status, value").before(1, "origin:label=FROM");
        let output = Output::of_rows::<Row>(context, table, &self.rows, None)?;
        let settings = &context.settings;
        let mut list = Checklist::default();
        let project = checks::settings(&mut list, context);
        if settings.endpoint().is_ok() && !settings.dry_run {
            let store = project.as_ref().map(|it| checks::store(&self.lock, it, context));
            context.online(async |job| {
                let job = job.with_calls(MOST_CALLS);
                let is_signed_in = checks::sign_in(&mut list, job).await;
                let (true, Some(project), Some(store)) = (is_signed_in, &project, store) else {
                    return;
                };
                checks::calls(&mut list, job, project).await;
                checks::quota(&mut list, job, project, settings).await;
                checks::permissions(&mut list, job, project, settings).await;
                checks::ledger(&mut list, job, store).await;
                if self.probe {
                    context.ui.progress("Testing what gcap assumes");
                    assumptions::run(job, project).await.into_iter().for_each(|it| list.find(it));
                }
            })?;
        }
        let mut rows = std::mem::take(&mut list.rows);
        let findings =
            Vec::from_iter(rows.extract_if(.., |it| output.is_default && it.assumed.is_some()));
        output.rows(rows)?;
        if !findings.is_empty() {
            output.text("\n")?;
            Output::of_rows::<Row>(context, PROBE_COLUMNS, &self.rows, None)?.rows(findings)?;
        }
        list.close(&context.ui)
    }
}
