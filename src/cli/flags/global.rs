//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::values::{List, choice, either, pause};
use crate::config::{Config, shown_path};
use crate::domain::values::choice::{Choice, MessageFormat, Verbosity};
use crate::suggestion::Invocation;
use crate::timezone::TimeZone;

pub const HEADING: &str = "Global flags";
pub const MESSAGE_FORMAT: &str = "GCAP_MESSAGE_FORMAT";

#[derive(Args)]
#[command(next_help_heading = HEADING)]
pub struct Globals {
    /// The project to work in
    #[arg(long, global = true, value_name = "ID")]
    pub project: Option<String>,
    /// How to print, such as json, yaml, 'value(name)' or 'table(name,zone)'
    #[arg(long, global = true)]
    pub format: Option<String>,
    /// Use a made-up API inside the process: no account, no network, no cost
    #[arg(long, global = true)]
    pub demo: bool,
    /// Print the request instead of sending it
    #[arg(long, global = true)]
    pub dry_run: bool,
    /// Send a request that gcap's catalog would refuse
    #[arg(long, global = true)]
    pub skip_validation: bool,
    /// Give up after this long [default: GCAP_TIMEOUT, or 5m; none for `wait`]
    #[arg(long, global = true, value_name = "DURATION", value_parser = pause)]
    pub timeout: Option<Duration>,
    /// Never prompt. This is consent to a delete, but not to `book`
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Print a row for each item of these lists
    #[arg(long, global = true, value_name = "KEY,...")]
    pub flatten: Option<List>,
    /// Read more flags from a YAML file
    #[arg(long, global = true, value_name = "FILE")]
    pub flags_file: Option<String>,
    /// Your own prices, zones and models, laid over gcap's [default: GCAP_CATALOG]
    #[arg(long, global = true, value_name = "FILE")]
    pub catalog: Option<String>,
    /// The time zone of gcap's own tables [default: GCAP_TIMEZONE, or UTC]
    #[arg(long, global = true, value_name = "NAME")]
    pub timezone: Option<TimeZone>,
    /// The gcloud configuration to read
    #[arg(long, global = true, value_name = "NAME")]
    pub configuration: Option<String>,
    /// The gcloud login to use
    #[arg(long, global = true, value_name = "EMAIL")]
    pub account: Option<String>,
    /// Use the access token in this file
    #[arg(long, global = true, value_name = "FILE")]
    pub access_token_file: Option<String>,
    /// Act as the last of these service accounts, by way of the others
    #[arg(long, global = true, value_name = "EMAIL,...")]
    pub impersonate_service_account: Option<String>,
    /// The project whose API quota is used
    #[arg(long, global = true, value_name = "ID")]
    pub billing_project: Option<String>,
    /// error hides warnings; info and debug show each attempt at a call
    #[arg(long, global = true, value_name = "LEVEL", value_parser = choice::<Verbosity>())]
    #[arg(hide_possible_values = true)]
    pub verbosity: Option<Verbosity>,
    /// json makes each line of standard error an object [default: GCAP_MESSAGE_FORMAT, or text]
    #[arg(long, global = true, value_name = "FORMAT", value_parser = choice::<MessageFormat>())]
    #[arg(hide_possible_values = true)]
    pub message_format: Option<MessageFormat>,

    /// Show each request and reply, with tokens blanked out
    #[arg(long, global = true)]
    pub log_http: bool,
    /// Write the API calls to a HAR file, without tokens, names or the text of errors
    #[arg(long, global = true, value_name = "FILE")]
    pub record: Option<PathBuf>,

    /// Print nothing but warnings and errors
    #[arg(long, global = true, overrides_with = "user_output_enabled")]
    pub no_user_output_enabled: bool,
    #[arg(long, global = true, hide = true)]
    pub user_output_enabled: bool,
    /// A token from Google support, for tracing calls
    #[arg(long, global = true, value_name = "TOKEN", hide = true)]
    pub trace_token: Option<String>,

    /// The command's own `--lock`, for suggested commands to keep.
    #[arg(skip)]
    pub lock: Option<String>,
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

impl Globals {
    pub fn invocation(&self, config: &Config, catalog_file: Option<String>) -> Invocation {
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
        Invocation { demo: self.demo, flags: given.collect(), lock: self.lock.clone() }
    }

    pub fn set_properties(&self, config: &mut Config) {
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
