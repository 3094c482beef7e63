//! What every command is handed: the resolved settings, the terminal, and a way to go online.

mod online;
mod progress;
mod settings;
mod spelling;

use std::cell::OnceCell;
use std::sync::Arc;

pub use self::online::Online;
use self::progress::Reporter;
pub use self::settings::Settings;
pub use self::spelling::flag;
use crate::auth::metadata;
use crate::clock::Clock;
use crate::config::Setting;
use crate::domain::catalog::Catalog;
use crate::domain::compute::request::Request;
use crate::domain::values::names::Project;
use crate::domain::values::problems::{Field, Problems, Spelling};
use crate::domain::values::time::{Time, Window};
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
    project_of_this_vm: OnceCell<Option<String>>,
}

impl Context {
    pub fn new(Host { ui, clock, owns_process }: Host, settings: Settings) -> Self {
        Self {
            settings,
            ui,
            clock,
            online: Online::new(owns_process),
            project_of_this_vm: OnceCell::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// `Jan 04 15:15`, as tables show a time.
    pub fn show_briefly(&self, time: Time) -> String {
        self.settings.timezone.clock(time).format("%b %d %H:%M").to_string()
    }

    /// `2027-01-04 15:15 UTC`, as sentences show a time.
    pub fn show_time(&self, time: Time) -> String {
        self.settings.timezone.show(time)
    }

    pub fn show_window(&self, window: Window) -> String {
        window.show_in(&self.settings.timezone)
    }

    /// A request in one line.
    pub fn describe(&self, request: &Request) -> String {
        format!("{}: {}", request.name, request.summary(&self.settings.timezone, self.now()))
    }

    pub fn show_day(&self, time: Time) -> String {
        self.settings.timezone.clock(time).format("%b %d").to_string()
    }

    pub fn catalog(&self) -> &Catalog {
        &self.settings.catalog
    }

    /// The project that is set. Only where there is none is the metadata server asked.
    pub fn project_setting(&self) -> Option<Setting> {
        let config = &self.settings.config;
        let ask = || {
            let may_ask =
                config.switch("core/check_gce_metadata").is_ok_and(|on| on != Some(false));
            let runtime = may_ask.then(|| self.online.runtime().ok())??;
            runtime.block_on(metadata::project(config))
        };
        config.get("core/project").or_else(|| {
            let value = self.project_of_this_vm.get_or_init(ask).clone()?;
            Some(Setting { value, origin: "the metadata server".into() })
        })
    }

    pub fn project(&self, problems: &mut Problems) -> Option<Project> {
        match self.project_setting() {
            Some(setting) => problems.parse(&*setting.origin, &setting.value),
            None => self.settings.required(Field::Project, None, "core/project", problems),
        }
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

    fn check_spelled<T>(
        &self,
        spelling: Spelling,
        rules: impl FnOnce(&mut Problems) -> Option<T>,
    ) -> Result<T> {
        let spelling = &|field| match field {
            Field::Command(command) => self.settings.invocation.command(command).to_string(),
            field => spelling(field),
        };
        let mut problems = Problems::new(self.settings.skip_validation);
        let checked = rules(&mut problems);
        for warning in &problems.warnings {
            let subject = warning.subject.spell(spelling);
            let rule = warning.rule.spell(spelling);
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
        let Settings { catalog, policies, policy_source, timeout, .. } = &self.settings;
        let job = Job::new(client, catalog, policies, policy_source, &reporter, *timeout);
        let outcome = self.online.runtime()?.block_on(work(job));
        self.ui.end_progress();
        Ok(outcome)
    }

    pub fn save_recording(&self) {
        online::save(self.settings.recording.as_deref(), &self.ui);
    }

    /// With `GCAP_EMULATOR` set, relative times count from the emulator's clock.
    pub fn join_emulator(&self) -> Result {
        if self.settings.follows_emulator()? {
            self.online(async |job| job.client.greet_emulator().await)?;
        }
        Ok(())
    }

    /// Asks a question before any call. Going online first makes Ctrl-C say that nothing was done.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        self.online(async |_| self.ui.confirm(question))
    }
}
