//! The one rule that says whether a request that exists is the one that was asked for.

use std::fmt;

use chrono::TimeDelta;

use super::hardware::Hardware;
use super::lifecycle::{Request, Stage};
use super::purchase::plan::Part;
use super::request::{Draft, Resources};
use super::sharing;
use super::time::{Time, Window};

#[derive(Clone, Copy)]
pub enum Expectation<'a> {
    /// Everything that was sent, as far as the server keeps it unchanged.
    Sent(&'a Draft),
    Planned(&'a Part),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    Hardware,
    Window,
    Mode,
    Zone,
    /// Outside the places that were searched.
    Place,
    /// As long as was wanted, but outside the bounds.
    Dates,
    Sharing,
    SharingUnclear,
    ReservationName,
    Description,
    Planning,
    Deployment,
    Targeting,
    /// Only some of it was delivered.
    Delivery,
}

impl Expectation<'_> {
    pub fn differences(self, held: &Request) -> Vec<Difference> {
        let mut differences = Vec::new();
        let mut expect = |holds: bool, otherwise| differences.extend((!holds).then_some(otherwise));
        let has =
            |wanted: &Hardware| held.hardware.as_ref().is_some_and(|it| it.is_same_as(wanted));
        let seconds = |window: Window| (window.start.timestamp(), window.end.timestamp());
        let is_for = |wanted: Window| held.window.map(seconds) == Some(seconds(wanted));
        let options = match self {
            Self::Sent(draft) => {
                let has_resources = match &draft.resources {
                    Resources::Hardware(wanted, _) => has(wanted),
                    Resources::Template { count, .. } => held.count == Some(*count),
                };
                let options = &draft.options;
                expect(has_resources, Difference::Hardware);
                expect(is_for(draft.window()) || is_as_asked_then(draft, held), Difference::Window);
                expect(held.calendar == draft.is_calendar(), Difference::Mode);
                expect(
                    options.description.iter().all(|text| text.trim() == held.description.trim()),
                    Difference::Description,
                );
                expect(agree(held.planning, options.planning), Difference::Planning);
                expect(agree(held.deployment, options.deployment), Difference::Deployment);
                // Calendar mode has no other targeting, and a reply may leave out what is implied.
                expect(
                    held.calendar || agree(Some(held.is_specific), options.require_specific),
                    Difference::Targeting,
                );
                options
            }
            Self::Planned(Part { order, offer, .. }) => {
                expect(has(&offer.hardware), Difference::Hardware);
                expect(is_for(offer.window), Difference::Window);
                expect(held.calendar, Difference::Mode);
                expect(held.zone == *offer.zone, Difference::Zone);
                &order.options
            }
        };
        let projects = options.shared_projects();
        match sharing::are_same(&held.shared_with, projects) {
            Some(are_same) => {
                expect(are_same && held.shared != projects.is_empty(), Difference::Sharing)
            }
            None => expect(false, Difference::SharingUnclear),
        }
        expect(
            agree(held.reservation_name.as_deref(), options.reservation_name.as_deref()),
            Difference::ReservationName,
        );
        let is_partial = held.reported_stage() == Stage::PartlyFailed;
        expect(!is_partial || matches!(self, Self::Sent(_)), Difference::Delivery);
        differences
    }

    /// Whether the request is this purchase at all, whatever its lesser differences.
    pub fn is_met_by(self, held: &Request) -> bool {
        use Difference::{Hardware, Mode, Window, Zone};
        !self.differences(held).iter().any(|one| matches!(one, Hardware | Window | Mode | Zone))
    }
}

/// A rerun's `+10d` is later than the first run's, and asks for the same thing.
fn is_as_asked_then(draft: &Draft, held: &Request) -> bool {
    const TIME_TO_ARRIVE: TimeDelta = TimeDelta::minutes(5);
    let (Some(now), Some(created), Some(window)) = (draft.counted_from, held.created, held.window)
    else {
        return false;
    };
    let agrees = |held: Time, wanted: Time| {
        held == wanted || ((held - created) - (wanted - now)).abs() <= TIME_TO_ARRIVE
    };
    agrees(window.start, draft.start) && agrees(window.end, draft.window().end)
}

/// A setting counts only where both sides state it.
pub fn agree<T: PartialEq>(held: Option<T>, wanted: Option<T>) -> bool {
    held.zip(wanted).is_none_or(|(held, wanted)| held == wanted)
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hardware => "hardware",
            Self::Window => "window",
            Self::Mode => "mode",
            Self::Zone => "zone",
            Self::Place => "place",
            Self::Dates => "dates",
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
