//! What the commands that spend on a plan share: the review, the consent, the receipt and the
//! closing words.

pub mod cancellation;
pub mod change;
pub mod closing;
pub mod consent;
pub mod plan_report;
pub mod receipt;
pub mod review;
