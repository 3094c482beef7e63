//! The ways side by side: their rows, what is said around them, and the exit status.

use super::row::Row;
use super::{command, failures, words};
use crate::cli::output::Output;
use crate::cli::search::offers::misses;
use crate::cli::search::quota_notes;
use crate::cli::search::spot::AI_ZONE;
use crate::context::Context;
use crate::domain::compare::{Candidate, Case, Comparison, Lack, Way};
use crate::error::{Error, Exit, Result};
use crate::render::markdown;
use crate::suggestion::Script;
use crate::ui::wrap;
use crate::workflow::compare::Replies;
use crate::workflow::search::survey::Market;

/// Stands in for a command that would push the table off the screen.
const TOO_LONG: &str =
    "The first's command is long; --limit=1 --format='value(command)' prints it.";
const CATALOG_ONLY: &str = "without compute.regions.list, only the catalog's regions were asked";
const ASK_AGAIN: &str =
    "ask again on that day without --start-after, for the ways that act at once";

pub struct Report<'a> {
    pub comparison: Comparison,
    pub replies: &'a Replies,
    /// The policy's refusal, if it has left no place in which to pay for anything.
    pub forbidden: Option<Error>,
    pub case: Case<'a>,
    pub output: &'a Output<'a>,
    pub context: &'a Context,
}

