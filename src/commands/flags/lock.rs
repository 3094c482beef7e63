//! `--lock`: where claims are kept.

use std::collections::BTreeMap;

use clap::Args;

use crate::api::Bucket;
use crate::context::Settings;
use crate::error::{Error, Result};
use crate::workflow::claims::Store;

#[derive(Args)]
pub struct Lock {
    /// Buy once across machines [default: GCAP_LOCK]
    #[arg(long, value_name = "gs://BUCKET[/PREFIX]")]
    lock: Option<String>,
}

impl Lock {
    /// The machine's own folder comes first, so that runs with a lock and without one meet there.
    pub fn stores(&self, settings: &Settings) -> Result<Vec<Store>> {
        let policies = settings.policies.readable.iter();
        self.with(policies.filter_map(|it| Some((&*it.file, it.lock.as_deref()?))), settings)
    }

    pub fn stores_without_policies(&self, settings: &Settings) -> Result<Vec<Store>> {
        self.with([], settings)
    }

    /// Each lock comes with where it was named.
    fn with<'a>(
        &'a self,
        locks: impl IntoIterator<Item = (&'a str, &'a str)>,
        settings: &'a Settings,
    ) -> Result<Vec<Store>> {
        let config = &settings.config;
        let in_variable = || config.variable("GCAP_LOCK").map(|text| ("GCAP_LOCK", text));
        let named = self.lock.as_deref().map(|text| ("--lock", text)).or_else(in_variable);
        // Every run takes its buckets in one order, and each once.
        let mut buckets = BTreeMap::new();
        for (origin, text) in named.into_iter().chain(locks) {
            let bucket =
                Bucket::parse(text, settings.other_endpoint("api_endpoint_overrides/storage")?);
            let bucket = bucket.ok_or(Error::usage(Bucket::SYNTAX).context(origin))?;
            buckets.insert(bucket.to_string(), Store::Bucket(bucket));
        }
        // A runner without a home folder loses nothing while it has a lock.
        let state = config.state_folder();
        let folder = (state.is_some() || buckets.is_empty()).then_some(Store::Folder(state));
        let stores = folder.into_iter().chain(buckets.into_values());
        Ok(if settings.demo || settings.dry_run { Vec::new() } else { stores.collect() })
    }
}
