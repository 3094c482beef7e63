//! The flags that say what to search for, when and where, and the need that they make.

use std::time::Duration;

use chrono::TimeDelta;
use clap::Args;

use super::after::Predecessor;
use super::alternatives::{HardwareFlags, Uncounted};
use super::order::OrderFlags;
use super::places::Places;
use super::policy;
use super::values::{self, choice, pause};
use super::work::{self, Amount};
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::choice::Prefer;
use crate::domain::demand::Demand;
use crate::domain::money::Usd;
use crate::domain::names::{MachineType, Project};
use crate::domain::need::{Bounds, Need};
use crate::domain::prices::{self, Prices};
use crate::domain::problems::{Field, Problems, Subject};
use crate::domain::purchase::plan::Order;
use crate::domain::rules::Purpose;
use crate::domain::time::{Range, Time, When, show_duration};
use crate::error::Result;
use crate::suggestion::Suggestion;
use crate::workflow::{Job, PollSchedule};

// What every search has, a map included.
#[derive(Args)]
pub struct MarketFlags {
    #[command(flatten)]
    pub hardware: HardwareFlags,
    /// The earliest start: 2027-03-01T09:00:00Z, a local date, or +10d
    #[arg(long, help_heading = "When", value_name = "TIME")]
    start_after: Option<When>,
    /// The latest start
    #[arg(long, help_heading = "When", value_name = "TIME")]
    start_before: Option<When>,
    /// The latest end
    #[arg(long, help_heading = "When", value_name = "TIME")]
    end_before: Option<When>,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Args)]
pub struct SearchFlags {
    #[command(flatten)]
    pub market: MarketFlags,
    /// Start at the end of this booking, with its hardware and in its zone. A count may be given
    #[arg(long, help_heading = "When", value_name = "NAME", group = "hardware")]
    #[arg(conflicts_with_all = ["workload_type", "start_after", "start_before", "Places"])]
    after: Option<String>,
    #[command(flatten)]
    amount: Amount,
    /// The best offer
    #[arg(long, help_heading = "Choosing", value_name = "BY", value_parser = choice::<Prefer>(), default_value = "earliest")]
    prefer: Prefer,
    /// Leave out what has a higher estimated cost, or an unknown one
    #[arg(long, help_heading = "Choosing", value_name = "USD")]
    max_cost: Option<Usd>,
    /// Start late enough to leave a day in which to cancel
    #[arg(long, help_heading = "Choosing")]
    cancellable: bool,
    /// USD an hour for one VM or chip, or MODEL=USD,...; replaces the list price, but never lowers a policy's
    #[arg(long, help_heading = "Choosing", value_name = "PRICE")]
    #[arg(value_parser = values::prices)]
    hourly_price: Vec<Prices>,
}

#[derive(Args)]
#[command(next_help_heading = "Waiting")]
pub struct Waiting {
    /// With no window on offer, keep looking for this long
    #[arg(long, value_name = "DURATION", value_parser = pause)]
    pub wait_for_capacity: Option<Duration>,
    /// The time between two looks, give or take a tenth
    #[arg(long, value_name = "DURATION", value_parser = pause, default_value = "5m")]
    interval: Duration,
}

/// What becomes of a search's dates.
#[derive(Clone, Copy)]
pub enum Dates<'a> {
    Checked,
    /// A rerun must find this booking even once it is too late to buy it. So the dates wait for
    /// [`SearchFlags::check_dates`].
    Deferred {
        booking: &'a str,
    },
}

