//! Bounds how many calls are under way at once, and narrows that while they are rate-limited.

use std::cell::Cell;

use tokio::sync::{Semaphore, SemaphorePermit};

const FAN_OUT: usize = 16;
/// Widening is slower than narrowing, so that few calls meet the limit again.
const CALLS_PER_WIDENING: usize = 8;

pub struct Throttle {
    turns: Semaphore,
    width: Cell<usize>,
    unlimited_calls: Cell<usize>,
}

impl Default for Throttle {
    fn default() -> Self {
        Self { turns: Semaphore::new(FAN_OUT), width: FAN_OUT.into(), unlimited_calls: 0.into() }
    }
}

impl Throttle {
    /// A call keeps its turn while it waits to try again.
    pub async fn turn(&self) -> SemaphorePermit<'_> {
        self.turns.acquire().await.expect("the semaphore is never closed")
    }

    pub fn finish(&self, turn: SemaphorePermit, was_rate_limited: bool) {
        let width = self.width.get();
        self.unlimited_calls.update(|calls| if was_rate_limited { 0 } else { calls + 1 });
        if was_rate_limited && width > 1 {
            turn.forget();
            self.width.set(width - 1);
        } else if self.unlimited_calls.get() >= CALLS_PER_WIDENING && width < FAN_OUT {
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
    fn it_narrows_at_once_and_widens_slowly() {
        let throttle = Throttle::default();
        let width_after = |calls, are_limited| {
            (0..calls)
                .for_each(|_| throttle.finish(throttle.turns.try_acquire().unwrap(), are_limited));
            throttle.turns.available_permits()
        };
        let widths = [(4, true), (40, true), (16, false), (400, false)];
        assert_eq!(
            widths.map(|(calls, are_limited)| width_after(calls, are_limited)),
            [12, 1, 3, 16]
        );
    }
}
