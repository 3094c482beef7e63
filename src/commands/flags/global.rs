//! The flags that every command takes, and the context that they make.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;

use super::values::{List, choice, either, pause, word};
use crate::api::{Local, Recording};
use crate::clock::Clock;
use crate::commands::{argv, policy_file, yaml_file};
use crate::config::{Config, Environment, shown_path};
use crate::context::{Context, Host, Settings};
use crate::domain::catalog::Catalog;
use crate::domain::choice::{Choice, MessageFormat, Verbosity};
use crate::domain::overlay::Overlay;
use crate::domain::time::Time;
use crate::emulator::{self, Emulator, Scenario};
use crate::error::{Error, Result};
use crate::suggestion::Invocation;
use crate::timezone::TimeZone;
use crate::ui::Volume;

pub const HEADING: &str = "Global flags";
const MESSAGE_FORMAT: &str = "GCAP_MESSAGE_FORMAT";
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// No API, and so no settings either.
    Nothing,
    Api,
    /// No time limit, unless the flag gives one.
    ApiWithoutTimeout,
}

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Globals {
    /// The project to work in
    #[arg(long, global = true, value_name = "ID")]
    project: Option<String>,
    /// How to print, such as json, yaml, 'value(name)' or 'table(name,zone)'
    #[arg(long, global = true)]
    format: Option<String>,
    /// Use a made-up API inside the process: no account, no network, no cost
    #[arg(long, global = true)]
    demo: bool,
    /// Print the request instead of sending it
    #[arg(long, global = true)]
    dry_run: bool,
    /// Send a request that gcap's catalog would refuse
    #[arg(long, global = true)]
    skip_validation: bool,
    /// Give up after this long [default: GCAP_TIMEOUT, or 5m; none for `wait`]
    #[arg(long, global = true, value_name = "DURATION", value_parser = pause)]
    timeout: Option<Duration>,
    /// Never prompt. This is consent to a delete, but not to `book`
    #[arg(long, short, global = true)]
    quiet: bool,
    /// Print a row for each item of these lists
    #[arg(long, global = true, value_name = "KEY,...")]
    flatten: Option<List>,
    /// Read more flags from a YAML file
    #[arg(long, global = true, value_name = "FILE")]
    flags_file: Option<String>,
    /// Your own prices, zones and models, laid over gcap's [default: GCAP_CATALOG]
    #[arg(long, global = true, value_name = "FILE")]
    catalog: Option<String>,
    /// The time zone of gcap's own tables [default: GCAP_TIMEZONE, or UTC]
    #[arg(long, global = true, value_name = "NAME")]
    timezone: Option<TimeZone>,
    /// The gcloud configuration to read
    #[arg(long, global = true, value_name = "NAME")]
    configuration: Option<String>,
    /// The gcloud login to use
    #[arg(long, global = true, value_name = "EMAIL")]
    account: Option<String>,
    /// Use the access token in this file
    #[arg(long, global = true, value_name = "FILE")]
    access_token_file: Option<String>,
    /// Act as the last of these service accounts, by way of the others
    #[arg(long, global = true, value_name = "EMAIL,...")]
    impersonate_service_account: Option<String>,
    /// The project whose API quota is used
    #[arg(long, global = true, value_name = "ID")]
    billing_project: Option<String>,
    /// error hides warnings; info and debug show each attempt at a call
    #[arg(long, global = true, value_name = "LEVEL", value_parser = choice::<Verbosity>())]
    #[arg(hide_possible_values = true)]
    verbosity: Option<Verbosity>,
    /// json makes each line of standard error an object [default: GCAP_MESSAGE_FORMAT, or text]
    #[arg(long, global = true, value_name = "FORMAT", value_parser = choice::<MessageFormat>())]
    #[arg(hide_possible_values = true)]
    message_format: Option<MessageFormat>,

    /// Show each request and reply, with tokens blanked out
    #[arg(long, global = true)]
    log_http: bool,
    /// Write the API calls to a HAR file, without tokens, names or the text of errors
    #[arg(long, global = true, value_name = "FILE")]
    record: Option<PathBuf>,

    /// Print nothing but warnings and errors
    #[arg(long, global = true, overrides_with = "user_output_enabled")]
    no_user_output_enabled: bool,
    #[arg(long, global = true, hide = true)]
    user_output_enabled: bool,
    /// A token from Google support, for tracing calls
    #[arg(long, global = true, value_name = "TOKEN", hide = true)]
    trace_token: Option<String>,
}

/// Whether `word` is a global flag whose value is the next word.
pub fn takes_value(word: &str) -> bool {
    word.strip_prefix("--").filter(|long| !long.contains('=')).is_some_and(|long| {
        let flags = Globals::augment_args(clap::Command::new(""));
        flags
            .get_arguments()
            .any(|flag| flag.get_long() == Some(long) && flag.get_action().takes_values())
    })
}