impl MarketFlags {
    /// Completes `need`. It checks the flags, with the command's `own`; then it looks up what they
    /// refer to, and checks that.
    pub fn resolve<T>(
        &self,
        context: &Context,
        purpose: Purpose,
        mut need: Need,
        uncounted: Uncounted,
        (dates, predecessor): (Dates, Option<&Predecessor>),
        own: impl FnOnce(Option<&Project>, &mut Problems) -> Option<T>,
    ) -> Result<(Project, Need, T)> {
        let (catalog, now) = (context.catalog(), context.now());
        let check = |need: &Need, problems: &mut Problems| {
            need.check(purpose, catalog, now, problems);
            if let Dates::Checked = dates {
                need.check_dates(catalog, now, problems);
            }
        };
        let (project, own) = context.check(|problems| {
            let project = context.project(problems);
            need.is_in_gpus = self.hardware.is_in_gpus();
            need.bounds = self.bounds(now);
            need.scope = self.places.scope(context.catalog(), problems);
            match predecessor {
                Some(booking) => booking.pin(&mut need),
                None => need.alternatives = self.hardware.named(uncounted, catalog, problems),
            }
            check(&need, problems);
            let own = own(project.as_ref(), problems);
            project.zip(own)
        })?;

        need.alternatives.extend(self.hardware.look_up(uncounted, context)?);
        need.scope.visible = self.places.visible(context, &project)?;
        context.check(|problems| {
            check(&need, problems);
            need.check_places(catalog, problems);
            Some((project, need, own))
        })
    }

    /// The same flags, without the limits of calendar mode. `like` is what `--like-vm` stands for.
    pub fn demand(
        &self,
        like: Option<MachineType>,
        mut need: Need,
        catalog: &Catalog,
        now: Time,
        problems: &mut Problems,
    ) -> Demand {
        need.bounds = self.bounds(now);
        need.scope = self.places.scope(catalog, problems);
        if let Range { from: Some(from), to: Some(to) } = need.bounds.start
            && from > to
        {
            let subject = Subject::from_iter([Field::StartAfter, Field::StartBefore]);
            problems.refuse(subject, "the earliest start is after the latest");
        }
        match need.length.num_seconds() {
            ..=0 => problems.refuse(Field::Length, "give a length such as 6h or 2d"),
            seconds @ ..600 if seconds % 60 != 0 => {
                let rule = format!("a bare number is seconds, so for days write {seconds}d");
                problems.warn(Field::Length.with(show_duration(need.length)), rule);
            }
            _ => {}
        }
        self.hardware.demand(like, need, catalog, problems)
    }

    fn bounds(&self, now: Time) -> Bounds {
        Bounds {
            start: Range { from: self.start_after, to: self.start_before }.at(now),
            end_before: self.end_before.map(|end| end.at(now)),
        }
    }
}

impl SearchFlags {
    /// For a search that buys nothing, as far as the policies allow it.
    pub fn resolve(&self, context: &Context) -> Result<(Project, Need)> {
        let need = self.begin(Need::default(), context);
        let predecessor = self.predecessor(&need, Dates::Checked, context)?;
        let dates = (Dates::Checked, predecessor.as_ref());
        let (project, mut need, ()) =
            self.complete(context, Purpose::Ask, need, dates, |_, _| Some(()))?;
        policy::narrow(&mut need, &[], context)?;
        Ok((project, need))
    }

    /// The `compare` command for these flags, if it would work and they are beyond calendar mode.
    pub fn as_compare(&self, context: &Context) -> Option<Suggestion> {
        let Self { market, amount, max_cost, after: None, .. } = self else { return None };
        let (catalog, now, mut problems) = (context.catalog(), context.now(), Problems::default());
        let need = Need { length: amount.length(), max_cost: *max_cost, ..Need::default() };
        let demand =
            market.demand(market.hardware.like(context).ok()?, need, catalog, now, &mut problems);
        problems.pass(()).filter(|()| demand.is_beyond_calendar(catalog, now))?;

        let length = match amount.work(true) {
            Some(work) => {
                let lineup = demand.lineups.first()?;
                let count = lineup.gpu_count(catalog).unwrap_or(lineup.hardware.count());
                TimeDelta::try_hours((work.hours / f64::from(count)).ceil() as i64)?
            }
            None => demand.need.length,
        };
        let command = market.hardware.as_given(context.settings.invocation.command("compare"));
        Some(
            command
                .flag("duration", show_duration(length))
                .places_and_dates(&demand.need)
                .switch_if("all-regions", market.places.all_regions)
                .flag_if("max-cost", max_cost.map(Usd::dollars)),
        )
    }

