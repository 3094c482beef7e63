//! Finds the requests of a booking that the user has named.

use std::fmt::Display;

use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::target::Target;
use crate::context::Context;
use crate::domain::compute::request::Request;
use crate::domain::values::names::{Id, Name, Project};
use crate::domain::values::problems::listed;
use crate::error::{Error, Result};
use crate::workflow::purchase::lookup::{self, Found};
use crate::workflow::purchase::store::Access;

/// Reads the requests among which the booking is to be found.
pub fn look_up(target: &Target, lock: &LockFlag, context: &Context) -> Result<(Project, Found)> {
    let (project, zone, name) = target.booking(context)?;
    let store = lock.store_or_folder(&project, Access::Read, context);
    let found =
        context.online(async |job| lookup::booking(job, &store, zone.as_ref(), &name).await)??;
    Ok((project, found))
}

/// The live requests of a booking, in the order of their windows. There is at least one. It
/// fails where a part may be missing from the list, or a name is live twice.
pub fn live<'a>(
    found: &'a Found,
    project: &Project,
    context: &Context,
) -> Result<Vec<(Id, &'a Request)>> {
    let booking = found.booking();
    let now = context.now();
    let live = booking.live(now);
    if found.may_lack_part(now) {
        return Err(Error::unreachable(&found.unreachable));
    } else if let (Some(awaited), []) = (found.awaited(now), &live[..]) {
        return Err(Error::failed(not_shown(awaited)).hint("try again later"));
    } else if live.is_empty() {
        return Err(Error::failed(format!("{project} has no live request named {}", found.name)));
    }
    for Request { name, .. } in live.iter().copied() {
        let twins = Vec::from_iter(live.iter().filter(|other| other.name == *name));
        if twins.len() > 1 {
            let zones = listed(twins.iter().map(|twin| &twin.zone));
            let error = Error::usage(format!("{name} is live in {zones}"));
            return Err(error.hint(format!("name one as zones/ZONE/futureReservations/{name}")));
        }
    }
    with_ids(live, project)
}

pub fn not_shown(Request { name, zone, .. }: &Request) -> String {
    format!("{name} in {zone} is in the ledger, and Google does not show it")
}

pub fn with_ids<'a>(
    requests: Vec<&'a Request>,
    project: &Project,
) -> Result<Vec<(Id, &'a Request)>> {
    let malformed = |request: &Request| Error::failed(format!("{} is not a zone", request.zone));
    requests.into_iter().map(|it| Ok((it.id(project).ok_or_else(|| malformed(it))?, it))).collect()
}

pub fn not_found(projects: impl Display, name: &Name, context: &Context) -> Error {
    let all = context.settings.invocation.command("status");
    Error::failed(format!("{projects} has no request named {name}"))
        .hint(format!("`{all}` lists them all"))
}
