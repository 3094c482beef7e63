//! Google's limits that do not depend on the model. The limits that do are in `catalog.json`.

use chrono::TimeDelta;

/// The shortest window in calendar mode.
pub const SHORTEST: TimeDelta = TimeDelta::days(1);
/// The longest window in calendar mode.
pub const LONGEST: TimeDelta = TimeDelta::days(90);
pub const MOST_SHARED_PROJECTS: usize = 100;
/// The most characters in a reservation's name. Users report this limit and Google does not
/// document it, so a longer name earns only a warning.
pub const RESERVATION_NAME_LENGTH: usize = 38;

/// A request can be cancelled while its start is further off than this.
pub const CANCEL_NOTICE: TimeDelta = TimeDelta::days(30);
/// A request that starts sooner can still be cancelled for this long after its approval.
pub const CANCEL_GRACE: TimeDelta = TimeDelta::hours(24);
/// [`CANCEL_GRACE`] applies only if the start is at least this far off.
pub const CANCEL_GRACE_NOTICE: TimeDelta = TimeDelta::days(4);

/// The most machine types in one call for Spot advice.
pub const MOST_SPOT_MACHINE_TYPES: usize = 5;
/// The limit on `--max-run-duration`, after which Google ends a VM.
pub const LONGEST_TIMED_RUN: TimeDelta = TimeDelta::days(120);
pub const SHORTEST_FLEX_START_RUN: TimeDelta = TimeDelta::minutes(10);
pub const LONGEST_FLEX_START_RUN: TimeDelta = TimeDelta::days(7);
/// The most VMs in a managed instance group of one zone.
pub const MOST_VMS_IN_A_GROUP: u32 = 1000;
