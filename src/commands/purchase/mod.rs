//! What the commands that spend on a plan share: asking for consent, and reporting the outcome.

pub mod consent;
pub mod report;
