//! The emulator on a socket.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use super::Emulator;
use super::wire::{Refusal, respond};

const LARGEST_BODY: usize = 1 << 20;

/// Serves until the process ends.
pub async fn serve(emulator: Emulator, listener: TcpListener) -> ! {
    let emulator = Arc::new(emulator);
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file handles, most likely, until a client leaves.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        drop(socket.set_nodelay(true));
        let emulator = emulator.clone();
        let service = service_fn(move |request| handle(emulator.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

/// An error closes the connection without a reply.
async fn handle(
    emulator: Arc<Emulator>,
    request: Request<Incoming>,
) -> io::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    let is_too_large = hyper::body::Body::size_hint(&body).lower() > LARGEST_BODY as u64;
    let body = if is_too_large {
        None
    } else {
        http_body_util::Limited::new(body, LARGEST_BODY).collect().await.ok()
    };
    let response = match body {
        Some(body) => emulator.handle(Request::from_parts(head, body.to_bytes().into())).await,
        None => Some(respond(Err(Refusal::new(
            413,
            "requestTooLarge",
            "The body is larger than 1 MiB",
        )))),
    };
    response.map(|response| response.map(Full::from)).ok_or(io::ErrorKind::ConnectionAborted.into())
}
