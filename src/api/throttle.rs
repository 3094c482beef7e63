//! Bounds how many calls are under way, and holds back a region whose rate limit has been met.
//!
//! Google counts its limits for each project and region, and refills them on the minute. So once a
//! region refuses a call, that call alone tries again, and the region's others wait for it.
//! It also remembers which calls have hung, so that a job does not wait for the same one twice.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::{Mutex, MutexGuard, Semaphore, SemaphorePermit};

const IN_ALL: usize = 64;
const IN_A_REGION: usize = 16;
/// Widening is slower than narrowing, so that few calls meet the limit again.
const CALLS_PER_WIDENING: usize = 8;

pub struct Throttle {
    turns: Semaphore,
    lanes: RefCell<HashMap<String, Rc<Lane>>>,
    /// For each path, the clock's ticks when a call to it was last given up.
    hangs: RefCell<HashMap<String, Duration>>,
}

/// The calls that share one limit.
pub struct Lane {
    turns: Semaphore,
    width: Cell<usize>,
    unlimited_calls: Cell<usize>,
    gate: Mutex<()>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { turns: Semaphore::new(IN_ALL), lanes: RefCell::default(), hangs: RefCell::default() }
    }
}

impl Throttle {
    pub fn lane(&self, name: String) -> Rc<Lane> {
        self.lanes.borrow_mut().entry(name).or_default().clone()
    }

    pub fn note_hang(&self, path: String, ticks: Duration) {
        self.hangs.borrow_mut().insert(path, ticks);
    }

    pub fn has_hung_since(&self, path: &str, ticks: Duration) -> bool {
        self.hangs.borrow().get(path).is_some_and(|hung| *hung > ticks)
    }

    /// This is held for one attempt, so a region that waits takes nothing from the others.
    pub async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("the semaphore is never closed")
    }
}

impl Default for Lane {
    fn default() -> Self {
        let (unlimited_calls, gate) = Default::default();
        Self {
            turns: Semaphore::new(IN_A_REGION),
            width: IN_A_REGION.into(),
            unlimited_calls,
            gate,
        }
    }
}

impl Lane {
    /// A call keeps this turn while it waits to try again.
    pub async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("the semaphore is never closed")
    }

    /// Gives nothing if another call has shut it already.
    pub fn shut_gate(&self) -> Option<MutexGuard<'_, ()>> {
        self.gate.try_lock().ok()
    }

    pub async fn pass_gate(&self) {
        drop(self.gate.lock().await);
    }

    pub fn finish(&self, turn: SemaphorePermit, was_rate_limited: bool) {
        let width = self.width.get();
        self.unlimited_calls.update(|calls| if was_rate_limited { 0 } else { calls + 1 });
        if was_rate_limited && width > 1 {
            turn.forget();
            self.width.set(width - 1);
        } else if self.unlimited_calls.get() >= CALLS_PER_WIDENING && width < IN_A_REGION {
            self.turns.add_permits(1);
            self.width.set(width + 1);
            self.unlimited_calls.set(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_region_narrows_at_once_and_widens_slowly() {
        let throttle = Throttle::default();
        let width_after = |calls, are_limited| {
            let lane = throttle.lane("limited".into());
            (0..calls).for_each(|_| lane.finish(lane.turns.try_acquire().unwrap(), are_limited));
            assert_eq!(throttle.lane("other".into()).turns.available_permits(), 16);
            lane.turns.available_permits()
        };
        let widths = [(4, true), (40, true), (16, false), (400, false)];
        assert_eq!(
            widths.map(|(calls, are_limited)| width_after(calls, are_limited)),
            [12, 1, 3, 16]
        );
    }
}
