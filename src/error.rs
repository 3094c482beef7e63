//! The one error: what was wrong, what to do about it, and the exit status.

use crate::api::{self, Cause, Refusal};
use crate::domain::catalog::Catalog;
use crate::domain::problems::{Field, Problems, Spelling, counted, listed};
use crate::render::SyntaxError;
use crate::suggestion::Invocation;
use crate::ui::Ui;
use crate::workflow::change::PendingChange;
use crate::{auth, config};

pub type Result<T = ()> = std::result::Result<T, Error>;

const TRY_THE_DEMO: &str = "--demo tries any command without an account";

#[derive(Clone, Copy)]
pub enum Exit {
    Failed = 1,
    /// Bad usage, or a limit broken. Nothing was sent.
    Usage = 2,
    /// Every place answered, and none has capacity.
    NoCapacity = 3,
    /// The outcome is unknown, or still pending.
    Unsettled = 4,
    /// Something is held that was not wanted.
    Unwanted = 5,
    /// These two are a shell's, for when the real gcloud cannot be started.
    CannotRun = 126,
    NotFound = 127,
}

pub struct Error {
    pub exit: Exit,
    pub message: String,
    pub details: Vec<String>,
    pub hints: Vec<String>,
}

impl Error {
    pub fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self { exit, message: message.into(), details: Vec::new(), hints: Vec::new() }
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(Exit::Failed, message)
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    /// A change that may have been made, and how to find out.
    pub fn unsettled(
        PendingChange { id, request_id, collection }: &PendingChange,
        why: &str,
        invocation: &Invocation,
    ) -> Self {
        let describe = match collection {
            api::Collection::Reservations => {
                invocation.in_project(&format!("status {}", id.name), &id.project)
            }
            _ => invocation.on_request("describe", id),
        };
        let error = Self::new(Exit::Unsettled, format!("the outcome for {id} is unknown: {why}"))
            .details(["The change may have been made, or may still be under way."])
            .hint(format!("settle it before you try again: {describe}"));
        let Some(request_id) = request_id else { return error };
        error.hint(format!(
            "Google ignores a repeat of this call that has --request-id={request_id}"
        ))
    }

    /// Every refusal, one to a line.
    pub fn refused(problems: &Problems, spelling: Spelling, catalog: &Catalog) -> Self {
        let refusals = problems.refusals.iter();
        let lines: Vec<_> =
            refusals.map(|one| (one.subject.spell(spelling), one.rule.spell(spelling))).collect();
        // A long flag does not push the other lines across.
        let widths = lines.iter().map(|(subject, _)| subject.len()).filter(|width| *width < 36);
        let width = widths.max().unwrap_or_default();
        let stale = format!(
            "these limits date from {}; --skip-validation sends the request as it is",
            catalog.as_of
        );
        Self::usage(format!(
            "{} with this request; nothing was sent",
            counted(lines.len(), "problem")
        ))
        .details(lines.iter().map(|(subject, rule)| format!("{subject:width$}   {rule}")))
        .hints(problems.has_refused(Field::Project).then_some(TRY_THE_DEMO))
        .hints(problems.by_catalog.then_some(stale))
    }

    pub fn unreachable(zones: impl IntoIterator<Item = impl std::fmt::Display>) -> Self {
        Self::failed(format!("the list is incomplete: no answer from {}", listed(zones)))
            .hint("what is in those zones is unknown; try again later")
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.details.extend(lines.into_iter().map(Into::into));
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        let hint = hint.into();
        if !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
        self
    }

    pub fn hints(self, hints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        hints.into_iter().fold(self, Self::hint)
    }

    /// Puts what the error led to in front of it.
    pub fn context(self, consequence: impl AsRef<str>) -> Self {
        Self { message: format!("{}: {}", consequence.as_ref(), self.message), ..self }
    }

