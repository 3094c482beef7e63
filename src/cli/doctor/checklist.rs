//! The rows of `doctor`, and the warnings and the error that they come to.

use crate::cli::output::row::row;
use crate::domain::search::assumptions::{Finding, Seen};
use crate::domain::values::problems::counted;
use crate::error::{Error, Result};
use crate::suggestion::Invocation;
use crate::ui::Ui;

row! {
    #[derive(Default)]
    pub struct Row<'a> {
        check: &'a str,
        /// `ok`, `FAILED`, `optional`, `unknown` or `unset`.
        status: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub assumed: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        value: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        origin: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    }
}

#[derive(Default)]
pub struct Checklist {
    pub rows: Vec<Row<'static>>,
    failures: Vec<(String, Error)>,
    warnings: Vec<String>,
}

impl Checklist {
    pub fn pass(&mut self, check: &'static str, value: &str, origin: &str) {
        let value = Some(value.into());
        let origin = Some(origin.into());
        self.rows.push(Row { check, status: "ok", value, origin, ..Row::default() });
    }

    pub fn fail(&mut self, check: &'static str, error: Error) {
        let problem = Some(error.message.clone());
        self.rows.push(Row { check, status: "FAILED", problem, ..Row::default() });
        self.failures.push((check.into(), error));
    }

    /// Something that booking can do without.
    pub fn miss(&mut self, check: &'static str, purpose: &str, error: Error) {
        let Error { message, hints, .. } = error;
        let remedy = hints
            .first()
            .map(|hint| format!("; {}", hint.spell(&Invocation::default())))
            .unwrap_or_default();
        self.warnings.push(format!("{check} (optional, {purpose}): {message}{remedy}"));
        self.rows.push(Row { check, status: "optional", problem: Some(message), ..Row::default() });
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// Each check gets a row, and all of them share one warning.
    pub fn unknown(&mut self, checks: &[&'static str], why: String) {
        let verb = if checks.len() == 1 { "is" } else { "are" };
        self.warnings.push(format!("{} {verb} unknown: {why}", checks.join(" and ")));
        for check in checks {
            let problem = Some(why.clone());
            self.rows.push(Row { check, status: "unknown", problem, ..Row::default() });
        }
    }

    /// `need` is the error where a run cannot do without it.
    pub fn unset(&mut self, check: &'static str, need: Option<Error>) {
        self.rows.push(Row { check, status: "unset", ..Row::default() });
        self.failures.extend(need.map(|error| (check.into(), error)));
    }

    pub fn find(&mut self, Finding { assumption, seen }: Finding) {
        let (status, seen, problem) = match seen {
            Seen::Holds(seen) => ("ok", seen, None),
            Seen::Untested(why) => ("unknown", why, None),
            Seen::Broken(seen) => {
                let problem = format!("{seen}, so {}", assumption.stakes());
                let error = Error::failed(&problem)
                    .hint("please report this, with the file that --record=FILE writes");
                self.failures
                    .push((format!("gcap assumes that {}", assumption.statement()), error));
                ("FAILED", seen, Some(problem))
            }
        };
        let check = assumption.name();
        let assumed = Some(assumption.statement());
        self.rows.push(Row { check, status, assumed, value: Some(seen), origin: None, problem });
    }

    pub fn close(self, ui: &Ui) -> Result {
        self.warnings.iter().for_each(|warning| ui.warn(warning));
        if self.failures.is_empty() {
            return Ok(());
        }
        let message = format!("{} failed", counted(self.failures.len(), "check"));
        Err(Error::failed(message).causes(self.failures))
    }
}
