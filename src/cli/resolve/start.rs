//! Makes the context of a run from the global flags, the variables and the files that they name.

use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use crate::api::{Local, Recording};
use crate::cli::flags::global::{Globals, MESSAGE_FORMAT};
use crate::cli::flags::values::{pause, word};
use crate::cli::policy_file;
use crate::clock::Clock;
use crate::config::{Config, Environment};
use crate::context::{Context, Host, Settings};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::overlay::Overlay;
use crate::domain::values::choice::{Choice, MessageFormat, Verbosity};
use crate::domain::values::time::Time;
use crate::emulator::{self, Emulator, Scenario};
use crate::error::{Error, Result};
use crate::timezone::TimeZone;
use crate::ui::Volume;
use crate::yaml_file;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

/// What a command needs in order to run.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// No API, and so no settings either.
    Nothing,
    Api,
    /// No time limit, unless the flag gives one.
    ApiWithoutTimeout,
}

pub fn context(
    flags: Globals,
    environment: Environment,
    host: Host,
    needs: Needs,
    is_alpha: bool,
) -> Result<Context> {
    let variable = |name| environment.get(name).filter(|text| !text.trim().is_empty());
    if let (None, Some(text)) = (flags.message_format, variable(MESSAGE_FORMAT)) {
        word::<MessageFormat>(text).map_err(|why| Error::usage(why).context(MESSAGE_FORMAT))?;
    }
    let catalog_file = flags.catalog.as_ref().or(variable("GCAP_CATALOG"));
    let catalog_file = catalog_file.filter(|file| !file.trim().is_empty()).cloned();
    let timezone = match (&flags.timezone, variable("GCAP_TIMEZONE")) {
        (Some(given), _) => given.clone(),
        (None, Some(text)) => {
            text.parse().map_err(|why| Error::usage(why).context("GCAP_TIMEZONE"))?
        }
        (None, None) => TimeZone::Utc,
    };
    let mut catalog =
        catalog_file.as_deref().map_or_else(|| Ok(Catalog::built_in()), read_catalog)?;
    let policy_source = policy_file::source(&environment);
    let policies = policy_source(&catalog);
    catalog.prices.contracts = policies.contracts();
    let stored = Config::new(environment).load(flags.configuration.as_deref());
    let screen_reader = stored.as_ref().is_ok_and(|stored| {
        stored.switch("accessibility/screen_reader").is_ok_and(|on| on == Some(true))
    });
    // That is the only setting to reach the demo, or a command that needs no API.
    let mut config =
        if flags.demo || needs == Needs::Nothing { Config::default() } else { stored? };
    if flags.demo {
        config.set("core/project", emulator::PROJECT, "--demo");
    }
    flags.set_properties(&mut config);
    config.silences_gcloud = host.ui.is_json();

    let levels = "debug, info, warning, error, critical or none";
    let verbosity =
        config.parsed("core/verbosity", levels, Verbosity::read)?.unwrap_or(Verbosity::Warning);
    let output = config.switch("core/user_output_enabled")?.unwrap_or(true);
    host.ui.set_volume(Volume { output, warnings: verbosity <= Verbosity::Warning, screen_reader });

    let timeout = match (flags.timeout, config.variable("GCAP_TIMEOUT")) {
        (Some(given), _) => given,
        (None, _) if needs == Needs::ApiWithoutTimeout => Duration::MAX,
        (None, Some(text)) => {
            pause(text).map_err(|why| Error::usage(why).context("GCAP_TIMEOUT"))?
        }
        (None, None) => DEFAULT_TIMEOUT,
    };
    let settings = Settings {
        catalog,
        policies,
        policy_source,
        invocation: flags.invocation(&config, catalog_file),
        demo: flags.demo,
        is_alpha,
        dry_run: flags.dry_run,
        skip_validation: flags.skip_validation,
        timeout,
        timezone,
        flatten: flags.flatten.unwrap_or_default().0,
        trace_token: flags.trace_token,
        is_verbose: verbosity <= Verbosity::Info,
        logs_http: config.switch("core/log_http")?.unwrap_or(false),
        recording: flags.record.map(record).transpose()?,
        config,
    };
    let context = Context::new(host, settings);
    if context.settings.demo && needs != Needs::Nothing {
        context
            .ui
            .say("demo: this answer is simulated; the capacity is made up and nothing is kept");
        context.online.answer_with(demo(&context.clock, context.now()));
    }
    context.join_emulator()?;
    Ok(context)
}

fn record(path: PathBuf) -> Result<Arc<Recording>> {
    let recording = Recording::create(path.clone());
    let unwritten =
        |why| Error::usage(format!("cannot write the recording {}: {why}", path.display()));
    recording.map(Arc::new).map_err(unwritten)
}

fn read_catalog(file: &str) -> Result<Catalog> {
    match yaml_file::read::<Overlay>(file.as_ref()) {
        Ok((overlay, _)) => Ok(overlay.into_catalog(file)),
        Err(why) => Err(Error::usage(format!("cannot use the catalog {file}: {why}"))),
    }
}

/// The demo's dates count from the hour of `since`.
pub fn demo(clock: &Clock, since: Time) -> Local {
    let emulator = Rc::new(Emulator::new(Scenario::demo().since(since), clock));
    Box::new(move |request| {
        let emulator = emulator.clone();
        Box::pin(async move { emulator.handle(request).await })
    })
}
