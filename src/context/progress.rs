//! The words for a job's events.

use std::cell::Cell;

use super::spelling::flag;
use crate::clock::Clock;
use crate::domain::problems::{counted, listed};
use crate::domain::time::show_time;
use crate::error::Error;
use crate::interrupt::InterruptMessage;
use crate::suggestion::Invocation;
use crate::ui::Ui;
use crate::workflow::change::Failure;
use crate::workflow::execute::Loss;
use crate::workflow::{Event, Market, Obstacle, Progress};

pub struct Reporter<'a> {
    ui: &'a Ui,
    clock: &'a Clock,
    invocation: &'a Invocation,
    interrupt_message: &'a InterruptMessage,
    /// A long wait reports only what has changed.
    last_obstacle: Cell<String>,
}

impl<'a> Reporter<'a> {
    pub fn new(
        ui: &'a Ui,
        clock: &'a Clock,
        invocation: &'a Invocation,
        interrupt_message: &'a InterruptMessage,
    ) -> Self {
        Self { ui, clock, invocation, interrupt_message, last_obstacle: Cell::default() }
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
                self.interrupt_message.set(Some(Error::unsettled(
                    change,
                    "interrupted",
                    self.invocation,
                )));
                ui.progress(format!("Sending {}", change.id));
            }
            Event::Settled => self.interrupt_message.set(None),
            Event::AwaitingOperation(name) => ui.progress(format!("Waiting for {name}")),
            Event::AwaitingState { id, state, goal } => {
                ui.progress(format!("{id} is {state}; waiting for {goal}"))
            }
            Event::Unreadable { id, error } => ui.progress(format!("Cannot read {id}: {error}")),
            Event::OperationWarning(warning) => ui.warn(warning),
            Event::LiveInSeveralZones { name, zones } => {
                ui.warn(format!("{name} is live in more than one zone: {}", listed(zones)))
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
        Loss::OutOfBounds(window) => {
            format!("the window on offer, {window}, is not what was asked for")
        }
        Loss::Invalid(problems) => {
            listed(problems.refusals.iter().map(|problem| problem.rule.spell(&flag)))
        }
        Loss::NameInUse(id) => {
            format!("an ended request there is named {}; delete it first", id.name)
        }
        Loss::Change(_, Failure::Failed(errors)) => errors.join("; "),
        Loss::Change(_, Failure::Ended(held)) => format!("the request is {}", held.state),
        Loss::Change(_, Failure::Refused(error)) => error.to_string(),
        _ => "it could not be had".into(),
    }
}

fn describe_obstacle(obstacle: Obstacle) -> String {
    match obstacle {
        Obstacle::NoWindow(market) => describe_empty(market),
        Obstacle::AllLost => "no window on offer could be had".into(),
        Obstacle::Unreachable(zones) => format!("cannot list {}", listed(zones)),
        Obstacle::Unlisted(error) => format!("cannot list: {}", error.cause),
        Obstacle::Refused(error) => error.cause.to_string(),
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
