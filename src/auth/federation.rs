//! Workload identity federation: another provider's token, exchanged for one of Google's.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::Value;

use super::Problem;
use super::token_call::{Grant, SCOPE, check_url, fetch, fetch_grant};
use crate::config::{read_text, shown_path};
use crate::http::Network;

#[derive(Deserialize)]
pub struct Federation {
    audience: String,
    subject_token_type: String,
    token_url: String,
    pub credential_source: Subject,
}

/// Where the other provider's token comes from. A field not known here leaves it to gcloud.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subject {
    pub file: Option<PathBuf>,
    pub url: Option<String>,
    headers: Option<HashMap<String, String>>,
    format: Option<Format>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Format {
    Text,
    Json { subject_token_field_name: String },
}

impl Federation {
    pub async fn token(&self, network: &Network) -> Result<Grant, Problem> {
        check_url(&self.token_url)?;
        let source = &self.credential_source;
        let subject = match &source.file {
            Some(file) => source.read(file).map_err(Problem::Unusable)?,
            None => source.download(network).await?,
        };
        let form = [
            ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
            ("audience", &self.audience),
            ("scope", SCOPE),
            ("subject_token_type", &self.subject_token_type),
            ("subject_token", &subject),
        ];
        let request = network.request(Method::POST, &self.token_url)?.form(&form);
        fetch_grant(network, request, &[&subject]).await
    }
}

impl Subject {
    pub fn read(&self, file: &Path) -> Result<String, String> {
        let name = shown_path(file);
        let text = read_text(file).map_err(|why| format!("cannot read {name}: {why}"))?;
        self.token_in(&text, &name)
    }

    async fn download(&self, network: &Network) -> Result<String, Problem> {
        let url = self.url.as_deref().unwrap_or_default();
        check_url(url)?;
        let headers =
            HeaderMap::try_from(&self.headers.clone().unwrap_or_default()).map_err(|_| {
                Problem::Unusable("a header of its credential source is malformed".into())
            })?;
        // Azure hands out subject tokens at a link-local address, in clear text.
        let request = if is_link_local(url) && !headers.contains_key(AUTHORIZATION) {
            network.ask_metadata(url)?
        } else {
            network.request(Method::GET, url)?
        };
        let values = self.headers.iter().flat_map(HashMap::values);
        let secrets: Vec<_> = values.filter_map(|value| value.rsplit(' ').next()).collect();
        let body = fetch(network, request.headers(headers), &secrets).await?;
        self.token_in(&String::from_utf8_lossy(&body), "the reply").map_err(|_| Problem::Garbled)
    }

    fn token_in(&self, text: &str, source: &str) -> Result<String, String> {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let token = match &self.format {
            Some(Format::Json { subject_token_field_name: field }) => {
                json[field].as_str().ok_or(format!("{source} is not JSON with `{field}`"))?
            }
            Some(Format::Text) | None => text,
        };
        match token.trim() {
            "" => Err(format!("{source} holds no token")),
            token => Ok(token.into()),
        }
    }
}

fn is_link_local(url: &str) -> bool {
    let address = Url::parse(url).ok().and_then(|url| url.host_str()?.parse::<Ipv4Addr>().ok());
    address.is_some_and(|address| address.is_link_local())
}
