//! `--after`: the request that a window is to follow.

use crate::api::{Call, Collection};
use crate::commands::offers::misses;
use crate::context::Context;
use crate::domain::names::{Name, Zone};
use crate::domain::need::{Alternative, Need};
use crate::domain::problems::listed;
use crate::domain::time::{Range, Time, show_time};
use crate::error::{Error, Result};
use crate::workflow::{holdings, near_misses};

pub struct Predecessor {
    name: Name,
    zone: Zone,
    hardware: Alternative,
    end: Time,
}

impl Predecessor {
    /// Fails, saying what is on offer, if `need` cannot start at its end.
    pub fn look_up(name: &str, need: &Need, context: &Context) -> Result<Self> {
        let (project, name) = context.check(|problems| {
            context.settings.project(problems).zip(problems.parse::<Name>("--after", name))
        })?;
        let list = Call::list(Collection::Requests, &project, None);
        let (live, unreachable) = context.online(async |job| {
            let matches = holdings::named(job, list, &name).await;
            matches.map(|matches| (matches.live_and_ended(job).0, matches.unreachable))
        })??;
        let held = match &live[..] {
            _ if !unreachable.is_empty() => return Err(Error::unreachable(&unreachable)),
            [held] => held.clone(),
            [] => return Err(Error::failed(format!("{project} has no live request named {name}"))),
            _ => {
                return Err(Error::usage(format!(
                    "{name} is live in {}",
                    listed(live.iter().map(|held| &held.zone))
                )));
            }
        };
        let (Some(hardware), Some(window), Ok(zone)) =
            (held.hardware, held.window, held.zone.parse())
        else {
            return Err(Error::failed(format!("the hardware and window of {name} cannot be read")));
        };

        let (end, reach) = (window.end, need.reach(&hardware, context.catalog(), context.now()));
        let this =
            Self { hardware: Alternative::new(hardware, context.catalog()), name, zone, end };
        let ends = format!("{} ends at {}", this.name, show_time(end));
        if end > reach.end {
            let from = show_time(context.now() + (end - reach.end));
            return Err(Error::usage(format!("{ends}, which advice cannot see until {from}")));
        } else if end < reach.start {
            let mut late = need.clone();
            this.pin(&mut late);
            let offers =
                context.online(async |job| near_misses::follow_ons(job, &project, &late).await)?;
            let error = Error::usage(format!(
                "{ends}, and no window can start before {}",
                show_time(reach.start)
            ));
            return Err(error.hints(offers.iter().map(|offer| misses::on_offer(offer, &late))));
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
