//! What can become of a change.

use super::Denial;
use crate::api::{self, Ground, Operation, Refusal, Resource};
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;

pub enum Failure {
    /// The change was stopped before it was sent.
    Denied(Denial),
    /// The call itself failed, and no attempt has taken effect.
    Refused(api::Error),
    /// The operation ended with these errors.
    Failed(Vec<Refusal>),
    /// The name is in use. This holds the server's words, and the request that has the name if that
    /// could be read.
    Taken(String, Option<Existing>),
    /// The request ID had been used for another change, so the server ignored this one.
    Replayed(Option<Existing>),
    /// The request was created, but not as it was sent.
    NotAsSent(Existing),
    /// The request was created, and then declined, failed or cancelled.
    Ended(Box<Request>),
    /// The change may have taken effect, or still may.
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

    /// True if the request's state may be why the change failed. A refusal that is about the
    /// caller, an outage or a request that is not there gives false.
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

/// The request that Google has under the name of a create, and how it differs from what was sent.
pub struct Existing {
    pub request: Box<Request>,
    pub differences: Vec<Difference>,
}

pub enum Done {
    /// Google has accepted the change, and its operation was not waited for.
    Started(Operation),
    /// The change is made. There is no operation if only the resource showed that, and no resource
    /// after a delete.
    Finished(Option<Operation>, Option<Resource>),
}
