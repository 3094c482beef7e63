//! What to say about a command line that clap refuses.

use clap::Subcommand;
use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::advice::Advice;
use super::reservations::Reservations;
use super::{Command, HELP_WIDTH, whole_tree};
use crate::cli::argv::{Prepared, command_places, value_of};
use crate::cli::flags::global;
use crate::cli::output;
use crate::error::{Error, Hint, Result};
use crate::suggestion::Invocation;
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
        let flag = line
            .words
            .iter()
            .find(|word| ["-h", "--help", "-V", "--version"].contains(&word.as_str()));
        let help =
            if flag.is_some_and(|it| it == "-h") { short_help(line, ui) } else { error.render() };
        return ui.print_help(&help).map_err(output::unwritten);
    }
    let project = value_of(&line.words, "--project").map(|it| ("project", it.into()));
    let demo = line.words.iter().any(|word| word == "--demo");
    let invocation = Invocation { demo, flags: Vec::from_iter(project), lock: None };
    let pointed = match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::InvalidSubcommand, _) => misplaced_command(line, &invocation),
        (ErrorKind::UnknownArgument, Some(ContextValue::String(flag))) => format_flag(flag),
        _ => None,
    };
    if let Some(error) = pointed {
        return Err(error.spelled(&invocation, ""));
    }
    for (kind, value) in
        error.context().map(|(kind, value)| (kind, value.clone())).collect::<Vec<_>>()
    {
        if let ContextValue::String(typed) = value {
            error.insert(kind, ContextValue::String(escape(&typed, &[])));
        }
    }
    if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        let help = short_help(line, ui).to_string();
        return Err(Error::usage("a command is needed").details([""]).details(help.lines()));
    }
    // clap's first paragraph is the complaint. The rest is its usage line and its own hints.
    let text = error.render().to_string();
    let mut complaint = text.trim_start_matches("error: ").lines().take_while(|it| !it.is_empty());
    let message = complaint.next().unwrap_or_default();
    Err(Error::usage(message).details(complaint.map(str::trim)).hint(help_hint(line)))
}

fn help_hint(line: &Prepared) -> String {
    let command = typed_command(line);
    let name = command.get_bin_name().unwrap_or("gcap");
    let listed = if command.has_subcommands() { "commands" } else { "flags" };
    format!("`{name} -h` lists the {listed}")
}

/// The deepest command that the line names.
fn typed_command(Prepared { words, .. }: &Prepared) -> clap::Command {
    let mut command = whole_tree();
    let typed = &words[1..];
    for at in command_places(typed) {
        let Some(below) = command.find_subcommand(&typed[at]) else { break };
        command = below.clone();
    }
    command
}

/// The help with one line for the global flags. clap's own short help would double the long one,
/// by giving each flag there three lines.
fn short_help(line: &Prepared, ui: &Ui) -> StyledStr {
    let command = typed_command(line);
    let globals = "Global flags: --project, --format, --demo, --dry-run; --help shows them all.";
    let ending = format!("{globals}\n\n{}", command.get_after_help().cloned().unwrap_or_default());
    let is_global = |flag: &clap::Arg| flag.get_help_heading() == Some(global::HEADING);
    let command = command.mut_args(|flag| if is_global(&flag) { flag.hide(true) } else { flag });
    let width = ui.width().unwrap_or(HELP_WIDTH).min(HELP_WIDTH);
    command.after_help(ending).term_width(width).render_help()
}

/// A command that is gcloud's, or that gcap has in a group.
fn misplaced_command(
    Prepared { words, track }: &Prepared,
    invocation: &Invocation,
) -> Option<Error> {
    let typed = &words[1..];
    let first = command_places(typed).next()?;
    let command = &*typed[first];
    let elsewhere = |group| {
        let error = Error::usage(format!("`{command}` is under `{group}`"));
        let error =
            error.hint(format!("run `{}`", invocation.command(&format!("{group} {command}"))));
        match command {
            "list" | "describe" => error.hint(Hint::Run("status", "adds costs, use and deadlines")),
            "delete" => error.hint(Hint::Run("cancel NAME", "releases a booking, and asks first")),
            "create" => error.hint(Hint::Run("book", "finds a window, and creates the request")),
            _ => error,
        }
    };
    if Command::has_subcommand(command) {
        None
    } else if Reservations::has_subcommand(command) {
        Some(elsewhere("future-reservations"))
    } else if Advice::has_subcommand(command) {
        Some(elsewhere("advice"))
    } else if GCLOUD_GROUPS.contains(&command) || !track.is_empty() {
        // Flags are left out, since a value may be a secret.
        let rest = typed[first..].iter().take_while(|word| !word.starts_with('-')).take(3);
        let line = Vec::from_iter(track.iter().chain(rest).map(String::as_str)).join(" ");
        let hint = "gcap has gcloud's `compute advice` and `compute future-reservations`; \
                    linked as `gcloud`, it hands the rest on";
        Some(Error::usage(format!("gcap does not have `gcloud {line}`")).hint(hint))
    } else {
        None
    }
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
