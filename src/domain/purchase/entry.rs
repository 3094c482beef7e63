//! One request in the ledger: its terms, and how far it has come.

use chrono::{Datelike, TimeDelta};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::mark::{Mark, purchase_of};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::{Accelerator, Attachments, Hardware};
use crate::domain::compute::difference::agree;
use crate::domain::compute::request::{Request, Stage};
use crate::domain::compute::sharing::SharedProject;
use crate::domain::values::choice::Workload;
use crate::domain::values::money::{Quote, Usd};
use crate::domain::values::names::{Id, Project};
use crate::domain::values::time::{Time, Window};

/// No attempt at a call begins later than this after the call's entry was written.
pub const TIME_TO_SEND: TimeDelta = TimeDelta::minutes(30);
/// An entry lapses this long after it was written, and from then on a request that Google does not
/// show is taken not to exist. The hour is [`TIME_TO_SEND`] and half an hour more for Google to
/// show the outcome.
pub const TIME_TO_LAPSE: TimeDelta = TimeDelta::hours(1);
const KEPT_PAST_END: TimeDelta = TimeDelta::days(400);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub id: Uuid,
    /// Where two copies of the ledger have an entry, the higher revision counts.
    pub revision: u32,
    pub state: State,
    pub written_at: Time,
    /// Set if an attempt at a call has had no answer, to when that call was last written down. The
    /// unanswered attempt may land even after another attempt has made the request.
    pub unanswered_at: Option<Time>,
    /// The ID that the insert is sent under. With the ID and the terms, another run can send the
    /// very same insert again.
    pub request_id: Option<Uuid>,
    #[serde(flatten)]
    pub terms: Terms,
}

/// `Sending` and `Cancelling` are **open**: a call may still be on its way to Google.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// An insert or an update has been written down, and Google has not shown its outcome.
    Sending,
    /// Google has shown the request and bills it. The state stays once the window is over.
    Held,
    /// The run that bought this part has lost another part, and is undoing this one.
    Cancelling,
    /// gcap has undone the part, which counts as never booked.
    Undone,
    /// Somebody cancelled the request, other than by an undo. The request counts as booked once.
    Cancelled,
    /// The request was declined, has failed or is a draft, or else [was never made](Entry::void).
    Unbilled,
}

/// As much of a request as a verdict, a budget and `spend` read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub name: String,
    pub zone: String,
    /// The description ends in the request's mark, if it has one, and so names the booking. A mark
    /// stays here even if Google drops it.
    description: String,
    calendar: bool,
    hardware: Option<String>,
    count: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    gpus: Vec<Accelerator>,
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<String>,
    workload_type: Option<Workload>,
    start_time: Option<Time>,
    end_time: Option<Time>,
    reservation_name: Option<String>,
    share_with: Vec<String>,
    /// The time of creation tells the request from a later one of its name. The time is known once
    /// Google has shown the request.
    created_at: Option<Time>,
    /// The price of one VM or chip, if one was given for the purchase.
    #[serde(skip_serializing_if = "Option::is_none")]
    hourly_price_usd: Option<Usd>,
}

/// True for a time that a ledger may hold. Any length that gcap knows can be added to it.
pub fn is_sane(time: &Time) -> bool {
    (1970..9000).contains(&time.year())
}

impl State {
    pub fn of(request: &Request, now: Time) -> Self {
        match request.reported_stage() {
            Stage::Cancelled => Self::Cancelled,
            _ if request.is_billed(now) => Self::Held,
            _ => Self::Unbilled,
        }
    }
}

impl Terms {
    pub fn of(request: &Request) -> Self {
        Self {
            name: request.name.clone(),
            zone: request.zone.clone(),
            description: request.description.clone(),
            calendar: request.calendar,
            hardware: request.hardware.as_ref().map(|hardware| hardware.model().into()),
            count: request.count(),
            gpus: request.attachments.accelerators.clone(),
            template: request.template.clone(),
            workload_type: request.hardware.as_ref().and_then(Hardware::workload),
            start_time: request.window.map(|window| window.start).filter(is_sane),
            end_time: request.window.map(|window| window.end).filter(is_sane),
            reservation_name: request.reservation_name.clone(),
            share_with: request.shared_with.iter().map(ToString::to_string).collect(),
            created_at: request.created.filter(is_sane),
            hourly_price_usd: request.booked_price,
        }
    }

