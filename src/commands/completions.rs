//! `completions`

use std::collections::BTreeSet;

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;

use super::output::unwritten;
use crate::context::Context;
use crate::domain::limits::{self, OFFERINGS, Offering};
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
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut with_suggestions(super::whole_tree()),
            "gcap",
            &mut script,
        );
        context.ui.print(&String::from_utf8_lossy(&script)).map_err(unwritten)
    }
}

/// Offers the table's names for flags that take any name.
fn with_suggestions(command: Command) -> Command {
    let suggest = |flag: Arg| {
        let zones = OFFERINGS.iter().flat_map(Offering::zones);
        let names: BTreeSet<_> = match flag.get_long() {
            Some("zone" | "zones") => zones.collect(),
            Some("region" | "regions") => {
                zones.filter_map(|zone| Some(zone.rsplit_once('-')?.0)).collect()
            }
            Some("machine-type" | "machine-types") => limits::machine_types().collect(),
            _ => return flag,
        };
        flag.value_parser(PossibleValuesParser::new(names))
    };
    command.mut_args(suggest).mut_subcommands(with_suggestions)
}
