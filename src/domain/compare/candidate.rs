//! Some hardware that one way has in one place.

use std::fmt;

use super::order::Standing;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::Sale;
use crate::domain::fleet::idle::Idle;
use crate::domain::search::demand::Lineup;
use crate::domain::search::offer::Offer;
use crate::domain::search::quota::Headroom;
use crate::domain::search::spot::{LEAST_HIGH_ODDS, Placement, Shard};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Reserved,
    Spot,
    FlexStart,
    OnDemand,
    Calendar,
}

pub struct Candidate {
    pub supply: Supply,
    pub region: Region,
    /// There is none where the VMs are spread over several, or Google is to choose.
    pub zone: Option<Zone>,
    pub lineup: Lineup,
    /// Flex-start has none, since no call says how long its queue is.
    pub start: Option<Time>,
    pub cost: Option<Usd>,
    pub quota: Headroom,
}

/// Where the hardware comes from, with what only that way has.
pub enum Supply {
    Reserved(Box<Idle>),
    Spot(Placement),
    FlexStart(Machines, &'static Sale),
    OnDemand {
        vms: Vec<Machines>,
        sale: &'static Sale,
        /// A zone of the region that has the machine.
        offered_in: Zone,
    },
    Calendar(Offer),
}

impl Way {
    /// True if its command starts the VMs, or puts them in a queue, as soon as it is run.
    pub fn acts_at_once(self) -> bool {
        match self {
            Self::Spot | Self::FlexStart | Self::OnDemand => true,
            Self::Reserved | Self::Calendar => false,
        }
    }
}

impl Candidate {
    pub fn way(&self) -> Way {
        match self.supply {
            Supply::Reserved(_) => Way::Reserved,
            Supply::Spot(_) => Way::Spot,
            Supply::FlexStart(..) => Way::FlexStart,
            Supply::OnDemand { .. } => Way::OnDemand,
            Supply::Calendar(_) => Way::Calendar,
        }
    }

    /// The terms of a way that has a list price and no advice.
    pub fn sale(&self) -> Option<&'static Sale> {
        match self.supply {
            Supply::FlexStart(_, sale) | Supply::OnDemand { sale, .. } => Some(sale),
            Supply::Reserved(_) | Supply::Spot(_) | Supply::Calendar(_) => None,
        }
    }

    /// True if it rests on a zone that must first be turned on for the project.
    pub fn is_in_ai_zone(&self) -> bool {
        match &self.supply {
            Supply::Spot(placement) => placement.shards.iter().any(Shard::is_in_ai_zone),
            Supply::OnDemand { offered_in, .. } => offered_in.is_for_ai(),
            _ => self.zone.as_ref().is_some_and(Zone::is_for_ai),
        }
    }

    pub fn idle(&self) -> Option<&Idle> {
        if let Supply::Reserved(idle) = &self.supply { Some(idle) } else { None }
    }

    pub fn placement(&self) -> Option<&Placement> {
        if let Supply::Spot(placement) = &self.supply { Some(placement) } else { None }
    }

    pub(super) fn standing(&self) -> Standing {
        Standing {
            way: self.way(),
            cost: self.cost,
            lacks_quota: self.quota.bars_start(),
            has_high_odds: self.placement().is_some_and(|it| it.obtainability >= LEAST_HIGH_ODDS),
        }
    }
}

impl fmt::Display for Way {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Reserved => "reserved",
            Self::Spot => "spot",
            Self::FlexStart => "flex-start",
            Self::OnDemand => "on-demand",
            Self::Calendar => "calendar",
        })
    }
}