    /// Adds a line for each of several failures, and their hints.
    pub fn causes(
        mut self,
        causes: impl IntoIterator<Item = (impl std::fmt::Display, impl Into<Self>)>,
    ) -> Self {
        let mut groups: Vec<(Vec<String>, Self)> = Vec::new();
        for (place, cause) in causes {
            let cause = cause.into();
            match groups.iter_mut().find(|(_, known)| known.message == cause.message) {
                Some((places, _)) => places.push(place.to_string()),
                None => groups.push((vec![place.to_string()], cause)),
            }
        }
        for (places, cause) in groups {
            self.details.push(format!("{}: {}", listed(places), cause.message));
            self = self.hints(cause.hints);
        }
        self
    }

    pub fn report(&self, ui: &Ui) -> u8 {
        ui.error(&self.message, &self.details, &self.hints);
        self.exit as u8
    }
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        Self::usage(format!("{}: {}", error.flag, error.message)).details(error.excerpt())
    }
}

impl From<config::Error> for Error {
    fn from(error: config::Error) -> Self {
        Self::usage(error.to_string())
    }
}

impl From<auth::Error> for Error {
    fn from(error: auth::Error) -> Self {
        let failed = Self::failed(error.to_string());
        match &error {
            auth::Error::Missing => failed
                .hint("sign in with: gcloud auth login")
                .hint(
                    "in CI, use google-github-actions/auth, or set GOOGLE_APPLICATION_CREDENTIALS \
                     or CLOUDSDK_AUTH_ACCESS_TOKEN",
                )
                .hint(TRY_THE_DEMO),
            auth::Error::Failed { problem: auth::Problem::Refused { status: 403, .. }, .. } => {
                failed.hint(
                    "impersonating takes roles/iam.serviceAccountTokenCreator on that account",
                )
            }
            _ if error.is_transient() => failed,
            _ => failed
                .hint("`gcloud auth login` signs in afresh; `gcap doctor` shows what is in force"),
        }
    }
}

impl From<&api::Error> for Error {
    fn from(error: &api::Error) -> Self {
        error.clone().into()
    }
}

impl From<api::Error> for Error {
    fn from(error: api::Error) -> Self {
        let failed = Self::failed(error.to_string());
        match error.cause {
            Cause::Auth(error) => error.into(),
            Cause::Google(refusal) => {
                let who =
                    refusal.identity.as_ref().map(|who| format!("the call was made with {who}"));
                failed.hints(remedy(&refusal)).hints(who)
            }
            Cause::OutOfCalls => failed.hint("--max-calls allows more"),
            Cause::TimedOut => failed.hint("--timeout allows longer"),
            _ => failed.hint(
                "`gcap doctor` checks the endpoint and the network; --log-http shows each attempt",
            ),
        }
    }
}

fn remedy(refusal: &Refusal) -> Option<String> {
    let mentions = |text| refusal.message.contains(text);
    let role = |name| format!("ask for {name}, or another role with that permission");
    Some(match refusal.status {
        _ if refusal.is_ineligible() => {
            "this project is not eligible for the service; ask your Google Cloud account team"
                .into()
        }
        _ if refusal.has_reason(&["accessNotConfigured", "SERVICE_DISABLED"]) => {
            "turn the API on: gcloud services enable compute.googleapis.com".into()
        }
        401 => {
            "the token has expired or is not valid; get a new one, or run: gcloud auth login".into()
        }
        403 if mentions("serviceusage.") => role("roles/serviceusage.serviceUsageConsumer"),
        403 if mentions("storage.objects.") => role("roles/storage.objectUser on the bucket"),
        403 if mentions("compute.reservations.update") => role("roles/compute.admin"),
        403 if mentions("compute.futureReservations.")
            || mentions("compute.reservations.create")
            || mentions("compute.advice.calendarMode") =>
        {
            role("roles/compute.futureReservationAdmin")
        }
        403 if mentions("compute.") && mentions("permission") => role("roles/compute.viewer"),
        _ => return None,
    })
}
