//! The global flags and gcloud's properties, resolved. Nothing here touches the network.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::api::Endpoint;
use crate::config::Config;
use crate::domain::catalog::Catalog;
use crate::domain::names::Project;
use crate::domain::problems::{Field, Problems};
use crate::error::{Error, Result};
use crate::suggestion::Invocation;
use crate::timezone::TimeZone;

pub struct Settings {
    pub config: Config,
    pub catalog: Catalog,
    pub invocation: Invocation,
    pub demo: bool,
    /// The command began with the word `alpha`.
    pub is_alpha: bool,
    pub dry_run: bool,
    pub skip_validation: bool,
    pub timeout: Duration,
    /// For gcap's own tables.
    pub timezone: TimeZone,
    pub flatten: Vec<String>,
    pub trace_token: Option<String>,
    pub is_verbose: bool,
    pub logs_http: bool,
}

/// Which world a run acts in. A plan from one must never be applied in another.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Venue {
    Google,
    Demo,
    Emulator,
    Loopback,
}

impl fmt::Display for Venue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Google => "Google's API",
            Self::Demo => "the demo",
            Self::Emulator => "an emulator",
            Self::Loopback => "a server on this machine",
        })
    }
}

impl Settings {
    pub fn venue(&self) -> Result<Venue> {
        Ok(if self.demo {
            Venue::Demo
        } else if self.follows_emulator()? {
            Venue::Emulator
        } else if self.endpoint()?.is_loopback() {
            Venue::Loopback
        } else {
            Venue::Google
        })
    }

    pub fn project(&self, problems: &mut Problems) -> Option<Project> {
        self.required(Field::Project, None, "core/project", problems)
    }

    /// The value that was given for a field, or else that of the property behind it.
    pub fn required<T: FromStr<Err = String>>(
        &self,
        field: Field,
        given: Option<&str>,
        property: &str,
        problems: &mut Problems,
    ) -> Option<T> {
        match (given, self.config.get(property)) {
            (Some(text), _) => problems.parse(field, text),
            (None, Some(setting)) => problems.parse(&*setting.origin, &setting.value),
            (None, None) => {
                problems.refuse(
                    field,
                    format!("give this, or run: gcloud config set {property} VALUE"),
                );
                None
            }
        }
    }

    pub fn allows_prompts(&self) -> Result<bool> {
        Ok(self.config.switch("core/disable_prompts")? != Some(true))
    }

    pub fn endpoint(&self) -> Result<Endpoint> {
        let allowed = "a URL such as https://compute.googleapis.com/compute/beta/";
        let given =
            self.config.parsed("api_endpoint_overrides/compute", allowed, Endpoint::parse)?;
        let version = if self.is_alpha { "alpha" } else { "beta" };
        let googles = format!("https://compute.{}/compute/{version}", self.config.universe());
        let endpoint = given.or_else(|| Endpoint::parse(&googles));
        endpoint.ok_or_else(|| {
            Error::usage("core/universe_domain must be a domain such as googleapis.com")
        })
    }

    pub fn calls_alpha(&self) -> bool {
        self.is_alpha || self.endpoint().is_ok_and(|url| url.to_string().ends_with("/alpha/"))
    }

    pub fn follows_emulator(&self) -> Result<bool> {
        Ok(self.config.variable("GCAP_EMULATOR").is_some_and(|on| on != "0")
            && self.endpoint()?.is_loopback())
    }
}
