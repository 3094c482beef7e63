//! Finds a booking by its name, for a command that buys and cancels nothing.

use std::collections::BTreeSet;

use super::store::Store;
use super::{MOMENT, look};
use crate::api::{self, Call, Collection};
use crate::domain::compute::request::Request;
use crate::domain::purchase::booking::Booking;
use crate::domain::values::names::{Name, Zone};
use crate::domain::values::time::Time;
use crate::workflow::fleet::wait::NEAR_PAUSE;
use crate::workflow::job::lists;
use crate::workflow::{Backoff, Event, Job};

/// A project's requests, and the name to look for among them. There may be no match.
pub struct Found {
    pub name: Name,
    /// Those that Google shows, and those that have ended and been deleted.
    pub all: Vec<Request>,
    /// Those that the ledger takes to be live, and that Google does not show.
    unconfirmed: Vec<Request>,
    /// The zones that did not answer.
    pub unreachable: BTreeSet<String>,
}

impl Found {
    pub fn booking(&self) -> Booking<'_> {
        Booking::typed(&self.name, &self.all)
    }

    /// True if a zone that did not answer may hold one of the booking's requests.
    pub fn may_lack_part(&self, now: Time) -> bool {
        !self.unreachable.is_empty() && !self.booking().is_whole(now)
    }

    /// A request that the booking lacks, and that Google may yet show.
    pub fn awaited(&self, now: Time) -> Option<&Request> {
        if self.booking().is_whole(now) {
            return None;
        }
        Booking::typed(&self.name, &self.unconfirmed).requests.pop()
    }
}

/// Reads all the project's requests, in `zone` if one is given. [`Found::booking`] then picks out
/// those that `name` means. A ledger that cannot be read earns a warning.
pub async fn booking(
    job: Job<'_>,
    store: &Store,
    zone: Option<&Zone>,
    name: &Name,
) -> Result<Found, api::Error> {
    let mut listed = Vec::new();
    let list = Call::list(Collection::Requests, &store.project, zone);
    let unreachable =
        lists::each(job, list, |resource| listed.push(resource.request(job.catalog))).await?;
    let sight = look::beside_list(job, store, zone, listed, MOMENT).await;
    sight.gap.iter().for_each(|why| job.report(Event::GoingOnWithout(why)));
    let (mut all, remembered) = sight.holdings.into_requests();
    let (unconfirmed, ended): (_, Vec<_>) =
        remembered.into_iter().partition(Request::is_unconfirmed);
    all.extend(ended);
    Ok(Found { name: name.clone(), all, unconfirmed, unreachable })
}

/// Looks a booking up in every zone, and polls while the API is down or a part of the booking may
/// be hidden. When the job's time is up, the last answer is given, even if incomplete.
pub async fn patiently(job: Job<'_>, store: &Store, name: &Name) -> Result<Found, api::Error> {
    let mut pauses = Backoff::up_to(NEAR_PAUSE);
    loop {
        let found = booking(job, store, None, name).await;
        let may_clear_up = match &found {
            Ok(found) => found.may_lack_part(job.now()) || found.awaited(job.now()).is_some(),
            Err(error) => error.cause.is_transient(),
        };
        if !may_clear_up || !pauses.sleep(job).await {
            return found;
        }
    }
}
