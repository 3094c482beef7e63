//! A request that exists: how far it has got, when it can be cancelled, and what it is billed for.

use super::sharing::SharedProject;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::catalog::limits::{CANCEL_GRACE, CANCEL_GRACE_NOTICE, CANCEL_NOTICE};
use crate::domain::catalog::price_list::Unit;
use crate::domain::values::choice::{Choice, Deployment, Milestone, Mode, Planning};
use crate::domain::values::money::{Quote, Source, Usd};
use crate::domain::values::names::{Address, Id, Project, last_segment};
use crate::domain::values::time::{CLOCK_SKEW, Time, Window, show_duration};
use crate::timezone::TimeZone;

/// The fields of a future reservation that gcap's rules read. Google's reply may leave out any.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub name: String,
    pub zone: String,
    pub address: Address,
    /// Google's procurement status, or [`Self::UNCONFIRMED`]. It is kept as text, since Google adds
    /// new statuses.
    pub state: String,
    pub calendar: bool,
    pub hardware: Option<Hardware>,
    /// The number of VMs, which may be known when `hardware` is not. [`Self::count()`] reads both.
    pub count: Option<u32>,
    /// How many existing VMs already matched the request, and so are not reserved anew.
    pub already_matched: u32,
    pub attachments: Attachments,
    /// The name of the instance template that the request was made from.
    pub template: Option<String>,
    pub window: Option<Window>,
    pub created: Option<Time>,
    /// The lock time, after which a request outside calendar mode cannot be cancelled.
    pub lock_time: Option<Time>,
    pub reservation_name: Option<String>,
    pub created_reservations: Vec<String>,
    /// True if the request is shared at all. `shared_with` may still be empty, since sharing with
    /// folders or an organisation lists no projects.
    pub shared: bool,
    pub shared_with: Vec<SharedProject>,
    pub description: String,
    pub planning: Option<Planning>,
    pub deployment: Option<Deployment>,
    /// True if only VMs that name the reservation may use it.
    pub is_specific: bool,
    /// The hourly price that was given for its purchase, which only the ledger knows.
    pub booked_price: Option<Usd>,
}

/// How far a request has got, as gcap reads its state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// Google has the request, but nobody has submitted it for approval.
    Draft,
    Reached(Milestone),
    /// The request failed, but what was delivered is held and billed.
    PartlyFailed,
    Cancelled,
    Declined,
    Failed,
    Expired,
    Unknown,
}

impl Stage {
    pub fn has_reached(self, goal: Milestone) -> bool {
        matches!(self, Self::Reached(milestone) if milestone >= goal)
    }

    /// True if the request has stopped short or expired, and will reach no further milestone.
    pub fn is_dead_end(self) -> bool {
        !self.is_live() || self == Self::PartlyFailed
    }

    /// True if the request costs money or may come to. A state that gcap does not know counts as
    /// live.
    pub fn is_live(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Declined | Self::Failed | Self::Expired)
    }
}

/// The last moment to cancel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CancelDeadline {
    pub at: Time,
    /// True if the real deadline is a little later than `at`. The grace period runs from approval,
    /// but the API gives no approval time, so `at` is counted from creation.
    pub errs_early: bool,
}

/// The last moment to cancel a calendar request, if that is still to come.
pub fn cancel_deadline(start: Time, created: Option<Time>, now: Time) -> Option<CancelDeadline> {
    let by_notice = start - CANCEL_NOTICE;
    let grace_ends = created.map(|created| created + CANCEL_GRACE);
    let by_grace = grace_ends.map(|end| end.min(start - CANCEL_GRACE_NOTICE));
    let at = by_grace.map_or(by_notice, |by_grace| by_grace.max(by_notice));
    (at > now).then_some(CancelDeadline { at, errs_early: Some(at) == grace_ends })
}

pub fn cancel_rule() -> String {
    let [notice, grace_notice] = [CANCEL_NOTICE, CANCEL_GRACE_NOTICE].map(show_duration);
    format!(
        "a calendar request can be cancelled while its start is over {notice} away, \
         or within {}h of approval if its start is at least {grace_notice} away",
        CANCEL_GRACE.num_hours()
    )
}

pub const DELETE_RULE: &str = "a request can be deleted once it is cancelled or past its end";
pub const LOCK_RULE: &str =
    "outside calendar mode, it can be cancelled or deleted until its lock time";
pub const UPDATE_RULE: &str = "a calendar request cannot be changed; book another";

impl Request {
    /// gcap's own state for a request that was sent, and that Google does not show.
    pub const UNCONFIRMED: &str = "UNCONFIRMED";

