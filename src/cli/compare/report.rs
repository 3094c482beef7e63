//! The ways side by side: their rows, why the others have none, and the exit status.

use super::Case;
use super::row::{Candidate, Way};
use crate::cli::output::{Output, footnote};
use crate::cli::search::quota_notes;
use crate::cli::search::spot::AI_ZONE;
use crate::cli::search::spot::command::lead;
use crate::context::Context;
use crate::domain::search::quota::Headroom;
use crate::domain::values::names::Zone;
use crate::error::{Error, Exit, Result};
use crate::render::markdown;
use crate::suggestion::Script;
use crate::ui::wrap;
use crate::workflow::search::quota::Reading;

/// Stands in for a command that would push the table off the screen.
const TOO_LONG: &str =
    "The first's command is long; --limit=1 --format='value(command)' prints it.";

/// What one way came to.
pub struct Finding {
    pub way: Way,
    /// Or why the way cannot serve. That is so only if there is no failure.
    pub best: std::result::Result<Candidate, String>,
    /// Why it could not be asked, or not in every place.
    pub failure: Option<Error>,
    /// The quota that keeps it from serving.
    pub lacks: Option<Headroom>,
}

impl Finding {
    pub fn new(
        way: Way,
        best: std::result::Result<Candidate, String>,
        failure: Option<Error>,
    ) -> Self {
        Self { way, best, failure, lacks: None }
    }

    pub fn none(way: Way, why: impl Into<String>) -> Self {
        Self::new(way, Err(why.into()), None)
    }
}

pub fn print(findings: [Finding; 4], reading: &Reading, output: &Output, case: &Case) -> Result {
    let Case { project, context, .. } = *case;
    let mut rows = Vec::new();
    let mut reasons = Vec::new();
    let mut failures = Vec::new();
    let mut lacking = Vec::new();
    for Finding { way, best, failure, lacks } in findings {
        lacking.extend(lacks);
        match best {
            Ok(candidate) => rows.push(candidate),
            Err(why) if failure.is_none() => reasons.push(format!("{way}: {why}")),
            Err(_) => {}
        }
        failures.extend(failure.map(|error| (way, in_one_line(error))));
    }
    let unasked =
        Error::failed("not every way could be asked, so there may be capacity").causes(failures);
    // Reserved VMs are billed anyway, so they stay first.
    rows.sort_by_key(|row| row.quota.bars_start() && row.way != Way::Reserved);
    let quotas = Vec::from_iter(rows.iter().map(|row| &row.quota).chain(&lacking));
    let shortages = quota_notes::short(&quotas, project, context);
    if rows.is_empty() && unasked.details.is_empty() {
        output.list([])?;
        return Err(Error::new(Exit::NoCapacity, "no way can serve this")
            .details(reasons)
            .details(shortages));
    } else if rows.is_empty() {
        return Err(unasked.details(reasons).details(shortages));
    }

    // These come first, so that they do not push the table off the screen.
    let warnings = Vec::from_iter(unasked.details.iter().map(|it| format!("could not ask {it}")));
    warnings.iter().for_each(|line| context.ui.warn(line));
    quota_notes::unknown(&quotas, reading, project).iter().for_each(|line| context.ui.note(line));

    let first = output.choose(&rows, |row| row.row(context)).first().copied();
    if output.is_markdown() {
        output.rows(rows.iter().map(|row| row.row(context)))?;
        let items = [reasons, warnings, vec![shortages.join(" ")]].concat();
        return output.text(&for_a_chat(&items, &rows, first, context));
    }
    let mut notes =
        Vec::from_iter(reasons.iter().flat_map(|reason| wrap("", reason)).chain(shortages));
    if rows.iter().any(|row| row.zone.as_ref().is_some_and(Zone::is_for_ai)) {
        notes.push(AI_ZONE.into());
    }
    // The table's heading and the shell's prompt take a line each.
    let height = context.ui.height().map(|height| height.max(24));
    let fits = |lines: usize| height.is_none_or(|height| rows.len() + lines + 2 <= height);
    if let Some(first) = first {
        if output.is_default {
            notes.extend(wrap("", &prices(&rows, context)));
            let command = command(first);
            if fits(notes.len() + command.len()) {
                notes.extend(command);
            } else {
                notes.push(TOO_LONG.into());
            }
        }
        let caveats = Vec::from_iter(first.script.note_lines());
        if fits(notes.len() + caveats.len()) {
            notes.extend(caveats);
        } else {
            caveats.iter().for_each(|line| context.ui.note(line));
        }
    }
    output.rows(rows.iter().map(|row| row.row(context)))?;
    notes.iter().for_each(|line| context.ui.note(line));
    Ok(())
}

fn in_one_line(error: Error) -> Error {
    let causes = Vec::from_iter(error.details.iter().map(|line| line.trim()));
    let message = [&[&*error.message][..], &causes].concat().join("; ");
    Error { message, ..error }
}

fn prices(rows: &[Candidate], context: &Context) -> String {
    let line = footnote(rows.iter().map(|row| &row.price), context);
    if rows.iter().any(|row| row.way == Way::Spot && row.cost.is_some()) {
        return format!("{} and Spot's latest.", line.trim_end_matches('.'));
    }
    line
}

fn command(first: &Candidate) -> Vec<String> {
    if first.script.commands.is_empty() {
        return Vec::new();
    }
    [vec![lead_for(first)], first.script.block()].concat()
}

fn lead_for(first: &Candidate) -> String {
    match first.way {
        Way::Calendar => "To book the first:".into(),
        _ => lead(first.obtainability, Some(&first.quota)).into(),
    }
}

/// What follows the table, for a reader who sees no standard error.
fn for_a_chat(
    items: &[String],
    rows: &[Candidate],
    first: Option<&Candidate>,
    context: &Context,
) -> String {
    let item = |text: &String| format!("- {}\n", markdown::escape(text));
    let items = String::from_iter(items.iter().filter(|text| !text.is_empty()).map(item));
    let demo = if context.settings.demo { " The capacity is simulated." } else { "" };
    let prices = format!("{}{demo}\n", markdown::escape(&prices(rows, context)));
    let command = first.map(|first| {
        if first.script.commands.is_empty() {
            fenced(&first.script)
        } else {
            format!("{}\n\n{}", lead_for(first), fenced(&first.script))
        }
    });
    let parts = [items, prices, command.unwrap_or_default()];
    String::from_iter(parts.iter().filter(|part| !part.is_empty()).map(|part| format!("\n{part}")))
}

fn fenced(script: &Script) -> String {
    let commands = script.block().into_iter().map(|line| line[2..].to_owned());
    format!("```sh\n{}\n```\n", Vec::from_iter(commands.chain(script.note_lines())).join("\n"))
}
