//! The words for a job's events.

use std::cell::{Cell, RefCell};

use super::spelling::flag;
use crate::clock::Clock;
use crate::domain::lifecycle::Holding;
use crate::domain::problems::{counted, listed};
use crate::domain::time::show_time;
use crate::error::Error;
use crate::interrupt::InterruptMessage;
use crate::suggestion::Invocation;
use crate::ui::Ui;
use crate::workflow::claims::LockError;
use crate::workflow::receipt::Loss;
use crate::workflow::standing::Unchecked;
use crate::workflow::{Event, Market, Obstacle, Progress};

pub struct Reporter<'a> {
    ui: &'a Ui,
    clock: &'a Clock,
    invocation: &'a Invocation,
    interrupt_message: &'a InterruptMessage,
    /// A long wait reports only what has changed.
    last_obstacle: Cell<String>,
    /// For the message on an interrupt.
    bought: RefCell<Vec<String>>,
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
        let bought = self.bought.borrow();
        let error = Error::failed("interrupted; no change is under way").details(bought.iter());
        self.interrupt_message.set(Some(error));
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
                let error = Error::unsettled(change, "interrupted", self.invocation);
                self.interrupt_message.set(Some(error.details(self.bought.borrow().iter())));
                ui.progress(format!("Sending {}", change.id));
            }
            Event::Settled => self.say_what_was_bought(),
            Event::Bought(id) => {
                self.bought.borrow_mut().push(format!("This run has bought {id}."));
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
            Event::AwaitingClaim { name, zone } => {
                ui.note(format!("Another run may be buying {name} in {zone}; waiting to see."))
            }
            Event::NoClaim(why) => ui.warn(format!(
                "no claim is kept, so a run beside or just after this one \
                 could buy again: {why}"
            )),
            Event::ClaimLeftBehind(LockError { bucket, cause }) => {
                ui.warn(format!("a claim stays in {bucket} for up to an hour: {cause}"))
            }
            Event::BookedBefore { held: Holding { name, zone, .. }, state } => {
                ui.warn(format!(
                    "{name} was booked in {zone} before, and is {state}; \
                     this run may buy it again (`book --once` would not)"
                ));
            }
            Event::DuplicatesUnchecked(name) => {
                ui.warn(format!("the list failed, so {name} was not checked for a second purchase"))
            }
            Event::RegionFailed { region, error } => {
                ui.warn(format!("{region} failed, and may have a better window: {error}"))
            }
            Event::WindowLost { zone, loss } => {
                ui.warn(format!("nothing was bought in {zone}: {}", describe_loss(loss)))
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
pub fn describe_loss(loss: &Loss) -> String {
    match loss {
        Loss::OverCap => "its cost is over the cap, or unknown".into(),
        Loss::Invalid(problems) => {
            listed(problems.refusals.iter().map(|problem| problem.rule.spell(&flag)))
        }
        Loss::NameInUse(id) => {
            format!("an ended request there is named {}; delete it first", id.name)
        }
        Loss::Unchecked(Unchecked::Unlisted(error)) => format!("cannot list: {}", error.cause),
        Loss::Unchecked(Unchecked::Unreachable(zones)) => format!("cannot list {}", listed(zones)),
        Loss::Unchecked(Unchecked::Lock(LockError { bucket, cause })) => {
            format!("cannot use the lock {bucket}: {}", cause.cause)
        }
        Loss::Unchecked(Unchecked::Contended) => {
            "the claim kept changing, and could not be had".into()
        }
        Loss::Differs(held) => format!("{} is live already, and differs", held.name),
        Loss::BookedBefore(held) => format!("{} was booked before, and has ended", held.name),
        Loss::Claimed(claim) => format!("another run may be buying it in {}", claim.zone),
        Loss::Change(_, failure) => failure.words(),
    }
}

fn describe_obstacle(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::NoWindow(market) => describe_empty(market),
        Obstacle::AllLost => "no window on offer could be had".into(),
        Obstacle::Loss(loss) => describe_loss(loss),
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
