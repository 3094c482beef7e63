//! A look reads the project's requests and its ledger together.
//!
//! Google's list may lag. A request is therefore also read by name if its entry is recent, if the
//! ledger takes it to be live and the list lacks it, or if the run expects it.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::lock::Lock;
use super::store::{Access, Copies, Store};
use super::unavailable::Unavailable;
use super::{LONGEST_LAG, MOMENT};
use crate::api::{Call, Collection, Resource};
use crate::domain::compute::request::Request;
use crate::domain::purchase::holdings::{Holdings, Shown};
use crate::domain::purchase::ledger::{Index, Ledger};
use crate::domain::purchase::plan;
use crate::domain::values::names::{Id, Name, Zone};
use crate::workflow::job::lists;
use crate::workflow::{Event, Job};

/// What a look attends to beyond the project's list and ledger. The default adds nothing, which is
/// enough for a budget.
#[derive(Clone, Default)]
pub struct Focus {
    pub booking: Option<Name>,
    /// The requests to read by name, since a run with another ledger may just have made them.
    pub expected: BTreeSet<Id>,
    /// The requests that this run has bought, which no lagging read may hide from it.
    pub bought: Vec<Shown>,
}

/// What a look came to.
pub struct Sight {
    pub holdings: Holdings,
    /// The first thing that could not be read. There may then be more than `holdings` shows.
    pub gap: Option<Unavailable>,
    pub(super) unstored: Unstored,
}

/// Where a copy of the ledger lacks something that a look without the lock has learnt.
#[derive(Clone, Copy)]
pub(super) enum Unstored {
    /// Also where a copy could not be read, since that may know better.
    Nothing,
    InFolder,
    /// And perhaps in the folder too.
    InBucket,
}

impl Sight {
    /// Gives the holdings, or fails if the look has a gap.
    pub fn without_gap(self) -> Result<Holdings, Unavailable> {
        self.gap.map_or(Ok(self.holdings), Err)
    }

    /// Gives the holdings as [`Self::without_gap`] does, but in a run that only reads, such as a
    /// dry run, a gap in the ledger is only a warning.
    pub fn enough(self, job: Job, store: &Store) -> Result<Holdings, Unavailable> {
        match &self.gap {
            Some(why) if store.access == Access::Read && why.is_of_the_ledger() => {
                job.report(Event::GoingOnWithout(why));
                Ok(self.holdings)
            }
            _ => self.without_gap(),
        }
    }
}

impl Focus {
    pub fn on(booking: &Name) -> Self {
        Self { booking: Some(booking.clone()), ..Self::default() }
    }

    /// Parses a request, and keeps Google's JSON with it only if it may concern the booking.
    pub fn shown(&self, job: Job, resource: Resource) -> Shown {
        let request = resource.request(job.catalog);
        let is_near = |name: &Name| plan::may_be_named_after(&request.name, name);
        let reply = self.booking.as_ref().is_some_and(is_near).then_some(resource.0);
        Shown { request, reply }
    }
}

/// Looks without the lock. Another run may be in the middle of its turn, so the sight is no ground
/// on which to buy.
pub async fn without_lock(job: Job<'_>, store: &Store, focus: &Focus) -> Sight {
    let (listed, list_gap) = list(job, store, focus).await;
    let copies = store.read(job).await;
    let sight = with_copies(job, store, focus, listed, copies).await;
    Sight { gap: list_gap.or(sight.gap), ..sight }
}

/// Looks without the lock, so that no step that hangs takes the time of the next. The list and the
/// reads by name each have `patience`, and the ledger has a [`MOMENT`].
pub(super) async fn promptly(
    job: Job<'_>,
    store: &Store,
    focus: &Focus,
    patience: Duration,
) -> Sight {
    let (listed, list_gap) = list(job.at_most(patience), store, focus).await;
    let copies = store.read(job.at_most(MOMENT)).await;
    let sight = with_copies(job.at_most(patience), store, focus, listed, copies).await;
    Sight { gap: list_gap.or(sight.gap), ..sight }
}

/// Looks, and brings the lock's ledger in step with what Google shows, such as a request that has
/// appeared. The lock's next write stores the result.
pub(super) async fn under_lock(job: Job<'_>, lock: &Lock<'_>, focus: &Focus) -> Sight {
    let (listed, list_gap) = list(job, lock.store, focus).await;
    let sight = complete(job, lock.store, focus, listed, lock.ledger()).await;
    lock.amend(|ledger| ledger.clone_from(&sight.holdings.ledger));
    Sight { gap: list_gap.or(sight.gap), ..sight }
}