impl Report<'_> {
    pub fn print(self) -> Result {
        let Self { replies, case, output, context, .. } = self;
        let failures = failures::of(&self.comparison, replies, case);
        let mut remarks = self.reasons(&failures);
        remarks.extend(self.candidates().filter_map(|it| words::small_print(it, case)));
        let unasked = Error::failed("not every way could be asked, so there may be capacity")
            .causes(failures);
        let quotas = Vec::from_iter(self.candidates().map(|it| &it.quota));
        let shortages = quota_notes::short(&quotas, case.project, context);

        if self.comparison.rows.is_empty() {
            if let Some(forbidden) = self.forbidden {
                return Err(forbidden);
            } else if !unasked.details.is_empty() {
                return Err(unasked.details(remarks).details(shortages));
            }
            output.list([])?;
            let mut error = Error::new(Exit::NoCapacity, "no way can serve this");
            let mut lacks = self.comparison.lacks.iter();
            let later = lacks.any(|(_, lack)| matches!(lack, Lack::NotNow)).then_some(ASK_AGAIN);
            error = error.details(remarks).details(shortages).hints(later);
            if replies.is_catalog_only {
                // Fewer regions are asked for a window than about Spot.
                let asked = replies.market.as_ref().map(Market::asked);
                error = misses::only_asked(error, asked.unwrap_or(&replies.spot.questions.regions));
            }
            return Err(error);
        }

        // These come first, so that they do not push the table off the screen.
        let mut warnings =
            Vec::from_iter(unasked.details.iter().map(|it| format!("could not ask {it}")));
        if replies.is_catalog_only {
            warnings.push(CATALOG_ONLY.into());
        }
        warnings.iter().for_each(|line| context.ui.warn(line));
        self.say(&quota_notes::unknown(&quotas, &replies.spot.reading, case.project));
        if output.is_markdown() {
            self.print_for_a_chat(&[remarks, warnings, vec![shortages.join(" ")]].concat())
        } else {
            self.print_table(&remarks, shortages)
        }
    }

    /// Why each way has no row. That is not known of a way that could not be asked everywhere.
    fn reasons(&self, failures: &[(Way, Error)]) -> Vec<String> {
        if let Some(forbidden) = &self.forbidden {
            return vec![format!("the other ways: {}", forbidden.message)];
        }
        let lacks = self.comparison.lacks.iter();
        let certain = lacks.filter(|(way, _)| failures.iter().all(|(failed, _)| failed != way));
        certain.map(|(way, lack)| words::why_none(*way, lack, self.case, self.context)).collect()
    }

    /// The rows, and what would be one if it had the quota.
    fn candidates(&self) -> impl Iterator<Item = &Candidate> {
        let barred = self.comparison.lacks.iter().filter_map(|(_, lack)| match lack {
            Lack::NoQuota(candidate) => Some(&**candidate),
            _ => None,
        });
        self.comparison.rows.iter().chain(barred)
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.comparison.rows.iter().map(|row| Row::new(row, self.case, self.context))
    }

    /// The first row that is shown, with its script.
    fn first(&self) -> Option<(&Candidate, Script)> {
        let Self { case, context, .. } = *self;
        let shown = self.output.choose(&self.comparison.rows, |row| Row::new(row, case, context));
        shown.first().map(|first| (*first, command::script(first, case, context)))
    }

    /// There is nothing to say if the user has put another row in the place of `first`.
    fn why(&self, first: &Candidate) -> Option<String> {
        let Comparison { rows, ground, .. } = &self.comparison;
        if first.way() == rows[0].way() { Some(words::why_first(rows, (*ground)?)) } else { None }
    }

    fn print_table(&self, remarks: &[String], mut shortages: Vec<String>) -> Result {
        let Self { output, context, .. } = *self;
        let rows = &self.comparison.rows;
        let mut remarks = Vec::from_iter(remarks.iter().flat_map(|remark| wrap("", remark)));
        if rows.iter().any(Candidate::is_in_ai_zone) {
            remarks.push(AI_ZONE.into());
        }
        let mut room = output.lines_below(self.rows())?.unwrap_or(usize::MAX);
        let (mut prices, mut advice, mut caveats) = (Vec::new(), Vec::new(), Vec::new());
        if let Some((first, script)) = self.first() {
            if output.is_default {
                prices = wrap("", &words::prices(rows, context));
                advice.extend(self.why(first));
                let command = script.under(command::lead(first, self.case.now));
                let fits = advice.len() + command.len() <= room;
                advice.extend(if fits { command } else { vec![TOO_LONG.into()] });
            }
            caveats.extend(script.notes.iter().map(|it| it.lines().map(Into::into).collect()));
        }

        // What does not fit under the table goes above it. The earlier of these matter more.
        room = room.saturating_sub(advice.len());
        for lines in [&mut prices, &mut remarks, &mut shortages].into_iter().chain(&mut caveats) {
            match room.checked_sub(lines.len()) {
                Some(left) => room = left,
                None => self.say(&std::mem::take(lines)),
            }
        }
        output.rows(self.rows())?;
        self.say(&[remarks, shortages, prices, advice, caveats.concat()].concat());
        Ok(())
    }

    /// A reader there sees no standard error, so the table is followed by all that matters.
    fn print_for_a_chat(&self, items: &[String]) -> Result {
        let items = items.iter().filter(|text| !text.is_empty());
        let mut parts =
            vec![String::from_iter(items.map(|text| format!("- {}\n", markdown::escape(text))))];
        let prices = words::prices(&self.comparison.rows, self.context);
        let demo = if self.context.settings.demo { " The capacity is simulated." } else { "" };
        parts.push(format!("{}{demo}\n", markdown::escape(&prices)));
        if let Some((first, script)) = self.first() {
            parts.extend(self.why(first).map(|why| markdown::escape(&why) + "\n"));
            if !script.commands.is_empty() {
                parts.push(format!("{}\n", command::lead(first, self.case.now)));
            }
            parts.push(fenced(&script));
        }
        self.output.rows(self.rows())?;
        let parts = parts.iter().filter(|part| !part.is_empty());
        self.output.text(&String::from_iter(parts.map(|part| format!("\n{part}"))))
    }

    fn say(&self, lines: &[String]) {
        lines.iter().for_each(|line| self.context.ui.note(line));
    }
}

fn fenced(script: &Script) -> String {
    let commands = script.block().into_iter().map(|line| line[2..].to_owned());
    format!("```sh\n{}\n```\n", Vec::from_iter(commands.chain(script.note_lines())).join("\n"))
}
