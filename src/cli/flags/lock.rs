//! `--lock`: where a project's ledger is kept.

use std::collections::BTreeMap;

use clap::{ArgMatches, Args};

use crate::api::Bucket;
use crate::context::{Context, Settings};
use crate::domain::purchase::plan_file::Backend;
use crate::domain::values::names::Project;
use crate::error::{Error, Result};
use crate::workflow::purchase::store::{Access, Store};

pub const SYNTAX: &str = "write gs://BUCKET, gs://BUCKET/PREFIX or local";

#[derive(Args, Default)]
pub struct LockFlag {
    /// Share the ledger in gs://BUCKET[/PREFIX], or keep it `local` [default: GCAP_LOCK]
    #[arg(long, value_name = "WHERE")]
    lock: Option<String>,
}

/// True for the word that says that this machine's folder will do.
pub fn is_local(lock: &str) -> bool {
    lock.trim().eq_ignore_ascii_case("local")
}

/// The flag's value, whichever command it was given to.
pub fn given(matches: &ArgMatches) -> Option<String> {
    match matches.subcommand() {
        Some((_, inner)) => given(inner),
        None => matches.try_get_one("lock").ok()?.cloned(),
    }
}

impl LockFlag {
    /// For a search, which reads the ledger only to count it against a budget.
    pub fn for_budget(project: &Project, settings: &Settings) -> Result<Option<Store>> {
        let store = || Self::default().store(project, Access::Read, settings);
        settings.policies.have_budget().then(store).transpose()
    }

    /// True if the flag, the variable or a policy names a lock.
    pub fn is_named(&self, settings: &Settings) -> bool {
        self.named(settings).next().is_some()
    }

    /// For a command that must not fail because of the ledger, nor of a mistake in its lock.
    pub fn store_or_folder(&self, project: &Project, access: Access, context: &Context) -> Store {
        let buckets = self.buckets(&context.settings).unwrap_or_else(|error| {
            context.ui.warn(format!("the ledger is kept on this machine alone: {}", error.message));
            Vec::new()
        });
        store(project, access, buckets, &context.settings)
    }

    pub fn store(&self, project: &Project, access: Access, settings: &Settings) -> Result<Store> {
        Ok(store(project, access, self.buckets(settings)?, settings))
    }

    /// Every run takes its buckets in one order, and each once.
    fn buckets(&self, settings: &Settings) -> Result<Vec<Bucket>> {
        let mut buckets = BTreeMap::new();
        for (origin, text) in self.named(settings).filter(|(_, text)| !is_local(text)) {
            let endpoint = settings.other_endpoint("api_endpoint_overrides/storage")?;
            let bucket =
                Bucket::parse(text, endpoint).ok_or(Error::usage(SYNTAX).context(origin))?;
            buckets.insert(bucket.to_string(), bucket);
        }
        Ok(if settings.demo { Vec::new() } else { buckets.into_values().collect() })
    }

    /// Each lock comes with where it was named.
    fn named<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = (&'a str, &'a str)> {
        let in_variable = || settings.config.variable("GCAP_LOCK").map(|text| ("GCAP_LOCK", text));
        let own = self.lock.as_deref().map(|text| ("--lock", text)).or_else(in_variable);
        let policies = settings.policies.readable.iter();
        own.into_iter().chain(policies.filter_map(|it| Some((&*it.file, it.lock.as_deref()?))))
    }
}

/// A rehearsal gets less `access` than it asks for, so that it needs no ledger.
fn store(project: &Project, access: Access, buckets: Vec<Bucket>, settings: &Settings) -> Store {
    let access = match settings.backend() {
        _ if settings.dry_run || access == Access::Read => Access::Read,
        Ok(Backend::Demo | Backend::Emulator) => Access::Write,
        // A bad endpoint is reported by the first call.
        Ok(Backend::Google | Backend::Loopback) | Err(_) => access,
    };
    Store::new(project.clone(), access, settings.config.state_folder(), buckets)
}
