//! Collects what is wrong with a request, so that all of it is reported at once.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

#[derive(Debug, PartialEq)]
pub struct Problem {
    /// The flag, with its value where that is at fault.
    pub flag: String,
    pub rule: String,
}

#[derive(Debug, Default)]
pub struct Problems {
    skip_table: bool,
    pub refusals: Vec<Problem>,
    pub warnings: Vec<Problem>,
    /// Whether any refusal rests on the limits table, which may be stale.
    pub by_table: bool,
}

impl Problems {
    pub fn new(skip_table: bool) -> Self {
        Self { skip_table, ..Self::default() }
    }

    /// A fault that no change on Google's side could excuse.
    pub fn refuse(&mut self, flag: impl Into<String>, rule: impl Into<String>) {
        add(&mut self.refusals, flag, rule);
    }

    /// A broken limit: a refusal, unless the table is being skipped.
    pub fn limit(&mut self, flag: impl Into<String>, rule: impl Into<String>) {
        if self.skip_table {
            self.warn(flag, rule);
        } else {
            self.by_table = true;
            self.refuse(flag, rule);
        }
    }

    pub fn warn(&mut self, flag: impl Into<String>, rule: impl Into<String>) {
        add(&mut self.warnings, flag, rule);
    }

    pub fn parse<T: FromStr<Err = String>>(&mut self, flag: &str, text: &str) -> Option<T> {
        text.parse().map_err(|rule| self.refuse(format!("{flag}={text}"), rule)).ok()
    }

    /// Keeps the order, and the first of any that repeat.
    pub fn parse_all<T>(&mut self, flag: &str, texts: &[String]) -> Vec<T>
    where
        T: FromStr<Err = String> + Clone + Ord,
    {
        let mut seen = BTreeSet::new();
        let parsed = texts.iter().filter_map(|text| self.parse::<T>(flag, text));
        parsed.filter(|value| seen.insert(value.clone())).collect()
    }

    pub fn has_refused(&self, flag: &str) -> bool {
        self.refusals.iter().any(|problem| problem.flag.starts_with(flag))
    }

    /// Lets `value` through only if nothing has been refused.
    pub fn pass<T>(&self, value: T) -> Option<T> {
        self.refusals.is_empty().then_some(value)
    }
}

fn add(problems: &mut Vec<Problem>, flag: impl Into<String>, rule: impl Into<String>) {
    let problem = Problem { flag: flag.into(), rule: rule.into() };
    // Rules that run once for each of several machine types find some faults again.
    if !problems.iter().rev().take(16).any(|known| *known == problem) {
        problems.push(problem);
    }
}

pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `1 region`, `2 regions`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
