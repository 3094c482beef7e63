//! What a project has reserved, and what that costs. `workflow/fleet` reads it from Google.
//!
//! A request (Google's future reservation) asks for VMs or TPU chips over a window of time. Google
//! delivers them in reservations, on which VMs run. A calendar request is one in calendar mode.
//!
//! - The **fleet** is all the requests and reservations of some projects.
//! - A **capacity** is one row of the fleet: a request with its shares, or a standing reservation.
//! - A **share** is the part of a reservation that counts for one request.
//! - A **standing** reservation is one, or the rest of one, that no live request accounts for.
//! - A request is **live** unless it is cancelled, declined, failed or past the end of its window.
//! - Capacity is **delivered** once VMs can run on it, and **idle** while it is usable but unused.
//! - The **deadline** is the last moment to cancel a request.
//! - A cost is **cancellable** while its request can be cancelled, and **locked** otherwise.
//!
//! | File | Holds |
//! |---|---|
//! | [`status`] | One request at one moment: its stage, its cost and what can be done with it |
//! | [`capacity`] | The rows of the fleet, and how reservations are shared out among requests |
//! | [`idle`] | The idle capacity that could serve what a user asks for |
//! | [`spend`] | The cost of the fleet, by project and month |

pub mod capacity;
pub mod idle;
pub mod spend;
pub mod status;
