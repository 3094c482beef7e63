//! Finds out whether this is a VM or a pod with an account and a project of its own.

use std::time::Duration;

use crate::config::{Config, read_text};
use crate::http::{Network, Response};

/// Attempts, and the time for each, with no sign of a server. Waiting would only delay the error.
const ON_THE_OFF_CHANCE: (u32, Duration) = (1, Duration::from_millis(800));
/// The same as gcloud has them. In a new GKE pod the server takes seconds to answer.
const WHERE_EXPECTED: (u32, Duration) = (4, Duration::from_secs(3));
const PAUSE: Duration = Duration::from_millis(750);

/// The URL of the default account, and the reply to a question about its address.
pub(super) async fn account(config: &Config, network: &Network) -> Option<(String, Response)> {
    let (url, reply) = ask(config, network, "instance/service-accounts/default/email").await?;
    Some((url.trim_end_matches("/email").into(), reply))
}

pub async fn project(config: &Config) -> Option<String> {
    let (_, reply) = ask(config, &Network::new(config.clone()), "project/project-id").await?;
    let is_googles = reply.status.is_success() && reply.headers.contains_key("Metadata-Flavor");
    String::from_utf8(reply.body).ok().filter(|_| is_googles)
}

async fn ask(config: &Config, network: &Network, path: &str) -> Option<(String, Response)> {
    let named = config.variable("GCE_METADATA_HOST");
    // The address, not the name: a DNS look-up cannot be cut short.
    let host = named.unwrap_or("169.254.169.254");
    let url = format!("http://{host}/computeMetadata/v1/{path}");
    let is_expected = config.variable("KUBERNETES_SERVICE_HOST").is_some()
        || (named.is_none() && has_googles_firmware());
    let (attempts, timeout) = if is_expected { WHERE_EXPECTED } else { ON_THE_OFF_CHANCE };

    let attempt = async || {
        let request = network.ask_metadata(&url).ok()?;
        network.send(request.header("Metadata-Flavor", "Google").timeout(timeout)).await.ok()
    };
    let mut reply = attempt().await;
    for _ in 1..attempts {
        if reply.as_ref().is_some_and(|reply| !matches!(reply.status.as_u16(), 429 | 500..)) {
            break;
        }
        tokio::time::sleep(PAUSE).await;
        reply = attempt().await;
    }
    // Other clouds answer at that address too.
    let reply = reply.filter(|it| named.is_some() || it.headers.contains_key("Metadata-Flavor"))?;
    Some((url, reply))
}

fn has_googles_firmware() -> bool {
    read_text("/sys/class/dmi/id/product_name".as_ref()).is_ok_and(|it| it.starts_with("Google"))
}
