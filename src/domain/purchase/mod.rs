//! What is bought, and whether it may be. `workflow/purchase` acts on these.
//!
//! Google knows requests, and a user knows a booking. In the order in which a run meets them:
//!
//! | Word | Meaning | In |
//! |---|---|---|
//! | Booking | All that was ever bought under one name | [`booking`] |
//! | Plan, part | The exact requests that a run is out to hold | [`plan`], [`plan_file`] |
//! | Purchase | The parts of one plan, once they are bought. `--again` gives a booking another | [`mark`] |
//! | Mark | The end of a description, which says whose the request is | [`mark`] |
//! | Ledger, entry | What gcap has done in a project, a request at a time | [`ledger`], [`entry`] |
//! | Open | Said of an entry whose insert or cancel may still be on its way | [`entry`] |
//! | Held | Said of a request that Google has shown and bills, and of a plan whose parts all are | [`entry`] |
//! | Holdings | Google's requests and the ledger together, at one moment | [`holdings`] |
//! | Verdict | Whether a plan is held, may be bought, or must stop | [`verdict`], [`rerun`] |
//! | Receipt | What is true of each part when the run ends | [`receipt`] |

pub mod booking;
pub mod claim;
pub mod entry;
pub mod holdings;
pub mod ledger;
pub mod mark;
pub mod plan;
pub mod plan_file;
pub mod receipt;
pub mod rerun;
pub mod verdict;
