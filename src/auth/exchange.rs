//! Turns a credential into a token. Nothing here retries: the call that needs the token does.

use chrono::{DateTime, TimeDelta, Utc};
use reqwest::Method;
use serde_json::{Value, json};

use std::process::Stdio;
use std::sync::Arc;

use super::credential::{Credential, Impersonation, Login};
use super::token_call::{Grant, SCOPE, fetch, fetch_grant};
use super::{Identity, Problem, Token, service_key};
use crate::clock::Clock;
use crate::config::{Config, read_text};
use crate::http::Network;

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
        let grant = match &identity.chain.credential {
            Credential::Token(secret) => return given(secret),
            Credential::TokenFile(file) => {
                return given(&read_text(file).map_err(|e| Problem::Unusable(e.to_string()))?);
            }
            Credential::Refresh(login) => self.refresh(login).await?,
            Credential::Gcloud(kind) => return self.ask_gcloud(identity, kind).await,
            Credential::LastResort => return self.ask_gcloud(identity, "this").await,
            Credential::Key(key) => service_key::token(key, self.network.clone()).await?,
            Credential::Federation(federation) => federation.token(self.network).await?,
            Credential::Metadata(account) => {
                let request =
                    self.network.ask_metadata(&format!("{account}/token?scopes={SCOPE}"))?;
                fetch_grant(self.network, request.header("Metadata-Flavor", "Google"), &[]).await?
            }
        };
        self.lasting(&grant.access_token, grant.expires_in)
    }

    async fn refresh(&self, login: &Login) -> Result<Grant, Problem> {
        let Login { client_id, client_secret, refresh_token, .. } = login;
        let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", refresh_token)];
        let mut request = self.network.request(Method::POST, &login.url)?;
        if login.basic_auth {
            request = request.basic_auth(client_id, Some(client_secret));
        } else {
            form.extend([("client_id", &**client_id), ("client_secret", client_secret)]);
        }
        fetch_grant(self.network, request.form(&form), &[client_secret, refresh_token]).await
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
        let missing =
            || Problem::Unusable(format!("{kind} needs gcloud, which is not on the PATH"));
        let path = self.config.variable("PATH").ok_or_else(missing)?;
        let program = crate::gcloud::on_path(path.as_ref()).next().ok_or_else(missing)?;
        let mut gcloud = tokio::process::Command::new(program);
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
        if self.config.silences_gcloud {
            gcloud.stdin(Stdio::null()).stderr(Stdio::null());
        }
        let output = async { gcloud.spawn()?.wait_with_output().await }.await;
        Err(Problem::Unusable(match output {
            Ok(output) if output.status.success() => {
                let token = self.lasting(&String::from_utf8_lossy(&output.stdout), None);
                return token.map_err(|_| Problem::Unusable("gcloud printed no token".into()));
            }
            Ok(output) => format!("`gcloud auth print-access-token` failed ({})", output.status),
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
