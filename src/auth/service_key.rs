//! Service-account keys, for which yup-oauth2 signs.
//!
//! yup-oauth2 takes only a hyper connector, knows nothing of proxies and ignores a reply's status.
//! So its connector is a pipe in memory, and this end sends the request on and judges the reply.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response, Uri, header};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, ReadBuf};
use yup_oauth2::{CustomHyperClientBuilder, ServiceAccountAuthenticator, ServiceAccountKey};

use super::Problem;
use super::token_call::{Grant, SCOPE, check_url, fetch};
use crate::http::Network;

pub async fn token(key: &ServiceAccountKey, network: Arc<Network>) -> Result<Grant, Problem> {
    // yup-oauth2 panics on a URL that it cannot parse.
    check_url(&key.token_uri)?;
    let bridge = Bridge { network, url: key.token_uri.clone(), problem: Arc::default() };
    let client = Client::builder(TokioExecutor::new()).build(bridge.clone());
    let client = CustomHyperClientBuilder::from(client);
    let flow = ServiceAccountAuthenticator::with_client(key.clone(), client).build().await;
    let flow = flow.map_err(|why| Problem::Unusable(format!("its private key is bad: {why}")))?;
    let Ok(token) = flow.token(&[SCOPE]).await else {
        return Err(bridge.problem.get().cloned().unwrap_or(Problem::Garbled));
    };
    // yup-oauth2 reads the system's clock, whichever one the program runs on.
    let now = chrono::Utc::now().timestamp();
    Ok(Grant {
        access_token: token.token().unwrap_or_default().into(),
        expires_in: token.expiration_time().map(|end| end.unix_timestamp() - now),
    })
}

#[derive(Clone)]
struct Bridge {
    network: Arc<Network>,
    url: String,
    /// Why the call failed, which yup-oauth2 would not pass on.
    problem: Arc<OnceLock<Problem>>,
}

impl Bridge {
    async fn forward(&self, request: Request<Incoming>) -> Result<Vec<u8>, Problem> {
        let (mut head, body) = request.into_parts();
        let body = body.collect().await.map_err(|_| Problem::Garbled)?.to_bytes();
        head.headers.remove(header::HOST);
        let form = String::from_utf8_lossy(&body).into_owned();
        let assertion = form.split('&').find_map(|pair| pair.strip_prefix("assertion="));
        let request = self.network.request(head.method, &self.url)?;
        fetch(&self.network, request.headers(head.headers).body(body), assertion.as_slice()).await
    }
}

impl tower::Service<Uri> for Bridge {
    type Response = TokioIo<Pipe>;
    type Error = io::Error;
    type Future = std::future::Ready<io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let (near, far) = tokio::io::duplex(1 << 14);
        let bridge = self.clone();
        let service = hyper::service::service_fn(move |request| {
            let bridge = bridge.clone();
            async move {
                match bridge.forward(request).await {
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

struct Pipe(DuplexStream);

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
