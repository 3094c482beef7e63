//! `emulator`

use std::net::Ipv4Addr;
use std::path::PathBuf;

use clap::Args;
use tokio::net::TcpListener;

use super::Examples;
use crate::cli::output::unwritten;
use crate::context::Context;
use crate::emulator::{self, PROJECT, Scenario};
use crate::error::{Error, Result};
use crate::yaml_file;

const EXAMPLES: &str = "\
Examples:
  gcap emulator

It prints the variables that point gcap or gcloud at it, and serves until it is
stopped. Its capacity is made up.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Emulator {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
    /// A YAML file with the inventory, requests, faults and starting time [default: the demo's]
    #[arg(long, value_name = "FILE")]
    scenario: Option<PathBuf>,
}

impl Emulator {
    pub fn run(self, context: &Context) -> Result {
        let scenario = match &self.scenario {
            Some(path) => {
                let read = yaml_file::read::<Option<Scenario>>(path);
                let bad = |why| {
                    Error::usage(format!("cannot use the scenario {}: {why}", path.display()))
                };
                read.map_err(bad)?.0.unwrap_or_default()
            }
            None => Scenario::demo(),
        };
        context.online.runtime()?.block_on(async {
            let port = self.port.unwrap_or_default();
            let busy = |why| {
                Error::failed(format!("cannot listen on port {port}: {why}"))
                    .hint("--port=0 takes a free one")
            };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(busy)?;
            let address = listener.local_addr().map_err(busy)?;
            let emulator = emulator::Emulator::new(scenario, &context.clock);
            let variables = format!(
                "export CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE=http://{address}/compute/beta/\n\
                 export CLOUDSDK_AUTH_ACCESS_TOKEN=emulator-token\n\
                 export CLOUDSDK_CORE_PROJECT={PROJECT}\n\
                 export GCAP_EMULATOR=1\n\
                 export CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=http://{address}/storage/v1/\n\
                 export CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDRESOURCEMANAGER=http://{address}/\n\
                 export CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDQUOTAS=http://{address}/\n"
            );
            context.ui.print(&variables).map_err(unwritten)?;
            context.ui.note(format!("Serving made-up capacity on {address}. Ctrl-C stops it."));
            emulator::serve(emulator, listener).await
        })
    }
}