    fn hardware(&self, catalog: &Catalog) -> Option<Hardware> {
        let model = self.hardware.as_deref()?;
        let count = self.count?;
        Some(match catalog.tpu_version(|version| version.name == model) {
            Some(version) => Hardware::Tpu { version, chips: count, workload: self.workload_type },
            None => Hardware::Vm { machine_type: model.parse().ok()?, count },
        })
    }

    fn gpus_in_all(&self) -> u64 {
        self.gpus.iter().map(|gpu| u64::from(gpu.count)).sum()
    }

    fn purchase(&self) -> Option<String> {
        Mark::read(&self.description, &self.name, &self.zone).map(|mark| mark.purchase)
    }

    /// True if a price for these terms is a price for the request. Outside calendar mode, an update
    /// may have changed its machines.
    fn price_holds_for(&self, request: &Request) -> bool {
        if self.calendar {
            return true;
        }
        let other = Self::of(request);
        agree(self.hardware.as_ref(), other.hardware.as_ref())
            && self.gpus_in_all() == other.gpus_in_all()
    }

    /// True if `other` has the same hardware, count and window, as far as both state them, and at
    /// least as many GPUs. Those are the terms that a request is billed for.
    fn agree_with(&self, other: &Self) -> bool {
        let seconds = |time: Option<Time>| time.map(|time| time.timestamp());
        agree(self.hardware.as_ref(), other.hardware.as_ref())
            && agree(self.count, other.count)
            && self.gpus_in_all() <= other.gpus_in_all()
            && agree(seconds(self.start_time), seconds(other.start_time))
            && agree(seconds(self.end_time), seconds(other.end_time))
    }
}

impl Entry {
    pub fn new(terms: Terms, state: State, now: Time) -> Self {
        let id = Uuid::new_v4();
        let unanswered_at = (state == State::Sending).then_some(now);
        Self { id, revision: 0, state, written_at: now, unanswered_at, request_id: None, terms }
    }

    /// The entry that announces a call, where `request` is as the call would leave it. It keeps the
    /// hourly `price` of the purchase, unless that is the list price.
    pub fn sending(request: Request, price: Option<&Quote>, now: Time) -> Self {
        let booked_price = price.and_then(Quote::given);
        Self::new(Terms::of(&Request { booked_price, ..request }), State::Sending, now)
    }

    pub fn in_state(&self, state: State, now: Time) -> Self {
        Self { state, written_at: now, ..self.clone() }
    }

    /// This entry once its call has certainly failed. It is kept until it lapses, to outrank the
    /// open entry in any other copy of the ledger.
    pub fn void(&self, now: Time) -> Self {
        let terms = Terms { created_at: None, ..self.terms.clone() };
        Self { terms, unanswered_at: None, ..self.in_state(State::Unbilled, now) }
    }

    pub fn is_void(&self) -> bool {
        self.state == State::Unbilled && self.terms.created_at.is_none()
    }

    /// This entry with the terms and the state of the request as Google shows it.
    pub fn shown_as(&self, request: &Request, now: Time) -> Self {
        let mut request = request.clone();
        self.complete(&mut request);
        Self { terms: Terms::of(&request), ..self.in_state(State::of(&request, now), now) }
    }

    /// Gives the entry's request what Google does not say of it: the price that was given for it,
    /// and its mark if that has not come back.
    pub fn complete(&self, request: &mut Request) {
        if self.terms.purchase().is_some() && Mark::of(request).is_none() {
            request.description.clone_from(&self.terms.description);
        }
        if request.booked_price.is_none() && self.terms.price_holds_for(request) {
            request.booked_price = self.terms.hourly_price_usd;
        }
    }

    /// The name, zone and project of the entry's request. There is none if the name or the zone is
    /// malformed.
    pub fn request_at(&self, project: &Project) -> Option<Id> {
        let zone = self.terms.zone.parse().ok()?;
        let name = self.terms.name.parse().ok()?;
        Some(Id { project: project.clone(), zone, name })
    }

    /// True if this request, read from Google, is the entry's own: it has the zone, the name and the
    /// time of creation, and no other purchase's mark. The call of an open entry has arrived only
    /// once the request also has the entry's mark or, failing that, its terms.
    pub fn is_shown_by(&self, request: &Request) -> bool {
        let Terms { name, zone, created_at, .. } = &self.terms;
        let is_it =
            (name, zone) == (&request.name, &request.zone) && agree(*created_at, request.created);
        if !is_it || self.is_void() {
            return false;
        }
        match self.terms.purchase().zip(purchase_of(request)) {
            Some((ours, theirs)) => ours == theirs,
            None => self.state != State::Sending || self.terms.agree_with(&Terms::of(request)),
        }
    }

