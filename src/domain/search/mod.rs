//! Looks for capacity.

pub mod assumptions;
pub mod demand;
pub mod market;
pub mod need;
pub mod offer;
pub mod planner;
pub mod prices;
pub mod quota;
pub mod spot;
pub mod survey;
