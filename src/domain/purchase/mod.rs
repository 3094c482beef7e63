//! What is bought, and whether it may be. `workflow/purchase` acts on the values defined here.
//!
//! Google knows requests, and a user knows a booking. In the order in which a run meets them:
//!
//! | File | Holds |
//! |---|---|
//! | [`booking`] | A **booking** is all that was ever bought under one name |
//! | [`plan`] | A **plan** lists the exact requests, its **parts**, that a run is out to hold |
//! | [`plan_file`] | A plan as a file for review, and the checks on reading one |
//! | [`mark`] | A **mark** ends a request's description, and says whose the request is |
//! | [`ledger`] | The **ledger** records what gcap has done in a project |
//! | [`entry`] | An **entry** is the ledger's record of one request |
//! | [`holdings`] | **Holdings** are Google's requests and the ledger together, at one moment |
//! | [`neighbours`] | What else the project holds on the same days, or under the same reservation |
//! | [`follow_on`] | A **follow-on** starts where a window ends |
//! | [`rerun`] | Whether a booking already meets the search, or **need**, of a `book` |
//! | [`verdict`] | A **verdict** says whether a plan is held, may be bought, or must stop |
//! | [`receipt`] | A **receipt** says what is true of each part when the run ends |
//!
//! - A **purchase** is the parts of one plan, once bought. `--again` gives a booking another.
//! - A **look** reads the holdings. Google **shows** a request when a list or a read returns it.
//! - A request is **live** until it has **ended**: it is cancelled, declined, failed or over.
//! - A request is **billed** if its window is paid for, or will be unless it is cancelled.
//! - A request is **held** if Google has shown it and bills it, and a plan if all its parts are.
//! - A request is **unconfirmed** if it may be live, but only the ledger knows of it.
//! - A run **undoes** a part that it bought by cancelling it, when another part cannot be had.
//! - A live request is **in doubt** while it is unconfirmed, undecided or being undone.
//! - An entry is **open** while its **insert** (the call that buys) or cancel may be on its way.

pub mod booking;
#[cfg(test)]
mod cases;
pub mod entry;
pub mod follow_on;
pub mod holdings;
pub mod ledger;
pub mod mark;
pub mod neighbours;
pub mod plan;
pub mod plan_file;
pub mod receipt;
pub mod rerun;
pub mod verdict;
