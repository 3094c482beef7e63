//! What a request is and can do once it exists.

use super::sharing::SharedProject;
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::catalog::limits::{CANCEL_GRACE, CANCEL_GRACE_NOTICE, CANCEL_NOTICE};
use crate::domain::catalog::price_list::Unit;
use crate::domain::values::choice::{Choice, Deployment, Milestone, Mode, Planning};
use crate::domain::values::money::Quote;
use crate::domain::values::names::{Address, Id, Project, last_segment};
use crate::domain::values::time::{Time, Window, show_duration};
use crate::timezone::TimeZone;

/// What logic reads of a future reservation. Any part may be missing from a reply.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub name: String,
    pub zone: String,
    pub address: Address,
    /// The procurement status as it came, since Google adds to the list.
    pub state: String,
    pub calendar: bool,
    pub hardware: Option<Hardware>,
    pub count: Option<u32>,
    /// The VMs that matched it already, and are not reserved anew.
    pub already_matched: u32,
    pub attachments: Attachments,
    /// The name of the instance template that it was made from.
    pub template: Option<String>,
    pub window: Option<Window>,
    pub created: Option<Time>,
    pub locks: Option<Time>,
    pub reservation_name: Option<String>,
    pub created_reservations: Vec<String>,
    pub shared: bool,
    pub shared_with: Vec<SharedProject>,
    pub description: String,
    pub planning: Option<Planning>,
    pub deployment: Option<Deployment>,
    /// Only VMs that name the reservation may use it.
    pub is_specific: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Draft,
    Reached(Milestone),
    /// Failed, but what was delivered is held and billed.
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

    /// Whether it will get no further.
    pub fn is_dead_end(self) -> bool {
        !self.is_live() || self == Self::PartlyFailed
    }

    /// Whether it costs money or may come to. A state that gcap does not know counts as live.
    pub fn is_live(self) -> bool {
        !matches!(self, Self::Cancelled | Self::Declined | Self::Failed | Self::Expired)
    }
}

/// The last moment to cancel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CancelDeadline {
    pub at: Time,
    /// Counted from creation, since the API gives no approval time. The true one is a little later.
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

    /// True until Google is known to have approved it or turned it down.
    pub fn is_undecided(&self) -> bool {
        matches!(self.reported_stage(), Stage::Reached(Milestone::PendingApproval) | Stage::Unknown)
    }

    pub fn is(&self, other: &Self) -> bool {
        self.name == other.name && self.zone == other.zone
    }

    pub fn is_at(&self, id: &Id) -> bool {
        self.name == *id.name && self.zone == *id.zone
    }

    /// There is none if the server gave a malformed name or zone.
    pub fn id(&self, project: &Project) -> Option<Id> {
        let zone = self.zone.parse().ok()?;
        let name = self.name.parse().ok()?;
        Some(Id { project: project.clone(), zone, name })
    }

    pub fn is_live(&self, now: Time) -> bool {
        self.stage(now).is_live()
    }

    /// The stage that the state alone gives.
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

    /// No state says that the window is over, so the clock does.
    pub fn stage(&self, now: Time) -> Stage {
        let stage = self.reported_stage();
        let over = self.window.is_some_and(|window| window.end <= now);
        if over && stage.is_live() { Stage::Expired } else { stage }
    }

    /// The state, or `EXPIRED`.
    pub fn state_at(&self, now: Time) -> &str {
        if self.stage(now) == Stage::Expired { "EXPIRED" } else { &self.state }
    }

    pub fn cancel_deadline(&self, now: Time) -> Option<CancelDeadline> {
        let stage = self.stage(now);
        let is_open = !stage.is_dead_end() && stage != Stage::Draft;
        self.last_cancel().filter(|deadline| is_open && deadline.at > now)
    }

    /// The deadline that its dates give, whatever has become of it since.
    pub fn last_cancel(&self) -> Option<CancelDeadline> {
        if self.calendar {
            cancel_deadline(self.window?.start, self.created, Time::MIN_UTC)
        } else {
            self.locks.map(|at| CancelDeadline { at, errs_early: false })
        }
    }

    /// The names of the reservations that it makes.
    pub fn reservations(&self) -> impl Iterator<Item = &String> {
        let named = self.reservation_name.iter().filter(|_| self.created_reservations.is_empty());
        self.created_reservations.iter().chain(named)
    }

    /// Whether its window is paid for, or will be unless it is cancelled.
    pub fn is_billed(&self, now: Time) -> bool {
        match self.reported_stage() {
            Stage::Draft => false,
            Stage::Reached(Milestone::PendingApproval) => self.is_live(now),
            stage => stage.is_live(),
        }
    }

    /// For one chip or VM.
    pub fn hourly_price(&self, catalog: &Catalog, now: Time) -> Option<Quote> {
        catalog.prices.of_unit(&self.unit(catalog)).filter(|_| self.is_billed(now))
    }

    /// What each of its [`Self::units`] is billed for. There is always a key that can price it.
    pub fn unit(&self, catalog: &Catalog) -> Unit {
        let mode = if self.calendar { Mode::Calendar } else { Mode::Default };
        let whole = |key: String| Unit { items: vec![(key, 1)], mode };
        let template = self.template.as_ref().map(|name| whole(format!("templates/{name}")));
        // Google may fill in the hardware of a template, which must not change a price that is set.
        let hardware = match (template, &self.hardware) {
            (Some(unit), None) => return unit,
            (Some(unit), _) if catalog.prices.of_unit(&unit).is_some() => return unit,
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

    /// A request whose VMs or chips cannot be counted is priced as a whole.
    pub fn units(&self) -> u32 {
        self.count().unwrap_or(1)
    }

    /// VMs or chips.
    pub fn count(&self) -> Option<u32> {
        self.hardware.as_ref().map(Hardware::count).or(self.count)
    }

    /// Outside calendar mode, Google locks a request some time before it procures for it.
    pub fn is_locked(&self, now: Time) -> bool {
        self.locks.map_or(self.reported_stage().has_reached(Milestone::Procuring), |at| at <= now)
    }

    /// `8x a3-ultragpu-8g in us-east4-b, <window>, PROCURING`, as far as it is known.
    pub fn summary(&self, zone: &TimeZone) -> String {
        let hardware = self.hardware.as_ref().map(|hardware| format!("{hardware} "));
        let window = self.window.map(|window| format!("{}, ", window.show_in(zone)));
        let hardware = hardware.unwrap_or_default();
        let window = window.unwrap_or_default();
        format!("{hardware}in {}, {window}{}", self.zone, self.state)
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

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
