//! Who to be: the first credential that is named, in gcloud's order.
//!
//! One that is named and broken is an error, never a reason to act as someone else.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::credential::{Chain, Credential, Impersonation};
use super::{Error, Problem, metadata};
use crate::config::{Config, Setting, read_text, shown_path};
use crate::gcloud;
use crate::http::Network;

pub struct Identity {
    pub name: String,
    pub origin: String,
    pub(super) chain: Chain,
    /// How many of the chain's hops the credential's own file asks for.
    pub(super) own_hops: usize,
    /// The variable and value that make gcloud choose this credential too.
    pub(super) for_gcloud: Option<(&'static str, String)>,
    /// Everything that decides whose token this is, unless that cannot be known.
    fingerprint: Option<String>,
    pub quota_project: Option<String>,
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (from {})", self.name, self.origin)
    }
}

impl Identity {
    pub(super) async fn choose(config: &Config, network: &Network) -> Result<Self, Error> {
        let mut identity = match Self::named(config) {
            Some(named) => named?,
            None => Self::ambient(config, network).await?,
        };
        if let Some(accounts) = config.get("auth/impersonate_service_account") {
            identity.impersonate(&accounts, config)?;
        }
        Ok(identity)
    }

    /// What the cache files this identity's token under.
    pub(super) fn cache_key(&self) -> Option<String> {
        let mut key = self.fingerprint.clone()?;
        match &self.chain.credential {
            Credential::Token(_) | Credential::TokenFile(_) if self.chain.hops.is_empty() => {
                return None;
            }
            // The same file holds another job's token tomorrow.
            Credential::TokenFile(file) => key += &read_text(file).ok()?,
            Credential::Federation(federation) => {
                let subject = &federation.credential_source;
                if let Some(file) = &subject.file {
                    key += &subject.read(file).ok()?;
                }
            }
            _ => {}
        }
        let hops: Vec<_> = self.chain.hops.iter().map(|hop| (&hop.url, &hop.delegates)).collect();
        Some(format!("{key}{hops:?}"))
    }

    fn new(
        name: &str,
        origin: String,
        chain: impl Into<Chain>,
        fingerprint: Option<String>,
    ) -> Self {
        let chain = chain.into();
        let name = name.into();
        let own_hops = chain.hops.len();
        Self { name, origin, chain, own_hops, for_gcloud: None, fingerprint, quota_project: None }
    }

    fn named(config: &Config) -> Option<Result<Self, Error>> {
        const TOKEN: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
        const APPLICATION: &str = "GOOGLE_APPLICATION_CREDENTIALS";
        Some(if let Some(token) = config.variable(TOKEN) {
            let credential = Credential::Token(token.into());
            Ok(Self::new("an access token", TOKEN.into(), credential, Some(token.into())))
        } else if let Some(Setting { value, origin }) = config.get("auth/access_token_file") {
            let credential = Credential::TokenFile(value.clone().into());
            Ok(Self::new(
                &format!("the token in {}", shown_path(&value)),
                origin,
                credential,
                Some(value),
            ))
        } else if let Some(file) = config.get("auth/credential_file_override") {
            Self::in_file(file.value.as_ref(), &file.origin, config)
        } else if let Some(account) = config.get("core/account") {
            Self::stored(account, config)
        } else {
            let (file, origin) = match config.variable(APPLICATION) {
                Some(file) => (file.into(), APPLICATION),
                None => {
                    let file = config.gcloud_folder()?.join("application_default_credentials.json");
                    (Some(file).filter(|file| file.exists())?, "application default credentials")
                }
            };
            Self::in_file(&file, origin, config).map(|found| Self { quota_project: None, ..found })
        })
    }

