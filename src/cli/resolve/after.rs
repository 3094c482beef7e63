//! `--after`: the booking that a window is to follow.

use super::requests;
use crate::api::{Call, Collection, Resource};
use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::target::Target;
use crate::cli::search::offers::misses;
use crate::context::Context;
use crate::domain::compute::draft::Sharing;
use crate::domain::compute::request::{Request, Stage};
use crate::domain::compute::reservation::Reservation;
use crate::domain::purchase::booking::{self, Booking};
use crate::domain::purchase::follow_on::FollowOns;
use crate::domain::purchase::mark::Mark;
use crate::domain::purchase::plan::Order;
use crate::domain::search::need::{Alternative, Need};
use crate::domain::values::names::{Name, Project, Zone};
use crate::domain::values::problems::{Field, listed};
use crate::domain::values::time::{Range, Time, Window, rfc3339};
use crate::error::{Error, Result};
use crate::workflow::Job;
use crate::workflow::job::lists;
use crate::workflow::purchase::lookup::Found;
use crate::workflow::search::near_misses;

pub struct Predecessor {
    project: Project,
    name: Name,
    zone: Zone,
    /// What the follow-on is to have.
    pub hardware: Alternative,
    end: Time,
    /// The request whose sharing the follow-on gets: the last part's or, on a rerun, its own.
    sharer: Request,
    is_rerun: bool,
    /// The request that starts at its end.
    follow_on: Option<Request>,
}

impl Predecessor {
    /// It may have ended since the booking `follower` was bought, which then tells what it was.
    pub fn look_up(
        name: &str,
        follower: Option<&str>,
        lock: &LockFlag,
        context: &Context,
    ) -> Result<Self> {
        let (project, found) = requests::look_up(&Target::new(name.into(), None), lock, context)?;
        let bought = follower.and_then(|follower| {
            let booking = Booking::new(follower.trim(), &found.all);
            booking.live(context.now()).first().or(booking.requests.last()).copied()
        });
        let rerun = bought.filter(|request| request.is_live(context.now()));
        let (request, end) = match (last_part(&found, &project, context), bought) {
            (Ok(last), _) => (last, last.window.map(|window| window.end)),
            (Err(_), Some(next)) => (next, next.window.map(|window| window.start)),
            (Err(error), None) => return Err(error),
        };
        let name = found.name.clone();
        let (Some(hardware), Some(end), Ok(zone)) = (&request.hardware, end, request.zone.parse())
        else {
            return Err(Error::failed(format!("the hardware and window of {name} cannot be read")));
        };
        let hardware = Alternative::new(hardware.clone(), context.catalog());
        let sharer = rerun.unwrap_or(request).clone();
        let is_rerun = rerun.is_some();
        let follow_on = FollowOns::among(&found.all, context.now()).of(request).cloned();
        Ok(Self { project, name, zone, hardware, end, sharer, is_rerun, follow_on })
    }

    /// Fails if the window has a follow-on, other than the booking `own`.
    pub fn check_unfollowed(&self, own: Option<&str>, context: &Context) -> Result {
        match &self.follow_on {
            Some(next) if !self.is_rerun && own.map(str::trim) != Some(&booking::name_of(next)) => {
                Err(followed(&self.name, next, context))
            }
            _ => Ok(()),
        }
    }

    /// Shares the follow-on with the projects that may use this booking.
    pub fn pass_on_sharing(&self, order: &mut Order, context: &Context) -> Result {
        let Self { name, sharer, .. } = self;
        let reservation = if self.is_rerun { None } else { self.reservation(context)? };
        if reservation.as_ref().is_some_and(|it| it.allows_vertex) {
            let share = format!("share {} --vertex", order.name);
            let share = context.settings.invocation.in_project(&share, &order.project);
            context.ui.note(format!("Vertex AI may use {name}. For the follow-on, run: {share}"));
        }
        let shared_with = reservation.as_ref().map_or(&sharer.shared_with, |it| &it.shared_with);
        let others = shared_with.iter().filter(|project| !project.is(&order.project));
        let others = Vec::from_iter(others.map(ToString::to_string));
        let projects = context.check(|it| Some(it.parse_all(Field::SharedProjects, &others)))?;
        if !projects.is_empty() && !self.is_rerun {
            context.ui.note(format!(
                "Like {name}, it is shared with {}; --share-with or --no-sharing changes that.",
                listed(&projects)
            ));
        }
        order.options.sharing = (!projects.is_empty()).then_some(Sharing::Projects(projects));
        Ok(())
    }

