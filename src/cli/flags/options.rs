//! The flags that `create` and `update` have in common.

use chrono::TimeDelta;
use clap::Args;

use super::values::{List, choice, either};
use crate::domain::compute::draft::{End, RequestOptions, Sharing};
use crate::domain::values::choice::{
    CommitmentPlan, Deployment, Planning, PreviousTerms, Scheduling, ShareSetting,
};
use crate::domain::values::problems::{Field, Problems, Subject};
use crate::domain::values::time::{Time, When, parse_duration};

#[derive(Args)]
#[command(next_help_heading = "Window")]
pub struct Schedule {
    /// When it starts: 2027-03-01T09:00:00Z, a local date, or +10d
    #[arg(long, value_name = "TIME")]
    pub start_time: Option<When>,
    /// When it ends
    #[arg(long, value_name = "TIME", conflicts_with = "duration")]
    end_time: Option<When>,
    /// How long it lasts: seconds, or units as in 14d
    #[arg(long, value_parser = parse_duration)]
    duration: Option<TimeDelta>,
}

impl Schedule {
    pub fn is_relative(&self) -> bool {
        [self.start_time, self.end_time].iter().any(|when| matches!(when, Some(When::FromNow(_))))
    }

    pub fn end(&self, now: Time) -> Option<End> {
        end(self.end_time, self.duration, now)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Settings")]
pub struct OptionFlags {
    /// DRAFT keeps the request; SUBMITTED sends it for approval
    #[arg(long, value_name = "STATUS", value_parser = choice::<Planning>())]
    planning_status: Option<Planning>,
    /// The name of the reservation that will deliver the capacity
    #[arg(long, value_name = "NAME")]
    reservation_name: Option<String>,
    /// What the names of the delivered reservations begin with
    #[arg(long, value_name = "PREFIX")]
    name_prefix: Option<String>,
    /// A note of your own
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// DENSE places the machines close together
    #[arg(long, value_name = "TYPE", value_parser = choice::<Deployment>())]
    deployment_type: Option<Deployment>,
    /// Whether the machines get maintenance together
    #[arg(long, value_name = "TYPE", value_parser = choice::<Scheduling>())]
    scheduling_type: Option<Scheduling>,
    /// Only VMs that name the reservation may use it
    #[arg(long, overrides_with = "no_require_specific_reservation")]
    require_specific_reservation: bool,
    /// Any matching VM may use it
    #[arg(long)]
    no_require_specific_reservation: bool,
    /// Delete the delivered reservations when the window ends
    #[arg(long, overrides_with = "no_auto_delete_auto_created_reservations")]
    auto_delete_auto_created_reservations: bool,
    /// Keep them afterwards
    #[arg(long)]
    no_auto_delete_auto_created_reservations: bool,
    /// Delete them at this time instead
    #[arg(long, value_name = "TIME", conflicts_with = "auto_created_reservations_duration")]
    auto_created_reservations_delete_time: Option<When>,
    /// Delete them this long after the start instead
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    auto_created_reservations_duration: Option<TimeDelta>,
    /// Whether other projects may use the capacity
    #[arg(long, value_name = "SETTING", value_parser = choice::<ShareSetting>())]
    share_setting: Option<ShareSetting>,
    /// Those projects, for --share-setting=projects
    #[arg(long, value_name = "PROJECT,...")]
    share_with: Option<List>,
    /// The commitment to attach the reservations to
    #[arg(long, value_name = "NAME")]
    commitment_name: Option<String>,
    /// The term of that commitment
    #[arg(long, value_name = "PLAN", value_parser = choice::<CommitmentPlan>())]
    commitment_plan: Option<CommitmentPlan>,
    /// What becomes of the earlier commitment's term
    #[arg(long, value_name = "TERMS", value_parser = choice::<PreviousTerms>())]
    previous_commitment_terms: Option<PreviousTerms>,
}

impl OptionFlags {
    pub fn resolve(&self, now: Time, problems: &mut Problems) -> RequestOptions {
        let mut name =
            |subject: Subject, text: &Option<String>| problems.parse(subject, text.as_deref()?);
        RequestOptions {
            description: self.description.clone(),
            name_prefix: name("--name-prefix".into(), &self.name_prefix),
            reservation_name: name(Field::ReservationName.into(), &self.reservation_name),
            commitment_name: name("--commitment-name".into(), &self.commitment_name),
            planning: self.planning_status,
            deployment: self.deployment_type,
            scheduling: self.scheduling_type,
            require_specific: either(
                self.require_specific_reservation,
                self.no_require_specific_reservation,
            ),
            auto_delete: either(
                self.auto_delete_auto_created_reservations,
                self.no_auto_delete_auto_created_reservations,
            ),
            auto_delete_end: end(
                self.auto_created_reservations_delete_time,
                self.auto_created_reservations_duration,
                now,
            ),
            sharing: self.sharing(problems),
            commitment_plan: self.commitment_plan,
            previous_terms: self.previous_commitment_terms,
        }
    }

    fn sharing(&self, problems: &mut Problems) -> Option<Sharing> {
        match (self.share_setting, &self.share_with) {
            (None, None) => {}
            (Some(ShareSetting::Local), None) => return Some(Sharing::Local),
            (Some(ShareSetting::Projects), Some(list)) => {
                return Some(Sharing::Projects(problems.parse_all(Field::SharedProjects, list)));
            }
            (Some(ShareSetting::Projects), None) => {
                problems.refuse(Field::SharedProjects, "name the projects to share with")
            }
            (_, Some(_)) => {
                problems.refuse(Field::SharedProjects, "this needs --share-setting=projects")
            }
        }
        None
    }
}

fn end(time: Option<When>, length: Option<TimeDelta>, now: Time) -> Option<End> {
    time.map(|time| End::At(time.at(now))).or(length.map(End::After))
}
