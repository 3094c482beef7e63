//! `--after`: the booking that a window is to follow.

use super::target::Target;
use crate::commands::offers::misses;
use crate::context::Context;
use crate::domain::lifecycle::{Request, Stage};
use crate::domain::names::{Name, Project, Zone};
use crate::domain::need::{Alternative, Need};
use crate::domain::purchase::booking::Booking;
use crate::domain::purchase::mark::Mark;
use crate::domain::time::{Range, Time, Window};
use crate::error::{Error, Result};
use crate::workflow::lookup::Found;
use crate::workflow::{Job, near_misses};

pub struct Predecessor {
    project: Project,
    name: Name,
    zone: Zone,
    hardware: Alternative,
    end: Time,
}

impl Predecessor {
    /// It may have ended since the booking `follower` was bought, which then tells what it was.
    pub fn look_up(name: &str, follower: Option<&str>, context: &Context) -> Result<Self> {
        let (project, found) = Target::new(name.into(), None).look_up(context)?;
        let bought = follower.and_then(|follower| {
            let booking = Booking::new(follower.trim(), &found.all);
            booking.live(context.now()).first().or(booking.requests.last()).copied()
        });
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
        Ok(Self { project, name, zone, hardware, end })
    }

    /// Fails, saying what is on offer, if `need` cannot start at its end.
    pub fn check(&self, need: &Need, context: &Context) -> Result {
        let (ends, reach) = (self.ends(context), self.reach(need, context));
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
        need.follows = Some(self.name.clone());
    }

    fn reach(&self, need: &Need, context: &Context) -> Window {
        need.reach(&self.hardware.hardware, context.catalog(), context.now())
    }

    fn ends(&self, context: &Context) -> String {
        format!("{} ends at {}", self.name, context.show_time(self.end))
    }
}

fn last_part<'a>(found: &'a Found, project: &Project, context: &Context) -> Result<&'a Request> {
    let (_, last) = Target::live(found, project, context)?.pop().expect("one at least");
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
