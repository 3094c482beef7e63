//! `doctor`

use std::str::FromStr;

use clap::Args;
use serde::Serialize;

use super::Examples;
use super::flags::lock::Lock;
use super::output::{Output, Rows};
use crate::config::Setting;
use crate::context::Context;
use crate::domain::names::{Project, Region, Zone};
use crate::domain::problems::counted;
use crate::error::{Error, Result};
use crate::workflow::claims::Store;
use crate::workflow::{Job, probes};

const EXAMPLES: &str = "\
Examples:
  gcap doctor

It makes free calls only, prints no secret, and exits 1 if anything that booking
needs is wrong. An optional permission that is missing earns a warning.";

const TABLE: &str = "table(check, status, value, origin:label=FROM)";

const KEYS: &[&str] = &["check", "status", "value", "origin", "problem"];

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Doctor {
    #[command(flatten)]
    lock: Lock,
    #[command(flatten)]
    rows: Rows,
}

#[derive(Default)]
struct Checklist {
    rows: Vec<Row>,
    failures: Vec<(&'static str, Error)>,
    warnings: Vec<String>,
}

#[derive(Default, Serialize)]
struct Row {
    check: &'static str,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    origin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<String>,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, KEYS, &self.rows)?.fitted();
        let (settings, claims) = (&context.settings, self.lock.store(&context.settings)?);
        let mut checklist = Checklist::default();
        let project = checklist.setting::<Project>("project", "core/project", context);
        if settings.config.get("core/project").is_none() {
            let error = Error::failed("none is set")
                .hint("give --project, or run: gcloud config set project ID");
            checklist.failures.push(("project", error));
        }
        checklist.setting::<Region>("region", "compute/region", context);
        checklist.setting::<Zone>("zone", "compute/zone", context);
        match settings.endpoint() {
            Ok(_) if settings.demo => checklist.pass("endpoint", "in this process", "--demo"),
            Ok(url) => {
                let properties = ["api_endpoint_overrides/compute", "core/universe_domain"];
                let setting = properties.iter().find_map(|property| settings.config.get(property));
                checklist.pass(
                    "endpoint",
                    &url.to_string(),
                    setting.as_ref().map_or("the default", |it| &it.origin),
                );
            }
            Err(error) => checklist.fail("endpoint", error),
        }
        if settings.endpoint().is_ok() && !settings.dry_run {
            context.online(async |job| checklist.examine(job, project.as_ref(), &claims).await)?;
        }

        output.rows(&checklist.rows)?;
        checklist.warnings.iter().for_each(|warning| context.ui.warn(warning));
        if checklist.failures.is_empty() {
            return Ok(());
        }
        let message = format!("{} failed", counted(checklist.failures.len(), "check"));
        Err(Error::failed(message).causes(checklist.failures))
    }
}

impl Checklist {
    fn setting<T: FromStr<Err = String>>(
        &mut self,
        check: &'static str,
        property: &str,
        context: &Context,
    ) -> Option<T> {
        let Some(Setting { value, origin }) = context.settings.config.get(property) else {
            self.rows.push(Row { check, status: "unset", ..Row::default() });
            return None;
        };
        let parsed = value.parse();
        match &parsed {
            Ok(_) => self.pass(check, &value, &origin),
            Err(rule) => {
                self.fail(check, Error::failed(format!("{value} (from {origin}): {rule}")))
            }
        }
        parsed.ok()
    }

    async fn examine(&mut self, job: Job<'_>, project: Option<&Project>, claims: &Store) {
        if let Some(auth) = job.client.transport.auth() {
            match auth.identity().await {
                Ok(who) => self.pass("identity", &who.name, &who.origin),
                Err(error) => return self.fail("identity", error.into()),
            }
            match auth.token(None).await {
                Ok(_) => self.pass("token", "", ""),
                Err(error) => return self.fail("token", error.into()),
            }
        }
        let Some(project) = project else { return };
        let (needed, optional) =
            tokio::join!(probes::for_booking(job, project), probes::optional(job, project));
        for (check, outcome) in needed {
            match outcome {
                Ok(()) => self.pass(check, "", ""),
                Err(error) => self.fail(check, error.into()),
            }
        }
        for (check, purpose, outcome) in optional {
            match outcome {
                Ok(()) => self.pass(check, "", ""),
                Err(error) if error.is(403) && !error.cause.is_transient() => {
                    self.miss(check, purpose, error.into())
                }
                Err(error) => self.fail(check, error.into()),
            }
        }
        if let Store::Bucket(bucket) = claims {
            match probes::lock(job, claims, project).await {
                Ok(()) => self.pass("lock", &bucket.to_string(), ""),
                Err(error) => self.fail("lock", error.cause.into()),
            }
        }
    }

    fn pass(&mut self, check: &'static str, value: &str, origin: &str) {
        let (value, origin) = (Some(value.into()), Some(origin.into()));
        self.rows.push(Row { check, status: "ok", value, origin, problem: None });
    }

    fn fail(&mut self, check: &'static str, error: Error) {
        let problem = Some(error.message.clone());
        self.rows.push(Row { check, status: "FAILED", problem, ..Row::default() });
        self.failures.push((check, error));
    }

    fn miss(&mut self, check: &'static str, purpose: &str, Error { message, hints, .. }: Error) {
        let remedy = hints.first().map(|hint| format!("; {hint}")).unwrap_or_default();
        self.warnings.push(format!("{check} (optional, {purpose}): {message}{remedy}"));
        self.rows.push(Row { check, status: "optional", problem: Some(message), ..Row::default() });
    }
}
