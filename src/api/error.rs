//! Why a call failed, and what that says about trying again.

use std::fmt;
use std::time::Duration;

use reqwest::StatusCode;

use super::{Ground, Refusal};
use crate::auth;
use crate::domain::search::survey::BadAnswer;
use crate::domain::values::names::last_segment;
use crate::http::Failure;

#[derive(Clone, Debug)]
pub struct Error {
    pub cause: Cause,
    pub attempts: usize,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error("{} (HTTP {})", .0.message, .0.status)]
    Google(Box<Refusal>),
    /// A reply that is not the API's own, such as a proxy's page or a redirect.
    #[error("the server answered HTTP {0}, which is not a reply of Google's API")]
    Foreign(StatusCode),
    #[error("the server's reply is unusable: {0}")]
    Garbled(String),
    #[error(transparent)]
    Network(#[from] Failure),
    #[error(transparent)]
    Auth(#[from] auth::Error),
    #[error("time ran out")]
    TimedOut,
    #[error("no answer came in {}s", .0.as_secs())]
    Hung(Duration),
    #[error("time ran out, after Google's rate limit had held calls back")]
    HeldBack,
    #[error("not asked, as the calls that were allowed had been made")]
    OutOfCalls,
}

impl Cause {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Google(refusal) => Some(refusal.status),
            Self::Foreign(status) => Some(status.as_u16()),
            _ => None,
        }
    }

    pub(super) fn is_rate_limit(&self) -> bool {
        let says_so = matches!(self, Self::Google(refusal) if refusal.ground == Ground::RateLimit);
        says_so || self.status() == Some(429)
    }

    /// Whether the same call might succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Google(_) | Self::Foreign(_) => {
                self.is_rate_limit() || matches!(self.status(), Some(408 | 499..))
            }
            Self::Garbled(_) | Self::TimedOut | Self::Hung(_) | Self::HeldBack => true,
            Self::OutOfCalls => false,
            Self::Network(failure) => failure.is_transient(),
            Self::Auth(error) => error.is_transient(),
        }
    }

    /// Whether the server may have acted on the attempt that ended so.
    pub(super) fn leaves_doubt(&self) -> bool {
        match self {
            // A 408 or a 499 says that somebody stopped waiting, not that the work stopped.
            Self::Google(_) | Self::Foreign(_) => {
                matches!(self.status(), Some(..400 | 408 | 499..))
            }
            Self::Garbled(_) | Self::Hung(_) => true,
            Self::Network(Failure::Lost(_) | Failure::TooLarge) => true,
            Self::Network(_) | Self::Auth(_) => false,
            Self::TimedOut | Self::HeldBack | Self::OutOfCalls => false,
        }
    }
}

impl Error {
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Cause::Google(refusal) = &self.cause { Some(refusal) } else { None }
    }

    /// Whether another question to the same place might be answered.
    pub fn is_about_the_question(&self) -> bool {
        self.refusal()
            .is_some_and(|refusal| refusal.status == 400 && !refusal.ground.holds_in_every_zone())
    }

    /// Whether the account is shut out of the region. That is an answer.
    pub fn is_closed_region(&self) -> bool {
        self.refusal().is_some_and(|refusal| refusal.ground == Ground::ClosedRegion)
    }

    /// The places that a refusal of Spot advice names as lacking the hardware. That is an answer.
    pub fn unoffered_in(&self) -> Option<Vec<&str>> {
        let message = &self.refusal().filter(|refusal| refusal.status == 400)?.message;
        let (_, rest) = message.split_once("not supported in locations: [")?;
        let places = rest.split(']').next()?.split(',');
        Some(places.map(|place| last_segment(place.trim().trim_matches(['\'', '"']))).collect())
    }

    /// Whether the API itself gave this status. A proxy's 404 says nothing about a resource.
    pub fn is(&self, status: u16) -> bool {
        self.refusal().is_some_and(|refusal| refusal.status == status)
    }

    /// Whether the caller may not make this call. A rate limit can be a 403 too.
    pub fn is_forbidden(&self) -> bool {
        self.is(403) && !self.cause.is_transient()
    }

    /// Whether the API refused the change itself, and not the caller.
    pub fn is_about_rules(&self) -> bool {
        [400, 409, 412].into_iter().any(|status| self.is(status))
    }

    pub fn garbled(why: impl Into<String>) -> Self {
        Self { cause: Cause::Garbled(why.into()), attempts: 1 }
    }
}

impl From<BadAnswer> for Error {
    fn from(answer: BadAnswer) -> Self {
        Self::garbled(answer.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.attempts {
            0 | 1 => write!(f, "{}", self.cause),
            attempts => write!(f, "{}, after {attempts} attempts", self.cause),
        }
    }
}
