//! What a project is billed for, as a run that buys nothing reads it: without the lock.

use std::mem;
use std::time::Duration;

use futures_util::future::join_all;

use super::look::{self, Focus, Sight};
use super::store::Store;
use super::unavailable::Unavailable;
use super::{LONGEST_LAG, MOMENT};
use crate::domain::fleet::status::Status;
use crate::domain::policy::Policies;
use crate::workflow::fleet::{Fleet, Gap, Lists, Query};
use crate::workflow::search::policy::Rules;
use crate::workflow::{Event, Job};

/// A fleet, with what its ledgers add.
pub struct Account {
    pub fleet: Fleet,
    /// The requests that only a ledger knows: they were deleted, or are too new to show.
    pub remembered: Vec<Status>,
    pub gaps: Vec<Unavailable>,
}

/// Takes a look, and gives the policies with what counts against a budget. Without a budget or a
/// store it reads nothing.
pub async fn rules(job: Job<'_>, policies: Policies, store: Option<&Store>) -> Rules {
    match store {
        Some(store) if policies.have_budget() => {
            rules_in(job, policies, &look::without_lock(job, store, &Focus::default()).await)
        }
        _ => Rules { policies, held: Vec::new() },
    }
}

/// The same for a look that has been taken. A gap does not stop a search: it earns a warning if
/// there is a budget.
pub fn rules_in(job: Job, policies: Policies, Sight { holdings, gap, .. }: &Sight) -> Rules {
    if let Some(why) = gap
        && policies.have_budget()
    {
        job.report(Event::BudgetUnread(why));
    }
    Rules { policies, held: holdings.charges(|_| false, job.catalog, job.now()) }
}

/// Reads the fleet, where each request has the booking and the price that its ledger says. There is
/// a store for each project of the query. A ledger that cannot be read at once earns a warning.
pub async fn fleet(job: Job<'_>, query: &Query, stores: &[Store]) -> Fleet {
    let Account { fleet, gaps, .. } = read(job, query, stores, MOMENT).await;
    gaps.iter().for_each(|why| job.report(Event::GoingOnWithout(why)));
    fleet
}

/// Reads the same for a command that adds up costs, and so cannot do without the ledgers.
pub async fn account(job: Job<'_>, query: &Query, stores: &[Store]) -> Account {
    read(job, query, stores, LONGEST_LAG).await
}

async fn read(job: Job<'_>, query: &Query, stores: &[Store], patience: Duration) -> Account {
    let mut all = query.list(job).await;
    let looks = all.iter_mut().zip(stores).map(async |(Lists { requests, .. }, store)| {
        if let Some(Gap::Failed(_)) = requests.gap {
            return (Vec::new(), None);
        }
        let listed = mem::take(&mut requests.items);
        let sight = look::beside_list(job, store, query.zone.as_ref(), listed, patience).await;
        let (shown, remembered) = sight.holdings.into_requests();
        requests.items = shown;
        let status = |it| Status::new(store.project.clone(), it, job.catalog, job.now());
        (remembered.into_iter().map(status).collect(), sight.gap)
    });
    let (remembered, gaps): (Vec<Vec<_>>, Vec<_>) = join_all(looks).await.into_iter().unzip();
    Account {
        fleet: query.join(job, all),
        remembered: remembered.into_iter().flatten().collect(),
        gaps: gaps.into_iter().flatten().collect(),
    }
}
