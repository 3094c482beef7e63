//! HTTP for tokens and for every API alike: proxies, roots of trust, and what may be sent.
//!
//! Redirects are never followed, so a token goes only where it was addressed.

mod body;
mod proxy;
mod redact;

use std::collections::HashSet;
use std::error::Error as _;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Certificate, Client, Method, RequestBuilder, StatusCode, Url};
use tokio::sync::{Mutex, Notify, Semaphore};
use tower::util::MapResultLayer;

pub use self::redact::redact;
use crate::config::{self, Config};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Google compresses only for an agent whose name mentions gzip.
const USER_AGENT: &str = concat!("gcap/", env!("CARGO_PKG_VERSION"), " (gzip)");

#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// Nothing was sent, and trying again would not help.
    #[error("{0}")]
    Blocked(String),
    #[error("cannot connect to {0}")]
    Unreachable(String),
    /// The request may have arrived.
    #[error("no complete reply from {0}")]
    Lost(String),
    #[error("the reply is larger than 64 MiB, or has millions of values")]
    TooLarge,
}

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Channel {
    Secure,
    Loopback,
    /// The metadata server, which speaks plain HTTP and is never behind a proxy.
    Direct,
}

pub struct Network {
    config: Config,
    /// One for each channel, so that plain HTTP never loads roots.
    clients: [OnceLock<Result<Client, Failure>>; 3],
    dialled: Mutex<HashSet<String>>,
    connected: Arc<Notify>,
    /// The bytes that the replies now arriving may still take.
    room: Semaphore,
}

impl Network {
    pub fn new(config: Config) -> Self {
        let (clients, dialled, connected) = Default::default();
        Self { config, clients, dialled, connected, room: Semaphore::new(body::LARGEST) }
    }

    /// Starts a request that may carry a secret.
    pub fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Failure> {
        let url =
            Url::parse(url).map_err(|why| Failure::Blocked(format!("a URL is bad: {why}")))?;
        let channel = match url.scheme() {
            "https" => Channel::Secure,
            "http" if is_loopback(&url) => Channel::Loopback,
            _ => {
                let place = format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default());
                let rule = "credentials go in clear text to loopback only";
                return Err(Failure::Blocked(format!("{rule}, not to {place}; use https")));
            }
        };
        Ok(self.client(channel)?.request(method, url))
    }

    /// Starts a request to a metadata server, which is sent no secret.
    pub fn ask_metadata(&self, url: &str) -> Result<RequestBuilder, Failure> {
        Ok(self.client(Channel::Direct)?.get(url))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let mut response = self.execute(request).await?;
        let body = body::read(&mut response, &self.room).await?;
        let headers = std::mem::take(response.headers_mut());
        Ok(Response { status: response.status(), headers, body })
    }

    /// Holds back other requests until the first to a host has connected, so that over HTTP/2
    /// a fan-out shares that connection.
    async fn execute(&self, request: RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let (client, request) = request.build_split();
        let request = request?;
        let mut dialled = self.dialled.lock().await;
        let url = request.url();
        let is_first = url.scheme() == "https" && dialled.insert(url.authority().into());
        let mut sending = pin!(client.execute(request));
        if is_first {
            tokio::select! {
                response = &mut sending => return response,
                () = self.connected.notified() => {}
            }
        }
        drop(dialled);
        sending.await
    }

    fn client(&self, channel: Channel) -> Result<&Client, Failure> {
        let client = self.clients[channel as usize].get_or_init(|| self.build(channel));
        client.as_ref().map_err(Clone::clone)
    }

    fn build(&self, channel: Channel) -> Result<Client, Failure> {
        #[allow(
            deprecated,
            reason = "aws-lc adds post-quantum TLS, at the cost of a large C build"
        )]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if a provider is in place already.
        drop(provider.install_default());
        let connected = self.connected.clone();
        let mut builder = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .connector_layer(MapResultLayer::new(move |connection| {
                connected.notify_waiters();
                connection
            }))
            .no_proxy();
        if let Some(proxy) = proxy::choose(&self.config, channel).map_err(Failure::Blocked)? {
            builder = builder.proxy(proxy);
        }
        builder = match (channel, self.config.get("core/custom_ca_certs_file")) {
            (Channel::Secure, None) => builder,
            (Channel::Secure, Some(file)) => builder.tls_certs_only(roots(&file)?),
            _ => builder.tls_certs_only([]),
        };
        builder.build().map_err(|error| {
            let remedy = "install CA certificates, or name a bundle in core/custom_ca_certs_file";
            Failure::Blocked(format!("cannot set up TLS: {}; {remedy}", root_cause(&error)))
        })
    }
}

impl Failure {
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Lost(_))
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The rest of a URL may hold a secret.
        let host = error.url().and_then(Url::host_str).unwrap_or("the server");
        let cause = root_cause(&error);
        if error.is_builder() {
            Self::Blocked(format!("cannot make the request: {cause}"))
        } else if !error.is_connect() {
            Self::Lost(format!("{host}: {cause}"))
        } else if cause.contains("certificate") {
            let remedy = "if a proxy inspects TLS, name its CA in core/custom_ca_certs_file";
            Self::Blocked(format!("cannot trust {host}: {cause}; {remedy}"))
        } else {
            Self::Unreachable(format!("{host}: {cause}"))
        }
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn roots(file: &config::Setting) -> Result<Vec<Certificate>, Failure> {
    let read = config::read_text(file.value.as_ref()).map_err(|error| error.to_string());
    let why = match read.map(|text| Certificate::from_pem_bundle(text.as_bytes())) {
        Ok(Ok(roots)) if !roots.is_empty() => return Ok(roots),
        Ok(_) => "it holds no PEM certificate".into(),
        Err(why) => why,
    };
    let name = config::shown_path(&file.value);
    Err(Failure::Blocked(format!("cannot use {name} (from {}): {why}", file.origin)))
}

fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "no cause was given".into(), ToString::to_string)
}
