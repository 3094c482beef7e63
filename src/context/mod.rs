//! What every command is handed: the resolved settings, the terminal, and a way to go online.

mod online;
mod progress;
mod settings;
mod spelling;

use std::sync::Arc;

pub use self::online::Online;
use self::progress::Reporter;
pub use self::progress::describe_loss;
pub use self::settings::{Settings, Venue};
pub use self::spelling::flag;

use crate::clock::Clock;
use crate::domain::catalog::Catalog;
use crate::domain::problems::{Field, Problems, Spelling};
use crate::domain::time::Time;
use crate::error::{Error, Result};
use crate::ui::Ui;
use crate::workflow::Job;

/// What the process gives a run.
pub struct Host {
    pub ui: Arc<Ui>,
    pub clock: Clock,
    /// Whether a signal may end the process.
    pub owns_process: bool,
}

pub struct Context {
    pub settings: Settings,
    pub ui: Arc<Ui>,
    pub clock: Clock,
    pub online: Online,
}

impl Context {
    pub fn new(Host { ui, clock, owns_process }: Host, settings: Settings) -> Self {
        Self { settings, ui, clock, online: Online::new(owns_process) }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// `Jan 04 15:15`, as tables show a time.
    pub fn show_briefly(&self, time: Time) -> String {
        self.settings.timezone.clock(time).format("%b %d %H:%M").to_string()
    }

    pub fn show_day(&self, time: Time) -> String {
        self.settings.timezone.clock(time).format("%b %d").to_string()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.settings.catalog
    }

    /// Runs `rules`, shows their warnings, and fails with all their refusals at once.
    pub fn check<T>(&self, rules: impl FnOnce(&mut Problems) -> Option<T>) -> Result<T> {
        self.check_spelled(&flag, rules)
    }

    /// The same, for a command that has a flag of its own for one field.
    pub fn check_with_flag<T>(
        &self,
        (special, name): (Field, &str),
        rules: impl FnOnce(&mut Problems) -> Option<T>,
    ) -> Result<T> {
        self.check_spelled(&|field| if field == special { name.into() } else { flag(field) }, rules)
    }

    pub fn check_spelled<T>(
        &self,
        spelling: Spelling,
        rules: impl FnOnce(&mut Problems) -> Option<T>,
    ) -> Result<T> {
        let mut problems = Problems::new(self.settings.skip_validation);
        let checked = rules(&mut problems);
        for warning in &problems.warnings {
            let (subject, rule) = (warning.subject.spell(spelling), warning.rule.spell(spelling));
            self.ui.warn(format!("{subject}: {rule}"));
        }
        let passed = problems.pass(checked).flatten();
        passed.ok_or_else(|| Error::refused(&problems, spelling, self.catalog()))
    }

    /// Runs a job that calls the API, with the whole of the timeout.
    pub fn online<T>(&self, work: impl AsyncFnOnce(Job) -> T) -> Result<T> {
        let client = self.online.client(&self.settings, &self.ui, &self.clock)?;
        let reporter = Reporter::new(
            &self.ui,
            &self.clock,
            &self.settings.invocation,
            &self.online.interrupt_message,
        );
        let job = Job::new(client, self.catalog(), &reporter, self.settings.timeout);
        let outcome = self.online.runtime()?.block_on(work(job));
        self.ui.end_progress();
        Ok(outcome)
    }

    /// With `GCAP_EMULATOR` set, relative times count from the emulator's clock.
    pub fn join_emulator(&self) -> Result {
        if self.settings.follows_emulator()? {
            self.online(async |job| job.client.transport.read_emulator_clock().await)?;
        }
        Ok(())
    }

    /// Asks a question before any call. Going online first makes Ctrl-C say that nothing was done.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        self.online(async |_| self.ui.confirm(question))
    }
}
