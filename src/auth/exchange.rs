//! Turns a credential into a token. Nothing here retries: the call that needs the token does.

use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use yup_oauth2::authenticator::ApplicationDefaultCredentialsTypes as Default;
use yup_oauth2::external_account::{
    CredentialSource, ExternalAccountSecret, UrlCredentialSourceFormat as SubjectFormat,
};
use yup_oauth2::{
    ApplicationDefaultCredentialsAuthenticator, ApplicationDefaultCredentialsFlowOpts,
    ExternalAccountAuthenticator, ServiceAccountAuthenticator,
};

use super::bridge::{Bridge, SUBJECT_URL};
use super::credential::{Credential, Federation, Grant, Impersonation};
use super::network::Network;
use super::{Identity, Problem, Token, redact};
use crate::clock::Clock;
use crate::config::{Config, read_text};

pub const GCLOUD: &str = if cfg!(windows) { "gcloud.cmd" } else { "gcloud" };
pub const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TIMEOUT: Duration = Duration::from_secs(30);
/// What is counted on of a token that does not say when it expires.
const ASSUMED_LIFE: TimeDelta = TimeDelta::minutes(3);

pub struct Exchange<'a> {
    pub config: &'a Config,
    pub network: &'a Arc<Network>,
    pub clock: &'a Clock,
}

impl Exchange<'_> {
    pub async fn token(&self, identity: &Identity) -> Result<Token, Problem> {
        let mut hops = &identity.chain.hops[..];
        let mut token = match self.first_token(identity).await {
            Err(Problem::Refused { message, .. })
                if message.contains("_rapt") || message.contains("rapt_") =>
            {
                hops = &hops[identity.own_hops..];
                self.ask_gcloud(identity, &format!("reauthentication ({message})")).await?
            }
            first => first?,
        };
        for hop in hops {
            token = self.impersonate(hop, &token).await?;
        }
        Ok(token)
    }

    async fn first_token(&self, identity: &Identity) -> Result<Token, Problem> {
        let bridge = Bridge::new(self.network.clone());
        let (secret, life) = match &identity.chain.credential {
            Credential::Token(secret) => return given(secret),
            Credential::TokenFile(file) => {
                return given(&read_text(file).map_err(|e| Problem::Unusable(e.to_string()))?);
            }
            Credential::Refresh(grant) => return self.refresh(grant).await,
            Credential::Gcloud(kind) => return self.ask_gcloud(identity, kind).await,
            Credential::LastResort => return self.ask_gcloud(identity, "this").await,
            Credential::Key(key) => {
                let flow = ServiceAccountAuthenticator::with_client(*key.clone(), bridge.client());
                check_url(&key.token_uri)?;
                bridge.run(flow.build().await).await?
            }
            Credential::Federation(federation) => federate(federation, bridge).await?,
            Credential::Metadata(account) => {
                let bridge = bridge.for_metadata();
                let options = ApplicationDefaultCredentialsFlowOpts {
                    metadata_url: Some(format!("{account}/token")),
                };
                let flow = ApplicationDefaultCredentialsAuthenticator::with_client(
                    options,
                    bridge.client(),
                );
                let Default::InstanceMetadata(flow) = flow.await else {
                    return Err(Problem::Unusable("unset GOOGLE_APPLICATION_CREDENTIALS".into()));
                };
                bridge.run(flow.build().await).await?
            }
        };
        self.lasting(&secret, life)
    }

    async fn refresh(&self, grant: &Grant) -> Result<Token, Problem> {
        let Grant { client_id, client_secret, refresh_token, .. } = grant;
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        let mut request = self.network.request(Method::POST, &grant.url)?;
        if grant.basic_auth {
            request = request.basic_auth(client_id, Some(client_secret));
        } else {
            form.extend([("client_id", &**client_id), ("client_secret", client_secret)]);
        }
        let body =
            fetch(self.network, request.form(&form), &[client_secret, refresh_token]).await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        self.lasting(
            reply["access_token"].as_str().unwrap_or_default(),
            reply["expires_in"].as_i64(),
        )
    }

    async fn impersonate(&self, hop: &Impersonation, token: &Token) -> Result<Token, Problem> {
        let lifetime = format!("{}s", hop.seconds);
        let ask = json!({"scope": [SCOPE], "delegates": hop.delegates, "lifetime": lifetime});
        let request = self.network.request(Method::POST, &hop.url)?.bearer_auth(&token.secret);
        let body = fetch(self.network, request.json(&ask), &[&token.secret]).await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let expires =
            reply["expireTime"].as_str().and_then(|time| time.parse::<DateTime<Utc>>().ok());
        let life = expires.map(|expires| (expires - self.clock.now()).num_seconds());
        self.lasting(reply["accessToken"].as_str().unwrap_or_default(), life)
    }

    /// gcloud keeps standard input and error, since it may have to prompt.
    async fn ask_gcloud(&self, identity: &Identity, kind: &str) -> Result<Token, Problem> {
        let mut gcloud = tokio::process::Command::new(GCLOUD);
        gcloud
            .args(["auth", "print-access-token"])
            .env_clear()
            .envs(self.config.environment())
            .envs(identity.for_gcloud.clone())
            .envs(self.config.active().map(|name| ("CLOUDSDK_ACTIVE_CONFIG_NAME", name)))
            // Impersonating is done here; a default format would dress the token.
            .envs([("CLOUDSDK_AUTH_IMPERSONATE_SERVICE_ACCOUNT", ""), ("CLOUDSDK_CORE_FORMAT", "")])
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        let output = async { gcloud.spawn()?.wait_with_output().await }.await;
        Err(Problem::Unusable(match output {
            Ok(output) if output.status.success() => {
                let token = self.lasting(&String::from_utf8_lossy(&output.stdout), None);
                return token.map_err(|_| Problem::Unusable("gcloud printed no token".into()));
            }
            Ok(output) => format!("`gcloud auth print-access-token` failed ({})", output.status),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("{kind} needs gcloud, which is not on the PATH")
            }
            Err(error) => format!("cannot run gcloud: {error}"),
        }))
    }

    fn lasting(&self, secret: &str, seconds: Option<i64>) -> Result<Token, Problem> {
        let life =
            seconds.map_or(ASSUMED_LIFE, |seconds| TimeDelta::seconds(seconds.clamp(0, 43_200)));
        Token::new(secret, self.clock.now() + life).ok_or(Problem::Garbled)
    }
}

