//! Why a call failed, and what that says about trying again.

use std::fmt;

use reqwest::StatusCode;
use serde_json::Value;

use crate::auth;
use crate::domain::names::last_segment;
use crate::domain::survey::BadAnswer;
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
    #[error("not asked, as the calls that were allowed had been made")]
    OutOfCalls,
}

/// An error in Google's own shape.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub reasons: Vec<String>,
    /// Who was refused, where the refusal is about that.
    pub identity: Option<String>,
}

impl Refusal {
    pub(super) fn read(status: StatusCode, body: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(body).ok()?;
        let error = json.get("error").filter(|error| error.is_object())?;
        let details =
            ["errors", "details"].iter().filter_map(|list| error[list].as_array()).flatten();
        let mut messages: Vec<_> = [error]
            .into_iter()
            .chain(details.clone())
            .filter_map(|e| e["message"].as_str())
            .collect();
        messages.dedup();
        Some(Self {
            status: status.as_u16(),
            message: if messages.is_empty() { status.to_string() } else { messages.join("; ") },
            reasons: details.filter_map(|detail| Some(detail["reason"].as_str()?.into())).collect(),
            identity: None,
        })
    }

    /// Cloud Storage refuses a download in plain text. A page of HTML is a proxy's.
    pub(super) fn read_plain(status: StatusCode, body: &str) -> Option<Self> {
        let line = body.trim().lines().next().filter(|line| !line.starts_with(['<', '{']))?;
        let refusal = Self {
            status: status.as_u16(),
            message: line.chars().take(500).collect(),
            reasons: Vec::new(),
            identity: None,
        };
        matches!(refusal.status, 401 | 403).then_some(refusal)
    }

    /// The account may have the role, but its token was made for less.
    pub fn lacks_scopes(&self) -> bool {
        let says_so = |text| self.message.to_lowercase().contains(text);
        self.has_reason(&["ACCESS_TOKEN_SCOPE_INSUFFICIENT", "insufficientPermissions"])
            || ["insufficient authentication scopes", "scope(s) are not"].into_iter().any(says_so)
    }

    pub fn has_reason(&self, reasons: &[&str]) -> bool {
        self.reasons.iter().any(|reason| reasons.contains(&reason.as_str()))
    }

    pub fn is_ineligible(&self) -> bool {
        says_ineligible(&self.message)
    }
}

fn says_ineligible(message: &str) -> bool {
    message.contains("not available for this project") || message.contains("not eligible")
}

/// Whether a refusal is about the project or the request's settings, so that no zone can cure it.
pub fn holds_in_every_zone(message: &str) -> bool {
    let message = message.to_lowercase();
    let causes = [
        "organization",
        "share settings",
        "sharing",
        "shared",
        "billing",
        "allowlist",
        "permission",
    ];
    let fields =
        ["name", "description", "reservationname", "reservationmode", "params", "sharesettings"];
    // A quoted name, such as that of a project called `billing`, is no cause.
    let unquoted: String = message.split('\'').step_by(2).collect();
    // This is about the requests that one zone has already.
    if message.contains("overlapping shared projects") {
        return false;
    }
    says_ineligible(&message)
        || causes.iter().any(|cause| unquoted.contains(cause))
        || fields.iter().any(|field| message.contains(&format!("resource.{field}")))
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
        let reasons = ["rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"];
        self.status() == Some(429) || matches!(self, Self::Google(no) if no.has_reason(&reasons))
    }

    /// Whether the same call might succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Google(_) | Self::Foreign(_) => {
                self.is_rate_limit() || matches!(self.status(), Some(408 | 499..))
            }
            Self::Garbled(_) | Self::TimedOut => true,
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
            Self::Garbled(_) | Self::Network(Failure::Lost(_) | Failure::TooLarge) => true,
            Self::Network(_) | Self::Auth(_) | Self::TimedOut | Self::OutOfCalls => false,
        }
    }
}

impl Error {
    pub fn refusal(&self) -> Option<&Refusal> {
        if let Cause::Google(refusal) = &self.cause { Some(refusal) } else { None }
    }

    /// Whether another question to the same place might be answered.
    pub fn is_about_the_question(&self) -> bool {
        self.refusal().is_some_and(|refusal| refusal.status == 400 && !refusal.is_ineligible())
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
