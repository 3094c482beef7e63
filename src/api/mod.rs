//! The Compute beta API: a typed [`Call`] for each endpoint, and a [`Client`] that sends them.

mod advice;
mod bodies;
mod call;
mod client;
mod error;
mod operation;
mod pages;
mod permissions;
mod quotas;
mod recording;
mod refusal;
mod resource;
mod storage;
mod throttle;
mod transport;

pub use self::advice::Advice;
pub use self::call::{Call, Collection, Endpoint, Reply};
pub use self::client::{Allowance, Attempted, Client, Deadline, backoff};
pub use self::error::{Cause, Error};
pub use self::operation::Operation;
pub use self::pages::{Listing, Page};
pub use self::recording::Recording;
pub use self::refusal::{Ground, Refusal};
pub use self::resource::Resource;
pub use self::storage::{Bucket, Object};
pub use self::throttle::Throttle;
pub use self::transport::{Local, Log, Route, Transport};
