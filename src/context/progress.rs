//! The words for a job's events.

use std::cell::{Cell, RefCell};

use super::spelling::flag;
use crate::clock::Clock;
use crate::domain::values::names::Id;
use crate::domain::values::problems::{counted, listed};
use crate::domain::values::time::show_time;
use crate::error::Error;
use crate::interrupt::InterruptMessage;
use crate::suggestion::Invocation;
use crate::ui::Ui;
use crate::workflow::{Event, PendingChange, Progress};

pub struct Reporter<'a> {
    ui: &'a Ui,
    clock: &'a Clock,
    invocation: &'a Invocation,
    interrupt_message: &'a InterruptMessage,
    /// A long wait reports only what has changed.
    last_obstacle: Cell<String>,
    last_awaited: Cell<String>,
    /// These two are for the message on an interrupt.
    under_way: RefCell<Vec<PendingChange>>,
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
            last_awaited: Cell::default(),
            under_way: RefCell::default(),
            bought: RefCell::default(),
        }
    }

    /// Sets what an interrupt says, now that `change` is what is under way for this request.
    fn track(&self, id: &Id, change: Option<&PendingChange>) {
        let mut under_way = self.under_way.borrow_mut();
        under_way.retain(|other| other.id != *id);
        under_way.extend(change.cloned());
        let unsettled =
            under_way.iter().map(|it| Error::unsettled(it, "interrupted", self.invocation));
        let error = unsettled.reduce(Error::and);
        let error = error.unwrap_or(Error::failed("interrupted; no change is under way"));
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
                self.track(&change.id, Some(change));
                ui.progress(format!("Sending {}", change.id));
            }
            Event::Settled(id) => self.track(id, None),
            Event::Bought(id) => {
                self.bought.borrow_mut().push(id.clone());
                self.track(id, None);
            }
            Event::NoLongerHeld(id) => {
                self.bought.borrow_mut().retain(|bought| bought != id);
                self.track(id, None);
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
            Event::AwaitingLock => ui.progress("Waiting for another run to release the lock"),
            Event::AwaitingRequest(doubt) => {
                let line = format!("Waiting for {}: {}.", doubt.request.name, doubt.why());
                if self.last_awaited.replace(line.clone()) != line {
                    ui.note(line);
                }
            }
            Event::AwaitingService(why) => {
                ui.progress(format!("Trying again: {}", why.spell(&flag)))
            }
            Event::GoingOnWithout(why) => ui.warn(why.to_string()),
            Event::NotWrittenDown(why) => ui.warn(format!("the ledger is not up to date: {why}")),
            Event::LockLeft(why) => {
                ui.warn(format!("the lock was not released, so the next run waits for it: {why}"))
            }
            Event::ReservationsUnread(error) => ui.warn(format!(
                "cannot list reservations, so one of the same name would go unnoticed: {error}"
            )),
            Event::MarkDropped { request, booking } => ui.warn(format!(
                "Google dropped the description of {request}, so a run on another machine \
                 knows it as {booking}'s only with the same --lock"
            )),
            Event::ShortOfQuota(shortage) => ui.warn(shortage.to_string()),
            Event::NotReadAgain(name) => ui.warn(format!(
                "a last read failed, so {name} was not checked for a second purchase"
            )),
            Event::BudgetUnread(why) => {
                ui.warn(format!("what cannot be read is not counted against the budget: {why}"))
            }
            Event::StartsForbidden(budget) => ui.note(format!(
                "The policy leaves out some starts (monthly_budget in {}).",
                budget.file
            )),
            Event::OffersForbidden { count, by } => {
                ui.note(format!("The policy leaves out {} ({by}).", counted(count, "offer")))
            }
            Event::FoundBeyondCatalog(regions) => ui.note(format!(
                "Found in {}, where the catalog does not list this hardware.",
                listed(regions)
            )),
            Event::RegionClosed(region) => {
                ui.warn(format!("{region} is closed to this account, and is left out"))
            }
            Event::RegionFailed { region, error } => {
                ui.warn(format!("{region} failed, and may have a better window: {error}"))
            }
            Event::WindowLost { zone, why } => {
                ui.warn(format!("nothing was bought in {zone}: {}", why.spell(&flag)))
            }
            Event::StillLooking { obstacle, next_look } => {
                let obstacle = obstacle.spell(&flag);
                if self.last_obstacle.replace(obstacle.clone()) != obstacle {
                    ui.note(format!("{}: {obstacle}; still looking", show_time(self.clock.now())));
                }
                ui.progress(format!("Looking again at {}", show_time(next_look)));
            }
        }
    }
}