fn given(secret: &str) -> Result<Token, Problem> {
    Token::new(secret, DateTime::<Utc>::MAX_UTC)
        .ok_or_else(|| Problem::Unusable("a token is one word, and this is empty or more".into()))
}

async fn federate(
    federation: &Federation,
    mut bridge: Bridge,
) -> Result<(String, Option<i64>), Problem> {
    let subject = &federation.credential_source;
    let credential_source = if let Some(file) = &subject.file {
        bridge = bridge.serving(subject.read(file).map_err(Problem::Unusable)?);
        CredentialSource::Url {
            url: SUBJECT_URL.into(),
            headers: None,
            format: SubjectFormat::Text,
        }
    } else {
        let (url, headers) = (subject.url.clone().unwrap_or_default(), subject.headers.clone());
        check_url(&url)?;
        if headers.as_ref().is_some_and(|headers| {
            HeaderMap::<hyper::header::HeaderValue>::try_from(headers).is_err()
        }) {
            return Err(Problem::Unusable("a header of its credential source is malformed".into()));
        }
        CredentialSource::Url {
            url,
            headers,
            format: subject.format.clone().unwrap_or(SubjectFormat::Text),
        }
    };
    check_url(&federation.token_url)?;
    let secret = ExternalAccountSecret {
        audience: federation.audience.clone(),
        subject_token_type: federation.subject_token_type.clone(),
        token_url: federation.token_url.clone(),
        credential_source,
        // yup-oauth2 would lose the message of a refusal.
        service_account_impersonation_url: None,
        key_type: "external_account".into(),
    };
    bridge
        .run(ExternalAccountAuthenticator::with_client(secret, bridge.client()).build().await)
        .await
}

/// yup-oauth2 panics on a URL that it cannot parse.
fn check_url(url: &str) -> Result<(), Problem> {
    let is_whole = url.parse::<hyper::Uri>().is_ok_and(|url| url.scheme().is_some());
    is_whole.then_some(()).ok_or_else(|| Problem::Unusable("one of its URLs is malformed".into()))
}

/// The body of a successful reply, or the server's own words with `secrets` blanked out.
pub async fn fetch(
    network: &Network,
    request: RequestBuilder,
    secrets: &[&str],
) -> Result<Vec<u8>, Problem> {
    let reply = network.send(request.timeout(TIMEOUT)).await?;
    if reply.status.is_success() {
        return Ok(reply.body);
    }
    let json: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let places = ["/error", "/error_subtype", "/error_description", "/error/message", "/message"];
    let words: Vec<_> = places.iter().filter_map(|place| json.pointer(place)?.as_str()).collect();
    let message = match words[..] {
        [] => reply.status.canonical_reason().unwrap_or("refused").into(),
        _ => redact(&words.join(": "), secrets.iter().copied()),
    };
    Err(Problem::Refused { status: reply.status.as_u16(), message })
}
