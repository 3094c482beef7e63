//! Everything that spends money or gives it back, and the ledger that keeps count.
//!
//! Runs take turns, under one lock for each project. A run may finish what an earlier one left, but
//! two never buy at once, so no code here asks who else is buying. `domain/purchase` defines the
//! words.
//!
//! Two things are left to `commands/purchase`: `consent` shows the terms and asks, and `closing`
//! turns a receipt into an exit status.
//!
//! | File | Job |
//! |---|---|
//! | [`turn`] | **Start here.** The sequence that buys a plan, and the four rules that it keeps |
//! | [`buyer`] | What a run does before it asks for consent: find out whether there is anything to buy |
//! | [`book`], [`apply`] | Choose or confirm the parts, get consent, and take a turn |
//! | [`cancel`] | Cancels first, and locks afterwards |
//! | [`direct`] | gcloud's `create`, `update` and `delete`, as far as they bear on a budget |
//! | [`look`] | Reads Google and the ledger together |
//! | [`lock`], [`store`] | The lock, and the folder and buckets that hold the ledger |
//! | [`setback`] | Why a run stops short |

pub mod apply;
pub mod billed;
pub mod book;
pub mod buyer;
pub mod cancel;
pub mod change;
pub mod direct;
mod lock;
pub mod look;
pub mod planning;
pub mod setback;
pub mod store;
mod turn;
pub mod unavailable;

pub type Receipt = crate::domain::purchase::receipt::Receipt<setback::Setback>;

/// How far a read is taken to lag behind a write, where nothing proves that the write was made.
const LONGEST_LAG: std::time::Duration = std::time::Duration::from_secs(30);
