//! The flags that say what to search for, when and where.

use std::time::Duration;

use clap::Args;

use super::alternatives::HardwareFlags;
use super::places::Places;
use super::values::{self, choice, pause};
use super::work::Amount;
use crate::domain::catalog::Catalog;
use crate::domain::search::demand::Demand;
use crate::domain::search::need::{Bounds, Need};
use crate::domain::search::prices::Prices;
use crate::domain::values::choice::Prefer;
use crate::domain::values::money::Usd;
use crate::domain::values::names::MachineType;
use crate::domain::values::problems::Problems;
use crate::domain::values::time::{Range, Time, When};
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
    pub after: Option<String>,
    #[command(flatten)]
    pub amount: Amount,
    /// The best offer
    #[arg(long, help_heading = "Choosing", value_name = "BY", value_parser = choice::<Prefer>(), default_value = "earliest")]
    pub prefer: Prefer,
    /// Leave out what has a higher estimated cost, or an unknown one
    #[arg(long, help_heading = "Choosing", value_name = "USD")]
    pub max_cost: Option<Usd>,
    /// Start late enough to leave a day in which to cancel
    #[arg(long, help_heading = "Choosing")]
    pub cancellable: bool,
    /// USD an hour for one VM or chip, or MODEL=USD,...; replaces the list price, but never lowers a policy's
    #[arg(long, help_heading = "Choosing", value_name = "PRICE")]
    #[arg(value_parser = values::prices)]
    pub hourly_price: Vec<Prices>,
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

impl MarketFlags {
    /// What these flags ask for, without the limits of calendar mode. `like` is what `--like-vm` stands for.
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
        self.hardware.demand(like, need, catalog, problems)
    }

    /// The bounds that were given as dates.
    pub fn fixed_bounds(&self) -> Bounds {
        let [from, to, end_before] =
            [self.start_after, self.start_before, self.end_before].map(|when| when?.as_date());
        Bounds { start: Range { from, to }, end_before }
    }

    pub fn bounds(&self, now: Time) -> Bounds {
        Bounds {
            start: Range { from: self.start_after, to: self.start_before }.at(now),
            end_before: self.end_before.map(|end| end.at(now)),
        }
    }
}

impl Waiting {
    pub fn schedule(&self, job: Job) -> PollSchedule {
        PollSchedule::new(job, self.wait_for_capacity.unwrap_or_default(), self.interval)
    }
}
