//! TLS, proxies, and where a token may go.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::support::google::{LIST, google, key, user};
use crate::support::sandbox::Sandbox;
use crate::support::server::Server;

fn trusting(authority: &str, origin: &str) -> Sandbox {
    let mut home = Sandbox::new();
    let (roots, credential) =
        (home.write("ca.pem", authority), home.write("user.json", user("ada").to_string()));
    home.set("CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", roots)
        .set("GOOGLE_APPLICATION_CREDENTIALS", credential)
        .set("CLOUDSDK_AUTH_TOKEN_HOST", format!("{origin}/token"))
        .set("CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", origin);
    home
}

/// A proxy that tunnels every `CONNECT` to `target`, and keeps each request's head.
fn proxy(target: String) -> (u16, Arc<Mutex<Vec<String>>>) {
    let (listener, heads) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let (port, log) = (listener.local_addr().unwrap().port(), heads.clone());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty());
            log.lock().unwrap().push(head.collect::<Vec<_>>().join("\n"));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (port, heads)
}

fn on_localhost(server: &Server) -> String {
    format!("https://{}", server.address.replace("127.0.0.1", "localhost"))
}

#[test]
fn a_fan_out_over_tls_shares_one_http2_connection_and_asks_for_gzip() {
    let (server, authority) = Server::secure(google);
    let mut home = trusting(&authority, &on_localhost(&server));
    home.set("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up")
        .run("find --machine-type=a3-highgpu-8g --vm-count=1 --duration=1d")
        .exits(3);
    let calls = server.seen("calendarMode");
    assert!(
        calls.len() >= 13
            && calls.iter().all(|call| call.is_http2 && call.header("accept-encoding") == "gzip")
    );
    assert_eq!(server.connections(), 1);
}

#[test]
fn only_the_named_authority_is_trusted() {
    let ((server, authority), (_, stranger)) = (Server::secure(google), Server::secure(google));
    trusting(&stranger, &on_localhost(&server)).run(LIST).exits(1).says("cannot trust localhost");
    trusting("nothing", &on_localhost(&server)).run(LIST).exits(1).says("holds no PEM certificate");
    assert_eq!((server.connections(), server.seen("").len()), (1, 0));
    trusting(&authority, &on_localhost(&server)).run(LIST).exits(0);
}

#[test]
fn token_and_api_calls_go_through_the_proxy() {
    let (server, authority) = Server::secure(google);
    let (port, heads) = proxy(server.address.clone());
    // Only the proxy can reach this name.
    let mut home = trusting(&authority, "https://api.test");
    home.set("HTTPS_PROXY", format!("127.0.0.1:{port}")).run(LIST).exits(0);

    home.write("user.json", key("robot@example.test").to_string());
    let settings = format!(
        "[proxy]\ntype = http\naddress = 127.0.0.1\nport = {port}\nusername = me\npassword = p@ss%%41\n"
    );
    home.write("config/configurations/config_default", settings);
    home.set("HTTPS_PROXY", "127.0.0.1:9").run(LIST).exits(0);

    assert_eq!((server.seen("/token").len(), server.seen("futureReservations").len()), (2, 2));
    let heads = heads.lock().unwrap();
    assert!(heads.iter().all(|head| head.starts_with("CONNECT api.test:443")));
    assert!(heads.last().unwrap().contains("Basic bWU6cEBzcyU0MQ=="), "{heads:?}");
}

#[test]
fn no_proxy_is_honoured() {
    let (server, authority) = Server::secure(google);
    let mut home = trusting(&authority, &on_localhost(&server));
    home.set("https_proxy", "http://127.0.0.1:9")
        .set("NO_PROXY", "example.test,localhost")
        .run(LIST)
        .exits(0);
}

#[test]
fn loopback_needs_no_certificates() {
    let server = Server::new(google);
    Sandbox::at(&server.address)
        .set("SSL_CERT_FILE", "missing")
        .set("SSL_CERT_DIR", "missing")
        .run(LIST)
        .exits(0);
}

#[test]
fn secrets_never_go_in_clear_text_beyond_loopback() {
    // The proxy is there so that even a broken guard would reach nothing but this test.
    let server = Server::new(google);
    let mut home = trusting("", "http://api.test");
    home.set("http_proxy", &server.address).run(LIST).exits(1).says("clear text to loopback only");
    home.set("CLOUDSDK_AUTH_ACCESS_TOKEN", "made-up")
        .run(LIST)
        .exits(1)
        .says("clear text to loopback only");
    assert_eq!(server.connections(), 0);
}