    /// The same for a purchase. `base` has what the command's own flags add to the need.
    pub fn resolve_order(
        &self,
        flags: &OrderFlags,
        base: Need,
        dates: Dates,
        context: &Context,
    ) -> Result<(Need, Order)> {
        let need = self.begin(base, context);
        let predecessor = self.predecessor(&need, dates, context)?;
        let dates = (dates, predecessor.as_ref());
        let order = |project: Option<&Project>, problems: &mut _| flags.resolve(project, problems);
        let (_, mut need, mut order) = self.complete(context, Purpose::Buy, need, dates, order)?;
        if let Some(booking) = predecessor.filter(|_| !flags.names_sharing()) {
            booking.pass_on_sharing(&mut order, context)?;
        }
        policy::narrow(&mut need, order.options.shared_projects(), context)?;
        Ok((need, order))
    }

    fn begin(&self, base: Need, context: &Context) -> Need {
        Need {
            length: self.amount.length(),
            work: self.amount.work(self.market.hardware.has_count()),
            prefer: Some(self.prefer),
            max_cost: self.max_cost,
            cancellable: self.cancellable || policy::asks_for_cancellable(context),
            ..base
        }
    }

    fn complete<T>(
        &self,
        context: &Context,
        purpose: Purpose,
        need: Need,
        dates @ (_, predecessor): (Dates, Option<&Predecessor>),
        own: impl FnOnce(Option<&Project>, &mut Problems) -> Option<T>,
    ) -> Result<(Project, Need, T)> {
        predecessor.iter().for_each(|booking| booking.announce(&need, context));
        let uncounted = uncounted(&need);
        let (project, mut need, own) =
            self.market.resolve(context, purpose, need, uncounted, dates, own)?;
        context.check(|problems| {
            self.amount.apply(&mut need.alternatives, problems);
            let prices = Prices::together(&self.hourly_price);
            if need.is_in_gpus {
                prices.refuse_price_of_gpu(&need.alternatives, context.catalog(), problems);
            }
            prices.apply(&mut need.alternatives, context.catalog(), problems);
            problems.pass(())?;
            need.alternatives
                .iter()
                .for_each(|one| prices::warn_if_low(one, context.catalog(), problems));
            need.check_work(problems);
            need.check_cost(problems);
            Some(())
        })?;
        work::note_assumptions(&need, context);
        Ok((project, need, own))
    }

    /// Says why no window fits, where the dates were deferred.
    pub fn check_dates(&self, need: &Need, context: &Context) -> Result {
        self.predecessor(need, Dates::Checked, context)?;
        context.check(|problems| {
            need.check_dates(context.catalog(), context.now(), problems);
            Some(())
        })
    }

    fn predecessor(
        &self,
        need: &Need,
        dates: Dates,
        context: &Context,
    ) -> Result<Option<Predecessor>> {
        let Some(name) = &self.after else { return Ok(None) };
        let follower = match dates {
            Dates::Deferred { booking } => Some(booking),
            Dates::Checked => None,
        };
        let mut predecessor = Predecessor::look_up(name, follower, context)?;
        predecessor.hardware = context.check(|problems| {
            let hardware = predecessor.hardware.clone();
            self.market.hardware.resized(hardware, uncounted(need), context.catalog(), problems)
        })?;
        if let Dates::Checked = dates {
            predecessor.check(need, context)?;
        }
        Ok(Some(predecessor))
    }
}

fn uncounted(need: &Need) -> Uncounted {
    need.work.map_or(Uncounted::Mistake, |_| Uncounted::EveryCount)
}

impl Waiting {
    pub fn schedule(&self, job: Job) -> PollSchedule {
        PollSchedule::new(job, self.wait_for_capacity.unwrap_or_default(), self.interval)
    }
}
