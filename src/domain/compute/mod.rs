//! Compute Engine's own things, as gcap's rules see them: requests, reservations and advice.
//!
//! A **request** is what Google calls a future reservation: it asks for VMs or TPU chips in one
//! zone for a **window**, from a start to an end. Google fulfils a request by making
//! **reservations**, on which VMs run. In **calendar mode** a request cannot be changed, and Google
//! gives **advice** on which window is free. Outside calendar mode a request can be changed, and
//! has a **lock time**, after which it cannot be cancelled.
//!
//! A request's **state** is Google's word for how far the request has got, and its **stage** is
//! gcap's reading of that word. A request is **live** unless it is cancelled, declined, wholly
//! failed or past its end. A **draft** is a request that gcap has yet to send, except in
//! [`request::Stage::Draft`], where Google has the request but it is not submitted for approval.
//!
//! | File | Holds |
//! |---|---|
//! | [`advice`] | A question for advice, its check, and Google's answer |
//! | [`draft`] | A request before it is sent, and the check that it must pass |
//! | [`request`] | A request that exists: its stage, its deadline to cancel, and what is billed |
//! | [`difference`] | The ways in which a request can differ from what was asked for |
//! | [`amendment`] | A change to a request, and whether the change commits to more |
//! | [`reservation`] | A reservation, how much of it is in use, and a change to who may use it |
//! | [`sharing`] | The projects that something is shared with, each known by ID or by number |

pub mod advice;
pub mod amendment;
pub mod difference;
pub mod draft;
pub mod request;
pub mod reservation;
pub mod sharing;
