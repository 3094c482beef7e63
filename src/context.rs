//! What every command is handed. The runtime, the network and the credentials are built on first
//! use, so help, a refusal and `--dry-run` pay for none of them.

use std::cell::{Cell, OnceCell};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::api::{Client, Endpoint, Local, Log, Route, Transport};
use crate::auth::Auth;
use crate::clock::Clock;
use crate::config::Config;
use crate::domain::names::Project;
use crate::domain::problems::Problems;
use crate::domain::time::Time;
use crate::error::{Error, Result};
use crate::http::Network;
use crate::interrupt::InterruptMessage;
use crate::ui::Ui;
use crate::workflow::Report;
use crate::workflow::change::PendingChange;

/// What the process gives a run.
pub struct Host {
    pub ui: Arc<Ui>,
    pub clock: Clock,
    /// Whether a signal may end the process.
    pub owns_process: bool,
}

/// The global flags that are not gcloud properties.
#[derive(Default)]
pub struct Options {
    pub demo: bool,
    pub dry_run: bool,
    pub skip_validation: bool,
    pub timeout: Option<Duration>,
    pub flatten: Vec<String>,
    pub trace_token: Option<String>,
    pub logs_attempts: bool,
    pub logs_http: bool,
}

pub struct Context {
    pub config: Config,
    pub options: Options,
    pub ui: Arc<Ui>,
    pub clock: Clock,
    owns_process: bool,
    interrupt_message: InterruptMessage,
    local: Cell<Option<Local>>,
    runtime: OnceCell<Runtime>,
    client: OnceCell<Client>,
}

impl Context {
    /// `local` answers in place of the network.
    pub fn new(
        Host { ui, clock, owns_process }: Host,
        config: Config,
        options: Options,
        local: Option<Local>,
    ) -> Self {
        let (interrupt_message, runtime, client) = Default::default();
        Self {
            config,
            options,
            ui,
            clock,
            owns_process,
            interrupt_message,
            local: local.into(),
            runtime,
            client,
        }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Runs `rules`, shows their warnings, and fails with all their refusals at once.
    pub fn check<T>(&self, rules: impl FnOnce(&mut Problems) -> Option<T>) -> Result<T> {
        let mut problems = Problems::new(self.options.skip_validation);
        let checked = rules(&mut problems);
        for warning in &problems.warnings {
            self.ui.warn(format!("{}: {}", warning.flag, warning.rule));
        }
        problems.pass(checked).flatten().ok_or_else(|| problems.into())
    }

    pub fn project(&self, problems: &mut Problems) -> Option<Project> {
        self.required("--project", None, "core/project", problems)
    }

    /// The value of a flag, or else of the property behind it.
    pub fn required<T: FromStr<Err = String>>(
        &self,
        flag: &str,
        given: Option<&str>,
        property: &str,
        problems: &mut Problems,
    ) -> Option<T> {
        match (given, self.config.get(property)) {
            (Some(text), _) => problems.parse(flag, text),
            (None, Some(setting)) => problems.parse(&setting.origin, &setting.value),
            (None, None) => {
                problems
                    .refuse(flag, format!("give this, or run: gcloud config set {property} VALUE"));
                None
            }
        }
    }

    pub fn endpoint(&self) -> Result<Endpoint> {
        let allowed = "a URL such as https://compute.googleapis.com/compute/beta/";
        let given =
            self.config.parsed("api_endpoint_overrides/compute", allowed, Endpoint::parse)?;
        let endpoint = given
            .or_else(|| Endpoint::parse(&format!("https://compute.{}", self.config.universe())));
        endpoint.ok_or_else(|| {
            Error::usage("core/universe_domain must be a domain such as googleapis.com")
        })
    }

    /// Runs a job that calls the API.
    pub fn online<T>(&self, job: impl AsyncFnOnce(&Client) -> T) -> Result<T> {
        let client = self.client()?;
        let outcome = self.runtime()?.block_on(job(client));
        self.ui.end_progress();
        Ok(outcome)
    }

    /// With `GCAP_EMULATOR` set, relative times count from the emulator's clock.
    pub fn join_emulator(&self) -> Result {
        if self.follows_emulator()? {
            self.online(async |api| api.transport.read_emulator_clock().await)?;
        }
        Ok(())
    }

    /// Asks a question before any call. The time that it takes does not count against `--timeout`.
    pub fn confirm(&self, question: &str) -> Result<bool> {
        let client = self.client()?;
        let answer = self.ui.confirm(question);
        client.restart_timeout();
        Ok(answer)
    }

    /// How a suggested command begins.
    pub fn program(&self) -> &'static str {
        if self.options.demo { "gcap --demo" } else { "gcap" }
    }

    pub fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|why| Error::failed(format!("cannot start: {why}")))?;
        Ok(self.runtime.get_or_init(|| runtime))
    }

    fn follows_emulator(&self) -> Result<bool> {
        Ok(self.config.variable("GCAP_EMULATOR").is_some_and(|on| on != "0")
            && self.endpoint()?.is_loopback())
    }

    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        if self.owns_process {
            let listening = self.interrupt_message.listen(self.ui.clone());
            listening.map_err(|why| Error::failed(format!("cannot listen for signals: {why}")))?;
        }
        let (options, ui) = (&self.options, self.ui.clone());
        let transport = Transport {
            endpoint: self.endpoint()?,
            route: self.local.take().map_or_else(|| self.remote(), Route::Local),
            clock: self.clock.clone(),
            log: (options.logs_attempts || options.logs_http).then(|| Log {
                in_full: options.logs_http,
                write: Box::new(move |line| ui.say(line)),
            }),
            trace_token: options.trace_token.clone(),
        };
        let mut client = Client::new(transport, options.timeout);
        if self.follows_emulator()? {
            // Its clock can be moved at any moment.
            client.longest_pause = Duration::from_secs(1);
        }
        Ok(self.client.get_or_init(|| client))
    }

    fn remote(&self) -> Route {
        let network = Arc::new(Network::new(self.config.clone()));
        let auth = Auth::new(self.config.clone(), network.clone(), self.clock.clone());
        // For these words gcloud sends Compute no quota project.
        let modes = ["CURRENT_PROJECT", "CURRENT_PROJECT_WITH_FALLBACK", "LEGACY"];
        let quota_project =
            self.config.value("billing/quota_project").filter(|payer| !modes.contains(&&**payer));
        Route::Remote { network, auth: auth.into(), quota_project }
    }
}

impl Report for Context {
    fn working(&self, activity: &str) {
        self.ui.progress(activity);
    }

    fn news(&self, line: &str) {
        self.ui.note(line);
    }

    fn warning(&self, line: &str) {
        self.ui.warn(line);
    }

    fn pending(&self, pending: Option<&PendingChange>) {
        self.interrupt_message
            .set(pending.map(|pending| Error::unsettled(pending, "interrupted", self.program())));
    }
}

impl Drop for Context {
    /// A DNS look-up that was given up on must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
