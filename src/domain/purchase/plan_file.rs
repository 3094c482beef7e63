//! A plan as a file that a colleague can review. `docs/plans.md` describes the format.
//!
//! Anyone can edit the file, so reading it trusts nothing: every limit and price is checked again.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::holdings::Ended;
use super::plan::{self, Order, Part, Plan};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::hardware::Hardware;
use crate::domain::catalog::rules::check_tpu_version;
use crate::domain::compute::draft::{RequestOptions, Sharing};
use crate::domain::search::need::{Alternative, MOST_PARTS};
use crate::domain::search::prices::{self, Prices};
use crate::domain::values::choice::Workload;
use crate::domain::values::money::{Quote, Source, Usd};
use crate::domain::values::names::{Name, Project, Zone};
use crate::domain::values::problems::{Field, Problems, Spelling};
use crate::domain::values::time::{CLOCK_SKEW, Time, Window, rfc3339};

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PlanFile {
    version: u64,
    pub name: Name,
    pub project: Project,
    made_against: Backend,
    #[serde(deserialize_with = "time")]
    pub created_at: Time,
    #[serde(deserialize_with = "time")]
    apply_by: Time,
    estimated_cost_usd: Option<u64>,
    description: Option<String>,
    #[serde(default)]
    share_with: Vec<Project>,
    parts: Vec<SavedPart>,
    /// The requests that had ended under the name, if the plan was made with `--again`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub again: Vec<Ended>,
    /// The flags of the command that plans again. They also give the booking that this one follows,
    /// and say whether the reservation's name was asked for.
    #[serde(default)]
    pub flags: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SavedPart {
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
    /// The price came from a flag, a catalog of the user's, or a policy.
    Given,
}

/// The server that a run talks to. A plan made against one must never be applied against another.
#[derive(Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Google,
    Demo,
    Emulator,
    Loopback,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Google => "Google's API",
            Self::Demo => "the demo",
            Self::Emulator => "an emulator",
            Self::Loopback => "a server on this machine",
        })
    }
}

/// The run that is to apply a plan.
pub struct Run<'a> {
    pub backend: Backend,
    pub project: &'a Project,
    pub catalog: &'a Catalog,
    pub now: Time,
    pub prices: &'a Prices,
    /// How a problem names a field that is not a key of the file.
    pub spelling: Spelling<'a>,
}