    pub fn is_unconfirmed(&self) -> bool {
        self.state == Self::UNCONFIRMED
    }

    /// True until Google is known to have approved the request or turned it down. A request that
    /// has not been submitted is not waiting for a decision, and gives false.
    pub fn is_undecided(&self) -> bool {
        matches!(self.reported_stage(), Stage::Reached(Milestone::PendingApproval) | Stage::Unknown)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.zone == other.zone
    }

    pub fn is_at(&self, id: &Id) -> bool {
        self.name == *id.name && self.zone == *id.zone
    }

    /// The request's ID in `project`, or `None` if the server gave a malformed name or zone.
    pub fn id(&self, project: &Project) -> Option<Id> {
        let zone = self.zone.parse().ok()?;
        let name = self.name.parse().ok()?;
        Some(Id { project: project.clone(), zone, name })
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.stage(now).is_live()
    }

    /// The stage that the state alone gives, which is never `Expired`.
    pub fn reported_stage(&self) -> Stage {
        match self.state.as_str() {
            "DRAFTING" => Stage::Draft,
            "COMMITTED" | "PENDING_AMENDMENT_APPROVAL" => Stage::Reached(Milestone::Approved),
            "FAILED_PARTIALLY_FULFILLED" => Stage::PartlyFailed,
            "CANCELLED" => Stage::Cancelled,
            "DECLINED" => Stage::Declined,
            "FAILED" => Stage::Failed,
            state => Milestone::read(state).map_or(Stage::Unknown, Stage::Reached),
        }
    }

    /// The stage at `now`. Google has no state for a window that is over, so a live request counts
    /// as `Expired` from its end.
    pub fn stage(&self, now: Time) -> Stage {
        let stage = self.reported_stage();
        let over = self.window.is_some_and(|window| window.end <= now);
        if over && stage.is_live() { Stage::Expired } else { stage }
    }

    /// The state, or `EXPIRED` if that is the stage at `now`.
    pub fn state_at(&self, now: Time) -> &str {
        if self.stage(now) == Stage::Expired { "EXPIRED" } else { &self.state }
    }

    /// The last moment to cancel, if that is still to come. A request that is not submitted, or is
    /// at a dead end, has none.
    pub fn cancel_deadline(&self, now: Time) -> Option<CancelDeadline> {
        let stage = self.stage(now);
        let is_open = !stage.is_dead_end() && stage != Stage::Draft;
        self.last_cancel().filter(|deadline| is_open && deadline.at > now)
    }

    /// True if a cancel is worth sending, since Google's rules may still allow it. The day of grace
    /// runs from approval, which may have come at any time since the request was created.
    pub fn may_yet_be_cancelled(&self, now: Time) -> bool {
        let stage = self.stage(now);
        let start = self.window.map(|window| window.start);
        let latest = match self.calendar {
            true => start.map(|start| start - CANCEL_GRACE_NOTICE),
            false => self.lock_time.or(start),
        };
        let is_too_late = latest.is_some_and(|latest| latest + CLOCK_SKEW < now);
        let is_locked = is_too_late && stage.has_reached(Milestone::Approved);
        !stage.is_dead_end() && !is_locked
    }

    /// The last moment to cancel by the request's dates alone, even if that moment has passed or
    /// the request has been cancelled.
    pub fn last_cancel(&self) -> Option<CancelDeadline> {
        if self.calendar {
            cancel_deadline(self.window?.start, self.created, Time::MIN_UTC)
        } else {
            self.lock_time.map(|at| CancelDeadline { at, errs_early: false })
        }
    }

    /// The names of the reservations that Google has made for the request or, until there are any,
    /// the name that was asked for.
    pub fn reservations(&self) -> impl Iterator<Item = &String> {
        match &self.created_reservations[..] {
            [] => self.reservation_name.as_slice().iter(),
            created => created.iter(),
        }
    }

    /// True if the request's window is paid for, or will be unless the request is cancelled. An
    /// approved request is still billed after its end.
    pub fn is_billed(&self, now: Time) -> bool {
        match self.reported_stage() {
            Stage::Draft => false,
            Stage::Reached(Milestone::PendingApproval) => self.is_live(now),
            stage => stage.is_live(),
        }
    }

    /// The price of one VM or chip for an hour, or `None` if it is unknown or nothing is billed.
    pub fn hourly_price(&self, catalog: &Catalog, now: Time) -> Option<Quote> {
        if self.is_billed(now) { self.unit_price(catalog) } else { None }
    }

