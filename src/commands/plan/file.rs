//! A plan as a file that a colleague can review. `docs/plans.md` describes the format.
//!
//! Anyone can edit the file, so reading it trusts nothing: every limit and price is checked again.

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::commands::flags::hardware::tpu_version;
use crate::config::read_text;
use crate::context::{Context, Venue, flag};
use crate::domain::catalog::Catalog;
use crate::domain::choice::Workload;
use crate::domain::hardware::Hardware;
use crate::domain::money::{Quote, Source, Usd};
use crate::domain::names::{Name, Project, Zone};
use crate::domain::need::Alternative;
use crate::domain::plan::{Order, Plan, Purchase};
use crate::domain::planner::MOST_PARTS;
use crate::domain::problems::{Field, Problems};
use crate::domain::request::{RequestOptions, Sharing};
use crate::domain::time::{Time, Window};
use crate::error::{Error, Result};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PlanFile {
    version: u64,
    pub name: Name,
    pub project: Project,
    made_against: Venue,
    #[serde(deserialize_with = "time")]
    pub created_at: Time,
    #[serde(deserialize_with = "time")]
    pub apply_by: Time,
    estimated_cost_usd: Option<u64>,
    description: Option<String>,
    #[serde(default)]
    share_with: Vec<Project>,
    parts: Vec<Part>,
    /// Those with which to plan again.
    #[serde(default)]
    pub flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Part {
    name: Name,
    reservation_name: Option<Name>,
    zone: Zone,
    hardware: String,
    count: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    workload_type: Option<Workload>,
    #[serde(deserialize_with = "time")]
    start_time: Time,
    #[serde(deserialize_with = "time")]
    end_time: Time,
    hourly_price_usd: Option<Usd>,
    price_source: Option<PriceSource>,
    estimated_cost_usd: Option<u64>,
    cancel_by: Option<Time>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum PriceSource {
    List,
    /// From a flag, or from a catalog of the user's.
    Given,
}

impl PlanFile {
    pub fn new(
        order: &Order,
        plan: &Plan,
        times: Window,
        flags: Vec<String>,
        venue: Venue,
    ) -> Self {
        let part = |Purchase { order, offer }: &Purchase| Part {
            name: order.name.clone(),
            reservation_name: order.options.reservation_name.clone(),
            zone: offer.zone.clone(),
            hardware: offer.hardware.model().into(),
            count: offer.hardware.count(),
            workload_type: offer.hardware.workload(),
            start_time: offer.window.start,
            end_time: offer.window.end,
            hourly_price_usd: offer.hourly_price.as_ref().map(|price| price.amount),
            price_source: offer.hourly_price.as_ref().map(|price| match price.source {
                Source::List { .. } => PriceSource::List,
                _ => PriceSource::Given,
            }),
            estimated_cost_usd: offer.cost().map(|cost| cost.amount.whole_dollars()),
            cancel_by: offer.cancel_by(times.start),
        };
        Self {
            version: VERSION,
            name: order.name.clone(),
            project: order.project.clone(),
            made_against: venue,
            created_at: times.start,
            apply_by: times.end,
            estimated_cost_usd: plan.total().map(Usd::whole_dollars),
            description: order.options.description.clone(),
            share_with: order.options.shared_projects().into(),
            parts: plan.purchases.iter().map(part).collect(),
            flags,
        }
    }

    pub fn write(&self, path: &Path) -> Result {
        let text = serde_json::to_string_pretty(self).expect("a plan is JSON") + "\n";
        std::fs::write(path, text)
            .map_err(|why| Error::failed(format!("cannot write {}: {why}", path.display())))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let parsed =
            read_text(path).map_err(|why| why.to_string()).and_then(|text| Self::parse(&text));
        parsed.map_err(|why| Error::usage(format!("cannot use the plan {}: {why}", path.display())))
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|why| format!("it is not JSON: {why}"))?;
        if json["version"] != VERSION {
            return Err(format!(
                "version: this gcap reads version {VERSION}, not {}",
                json["version"]
            ));
        }
        // Reading the text again catches a key that is there twice, which a reviewer might miss.
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|why| why.to_string())
    }

    /// The plan at the prices of today's catalog, which `reprice` may replace.
    pub fn check(
        &self,
        reprice: impl Fn(&mut Alternative, &mut Problems),
        context: &Context,
    ) -> Result<Plan> {
        let (venue, project) = (
            context.settings.venue()?,
            context.check(|problems| context.settings.project(problems))?,
        );
        context.check(|problems| {
            if self.made_against != venue {
                problems.refuse(
                    "madeAgainst",
                    format!("the plan is for {}, and this is {venue}", self.made_against),
                );
            }
            if self.project != project {
                problems.refuse(
                    "project",
                    format!("the plan is for {}, and this run for {project}", self.project),
                );
            }
            self.check_parts_together(problems);
            Some(())
        })?;
        let mut purchases = Vec::new();
        for (at, part) in self.parts.iter().enumerate() {
            let key = |name: &str| format!("parts[{at}].{name}");
            let check = |problems: &mut Problems| {
                let (mut purchase, mut today) = self.purchase(part, context.catalog(), problems)?;
                // A start that has come too close is no mistake in the file.
                purchase.check(context.catalog(), Time::UNIX_EPOCH, problems)?;
                self.check_figures(part, &purchase, &key, problems);
                reprice(&mut today, problems);
                purchase.offer.hourly_price = part.price(today.hourly_price, &key, problems);
                Some(purchase)
            };
            purchases.push(context.check_spelled(&|field| spell(field, &key), check)?);
        }
        Ok(Plan { purchases })
    }

    fn check_parts_together(&self, problems: &mut Problems) {
        if !(1..=MOST_PARTS as usize).contains(&self.parts.len()) {
            return problems.refuse("parts", format!("a plan has 1 to {MOST_PARTS} parts"));
        }
        let (mut names, mut reservations, mut before) =
            (BTreeSet::new(), BTreeSet::new(), None::<&Part>);
        for (at, part) in self.parts.iter().enumerate() {
            let mut refuse = |key, rule| problems.refuse(&*format!("parts[{at}].{key}"), rule);
            let first = &self.parts[0];
            if !names.insert(&part.name) {
                refuse("name", "another part has this name");
            }
            if !reservations.insert(&part.reservation_name) {
                refuse("reservationName", "another part has this name");
            }
            if before.is_some_and(|before| before.end_time > part.start_time) {
                refuse("startTime", "this is before the end of the part before");
            }
            if !part.hardware.trim().eq_ignore_ascii_case(first.hardware.trim()) {
                refuse("hardware", "all parts are of one model");
            }
            if part.count != first.count {
                refuse("count", "all parts have one count");
            }
            before = Some(part);
        }
        let cost = |part: &Part| {
            Some(part.stated_price()?.times(part.count, part.window().length())?.amount)
        };
        let total = self.parts.iter().map(cost).sum::<Option<Usd>>().map(Usd::whole_dollars);
        if total != self.estimated_cost_usd {
            let rule = format!(
                "each part's count, times and hourlyPriceUsd make {}",
                serde_json::json!(total)
            );
            problems.refuse("estimatedCostUsd", rule);
        }
    }

    /// At the price that the file states, with its hardware as the catalog knows it.
    fn purchase(
        &self,
        part: &Part,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<(Purchase, Alternative)> {
        let hardware = if part.hardware.contains('-') {
            Hardware::Vm {
                machine_type: problems.parse(Field::MachineType, &part.hardware)?,
                count: part.count,
            }
        } else {
            Hardware::Tpu {
                version: tpu_version(&part.hardware, catalog, problems)?,
                chips: part.count,
                workload: part.workload_type,
            }
        };
        let today = Alternative::new(hardware, catalog);
        let stated = Alternative { hourly_price: part.stated_price(), ..today.clone() };
        let options = RequestOptions {
            reservation_name: part.reservation_name.clone(),
            description: self.description.clone(),
            sharing: (!self.share_with.is_empty())
                .then(|| Sharing::Projects(self.share_with.clone())),
            ..RequestOptions::default()
        };
        let order = Order {
            project: self.project.clone(),
            name: part.name.clone(),
            options,
            request_id: None,
        };
        Some((Purchase { order, offer: stated.offer(part.zone.clone(), part.window()) }, today))
    }

    /// What a reviewer read must follow from what will be bought.
    fn check_figures(
        &self,
        part: &Part,
        purchase: &Purchase,
        key: &dyn Fn(&str) -> String,
        problems: &mut Problems,
    ) {
        let cost = purchase.offer.cost().map(|cost| cost.amount.whole_dollars());
        if cost != part.estimated_cost_usd {
            problems.refuse(
                &*key("estimatedCostUsd"),
                format!("the part's other keys make {}", serde_json::json!(cost)),
            );
        }
        let deadline = purchase.offer.cancel_by(self.created_at);
        if part.cancel_by > deadline {
            problems.refuse(
                &*key("cancelBy"),
                format!("its startTime makes {}", serde_json::json!(deadline)),
            );
        }
    }
}

impl Part {
    fn window(&self) -> Window {
        Window { start: self.start_time, end: self.end_time }
    }

    fn stated_price(&self) -> Option<Quote> {
        Some(Quote { amount: self.hourly_price_usd?, source: Source::Given })
    }

    /// The file can fill in a price that is unknown, but cannot lower one.
    fn price(
        &self,
        today: Option<Quote>,
        key: &dyn Fn(&str) -> String,
        problems: &mut Problems,
    ) -> Option<Quote> {
        let (Some(stated), Some(known)) = (self.stated_price(), &today) else {
            return today.or(self.stated_price());
        };
        let price = format!("this run's price is {} an hour", known.amount.dollars());
        if stated.amount < known.amount && self.price_source == Some(PriceSource::Given) {
            problems.warn(
                "hourlyPriceUsd",
                format!("{price}, and counts; --hourly-price or --catalog sets it"),
            );
        } else if stated.amount < known.amount {
            problems.refuse(&*key("hourlyPriceUsd"), format!("{price}; plan again"));
        }
        today
    }
}

fn spell(field: Field, key: &dyn Fn(&str) -> String) -> String {
    match field {
        Field::ChipCount | Field::VmCount => key("count"),
        Field::MachineType | Field::TpuVersion => key("hardware"),
        Field::Start => key("startTime"),
        Field::End => key("endTime"),
        Field::Workload => key("workloadType"),
        Field::ReservationName => key("reservationName"),
        Field::SharedProjects => "shareWith".into(),
        other => flag(other),
    }
}

/// RFC 3339 alone: a time in a shared file cannot depend on where it is read.
fn time<'de, D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Time, D::Error> {
    let parsed = chrono::DateTime::parse_from_rfc3339(String::deserialize(from)?.trim());
    parsed
        .map(|time| time.to_utc())
        .map_err(|_| serde::de::Error::custom("write a time such as 2027-03-01T09:00:00Z"))
}