    /// `share` changes the reservation, and the request does not follow it.
    fn reservation(&self, context: &Context) -> Result<Option<Reservation>> {
        let list = Call::list(Collection::Reservations, &self.project, Some(&self.zone));
        let is_its = |it: &Resource| self.sharer.reservations().any(|name| name == it.name());
        match context.online(async |job| lists::matching(job, list, is_its).await)? {
            Ok(found) => {
                let mut all = found.resources.iter().map(|it| it.reservation(context.catalog()));
                Ok(all.find(|reservation| reservation.may_be_owned_by(&self.project)))
            }
            // Buying does not take this permission.
            Err(error) if error.is_forbidden() => {
                context.ui.note(format!(
                    "Without compute.reservations.list, {} is taken to be shared as it was bought.",
                    self.name
                ));
                Ok(None)
            }
            Err(error) => Err(Error::from(error)
                .context(format!("nothing was bought, as the sharing of {} is unknown", self.name))
                .hint("try again, or give --share-with or --no-sharing")),
        }
    }

    /// Fails, saying what is on offer, if `need` cannot start at its end.
    pub fn check(&self, need: &Need, context: &Context) -> Result {
        let ends = self.ends(context);
        let reach = self.reach(need, context);
        if self.end > reach.end {
            let from = context.show_time(context.now() + (self.end - reach.end));
            return Err(Error::usage(format!("{ends}, which advice cannot see until {from}")));
        } else if self.end >= reach.start {
            return Ok(());
        }
        let mut late = need.clone();
        self.pin(&mut late);
        let follow_ons =
            async |job: Job<'_>| near_misses::follow_ons(job, &self.project, &late).await;
        let offers = context.online(follow_ons)?;
        let soonest = context.show_time(reach.start);
        let error = Error::usage(format!("{ends}, and no window can start before {soonest}"));
        Err(error.hints(offers.iter().map(|offer| misses::on_offer(offer, &late, context))))
    }

    /// Says nothing where no follow-on can be bought.
    pub fn announce(&self, need: &Need, context: &Context) {
        let Window { start, end } = self.reach(need, context);
        if (start..=end).contains(&self.end) {
            let ends = self.ends(context);
            context.ui.note(format!(
                "{ends}. Its VMs stop then, and must be made again on the new reservation."
            ));
        }
    }

    pub fn pin(&self, need: &mut Need) {
        need.alternatives = vec![self.hardware.clone()];
        need.scope.zones = [self.zone.clone()].into();
        need.bounds.start = Range { from: Some(self.end), to: Some(self.end) };
        need.fixed.start = need.bounds.start;
        need.follows = Some(self.name.clone());
    }

    fn reach(&self, need: &Need, context: &Context) -> Window {
        need.reach(&self.hardware.hardware, context.catalog(), context.now())
    }

    fn ends(&self, context: &Context) -> String {
        format!("{} ends at {}", self.name, context.show_time(self.end))
    }
}

/// For a second `--after` on the booking `name`, which `next` follows.
pub fn followed(name: &Name, next: &Request, context: &Context) -> Error {
    let follower = booking::name_of(next);
    let start = next.window.map(|window| rfc3339(window.start)).unwrap_or_default();
    Error::failed(format!("{name} is followed by {follower} already"))
        .details([context.describe(next)])
        .hint(format!("to go on from the end of that, give --after={follower}"))
        .hint(format!(
            "to hold more beside it, give the hardware and --zones={} --start-after={start}",
            next.zone
        ))
        .about(&next.name, &next.zone, None)
}

fn last_part<'a>(found: &'a Found, project: &Project, context: &Context) -> Result<&'a Request> {
    let (_, last) = requests::live(found, project, context)?.pop().expect("one at least");
    if last.reported_stage() == Stage::Draft {
        let message = format!("{} is a draft, so there is nothing to follow", last.name);
        return Err(Error::usage(message).hint("submit it first, or give the dates yourself"));
    }
    // A list may lag behind the purchase of a later part.
    let may_go_on = Mark::of(last).is_some_and(|it| it.booking == found.name && it.part < it.parts);
    if may_go_on && !found.booking().is_whole(context.now()) {
        let error = Error::failed(format!("the last part of {} is not to be seen", found.name));
        return Err(
            error.hint(format!("try again later, or follow this part: --after={}", last.name))
        );
    }
    Ok(last)
}
