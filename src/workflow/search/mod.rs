//! Asks Google what is on offer, and buys nothing. `domain/search` holds the reasoning.
//!
//! - *Advice* is Google's API that says where and when capacity is free.
//! - A *need* is what the user looks for, and an *alternative* is any hardware that will do.
//! - A *count* is a number of VMs or TPU chips.
//! - *Work* is a need given in GPU or chip hours, which a larger count does in less time.
//! - A *window* is a start and an end, and an *offer* is a window for some hardware in one zone.
//! - A *stretch* is a time throughout which a count is free in a zone, often kept as an `Offer`.
//! - A *survey* is the series of questions to advice about one need. Its answers make a *market*.
//! - A *prospect* is the most that a question could show to be free, while the question is unasked.
//!
//! | File | Holds |
//! |---|---|
//! | [`survey`] | The sending of a survey's questions |
//! | [`windows`] | A survey for the windows that the policies allow, once or until there is one |
//! | [`supply`] | A survey for a plan, which asks only what could change the plan |
//! | [`near_misses`] | The offers to suggest when a need cannot be met |
//! | [`policy`] | The policies, as they narrow a need and judge its offers |
//! | [`spot_questions`] | What to ask about Spot capacity in each region |
//! | [`spot`] | The sending of those questions, and of the calls for history |
//! | [`shortlist`] | The rounds in which a comparison asks Spot advice |
//! | [`quota`] | The reading of a project's quota |
//! | [`regions`] | The list of the regions that a project can see |
//! | [`access`] | The calls by which `doctor` learns what the account may do |
//! | [`assumptions`] | The tests of `doctor --probe` |

pub mod access;
pub mod assumptions;
pub mod near_misses;
pub mod policy;
pub mod quota;
pub mod regions;
pub mod shortlist;
pub mod spot;
pub mod spot_questions;
pub mod supply;
pub mod survey;
pub mod windows;