/// Whether messages are to be JSON. This does without clap, whose complaints are messages too.
pub fn wants_json(words: &[impl AsRef<OsStr>], environment: &Environment) -> bool {
    let words = Vec::from_iter(words.iter().map(|word| word.as_ref().to_string_lossy().into()));
    let given = argv::value_of(&words, "--message-format");
    let format = given.or(environment.get(MESSAGE_FORMAT).map(String::as_str));
    format.and_then(MessageFormat::read) == Some(MessageFormat::Json)
}

impl Globals {
    pub fn into_context(
        self,
        environment: Environment,
        host: Host,
        needs: Needs,
        is_alpha: bool,
    ) -> Result<Context> {
        let variable = |name| environment.get(name).filter(|text| !text.trim().is_empty());
        if let (None, Some(text)) = (self.message_format, variable(MESSAGE_FORMAT)) {
            word::<MessageFormat>(text).map_err(|why| Error::usage(why).context(MESSAGE_FORMAT))?;
        }
        let catalog_file = self.catalog.as_ref().or(variable("GCAP_CATALOG"));
        let catalog_file = catalog_file.filter(|file| !file.trim().is_empty()).cloned();
        let timezone = match (&self.timezone, variable("GCAP_TIMEZONE")) {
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
        let stored = Config::new(environment).load(self.configuration.as_deref());
        let screen_reader = stored.as_ref().is_ok_and(|stored| {
            stored.switch("accessibility/screen_reader").is_ok_and(|on| on == Some(true))
        });
        // That is the only setting to reach the demo, or a command that needs no API.
        let mut config =
            if self.demo || needs == Needs::Nothing { Config::default() } else { stored? };
        if self.demo {
            config.set("core/project", emulator::PROJECT, "--demo");
        }
        self.set_properties(&mut config);
        config.silences_gcloud = host.ui.is_json();

        let levels = "debug, info, warning, error, critical or none";
        let verbosity =
            config.parsed("core/verbosity", levels, Verbosity::read)?.unwrap_or(Verbosity::Warning);
        let output = config.switch("core/user_output_enabled")?.unwrap_or(true);
        host.ui.set_volume(Volume {
            output,
            warnings: verbosity <= Verbosity::Warning,
            screen_reader,
        });

        let timeout = match (self.timeout, config.variable("GCAP_TIMEOUT")) {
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
            invocation: self.invocation(&config, catalog_file),
            demo: self.demo,
            is_alpha,
            dry_run: self.dry_run,
            skip_validation: self.skip_validation,
            timeout,
            timezone,
            flatten: self.flatten.unwrap_or_default().0,
            trace_token: self.trace_token,
            is_verbose: verbosity <= Verbosity::Info,
            logs_http: config.switch("core/log_http")?.unwrap_or(false),
            recording: self.record.map(record).transpose()?,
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

    fn invocation(&self, config: &Config, catalog_file: Option<String>) -> Invocation {
        // A variable may have been set for this command alone.
        let named = config.variable("CLOUDSDK_ACTIVE_CONFIG_NAME").map(String::from);
        let flags = [
            ("project", &self.project),
            ("configuration", &self.configuration.clone().or(named)),
            ("account", &self.account),
            ("access-token-file", &self.access_token_file.as_ref().map(shown_path)),
            ("impersonate-service-account", &self.impersonate_service_account),
            ("billing-project", &self.billing_project),
            ("catalog", &catalog_file),
        ];
        let given = flags.into_iter().filter_map(|(flag, value)| Some((flag, value.clone()?)));
        Invocation { demo: self.demo, flags: given.collect() }
    }

    fn set_properties(&self, config: &mut Config) {
        let switch = |on: Option<bool>| on.map(|on| if on { "true" } else { "false" });
        let output = either(self.user_output_enabled, self.no_user_output_enabled);
        for (property, flag, value) in [
            ("core/project", "--project", self.project.as_deref()),
            ("core/format", "--format", self.format.as_deref()),
            ("core/account", "--account", self.account.as_deref()),
            ("auth/access_token_file", "--access-token-file", self.access_token_file.as_deref()),
            (
                "auth/impersonate_service_account",
                "--impersonate-service-account",
                self.impersonate_service_account.as_deref(),
            ),
            ("billing/quota_project", "--billing-project", self.billing_project.as_deref()),
            ("core/verbosity", "--verbosity", self.verbosity.map(Choice::word)),
            ("core/disable_prompts", "--quiet", self.quiet.then_some("true")),
            ("core/log_http", "--log-http", self.log_http.then_some("true")),
            ("core/user_output_enabled", "--user-output-enabled", switch(output)),
        ] {
            if let Some(value) = value {
                config.set(property, value, flag);
            }
        }
    }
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
