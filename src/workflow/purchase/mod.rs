//! Everything that spends money or gives it back, and the ledger that keeps count.
//!
//! `domain/purchase` defines booking, plan, part, entry, verdict and receipt. `cli/purchase` asks
//! for consent, and turns a receipt into an exit status. This folder adds these words:
//!
//! - A **run** is one gcap process. It may finish what an earlier run left.
//! - A **turn** is the time for which a run holds the project's lock. Runs that share a ledger
//!   never buy at once, so code within a turn need not ask who else is buying.
//! - A **look** reads Google and the ledger together. Its result is a **sight**, whose **gap** is
//!   what could not be read.
//! - A **setback** is why a run stops short. An **outage** is one that may pass with time, and a
//!   **loss** is one that rules a part out for certain.
//! - To **undo** a part is to cancel it because the rest of its plan is lost.
//!
//! | File | Job |
//! |---|---|
//! | [`turn`] | **Start here.** The sequence that buys a plan, and the four rules that it keeps |
//! | [`buyer`] | One run of `book` or `apply`, and its checks before it asks for consent |
//! | [`book`], [`apply`] | Choose or confirm the parts, get consent, and take a turn |
//! | [`planning`] | Finds the parts for `gcap plan`, and buys nothing |
//! | [`cancel`] | Cancels a booking first, and takes the lock afterwards |
//! | [`direct`] | Writes down gcloud's own `create`, `update`, `cancel` and `delete` |
//! | [`change`] | Sends one change to Google, and finds out what became of it |
//! | [`look`] | Takes a look, with or without the lock |
//! | [`surroundings`] | Reads the reservations, and the booking's name in other zones |
//! | [`record`] | Writes in the ledger outside a turn |
//! | [`billed`] | What a project is billed for, for commands that buy nothing |
//! | [`lookup`] | Finds one booking, for such commands |
//! | [`lock`], [`store`] | The lock, and the folder and buckets that hold the ledger |
//! | [`setback`] | Why a run stops short |
//! | [`unavailable`] | Why a look has a gap, or the lock or the ledger cannot be used |

pub mod apply;
pub mod billed;
pub mod book;
pub mod buyer;
pub mod cancel;
pub mod change;
pub mod direct;
mod lock;
pub mod look;
pub mod lookup;
pub mod planning;
mod record;
pub mod setback;
pub mod store;
mod surroundings;
mod turn;
pub mod unavailable;

use std::time::Duration;

pub type Receipt = crate::domain::purchase::receipt::Receipt<setback::Setback>;

/// How far a read is taken to lag behind a write, where nothing proves that the write was made. It
/// also bounds calls that must not take the whole timeout, such as the release of the lock.
const LONGEST_LAG: Duration = Duration::from_secs(30);
/// How long to wait for an answer of Google's that a run can do without.
const GLANCE: Duration = Duration::from_secs(5);
/// How long a command waits for the ledger if it can do without.
const MOMENT: Duration = Duration::from_secs(3);
