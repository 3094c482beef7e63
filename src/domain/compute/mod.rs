//! Google's own things: requests, reservations and advice.

pub mod advice;
pub mod amendment;
pub mod difference;
pub mod draft;
pub mod request;
pub mod reservation;
pub mod sharing;
