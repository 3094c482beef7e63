//! A receipt says what is true of each part of a plan when a run ends.
//!
//! The receipt is made once, from the last look and from what the run itself did.
//! `cli/purchase/closing` works out the exit status from the receipt alone: 4 if anything is in
//! doubt, 0 if every part is billed as asked with no conflict, 5 if anything else is billed, and
//! otherwise the status of the setback.

use uuid::Uuid;

use super::holdings::{Holdings, Shown};
use super::plan::{Part, Plan};
use super::verdict::Comparison;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;
use crate::domain::values::names::Id;
use crate::domain::values::time::Time;

/// `S` is the type of the setback, which says why a run stopped short.
pub struct Receipt<S> {
    /// One line for each part, in the order of their windows.
    pub lines: Vec<Line>,
    pub setback: Option<S>,
}

pub struct Line {
    pub id: Id,
    pub outcome: Outcome,
}

pub enum Outcome {
    Billed(Box<Billed>),
    /// This run bought the part, and then undid it.
    Undone,
    /// The part certainly cannot be had.
    Lost,
    /// The part was not sent. A skipped part is no loss, and causes no undo.
    Skipped,
    Unknown(Doubt),
}

pub struct Billed {
    pub request: Request,
    /// Google's own JSON.
    pub reply: Option<serde_json::Value>,
    /// True if this run bought the part.
    pub bought: bool,
    pub differences: Vec<Difference>,
    /// Why the part is still held, if this run tried to undo it and could not.
    pub kept: Option<String>,
}

#[derive(Clone)]
pub struct Doubt {
    pub why: String,
    /// The ID that the call in doubt was sent under. There is one only if this run sent the call.
    pub request_id: Option<Uuid>,
}

/// What a run itself did about a part, which no look could tell.
pub enum Deed {
    Bought,
    /// The run bought the part, and could not undo it for this reason.
    Kept(String),
    Undone,
    Lost,
    Unknown(Doubt),
}

impl<S> Receipt<S> {
    /// Gives each part of the plan its outcome. Of several `deeds` for one part, the last counts.
    pub fn new(
        plan: &Plan,
        holdings: &Holdings,
        deeds: &[(Part, Deed)],
        setback: Option<S>,
        now: Time,
    ) -> Self {
        let line = |(planned, found): (&Part, Option<&Request>)| {
            let deed = deeds.iter().rfind(|(sent, _)| sent.is_same_as(planned));
            let found_at = found.and_then(|request| request.id(&plan.order.project));
            let id = match deed {
                Some((lost, Deed::Lost)) => found_at.unwrap_or_else(|| lost.id()),
                Some((sent, _)) => sent.id(),
                None => found_at.unwrap_or_else(|| planned.id()),
            };
            let shown = holdings.shown_at(&id);
            let outcome = match (deed, found) {
                (Some((sent, Deed::Bought)), _) => Outcome::of_own(sent, shown, None, now),
                (Some((sent, Deed::Kept(why))), _) => Outcome::of_own(sent, shown, Some(why), now),
                (Some((_, Deed::Undone)), _) => Outcome::Undone,
                (Some((_, Deed::Unknown(doubt))), _) => Outcome::Unknown(doubt.clone()),
                (_, Some(request)) if holdings.is_in_doubt(request, now) => {
                    Outcome::Unknown(Doubt {
                        why: holdings.unsettled(request).why(),
                        request_id: None,
                    })
                }
                (_, Some(request)) => Outcome::Billed(Billed::new(planned, request, shown).into()),
                (Some((_, Deed::Lost)), None) => Outcome::Lost,
                (None, None) => Outcome::Skipped,
            };
            Line { id, outcome }
        };
        let matches = Comparison::new(plan, holdings, now).matches;
        Self { lines: plan.parts.iter().zip(matches).map(line).collect(), setback }
    }

    pub fn billed(&self) -> impl Iterator<Item = (&Id, &Billed)> {
        self.lines.iter().filter_map(|line| Some((&line.id, line.billed()?)))
    }

    pub fn is_in_doubt(&self) -> bool {
        self.lines.iter().any(|line| matches!(line.outcome, Outcome::Unknown(_)))
    }

    /// True if every billed part is as asked, and so also if no part is billed.
    pub fn is_as_asked(&self) -> bool {
        self.billed().all(|(_, part)| part.is_as_asked())
    }

    pub fn is_complete(&self) -> bool {
        !self.lines.is_empty() && self.billed().count() == self.lines.len()
    }

    /// Whether this run has bought anything, or may have, even if that was undone.
    pub fn is_touched(&self) -> bool {
        self.lines.iter().any(|line| match &line.outcome {
            Outcome::Billed(billed) => billed.bought,
            Outcome::Unknown(doubt) => doubt.request_id.is_some(),
            Outcome::Undone => true,
            Outcome::Lost | Outcome::Skipped => false,
        })
    }
}

impl Line {
    pub fn billed(&self) -> Option<&Billed> {
        if let Outcome::Billed(billed) = &self.outcome { Some(billed) } else { None }
    }
}

impl Outcome {
    /// The outcome of a part that this run bought. The part is lost unless Google shows it as
    /// billed, since somebody may have cancelled it meanwhile.
    fn of_own(sent: &Part, shown: Option<&Shown>, kept: Option<&String>, now: Time) -> Self {
        let Some(request) = shown.map(|shown| &shown.request).filter(|it| it.is_billed(now)) else {
            return Self::Lost;
        };
        let differences = differences_from_sent(sent, request);
        let kept = kept.cloned();
        let billed =
            Billed { bought: true, differences, kept, ..Billed::new(sent, request, shown) };
        Self::Billed(billed.into())
    }
}

impl Billed {
    fn new(part: &Part, request: &Request, shown: Option<&Shown>) -> Self {
        Self {
            request: request.clone(),
            reply: shown.and_then(|shown| shown.reply.clone()),
            bought: false,
            differences: part.differences(request),
            kept: None,
        }
    }

    /// True if the request is close enough to the part. A request that this run bought may not
    /// differ at all. An earlier request may differ in lesser things, but must not have been
    /// delivered only in part.
    pub fn is_as_asked(&self) -> bool {
        let is_excused = |it: &Difference| !self.bought && *it != Difference::Delivery;
        self.differences.iter().all(is_excused)
    }
}

/// How the request that Google has stored differs from the part that this run sent.
pub fn differences_from_sent(sent: &Part, request: &Request) -> Vec<Difference> {
    let mut differences = sent.differences(request);
    // Google may name by number the very projects that were sent by ID.
    differences.retain(|difference| *difference != Difference::SharingUnclear);
    differences
}
