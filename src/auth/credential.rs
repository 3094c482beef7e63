//! The kinds of credential, and how a JSON file is read as one.

use std::path::PathBuf;

use super::federation::{Federation, Subject};
use crate::config::Config;
use serde::Deserialize;
use serde_json::Value;
use yup_oauth2::ServiceAccountKey;

pub enum Credential {
    Token(String),
    TokenFile(PathBuf),
    Refresh(Login),
    Key(Box<ServiceAccountKey>),
    Federation(Federation),
    /// The URL of the VM's service account on the metadata server.
    Metadata(String),
    /// What only gcloud can use, named for the error where there is no gcloud.
    Gcloud(&'static str),
    /// Whatever gcloud finds, where gcap has found nothing.
    LastResort,
}

#[derive(Deserialize)]
pub struct Login {
    pub client_id: String,
    pub client_secret: String,
    pub refresh_token: String,
    #[serde(skip)]
    pub url: String,
    /// Workforce logins name the client in a header, not in the form.
    #[serde(skip)]
    pub basic_auth: bool,
}

/// One call of `generateAccessToken`.
pub struct Impersonation {
    pub url: String,
    pub delegates: Vec<String>,
    pub seconds: u64,
}

/// A credential, and the service accounts that it is then exchanged for, in order.
pub struct Chain {
    pub credential: Credential,
    pub hops: Vec<Impersonation>,
}

impl From<Credential> for Chain {
    fn from(credential: Credential) -> Self {
        Self { credential, hops: Vec::new() }
    }
}

impl Impersonation {
    pub const HOUR: u64 = 3600;

    pub fn account(&self) -> &str {
        let last = self.url.rsplit('/').next().unwrap_or_default();
        last.trim_end_matches(":generateAccessToken")
    }
}

impl Chain {
    pub fn read(file: &Value, config: &Config) -> Result<Self, String> {
        let universe = config.universe();
        if let Some(own) = file["universe_domain"].as_str().filter(|own| *own != universe) {
            return Err(format!("it is for {own}, but core/universe_domain is {universe}"));
        }
        let token_url = || {
            let in_file = || file["token_uri"].as_str().map(Into::into);
            let given = config.value("auth/token_host").or_else(in_file);
            given.unwrap_or_else(|| format!("https://oauth2.{universe}/token"))
        };
        let mut chain: Self = match file["type"].as_str().ok_or("it has no `type`")? {
            "authorized_user" => {
                Credential::Refresh(Login { url: token_url(), ..fields(file)? }).into()
            }
            "external_account_authorized_user" => {
                let url = file["token_url"].as_str().ok_or("it has no `token_url`")?.into();
                Credential::Refresh(Login { url, basic_auth: true, ..fields(file)? }).into()
            }
            // Other universes take a self-signed JWT in place of a token.
            "service_account" if universe != "googleapis.com" => {
                Credential::Gcloud("a key for another universe").into()
            }
            "service_account" => {
                let mut key = file.clone();
                key["token_uri"] = token_url().into();
                Credential::Key(fields(&key)?).into()
            }
            "external_account" => federation(file)?.into(),
            "impersonated_service_account" => Self::read(&file["source_credentials"], config)?,
            other => return Err(format!("credentials of the type `{other}` are not supported")),
        };
        // gcloud is given the whole file, so it impersonates too.
        if !matches!(chain.credential, Credential::Gcloud(_)) {
            chain.hops.extend(impersonation(file)?);
        }
        Ok(chain)
    }
}

fn federation(file: &Value) -> Result<Credential, String> {
    let source = &file["credential_source"];
    let has = |part: &Value, field| !part[field].is_null();
    Ok(Credential::Gcloud(match Subject::deserialize(source) {
        _ if has(source, "environment_id") => "an AWS credential",
        _ if has(source, "executable") => "an executable-sourced credential",
        _ if has(file, "workforce_pool_user_project") => "a workforce-pool credential",
        _ if has(file, "client_id") => "a federated credential with a client ID",
        Ok(subject) if subject.file.is_some() != subject.url.is_some() => {
            return fields(file).map(Credential::Federation);
        }
        _ => "a federated credential with this kind of source",
    }))
}

fn impersonation(file: &Value) -> Result<Option<Impersonation>, String> {
    let Some(url) = file["service_account_impersonation_url"].as_str() else {
        let is_needed = file["type"] == "impersonated_service_account";
        return if is_needed { Err("it names no account to impersonate".into()) } else { Ok(None) };
    };
    let lifetime = file["service_account_impersonation"]["token_lifetime_seconds"].as_u64();
    Ok(Some(Impersonation {
        url: url.into(),
        delegates: fields::<Option<_>>(&file["delegates"])?.unwrap_or_default(),
        seconds: lifetime.unwrap_or(Impersonation::HOUR),
    }))
}

fn fields<'a, T: Deserialize<'a>>(json: &'a Value) -> Result<T, String> {
    // Any other message of serde's quotes the value, which may be a secret.
    T::deserialize(json).map_err(|error| match error.to_string() {
        missing if missing.starts_with("missing field") => missing,
        _ => "a field has the wrong type".into(),
    })
}
