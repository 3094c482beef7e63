//! How a request that exists differs from what was asked for.

use std::collections::BTreeSet;
use std::fmt;

use chrono::TimeDelta;

use super::draft::{Draft, RequestOptions, Resources};
use super::request::Request;
use super::sharing::{self, Match};
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::values::names::last_segment;
use crate::domain::values::time::{Time, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Hardware,
    Window,
    Mode,
    /// The request is not in the zone that the plan names.
    Zone,
    /// The request is outside the places that were searched.
    OutsideScope,
    /// The window is as long as was wanted, but outside the dates that were searched.
    OutsideBounds,
    Sharing,
    /// The shared projects cannot be compared, because a number would have to be matched to an ID.
    SharingUnclear,
    ReservationName,
    Description,
    Planning,
    Deployment,
    /// The two disagree on whether only VMs that name the reservation may use it.
    Targeting,
    /// Google delivered only some of the request.
    Delivery,
}

impl Difference {
    /// The differences whose checks fail. Each check pairs a condition that must hold with the
    /// difference to report if it does not.
    pub fn failing<const N: usize>(checks: [(bool, Self); N]) -> Vec<Self> {
        checks.into_iter().filter(|(holds, _)| !holds).map(|(_, difference)| difference).collect()
    }
}

impl Request {
    pub fn has_hardware(&self, wanted: &Hardware) -> bool {
        self.hardware.as_ref().is_some_and(|hardware| hardware.is_same_as(wanted))
    }

    /// Compares to the second, since Google may drop the fraction.
    pub fn has_window(&self, wanted: Window) -> bool {
        let seconds = |window: Window| (window.start.timestamp(), window.end.timestamp());
        self.window.map(seconds) == Some(seconds(wanted))
    }
}

impl Draft {
    /// How `request` differs from this draft, in settings that the server keeps as they were sent.
    /// A setting that the reply leaves out counts as the same.
    pub fn differences(&self, request: &Request) -> Vec<Difference> {
        let options = &self.options;
        let has_resources = match &self.resources {
            Resources::Hardware(wanted, attachments) => {
                request.has_hardware(wanted) && agree(gpus(&request.attachments), gpus(attachments))
            }
            Resources::Template { link, count } => {
                request.count == Some(*count)
                    && agree(request.template.as_deref(), Some(last_segment(link)))
            }
        };
        let has_window = request.has_window(self.window()) || is_as_asked_then(self, request);
        let has_description =
            options.description.iter().all(|text| text.trim() == request.description.trim());
        // Calendar mode has no other targeting, and a reply may leave out what is implied.
        let has_targeting =
            request.calendar || agree(Some(request.is_specific), options.require_specific);
        let mut differences = Difference::failing([
            (has_resources, Difference::Hardware),
            (has_window, Difference::Window),
            (request.calendar == self.is_calendar(), Difference::Mode),
            (has_description, Difference::Description),
            (agree(request.planning, options.planning), Difference::Planning),
            (agree(request.deployment, options.deployment), Difference::Deployment),
            (has_targeting, Difference::Targeting),
        ]);
        differences.extend(options.differences_in_access(request));
        differences
    }
}

impl RequestOptions {
    /// How `request` differs from these options in who may use the capacity, and under what
    /// reservation name.
    pub fn differences_in_access(&self, request: &Request) -> Vec<Difference> {
        let projects = self.shared_projects();
        let sharing = match sharing::compare(&request.shared_with, projects) {
            Match::Same => (request.shared != projects.is_empty(), Difference::Sharing),
            Match::Different => (false, Difference::Sharing),
            Match::Unclear => (false, Difference::SharingUnclear),
        };
        let has_name = agree(request.reservation_name.as_deref(), self.reservation_name.as_deref());
        Difference::failing([sharing, (has_name, Difference::ReservationName)])
    }
}

/// The type and count of each attached GPU, if there are any. A type may be a name or a URL.
fn gpus(attachments: &Attachments) -> Option<BTreeSet<(&str, u32)>> {
    let gpus = attachments.accelerators.iter().map(|gpu| (last_segment(&gpu.kind), gpu.count));
    Some(BTreeSet::from_iter(gpus)).filter(|gpus| !gpus.is_empty())
}

/// True if the request has the window that the draft would have asked for when the request was
/// created. A rerun's `+10d` is later than the first run's, and yet asks for the same thing.
fn is_as_asked_then(draft: &Draft, request: &Request) -> bool {
    // Google stamps a request a little after the earlier run has read its own clock.
    const TIME_TO_ARRIVE: TimeDelta = TimeDelta::minutes(5);
    let (Some(now), Some(created), Some(window)) =
        (draft.counted_from, request.created, request.window)
    else {
        return false;
    };
    let agrees = |found: Time, wanted: Time| {
        found == wanted || ((found - created) - (wanted - now)).abs() <= TIME_TO_ARRIVE
    };
    agrees(window.start, draft.start) && agrees(window.end, draft.window().end)
}

/// True unless both sides state the setting and their values differ.
pub fn agree<T: PartialEq>(found: Option<T>, wanted: Option<T>) -> bool {
    found.zip(wanted).is_none_or(|(found, wanted)| found == wanted)
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hardware => "hardware",
            Self::Window => "window",
            Self::Mode => "mode",
            Self::Zone => "zone",
            Self::OutsideScope => "place",
            Self::OutsideBounds => "dates",
            Self::Sharing => "sharing",
            Self::SharingUnclear => "sharing (cannot tell)",
            Self::ReservationName => "reservation name",
            Self::Description => "description",
            Self::Planning => "planning status",
            Self::Deployment => "deployment type",
            Self::Targeting => "targeting",
            Self::Delivery => "delivery",
        })
    }
}
