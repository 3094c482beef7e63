//! What a project is billed for, as a run that buys nothing reads it: without the lock.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::look::{self, Focus, Sight};
use super::store::Store;
use super::unavailable::Unavailable;
use crate::domain::compute::request::Request;
use crate::domain::fleet::status::Status;
use crate::domain::policy::proposal::Charge;
use crate::domain::purchase::holdings::identity;
use crate::workflow::fleet::Fleet;
use crate::workflow::{Event, Job};

/// Takes a look, and gives what counts against a budget. Without a store it reads nothing and gives
/// no charges.
pub async fn charges(job: Job<'_>, store: Option<&Store>) -> Vec<Charge> {
    let Some(store) = store else { return Vec::new() };
    charges_in(job, &look::without_lock(job, store, &Focus::default()).await)
}

/// Gives the charges that a sight shows. A gap does not stop a search: it earns a warning if there
/// is a budget.
pub fn charges_in(job: Job, Sight { holdings, gap, .. }: &Sight) -> Vec<Charge> {
    if let Some(why) = gap
        && job.policies.have_budget()
    {
        job.report(Event::BudgetUnread(why));
    }
    holdings.charges(|_| false, job.catalog, job.now())
}

/// Reads the ledger of each store. Gives the requests that the ledgers know and the fleet's lists
/// lack, and the gaps in what was read.
pub async fn unlisted(
    job: Job<'_>,
    fleet: &Fleet,
    stores: &[Store],
) -> (Vec<Status>, Vec<Unavailable>) {
    let look = async |store: &Store| {
        let own = fleet.requests().filter(|status| status.project == store.project);
        look::beside_list(job, store, own.map(|status| status.request.clone()).collect()).await
    };
    let sights = join_all(stores.iter().map(look)).await;

    // One project may have been named twice, by its ID and by its number.
    let known = BTreeSet::from_iter(fleet.requests().map(|status| identity(&status.request)));
    let mut unlisted = Vec::new();
    let mut gaps = Vec::new();
    for (Store { project, .. }, Sight { holdings, gap, .. }) in stores.iter().zip(sights) {
        let status =
            |it: &Request| Status::new(project.clone(), it.clone(), job.catalog, job.now());
        unlisted
            .extend(holdings.requests().filter(|it| !known.contains(&identity(it))).map(status));
        gaps.extend(gap);
    }
    (unlisted, gaps)
}
