//! What to say about a command line that clap refuses.

use clap::Subcommand;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::advice::Advice;
use super::argv::{Prepared, command_places};
use super::reservations::Reservations;
use super::{Command, output};
use crate::error::{Error, Result};
use crate::ui::{Ui, escape};

/// The groups of gcloud that scripts use beside `compute`.
const GCLOUD_GROUPS: [&str; 16] = [
    "ai",
    "alpha",
    "artifacts",
    "auth",
    "beta",
    "billing",
    "components",
    "config",
    "container",
    "iam",
    "info",
    "init",
    "logging",
    "projects",
    "services",
    "storage",
];

/// Prints the help that was asked for, or turns clap's complaint into an error of ours.
pub fn explain(mut error: clap::Error, line: &Prepared, ui: &Ui) -> Result {
    if !error.use_stderr() {
        return ui.print_help(&error.render()).map_err(output::unwritten);
    }
    let pointed = match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::InvalidSubcommand, _) => misplaced_command(line),
        (ErrorKind::UnknownArgument, Some(ContextValue::String(flag))) => format_flag(flag),
        _ => None,
    };
    if let Some(error) = pointed {
        return Err(error);
    }
    for (kind, value) in
        error.context().map(|(kind, value)| (kind, value.clone())).collect::<Vec<_>>()
    {
        if let ContextValue::String(typed) = value {
            error.insert(kind, ContextValue::String(escape(&typed, &[])));
        }
    }
    let text = error.render().to_string();
    let text = match error.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            format!("a command is needed\n\n{text}")
        }
        _ => text.trim_start_matches("error: ").into(),
    };
    let (message, rest) = text.split_once('\n').unwrap_or((&text, ""));
    Err(Error::usage(message).details(rest.lines()))
}

/// A command that is gcloud's, or that gcap has in a group.
fn misplaced_command(Prepared { words, track }: &Prepared) -> Option<Error> {
    let typed = &words[1..];
    let first = command_places(typed).next()?;
    let command = &*typed[first];
    let elsewhere = |group| {
        let error = Error::usage(format!("`{command}` is under `{group}`"));
        let error = error.hint(format!("run `gcap {group} {command}`"));
        match command {
            "list" | "describe" => error.hint("`gcap status` adds costs, use and deadlines"),
            "cancel" | "delete" => error.hint("`gcap status NAME` prints the whole command"),
            "create" => error.hint("`gcap book` finds a window, and creates the request for it"),
            _ => error,
        }
    };
    if Command::has_subcommand(command) {
        None
    } else if Reservations::has_subcommand(command) {
        Some(elsewhere("future-reservations"))
    } else if Advice::has_subcommand(command) {
        Some(elsewhere("advice"))
    } else if is_gclouds(command, track) {
        // Flags are left out, since a value may be a secret.
        let rest = typed[first..].iter().take_while(|word| !word.starts_with('-')).take(3);
        let line = Vec::from_iter(track.iter().chain(rest).map(String::as_str)).join(" ");
        let hint = "gcap has gcloud's `compute advice` and `compute future-reservations`; \
                    linked as `gcloud`, it hands the rest on";
        Some(Error::usage(format!("`gcloud {line}` is gcloud's command, not gcap's")).hint(hint))
    } else {
        None
    }
}

fn is_gclouds(command: &str, track: &[String]) -> bool {
    let is_like = |group| strsim::osa_distance(command, group) <= 2;
    let is_typo = is_like("advice") || is_like("future-reservations");
    GCLOUD_GROUPS.contains(&command) || !(track.is_empty() || is_typo)
}

/// `--json` and its like, as other tools have them.
fn format_flag(flag: &str) -> Option<Error> {
    let format = match flag {
        "--json" | "--output" | "-o" => "json",
        "--yaml" => "yaml",
        "--csv" => "'csv(KEY,...)'",
        _ => return None,
    };
    Some(Error::usage(format!("there is no {flag}")).hint(format!("write --format={format}")))
}
