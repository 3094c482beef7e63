//! SIGINT and SIGTERM: say what may still be under way, and end.
//!
//! A thread of its own listens, because the main one may be held up at a prompt or by a full pipe.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::Error;
use crate::ui::Ui;

/// What to say if the run is cut short now.
#[derive(Clone, Default)]
pub struct InterruptMessage(Arc<Mutex<Option<Error>>>);

impl InterruptMessage {
    pub fn set(&self, words: Option<Error>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = words;
    }

    /// The handlers are in place when this returns.
    pub fn listen(&self, ui: Arc<Ui>) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let signal = {
            let _inside = runtime.enter();
            signal()?
        };
        let Self(words) = self.clone();
        let listener = move || {
            let exit = runtime.block_on(signal);
            // The lock is held to the end, so that no change can begin after the last word.
            let words = words.lock().unwrap_or_else(PoisonError::into_inner);
            match &*words {
                Some(error) => drop(error.report(&ui)),
                None => ui.error("interrupted; no change is under way", &[], &[]),
            }
            std::process::exit(exit)
        };
        std::thread::Builder::new().spawn(listener).map(drop)
    }
}

#[cfg(unix)]
fn signal() -> io::Result<impl Future<Output = i32>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

#[cfg(windows)]
fn signal() -> io::Result<impl Future<Output = i32>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        130
    })
}
