//! A command's default table, and how it gives way on a narrow terminal.

use std::ops::Range;

/// Each column is written as in `--format=table(...)`.
///
/// Step 0 is the whole table. A table that is too wide goes on to step 1, step 2 and so on, until
/// it fits. Each column names the steps at which it is shown.
#[derive(Default)]
pub struct Table(Vec<(Range<u8>, String)>);

impl Table {
    pub fn always(self, column: &str) -> Self {
        self.during(0..u8::MAX, column)
    }

    pub fn before(self, step: u8, column: &str) -> Self {
        self.during(0..step, column)
    }

    /// For the short form of a column that is dropped at `step`.
    pub fn since(self, step: u8, column: &str) -> Self {
        self.during(step..u8::MAX, column)
    }

    pub fn during(mut self, steps: Range<u8>, column: &str) -> Self {
        self.0.push((steps, column.into()));
        self
    }

    pub(super) fn last_step(&self) -> u8 {
        self.0.iter().map(|(steps, _)| steps.end).filter(|end| *end < u8::MAX).max().unwrap_or(0)
    }

    /// The `--format` of the table at this step.
    pub(super) fn format(&self, step: u8) -> String {
        let shown = self.0.iter().filter(|(steps, _)| steps.contains(&step));
        format!("table({})", Vec::from_iter(shown.map(|(_, column)| &**column)).join(", "))
    }
}

/// A table that begins with these columns, which are always shown.
impl From<&str> for Table {
    fn from(columns: &str) -> Self {
        Self::default().always(columns)
    }
}
