//! `--after`: the booking that a window is to follow.

use super::target::Target;
use crate::commands::offers::misses;
use crate::context::Context;
use crate::domain::lifecycle::Stage;
use crate::domain::names::{Id, Name, Zone};
use crate::domain::need::{Alternative, Need};
use crate::domain::purchase::booking;
use crate::domain::time::{Range, Time};
use crate::error::{Error, Result};
use crate::workflow::near_misses;

pub struct Predecessor {
    name: Name,
    zone: Zone,
    hardware: Alternative,
    end: Time,
}

impl Predecessor {
    /// Fails, saying what is on offer, if `need` cannot start at its end.
    pub fn look_up(name: &str, need: &Need, context: &Context) -> Result<Self> {
        let target = Target::new(name.into(), None);
        let (.., name) = target.booking(context)?;
        let (Id { project, zone, .. }, held) =
            target.live(booking::requests, context)?.pop().expect("one at least");
        if held.reported_stage() == Stage::Draft {
            let message = format!("{} is a draft, so there is nothing to follow", held.name);
            return Err(Error::usage(message).hint("submit it first, or give the dates yourself"));
        }
        let (Some(hardware), Some(window)) = (held.hardware, held.window) else {
            return Err(Error::failed(format!("the hardware and window of {name} cannot be read")));
        };

        let (end, reach) = (window.end, need.reach(&hardware, context.catalog(), context.now()));
        let this =
            Self { hardware: Alternative::new(hardware, context.catalog()), name, zone, end };
        let ends = format!("{} ends at {}", this.name, context.show_time(end));
        if end > reach.end {
            let from = context.show_time(context.now() + (end - reach.end));
            return Err(Error::usage(format!("{ends}, which advice cannot see until {from}")));
        } else if end < reach.start {
            let mut late = need.clone();
            this.pin(&mut late);
            let offers =
                context.online(async |job| near_misses::follow_ons(job, &project, &late).await)?;
            let error = Error::usage(format!(
                "{ends}, and no window can start before {}",
                context.show_time(reach.start)
            ));
            return Err(
                error.hints(offers.iter().map(|offer| misses::on_offer(offer, &late, context)))
            );
        }
        context.ui.note(format!(
            "{ends}. Its VMs stop then, and must be made again on the new reservation."
        ));
        Ok(this)
    }

    pub fn pin(&self, need: &mut Need) {
        need.alternatives = vec![self.hardware.clone()];
        need.scope.zones = [self.zone.clone()].into();
        need.bounds.start = Range { from: Some(self.end), to: Some(self.end) };
        need.follows = Some(self.name.clone());
    }
}
