//! What `status` says of capacity that is missing, unread or not shared.

use crate::cli::resolve::fleet::lesser_gap;
use crate::context::Context;
use crate::domain::fleet::capacity::Capacity;
use crate::domain::values::names::{Name, Project};
use crate::domain::values::problems::{counted, listed};
use crate::error::Error;
use crate::workflow::fleet::{Fleet, Query, Wanted};

const ONLY_AT_OWNER: &str = "capacity shows only in its owner's project";
const STATUS_OF_SHARED: &str = "status projects/OWNER/reservations/NAME";

pub fn not_found(name: &Name, query: &Query, context: &Context) -> Error {
    let projects = listed(&query.projects);
    if let Wanted::Reservation(_) = query.wanted {
        return Error::failed(format!("{projects} has no reservation named {name}"))
            .hint("a request's reservation appears soon after approval, and goes at its end");
    }
    let [all, shared] =
        ["status", STATUS_OF_SHARED].map(|it| context.settings.invocation.command(it));
    Error::failed(format!("{projects} has no request or reservation named {name}"))
        .hint(format!("`{all}` lists them all"))
        .hint(format!("shared {ONLY_AT_OWNER}: {shared}"))
}

/// Says what is unknown, where the requests or the reservations could not be read.
pub fn unread(fleet: &Fleet, query: &Query) -> Option<String> {
    if let Wanted::Reservation(_) = query.wanted {
        let why = lesser_gap(fleet, query, "compute.futureReservations.list")?;
        return Some(format!("Whether a request made it, and for what window, is unknown: {why}"));
    }
    let is_unread =
        |it: &&Capacity| it.status().is_some() && it.is_delivered() && it.usage().is_none();
    let unread = fleet.capacity.iter().filter(is_unread).count();
    let unknown = format!("The use of {} is unknown", counted(unread, "request"));
    match lesser_gap(fleet, query, "compute.reservations.list") {
        Some(why) if unread > 0 => {
            Some(format!("{unknown}, and reservations may be missing: {why}"))
        }
        Some(why) => Some(format!("Reservations may be missing: {why}")),
        None => (unread > 0).then(|| format!("{unknown}: the list of reservations lacks it")),
    }
}

pub fn warn_if_not_shared(capacity: &Capacity, user: &Project, context: &Context) {
    for reservation in
        capacity.reservations().iter().filter(|it| it.shuts_out(user, capacity.project()))
    {
        let name = &reservation.name;
        let owner = capacity.project();
        context.ui.warn(format!(
            "{name} is not shared with {user}, so its VMs would be refused; ask {owner} to share it"
        ));
    }
}

pub fn nothing_to_show(context: &Context) {
    let shared = context.settings.invocation.command(STATUS_OF_SHARED);
    context.ui.note(format!("There is nothing to show. Shared {ONLY_AT_OWNER}:"));
    context.ui.note(format!("  {shared}"));
}