    fn in_file(path: &Path, origin: &str, config: &Config) -> Result<Self, Error> {
        let read = || {
            let text = read_text(path).map_err(|error| error.to_string())?;
            let json: Value = serde_json::from_str(&text).map_err(|e| format!("not JSON: {e}"))?;
            Ok((Chain::read(&json, config)?, json))
        };
        let file = path.display().to_string();
        let unnamed = format!("the account in {}", shown_path(path));
        let (chain, json) = read().map_err(|why| unusable(&unnamed, origin, why))?;
        let name = (chain.hops.last().map(Impersonation::account))
            .or(json["client_email"].as_str())
            .or(json["account"].as_str().filter(|account| !account.is_empty()))
            .map_or(unnamed, Into::into);
        let fingerprint =
            format!("{json}{:?}", (config.value("auth/token_host"), config.universe()));
        Ok(Self {
            for_gcloud: Some(("CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", file)),
            quota_project: json["quota_project_id"].as_str().map(Into::into),
            ..Self::new(&name, origin.into(), chain, Some(fingerprint))
        })
    }

    /// A login that gcloud has stored.
    fn stored(Setting { value: account, origin }: Setting, config: &Config) -> Result<Self, Error> {
        // A workforce account is a URL, whose colon gcloud drops.
        let folder = account.replace(':', "");
        let below = PathBuf::from(format!("legacy_credentials/{folder}/adc.json"));
        let file = config.gcloud_folder().map(|root| root.join(below)).filter(|file| file.exists());
        let identity = match file {
            Some(file) => Self::in_file(&file, &origin, config)?,
            None => {
                Self::new("", origin, Credential::Gcloud("an account with no stored login"), None)
            }
        };
        let for_gcloud = Some(("CLOUDSDK_CORE_ACCOUNT", account.clone()));
        Ok(Self { name: account, for_gcloud, quota_project: None, ..identity })
    }

    /// With nothing named: the VM's own account, or else whatever gcloud knows.
    async fn ambient(config: &Config, network: &Network) -> Result<Self, Error> {
        let may_probe = config.switch("core/check_gce_metadata");
        let may_probe =
            may_probe.map_err(|why| unusable("this VM", "its settings", why.to_string()))?;
        if may_probe != Some(false)
            && let Some(identity) = Self::of_this_vm(config, network).await
        {
            return Ok(identity);
        }
        if config.variable("PATH").is_none_or(|path| gcloud::on_path(path.as_ref()).count() == 0) {
            return Err(Error::Missing);
        }
        let credential = Credential::LastResort;
        Ok(Self::new("gcloud's account", "gcloud auth print-access-token".into(), credential, None))
    }

    async fn of_this_vm(config: &Config, network: &Network) -> Option<Self> {
        let (url, reply) = metadata::account(config, network).await?;
        let email = String::from_utf8(reply.body).ok().filter(|text| {
            reply.status.is_success() && is_account(text.trim()) && text.contains('@')
        });
        let name = email.as_deref().map_or("this VM's service account", str::trim);
        let fingerprint = email.as_ref().map(|email| format!("{url} {email}"));
        Some(Self::new(name, "the metadata server".into(), Credential::Metadata(url), fingerprint))
    }

    /// In `a,b`, the account `a` is a delegate on the way to `b`.
    fn impersonate(&mut self, accounts: &Setting, config: &Config) -> Result<(), Error> {
        let names: Vec<_> = accounts.value.split(',').map(str::trim).collect();
        let Some((target, delegates)) =
            names.split_last().filter(|_| names.iter().all(|n| is_account(n)))
        else {
            let rule = "give service accounts' addresses, with commas between them";
            return Err(unusable(&accounts.value, &accounts.origin, rule.into()));
        };
        let base = config.value("api_endpoint_overrides/iamcredentials");
        let base = base.unwrap_or_else(|| format!("https://iamcredentials.{}", config.universe()));
        let base = base.trim_end_matches('/').trim_end_matches("/v1");
        let path = |account| format!("projects/-/serviceAccounts/{account}");
        self.chain.hops.push(Impersonation {
            url: format!("{base}/v1/{}:generateAccessToken", path(target)),
            delegates: delegates.iter().map(path).collect(),
            seconds: Impersonation::HOUR,
        });
        self.origin = format!("{}, by way of {self}", accounts.origin);
        self.name = (*target).into();
        Ok(())
    }
}

fn is_account(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_".contains(c))
}

fn unusable(name: &str, origin: &str, why: String) -> Error {
    Error::Failed { who: format!("{name} (from {origin})"), problem: Problem::Unusable(why) }
}
