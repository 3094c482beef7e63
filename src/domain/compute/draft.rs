//! A request on its way to being sent: a [`Draft`], which its check turns into a [`Checked`].

use std::collections::BTreeMap;
use std::ops::Deref;

use chrono::{DurationRound, TimeDelta};

use super::request::Request;
use super::sharing::SharedProject;
use crate::domain::catalog::hardware::{Attachments, Hardware};
use crate::domain::catalog::rules::{self, Purpose};
use crate::domain::catalog::{Catalog, limits};
use crate::domain::values::choice::{
    CommitmentPlan, Deployment, Mode, Planning, PreviousTerms, Scheduling,
};
use crate::domain::values::names::{Id, Name, Project, Zone, last_segment};
use crate::domain::values::problems::{Field, Problems, Rule};
use crate::domain::values::time::{Time, Window, rfc3339, show_duration};

#[derive(Clone, Debug)]
pub enum Resources {
    Hardware(Hardware, Attachments),
    Template { link: String, count: u32 },
}

#[derive(Clone, Copy, Debug)]
pub enum End {
    At(Time),
    After(TimeDelta),
}

#[derive(Clone, Debug)]
pub enum Sharing {
    Local,
    Projects(Vec<Project>),
}

/// The settings that `create` and `update` have in common.
#[derive(Clone, Debug, Default)]
pub struct RequestOptions {
    pub description: Option<String>,
    pub name_prefix: Option<Name>,
    pub reservation_name: Option<Name>,
    pub planning: Option<Planning>,
    pub deployment: Option<Deployment>,
    pub scheduling: Option<Scheduling>,
    pub require_specific: Option<bool>,
    pub auto_delete: Option<bool>,
    pub auto_delete_end: Option<End>,
    pub sharing: Option<Sharing>,
    pub commitment_name: Option<Name>,
    pub commitment_plan: Option<CommitmentPlan>,
    pub previous_terms: Option<PreviousTerms>,
}

#[derive(Clone, Debug)]
pub struct Draft {
    pub resources: Resources,
    pub start: Time,
    pub end: End,
    pub mode: Option<Mode>,
    pub options: RequestOptions,
    pub tags: BTreeMap<String, String>,
    /// The time from which a relative start or end, such as `+10d`, was counted. It is set only if
    /// the draft may repeat an earlier run's, whose times were counted from an earlier moment.
    pub counted_from: Option<Time>,
}

/// Where a draft is to go. A field is `None` if the value given for it has been refused already.
pub struct Destination {
    pub project: Option<Project>,
    pub zone: Option<Zone>,
    pub name: Option<Name>,
    /// True if Google has just recommended the zone. That advice outranks the catalog, so the check
    /// neither looks the zone up nor warns of reports about the hardware.
    pub recommended: bool,
}

/// A draft that [`Draft::check`] has passed. Nothing else makes one.
#[derive(Debug)]
pub struct Checked {
    id: Id,
    draft: Draft,
}

impl RequestOptions {
    pub fn shared_projects(&self) -> &[Project] {
        match &self.sharing {
            Some(Sharing::Projects(projects)) => projects,
            Some(Sharing::Local) | None => &[],
        }
    }

    /// [`Self::shared_projects`], in the form that a [`Request`] holds.
    pub fn shared_with(&self) -> Vec<SharedProject> {
        SharedProject::each_of(self.shared_projects())
    }
}

impl Checked {
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The request that Google should show once this draft is sent. Only its name, zone, mode,
    /// window, resources, reservation name, shared projects and description are filled in.
    pub fn expected(&self) -> Request {
        let mut request = Request {
            name: self.id.name.to_string(),
            zone: self.id.zone.to_string(),
            calendar: self.is_calendar(),
            window: Some(self.window()),
            reservation_name: self.options.reservation_name.as_deref().map(Into::into),
            shared_with: self.options.shared_with(),
            description: self.options.description.clone().unwrap_or_default(),
            ..Request::default()
        };
        match &self.resources {
            Resources::Hardware(hardware, attachments) => {
                request.hardware = Some(hardware.clone());
                request.attachments.clone_from(attachments);
            }
            Resources::Template { link, count } => {
                request.template = Some(last_segment(link).into());
                request.count = Some(*count);
            }
        }
        request
    }
}

impl Deref for Checked {
    type Target = Draft;

    fn deref(&self) -> &Draft {
        &self.draft
    }
}

impl Draft {
    /// A draft with the settings that calendar mode requires, which override those in `options`.
    pub fn calendar(hardware: Hardware, window: Window, options: RequestOptions) -> Self {
        let options = RequestOptions {
            planning: Some(Planning::Submitted),
            deployment: matches!(hardware, Hardware::Vm { .. }).then_some(Deployment::Dense),
            require_specific: Some(true),
            auto_delete: Some(true),
            ..options
        };
        Self {
            resources: Resources::Hardware(hardware, Attachments::default()),
            start: window.start,
            end: End::At(window.end),
            mode: Some(Mode::Calendar),
            options,
            tags: BTreeMap::new(),
            counted_from: None,
        }
    }

