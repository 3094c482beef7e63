//! Carries yup-oauth2's requests over our own network.
//!
//! yup-oauth2 takes only a hyper connector, knows nothing of proxies and ignores a reply's status.
//! So its connector is a pipe in memory, and this end sends each request on and judges the reply.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, Uri, header};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use reqwest::Url;
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use yup_oauth2::CustomHyperClientBuilder;
use yup_oauth2::authenticator::Authenticator;

use super::Problem;
use super::exchange::{SCOPE, fetch};
use super::network::Network;

/// Where the bridge itself serves a subject token that was read from a file.
pub const SUBJECT_URL: &str = "http://subject.invalid/";

#[derive(Clone)]
pub struct Bridge {
    network: Arc<Network>,
    subject: Option<String>,
    for_metadata: bool,
    problem: Arc<OnceLock<Problem>>,
}

impl Bridge {
    pub fn new(network: Arc<Network>) -> Self {
        Self { network, subject: None, for_metadata: false, problem: Arc::default() }
    }

    pub fn serving(self, subject: String) -> Self {
        Self { subject: Some(subject), ..self }
    }

    pub fn for_metadata(self) -> Self {
        Self { for_metadata: true, ..self }
    }

    pub fn client(&self) -> CustomHyperClientBuilder<Self> {
        Client::builder(TokioExecutor::new()).build(self.clone()).into()
    }

    /// A token, and the seconds it has to live.
    pub async fn run(
        &self,
        flow: io::Result<Authenticator<Self>>,
    ) -> Result<(String, Option<i64>), Problem> {
        let flow =
            flow.map_err(|why| Problem::Unusable(format!("its private key is bad: {why}")))?;
        let token = flow.token(&[SCOPE]).await;
        let token = token.map_err(|_| self.problem.get().cloned().unwrap_or(Problem::Garbled))?;
        // yup-oauth2 reads the system's clock, whichever one the program runs on.
        let life = token
            .expiration_time()
            .map(|end| end.unix_timestamp() - chrono::Utc::now().timestamp());
        Ok((token.token().unwrap_or_default().into(), life))
    }

    async fn forward(&self, origin: &Uri, request: Request<Incoming>) -> Result<Vec<u8>, Problem> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await.map_err(|_| Problem::Garbled)?.to_bytes();
        let url = format!("{}{}", origin.to_string().trim_end_matches('/'), head.uri);
        if let Some(subject) = self.subject.as_ref().filter(|_| url == SUBJECT_URL) {
            return Ok(subject.clone().into());
        }
        // Azure hands out subject tokens at a link-local address.
        let host = origin.host().and_then(|host| host.parse().ok());
        let is_local = matches!(host, Some(IpAddr::V4(address)) if address.is_link_local());
        let is_bare = body.is_empty() && !head.headers.contains_key(header::AUTHORIZATION);
        let request = if self.for_metadata || (is_local && is_bare) {
            self.network.ask_metadata(&url)?
        } else {
            self.network.request(head.method, &url)?
        };
        head.headers.remove(header::HOST);

        let form = Url::parse(&format!("form:?{}", String::from_utf8_lossy(&body)));
        let proofs = form.iter().flat_map(Url::query_pairs);
        let proofs = proofs.filter(|(name, _)| name == "assertion" || name == "subject_token");
        let proofs: Vec<_> = proofs.map(|(_, proof)| proof).collect();
        let bearer = head
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|v| v.to_str().ok()?.rsplit(' ').next());
        let secrets: Vec<_> = proofs.iter().map(AsRef::as_ref).chain(bearer).collect();
        let reply =
            fetch(&self.network, request.headers(head.headers.clone()).body(body), &secrets)
                .await?;
        Ok(reply.trim_ascii().into())
    }
}

impl tower::Service<Uri> for Bridge {
    type Response = TokioIo<Pipe>;
    type Error = io::Error;
    type Future = std::future::Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, origin: Uri) -> Self::Future {
        let (near, far) = tokio::io::duplex(1 << 14);
        let bridge = self.clone();
        let service = hyper::service::service_fn(move |request| {
            let (bridge, origin) = (bridge.clone(), origin.clone());
            async move {
                match bridge.forward(&origin, request).await {
                    Ok(body) => Ok(Response::new(Full::new(Bytes::from(body)))),
                    Err(problem) => Err(bridge.problem.get_or_init(|| problem).clone()),
                }
            }
        });
        let server = hyper::server::conn::http1::Builder::new();
        tokio::spawn(server.serve_connection(TokioIo::new(far), service));
        std::future::ready(Ok(TokioIo::new(Pipe(near))))
    }
}

pub struct Pipe(DuplexStream);

impl Connection for Pipe {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl AsyncRead for Pipe {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buf)
    }
}

impl AsyncWrite for Pipe {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
