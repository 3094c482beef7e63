//! Which proxy a request goes through: gcloud's properties win over the usual variables.

use reqwest::{NoProxy, Proxy, Url};

use super::{Channel, is_loopback, root_cause};
use crate::config::Config;

pub fn choose(config: &Config, channel: Channel) -> Result<Option<Proxy>, String> {
    let variable =
        |name: &str| config.variable(name).or_else(|| config.variable(&name.to_uppercase()));
    let name = match channel {
        Channel::Secure => "https_proxy",
        Channel::Loopback => "http_proxy",
        Channel::Direct => return Ok(None),
    };
    let (url, exempt) = if let Some(url) = from_properties(config)? {
        (url, None)
    } else if let Some(text) = variable(name).or_else(|| variable("all_proxy")) {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{text}").parse();
        let url = url.map_err(|why| format!("{name} or all_proxy is not a URL: {why}"))?;
        (url, variable("no_proxy").and_then(NoProxy::from_string))
    } else {
        return Ok(None);
    };
    // A proxy elsewhere would see the token, and has a loopback of its own.
    if matches!(channel, Channel::Loopback) && !is_loopback(&url) {
        return Ok(None);
    }
    let proxy = Proxy::all(url).map_err(|error| root_cause(&error))?;
    Ok(Some(proxy.no_proxy(exempt)))
}

fn from_properties(config: &Config) -> Result<Option<Url>, String> {
    let parts = ["proxy/type", "proxy/address", "proxy/port"].map(|p| config.value(p));
    let (kind, address, port) = match parts {
        [None, None, None] => return Ok(None),
        [Some(kind), Some(address), Some(port)] => (kind, address, port),
        _ => return Err("set all of proxy/type, proxy/address and proxy/port, or none".into()),
    };
    let resolves = config.switch("proxy/rdns").map_err(|error| error.to_string())?;
    let scheme = match (kind.to_lowercase().as_str(), resolves.unwrap_or(true)) {
        ("http" | "http_no_tunnel", _) => "http",
        ("socks4", false) => "socks4",
        ("socks4", true) => "socks4a",
        ("socks5", false) => "socks5",
        ("socks5", true) => "socks5h",
        _ => return Err("proxy/type must be http, http_no_tunnel, socks4 or socks5".into()),
    };
    let mut url = Url::parse(&format!("{scheme}://{address}:{port}"))
        .map_err(|why| format!("proxy/address and proxy/port name no host: {why}"))?;
    // The setters escape everything but the percent sign.
    let literal = |property| Some(config.value(property)?.replace('%', "%25"));
    url.set_username(&literal("proxy/username").unwrap_or_default())
        .and_then(|()| url.set_password(literal("proxy/password").as_deref()))
        .map_err(|()| "proxy/address names no host")?;
    Ok(Some(url))
}
