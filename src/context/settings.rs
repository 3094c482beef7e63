//! The global flags and gcloud's properties, resolved. Nothing here touches the network.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use crate::api::{Endpoint, Recording};
use crate::config::Config;
use crate::domain::catalog::Catalog;
use crate::domain::policy::Policies;
use crate::domain::purchase::plan_file::Backend;
use crate::domain::values::names::last_segment;
use crate::domain::values::problems::{Field, Problems};
use crate::error::{Error, Result};
use crate::suggestion::Invocation;
use crate::timezone::TimeZone;
use crate::workflow::PolicySource;

pub struct Settings {
    pub config: Config,
    pub catalog: Catalog,
    /// As they were when the run began.
    pub policies: Policies,
    pub policy_source: Box<PolicySource>,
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
    pub recording: Option<Arc<Recording>>,
}

impl Settings {
    pub fn backend(&self) -> Result<Backend> {
        Ok(if self.demo {
            Backend::Demo
        } else if self.follows_emulator()? {
            Backend::Emulator
        } else if self.endpoint()?.is_loopback() {
            Backend::Loopback
        } else {
            Backend::Google
        })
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

    /// The root of the API that a property such as `api_endpoint_overrides/storage` overrides.
    pub fn other_endpoint(&self, property: &'static str) -> Result<Endpoint> {
        let allowed = "a URL such as https://storage.googleapis.com/storage/v1/";
        let given = self.config.parsed(property, allowed, Endpoint::root)?;
        let usual = format!("https://{}.{}", last_segment(property), self.config.universe());
        let endpoint = given.or_else(|| Endpoint::root(&usual));
        endpoint.ok_or_else(|| Error::usage("core/universe_domain must be a domain"))
    }

    /// The same for an API that speaks of the Compute project, or why it is not to be asked. Google's
    /// own answer would say nothing of another server's project, and would be sent that one's token.
    pub fn companion_endpoint(
        &self,
        property: &'static str,
    ) -> std::result::Result<Endpoint, String> {
        let is_set = |property| self.config.get(property).is_some();
        if is_set("api_endpoint_overrides/compute") && !is_set(property) {
            return Err(format!("Compute's endpoint is overridden, and {property} is not set"));
        }
        self.other_endpoint(property).map_err(|error| error.message)
    }

    pub fn cloud_quotas(&self) -> std::result::Result<Endpoint, String> {
        self.companion_endpoint("api_endpoint_overrides/cloudquotas")
    }

    pub fn calls_alpha(&self) -> bool {
        self.is_alpha || self.endpoint().is_ok_and(|url| url.to_string().ends_with("/alpha/"))
    }

    pub fn follows_emulator(&self) -> Result<bool> {
        Ok(self.config.variable("GCAP_EMULATOR").is_some_and(|on| on != "0")
            && self.endpoint()?.is_loopback())
    }
}
