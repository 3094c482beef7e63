//! `--lock`: where claims are kept.

use clap::Args;

use crate::api::{Bucket, Endpoint};
use crate::context::Settings;
use crate::error::{Error, Result};
use crate::workflow::claims::Store;

#[derive(Args)]
pub struct Lock {
    /// Keep claims in Cloud Storage, so that runs on several machines buy once [default: GCAP_LOCK]
    #[arg(long, value_name = "gs://BUCKET[/PREFIX]")]
    lock: Option<String>,
}

impl Lock {
    pub fn store(&self, settings: &Settings) -> Result<Store> {
        let config = &settings.config;
        let in_variable = || config.variable("GCAP_LOCK").map(|text| ("GCAP_LOCK", text));
        let store = match self.lock.as_deref().map(|text| ("--lock", text)).or_else(in_variable) {
            Some((origin, text)) => {
                let bucket = Bucket::parse(text, endpoint(settings)?);
                let malformed =
                    || Error::usage("write gs://BUCKET or gs://BUCKET/PREFIX").context(origin);
                Store::Bucket(bucket.ok_or_else(malformed)?)
            }
            None => Store::Folder(config.state_folder()),
        };
        Ok(if settings.demo || settings.dry_run { Store::None } else { store })
    }
}

fn endpoint(settings: &Settings) -> Result<Endpoint> {
    let allowed = "a URL such as https://storage.googleapis.com/storage/v1/";
    let given =
        settings.config.parsed("api_endpoint_overrides/storage", allowed, Endpoint::of_storage)?;
    let usual = || Endpoint::of_storage(&format!("https://storage.{}", settings.config.universe()));
    given.or_else(usual).ok_or_else(|| Error::usage("core/universe_domain must be a domain"))
}
