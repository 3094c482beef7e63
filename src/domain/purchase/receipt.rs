//! What is true of each part of a plan when a run ends. It is made once, from the last look and
//! from what the run itself did, and the exit status is a function of it: 4 if any part is in
//! doubt, 0 if all are billed as asked, 5 if anything else is billed, and otherwise the setback's.

use uuid::Uuid;

use super::holdings::{Holdings, Shown};
use super::mark::Mark;
use super::plan::{Part, Plan};
use super::verdict::Comparison;
use crate::domain::compute::difference::Difference;
use crate::domain::compute::request::Request;
use crate::domain::values::names::Id;
use crate::domain::values::time::Time;

/// `S` says why a run stopped short.
pub struct Receipt<S> {
    /// One for each part, in the order of their windows.
    pub lines: Vec<Line>,
    pub setback: Option<S>,
}

pub struct Line {
    pub id: Id,
    pub outcome: Outcome,
}

pub enum Outcome {
    Billed(Box<Billed>),
    /// This run bought it, and undid that.
    Cancelled,
    /// It is certainly not to be had.
    Lost,
    /// It was not sent. That is no loss, and undoes nothing.
    Skipped,
    Unknown(Doubt),
}

pub struct Billed {
    pub request: Request,
    /// Google's own JSON.
    pub reply: Option<serde_json::Value>,
    /// Whether this run bought it.
    pub bought: bool,
    pub differences: Vec<Difference>,
    /// Why it was not undone, where that was tried.
    pub kept: Option<String>,
}

#[derive(Clone)]
pub struct Doubt {
    pub why: String,
    /// There is one only where this run sent the call.
    pub request_id: Option<Uuid>,
}

/// What a run itself did about a part. No look could tell this.
pub enum Deed {
    Bought,
    /// It was bought, and could not be undone for this reason.
    Kept(String),
    Undone,
    Lost,
    Unknown(Doubt),
}

impl<S> Receipt<S> {
    /// Of several `deeds` for one part, the last counts.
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
                (Some((_, Deed::Undone)), _) => Outcome::Cancelled,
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
            Outcome::Cancelled => true,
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
    /// Of a part that this run bought. Somebody may have cancelled it since.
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

    /// An earlier request may differ in lesser things, and one of this run's may not.
    pub fn is_as_asked(&self) -> bool {
        let is_excused = |it: &Difference| !self.bought && *it != Difference::Delivery;
        self.differences.iter().all(is_excused)
    }
}

/// How Google has stored a request otherwise than this run sent it.
pub fn differences_from_sent(sent: &Part, request: &Request) -> Vec<Difference> {
    let mut differences = sent.differences(request);
    // Google may give numbers for the very projects that were sent.
    differences.retain(|difference| *difference != Difference::SharingUnclear);
    differences.extend(Mark::of(request).is_none().then_some(Difference::Description));
    differences
}
