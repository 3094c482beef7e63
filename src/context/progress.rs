//! The words for a job's events.

use std::cell::{Cell, RefCell};

use super::spelling::flag;
use crate::clock::Clock;
use crate::domain::lifecycle::Request;
use crate::domain::names::Id;
use crate::domain::problems::{counted, listed};
use crate::domain::purchase::booking::Conflict;
use crate::domain::purchase::claim::{Entry, Undo};
use crate::domain::time::show_time;
use crate::error::Error;
use crate::interrupt::InterruptMessage;
use crate::suggestion::Invocation;
use crate::ui::Ui;
use crate::workflow::policy::Denial;
use crate::workflow::receipt::{LookupError, Setback};
use crate::workflow::{Event, Market, Obstacle, Progress};

pub struct Reporter<'a> {
    ui: &'a Ui,
    clock: &'a Clock,
    invocation: &'a Invocation,
    interrupt_message: &'a InterruptMessage,
    /// A long wait reports only what has changed.
    last_obstacle: Cell<String>,
    /// For the message on an interrupt.
    bought: RefCell<Vec<Id>>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        ui: &'a Ui,
        clock: &'a Clock,
        invocation: &'a Invocation,
        interrupt_message: &'a InterruptMessage,
    ) -> Self {
        Self {
            ui,
            clock,
            invocation,
            interrupt_message,
            last_obstacle: Cell::default(),
            bought: RefCell::default(),
        }
    }

    fn say_what_was_bought(&self) {
        self.on_interrupt(Error::failed("interrupted; no change is under way"));
    }

    fn on_interrupt(&self, error: Error) {
        let add = |error: Error, id: &Id| {
            error.details([format!("This run has bought {id}.")]).about(&id.name, &id.zone, None)
        };
        self.interrupt_message.set(Some(self.bought.borrow().iter().fold(error, add)));
    }
}

impl Progress for Reporter<'_> {
    fn report(&self, event: Event) {
        let ui = self.ui;
        match event {
            Event::AskingForWindows { answered, total } => {
                ui.progress(format!("Asking for windows: {answered} of {total}"))
            }
            Event::AskingAboutSpot { answered, total } => {
                ui.progress(format!("Asking about Spot capacity: {answered} of {total}"))
            }
            Event::CheckingName(name) => {
                ui.progress(format!("Checking that {name} is not booked already"))
            }
            Event::Sending(change) => {
                self.on_interrupt(Error::unsettled(change, "interrupted", self.invocation));
                ui.progress(format!("Sending {}", change.id));
            }
            Event::Idle => self.say_what_was_bought(),
            Event::Bought(id) => {
                self.bought.borrow_mut().push(id.clone());
                self.say_what_was_bought();
            }
            Event::Undone(id) => {
                self.bought.borrow_mut().retain(|bought| bought != id);
                self.say_what_was_bought();
            }
            Event::AwaitingOperation(name) => ui.progress(format!("Waiting for {name}")),
            Event::AwaitingState { id, state, goal } => {
                ui.progress(format!("{id} is {state}; waiting for {goal}"))
            }
            Event::Unreadable { id, error } => ui.progress(format!("Cannot read {id}: {error}")),
            Event::OperationWarning(warning) => ui.warn(warning),
            Event::OperationForbidden => ui.note(
                "Without compute.zoneOperations.get the operation cannot be read; \
                 watching the request.",
            ),
            Event::AwaitingClaim(entry) => {
                ui.note(format!("Waiting, as {}.", describe_claim(entry)))
            }
            Event::AwaitingService(setback) => {
                ui.progress(format!("Trying again: {}", describe_setback(setback)))
            }
            Event::EmptyClaim(place) => {
                ui.warn(format!("the claim {place} is empty, and is taken for none"))
            }
            Event::Unrelated { held, booking } => ui.warn(format!(
                "{} in {} is named like a part of {booking}, but is of another model; \
                 it is left alone",
                held.name, held.zone
            )),
            Event::ReservationTaken { name, zone } => ui.warn(format!(
                "{zone} has a reservation named {name}, to which a purchase there would be added; \
                 --reservation-name keeps them apart"
            )),
            Event::NoClaim(why) => ui.warn(format!(
                "no claim is kept, so a run beside or just after this one \
                 could buy again: {why}"
            )),
            Event::ClaimLeftBehind(why) => ui.warn(format!(
                "a claim is left, and may hold other runs up for an hour: {}",
                describe_lookup(why)
            )),
            Event::BookedBefore { held: Request { name, zone, .. }, state } => {
                ui.warn(format!(
                    "{name} was booked in {zone} before, and is {state}; \
                     this run may buy it again (`book --once` would not)"
                ));
            }
            Event::NotReadAgain(name) => ui.warn(format!(
                "a last read failed, so {name} was not checked for a second purchase"
            )),
            Event::BudgetUnread(why) => ui.warn(format!(
                "what is held is not counted against the budget: {}",
                describe_lookup(why)
            )),
            Event::OffersForbidden { count, by } => {
                ui.note(format!("The policy leaves out {} ({by}).", counted(count, "offer")))
            }
            Event::RegionFailed { region, error } => {
                ui.warn(format!("{region} failed, and may have a better window: {error}"))
            }
            Event::WindowLost { zone, setback } => {
                ui.warn(format!("nothing was bought in {zone}: {}", describe_setback(setback)))
            }
            Event::StillLooking { obstacle, next_look } => {
                let obstacle = describe_obstacle(obstacle);
                if self.last_obstacle.replace(obstacle.clone()) != obstacle {
                    ui.note(format!("{}: {obstacle}; still looking", show_time(self.clock.now())));
                }
                ui.progress(format!("Looking again at {}", show_time(next_look)));
            }
        }
    }
}

