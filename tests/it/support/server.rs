//! A loopback server that answers as a test tells it to, and remembers what it was sent.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use reqwest::Url;
use rustls::ServerConfig;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub is_http2: bool,
}

/// One that holds a `Duration` among its extensions is sent that much later.
pub type Reply = Response<Full<Bytes>>;

pub struct Server {
    pub address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    connections: Arc<AtomicUsize>,
    _stop: oneshot::Sender<()>,
}

pub fn reply(status: u16, body: impl ToString) -> Reply {
    Response::builder().status(status).body(body.to_string().into()).unwrap()
}

pub fn refusal(status: u16, reason: &str, message: &str) -> Reply {
    reply(
        status,
        serde_json::json!({"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}),
    )
}

fn pairs(text: &str) -> BTreeMap<String, String> {
    Url::parse(&format!("pairs:?{text}")).unwrap().query_pairs().into_owned().collect()
}

impl Seen {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn form(&self) -> BTreeMap<String, String> {
        pairs(&self.body)
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    async fn read(request: Request<Incoming>) -> Self {
        let (head, body) = request.into_parts();
        Self {
            method: head.method.to_string(),
            path: head.uri.path().into(),
            query: pairs(head.uri.query().unwrap_or_default()),
            headers: head
                .headers
                .iter()
                .map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()))
                .collect(),
            body: String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap(),
            is_http2: head.version == hyper::Version::HTTP_2,
        }
    }
}

impl Server {
    pub fn new(answer: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        Self::start(None, answer)
    }

    /// A server with a certificate for `localhost` and `api.test`, and the made-up CA behind it.
    pub fn secure(answer: impl FnMut(&Seen) -> Reply + Send + 'static) -> (Self, String) {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Made-up CA");
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let names = CertificateParams::new(["localhost".into(), "api.test".into()]).unwrap();
        let chain = vec![names.signed_by(&key, &authority).unwrap().into()];
        #[allow(deprecated, reason = "the program's own provider")]
        let mut config = ServerConfig::builder()
            .with_no_client_auth()
            .with_single_cert(chain, key.into())
            .unwrap();
        config.alpn_protocols = vec![b"h2".into()];
        (Self::start(Some(Arc::new(config).into()), answer), authority.pem())
    }

    fn start(
        tls: Option<TlsAcceptor>,
        answer: impl FnMut(&Seen) -> Reply + Send + 'static,
    ) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (stop, stopped) = oneshot::channel();
        let address = listener.local_addr().unwrap().to_string();
        let server =
            Self { address, seen: Arc::default(), connections: Arc::default(), _stop: stop };

        let (seen, connections, answer) =
            (server.seen.clone(), server.connections.clone(), Arc::new(Mutex::new(answer)));
        let service = hyper::service::service_fn(move |request| {
            let (seen, answer) = (seen.clone(), answer.clone());
            async move {
                let request = Seen::read(request).await;
                seen.lock().unwrap().push(request.clone());
                let reply = answer.lock().unwrap()(&request);
                if let Some(delay) = reply.extensions().get() {
                    tokio::time::sleep(*delay).await;
                }
                std::io::Result::Ok(reply)
            }
        });
        let accept = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((socket, _)) = listener.accept().await {
                connections.fetch_add(1, SeqCst);
                socket.set_nodelay(true).unwrap();
                let (tls, service, http) =
                    (tls.clone(), service.clone(), auto::Builder::new(TokioExecutor::new()));
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => {
                            http.serve_connection(TokioIo::new(tls.accept(socket).await?), service)
                                .await
                        }
                        None => http.serve_connection(TokioIo::new(socket), service).await,
                    }
                });
            }
        };
        std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(accept);
            runtime.block_on(stopped)
        });
        server
    }

    /// The requests whose path ends so.
    pub fn seen(&self, ending: &str) -> Vec<Seen> {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|seen| seen.path.ends_with(ending))
            .cloned()
            .collect()
    }

    pub fn connections(&self) -> usize {
        self.connections.load(SeqCst)
    }
}