impl PlanFile {
    /// `times` runs from when the plan is made to its `applyBy`, and is not a window to book.
    pub fn new(
        order: &Order,
        parts: &[Part],
        times: Window,
        flags: Vec<String>,
        backend: Backend,
    ) -> Self {
        let part = |part @ Part { order, offer, .. }: &Part| SavedPart {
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
            cancel_by: part.cancel_by(times.start),
        };
        Self {
            version: VERSION,
            name: order.name.clone(),
            project: order.project.clone(),
            made_against: backend,
            created_at: times.start,
            apply_by: times.end,
            estimated_cost_usd: plan::total(parts).map(|total| total.amount.whole_dollars()),
            description: order.options.description.clone(),
            share_with: order.options.shared_projects().into(),
            parts: parts.iter().map(part).collect(),
            again: Vec::new(),
            flags,
        }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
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

    fn order(&self) -> Order {
        let is_shared = !self.share_with.is_empty();
        let options = RequestOptions {
            description: self.description.clone(),
            sharing: is_shared.then(|| Sharing::Projects(self.share_with.clone())),
            ..RequestOptions::default()
        };
        Order {
            project: self.project.clone(),
            name: self.name.clone(),
            options,
            is_reservation_named: self.searched_for("reservation-name").next().is_some(),
            request_id: None,
        }
    }

    /// The values of the saved flag that has this name, split at commas.
    fn searched_for(&self, name: &str) -> impl Iterator<Item = &str> {
        let pairs = self.flags.iter().filter_map(|it| it.trim_start_matches('-').split_once('='));
        pairs.filter(move |(key, _)| *key == name).flat_map(|(_, values)| values.split(','))
    }

    /// Checks the file against the run and gives the plan, or gives none and adds the faults to
    /// `problems`. [`SavedPart::price`] chooses between the file's price and the run's.
    pub fn check(&self, run: &Run, problems: &mut Problems) -> Option<Plan> {
        if self.made_against != run.backend {
            let rule =
                format!("the plan is for {}, and this is {}", self.made_against, run.backend);
            problems.refuse("madeAgainst", rule);
        }
        if self.project != *run.project {
            let rule =
                format!("the plan is for {}, and this run for {}", self.project, run.project);
            problems.refuse("project", rule);
        }
        if self.created_at > run.now + CLOCK_SKEW {
            problems
                .refuse("createdAt", format!("this is in the future; it is {}", rfc3339(run.now)));
        }
        self.check_parts_together(problems);
        problems.pass(())?;
        let mut purchases = Vec::new();
        for (at, part) in self.parts.iter().enumerate() {
            let key = |name: &str| format!("parts[{at}].{name}");
            let check = |problems: &mut Problems| {
                let (mut purchase, mut today) = self.purchase(part, run.catalog, problems)?;
                // The check is made as of 1970, because a start that has come too close is no
                // mistake in the file.
                purchase.check(run.catalog, Time::UNIX_EPOCH, problems)?;
                self.check_figures(part, &purchase, &key, problems);
                run.prices.apply(std::slice::from_mut(&mut today), run.catalog, problems);
                today.hourly_price = part.price(today.hourly_price, &key, problems);
                prices::warn_if_low(&today, run.catalog, problems);
                purchase.offer.hourly_price = today.hourly_price;
                problems.pass(purchase)
            };
            purchases.push(problems.within(&|field| spell(field, &key, run.spelling), check)?);
        }
        purchases[0].apply_by = Some(self.apply_by);
        let follows = self.searched_for("after").next().and_then(|name| name.parse().ok());
        Some(Plan { follows, ..Plan::new(self.order(), purchases) })
    }

    fn check_parts_together(&self, problems: &mut Problems) {
        if !(1..=MOST_PARTS as usize).contains(&self.parts.len()) {
            return problems.refuse("parts", format!("a plan has 1 to {MOST_PARTS} parts"));
        }
        let mut names = BTreeSet::new();
        let mut reservations = BTreeSet::new();
        let mut before = None::<&SavedPart>;
        for (at, part) in self.parts.iter().enumerate() {
            let mut refuse = |key, rule| problems.refuse(&*format!("parts[{at}].{key}"), rule);
            let first = &self.parts[0];
            if !names.insert(&part.name) {
                refuse("name", "another part has this name");
            } else if !self.is_name_of_part(&part.name) {
                refuse(
                    "name",
                    "one part has the plan's name, and several add -1 to -8; -r2 or more may follow",
                );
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
        let cost = |part: &SavedPart| {
            Some(part.stated_price()?.for_hours(part.count, part.window().length())?.amount)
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

    /// True if the name is one that gcap could give a part of this plan. Other names are refused,
    /// because a reviewer takes a part's name to say which booking it is for.
    fn is_name_of_part(&self, name: &Name) -> bool {
        let round = name.rsplit_once("-r").and_then(|(_, round)| round.parse().ok());
        let numbered = (1..=MOST_PARTS as usize).map(|it| plan::numbered(&self.name, it));
        let whole = (self.parts.len() == 1).then(|| self.name.clone());
        numbered.chain([whole]).flatten().any(|usual| {
            *name == usual || round.is_some_and(|round| *name == plan::spare_name(&usual, round))
        })
    }

    /// Gives the part at the price that the file states, and beside it the same hardware at the
    /// catalog's price.
    fn purchase(
        &self,
        part: &SavedPart,
        catalog: &Catalog,
        problems: &mut Problems,
    ) -> Option<(Part, Alternative)> {
        let hardware = if part.hardware.contains('-') {
            Hardware::Vm {
                machine_type: problems.parse(Field::MachineType, &part.hardware)?,
                count: part.count,
            }
        } else {
            Hardware::Tpu {
                version: check_tpu_version(&part.hardware, catalog, problems)?,
                chips: part.count,
                workload: part.workload_type,
            }
        };
        let today = Alternative::new(hardware, catalog);
        let stated = Alternative { hourly_price: part.stated_price(), ..today.clone() };
        let mut order = Order { name: part.name.clone(), ..self.order() };
        order.options.reservation_name.clone_from(&part.reservation_name);
        let purchase = Part::new(order, stated.offer(part.zone.clone(), part.window()));
        Some((Part { is_cancellable: part.cancel_by.is_some(), ..purchase }, today))
    }

    /// Refuses a part whose `estimatedCostUsd` does not follow from its other keys, or whose
    /// `cancelBy` is later than its start allows. What a reviewer read must be true of what will be
    /// bought.
    fn check_figures(
        &self,
        part: &SavedPart,
        purchase: &Part,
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

impl SavedPart {
    fn window(&self) -> Window {
        Window { start: self.start_time, end: self.end_time }
    }

    fn stated_price(&self) -> Option<Quote> {
        Some(Quote { amount: self.hourly_price_usd?, source: Source::Given })
    }

    /// The hourly price at which the part counts, where `today` is the run's own price.
    ///
    /// The file can fill in or raise a price, but cannot lower one: a lower price in the file earns
    /// a warning if it was given, and a refusal otherwise. A policy's price is a contract's, and
    /// replaces a higher list price in the file.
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
        let is_given = self.price_source == Some(PriceSource::Given);
        let is_contract = matches!(known.source, Source::Policy { .. });
        if stated.amount < known.amount && is_given {
            let rule =
                format!("{price}, and counts; a policy, --hourly-price or --catalog sets it");
            problems.warn("hourlyPriceUsd", rule);
        } else if stated.amount < known.amount {
            problems.refuse(&*key("hourlyPriceUsd"), format!("{price}; plan again"));
        } else if stated.amount > known.amount && (is_given || !is_contract) {
            return Some(Quote { source: Source::Plan, ..stated });
        }
        today
    }
}

fn spell(field: Field, key: &dyn Fn(&str) -> String, otherwise: Spelling) -> String {
    match field {
        Field::ChipCount | Field::VmCount => key("count"),
        Field::MachineType | Field::TpuVersion => key("hardware"),
        Field::Start => key("startTime"),
        Field::End => key("endTime"),
        Field::Workload => key("workloadType"),
        Field::ReservationName => key("reservationName"),
        Field::SharedProjects => "shareWith".into(),
        other => otherwise(other),
    }
}

/// Reads a time in RFC 3339 only, so that a shared file means the same wherever it is read.
fn time<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Time, D::Error> {
    let parsed = chrono::DateTime::parse_from_rfc3339(String::deserialize(from)?.trim());
    parsed
        .map(|time| time.to_utc())
        .map_err(|_| serde::de::Error::custom("write a time such as 2027-03-01T09:00:00Z"))
}