/// In one line.
pub fn describe_setback(setback: &Setback) -> String {
    match setback {
        Setback::NoWindow { market, .. } => describe_empty(market),
        Setback::AllLost => "no window on offer could be had".into(),
        Setback::NoConsent(_) => "there was no consent".into(),
        Setback::Stale(_) => "the plan is stale".into(),
        Setback::Unconfirmed(id, error) => format!("{id} could not be confirmed: {error}"),
        Setback::Lookup(why) => describe_lookup(why),
        Setback::Conflict(Conflict::Others(others)) => {
            let names = listed(others.iter().map(|held| &held.name));
            format!("what is live as {names} differs from this purchase")
        }
        Setback::Conflict(Conflict::BookedBefore(held)) => {
            format!("{} was booked before, and has ended", held.name)
        }
        Setback::Conflict(Conflict::NameInUse(held)) => {
            format!("an ended request in {} is named {}; delete it first", held.zone, held.name)
        }
        Setback::Claimed(entry) => describe_claim(entry),
        Setback::NothingToFollow(name) => {
            format!("{name} was cancelled or changed meanwhile, so there is nothing to follow")
        }
        Setback::Invalid(problems) => {
            listed(problems.refusals.iter().map(|problem| problem.rule.spell(&flag)))
        }
        Setback::Denied(Denial::Forbidden(breaches)) => listed(breaches),
        Setback::Denied(Denial::Unread(why)) => describe_lookup(why),
        Setback::Change(_, failure) => failure.words(),
        Setback::InEntry => "a part is not as it was asked for".into(),
    }
}

pub fn describe_lookup(why: &LookupError) -> String {
    match why {
        LookupError::Unlisted(error) => format!("cannot list: {}", error.cause),
        LookupError::Unreachable(zones) => format!("cannot list {}", listed(zones)),
        LookupError::Lock { bucket, cause } => {
            format!("cannot use the lock {bucket}: {}", cause.cause)
        }
        LookupError::Damaged { place, why } => format!("the claim {place} cannot be read: {why}"),
        LookupError::Busy(file) => format!("another process holds {}", file.display()),
        LookupError::Contended => "the claim kept changing, and could not be had".into(),
    }
}

fn describe_claim(Entry { name, zone, undo, .. }: &Entry) -> String {
    let verb = if *undo == Undo::Begun { "cancelling" } else { "buying" };
    format!("another run may be {verb} {name} in {zone}")
}

fn describe_obstacle(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::NoWindow(market) => describe_empty(market),
        Obstacle::Setback(setback) => describe_setback(setback),
    }
}

fn describe_empty(market: &Market) -> String {
    let failures = market.failures();
    let answered = counted(market.asked().len().saturating_sub(failures.len()), "region");
    match failures.values().next() {
        None => format!("no window in {answered}"),
        Some(error) => {
            format!("no window in {answered}; {} failed: {}", listed(failures.keys()), error.cause)
        }
    }
}