/// Waits for the lock, looks, stores the ledger with what `note` adds, and releases the lock. It
/// fails only if the lock cannot be taken: any later failure is the sight's gap.
pub(super) async fn in_turn(
    job: Job<'_>,
    store: &Store,
    focus: &Focus,
    note: impl FnOnce(&mut Ledger),
) -> Result<Sight, Unavailable> {
    let lock = Lock::take(job, store).await?;
    let look = async {
        let sight = under_lock(job.restarted(), &lock, focus).await;
        lock.amend(note);
        // A run that has stalled may have been taken over, and then its ledger is out of date.
        let lost = lock.confirm(job).await.err();
        Sight { gap: sight.gap.or(lost), ..sight }
    };
    Ok(lock.release_after(job, look).await)
}

/// Looks without the lock, for a command that has listed the project's requests already, in `zone`
/// if there is one. The ledger has `patience`.
pub(super) async fn beside_list(
    job: Job<'_>,
    store: &Store,
    zone: Option<&Zone>,
    listed: Vec<Request>,
    patience: Duration,
) -> Sight {
    let listed = listed.into_iter().map(|request| Shown { request, reply: None }).collect();
    let (mut copies, read) = store.read(job.at_most(patience)).await;
    for copy in copies.in_buckets.iter_mut().chain(&mut copies.in_folder) {
        copy.entries.retain(|entry| zone.is_none_or(|zone| entry.terms.zone == **zone));
    }
    with_copies(job.at_most(LONGEST_LAG), store, &Focus::default(), listed, (copies, read)).await
}

async fn with_copies(
    job: Job<'_>,
    store: &Store,
    focus: &Focus,
    listed: Vec<Shown>,
    (Copies { in_buckets, in_folder }, read): (Copies, Result<(), Unavailable>),
) -> Sight {
    let merged = Ledger::merged(in_buckets.iter().chain(&in_folder).cloned());
    let sight = complete(job, store, focus, listed, merged).await;
    let is_behind = |copy: &Ledger| copy.lacks_any_of(&sight.holdings.ledger);
    let unstored = match read {
        Ok(()) if in_buckets.iter().any(is_behind) => Unstored::InBucket,
        Ok(()) if in_folder.iter().any(is_behind) => Unstored::InFolder,
        Ok(()) | Err(_) => Unstored::Nothing,
    };
    Sight { gap: read.err().or(sight.gap), unstored, ..sight }
}

async fn list(job: Job<'_>, store: &Store, focus: &Focus) -> (Vec<Shown>, Option<Unavailable>) {
    let call = Call::list(Collection::Requests, &store.project, None);
    let mut listed = Vec::new();
    let gap = match lists::each(job, call, |resource| listed.push(focus.shown(job, resource))).await
    {
        Ok(zones) => (!zones.is_empty()).then_some(Unavailable::Zones(zones)),
        Err(error) => Some(Unavailable::Requests(error)),
    };
    (listed, gap)
}

/// Makes a sight from the listed requests and the ledger. It adds what this run has bought,
/// and reads by name each request on which the list may lag.
async fn complete(
    job: Job<'_>,
    store: &Store,
    focus: &Focus,
    mut shown: Vec<Shown>,
    ledger: Ledger,
) -> Sight {
    let mut gap = None;
    focus.bought.iter().for_each(|bought| bought.clone().replace_in(&mut shown));

    let listed = Index::new(shown.iter().map(|shown| &shown.request));
    let now = job.now();
    let unsure = ledger.entries.iter().filter(|entry| {
        let is_missing = entry.may_be_live(now) && listed.request_for(entry).is_none();
        is_missing || (entry.is_recent(now) && !entry.is_void())
    });
    let mut ids = focus.expected.clone();
    ids.extend(unsure.filter_map(|entry| entry.request_at(&store.project)));
    let reads = join_all(ids.iter().map(|id| job.get(Collection::Requests, id))).await;

    let mut unread = BTreeSet::new();
    for (id, read) in ids.iter().zip(reads) {
        match read {
            Ok(Some(resource)) => focus.shown(job, resource).replace_in(&mut shown),
            Ok(None) => {}
            Err(error) => {
                unread.insert(id.zone.to_string());
                gap.get_or_insert(Unavailable::Requests(error));
            }
        }
    }
    // `now` dates from before the reads, which may have taken long and prove nothing of later
    // times.
    let mut holdings = Holdings::new(shown, ledger, &unread, job.catalog, now);
    if let Some(booking) = &focus.booking {
        holdings.note_booking(booking, now);
    }
    Sight { holdings, gap, unstored: Unstored::Nothing }
}