    pub fn is_calendar(&self) -> bool {
        self.mode == Some(Mode::Calendar)
    }

    pub fn hardware(&self) -> Option<&Hardware> {
        match &self.resources {
            Resources::Hardware(hardware, _) => Some(hardware),
            Resources::Template { .. } => None,
        }
    }

    pub fn window(&self) -> Window {
        match self.end {
            End::At(end) => Window { start: self.start, end },
            End::After(length) => Window { start: self.start, end: self.start + length },
        }
    }

    /// Adds each fault of the draft to `problems`. Returns `None` if `problems` then holds any
    /// refusal, even an earlier one. Outside calendar mode, the only rule is that the end follows
    /// the start.
    pub fn check(
        self,
        to: Destination,
        catalog: &Catalog,
        now: Time,
        problems: &mut Problems,
    ) -> Option<Checked> {
        let end = match self.end {
            End::At(end) => Field::End.with(rfc3339(end)),
            End::After(length) => Field::Length.with(show_duration(length)),
        };
        let length = self.window().length();
        if length <= TimeDelta::zero() {
            problems.refuse(end, format!("must come after the start, {}", rfc3339(self.start)));
        } else if self.is_calendar() {
            rules::check_length(end, length, problems);
        }
        if self.is_calendar() {
            self.check_resources(&to, catalog, now, problems);
            self.check_settings(&to, problems);
        }
        let id = Id { project: to.project?, zone: to.zone?, name: to.name? };
        problems.pass(Checked { id, draft: self })
    }

    fn check_resources(
        &self,
        to: &Destination,
        catalog: &Catalog,
        now: Time,
        problems: &mut Problems,
    ) {
        let Some(hardware) = self.hardware() else {
            let rule = "calendar mode takes no template; give {} or {}";
            return problems.limit(
                Field::Template,
                Rule::naming(rule, &[Field::MachineType, Field::TpuVersion]),
            );
        };
        rules::check_hardware(hardware, Purpose::Buy, catalog, problems);
        if !to.recommended {
            rules::warn_of_reports(hardware, catalog, problems);
        }

        if let Some(zone) = &to.zone
            && !to.recommended
            && !catalog.zones(hardware).contains(zone)
            && let Some(rule) = rules::offered_in(hardware, zone, catalog)
        {
            match hardware {
                Hardware::Tpu { .. } => problems.limit(Field::Zone.with(zone), rule),
                Hardware::Vm { .. } => problems.warn(Field::Zone.with(zone), rule),
            }
        }

        let class = catalog.class(hardware);
        if self.start < now + class.lead_time() {
            // The start that is suggested must still be valid by the time the user has typed it.
            let soon = now + class.lead_time() + TimeDelta::minutes(5);
            let nearest = rfc3339(soon.duration_round_up(TimeDelta::minutes(5)).unwrap_or(soon));
            let name = &class.name;
            let hours = class.lead_time().num_hours();
            problems.limit(
                Field::Start.with(rfc3339(self.start)),
                format!("a {name} request starts at least {hours}h from now (nearest: {nearest})"),
            );
        }

        if matches!(hardware, Hardware::Vm { .. })
            && self.options.deployment != Some(Deployment::Dense)
        {
            problems.limit(Field::Deployment, "calendar mode needs DENSE for VMs");
        }
    }

    fn check_settings(&self, to: &Destination, problems: &mut Problems) {
        let options = &self.options;
        // A setting that is malformed, or that every request needs, may have been refused already.
        // Such a setting counts as given, so that one fault is not reported twice.
        let is_named =
            options.reservation_name.is_some() || problems.has_refused(Field::ReservationName);
        let deletes = options.auto_delete == Some(true) || problems.has_refused(Field::AutoDelete);
        for (is_given, subject) in [
            (deletes, Field::AutoDelete.into()),
            (options.require_specific == Some(true), Field::RequireSpecific.into()),
            (options.planning == Some(Planning::Submitted), Field::Planning.with("SUBMITTED")),
            (is_named, Field::ReservationName.with("NAME")),
        ] {
            if !is_given {
                problems.limit(subject, "calendar mode needs this; add it");
            }
        }
        let longest = limits::RESERVATION_NAME_LENGTH;
        if let Some(name) = options.reservation_name.as_ref().filter(|name| name.len() > longest) {
            let rule = format!("Google is reported to refuse over {longest} characters");
            problems.warn(Field::ReservationName.with(name), rule);
        }
        if let Some(Sharing::Projects(projects)) = &options.sharing {
            rules::check_sharing(to.project.as_ref(), projects, problems);
        }
    }
}
