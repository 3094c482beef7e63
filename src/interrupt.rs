//! SIGHUP, SIGINT and SIGTERM: say what may still be under way, and end.
//!
//! A thread of its own listens, because the main one may be held up at a prompt or by a full pipe.

use std::io;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use crate::error::Error;
use crate::ui::Ui;

/// Standard error may be a pipe that nobody reads, which must not keep the run alive.
const TIME_TO_SPEAK: Duration = Duration::from_secs(2);

/// What to say if the run is cut short now.
#[derive(Clone, Default)]
pub struct InterruptMessage(Arc<Mutex<Option<Error>>>);

impl InterruptMessage {
    pub fn set(&self, words: Option<Error>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = words;
    }

    /// The handlers are in place when this returns.
    pub fn listen(&self, ui: Arc<Ui>, last_act: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let signal = {
            let _inside = runtime.enter();
            signal()?
        };
        let Self(words) = self.clone();
        let listener = move || {
            let exit = runtime.block_on(signal);
            // The lock is held to the end, so that no change can begin after the last word.
            let mut words = words.lock().unwrap_or_else(PoisonError::into_inner);
            let error =
                words.take().unwrap_or(Error::failed("interrupted; no change is under way"));
            let (spoken, wait) = mpsc::channel();
            let speak = move || {
                last_act();
                spoken.send(error.report_as(exit, &ui))
            };
            drop(std::thread::Builder::new().spawn(speak));
            let _ = wait.recv_timeout(TIME_TO_SPEAK);
            std::process::exit(exit.into())
        };
        std::thread::Builder::new().spawn(listener).map(drop)
    }
}

#[cfg(unix)]
fn signal() -> io::Result<impl Future<Output = u8>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = (!ignores_hangup()).then(|| signal(SignalKind::hangup())).transpose()?;
    Ok(async move {
        tokio::select! {
            Some(()) = async { hangup.as_mut()?.recv().await } => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

/// Under `nohup` a long wait is meant to outlive the terminal. Only Linux says so to safe code.
#[cfg(unix)]
fn ignores_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

#[cfg(windows)]
fn signal() -> io::Result<impl Future<Output = u8>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        130
    })
}
