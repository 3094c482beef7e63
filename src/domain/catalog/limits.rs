//! Google's published limits that hold for all hardware. The rest are in the catalog.

use chrono::TimeDelta;

pub const SHORTEST: TimeDelta = TimeDelta::days(1);
pub const LONGEST: TimeDelta = TimeDelta::days(90);
pub const MOST_SHARED_PROJECTS: usize = 100;
/// Reported by users, not documented, so a longer name earns only a warning.
pub const RESERVATION_NAME_LENGTH: usize = 38;

/// A request can be cancelled while its start is further off than this,
pub const CANCEL_NOTICE: TimeDelta = TimeDelta::days(30);
/// or for this long after its approval,
pub const CANCEL_GRACE: TimeDelta = TimeDelta::hours(24);
/// so long as its start is this far off.
pub const CANCEL_GRACE_NOTICE: TimeDelta = TimeDelta::days(4);

pub const MOST_SPOT_MACHINE_TYPES: usize = 5;
pub const SHORTEST_FLEX_START_RUN: TimeDelta = TimeDelta::minutes(10);
pub const LONGEST_FLEX_START_RUN: TimeDelta = TimeDelta::days(7);
/// In a managed instance group of one zone.
pub const MOST_VMS_IN_A_GROUP: u32 = 1000;