    /// True if the entry has caught up with this request of the holdings, or stands in for it.
    pub fn is_for(&self, request: &Request) -> bool {
        let Terms { name, zone, created_at, .. } = &self.terms;
        (name, zone, *created_at) == (&request.name, &request.zone, request.created)
            && self.terms.purchase() == purchase_of(request)
            && !self.is_void()
    }

    /// The times that gcap took from its own clock.
    pub fn stamps(&self) -> impl Iterator<Item = Time> {
        [self.written_at].into_iter().chain(self.unanswered_at)
    }

    /// The times of the request.
    pub fn dates(&self) -> impl Iterator<Item = Time> {
        [self.terms.start_time, self.terms.end_time, self.terms.created_at].into_iter().flatten()
    }

    pub fn lapses(&self) -> Time {
        self.written_at + TIME_TO_LAPSE
    }

    /// True until the entry lapses. Until then, Google's lists may not show what the entry records.
    pub fn is_recent(&self, now: Time) -> bool {
        now < self.lapses()
    }

    /// The time until which an open or unanswered insert or update may still reach Google. There is
    /// none if no such call can arrive after `now`.
    pub fn may_land_until(&self, now: Time) -> Option<Time> {
        let open_since = (self.state == State::Sending).then_some(self.written_at);
        let until = open_since.max(self.unanswered_at)? + TIME_TO_LAPSE;
        (now < until).then_some(until)
    }

    /// True if the request may be live: the entry is open, or is held and its window has not ended.
    pub fn may_be_live(&self, now: Time) -> bool {
        match self.state {
            State::Sending | State::Cancelling => true,
            State::Held => self.terms.end_time.is_none_or(|end| now < end),
            State::Undone | State::Cancelled | State::Unbilled => false,
        }
    }

    pub fn is_past_keeping(&self, now: Time) -> bool {
        if self.is_void() {
            return !self.is_recent(now);
        }
        now - self.terms.end_time.unwrap_or(self.written_at) > KEPT_PAST_END
    }

    /// What the entry becomes, given its request as Google shows it.
    pub fn caught_up_with(&self, request: &Request, now: Time) -> Self {
        let mut shown = self.shown_as(request, now);
        // An undo must not turn into a user's cancel, which would stop the booking from being
        // bought. Nor may a read that lags behind a cancel make the request held again.
        match (self.state, shown.state) {
            (State::Cancelling | State::Undone, State::Cancelled) => shown.state = State::Undone,
            (State::Cancelling | State::Undone | State::Cancelled, State::Held)
                if self.is_recent(now) =>
            {
                shown.state = self.state;
            }
            _ => {}
        }
        let is_unchanged = shown.state == self.state && shown.terms == self.terms;
        if is_unchanged { self.clone() } else { shown }
    }

    /// What the entry becomes if Google has no such request. There is none for an insert that has
    /// lapsed, which is forgotten.
    pub fn caught_up_with_nothing(&self, now: Time) -> Option<Self> {
        if self.is_recent(now) || !self.may_be_live(now) {
            return Some(self.clone());
        }
        match self.state {
            State::Sending => None,
            State::Cancelling => Some(self.in_state(State::Undone, now)),
            // Before its end, a request can be deleted only once it is cancelled.
            State::Held => Some(self.in_state(State::Cancelled, now)),
            State::Undone | State::Cancelled | State::Unbilled => Some(self.clone()),
        }
    }

    /// The request as the ledger knows it, to stand in for one that Google does not show.
    pub fn request(&self, catalog: &Catalog, now: Time) -> Request {
        let state = match self.state {
            _ if self.may_be_live(now) => Request::UNCONFIRMED,
            State::Undone | State::Cancelled => "CANCELLED",
            State::Unbilled => "FAILED",
            _ => "FULFILLED",
        };
        let terms = self.terms.clone();
        Request {
            hardware: terms.hardware(catalog),
            name: terms.name,
            zone: terms.zone,
            state: state.into(),
            calendar: terms.calendar,
            count: terms.count,
            attachments: Attachments { accelerators: terms.gpus, ..Attachments::default() },
            template: terms.template,
            window: terms.start_time.zip(terms.end_time).map(|(start, end)| Window { start, end }),
            created: terms.created_at,
            reservation_name: terms.reservation_name,
            shared: !terms.share_with.is_empty(),
            shared_with: terms.share_with.into_iter().map(SharedProject::named).collect(),
            description: terms.description,
            booked_price: terms.hourly_price_usd,
            ..Request::default()
        }
    }
}
