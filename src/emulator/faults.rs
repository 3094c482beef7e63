//! Scripted faults: which calls they apply to, and what becomes of the reply.

use std::time::Duration;

use hyper::Response;
use hyper::header::{CONTENT_TYPE, RETRY_AFTER};
use serde::Deserialize;
use serde_json::Value;

use super::routes::{Kind, Route};
use super::scalars::{Entry, Span, Word, words};
use super::wire::{self, Answer, Refusal};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    route: Option<Kind>,
    location: Option<Word>,
    /// Counted from 1, over the calls that match. Every one, if empty.
    attempts: Vec<usize>,
    delay: Span,
    status: Option<u16>,
    reason: Option<String>,
    message: Option<String>,
    retry_after: Option<u32>,
    /// The call takes effect, although `status` or an internal error is the reply.
    pub commit: bool,
    /// An insert takes effect this much later.
    pub commit_after: Span,
    drop: Option<Drop>,
    body: Option<Body>,
    pub outcome: Option<Outcome>,
    patch: Option<Value>,
    #[serde(skip)]
    matched: usize,
}

words!(Drop { Before = "before", After = "after" });
words!(Body { Cut = "cut", Empty = "empty", Html = "html", Huge = "huge" });
words!(Outcome {
    Error = "error",
    Internal = "internal",
    Declined = "declined",
    Failed = "failed",
    Pending = "pending",
});

impl Entry for Fault {
    fn mistake(&self) -> Option<&'static str> {
        let decides = self
            .outcome
            .is_some_and(|outcome| ![Outcome::Error, Outcome::Internal].contains(&outcome));
        let commits = self.commit && self.outcome != Some(Outcome::Internal);
        let dresses_status = self.reason.is_some() || self.message.is_some() || commits;
        [
            (
                self.status.is_some_and(|status| !(300..600).contains(&status)),
                "`status` is from 300 to 599",
            ),
            (self.attempts.contains(&0), "attempts are counted from 1"),
            (
                dresses_status && self.status.is_none(),
                "`reason`, `message` and `commit` need a `status`",
            ),
            (decides && self.route != Some(Kind::Insert), "this `outcome` needs `route: insert`"),
            (
                !self.commit_after.0.is_zero() && self.route != Some(Kind::Insert),
                "`commit_after` needs `route: insert`",
            ),
        ]
        .into_iter()
        .find_map(|(is_wrong, mistake)| is_wrong.then_some(mistake))
    }
}

impl Fault {
    /// Counts the call if it matches, and says whether the fault applies to this attempt.
    pub fn applies_to(&mut self, route: &Route) -> bool {
        let is_here =
            |place: &Word| [route.place, wire::region_of(route.place)].contains(&&**place);
        let matches = self.route.is_none_or(|kind| kind == route.kind)
            && self.location.as_ref().is_none_or(is_here);
        self.matched += usize::from(matches);
        matches && (self.attempts.is_empty() || self.attempts.contains(&self.matched))
    }

    pub fn takes_effect(&self) -> bool {
        self.drop != Some(Drop::Before) && (self.status.is_none() || self.commit)
    }

    pub fn delay(&self) -> Duration {
        self.delay.0.to_std().unwrap_or_default()
    }

    pub fn patch(&self, mut body: Value) -> Value {
        if let Some(patch) = &self.patch {
            wire::merge(&mut body, patch);
        }
        body
    }

    pub fn respond(&self, answer: Option<Answer<Response<Vec<u8>>>>) -> Option<Response<Vec<u8>>> {
        let answer = match self.status {
            _ if self.drop.is_some() => return None,
            Some(status) => {
                let message = self.message.as_deref().unwrap_or("The scenario scripts this error");
                Err(Refusal::new(status, self.reason.as_deref().unwrap_or("backendError"), message))
            }
            None => answer?,
        };
        let response = answer.unwrap_or_else(|refusal| wire::respond(Err(refusal)));
        let (mut head, mut body) = response.into_parts();
        head.headers.extend(self.retry_after.map(|seconds| (RETRY_AFTER, seconds.into())));
        match self.body {
            Some(Body::Cut) => body.truncate(body.len() / 2),
            Some(Body::Empty) => body.clear(),
            Some(Body::Huge) => body.resize(65 << 20, b' '),
            Some(Body::Html) => {
                head.headers.insert(CONTENT_TYPE, "text/html".try_into().expect("a valid header"));
                body = b"<!DOCTYPE html><html><body>Something went wrong.</body></html>".into();
            }
            None => {}
        }
        Some(Response::from_parts(head, body))
    }
}