    /// The same price, whether or not it is billed. The booked price counts as the user's own.
    pub fn unit_price(&self, catalog: &Catalog) -> Option<Quote> {
        let booked = self.booked_price.map(|amount| Quote { amount, source: Source::Booked });
        catalog.prices.of_unit(&self.billing_unit(catalog), booked)
    }

    /// What each of the request's [`Self::billed_count`] is billed for. The result always has a key
    /// under which a policy can give a price: a model, or else `templates/NAME` or `requests/NAME`.
    pub fn billing_unit(&self, catalog: &Catalog) -> Unit {
        let mode = if self.calendar { Mode::Calendar } else { Mode::Default };
        let whole = |key: String| Unit { items: vec![(key, 1)], mode };
        let template = self.template.as_ref().map(|name| whole(format!("templates/{name}")));
        // Google may fill in a template's hardware later. A price that is set for the template must
        // still hold then, so it comes before the hardware's.
        let hardware = match (template, &self.hardware) {
            (Some(unit), None) => return unit,
            (Some(unit), _) if catalog.prices.of_unit(&unit, None).is_some() => return unit,
            (None, None) => return whole(format!("requests/{}", self.name)),
            (_, Some(hardware)) => hardware,
        };
        let mut unit = whole(hardware.model().into());
        // Where GPUs are part of the machine type, its price covers them.
        if let Hardware::Vm { machine_type, .. } = hardware
            && !self.calendar
            && catalog.gpus_of(machine_type).is_none()
        {
            let gpus = self.attachments.accelerators.iter();
            unit.items.extend(gpus.map(|gpu| (last_segment(&gpu.kind).into(), gpu.count)));
        }
        unit
    }

    /// The number of VMs or chips to charge for. A request in which they cannot be counted is
    /// priced as a whole, as one unit.
    pub fn billed_count(&self) -> u32 {
        self.count().unwrap_or(1)
    }

    /// The number of VMs or chips, if it is known.
    pub fn count(&self) -> Option<u32> {
        self.hardware.as_ref().map(Hardware::count).or(self.count)
    }

    /// True if the request is past its lock time or, where Google gives none, has reached
    /// procuring. Outside calendar mode, Google locks a request some time before it procures the
    /// capacity.
    pub fn is_locked(&self, now: Time) -> bool {
        self.lock_time
            .map_or(self.reported_stage().has_reached(Milestone::Procuring), |at| at <= now)
    }

    /// `8x a3-ultragpu-8g in us-east4-b, <window>, PROCURING`, as far as it is known.
    pub fn summary(&self, time_zone: &TimeZone, now: Time) -> String {
        let hardware = self.hardware.as_ref().map(|hardware| format!("{hardware} "));
        let window = self.window.map(|window| format!("{}, ", window.show_in(time_zone)));
        let hardware = hardware.unwrap_or_default();
        let window = window.unwrap_or_default();
        format!("{hardware}in {}, {window}{}", self.zone, self.state_at(now))
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn a_cancel_is_worth_sending_until_four_days_before_the_start() {
        let at = |hours| Time::UNIX_EPOCH + TimeDelta::hours(hours);
        for (state, now, is_worth_it) in [
            ("PROCURING", 26, true),
            ("PROCURING", 6 * 24, true),
            ("PROCURING", 6 * 24 + 1, false),
            ("PENDING_APPROVAL", 9 * 24, true),
            ("CANCELLED", 1, false),
        ] {
            let request = Request {
                state: state.into(),
                calendar: true,
                created: Some(at(0)),
                window: Some(Window { start: at(10 * 24), end: at(17 * 24) }),
                ..Request::default()
            };
            assert_eq!(request.may_yet_be_cancelled(at(now)), is_worth_it, "{state} at {now}h");
        }
    }

    #[test]
    fn the_cancel_deadline_follows_both_rules() {
        let at = |hours| Time::UNIX_EPOCH + TimeDelta::hours(hours);
        let deadline = |start| cancel_deadline(at(start), Some(at(0)), at(0));
        assert_eq!(deadline(87), None);
        assert_eq!(deadline(100), Some(CancelDeadline { at: at(4), errs_early: false }));
        assert_eq!(deadline(10 * 24), Some(CancelDeadline { at: at(24), errs_early: true }));
        assert_eq!(deadline(45 * 24), Some(CancelDeadline { at: at(15 * 24), errs_early: false }));
        assert_eq!(cancel_deadline(at(10 * 24), Some(at(0)), at(25)), None);
    }
}
