//! `doctor`

use std::str::FromStr;

use clap::Args;
use serde_json::{Value, json};

use super::Examples;
use super::output::{Output, Rows};
use crate::api::{self, Advice, Call, Collection};
use crate::context::Context;

use crate::domain::hardware::Hardware;
use crate::domain::limits;
use crate::domain::names::{Project, Region, Zone};
use crate::domain::need::{Alternative, Need};
use crate::domain::problems::counted;
use crate::domain::spot;
use crate::domain::survey::Survey;
use crate::error::{Error, Result};
use crate::workflow::Job;

const EXAMPLES: &str = "\
Examples:
  gcap doctor

It makes free calls only, prints no secret, and exits 1 if anything is wrong.";

const TABLE: &str = "table(check, status, value, origin:label=FROM)";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Doctor {
    #[command(flatten)]
    rows: Rows,
}

#[derive(Default)]
struct Checklist {
    rows: Vec<Value>,
    faults: Vec<(&'static str, Error)>,
}

impl Doctor {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows(context, TABLE, &self.rows)?.fitted();
        let mut checklist = Checklist::default();
        let project = checklist.setting::<Project>("project", "core/project", context);
        if context.settings.config.get("core/project").is_none() {
            let error = Error::failed("none is set")
                .hint("give --project, or run: gcloud config set project ID");
            checklist.faults.push(("project", error));
        }
        checklist.setting::<Region>("region", "compute/region", context);
        checklist.setting::<Zone>("zone", "compute/zone", context);
        let origin = ["api_endpoint_overrides/compute", "core/universe_domain"]
            .iter()
            .find_map(|p| context.settings.config.get(p));
        let origin = origin.map_or("the default".into(), |setting| setting.origin);
        let endpoint = context.settings.endpoint().map(|url| {
            if context.settings.demo {
                ("in this process".into(), "--demo".into())
            } else {
                (url.to_string(), origin)
            }
        });
        if checklist.record("endpoint", endpoint) && !context.settings.dry_run {
            context.online(async |job| checklist.examine(job, project.as_ref()).await)?;
        }

        output.list(checklist.rows)?;
        if checklist.faults.is_empty() {
            return Ok(());
        }
        Err(Error::failed(format!("{} failed", counted(checklist.faults.len(), "check")))
            .causes(checklist.faults))
    }
}

impl Checklist {
    fn setting<T: FromStr<Err = String>>(
        &mut self,
        check: &'static str,
        property: &str,
        context: &Context,
    ) -> Option<T> {
        let Some(setting) = context.settings.config.get(property) else {
            self.rows.push(json!({"check": check, "status": "unset"}));
            return None;
        };
        match setting.value.parse() {
            Ok(parsed) => self.record(check, Ok((setting.value, setting.origin))).then_some(parsed),
            Err(rule) => {
                self.record(
                    check,
                    Err(Error::failed(format!(
                        "{} (from {}): {rule}",
                        setting.value, setting.origin
                    ))),
                );
                None
            }
        }
    }

    /// Takes a value and its origin, either of which may be empty. True if the check passed.
    fn record(&mut self, check: &'static str, outcome: Result<(String, String)>) -> bool {
        let is_ok = outcome.is_ok();
        self.rows.push(match outcome {
            Ok((value, origin)) => {
                json!({"check": check, "status": "ok", "value": value, "origin": origin})
            }
            Err(error) => {
                let row = json!({"check": check, "status": "FAILED", "problem": error.message});
                self.faults.push((check, error));
                row
            }
        });
        is_ok
    }

    async fn examine(&mut self, job: Job<'_>, project: Option<&Project>) {
        if let Some(auth) = job.client.transport.auth() {
            let identity = auth.identity().await.map(|who| (who.name.clone(), who.origin.clone()));
            if !self.record("identity", identity.map_err(Into::into))
                || !self.record(
                    "token",
                    auth.token(None).await.map(|_| Default::default()).map_err(Into::into),
                )
            {
                return;
            }
        }
        let Some(project) = project else { return };
        let (calendar, spot) = probes(project, job);
        let list = Call::list(Collection::Requests, project, None).page_size(1);
        let (list, calendar, spot) =
            tokio::join!(job.send(&list), job.send(&calendar), job.send(&spot));
        for (check, outcome) in [
            ("list", list.map(drop)),
            ("calendar advice", calendar.map(drop)),
            ("spot advice", spot.map(drop)),
        ] {
            self.record(check, outcome.map(|()| Default::default()).map_err(Into::into));
        }
    }
}

/// The smallest question of each kind, in a region that the catalog lists.
fn probes(project: &Project, job: Job) -> (Call<Advice>, Call<Advice>) {
    let version = job.catalog.tpu_version(|version| version.name == "V6E");
    let hardware = Hardware::Tpu {
        version: version.expect("the catalog lists V6E"),
        chips: 8,
        workload: None,
    };
    let alternatives = vec![Alternative::new(hardware, job.catalog)];
    let need = Need { alternatives, length: limits::SHORTEST, ..Need::default() };
    let (survey, mut probes) = Survey::<api::Error>::start(&need, job.catalog, job.now());
    let probe = probes.pop().expect("V6E has zones");
    let (region, calendar) = (probe.region(), survey.question(&probe));
    let machine_type = "n2-standard-2".parse().expect("a valid name");
    let spot = spot::Question::new(vec![machine_type], 1);

    (Call::calendar_mode(project, &region, &calendar), Call::capacity(project, &region, &spot))
}
