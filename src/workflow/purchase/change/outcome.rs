//! What can become of a change.

use super::Denial;
use crate::api::{self, Ground, Operation, Refusal, Resource};
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;

pub enum Failure {
    /// Nothing was sent.
    Denied(Denial),
    Refused(api::Error),
    /// The operation ended with these errors.
    Failed(Vec<Refusal>),
    /// The name is in use: in the server's words, and by this request if it could be read.
    Taken(String, Option<Existing>),
    /// The request ID had been used for another change, so the server ignored this one.
    Replayed(Option<Existing>),
    /// It was created, but not as it was sent.
    NotAsSent(Existing),
    /// It was created, and then declined, failed or cancelled.
    Ended(Box<Request>),
    /// It may have taken effect, or still may.
    Unknown(String),
}

impl Failure {
    /// The cause in one line.
    pub fn words(&self) -> String {
        match self {
            Self::Denied(_) => "the policy stops it".into(),
            Self::Refused(error) => error.to_string(),
            Self::Failed(errors) => {
                Vec::from_iter(errors.iter().map(|error| &*error.message)).join("; ")
            }
            Self::Taken(words, _) | Self::Unknown(words) => words.clone(),
            Self::Replayed(_) => "the request ID had been used for another change".into(),
            Self::NotAsSent(_) => "the request is not as it was sent".into(),
            Self::Ended(request) => format!("the request is {}", request.state),
        }
    }

    /// The grounds on which Google refused the call, or failed its operation.
    pub fn grounds(&self) -> Vec<&Ground> {
        match self {
            Self::Refused(error) => Vec::from_iter(error.refusal().map(|it| &it.ground)),
            Self::Failed(errors) => errors.iter().map(|error| &error.ground).collect(),
            _ => Vec::new(),
        }
    }

    /// The request that a create has made in spite of the failure. After a replay, the description
    /// tells whether it is this change's.
    pub fn made(&self) -> Option<&Request> {
        match self {
            Self::Ended(request) | Self::NotAsSent(Existing { request, .. }) => Some(request),
            Self::Replayed(Some(Existing { request, differences })) => {
                (!differences.contains(&Difference::Description)).then_some(request)
            }
            _ => None,
        }
    }

    /// True unless the failure is about the caller, an outage or a request that is not there.
    pub(super) fn may_be_about_state(&self) -> bool {
        match self {
            Self::Refused(error) => error.is_about_rules(),
            Self::Failed(_) | Self::Unknown(_) => true,
            _ => false,
        }
    }

    pub(super) fn says_name_is_taken(&self) -> bool {
        match self {
            Self::Refused(error) => error.is(409),
            _ => self.grounds().contains(&&Ground::NameTaken),
        }
    }
}

impl From<Denial> for Failure {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

pub struct Existing {
    pub request: Box<Request>,
    pub differences: Vec<Difference>,
}

pub enum Done {
    /// Accepted, and not waited for.
    Started(Operation),
    /// There is no operation if it could not be read, and no resource after a delete.
    Finished(Option<Operation>, Option<Resource>),
}
