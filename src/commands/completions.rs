//! `completions`

use std::collections::BTreeSet;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;

use super::Examples;
use crate::cli::output::unwritten;
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap completions bash

Load it from your shell's start-up file:
  bash        source <(gcap completions bash)
  zsh         source <(gcap completions zsh)
  fish        gcap completions fish | source
  powershell  gcap completions powershell | Out-String | Invoke-Expression";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result {
        let mut tree = with_suggestions(super::whole_tree(), context.catalog());
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut tree, "gcap", &mut script);
        context.ui.print(&String::from_utf8_lossy(&script)).map_err(unwritten)
    }
}

/// Offers the catalog's names for flags that take any name.
fn with_suggestions(command: Command, catalog: &Catalog) -> Command {
    let suggest = |flag: Arg| {
        let names: BTreeSet<String> = match flag.get_long() {
            Some("zone" | "zones") => catalog.all_zones().map(ToString::to_string).collect(),
            Some("region" | "regions") => {
                catalog.all_zones().map(|zone| zone.region().to_string()).collect()
            }
            Some("machine-type" | "machine-types") => {
                catalog.machine_types().map(Into::into).collect()
            }
            Some("gpu") => catalog.spot_gpu_names().into_iter().map(str::to_lowercase).collect(),
            Some("tpu-version") => {
                catalog.tpu_versions().into_iter().map(|version| version.name).collect()
            }
            _ => return flag,
        };
        // clap takes only static text, and the process ends once the script is printed.
        flag.value_parser(PossibleValuesParser::new(names.into_iter().map(|name| &*name.leak())))
    };
    command.mut_args(suggest).mut_subcommands(|below| with_suggestions(below, catalog))
}
