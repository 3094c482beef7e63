//! The runtime, the network and the credentials. Each is built on first use, so help, a refusal
//! and `--dry-run` pay for none of them.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Runtime;

use super::settings::Settings;
use crate::api::{Client, Local, Log, Recording, Route, Throttle, Transport};
use crate::auth::Auth;
use crate::clock::Clock;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::http::Network;
use crate::interrupt::InterruptMessage;
use crate::ui::Ui;

pub struct Online {
    pub(super) interrupt_message: InterruptMessage,
    owns_process: bool,
    local: Cell<Option<Local>>,
    runtime: OnceCell<Runtime>,
    client: OnceCell<Client>,
}

impl Online {
    pub(super) fn new(owns_process: bool) -> Self {
        let (interrupt_message, local, runtime, client) = Default::default();
        Self { interrupt_message, owns_process, local, runtime, client }
    }

    /// Puts `api` in place of the network. It takes effect only before the first call.
    pub fn answer_with(&self, api: Local) {
        self.local.set(Some(api));
    }

    pub fn runtime(&self) -> Result<&Runtime> {
        if let Some(runtime) = self.runtime.get() {
            return Ok(runtime);
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|why| Error::failed(format!("cannot start: {why}")))?;
        Ok(self.runtime.get_or_init(|| runtime))
    }

    pub(super) fn client(
        &self,
        settings: &Settings,
        ui: &Arc<Ui>,
        clock: &Clock,
    ) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        if self.owns_process {
            let recording = settings.recording.clone();
            let messages = ui.clone();
            let last_act = move || save(recording.as_deref(), &messages);
            let listening = self.interrupt_message.listen(ui.clone(), last_act);
            listening.map_err(|why| Error::failed(format!("cannot listen for signals: {why}")))?;
        }
        let ui = ui.clone();
        let transport = Transport {
            endpoint: settings.endpoint()?,
            route: self.local.take().map_or_else(|| remote(&settings.config, clock), Route::Local),
            clock: clock.clone(),
            log: (settings.is_verbose || settings.logs_http).then(|| Log {
                in_full: settings.logs_http,
                write: Box::new(move |line| ui.say(line)),
            }),
            recording: settings.recording.clone(),
            trace_token: settings.trace_token.clone(),
            follows_emulator: settings.follows_emulator()?,
            emulator_id: Cell::default(),
        };
        // An emulator's clock can be moved at any moment.
        let longest_pause =
            if transport.follows_emulator { Duration::from_secs(1) } else { Duration::MAX };
        Ok(self.client.get_or_init(|| Client {
            transport,
            longest_pause,
            throttle: Throttle::default(),
            attempts: 0.into(),
            rate_limits: 0.into(),
        }))
    }
}

/// A failure here must not hide what the command itself came to.
pub fn save(recording: Option<&Recording>, ui: &Ui) {
    if let Some(recording) = recording
        && let Err(why) = recording.save()
    {
        ui.warn(format!("cannot write the recording {}: {why}", recording.path.display()));
    }
}

fn remote(config: &Config, clock: &Clock) -> Route {
    let network = Arc::new(Network::new(config.clone()));
    let auth = Auth::new(config.clone(), network.clone(), clock.clone());
    // For these words gcloud sends Compute no quota project.
    let modes = ["CURRENT_PROJECT", "CURRENT_PROJECT_WITH_FALLBACK", "LEGACY"];
    let quota_project =
        config.value("billing/quota_project").filter(|payer| !modes.contains(&&**payer));
    Route::Remote { network, auth: auth.into(), quota_project }
}

impl Drop for Online {
    /// A DNS look-up that was given up on must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
