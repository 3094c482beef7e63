//! `completions`

use std::collections::{BTreeMap, BTreeSet};

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args, Command};
use clap_complete::Shell;

use super::Examples;
use crate::cli::output::unwritten;
use crate::context::Context;
use crate::domain::catalog::Catalog;
use crate::domain::values::problems::listed;
use crate::error::Result;

const EXAMPLES: &str = "\
Examples:
  gcap completions bash

Load it from your shell's start-up file:
  bash        source <(gcap completions bash)
  zsh         source <(gcap completions zsh)
  fish        gcap completions fish | source
  powershell  gcap completions powershell | Out-String | Invoke-Expression";

const POWERSHELL_CHOICE: &str = r#"
    $before = $commandElements.Where({ $_.Extent.EndOffset -lt $cursorPosition }, 'Last').Extent.Text
    $flag, $lead = if ($wordToComplete -match '^(--[^=]+)=') { $Matches[1, 0] } else { $before, '' }
    if ($values.ContainsKey($flag)) {
        $completions = $values[$flag].ForEach{ [CompletionResult]::new("$lead$_", $_, 'ParameterValue', $_) }
    }
"#;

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
        let mut script = String::from_utf8_lossy(&script).into_owned();
        if self.shell == Shell::PowerShell {
            let narrowing = "    $completions.Where{";
            script = script.replace(narrowing, &(powershell_values(&tree) + narrowing));
        }
        context.ui.print(&script).map_err(unwritten)
    }
}

/// clap's script for PowerShell completes flags, but not their values.
fn powershell_values(tree: &Command) -> String {
    let mut values = BTreeMap::<_, BTreeSet<_>>::new();
    let mut commands = vec![tree];
    while let Some(command) = commands.pop() {
        commands.extend(command.get_subcommands());
        for flag in command.get_arguments() {
            for (long, value) in flag
                .get_possible_values()
                .iter()
                .filter_map(|value| Some((flag.get_long()?, value)))
            {
                values.entry(long).or_default().insert(format!("'{}'", value.get_name()));
            }
        }
    }
    let entry = |(long, names)| format!("        '--{long}' = @({})\n", listed(names));
    let entries: String = values.into_iter().map(entry).collect();
    format!("    $values = @{{\n{entries}    }}\n{POWERSHELL_CHOICE}")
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
